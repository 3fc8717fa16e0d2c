// Integer instructions that C++ has no operator for.
#pragma once

#include <kiln/device/types.h>

namespace kiln::arch {

/// The upper half of the full product of two unsigned integers of 32 or 64 bits.
template <class T>
KILN_HOST_DEVICE T multiply_high(T a, T b) {
#if KILN_CUDA_ARCH
  if constexpr (sizeof(T) == 4) {
    return __umulhi(a, b);
  } else {
    return __umul64hi(a, b);
  }
#else
  __extension__ using Wide = conditional_t<sizeof(T) == 4, u64, __uint128_t>;
  return static_cast<T>(Wide{a} * b >> 8 * sizeof(T));
#endif
}

}  // namespace kiln::arch
