// What CUDA source takes for granted and hipRTC lacks. kiln includes this before a source.
#pragma once

// As under NVRTC, a function with no execution space is device code.
#pragma clang force_cuda_host_device begin

// kiln spells an `alignas` that follows `__shared__` in this way.
#define kiln_alignas _Alignas

#ifndef __grid_constant__
#define __grid_constant__
#endif
#ifndef NULL
#define NULL __null
#endif

#undef assert
#ifdef NDEBUG
#define assert(...) ((void)0)
#else
#define assert(...) \
  ((__VA_ARGS__) ? (void)0 : __assert_fail(#__VA_ARGS__, __FILE__, __LINE__, __func__))
#endif

namespace kiln::hip {

using lanes = unsigned long long;

/// A mask of 32 bits cannot describe 64 lanes, so there it stands for all that are active.
template <class Mask>
__forceinline__ lanes ballot(Mask mask, int vote) {
  const lanes votes = __ballot(vote);
#ifdef __GFX9__
  if constexpr (sizeof mask < sizeof votes) return votes;
#endif
  return votes & static_cast<lanes>(mask);
}
template <class Mask>
__forceinline__ int any(Mask mask, int vote) {
  return hip::ballot(mask, vote) != 0;
}
template <class Mask>
__forceinline__ int all(Mask mask, int vote) {
  return hip::ballot(mask, !vote) == 0;
}
__forceinline__ lanes active() { return __ballot(1); }

template <class Mask, class T>
__forceinline__ lanes match_any(Mask mask, T key) {
  lanes bits = 0;  // so that a NaN matches itself
  __builtin_memcpy(&bits, &key, sizeof key);
  lanes peers = 0;
  for (lanes unmatched = active(); unmatched != 0;) {
    const bool equal = bits == __shfl(bits, __builtin_ctzll(unmatched));
    const lanes group = hip::ballot(mask, equal);
    if (equal) peers = group;
    unmatched &= ~__ballot(equal);
  }
  return peers;
}

// A wave runs in lockstep, so the lanes of a mask are always there already.

// clang-format off
template <class... Rest> __forceinline__ auto shuffle(lanes, Rest... rest) { return __shfl(rest...); }
template <class... Rest> __forceinline__ auto shuffle_up(lanes, Rest... rest) { return __shfl_up(rest...); }
template <class... Rest> __forceinline__ auto shuffle_down(lanes, Rest... rest) { return __shfl_down(rest...); }
template <class... Rest> __forceinline__ auto shuffle_xor(lanes, Rest... rest) { return __shfl_xor(rest...); }
// clang-format on

__forceinline__ void sync_warp(lanes = 0) {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "wavefront");
  __builtin_amdgcn_wave_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "wavefront");
}

__forceinline__ void sleep(unsigned /*nanoseconds*/) { __builtin_amdgcn_s_sleep(1); }

}  // namespace kiln::hip

// Macros, since some versions of HIP have these names, but refuse a mask of 32 bits.
#define __activemask kiln::hip::active
#define __all_sync kiln::hip::all
#define __any_sync kiln::hip::any
#define __ballot_sync kiln::hip::ballot
#define __match_any_sync kiln::hip::match_any
#define __nanosleep kiln::hip::sleep
#define __shfl_down_sync kiln::hip::shuffle_down
#define __shfl_sync kiln::hip::shuffle
#define __shfl_up_sync kiln::hip::shuffle_up
#define __shfl_xor_sync kiln::hip::shuffle_xor
#define __syncwarp kiln::hip::sync_warp
#define __trap __builtin_trap

// Cache hints. HIP has them for a few types, whose overloads win over these.
// clang-format off
template <class T> __forceinline__ T __ldca(const T* address) { return *address; }
template <class T> __forceinline__ T __ldcg(const T* address) { return *address; }
template <class T> __forceinline__ T __ldcs(const T* address) { return *address; }
template <class T> __forceinline__ T __ldlu(const T* address) { return *address; }
template <class T, class Value> __forceinline__ void __stcg(T* address, Value value) { *address = value; }
template <class T, class Value> __forceinline__ void __stcs(T* address, Value value) { *address = value; }
template <class T, class Value> __forceinline__ void __stwb(T* address, Value value) { *address = value; }
// clang-format on
