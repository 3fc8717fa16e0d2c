#pragma once

// A reference for the small floats that shares nothing with kiln's: a table of every finite value,
// and a search for the nearest.

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

#include "kiln/core/dtype.hpp"

namespace kiln::test {

class FloatFormat {
 public:
  // Every double and every 64-bit integer fits.
  using Exact = long double;
  static_assert(std::numeric_limits<Exact>::digits >= 64);

  template <class T>
  static const FloatFormat& of() {
    static const FloatFormat format(dtype_of<T>());
    return format;
  }

  unsigned patterns() const { return 2 * sign_; }

  double decode(unsigned bits) const {
    const std::size_t index = bits & (sign_ - 1);
    double magnitude = NAN;
    if (index < finite()) magnitude = steps_[index];
    if (index == finite() && has_infinity_) magnitude = INFINITY;
    return bits & sign_ ? -magnitude : magnitude;
  }

  /// To nearest, ties to even. `excess` is the sign of what the true value has beyond `value`.
  double round(Exact value, int excess = 0) const {
    if (std::isnan(value)) return NAN;
    const Exact size = std::abs(value);
    const auto above = std::ranges::upper_bound(steps_, size) - steps_.begin();
    auto index = static_cast<std::size_t>(above - 1);
    if (index < finite()) {
      const bool odd = index % 2 == 1;
      const bool tie_goes_up = excess == 0 ? odd : (excess > 0) == (value > 0);
      if (size > tie(index) || (size == tie(index) && tie_goes_up)) ++index;
    }
    const double overflow = saturates_ ? steps_[finite() - 1] : INFINITY;
    return std::copysign(index < finite() ? steps_[index] : overflow, std::signbit(value) ? -1 : 1);
  }

  /// Halfway between each two neighbours, and between the largest value and overflow.
  std::vector<double> ties() const {
    std::vector<double> all(finite());
    for (std::size_t i = 0; i < all.size(); ++i) all[i] = tie(i);
    return all;
  }

 private:
  explicit FloatFormat(DType type)
      : sign_(size_of(type) == 1 ? 0x80 : 0x8000),
        has_infinity_(type != DType::fp8_e4m3),
        saturates_(size_of(type) == 1) {
    switch (type) {
      case DType::f16: tabulate(-24, 1024, 65504); break;
      case DType::bf16: tabulate(-133, 128, 0x1.fep127); break;
      case DType::fp8_e4m3: tabulate(-9, 8, 448); break;
      default: tabulate(-16, 4, 57344);
    }
  }

  /// Counts up from 0 to one step past the largest value. The step doubles with each binade.
  void tabulate(int smallest_exponent, int steps_in_binade, double largest) {
    double step = std::ldexp(1, smallest_exponent);
    steps_ = {0};
    while (steps_.back() <= largest) {
      if (steps_.back() == 2 * steps_in_binade * step) step *= 2;
      steps_.push_back(steps_.back() + step);
    }
  }

  std::size_t finite() const { return steps_.size() - 1; }
  double tie(std::size_t index) const { return (steps_[index] + steps_[index + 1]) / 2; }

  unsigned sign_;
  bool has_infinity_;
  bool saturates_;
  std::vector<double> steps_;
};

}  // namespace kiln::test
