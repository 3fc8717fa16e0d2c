#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "kiln/core/field.hpp"

namespace kiln {

/// One value from each axis of a matrix.
using Combination = std::map<std::string, Field, std::less<>>;

/// The "matrix" of a manifest entry. Without one, there is a single, empty combination.
class Matrix {
 public:
  explicit Matrix(const Field& entry);

  /// A double, since the product of a few lists can pass any integer.
  double size() const;

  /// The last axis varies fastest.
  Combination operator[](std::uint64_t index) const;

 private:
  std::map<std::string, std::vector<Field>> axes_;
};

/// " with T=float, unroll=4", or nothing.
std::string describe(const Combination& combination);

/// The entry without its matrix. A string that is just "${name}" becomes that axis's value, and
/// "${name}" inside a longer one becomes the value's text. Throws for an axis that is not used.
nlohmann::json substitute(const Field& entry, const Combination& combination);

}  // namespace kiln
