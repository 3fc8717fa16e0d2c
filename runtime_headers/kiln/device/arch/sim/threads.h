// The built-in variables, barriers and warp functions. Each thread is a fibre, which the driver
// suspends until the others have arrived.
#pragma once

#include <kiln/device/arch/sim/abi.h>
#include <kiln/device/arch/sim/vector_types.h>

__thread uint3 threadIdx, blockIdx, blockDim, gridDim;
constexpr int warpSize = KILN_SIM;

#define KILN_SIM_FRAME static_cast<const kiln::sim::frame*>(__builtin_frame_address(0))

// For functions that read the host's memory.
#define KILN_SIM_UNCHECKED __attribute__((no_sanitize("kernel-address", "undefined")))

namespace kiln::sim {

__thread scheduler* driver;

#if KILN_SIM == 64
using lanes = unsigned long long;
#else
using lanes = unsigned;
#endif

KILN_SIM_UNCHECKED inline word wait(operation what, word mask = 0, word value = 0, int lane = 0) {
  return driver->wait({what, mask, value, lane, KILN_SIM_FRAME});
}

[[noreturn]] KILN_SIM_UNCHECKED inline void fault(const char* what) {
  driver->fault(what, KILN_SIM_FRAME);
  __builtin_unreachable();
}

/// A mask of 32 bits cannot describe 64 lanes. As on AMD, it then stands for those that are there.
struct mask {
  template <class Integer>
  mask(Integer bits)
      : bits(8 * sizeof bits < warpSize ? wait(operation::active_lanes) : lanes(bits)) {}

  word bits;
};

inline int lane() {
  return (threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z)) % warpSize;
}

template <class T>
word to_word(T value) {
  static_assert(sizeof value <= sizeof(word), "lanes exchange at most 8 bytes at a time");
  word bits = 0;
  __builtin_memcpy(&bits, &value, sizeof value);
  return bits;
}

/// Reads the lane at `offset` in this lane's group of `width`, or its own value if there is none.
template <class T>
T shuffle(mask lanes, T value, long long offset, int width) {
  if (width < 1 || width > warpSize || (width & (width - 1)) != 0) {
    fault("the width of a shuffle must be a power of two, and at most the size of a warp");
  }
  const int self = lane();
  const int source = offset < width ? (self & -width) + static_cast<int>(offset) : self;
  const word bits = wait(operation::shuffle, lanes.bits, to_word(value), source);
  __builtin_memcpy(&value, &bits, sizeof value);
  return value;
}

}  // namespace kiln::sim

inline int __syncthreads_count(int vote) {
  return static_cast<int>(kiln::sim::wait(kiln::sim::operation::barrier, 0, vote != 0));
}
inline int __syncthreads_or(int vote) { return __syncthreads_count(vote) != 0; }
inline int __syncthreads_and(int vote) { return __syncthreads_count(!vote) == 0; }
inline void __syncthreads() { kiln::sim::wait(kiln::sim::operation::barrier); }

inline void __syncwarp(kiln::sim::mask lanes = 0xffffffff) {
  kiln::sim::wait(kiln::sim::operation::warp_barrier, lanes.bits);
}
inline kiln::sim::lanes __activemask() {
  return kiln::sim::wait(kiln::sim::operation::active_lanes);
}

inline kiln::sim::lanes __ballot_sync(kiln::sim::mask lanes, int vote) {
  return kiln::sim::wait(kiln::sim::operation::ballot, lanes.bits, vote != 0);
}
inline int __any_sync(kiln::sim::mask lanes, int vote) { return __ballot_sync(lanes, vote) != 0; }
inline int __all_sync(kiln::sim::mask lanes, int vote) { return __ballot_sync(lanes, !vote) == 0; }

template <class T>
kiln::sim::lanes __match_any_sync(kiln::sim::mask lanes, T key) {
  return kiln::sim::wait(kiln::sim::operation::match, lanes.bits, kiln::sim::to_word(key));
}
template <class T>
kiln::sim::lanes __match_all_sync(kiln::sim::mask lanes, T key, int* all_match) {
  const kiln::sim::lanes peers = __match_any_sync(lanes, key);
  *all_match = peers == __ballot_sync(lanes, 1);
  return *all_match ? lanes.bits : 0;
}

template <class T>
T __shfl_sync(kiln::sim::mask lanes, T value, int source, int width = warpSize) {
  return kiln::sim::shuffle(lanes, value, source & (width - 1), width);
}
template <class T>
T __shfl_up_sync(kiln::sim::mask lanes, T value, unsigned by, int width = warpSize) {
  const unsigned own = kiln::sim::lane() & (width - 1);
  return kiln::sim::shuffle(lanes, value, by <= own ? own - by : own, width);
}
template <class T>
T __shfl_down_sync(kiln::sim::mask lanes, T value, unsigned by, int width = warpSize) {
  return kiln::sim::shuffle(lanes, value, (kiln::sim::lane() & (width - 1)) + 1LL * by, width);
}
/// A lane can read from an earlier group, but not from a later one.
template <class T>
T __shfl_xor_sync(kiln::sim::mask lanes, T value, int flip, int width = warpSize) {
  const int self = kiln::sim::lane();
  return kiln::sim::shuffle(lanes, value, (self ^ (flip & (warpSize - 1))) - (self & -width),
                            width);
}

inline void __nanosleep(unsigned) { kiln::sim::wait(kiln::sim::operation::pause); }
[[noreturn]] inline void __trap() { kiln::sim::fault("the kernel called __trap()"); }

#ifdef NDEBUG
#define assert(...) ((void)0)
#else
#define assert(...) ((__VA_ARGS__) ? (void)0 : kiln::sim::fault("assertion failed: " #__VA_ARGS__))
#endif
