#include "kiln/compiler/parameter_names.hpp"

#include "kiln/core/text.hpp"
#include "kiln/source/comments.hpp"

namespace kiln {
namespace {

/// "k" for `ns::k<float, 3>`.
std::string_view plain_name(std::string_view expression) {
  const auto words = words_in(expression.substr(0, expression.find('<')));
  return words.empty() ? expression : words.back();
}

/// `list` starts after the opening parenthesis. An unnamed parameter gets an empty name.
std::vector<std::string> names_in(std::string_view list) {
  std::vector<std::string> names;
  std::string outermost;  // the parameter, less whatever is in brackets
  int depth = 0;
  for (const char c : list) {
    if (depth == 0 && (c == ',' || c == ')')) {
      const std::string_view declarator = trim(split(outermost, '=').front());
      const auto words = words_in(declarator, ":");
      const bool named = words.size() > 1 && declarator.ends_with(words.back());
      names.emplace_back(named ? words.back() : "");
      outermost.clear();
      if (c == ')') return names;
    } else if (contains("(<[{", {&c, 1})) {
      ++depth;
    } else if (contains(")>]}", {&c, 1})) {
      --depth;
      outermost += ' ';
    } else if (depth == 0) {
      outermost += c;
    }
  }
  return {};
}

std::vector<std::string> names_from(std::string_view text, std::string_view kernel,
                                    std::size_t count) {
  if (!contains(text, "__global__")) return {};
  const std::string code = mask_comments(text);
  bool in_kernel_head = false;
  for (const std::string_view word : words_in(code)) {
    in_kernel_head |= word == "__global__";
    if (!in_kernel_head || word != kernel) continue;
    const std::string_view rest = trim({word.end(), code.data() + code.size()});
    if (!rest.starts_with('(')) continue;
    if (auto names = names_in(rest.substr(1)); names.size() == count) return names;
    in_kernel_head = false;
  }
  return {};
}

}  // namespace

std::vector<std::string> parameter_names(const Source& source, std::string_view kernel,
                                         std::size_t count) {
  auto names = names_from(source.text, plain_name(kernel), count);
  for (const auto& header : source.headers) {
    if (names.empty()) names = names_from(header->text, plain_name(kernel), count);
  }
  return names;
}

}  // namespace kiln
