// What reductions, scans and combined atomics share.
#pragma once

#include <kiln/device/operators.h>
#include <kiln/device/warp.h>

namespace kiln {

inline constexpr int max_block_size = 1024;

/// Declare it __shared__ and give it to a block reduction or scan, which then needs one barrier in
/// place of two. It is free again after the next barrier, so two of them may take turns.
template <class T>
struct block_storage {
  detail::packet<T> partials[max_block_size / warp_size];
};

namespace detail {

/// The calling block, in warps. A Threads other than 0 is its size, which makes most of this
/// constant.
template <int Threads>
struct block_shape {
  const int threads = Threads > 0 ? Threads : block_size();
  const int warps = (threads + warp_size - 1) / warp_size;
  const bool whole_warps = (threads & (warp_size - 1)) == 0;
  const int warp = warp_id();
  const lane_mask mask = whole_warps ? all_lanes : first_lanes(threads - warp * warp_size);
};

/// Up to this many partial results, each thread reads them all sooner than a warp would share them.
inline constexpr int few_partials = 4;

/// The lanes of `mask` in the caller's group of `width`.
KILN_DEVICE lane_mask group_lanes(int width, lane_mask mask) {
  return mask & first_lanes(width) << (lane_id() & -width);
}

/// The nearest of `peers` below the caller, or -1.
KILN_DEVICE int previous_peer(lane_mask peers) {
  return highest_lane(peers & ((lane_mask{1} << lane_id()) - 1));
}

/// An inclusive scan within each set of `peers`, which partition `mask` in any way. Each step
/// doubles the stretch of peers that a lane has taken in.
template <class T, class Op>
KILN_DEVICE T scan_peers(T value, Op op, lane_mask peers, lane_mask mask) {
  int previous = previous_peer(peers);
  while (kiln::ballot(previous >= 0, mask) != 0) {
    const int source = previous >= 0 ? previous : lane_id();
    const T before = kiln::shuffle(value, source, warp_size, mask);
    if (previous >= 0) value = op(before, value);
    previous = kiln::shuffle(previous, source, warp_size, mask);
  }
  return value;
}

}  // namespace detail
}  // namespace kiln
