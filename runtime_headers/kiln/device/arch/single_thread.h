// The CUDA spellings for a plain host compiler, where a block is one thread and a warp one lane.
#pragma once

#include <kiln/device/types.h>

namespace kiln::arch {

struct coordinates {
  u32 x, y, z;
};
inline constexpr coordinates threadIdx{0, 0, 0};
inline constexpr coordinates blockDim{1, 1, 1};

inline void __syncthreads() {}
inline int __syncthreads_or(int vote) { return vote; }
inline void __syncwarp(u32) {}
inline u32 __activemask() { return 1; }
inline u32 __ballot_sync(u32, bool vote) { return vote ? 1 : 0; }
inline u32 __match_any_sync(u32, u64) { return 1; }
inline u32 __shfl_sync(u32, u32 word, int, int) { return word; }
inline u32 __shfl_xor_sync(u32, u32 word, int, int) { return word; }
inline u32 __shfl_up_sync(u32, u32 word, u32, int) { return word; }
inline u32 __shfl_down_sync(u32, u32 word, u32, int) { return word; }

}  // namespace kiln::arch
