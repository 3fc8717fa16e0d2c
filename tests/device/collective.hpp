#pragma once

// What the tests of warps, blocks and clusters share.

#include "device/kernels/collective_cases.h"
#include "device/support.hpp"

namespace kiln::test {

inline bool operator==(Affine a, Affine b) { return a.scale == b.scale && a.shift == b.shift; }

inline Kernel collective_kernel(std::string_view name) {
  static const Module module =
      module_of("collective.cu", {"warp_exchange", "warp_ordered", "block_ordered<0>",
                                  "block_ordered<256>", "block_ordered<333>", "statistics",
                                  "count_warp", "cluster_rounds<0, 0>", "grid_ordered"});
  return module.kernel(name);
}

/// Odd scales, so that no composition forgets its start.
inline std::vector<Affine> random_maps(std::size_t count) {
  auto random = seeded(5);
  std::vector<Affine> maps(count);
  for (Affine& map : maps) map = {static_cast<u32>(random()) | 1, static_cast<u32>(random()) | 1};
  return maps;
}

/// Whether these threads, in this order, each got what a plain loop over them gives.
inline bool is_ordered(const std::vector<int>& threads, const std::vector<Affine>& in,
                       const std::vector<Ordered>& out) {
  const compose_op compose;
  Affine total{1, 0};
  Affine swapped{1, 0};
  for (const int i : threads) {
    if (out[i].exclusive != total || out[i].scanned.exclusive != total) return false;
    total = compose(total, in[i]);
    swapped = compose(swapped, {in[i].shift, in[i].scale});
    if (out[i].inclusive != total || out[i].scanned.inclusive != total) return false;
  }
  return std::ranges::all_of(threads, [&](int i) {
    return out[i].reduced == total && out[i].scanned.total == total &&
           out[i].reduced_again == swapped;
  });
}

/// Whole, one lane, the upper lanes, and random ones from sparse to dense.
inline std::vector<u64> sample_masks() {
  std::vector<u64> masks = {~u64{0}, 1, 0x8000'0000'8000'0000, 0xFFFF'0000'FFFF'0000,
                            0x5555'5555'5555'5555};
  auto random = seeded(6);
  for (int i = 0; i < 4; ++i) {
    const u64 a = random(), b = random();
    masks.insert(masks.end(), {a & b, a, a | b});
  }
  return masks;
}

}  // namespace kiln::test
