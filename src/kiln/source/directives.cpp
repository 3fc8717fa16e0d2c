#include "kiln/source/directives.hpp"

#include <algorithm>

#include "kiln/core/text.hpp"
#include "kiln/source/comments.hpp"

namespace kiln {
namespace {

std::string_view skip_blanks(std::string_view text) {
  return text.substr(std::min(text.find_first_not_of(" \t\f\v\\\n"), text.size()));
}

class Scanner {
 public:
  explicit Scanner(std::string_view text) : masked_(mask_comments(text)) {}

  Directives scan() && {
    for (std::size_t at = 0; at < masked_.size();) {
      const std::size_t end = end_of_logical_line(masked_, at);
      const std::string_view line = skip_blanks(std::string_view(masked_).substr(at, end - at));
      if (line.starts_with('#')) directive(skip_blanks(line.substr(1)));
      at = end + 1;
    }
    return std::move(found_);
  }

 private:
  void directive(std::string_view line) {
    constexpr std::string_view include = "include";
    constexpr std::string_view has_include = "__has_include";
    if (line.starts_with(include) && !line.starts_with("include_next")) {
      return operand(skip_blanks(line.substr(include.size())));
    }
    if (line.starts_with("define")) remember_words(line);
    for (std::size_t at; (at = line.find(has_include)) != std::string_view::npos;) {
      line = skip_blanks(line.substr(at + has_include.size()));
      if (line.starts_with('(')) operand(skip_blanks(line.substr(1)));
    }
  }

  void operand(std::string_view rest) {
    const bool quoted = rest.starts_with('"');
    if (!quoted && !rest.starts_with('<')) {
      found_.has_computed_include = true;
      return remember_words(rest.substr(0, longest_path));
    }
    const std::size_t close = rest.substr(0, longest_path).find(quoted ? '"' : '>', 1);
    if (close == std::string_view::npos || close == 1) return;  // the compiler will object
    found_.includes.push_back(
        {.name = std::string(rest.substr(1, close - 1)),
         .quoted = quoted,
         .offset = static_cast<std::size_t>(rest.data() + 1 - masked_.data())});
  }

  void remember_words(std::string_view text) {
    for (std::string& word : possible_file_names(text)) {
      found_.macro_words.push_back(std::move(word));
    }
  }

  static constexpr std::size_t longest_path = 4096;
  std::string masked_;
  Directives found_;
};

}  // namespace

Directives scan_directives(std::string_view text) { return Scanner(text).scan(); }

std::vector<std::string> possible_file_names(std::string_view text) {
  std::vector<std::string> names;
  const std::vector<std::string_view> pieces = split(text, '"');
  for (std::size_t i = 1; i + 1 < pieces.size(); i += 2) names.emplace_back(pieces[i]);
  for (const std::string_view word : words_in(text, "./-+")) {
    if (contains(word, ".") && !is_digit(word.back())) names.emplace_back(word);
  }
  return names;
}

}  // namespace kiln
