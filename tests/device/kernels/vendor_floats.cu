#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>
#include <kiln/device/fp8.h>
#include <kiln/device/pair.h>

template <class Ours, class Theirs>
__device__ bool agrees(float x) {
  using Format = typename Ours::format;
  const Theirs theirs(x);
  const auto matches = [&](Ours ours) {
    return x != x ? isnan(ours) : ours.bits == kiln::bit_cast<Ours>(theirs).bits;
  };
  // The integer arithmetic that the host and older targets use must agree as well.
  const auto portable = Ours::from_bits(Format::portable_format::encode(x));
  const auto pair = kiln::pair_from_floats<Ours>(x, x);
  return matches(x) && matches(portable) && matches(pair[0]) && matches(pair[1]) &&
         matches(Ours(theirs)) && matches(kiln::bit_cast<Ours>(Theirs(float(Ours(x)))));
}

/// Each thread takes 256 floats. Counts those checked, then each format's disagreements.
extern "C" __global__ void compare(unsigned long long* counts) {
  const unsigned thread = blockIdx.x * blockDim.x + threadIdx.x;
  for (unsigned low = 0; low < 256; ++low) {
    const float x = __uint_as_float(thread << 8 | low);
    if (!agrees<kiln::half, __half>(x)) atomicAdd(counts + 1, 1);
    if (!agrees<kiln::bf16, __nv_bfloat16>(x)) atomicAdd(counts + 2, 1);
    if (!agrees<kiln::fp8_e4m3, __nv_fp8_e4m3>(x)) atomicAdd(counts + 3, 1);
    if (!agrees<kiln::fp8_e5m2, __nv_fp8_e5m2>(x)) atomicAdd(counts + 4, 1);
  }
  atomicAdd(counts, 256);
}

extern "C" __global__ void exchange(kiln::half* halves, kiln::bf16* brains) {
  halves[1] = kiln::half(__hadd(static_cast<__half>(halves[0]), __half(1.0F)));
  brains[1] = kiln::bf16(__hadd(static_cast<__nv_bfloat16>(brains[0]), __nv_bfloat16(1.0F)));
}
