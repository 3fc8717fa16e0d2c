#pragma once

#include "kiln/core/target.hpp"
#include "kiln/ops/layout.hpp"
#include "kiln/ops/scatter.hpp"

namespace kiln::ops {

/// What the schedules need to know of a scatter. In the layout, the output has the shape of the
/// updates, and no stride on the indexed axis.
struct ScatterWork {
  Layout& layout;
  const Target& target;
  const ScatterSpec& spec;
  const TensorView& output;
  int axis;

  static constexpr std::size_t index_slot = 0;
  std::size_t output_slot() const { return layout.call.inputs.size(); }

  /// In elements: the output's lowest offset, and the length from there to its highest.
  int64_t lowest() const;
  int64_t span() const;

  /// The axes on which the index is the same, and the others.
  std::vector<int> slice_axes() const;
  std::vector<int> item_axes() const { return other_axes(layout.shape, slice_axes()); }

  /// The most elements of a slice that are side by side and aligned wherever an index points.
  int64_t max_slice_width() const;

  /// The size of the type in which updates are combined.
  int64_t wide_bytes() const;

  /// Once the layout's chunks are chosen.
  Value formula() const;
};

}  // namespace kiln::ops
