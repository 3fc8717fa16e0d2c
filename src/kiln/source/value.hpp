#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "kiln/core/dtype.hpp"

namespace kiln {

/// Code with a name of its own. A compile error inside it is reported at `origin(line)`.
struct Code {
  std::string text;
  std::string origin{};
};

/// What fills a hole: a type, a number, code, or a list of those, which commas join.
class Value {
 public:
  Value(DType type);
  Value(float number);
  Value(double number);
  template <std::integral T>
  Value(T number) : Value(integer_literal(number)) {}
  Value(const char* code) : Value(std::string(code)) {}
  Value(std::string_view code) : Value(std::string(code)) {}
  Value(std::string code) : Value(Code{std::move(code)}) {}
  Value(Code code);

  template <class T>
    requires std::constructible_from<Value, const T&>
  Value(const std::vector<T>& items) {
    for (std::size_t i = 0; i < items.size(); ++i) append(Value(items[i]), i == 0 ? "" : ", ");
  }
  static Value list(std::initializer_list<Value> items) { return std::vector(items); }

  /// Joins pieces of code with nothing in between. Each keeps its origin.
  static Value concat(const std::vector<Value>& pieces);

  /// The value as source, in the pieces that came from different places.
  const std::vector<Code>& pieces() const { return pieces_; }
  std::string text() const;

 private:
  Value() = default;
  void append(const Value& other, std::string_view separator);

  template <std::integral T>
  static std::string integer_literal(T number) {
    if constexpr (std::same_as<T, bool>) {
      return number ? "true" : "false";
    } else if constexpr (std::signed_integral<T>) {
      return signed_literal(number);
    } else {
      return unsigned_literal(number);
    }
  }
  static std::string signed_literal(std::int64_t number);
  static std::string unsigned_literal(std::uint64_t number);

  std::vector<Code> pieces_;
};

using Values = std::map<std::string, Value, std::less<>>;

}  // namespace kiln
