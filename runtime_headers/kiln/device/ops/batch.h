// Several chunks of one row, which a thread loads together and then works through.
#pragma once

#include <kiln/device/math.h>
#include <kiln/device/ops/prefetch.h>

namespace kiln::ops {

/// Slots past the end of the row repeat the row's first chunk, and their results are dropped. With
/// no branch around them, the compiler can keep what one pass computed for the next.
template <class AnyChunk, int Count, class A>
class Batch {
 public:
  using Index = typename A::Index;

  /// The chunks `first`, `first + stride`, ...
  template <int Width>
  static KILN_DEVICE Batch of_chunks(const A& arguments, Index across,
                                     const ChunkedRow<Index, Width>& row, Index first,
                                     Index stride) {
    Batch batch(arguments, across);
    KILN_UNROLL
    for (int k = 0; k < Count; ++k, first += stride) {
      batch.used_[k] = first < row.chunks;
      batch.along_[k] = row.chunk_position(batch.used_[k] ? first : 0);
    }
    return batch;
  }

  /// The same for the row's edges.
  template <int Width>
  static KILN_DEVICE Batch of_edges(const A& arguments, Index across,
                                    const ChunkedRow<Index, Width>& row, Index first,
                                    Index stride) {
    Batch batch(arguments, across);
    KILN_UNROLL
    for (int k = 0; k < Count; ++k, first += stride) {
      batch.used_[k] = first < row.edges;
      batch.along_[k] = batch.used_[k] ? row.edge_position(first) : 0;
    }
    return batch;
  }

  /// Single elements side by side from `first`, in a row of at least `Count`. Near the row's end
  /// they start earlier instead, so that all addresses are one base and constant offsets.
  static KILN_DEVICE Batch of_run(const A& arguments, Index across, Index first) {
    Batch batch(arguments, across);
    const Index start = min(first, arguments.along.count() - Count);
    KILN_UNROLL
    for (int k = 0; k < Count; ++k) {
      batch.used_[k] = k < start - first + Count;
      batch.along_[k] = start + (Count - 1 - k);  // backwards, since the slots in use come first
    }
    return batch;
  }

  /// Loads what belongs to this row alone.
  KILN_DEVICE Batch& load() {
    KILN_UNROLL
    for (int k = 0; k < Count; ++k) chunks_[k].template load<Select::varying_across>(at(k));
    return *this;
  }

  /// The same chunks of a later row, or of this one if there is none.
  KILN_DEVICE void prefetch(Index rows_ahead) const {
    // A branch would cost registers, and the last row would have all the last blocks queue for it.
    const Index later =
        across_ + (rows_ahead < arguments_.across.count() - across_ ? rows_ahead : 0);
    KILN_UNROLL
    for (int k = 0; k < Count; ++k) ops::prefetch(chunks_[k], At<A>{arguments_, later, along_[k]});
  }

  template <class S, class Formula>
  KILN_DEVICE void accumulate(S& states, Formula formula) const {
    KILN_UNROLL
    for (int k = 0; k < Count; ++k) {
      S next = states;
      next.add(complete(k).map(at(k), formula), along_[k], 1);
      if (used_[k]) states = next;
    }
  }

  /// For single elements that are `stride` apart. A state takes them as one chunk, for less work.
  template <class S, class Formula>
  KILN_DEVICE void accumulate_together(S& states, Formula formula, Index stride) const {
    if (!used_[Count - 1]) return accumulate(states, formula);
    Array<ResultOf<Formula, AnyChunk, A>, Count> terms;
    KILN_UNROLL
    for (int k = 0; k < Count; ++k) terms[k] = complete(k).map(at(k), formula)[0];
    states.add(terms, along_[0], stride);
  }

  template <class Formula>
  KILN_DEVICE void store(Formula formula) const {
    // So that a thread does not wait for each chunk of the weights in turn.
    constexpr int together = sizeof(AnyChunk) < 16 ? Count : 2;
    KILN_UNROLL
    for (int first = 0; first < Count; first += together) {
      AnyChunk chunks[together];
      KILN_UNROLL
      for (int k = first; k < first + together && k < Count; ++k) chunks[k - first] = complete(k);
      KILN_UNROLL
      for (int k = first; k < first + together && k < Count; ++k) {
        if (!used_[k]) return;
        chunks[k - first].template run<Select::varying_along>(at(k), formula);
      }
    }
  }

 private:
  KILN_DEVICE Batch(const A& arguments, Index across) : arguments_(arguments), across_(across) {}

  KILN_DEVICE At<A> at(int k) const { return {arguments_, across_, along_[k]}; }

  /// What all rows share, such as weights, is in cache: it takes no registers until it is needed.
  KILN_DEVICE AnyChunk complete(int k) const {
    AnyChunk chunk = chunks_[k];
    chunk.template load<Select::fixed_across, access::read_only>(at(k));
    return chunk;
  }

  const A& arguments_;
  Index across_;
  Index along_[Count];
  bool used_[Count];
  AnyChunk chunks_[Count];
};

/// Stores the outputs that have one value for each row. `Scalars` is a chunk of width 1.
template <class Scalars, class A, class Formula>
KILN_DEVICE void store_row(const A& arguments, typename A::Index across, Formula formula) {
  const At<A> at{arguments, across, 0};
  Scalars chunk;
  chunk.template load<Select::fixed_along>(at);
  chunk.template run<Select::fixed_along>(at, formula);
}

}  // namespace kiln::ops
