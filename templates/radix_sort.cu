// One pass of a stable sort of keys with their items, by the digit at `shift`: count the digits in
// each tile, turn the counts into offsets, and move.
#include <kiln/device/atomic.h>
#include <kiln/device/dependency.h>
#include <kiln/device/scan.h>

namespace kiln::ops {

using Key = ${key};
constexpr int digits = 1 << ${digit_bits};
constexpr int threads = digits;
constexpr int keys_per_thread = ${keys_per_thread};

/// The position of the thread's key `k`. Each warp has a contiguous part of the tile.
KILN_DEVICE i64 position(int k) {
  const i64 warp = i64(blockIdx.x) * (threads / warp_size) + warp_id();
  return (warp * keys_per_thread + k) * warp_size + lane_id();
}

KILN_DEVICE u32 digit_of(Key key, i64 shift) { return u32(key >> shift) % digits; }

/// `counts` has a row of tiles for each digit.
extern "C" __global__ void __launch_bounds__(threads)
    radix_count(const Key* keys, Key* counts, i64 size, i64 shift) {
  KILN_SHARED u32 in_tile[digits];
  in_tile[threadIdx.x] = 0;
  wait_for_prior_grid();
  release_next_grid();
  sync_block();
  Key own[keys_per_thread];
  KILN_UNROLL
  for (int k = 0; k < keys_per_thread; ++k) own[k] = position(k) < size ? keys[position(k)] : 0;
  KILN_UNROLL
  for (int k = 0; k < keys_per_thread; ++k) {
    if (position(k) < size) atomic_add(&in_tile[digit_of(own[k], shift)], 1);
  }
  sync_block();
  counts[i64(threadIdx.x) * gridDim.x + blockIdx.x] = in_tile[threadIdx.x];
}

/// A block for each digit.
extern "C" __global__ void __launch_bounds__(threads)
    radix_offsets(Key* counts, Key* totals, i64 tiles) {
  wait_for_prior_grid();
  release_next_grid();
  Key* row = counts + blockIdx.x * tiles;
  Key total = 0;
  for (i64 first = 0; first < tiles; first += threads) {
    const i64 tile = first + threadIdx.x;
    const auto scan = block_scan<threads>(tile < tiles ? row[tile] : Key{0}, sum_op{}, 0);
    if (tile < tiles) row[tile] = total + scan.exclusive;
    total += scan.total;
  }
  if (threadIdx.x == 0) totals[blockIdx.x] = total;
}

extern "C" __global__ void __launch_bounds__(threads)
    radix_move(const Key* keys, const Key* items, Key* moved_keys, Key* moved_items,
               const Key* offsets, const Key* totals, i64 size, i64 shift) {
  constexpr int warps = threads / warp_size;
  KILN_SHARED Key starts[warps][digits];  // first how many each warp has, then where they go
  for (int warp = 0; warp < warps; ++warp) starts[warp][threadIdx.x] = 0;
  wait_for_prior_grid();
  release_next_grid();

  Key key[keys_per_thread];
  Key item[keys_per_thread];
  KILN_UNROLL
  for (int k = 0; k < keys_per_thread; ++k) {
    // The padding has the last digit and comes last, so it displaces nothing.
    key[k] = position(k) < size ? keys[position(k)] : ~Key{0};
    item[k] = position(k) < size ? items[position(k)] : 0;
  }
  Key start = offsets[i64(threadIdx.x) * gridDim.x + blockIdx.x] +
              block_exclusive_scan<threads>(totals[threadIdx.x], sum_op{}, 0);

  Key rank[keys_per_thread];
  KILN_UNROLL
  for (int k = 0; k < keys_per_thread; ++k) {
    Key& seen = starts[warp_id()][digit_of(key[k], shift)];
    const lane_mask alike = match(digit_of(key[k], shift), all_lanes);
    rank[k] = seen + count_lanes(alike & first_lanes(lane_id()));
    sync_warp(all_lanes);
    if (lane_id() == highest_lane(alike)) seen = rank[k] + 1;
    sync_warp(all_lanes);
  }
  sync_block();
  for (int warp = 0; warp < warps; ++warp) {
    const Key count = starts[warp][threadIdx.x];
    starts[warp][threadIdx.x] = start;
    start += count;
  }
  sync_block();

  KILN_UNROLL
  for (int k = 0; k < keys_per_thread; ++k) {
    if (position(k) >= size) break;
    const Key to = starts[warp_id()][digit_of(key[k], shift)] + rank[k];
    moved_keys[to] = key[k];
    moved_items[to] = item[k];
  }
}

}  // namespace kiln::ops
