// The types and shapes of reductions, scans, gathers and scatters.
#include "kiln/core/fail.hpp"
#include "kiln/graph/binder.hpp"
#include "kiln/graph/sparse_lookup.hpp"

namespace kiln::graph {
namespace {

/// The type in which a scatter combines its updates with what is there. Converting each update
/// first is cheaper, where it gives the same result as converting at the end.
DType scatter_type(Reducer reducer, DType values, DType target) {
  if (is_float(target)) return compute_type(target);
  if (is_float(values)) return DType::f64;
  const bool wraps_alike = reducer == Reducer::sum && target != DType::boolean;
  if (wraps_alike || (holds_exactly(target, values) && reducer != Reducer::sum)) return target;
  return values == DType::u64 || target == DType::u64 ? DType::u64 : DType::i64;
}

}  // namespace

DType Binder::accumulation_type(Reducer reducer, DType values) {
  if (reducer == Reducer::any || reducer == Reducer::all) return DType::boolean;
  if (is_float(values)) return compute_type(values);
  if (reducer == Reducer::sum || reducer == Reducer::product) {
    return values == DType::u64 ? values : DType::i64;
  }
  return reducer >= Reducer::mean ? DType::f64 : compute_type(values);
}

Type Binder::bind_operator(const CustomOperator& custom, Type values) {
  if (!custom.parsed || !values) {
    program_.operators.push_back({custom.text});
    return {};
  }
  return program_.operators.emplace_back(bind_fields(custom, {compute_type(*values)})).type_of(0);
}

Binder::Bound Binder::combined(const Node& node) {
  const Bound& value = operand(node, 0);
  const auto reducer = node.attribute<Reducer>(0);
  const Type given = node_of(value).type;
  Node typed{node.op, {}, {value.id}, node.attributes, shape_of(value)};
  if (node.attributes[1] != no_operator) {
    typed.attributes[1] = std::ssize(program_.operators);
    typed.type = bind_operator(formula_.operators[node.attribute<std::size_t>(1)], given);
  } else if (given) {
    typed.type = accumulation_type(reducer, *given);
  }
  typed.operands[0] = typed.type ? converted(value, *typed.type)
                                 : nodes_.add({Op::term_from,
                                               {},
                                               {value.id},
                                               {node.attributes[0], typed.attributes[1]},
                                               typed.shape});
  if (reducer == Reducer::arg_min || reducer == Reducer::arg_max) typed.type = DType::i64;

  set_axes(node, typed);
  const bool keeps_type = given && typed.type == compute_type(*given) && value.natural;
  const Type natural = keeps_type ? value.natural : typed.type;
  return {nodes_.add(std::move(typed)), natural};
}

/// `typed` starts with the shape of its operand.
void Binder::set_axes(const Node& node, Node& typed) const {
  if (node.op == Op::segment_reduce) {
    typed.operands.push_back(offsets_operand(node, typed.shape));
    typed.attributes.push_back(1);
    typed.shape[0] = nodes_[typed.operands[1]].shape[0] - 1;
  } else if (node.op == Op::reduce) {
    typed.attributes.push_back(0);
    for (const int axis : reduced_axes(integers(node.operands[1]), typed.shape)) {
      typed.attributes.back() |= int64_t{1} << axis;
      typed.shape[axis] = 1;
    }
  } else {
    typed.op = Op::scan;
    typed.attributes.push_back(
        node.op == Op::scan ? normalize_axis(integer(node.operands[1]), typed.shape) : 0);
  }
}

Id Binder::index_along(int axis, const Dims& shape) {
  std::vector<int64_t> strides(static_cast<std::size_t>(shape.size()));
  strides[static_cast<std::size_t>(axis)] = 1;
  return nodes_.add({Op::index, DType::i64, {}, std::move(strides), shape});
}

Id Binder::index_operand(const Bound& value) const {
  if (value.id < 0) fail("a list is no value");
  if (is_float(*node_of(value).type)) {
    fail("indices must be integers such as i32 or i64, but these are {}", describe(value));
  }
  return nodes_.convert(value.id, DType::i64);
}

Binder::Bound Binder::lookup(const Node& node) {
  Bound table = operand(node, 0);
  const Dims& sizes = shape_of(table);
  const Id always = nodes_.constant({DType::boolean, 1});
  std::vector<Id> indices;
  if (node.op == Op::take || node.op == Op::gather) {
    const int axis = axis_in(node, 2);
    Bound index = {index_operand(operand(node, 1))};
    Dims shape = shape_of(index);
    const int extra = node.op == Op::take ? shape.size() - 1 : 0;
    if (node.op == Op::take) {
      for (int later = axis + 1; later < sizes.size(); ++later) shape.push_back(1);
      index = reshaped(index, shape);
    } else if (shape.size() != sizes.size()) {
      fail("{} and its indices, {}, differ in rank", describe(table), describe(index));
    }
    for (int each = 0; each < sizes.size(); ++each) {
      Dims line;  // the positions along one axis of the result
      while (line.size() < sizes.size() + extra) line.push_back(1);
      if (each == axis) {
        indices.push_back(index.id);
        continue;
      }
      const int at = each < axis ? each : each + extra;
      line[at] = node.op == Op::take ? sizes[each] : shape[each];
      if (line[at] > sizes[each]) {
        fail("the indices {} are larger than {} on axis {}", describe(index), describe(table),
             each);
      }
      indices.push_back(index_along(at, line));
    }
  } else {
    for (const Id id : std::span(node.operands).subspan(2)) {
      indices.push_back(index_operand(bound_[id]));
    }
    if (std::ssize(indices) != sizes.size()) {
      fail("{} takes an index for each axis, but has {}", describe(table), indices.size());
    }
    if (operand(node, 1).id < 0) fail("a list is no value");
  }

  const bool has_fallback = node.op == Op::lookup_or;
  const Id mask = node.op == Op::lookup ? converted(operand(node, 1), DType::boolean) : always;
  indices.insert(indices.begin(), mask);
  const Dims shape = common_shape(indices);
  indices.insert(indices.begin(), table.id);
  table.id = add_lookup(nodes_, {Op::lookup, node_of(table).type, indices, {!has_fallback}, shape});
  if (!has_fallback) return table;

  // A flag for each element says where the table has none. The lookup itself gives zero bits there.
  const Id fallback = converted(operand(node, 1), type_in_arithmetic(table));
  const std::optional<Number> constant = nodes_.repeated_constant(fallback);
  Id inside = always;
  if (!constant || constant->bits != 0 || node_of(table).type == DType::e8m0) {
    indices.front() = broadcast_to({always}, sizes).id;
    inside = nodes_.add({Op::lookup, DType::boolean, indices, {0}, shape});
  }
  return choice({inside}, {table, {fallback}});
}

Binder::Bound Binder::scattered(const Node& node) {
  const Bound& base = operand(node, 0);
  const DType target = base.natural.value_or(*node_of(base).type);
  if (is_packed(target) && node.attributes[0] != assigning)
    fail("it cannot combine into {}, which is packed", name_of(target));
  const int axis = axis_in(node, 3);
  const Dims& shape = shape_of(base);

  // An index with one axis lies along the indexed one, and so picks whole slices.
  Bound index = {index_operand(operand(node, 1))};
  const bool picks_slices = shape_of(index).size() == 1 && shape.size() > 1;
  if (picks_slices) {
    Dims turned = shape_of(index);
    for (int later = axis + 1; later < shape.size(); ++later) turned.push_back(1);
    index = reshaped(index, turned);
  }
  Bound value = operand(node, 2);
  if (value.id < 0) fail("a list is no value");
  const Dims updates = update_shape(common_shape(std::array{index.id, value.id}),
                                    {nullptr, target, shape}, axis, picks_slices);

  if (node.op == Op::put) {
    if (element_count(updates) == 0) return {converted(base, target), target};
    const Id skip = index_operand(operand(node, 4));
    const auto fixed = nodes_.constant_in(skip);
    const Id is_stored = fixed && fixed->bits == no_skip
                             ? nodes_.constant({DType::boolean, 1})
                             : nodes_.pointwise(Op::not_equal, DType::boolean, {index.id, skip},
                                                common_shape(std::array{index.id, skip}));
    std::vector<Id> operands = {converted(base, target)};
    for (const Id id : {index.id, converted(value, target), is_stored})
      operands.push_back(broadcast_to({id}, updates).id);
    return {nodes_.add({Op::put, target, operands, {node.attributes[0], 0, axis}, shape}), target};
  }

  const auto reducer = node.attribute<Reducer>(0);
  const Type given = node_of(value).type;
  if (given || is_float(target)) {
    DType type = scatter_type(reducer, given.value_or(target), target);
    // An integer that f32 cannot hold would be rounded twice on its way to a small float.
    if (is_small_float(target) && given && is_integer(*given) && !holds_exactly(type, *given)) {
      if (!nodes_.repeated_constant(value.id) &&
          node.attribute<Accumulation>(1) != Accumulation::native)
        type = DType::f64;
    }
    value.id = converted(value, type);
  }
  std::vector<Id> operands = {converted(base, target), broadcast_to(index, updates).id,
                              broadcast_to(value, updates).id};
  return {nodes_.add({Op::scatter,
                      target,
                      std::move(operands),
                      {node.attributes[0], node.attributes[1], axis},
                      shape}),
          target};
}

}  // namespace kiln::graph
