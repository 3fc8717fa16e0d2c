// A block whose threads each work on `Width` columns, which `blockDim.y` of them share. It may have
// any shape, with up to `Threads` threads.
#pragma once

#include <kiln/device/ops/arguments.h>
#include <kiln/device/ops/states.h>

namespace kiln::ops {

/// The states of `N` neighbouring columns. They start at a multiple of that, and move as vectors.
template <class S, int N, int Bytes = N * sizeof(S)>
struct alignas(Bytes % 16 == 0 ? 16 : Bytes & -Bytes) Neighbours {
  Array<S, N> states;

  static KILN_DEVICE Neighbours& at(S* first) { return *reinterpret_cast<Neighbours*>(first); }
};

/// All passes use the same.
template <int Threads>
KILN_DEVICE void* exchange_memory() {
  KILN_SHARED vec<u32, 4> words[Threads * exchange_bytes / 16];
  return words;
}

/// Merges all rows of a table in shared memory into its first. Every thread must call it.
template <class S>
KILN_DEVICE void merge_table(S* table, int rows, int columns) {
  constexpr int radix = 4;
  sync_block();
  KILN_UNROLL_BY(1)
  while (rows > 1) {
    const int end = rows * columns;
    rows = int(u32(rows + radix - 1) / radix);
    const int apart = rows * columns;
    KILN_UNROLL_BY(1)
    for (int own = thread_rank(); own < apart; own += block_size()) {
      S state = table[own];
      KILN_UNROLL_BY(sizeof(S) <= 4 ? radix : 1)
      for (int k = 1; k < radix; ++k) {
        if (own + k * apart < end) state = state.merged(table[own + k * apart]);
      }
      table[own] = state;
    }
    sync_block();
  }
}

/// In the order of their ranks, threads bring `Own` states each, which go through the block's
/// columns again and again. Each thread gets the totals of its own columns.
template <int Threads, int Width, class S, int Own, int Together = Own>
KILN_DEVICE Array<S, Width> merge_columns(const Array<S, Own>& own) {
  Array<S, Width> totals = no_states<S, Width>();
  if constexpr (sizeof(S) > exchange_bytes) {
    S::for_each_state([&]<class One>(One S::* member) {
      Array<One, Own> ones;
      KILN_UNROLL
      for (int j = 0; j < Own; ++j) ones[j] = own[j].*member;
      const Array<One, Width> merged = merge_columns<Threads, Width>(ones);
      KILN_UNROLL
      for (int j = 0; j < Width; ++j) totals[j].*member = merged[j];
    });
  } else if constexpr (Together * sizeof(S) > exchange_bytes) {
    totals = merge_columns<Threads, Width, S, Own, Together / 2>(own);
  } else {
    constexpr int taken = Together * Width / Own;
    S* table = static_cast<S*>(exchange_memory<Threads>());
    KILN_UNROLL
    for (int turn = 0; turn < Own / Together; ++turn) {
      sync_block();
      Neighbours<S, Together> given;
      KILN_UNROLL
      for (int j = 0; j < Together; ++j) given.states[j] = own[turn * Together + j];
      Neighbours<S, Together>::at(table + thread_rank() * Together) = given;
      merge_table(table, int(blockDim.y * Own / Width), int(blockDim.x * taken));
      KILN_UNROLL
      for (int j = 0; j < taken; ++j) totals[turn * taken + j] = table[threadIdx.x * taken + j];
    }
  }
  return totals;
}

/// Merges each `fold` columns that are `apart` from each other, and gives all of them the result.
/// The block's first column starts such a set. Every thread must call it, after `merge_columns`.
template <int Threads, class S, int Width>
KILN_DEVICE void fold_columns(Array<S, Width>& states, int fold, int apart) {
  auto* shared = static_cast<S*>(exchange_memory<Threads>());
  const int columns = blockDim.x * Width;
  const int own = threadIdx.x * Width;
  sync_block();
  KILN_UNROLL
  for (int j = 0; j < Width && threadIdx.y == 0; ++j) shared[own + j] = states[j];
  sync_block();
  const auto place_of = [&](int column) { return int(u32(column) / u32(apart) % u32(fold)); };
  KILN_UNROLL_BY(1)
  for (int step = 1; step < fold; step *= 2) {
    KILN_UNROLL_BY(1)
    for (int column = thread_rank(); column + step * apart < columns; column += block_size()) {
      const int place = place_of(column);
      if ((place & (2 * step - 1)) == 0 && place + step < fold)
        shared[column] = shared[column].merged(shared[column + step * apart]);
    }
    sync_block();
  }
  KILN_UNROLL
  for (int j = 0; j < Width; ++j) states[j] = shared[own + j - place_of(own + j) * apart];
}

}  // namespace kiln::ops
