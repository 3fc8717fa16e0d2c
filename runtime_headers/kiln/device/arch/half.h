// Native instructions for half.
#pragma once

#include <kiln/device/rounding.h>

#if KILN_CUDA_ARCH
extern "C" __device__ float __nv_half2float(unsigned short);  // from libdevice
#endif

namespace kiln {

struct half_format : detail::portable_format<half_format, u16, 5> {
#if KILN_CUDA_ARCH
  static constexpr bool has_fma = true;

  // Where the low byte of a scalar cvt's result is stored, as in copying a struct with padding,
  // ptxas (12.2 to 13.0) stores the value converted to an integer. A pair's bytes come out right.
  static KILN_HOST_DEVICE u16 encode(float value) {
    return static_cast<u16>(encode_pair(value, 0));
  }
  static KILN_HOST_DEVICE u32 encode_pair(float low, float high) {
    u32 pair;
#if KILN_CUDA_ARCH >= 800
    asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
#else
    asm("{ .reg .b16 low, high; cvt.rn.f16.f32 low, %2; cvt.rn.f16.f32 high, %1;"
        "  mov.b32 %0, {low, high}; }"
        : "=r"(pair)
        : "f"(high), "f"(low));
#endif
    return pair;
  }
  // Not asm, which the compiler repeats after each barrier, along with all that depends on it.
  static KILN_HOST_DEVICE float decode(u16 bits) { return __nv_half2float(bits); }
  static KILN_HOST_DEVICE u32 fma_pair(u32 a, u32 b, u32 c) {
    u32 result;
    asm("fma.rn.f16x2 %0, %1, %2, %3;" : "=r"(result) : "r"(a), "r"(b), "r"(c));
    return result;
  }
#endif

#if KILN_AMD_GPU
  static constexpr bool has_fma = true;
  using native_pair = _Float16 __attribute__((ext_vector_type(2)));

  static KILN_HOST_DEVICE u16 encode(float value) {
    return bit_cast<u16>(static_cast<_Float16>(value));
  }
  static KILN_HOST_DEVICE float decode(u16 bits) { return bit_cast<_Float16>(bits); }
  static KILN_HOST_DEVICE u32 fma_pair(u32 a, u32 b, u32 c) {
#pragma clang fp contract(off)  // or a product and the sum after it would merge
    return bit_cast<u32>(__builtin_elementwise_fma(
        bit_cast<native_pair>(a), bit_cast<native_pair>(b), bit_cast<native_pair>(c)));
  }
#endif
};

}  // namespace kiln
