#pragma once

#include <string>
#include <string_view>
#include <vector>

// Small operations on text. Unlike <cctype>, none depends on the locale.

namespace kiln {

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
constexpr bool is_upper(char c) { return c >= 'A' && c <= 'Z'; }
constexpr bool is_word_character(char c) {
  return is_digit(c) || is_upper(c) || (c >= 'a' && c <= 'z') || c == '_';
}

bool is_identifier(std::string_view text);

inline bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

std::string_view trim(std::string_view text);

/// Keeps empty pieces.
std::vector<std::string_view> split(std::string_view text, char separator);

/// The longest runs of letters, digits, underscores and any of `also`.
std::vector<std::string_view> words_in(std::string_view text, std::string_view also = "");

/// Drops a UTF-8 byte order mark and turns CRLF and CR into LF. `origin` names the text in the
/// error for one that holds a NUL byte, where a compiler would silently stop reading.
std::string normalize_text(std::string_view text, std::string_view origin);

}  // namespace kiln
