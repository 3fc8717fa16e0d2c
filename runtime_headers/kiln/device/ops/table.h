// A tensor that a formula reads at indices of its own choosing.
#pragma once

#include <kiln/device/ops/index_fault.h>
#include <kiln/device/ops/operands.h>

namespace kiln::ops {

/// What a chunk's first element read, and the elements after it on the table's last axis. In an
/// embedding they are what the rest of the chunk asks for, so one vector load serves it all.
template <class T, int Rank, int Width>
struct TableRun {
  static constexpr bool is_worth_loading = Rank > 1 && Width > 1 && sizeof(T) * Width <= 32;

  bool exists = false;
  i64 first[Rank + (Rank == 0)]{};
  vec<T, Width> values{};

  KILN_DEVICE bool has(int j, const i64 (&indices)[Rank + (Rank == 0)]) const {
    bool matches = exists;
    KILN_UNROLL
    for (int axis = 0; axis < Rank; ++axis) {
      matches &= u64(indices[axis]) == u64(first[axis]) + (axis == Rank - 1 ? j : 0);
    }
    return matches;
  }
};

/// The table as the element `j` of a chunk sees it.
template <class T, int Slot, int Rank, int FirstWord, int Width, class A>
class TableReader {
 public:
  using Run = TableRun<T, Rank, Width>;

  KILN_DEVICE TableReader(const A& arguments, Run& run, int j)
      : arguments_(arguments), run_(run), j_(j) {}

  KILN_DEVICE i64 size(int axis) const { return word(axis < 0 ? axis + Rank : axis); }

  /// An index out of range reads nothing, gives 0 and is reported.
  template <class... Indices>
  KILN_DEVICE compute_t<T> operator()(Indices... indices) const {
    if constexpr (Run::is_worth_loading && sizeof...(Indices) == Rank) {
      if (j_ == 0) start_run(indices...);
      if (run_.has(j_, {i64(indices)...})) return run_.values[j_];
    }
    int axis = 0;
    if (!(check_index(arguments_, Slot, i64(indices), word(axis++)) && ...)) return {};
    return load<1, access::read_only>(address(indices...))[0];
  }

  /// For padding: an index out of range gives `fallback`, and is no error.
  template <class... Indices>
  KILN_DEVICE compute_t<T> or_else(compute_t<T> fallback, Indices... indices) const {
    if (!contains(indices...)) return fallback;
    return load<1, access::read_only>(address(indices...))[0];
  }

 private:
  KILN_DEVICE i64 word(int n) const { return i64(arguments_.values[FirstWord + n]); }

  template <class... Indices>
  KILN_DEVICE bool contains(Indices... indices) const {
    int axis = 0;
    return ((u64(i64(indices)) < u64(word(axis++))) && ...);
  }

  template <class... Indices>
  KILN_DEVICE const T* address(Indices... indices) const {
    static_assert(sizeof...(Indices) == Rank, "a table takes one index for each of its axes");
    static_assert((!is_float_v<Indices> && ...), "a table's indices must be integers");
    using Index = typename A::Index;
    Index offset = 0;
    int axis = Rank;
    ((offset += Index(indices) * Index(word(axis++))), ...);
    return static_cast<const T*>(arguments_.data[Slot]) + offset;
  }

  template <class... Indices>
  KILN_DEVICE void start_run(Indices... indices) const {
    int axis = 0;
    ((run_.first[axis++] = i64(indices)), ...);
    const bool is_dense = word(2 * Rank - 1) == 1;
    run_.exists = is_dense && contains(indices...) && run_.first[Rank - 1] + Width <= size(-1) &&
                  is_aligned<Width>(address(indices...));
    if (run_.exists) run_.values = load<Width, access::read_only>(address(indices...));
  }

  const A& arguments_;
  Run& run_;
  int j_;
};

template <class T, int Slot, int Rank, int FirstWord>
struct Table : Operand {
  template <int Width, class A>
  struct Readers {
    using Reader = TableReader<T, Slot, Rank, FirstWord, Width, A>;
    const A& arguments;
    typename Reader::Run run;

    KILN_DEVICE Reader operator[](int j) { return {arguments, run, j}; }
  };

  template <int Width, class A>
  static KILN_DEVICE Readers<Width, A> open(Raw<Width>, const At<A>& at) {
    return {at.arguments, {}};
  }
};

}  // namespace kiln::ops
