#include "kiln/source/value.hpp"

#include <fmt/format.h>

#include <bit>
#include <cmath>
#include <limits>

#include "kiln/core/text.hpp"

namespace kiln {
namespace {

/// Parentheses keep `x-${v}` from becoming a decrement.
std::string guard_sign(const std::string& literal) {
  return literal.starts_with('-') ? "(" + literal + ")" : literal;
}

/// The shortest decimal that reads back to the same bits. fmt ignores the locale.
template <class Float, class Bits>
std::string float_literal(Float number, std::string_view suffix) {
  const std::string_view type = device_name_of(dtype_of<Float>());
  if (std::isinf(number)) {
    return fmt::format("({}({})KILN_STD_INFINITY)", number < 0 ? "-" : "", type);
  }
  if (std::isnan(number)) {
    return fmt::format("kiln::bit_cast<{}>({:#x}u)", type, std::bit_cast<Bits>(number));
  }
  std::string digits = fmt::format("{}", number);
  if (digits.find_first_of(".e") == std::string::npos) digits += ".0";
  return guard_sign(digits.append(suffix));
}

}  // namespace

Value::Value(DType type) : Value(device_name_of(type)) {}
Value::Value(float number) : Value(float_literal<float, std::uint32_t>(number, "f")) {}
Value::Value(double number) : Value(float_literal<double, std::uint64_t>(number, "")) {}

Value::Value(Code code) {
  code.text = normalize_text(code.text, code.origin.empty() ? "a value" : code.origin);
  pieces_.push_back(std::move(code));
}

// Integers have no suffix unless they need one, so they also serve in `#pragma unroll` and in
// names.
std::string Value::signed_literal(std::int64_t number) {
  // 9223372036854775808 fits no signed type, so its negation is not a literal.
  if (number == std::numeric_limits<std::int64_t>::min()) return "(-9223372036854775807LL - 1)";
  return guard_sign(std::to_string(number));
}

std::string Value::unsigned_literal(std::uint64_t number) {
  return std::to_string(number) + (number > std::numeric_limits<std::int64_t>::max() ? "ULL" : "");
}

Value Value::concat(const std::vector<Value>& pieces) {
  Value whole;
  for (const Value& piece : pieces) whole.append(piece, "");
  return whole;
}

void Value::append(const Value& other, std::string_view separator) {
  const auto add = [&](const Code& piece) {
    if (!pieces_.empty() && pieces_.back().origin.empty() && piece.origin.empty()) {
      pieces_.back().text += piece.text;
    } else if (!piece.text.empty()) {
      pieces_.push_back(piece);
    }
  };
  add(Code{std::string(separator)});
  for (const Code& piece : other.pieces_) add(piece);
}

std::string Value::text() const {
  std::string text;
  for (const Code& piece : pieces_) text += piece.text;
  return text;
}

}  // namespace kiln
