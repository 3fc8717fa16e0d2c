// Warp and block scans, in the order of threads. `op` must be associative, and need not be
// commutative. `first` is the exclusive result of the first thread; `op` never sees it.
#pragma once

#include <kiln/device/collective.h>

namespace kiln {

template <class T>
struct scan_result {
  T inclusive;
  T exclusive;
  T total;  ///< the same bits in every thread
};

/// Scans the lanes of `mask` in each group of `width`.
template <class T, class Op>
KILN_DEVICE T warp_inclusive_scan(T value, Op op, int width = warp_size,
                                  lane_mask mask = launched_lanes()) {
  if (mask != all_lanes) {
    return detail::scan_peers(value, op, detail::group_lanes(width, mask), mask);
  }
  const int position = lane_id() & (width - 1);
  KILN_UNROLL
  for (int offset = 1; offset < warp_size; offset *= 2) {
    if (offset >= width) continue;
    const T before = kiln::shuffle_up(value, offset, warp_size, all_lanes);
    if (position >= offset) value = op(before, value);
  }
  return value;
}

template <class T, class Op>
KILN_DEVICE scan_result<T> warp_scan(T value, Op op, type_identity_t<T> first,
                                     int width = warp_size, lane_mask mask = launched_lanes()) {
  const T inclusive = kiln::warp_inclusive_scan(value, op, width, mask);
  const lane_mask peers = detail::group_lanes(width, mask);
  const int previous = detail::previous_peer(peers);
  const T before = kiln::shuffle(inclusive, previous < 0 ? lane_id() : previous, warp_size, mask);
  return {inclusive, previous < 0 ? first : before,
          kiln::shuffle(inclusive, highest_lane(peers), warp_size, mask)};
}

template <class T, class Op>
KILN_DEVICE T warp_exclusive_scan(T value, Op op, type_identity_t<T> first, int width = warp_size,
                                  lane_mask mask = launched_lanes()) {
  return kiln::warp_scan(value, op, first, width, mask).exclusive;
}

namespace detail {

template <class T>
struct warp_prefix {
  T before;  ///< over the warps below the caller's; means nothing in warp 0
  T total;
};

template <class T, class Op, int Threads>
KILN_DEVICE warp_prefix<T> scan_partials(const packet<T>* partials, Op op,
                                         block_shape<Threads> block) {
  if (block.warps <= few_partials || !block.whole_warps) {
    warp_prefix<T> prefix{partials[0].value(), partials[0].value()};
    KILN_UNROLL_BY(Threads > 0 ? few_partials : 1)
    for (int warp = 1; warp < block.warps; ++warp) {
      if (warp == block.warp) prefix.before = prefix.total;
      prefix.total = op(prefix.total, partials[warp].value());
    }
    return prefix;
  }
  T value = partials[lane_id() < block.warps ? lane_id() : 0].value();
  for (int offset = 1; offset < block.warps; offset *= 2) {
    const T before = kiln::shuffle_up(value, offset, warp_size, all_lanes);
    if (lane_id() >= offset && lane_id() < block.warps) value = op(before, value);
  }
  return {kiln::shuffle(value, block.warp > 0 ? block.warp - 1 : 0, warp_size, all_lanes),
          kiln::shuffle(value, block.warps - 1, warp_size, all_lanes)};
}

}  // namespace detail

/// Scans the block with one barrier, or none if it is one warp. Every thread must call it.
/// Threads, if given, is the block's size.
template <int Threads = 0, class T, class Op>
KILN_DEVICE scan_result<T> block_scan(T value, Op op, type_identity_t<T> first,
                                      block_storage<T>& storage) {
  const detail::block_shape<Threads> block{};
  const scan_result<T> own = kiln::warp_scan(value, op, first, warp_size, block.mask);
  if (block.warps == 1) return own;
  if (lane_id() == 0) storage.partials[block.warp] = detail::packet<T>::of(own.total);
  sync_block();
  const auto [before, total] = detail::scan_partials(storage.partials, op, block);
  if (block.warp == 0) return {own.inclusive, own.exclusive, total};
  const T inclusive = op(before, own.inclusive);
  if (lane_id() == 0) return {inclusive, before, total};
  return {inclusive, op(before, own.exclusive), total};
}

/// The same with storage of its own, and a second barrier that makes it safe back to back.
template <int Threads = 0, class T, class Op>
KILN_DEVICE scan_result<T> block_scan(T value, Op op, type_identity_t<T> first) {
  KILN_SHARED block_storage<T> storage;
  if (detail::block_shape<Threads>{}.warps > 1) sync_block();
  return kiln::block_scan<Threads>(value, op, first, storage);
}

template <int Threads = 0, class T, class Op>
KILN_DEVICE T block_inclusive_scan(T value, Op op) {
  return kiln::block_scan<Threads>(value, op, value).inclusive;
}

template <int Threads = 0, class T, class Op>
KILN_DEVICE T block_exclusive_scan(T value, Op op, type_identity_t<T> first) {
  return kiln::block_scan<Threads>(value, op, first).exclusive;
}

}  // namespace kiln
