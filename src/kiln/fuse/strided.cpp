#include "kiln/fuse/strided.hpp"

#include "kiln/graph/shapes.hpp"

namespace kiln::fuse {
namespace {

Strided viewed(const Strided& base, const graph::View& view) {
  Strided result{base.buffer, base.offset, {}};
  for (int axis = 0; const int64_t start : view.starts)
    result.offset += start * base.strides[axis++];
  for (const auto& [size, source, step] : view.axes) {
    result.strides.push_back(source >= 0 && size > 1 ? step * base.strides[source] : 0);
  }
  return result;
}

/// In any order, and with any gaps.
Dims strides_from_operands(const graph::Nodes& nodes, const Node& node,
                           const ByNode<Dims>& natural) {
  for (const Id operand : node.operands) {
    const Dims& shape = nodes[operand].shape;
    const Strided memory{0, 0, natural[operand]};
    if (memory.strides.empty()) continue;
    if (is_pointwise(node.op) && shape == node.shape) return memory.strides;
    if (node.op == Op::lookup && operand == node.operands[0] && shape.size() == node.shape.size())
      return memory.strides;
    if (node.op == Op::view) return viewed(memory, graph::View::of(node)).strides;
    if (node.op == Op::reshape)
      return reshaped(memory, shape, node.shape).value_or(Strided{}).strides;
    // A piece with one element along the axis says nothing of that axis's place in the order.
    if ((node.op == Op::pad || node.op == Op::concatenate) && shape[node.attribute<int>(0)] > 1)
      return memory.strides;
  }
  return {};
}

/// Where an axis of a node's operand lies in the node. It is 0 if the node has just one of its
/// elements, and all bits if it lies somewhere inside an axis.
std::uint64_t place_in(const Node& node, const Dims& from, int axis) {
  std::uint64_t place = 0;
  if (node.op == Op::view) {
    for (int own = 0; const auto& [size, source, step] : graph::View::of(node).axes) {
      if (source < 0 && size > 1) return 0;  // what is broadcast is too small to matter
      place |= std::uint64_t{source == axis && size > 1} << own++;
    }
  } else if (node.op == Op::reshape) {
    for_each_reshaped_run(from, node.shape, [&](std::pair<int, int> old, std::pair<int, int> now) {
      if (axis < old.first || axis >= old.second) return;
      while (from[old.second - 1] == 1) --old.second;
      while (node.shape[now.second - 1] == 1) --now.second;
      place = axis == old.second - 1 ? std::uint64_t{1} << (now.second - 1) : ~std::uint64_t{0};
    });
  } else if ((is_pointwise(node.op) && from == node.shape) ||
             (node.op == Op::reduce && from[axis] == node.shape[axis]) ||
             (node.op == Op::concatenate && from[axis] == node.shape[axis])) {
    place = std::uint64_t{1} << axis;
  }
  return place;
}

}  // namespace

std::uint64_t contiguous_axis(const Dims& shape, const Dims& strides) {
  for (int axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] > 1 && strides[axis] == 1) return std::uint64_t{1} << axis;
  }
  return 0;
}

ByNode<std::uint64_t> contiguous_axes(const graph::Nodes& nodes,
                                      const ByNode<std::optional<Strided>>& in_inputs) {
  ByNode<std::uint64_t> axes(nodes);
  for (Id id = 0; id < nodes.size(); ++id) {
    const Node& node = nodes[id];
    if (element_count(node.shape) == 0) continue;
    if (in_inputs[id]) {
      if (!packed_like(node.shape, in_inputs[id]->strides).empty())
        axes[id] = contiguous_axis(node.shape, in_inputs[id]->strides);
      continue;
    }
    for (const Id operand : node.operands) {
      const Dims& from = nodes[operand].shape;
      for (int axis = 0; axis < from.size(); ++axis) {
        if ((axes[operand] >> axis & 1) != 0 && from[axis] > 1)
          axes[id] |= place_in(node, from, axis);
      }
    }
  }
  return axes;
}

Dims packed_like(const Dims& shape, const Dims& strides) {
  std::vector<int> order;
  for (int axis = shape.size(); axis-- > 0;) {
    if (strides[axis] == 0 && shape[axis] > 1) return {};
    order.push_back(axis);
  }
  std::ranges::stable_sort(order, {}, [&](int axis) { return std::abs(strides[axis]); });
  Dims packed = shape;
  for (int64_t covered = 1; const int axis : order) {
    packed[axis] = covered;
    covered *= std::max<int64_t>(shape[axis], 1);
  }
  return packed;
}

std::optional<Strided> reshaped(const Strided& base, const Dims& from, const Dims& to) {
  Strided result{base.buffer, base.offset, to};
  bool fits = true;
  for_each_reshaped_run(from, to, [&](std::pair<int, int> old, std::pair<int, int> now) {
    std::optional<int64_t> unit;
    int64_t covered = 1;
    for (int axis = old.second; axis-- > old.first; covered *= from[axis]) {
      if (from[axis] == 1) continue;
      if (!unit) unit = base.strides[axis];
      fits &= base.strides[axis] == *unit * covered;
    }
    covered = 1;
    for (int axis = now.second; axis-- > now.first; covered *= to[axis]) {
      result.strides[axis] = unit.value_or(0) * covered;
    }
  });
  return fits ? std::optional(result) : std::nullopt;
}

ByNode<Dims> natural_strides(const graph::Nodes& nodes,
                             const ByNode<std::optional<Strided>>& in_inputs) {
  ByNode<Dims> natural(nodes);
  for (Id id = 0; id < nodes.size(); ++id) {
    const Node& node = nodes[id];
    if (element_count(node.shape) == 0) continue;
    const Dims strides =
        in_inputs[id] ? in_inputs[id]->strides : strides_from_operands(nodes, node, natural);
    if (!strides.empty()) natural[id] = packed_like(node.shape, strides);
  }
  return natural;
}

ByNode<std::optional<Strided>> views_of_inputs(const graph::Program& program) {
  ByNode<std::optional<Strided>> views(program.nodes);
  for (Id id = 0; id < program.nodes.size(); ++id) {
    const Node& node = program.nodes[id];
    if (node.op == Op::input) {
      views[id] = {node.attribute<int>(0), 0,
                   program.signature.tensors[node.attribute<std::size_t>(0)].strides};
    } else if (node.op == Op::view && views[node.operands[0]]) {
      views[id] = viewed(*views[node.operands[0]], graph::View::of(node));
    } else if (node.op == Op::reshape && views[node.operands[0]]) {
      views[id] =
          reshaped(*views[node.operands[0]], program.nodes.operand(node, 0).shape, node.shape);
    }
  }
  return views;
}

}  // namespace kiln::fuse
