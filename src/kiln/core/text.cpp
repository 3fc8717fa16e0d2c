#include "kiln/core/text.hpp"

#include <algorithm>

#include "kiln/core/fail.hpp"

namespace kiln {

bool is_identifier(std::string_view text) {
  return !text.empty() && !is_digit(text.front()) && std::ranges::all_of(text, is_word_character);
}

std::string_view trim(std::string_view text) {
  constexpr std::string_view blanks = " \t\n\r\f\v";
  const std::size_t first = text.find_first_not_of(blanks);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(blanks) - first + 1);
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> pieces;
  for (std::size_t start = 0; start <= text.size();) {
    const std::size_t end = std::min(text.find(separator, start), text.size());
    pieces.push_back(text.substr(start, end - start));
    start = end + 1;
  }
  return pieces;
}

std::vector<std::string_view> words_in(std::string_view text, std::string_view also) {
  const auto in_word = [&](char c) {
    return is_word_character(c) || also.find(c) != std::string_view::npos;
  };
  std::vector<std::string_view> words;
  for (std::size_t start = 0; start < text.size();) {
    std::size_t end = start;
    while (end < text.size() && in_word(text[end])) ++end;
    if (end > start) words.push_back(text.substr(start, end - start));
    start = end + 1;
  }
  return words;
}

std::string normalize_text(std::string_view text, std::string_view origin) {
  if (text.find('\0') != std::string_view::npos) {
    fail("{} holds a NUL byte; it must be UTF-8 text, not UTF-16 or binary", origin);
  }
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  if (text.starts_with(byte_order_mark)) text.remove_prefix(byte_order_mark.size());

  std::string clean;
  clean.reserve(text.size());
  for (std::size_t at; (at = text.find('\r')) != std::string_view::npos;) {
    clean.append(text.substr(0, at));
    text.remove_prefix(at + 1);
    if (!text.starts_with('\n')) clean += '\n';
  }
  return clean.append(text);
}

}  // namespace kiln
