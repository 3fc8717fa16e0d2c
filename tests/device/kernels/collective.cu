#include <kiln/device/cluster.h>
#include <kiln/device/commit.h>
#include <kiln/device/dependency.h>

#include "collective_cases.h"

using namespace kiln;
using namespace kiln::test;

extern "C" __global__ void warp_exchange(int by, int width, u64 chosen, Exchanged* out) {
  const lane_mask mask = static_cast<lane_mask>(chosen) & launched_lanes();
  if ((mask >> lane_id() & 1) == 0) return;
  const int rank = thread_rank();
  out[rank] = {ballot(rank % 3 == 0, mask),
               match((u64{1} << 40) * static_cast<u64>(rank % 5), mask),
               lane_id(),
               shuffle(Seven(lane_id()), by, width, mask).bytes[6],
               static_cast<int>(shuffle_up(static_cast<double>(lane_id()), by, width, mask)),
               shuffle_down(static_cast<i8>(lane_id()), by, width, mask),
               static_cast<int>(shuffle_xor(bf16(lane_id()), by, width, mask))};
  sync_warp(mask);
}

extern "C" __global__ void warp_ordered(const Affine* in, int width, u64 chosen, Ordered* out) {
  const lane_mask mask = static_cast<lane_mask>(chosen) & launched_lanes();
  if ((mask >> lane_id() & 1) == 0) return;
  const Affine own = in[thread_rank()];
  const compose_op op;
  out[thread_rank()] = {
      warp_reduce(own, op, width, mask), warp_reduce(Affine{own.shift, own.scale}, op, width, mask),
      warp_scan(own, op, {1, 0}, width, mask), warp_inclusive_scan(own, op, width, mask),
      warp_exclusive_scan(own, op, {1, 0}, width, mask)};
}

/// All back to back, and with each way of giving storage.
template <int Threads>
__global__ void block_ordered(const Affine* in, Ordered* out) {
  __shared__ block_storage<Affine> storage;
  const Affine own = in[thread_rank()];
  const compose_op op;
  out[thread_rank()] = {
      block_reduce<Threads>(own, op), block_reduce<Threads>(Affine{own.shift, own.scale}, op),
      block_scan<Threads>(own, op, {1, 0}, storage), block_inclusive_scan<Threads>(own, op),
      block_exclusive_scan<Threads>(own, op, {1, 0})};
}

/// Block b reduces row b.
extern "C" __global__ void statistics(const float* in, Statistics* out) {
  __shared__ block_storage<float> turns[2];
  const int rank = thread_rank();
  const int i = static_cast<int>(blockIdx.x) * block_size() + rank;
  const float x = in[i];
  out[i] = {block_reduce(x, sum_op{}, turns[0]),
            block_reduce(x * x, sum_op{}, turns[1]),
            block_reduce(x, max_op{}, turns[0]),
            block_reduce(x, min_op{}, turns[1]),
            block_reduce(arg_value<float>{x, rank}, arg_max_op{}),
            block_reduce(arg_value<bf16, int>{x, rank}, arg_min_op{}),
            block_reduce(key_value<kiln::half>{1, -2}, sum_op{}),
            block_reduce(welford<float>::of(x), sum_op{})};
}

extern "C" __global__ void count_warp(int* out) { out[thread_rank()] = warp_reduce(1, sum_op{}); }

/// Each round feeds on the one before, and has a narrower reduction in between.
template <int Threads, int Blocks>
__global__ void cluster_rounds(const Affine* in, int rounds, Affine* out) {
  __shared__ cluster_storage<Affine, Threads, Blocks> storage;
  cluster_reducer reducer(storage);
  const int i = static_cast<int>(blockIdx.x) * block_size() + thread_rank();
  Affine result{1, 0};
  for (int round = 0; round < rounds; ++round) {
    result = reducer.reduce(Affine{in[i].scale, in[i].shift + result.shift}, compose_op{});
    result.shift += reducer.reduce(result.scale, sum_op{});
  }
  reducer.close();
  for (int round = 0; round < 2; ++round) {
    result.shift += cluster_reduce<Threads, Blocks>(static_cast<u32>(cluster_rank() + 1), max_op{});
  }
  out[i] = result;
}

/// The last block composes what all the blocks committed.
extern "C" __global__ void grid_ordered(const Affine* in, Affine* partials, Seven* tags,
                                        u32* counter, Affine* out) {
  wait_for_prior_grid();
  release_next_grid();
  const Affine partial = block_reduce(in[blockIdx.x * blockDim.x + threadIdx.x], compose_op{});
  if (thread_rank() == 0) {
    store_deferred(tags + blockIdx.x, Seven(static_cast<int>(blockIdx.x)));
    store_committed(partials + blockIdx.x, partial);
  }
  if (!last_block_to_arrive(counter, gridDim.x) || thread_rank() != 0) return;
  for (u32 block = 0; block < gridDim.x; ++block) {
    if (load_committed(tags + block).bytes[6] != static_cast<u8>(block)) return;
    *out = compose_op{}(*out, load_committed(partials + block));
  }
}
