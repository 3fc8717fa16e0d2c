#pragma once

#include <optional>

#include "kiln/graph/program.hpp"

namespace kiln::fuse {

using graph::ByNode;
using graph::Id;
using graph::Node;
using graph::Op;
using std::int64_t;

/// Where a node's elements lie in a buffer.
struct Strided {
  int buffer;
  int64_t offset;
  Dims strides;
};

/// For each input, and each view of one that strides can express: where it lies.
ByNode<std::optional<Strided>> views_of_inputs(const graph::Program& program);

/// For each node, strides with no gaps in the order of an input that it is computed from, or none.
/// So storing a value of a channels-last image transposes nothing.
ByNode<Dims> natural_strides(const graph::Nodes& nodes,
                             const ByNode<std::optional<Strided>>& in_inputs);

/// A bit for the axis whose elements are neighbours in memory, if there is one.
std::uint64_t contiguous_axis(const Dims& shape, const Dims& strides);

/// For each node, those of the inputs that it is computed from, element by element.
ByNode<std::uint64_t> contiguous_axes(const graph::Nodes& nodes,
                                      const ByNode<std::optional<Strided>>& in_inputs);

/// Strides with no gaps in the order of those given. Empty if elements repeat along an axis, which
/// then has no place in the order.
Dims packed_like(const Dims& shape, const Dims& strides);

/// None unless axes that are merged each step over all of the next.
std::optional<Strided> reshaped(const Strided& base, const Dims& from, const Dims& to);

/// Calls `visit(from, to)` with each pair of runs of axes, as [first, end), that have the same
/// number of elements in two shapes. The runs are as short as can be. Neither shape is empty.
void for_each_reshaped_run(const Dims& from, const Dims& to, const auto& visit) {
  for (int i = 0, j = 0; i < from.size() || j < to.size();) {
    const std::pair first(i, j);
    int64_t left = i < from.size() ? from[i++] : 1;
    int64_t right = j < to.size() ? to[j++] : 1;
    while (left != right) left < right ? left *= from[i++] : right *= to[j++];
    visit(std::pair(first.first, i), std::pair(first.second, j));
  }
}

}  // namespace kiln::fuse
