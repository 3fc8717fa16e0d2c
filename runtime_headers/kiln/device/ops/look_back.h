// Gives each block of a one-pass scan the total of the tiles before its own.
//
// Tiles publish only their own totals, and the last of each `Threads` tiles that of its group. So
// no block waits on a chain, and the order of the additions, and with it the result, never varies.
// Blocks start in the order of their indices, so all that one waits for is already running.
#pragma once

#include <kiln/device/commit.h>
#include <kiln/device/reduce.h>

namespace kiln::ops {

/// Starts as zeros. Each word holds 32 bits of the value and a flag, so it needs no fence.
template <class T>
struct Published {
  static constexpr int size = detail::packet<T>::size;
  u64 words[size];

  KILN_DEVICE void write(T value) {
    const auto packet = detail::packet<T>::of(value);
    KILN_UNROLL
    for (int i = 0; i < size; ++i) store_deferred(&words[i], u64{1} << 32 | packet.words[i]);
  }

  KILN_DEVICE Published peek() const { return load_committed(this); }

  /// `seen` is an earlier `peek`, whose trip to memory has overlapped other work.
  KILN_DEVICE T await(Published seen) const {
    detail::packet<T> packet;
    KILN_UNROLL
    for (int i = 0; i < size; ++i) {
      while (seen.words[i] == 0) seen.words[i] = load_committed(&words[i]);
      packet.words[i] = u32(seen.words[i]);
    }
    return packet.value();
  }
};

/// `tiles` and `groups` belong to the block's row. Every thread must call it.
template <int Threads, class T, class Op>
KILN_DEVICE T look_back(Published<T>* tiles, Published<T>* groups, u32 tile, T total, Op op) {
  KILN_SHARED block_storage<T> for_tiles, for_groups;
  const T nothing = Op::template identity<T>();
  const u32 thread = threadIdx.x;
  const u32 group = tile / Threads;
  const u32 place = tile % Threads;
  if (thread == 0) tiles[tile].write(total);

  Published<T> seen = thread < group ? groups[thread].peek() : Published<T>{};
  const T of_tile = thread < place ? tiles[group * Threads + thread].await({}) : nothing;
  const T in_group = block_reduce<Threads>(of_tile, op, for_tiles);
  if (place == Threads - 1 && thread == 0) groups[group].write(op(in_group, total));

  T earlier = nothing;
  for (u32 first = 0; first < group; first += Threads, seen = {}) {
    if (first > 0) sync_block();
    const T of_group = first + thread < group ? groups[first + thread].await(seen) : nothing;
    earlier = op(earlier, block_reduce<Threads>(of_group, op, for_groups));
  }
  return op(earlier, in_group);
}

}  // namespace kiln::ops
