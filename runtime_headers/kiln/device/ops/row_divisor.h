// Division of each element of a row by one value.
#pragma once

#include <kiln/device/math.h>

namespace kiln::ops {

template <class T>
struct RowDivisor {
  T value;
};

template <class T>
KILN_DEVICE RowDivisor<T> for_row(T value) {
  return {value};
}

/// The steps of the hardware's own division, but with no branch, so that the compiler takes the
/// reciprocal once. Only a dividend or quotient below 2^-100 may differ from `/`, in its last bit.
template <class Dividend, class T>
KILN_DEVICE auto operator/(Dividend dividend, RowDivisor<T> divisor) {
  if constexpr (is_same_v<Dividend, float> &&
                is_same_v<decltype(dividend / divisor.value), float>) {
    const float size = abs(float(divisor.value));
    const float scale = size < 0x1p-100F ? 0x1p32F : (size > 0x1p100F ? 0x1p-32F : 1.0F);
    const float a = dividend * scale;
    const float b = float(divisor.value) * scale;
    const float reciprocal = 1 / b;
    const float rough = a * reciprocal;
    const float excess = fma(rough, b, -a);
    return abs(excess) < abs(a) ? fma(-excess, reciprocal, rough) : rough;  // not for 0, inf or NaN
  } else {
    return dividend / divisor.value;
  }
}

}  // namespace kiln::ops
