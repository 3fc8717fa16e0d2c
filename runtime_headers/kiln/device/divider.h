// Division by a value that is fixed for a launch, without a divide instruction.
#pragma once

#include <kiln/device/arch/integer.h>

namespace kiln {

/// Make it on the host and pass it to the kernel. T is u32 or u64. Any divisor from 1 up will do;
/// numerators must be below 2^31 or 2^63.
template <class T>
struct divider {
  static_assert(is_one_of_v<T, u32, u64, unsigned long>, "divider<T> needs u32 or u64");

  struct result {
    T quotient, remainder;
  };

  T divisor = 1;
  T multiplier = 1;
  u32 shift = 0;

  divider() = default;

  // Granlund and Montgomery's method: with 2^shift >= divisor, the reciprocal
  // floor(2^(width + shift) / divisor) + 1 has width + 1 bits, and `multiplier` is all but the top
  // one.
  KILN_HOST_DEVICE constexpr explicit divider(T by) : divisor(by), multiplier(0) {
    constexpr u32 width = 8 * sizeof(T);
    constexpr T half_range = T{1} << (width - 1);
    const T bounded = by < half_range ? by : half_range;  // past it, every quotient is 0
    while ((T{1} << shift) < bounded) ++shift;
    T rest = (T{1} << shift) - bounded;
    for (u32 bit = 0; bit < width; ++bit) {  // long division, as there is no wider type for u64
      const bool fits = 2 * rest >= bounded;
      rest = 2 * rest - (fits ? bounded : 0);
      multiplier = 2 * multiplier + (fits ? 1 : 0);
    }
    ++multiplier;
  }

  KILN_HOST_DEVICE T quotient(T n) const {
    return (arch::multiply_high(n, multiplier) + n) >> shift;
  }
  KILN_HOST_DEVICE T remainder(T n) const { return n - quotient(n) * divisor; }
  KILN_HOST_DEVICE result divide(T n) const { return {quotient(n), remainder(n)}; }
};

}  // namespace kiln
