#pragma once

#include <kiln/device/ops/layout.h>

#include <cstdint>
#include <optional>
#include <vector>

#include "kiln/ops/formula.hpp"

// The host's side of <kiln/device/ops/layout.h>.

namespace kiln::ops {

using std::int64_t;

constexpr int64_t divide_up(int64_t a, int64_t b) { return (a + b - 1) / b; }
constexpr int64_t round_up(int64_t a, int64_t b) { return divide_up(a, b) * b; }

/// The least power of two that is at least `n`.
int64_t power_of_two_from(int64_t n);

/// A tensor of the call, or an index that the formula uses.
struct OperandLayout {
  enum class Role { input, table, output, coordinate };

  Role role;
  std::string name;
  TensorView
      view;  ///< with a stride, maybe 0, for each axis of the whole shape; a table as it came
  Access access = Access::packed;

  int64_t element_bytes() const { return static_cast<int64_t>(size_of(view.dtype)); }

  /// Not counting repeats. 0 for what a thread does not load or store in chunks.
  int64_t distinct_elements() const;
};

struct Axis {
  int64_t size;
  std::vector<int64_t> strides;  ///< by slot
};

/// Axes that are walked by one flat position, innermost first. There is at least one.
struct AxisGroup {
  std::vector<Axis> axes;

  int64_t count() const;
  int rank() const { return static_cast<int>(axes.size()); }
  Step step_of(std::size_t slot) const;
};

/// A call's operands, laid over the shape that a kernel walks.
struct Layout {
  /// `outputs` stand for the call's. They and the inputs must broadcast to `whole`.
  Layout(const Formula& names, const Call& given, const Dims& whole, Tensors outputs);

  /// Drops axes of size 1 and merges those that every operand walks as one. With `order_by`, it
  /// first sorts them by that operand's strides; without, positions stay in row-major order.
  AxisGroup group(std::vector<int> axes, std::optional<std::size_t> order_by) const;

  /// The operand with the role that has the most bytes.
  std::size_t largest(OperandLayout::Role role) const;

  /// Whether the operand comes from memory rather than from cache: it is not much of a broadcast.
  bool is_large(std::size_t slot) const;

  /// What a thread loads from the large inputs for one chunk; at least 1.
  int64_t bytes_in_a_chunk() const;

  /// How many chunks ahead to bring data into the cache: enough to hide the latency of memory.
  int64_t prefetch_distance() const;

  /// Whether offsets and positions, overshoot included, need more than 32 bits.
  bool needs_wide_index() const;

  /// For `Plan::layout`.
  std::vector<std::uint64_t> words() const;

  const Formula& formula;
  const Call& call;
  Dims shape;
  std::vector<OperandLayout> operands;  ///< the call's inputs, its outputs, then the coordinates

  AxisGroup along;
  AxisGroup across;
  int width = 1;

  /// The operand whose alignment says where a row's chunks start. Without one, they start at once.
  std::optional<std::size_t> lead;
};

/// Gives a single row the strides that one of many would have, so that both get the same kernel,
/// and so that its operands are not taken for weights, which all rows share.
void treat_one_row_as_many(Layout& layout);

/// The shape to which the formula's inputs broadcast.
Dims broadcast_inputs(const Formula& formula, const Call& call);

/// Counts a negative axis from the end. Throws if there is no such axis.
int normalize_axis(int axis, const Dims& shape);

/// The axes of `shape` that are not in `axes`.
std::vector<int> other_axes(const Dims& shape, const std::vector<int>& axes);

}  // namespace kiln::ops
