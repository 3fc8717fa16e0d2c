// A reduction's formula runs in passes. Each pass gives terms for some reductions, whose totals the
// later passes know. The reductions of one pass travel together, so they share shuffles and
// barriers.
#pragma once

#include <kiln/device/ops/chunk.h>
#include <kiln/device/ops/reducers.h>
#include <kiln/device/reduce.h>

namespace kiln::ops {

/// One element's values for the reductions of a pass: `terms<OpA, OpB>(a, b)`.
template <class Op, class T, class Rest>
struct Terms {
  T first;
  Rest rest;
};

struct NoTerms {};

template <class Op, class... Ops, class T, class... Rest>
KILN_DEVICE auto terms(T first, Rest... rest) {
  if constexpr (sizeof...(Rest) == 0) {
    return Terms<Op, compute_t<T>, NoTerms>{first, {}};
  } else {
    return Terms<Op, compute_t<T>, decltype(terms<Ops...>(rest...))>{first, terms<Ops...>(rest...)};
  }
}

struct merge_op {
  template <class S>
  KILN_DEVICE S operator()(const S& a, const S& b) const {
    return a.merged(b);
  }
};

/// The states of the reductions of one pass.
template <class PassTerms, class Index>
struct States;

template <class Index>
struct States<NoTerms, Index> {};

template <class Op, class T, class Rest, class Index>
struct States<Terms<Op, T, Rest>, Index> : States<Rest, Index> {
  using Others = States<Rest, Index>;
  static constexpr bool has_others = !is_same_v<Rest, NoTerms>;

  State<Op, T, Index> first;

  static KILN_DEVICE States none() {
    States states;
    states.first = State<Op, T, Index>::none();
    if constexpr (has_others) static_cast<Others&>(states) = Others::none();
    return states;
  }

  KILN_DEVICE States merged(const States& other) const {
    States states;
    states.first = first.merged(other.first);
    if constexpr (has_others) static_cast<Others&>(states) = Others::merged(other);
    return states;
  }

  /// Over each group of `lanes` in a whole warp. A plain value takes fewer instructions by itself.
  KILN_DEVICE void merge_lanes(int lanes) {
    if constexpr (requires { first.value; }) {
      first.value = warp_reduce(first.value, Op{}, lanes, all_lanes);
    } else {
      first = warp_reduce(first, merge_op{}, lanes, all_lanes);
    }
    if constexpr (has_others) Others::merge_lanes(lanes);
  }

  template <int N>
  KILN_DEVICE void add(const Array<Terms<Op, T, Rest>, N>& terms, Index position, Index step) {
    T values[N];
    Array<Rest, N> rest;
    KILN_UNROLL
    for (int j = 0; j < N; ++j) {
      values[j] = terms[j].first;
      rest[j] = terms[j].rest;
    }
    first.add(values, position, step);
    if constexpr (has_others) Others::add(rest, position, step);
  }

  template <int Slot>
  KILN_DEVICE auto get() const {
    if constexpr (Slot == 0) {
      return first;
    } else {
      return Others::template get<Slot - 1>();
    }
  }
};

/// What is known of a row after `passes` passes.
struct NothingKnown {
  static constexpr int passes = 0;
};

template <class Earlier, class Latest>
struct Known {
  static constexpr int passes = Earlier::passes + 1;
  Earlier earlier;
  Latest latest;
};

template <class Earlier, class Latest>
KILN_DEVICE Known<Earlier, Latest> learn(const Earlier& earlier, const Latest& latest) {
  return {earlier, latest};
}

template <int Pass, int Slot, class K>
KILN_DEVICE auto total(const K& known) {
  if constexpr (K::passes == Pass + 1) {
    return known.latest.template get<Slot>();
  } else {
    return total<Pass, Slot>(known.earlier);
  }
}

template <class Output, class T>
KILN_DEVICE void assign(Output& output, T value) {
  output = cast<Output>(value);
}

/// The pass, beside the numbered ones, that assigns the outputs that have one value for each row.
inline constexpr int row_pass = -1;

/// The states that `Formula`, which is one pass, feeds.
template <class Formula, class AnyChunk, class A>
using StatesOf = States<ResultOf<Formula, AnyChunk, A>, typename A::Index>;

}  // namespace kiln::ops
