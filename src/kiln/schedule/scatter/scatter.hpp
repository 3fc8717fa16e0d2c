#pragma once

#include "kiln/schedule/schedule.hpp"

// Kernels that combine updates into the elements that their indices name.

namespace kiln::schedule {

std::optional<Scheduled> schedule_scatter(const Region& region, const Machine& machine,
                                          const Preference& preference);

/// What the schedules need to know of a scatter.
struct ScatterWork {
  Layout& layout;
  const Machine& machine;

  const Region::Scatter& scatter() const { return *layout.region().scatter; }
  const TensorView& target() const { return scatter().target; }
  std::size_t target_slot() const { return layout.region().stores.front(); }
  int64_t axis_size() const { return target().shape[scatter().axis]; }
  int64_t axis_stride() const { return target().strides[scatter().axis]; }

  /// In elements: the target's lowest offset, and the length from there to its highest.
  int64_t lowest() const { return Extent(target()).begin; }
  int64_t span() const { return Extent(target()).size(); }

  /// The axes on which the index is the same, and the others.
  std::vector<int> slice_axes() const;
  std::vector<int> item_axes() const { return layout.region().other_axes(slice_axes()); }

  /// The elements of a slice, or 1 if none of them are side by side in the target.
  int64_t contiguous_slice() const;

  /// The most elements of a slice that are side by side and aligned wherever an index points.
  int64_t max_slice_width() const;

  /// Whether updates are combined in the target's own type, or for a small float in f32.
  bool combines_natively() const;

  /// The size of the type in which updates are combined.
  int64_t wide_bytes() const;

  /// Whether the whole target fits in the shared memory of a small block.
  bool fits_in_bins() const;
};

/// How updates are shared out and combined: see <kiln/device/ops/sinks.h>.
struct AtomicParams {
  std::string combining;
  int64_t threads;
  int64_t unroll;
  int64_t rounds = 1;        ///< batches for one block
  int64_t slots = 0;         ///< of the bins or the cache
  int64_t shared_bytes = 0;  ///< dynamic
  int64_t windows = 1;
  int64_t min_blocks_per_sm = 0;  ///< or 0 to leave it to the compiler

  int64_t queues = 1;
  int64_t queue_depth = 0;  ///< 0 without queues

  /// Sums in a zeroed f32 image of the target.
  bool through_floats = false;

  int64_t batches(const Layout& layout) const {
    return divide_up(layout.along.count(), threads * unroll * layout.width);
  }
};

/// Also lays the updates out as one row.
std::optional<AtomicParams> choose_atomic(const ScatterWork& work, bool through_floats,
                                          const Preference& preference);
void emit(const AtomicParams& params, const ScatterWork& work, Scheduled& scheduled);

/// Sorts the updates by index, and combines each group in a fixed order. It fits every scatter.
void emit_grouped(const ScatterWork& work, Scheduled& scheduled);

}  // namespace kiln::schedule
