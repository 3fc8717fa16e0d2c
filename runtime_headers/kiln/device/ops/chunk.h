// The operands of a few consecutive elements, in one thread's registers.
#pragma once

#include <kiln/device/ops/operands.h>

namespace kiln::ops {

template <class T, int N>
struct Array {
  using Item = T;
  T items[N];
  KILN_DEVICE T& operator[](int i) { return items[i]; }
  KILN_DEVICE const T& operator[](int i) const { return items[i]; }
};

template <class Kind, int Width>
struct Loaded {
  typename Kind::template Raw<Width> raw{};
};

/// Loading is apart from computing, so that a thread can have several chunks in flight.
template <int Width, class... Kind>
struct Chunk : Loaded<Kind, Width>... {
  template <Select select = Select::all, access hint = access::normal, class A>
  KILN_DEVICE void load(const At<A>& at) {
    (Kind::template load<select, hint>(Loaded<Kind, Width>::raw, at), ...);
  }

  /// Calls `formula(j, operands...)` for each element j, then stores the selected outputs.
  template <Select stores = Select::all, class A, class Formula>
  KILN_DEVICE void run(const At<A>& at, Formula formula) const {
    run_with<stores>(at, formula, Kind::open(Loaded<Kind, Width>::raw, at)...);
  }

  /// Returns what `formula(j, operands...)` gives for each element j, and stores nothing.
  template <class A, class Formula>
  KILN_DEVICE auto map(const At<A>& at, Formula formula) const {
    return map_with(formula, Kind::open(Loaded<Kind, Width>::raw, at)...);
  }

 private:
  template <Select stores, class A, class Formula, class... Values>
  static KILN_DEVICE void run_with(const At<A>& at, Formula formula, Values... values) {
    KILN_UNROLL
    for (int j = 0; j < Width; ++j) formula(j, values[j]...);
    (Kind::template store<stores>(values, at), ...);
  }

  template <class Formula, class... Values>
  static KILN_DEVICE auto map_with(Formula formula, Values... values) {
    Array<decltype(formula(0, values[0]...)), Width> results;
    KILN_UNROLL
    for (int j = 0; j < Width; ++j) results[j] = formula(j, values[j]...);
    return results;
  }
};

template <class T>
KILN_DEVICE T any_value();  // only for decltype

/// What `Formula` gives for one element.
template <class Formula, class AnyChunk, class A>
using ResultOf =
    typename decltype(any_value<AnyChunk>().map(any_value<At<A>>(), any_value<Formula>()))::Item;

/// A row as whole chunks, with fewer than `Width` single elements, the edges, on each side.
template <class Index, int Width>
struct ChunkedRow {
  Index head;
  Index chunks;
  Index edges;

  KILN_DEVICE Index chunk_position(Index chunk) const { return head + chunk * Width; }
  KILN_DEVICE Index edge_position(Index edge) const {
    return edge < head ? edge : edge + chunks * Width;
  }
};

/// Starts the chunks where the operand `Lead` is aligned. With `void`, they start at once.
template <int Width, class Lead, class A>
KILN_DEVICE auto chunk_row(const A& arguments, typename A::Index across) {
  using Index = typename A::Index;
  const Index length = arguments.along.count();
  Index head = 0;
  if constexpr (!is_same_v<Lead, void>) {
    const auto* first = Lead::address(At<A>{arguments, across, 0});
    head = Index((0 - reinterpret_cast<u64>(first) / sizeof(*first)) % Width);
    if (head > length) head = length;
  }
  const Index chunks = Index(unsigned_t<sizeof(Index)>(length - head) / Width);
  return ChunkedRow<Index, Width>{head, chunks, length - chunks * Width};
}

}  // namespace kiln::ops
