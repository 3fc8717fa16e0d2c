#include "kiln/ops/layout.hpp"

#include <bit>
#include <cstdlib>
#include <limits>

#include "kiln/core/fail.hpp"
#include "kiln/ops/overlap.hpp"

namespace kiln::ops {
namespace {

using Role = OperandLayout::Role;

/// Positions run past the end by at most a grid of unrolled chunks before a loop stops.
constexpr int64_t largest_narrow_index = (int64_t{1} << 31) - (int64_t{1} << 27);

/// Less leaves an H200 waiting, and more falls out of an H100's cache.
constexpr int64_t prefetch_bytes = 6400 << 10;

/// The most that a launch takes, less the stages' other arguments.
constexpr std::size_t max_layout_bytes = 32'000;

TensorView broadcast(std::string_view name, const TensorView& tensor, const Dims& shape) {
  const int missing = shape.size() - tensor.rank();
  Dims strides;
  for (int axis = 0; axis < shape.size() && missing >= 0; ++axis) {
    const int64_t size = axis < missing ? 1 : tensor.shape[axis - missing];
    if (size != 1 && size != shape[axis]) break;
    // An empty axis gets a stride, so that no one takes the operand for one value and reads it.
    strides.push_back(size > 1 ? tensor.strides[axis - missing] : 1 - size);
  }
  if (missing < 0 || strides.size() != shape.size()) {
    fail("'{}' is {}, which does not broadcast to {}", name, to_string(tensor), to_string(shape));
  }
  return {tensor.data, tensor.dtype, shape, strides};
}

void append_group(std::vector<std::uint64_t>& words, const AxisGroup& group, bool wide) {
  const auto append_divider = [&]<class T>(T size) {
    const divider<T> by(size);
    words.insert(words.end(), {by.divisor, by.multiplier, by.shift});
  };
  words.push_back(static_cast<std::uint64_t>(group.count()));
  for (const Axis& axis : group.axes) {
    const int64_t size = std::max<int64_t>(axis.size, 1);
    wide ? append_divider(static_cast<u64>(size)) : append_divider(static_cast<u32>(size));
  }
  for (std::size_t slot = 0; slot < group.axes.front().strides.size(); ++slot) {
    for (const Axis& axis : group.axes) {
      words.push_back(static_cast<std::uint64_t>(axis.strides[slot]));
    }
  }
}

bool continues(const Axis& inner, const Axis& outer) {
  return inner.size > 0 &&
         std::ranges::equal(inner.strides, outer.strides,
                            [&](int64_t a, int64_t b) { return a * inner.size == b; });
}

}  // namespace

int64_t power_of_two_from(int64_t n) {
  return static_cast<int64_t>(std::bit_ceil(static_cast<std::uint64_t>(n)));
}

int64_t OperandLayout::distinct_elements() const {
  if (role != Role::input && role != Role::output) return 0;
  int64_t count = 1;
  for (int axis = 0; axis < view.rank(); ++axis) {
    count *= view.strides[axis] != 0 ? view.shape[axis] : 1;
  }
  return count;
}

int64_t AxisGroup::count() const {
  int64_t count = 1;
  for (const Axis& axis : axes) count *= axis.size;
  return count;
}

Step AxisGroup::step_of(std::size_t slot) const {
  bool fixed = true;
  bool dense = true;
  int64_t position = 1;
  for (const Axis& axis : axes) {
    fixed &= axis.strides[slot] == 0;
    dense &= axis.strides[slot] == position;
    position *= axis.size;
  }
  if (fixed) return Step::none;
  return dense ? Step::unit : Step::any;
}

Layout::Layout(const Formula& names, const Call& given, const Dims& whole, Tensors outputs)
    : formula(names), call(given), shape(whole) {
  for (std::size_t slot = 0; slot < call.tensor_count(); ++slot) {
    const std::string& name = formula.tensor_name(slot);
    (void)Extent(call.tensor(slot));  // refuses strides that would overflow below
    if (slot < formula.inputs.size()) {
      operands.push_back({Role::input, name, broadcast(name, call.inputs[slot], shape)});
    } else if (slot < call.inputs.size()) {
      operands.push_back({Role::table, name, call.inputs[slot]});
    } else {
      operands.push_back(
          {Role::output, name, broadcast(name, outputs[slot - call.inputs.size()], shape)});
    }
  }

  const auto add_coordinate = [&](const std::string& name, const Dims& strides) {
    operands.push_back({Role::coordinate, name, {nullptr, DType::i64, shape, strides}});
  };
  int indexed = shape.size() - static_cast<int>(formula.indices.size());
  if (indexed < 0) {
    fail("the formula has the indices {}, but the shape is only {}",
         fmt::join(formula.indices, ", "), to_string(shape));
  }
  for (const std::string& name : formula.indices) {
    Dims strides;
    for (int axis = 0; axis < shape.size(); ++axis) strides.push_back(axis == indexed ? 1 : 0);
    add_coordinate(name, strides);
    ++indexed;
  }
  if (!formula.flat_index.empty()) add_coordinate(formula.flat_index, contiguous_strides(shape));
}

AxisGroup Layout::group(std::vector<int> axes, std::optional<std::size_t> order_by) const {
  std::erase_if(axes, [&](int axis) { return shape[axis] == 1; });
  std::ranges::sort(axes, std::greater());
  if (order_by) {
    std::ranges::stable_sort(axes, {}, [&](int axis) {
      const int64_t stride = std::abs(operands[*order_by].view.strides[axis]);
      return stride != 0 ? stride : std::numeric_limits<int64_t>::max();
    });
  }

  AxisGroup group;
  for (const int index : axes) {
    Axis axis{.size = shape[index], .strides = {}};
    for (const OperandLayout& operand : operands) {
      axis.strides.push_back(operand.role == Role::table ? 0 : operand.view.strides[index]);
    }
    if (!group.axes.empty() && continues(group.axes.back(), axis)) {
      group.axes.back().size *= axis.size;
    } else {
      group.axes.push_back(std::move(axis));
    }
  }
  if (group.axes.empty()) group.axes.push_back({1, std::vector<int64_t>(operands.size())});
  return group;
}

std::size_t Layout::largest(Role role) const {
  const auto found = std::ranges::max_element(operands, {}, [&](const OperandLayout& operand) {
    return std::pair(operand.role == role ? operand.distinct_elements() : -1,
                     operand.element_bytes());
  });
  return static_cast<std::size_t>(found - operands.begin());
}

bool Layout::is_large(std::size_t slot) const {
  return operands[slot].distinct_elements() > element_count(shape) / 2;
}

int64_t Layout::bytes_in_a_chunk() const {
  int64_t bytes = 0;
  for (std::size_t slot = 0; slot < formula.inputs.size(); ++slot) {
    if (is_large(slot)) bytes += width * operands[slot].element_bytes();
  }
  return std::max<int64_t>(bytes, 1);
}

int64_t Layout::prefetch_distance() const { return prefetch_bytes / bytes_in_a_chunk(); }

bool Layout::needs_wide_index() const {
  int64_t largest = std::max({element_count(shape), along.count(), across.count()});
  for (std::size_t slot = 0; slot < call.tensor_count(); ++slot) {
    const Extent extent(call.tensor(slot));
    largest = std::max(largest, (extent.end - extent.begin) / operands[slot].element_bytes());
  }
  return largest > largest_narrow_index;
}

std::vector<std::uint64_t> Layout::words() const {
  // Gaps for the addresses, the fault record and its ticket, and the scalars.
  std::vector<std::uint64_t> words(call.tensor_count() + 2 + call.scalars.size());
  for (const OperandLayout& operand : operands) {
    if (operand.role != Role::table) continue;
    words.insert(words.end(), operand.view.shape.begin(), operand.view.shape.end());
    words.insert(words.end(), operand.view.strides.begin(), operand.view.strides.end());
  }
  append_group(words, along, needs_wide_index());
  append_group(words, across, needs_wide_index());
  if (words.size() * 8 > max_layout_bytes) {
    fail("the strides of {} operands take more than the {} bytes of a launch", operands.size(),
         max_layout_bytes);
  }
  return words;
}

void treat_one_row_as_many(Layout& layout) {
  if (layout.across.count() != 1) return;
  constexpr int64_t any_aligned_stride = 16;
  for (std::size_t slot = 0; slot < layout.call.tensor_count(); ++slot) {
    const bool is_weight = layout.operands[slot].role == Role::input &&
                           layout.call.inputs[slot].rank() < layout.shape.size();
    if (is_weight || layout.operands[slot].role == Role::table) continue;
    layout.across.axes.front().strides[slot] =
        layout.along.step_of(slot) == Step::none ? 1 : any_aligned_stride;
  }
}

Dims broadcast_inputs(const Formula& formula, const Call& call) {
  const auto inputs = call.inputs.first(formula.inputs.size());
  Dims shape;
  for (const TensorView& input : inputs) {
    while (shape.size() < input.rank()) shape.push_back(1);
  }
  std::array<std::size_t, max_rank> set_by{};
  for (std::size_t slot = 0; slot < inputs.size(); ++slot) {
    int axis = shape.size() - inputs[slot].rank();
    for (const int64_t size : inputs[slot].shape) {
      std::size_t& other = set_by[static_cast<std::size_t>(axis)];
      if (shape[axis] == 1) {
        shape[axis] = size;
        other = slot;
      } else if (size != 1 && size != shape[axis]) {
        fail("'{}' is {} and '{}' is {}, which do not broadcast together", formula.inputs[other],
             to_string(inputs[other]), formula.inputs[slot], to_string(inputs[slot]));
      }
      ++axis;
    }
  }
  return shape;
}

int normalize_axis(int axis, const Dims& shape) {
  if (axis < -shape.size() || axis >= shape.size()) {
    fail("the shape {} has no axis {}", to_string(shape), axis);
  }
  return axis < 0 ? axis + shape.size() : axis;
}

std::vector<int> other_axes(const Dims& shape, const std::vector<int>& axes) {
  std::vector<int> others;
  for (int axis = 0; axis < shape.size(); ++axis) {
    if (std::ranges::count(axes, axis) == 0) others.push_back(axis);
  }
  return others;
}

}  // namespace kiln::ops
