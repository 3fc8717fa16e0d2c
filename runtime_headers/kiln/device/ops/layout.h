// Where a generated kernel finds its elements.
//
// The planner sorts the axes into two groups, each walked by one flat position. A thread works on
// chunks: a few consecutive positions `along` the first group, at one position `across` the second.
#pragma once

#include <kiln/device/divider.h>

namespace kiln::ops {

/// How an operand's offset follows the position in a group.
enum class Step { none, unit, any };

/// How the elements of one chunk lie in memory.
enum class Access {
  packed,        ///< side by side and aligned: one vector instruction
  consecutive,   ///< side by side
  same,          ///< all one element
  strided,       ///< evenly spaced
  two_elements,  ///< one element up to the end of the innermost axis, and another after it
  two_runs,      ///< evenly spaced up to that end, and again after it
  scattered,     ///< the chunk may pass that end several times
  staged,        ///< through shared memory, being side by side `across`
  staged_packed,
};

// Every field below is one 64-bit word. The host writes them in this order: see ops/layout.cpp.

template <class Index, int Operands, int Rank>
struct Group {
  i64 positions;
  struct {
    u64 divisor, multiplier, shift;
  } sizes[Rank];  // innermost first
  i64 strides[Operands][Rank];

  KILN_DEVICE Index count() const { return Index(positions); }

  KILN_DEVICE Index offset(int slot, Index position) const {
    Index sum = 0;
    KILN_UNROLL
    for (int axis = 0; axis < Rank - 1; ++axis) {
      const Index outer = quotient(position, axis);
      sum += (position - outer * Index(sizes[axis].divisor)) * Index(strides[slot][axis]);
      position = outer;
    }
    return sum + position * Index(strides[slot][Rank - 1]);
  }

  /// How many positions the innermost axis has from this one to its end.
  KILN_DEVICE Index left_in_axis(Index position) const {
    return (quotient(position, 0) + 1) * Index(sizes[0].divisor) - position;
  }

  KILN_DEVICE Index quotient(Index position, int axis) const {
    divider<unsigned_t<sizeof(Index)>> size;
    size.multiplier = sizes[axis].multiplier;
    size.shift = sizes[axis].shift;
    return size.quotient(position);
  }
};

template <class IndexType, int Tensors, int Coordinates, int Values, int AlongRank, int AcrossRank>
struct Arguments {
  using Index = IndexType;

  void* data[Tensors];
  void* fault;
  u64 values[Values];  // the fault's ticket, the scalars, and the tables' sizes and strides
  Group<Index, Tensors + Coordinates, AlongRank> along;
  Group<Index, Tensors + Coordinates, AcrossRank> across;
};

/// The first element of a chunk.
template <class A>
struct At {
  const A& arguments;
  typename A::Index across;
  typename A::Index along;
};

/// Picks operands by whether they change with the position in a group.
enum class Select { none, all, fixed_along, varying_along, fixed_across, varying_across };

/// What the planner knows of where one operand lies.
template <int Slot, Access How, Step Along, Step Across>
struct Place {
  static constexpr int slot = Slot;
  static constexpr Access access = How;

  template <Select select>
  static constexpr bool is =
      select == Select::all ||
      select == (Along == Step::none ? Select::fixed_along : Select::varying_along) ||
      select == (Across == Step::none ? Select::fixed_across : Select::varying_across);

  /// In elements, of the chunk's element `j`.
  template <class A>
  static KILN_DEVICE typename A::Index offset(const At<A>& at, int j = 0) {
    using Index = typename A::Index;
    Index sum = 0;
    if constexpr (Across == Step::unit) sum = at.across;
    if constexpr (Across == Step::any) sum = at.arguments.across.offset(Slot, at.across);
    if constexpr (Along == Step::unit) sum += at.along + j;
    if constexpr (Along == Step::any) sum += offset_along(at.arguments.along, at.along, j);
    return sum;
  }

 private:
  template <class G, class Index>
  static KILN_DEVICE Index offset_along(const G& along, Index first, int j) {
    const Index stride = Index(along.strides[Slot][0]);
    if constexpr (How == Access::two_runs) {  // two divisions for the chunk, not one for each j
      const Index left = along.left_in_axis(first);
      const Index next = first + left < along.count() ? first + left : first;
      const Index before = along.offset(Slot, first);
      const Index after = along.offset(Slot, next) - left * stride;
      return (j < left ? before : after) + j * stride;
    } else if constexpr (How == Access::scattered || How == Access::two_elements) {
      return along.offset(Slot, first + j);
    } else {
      return along.offset(Slot, first) +
             j * (How == Access::strided ? stride : How != Access::same);
    }
  }
};

}  // namespace kiln::ops
