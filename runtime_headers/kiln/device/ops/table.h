// A tensor that a formula reads at indices of its own choosing.
#pragma once

#include <kiln/device/ops/index_fault.h>
#include <kiln/device/ops/operands.h>

namespace kiln::ops {

template <class T, int Slot, int Rank, int FirstWord, class A>
class TableReader {
 public:
  KILN_DEVICE explicit TableReader(const A& arguments) : arguments_(arguments) {}

  KILN_DEVICE i64 size(int axis) const { return word(axis < 0 ? axis + Rank : axis); }

  /// An index out of range reads nothing, gives 0 and is reported.
  template <class... Indices>
  KILN_DEVICE compute_t<T> operator()(Indices... indices) const {
    int axis = 0;
    if (!(check_index(arguments_, Slot, i64(indices), word(axis++)) && ...)) return {};
    return read(indices...);
  }

  /// For padding: an index out of range gives `fallback`, and is no error.
  template <class... Indices>
  KILN_DEVICE compute_t<T> or_else(compute_t<T> fallback, Indices... indices) const {
    int axis = 0;
    return ((u64(i64(indices)) < u64(word(axis++))) && ...) ? read(indices...) : fallback;
  }

 private:
  KILN_DEVICE i64 word(int n) const { return i64(arguments_.values[FirstWord + n]); }

  template <class... Indices>
  KILN_DEVICE compute_t<T> read(Indices... indices) const {
    static_assert(sizeof...(Indices) == Rank, "a table takes one index for each of its axes");
    static_assert((!is_float_v<Indices> && ...), "a table's indices must be integers");
    using Index = typename A::Index;
    Index offset = 0;
    int axis = Rank;
    ((offset += Index(indices) * Index(word(axis++))), ...);
    return load<1, access::read_only>(static_cast<const T*>(arguments_.data[Slot]) + offset)[0];
  }

  const A& arguments_;
};

template <class T, int Slot, int Rank, int FirstWord>
struct Table : Operand {
  template <int Width, class A>
  static KILN_DEVICE auto open(Raw<Width>, const At<A>& at) {
    using Reader = TableReader<T, Slot, Rank, FirstWord, A>;
    return Uniform<Reader>{Reader(at.arguments)};
  }
};

}  // namespace kiln::ops
