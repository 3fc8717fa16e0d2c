#include "kiln/schedule/scatter/scatter.hpp"

#include <numeric>

namespace kiln::schedule {
namespace {

/// Sorting the indices pays once each has a slice this long, and there is this much to do.
constexpr int64_t min_grouped_slice = 16;
constexpr int64_t min_grouped_updates = 1 << 22;
constexpr int64_t min_long_slice = 128;

/// An f32 image of the target costs time for each of its elements, so it may not dwarf the updates.
constexpr int64_t image_elements_for_each_update = 16;
constexpr int64_t negligible_image = 1 << 16;

}  // namespace

std::vector<int> ScatterWork::slice_axes() const {
  const Region& region = layout.region();
  const AxisSet varies = region.variation(region.body.nodes)[region.body.results.front()];
  std::vector<int> axes = region.other_axes(scatter().along_axis);
  std::erase_if(axes, [&](int axis) { return (varies >> axis & 1) != 0; });
  return axes;
}

int64_t ScatterWork::contiguous_slice() const {
  const AxisGroup slice = layout.group(slice_axes(), target_slot());
  return std::abs(slice.axes.front().strides[target_slot()]) == 1 ? slice.count() : 1;
}

int64_t ScatterWork::max_slice_width() const {
  return std::gcd(std::gcd(axis_stride(), lowest()), int64_t{8});
}

bool ScatterWork::combines_natively() const {
  const graph::Body& body = layout.region().body;
  return body.nodes[body.results.back()].type == graph::compute_type(target().dtype);
}

int64_t ScatterWork::wide_bytes() const {
  return combines_natively() && size_of(target().dtype) < 8 ? 4 : 8;
}

std::optional<Scheduled> schedule_scatter(const Region& region, const Machine& machine,
                                          const Preference& preference) {
  Scheduled scheduled{"", Layout(region), region.body};
  const ScatterWork work{scheduled.layout, machine};
  const Accumulation accumulation = work.scatter().accumulation;
  const bool order_matters =
      work.scatter().reducer == Reducer::sum && is_float(work.target().dtype);
  const bool is_native = order_matters && accumulation == Accumulation::native;
  const bool through_floats = order_matters && !is_native && is_small_float(work.target().dtype);
  const bool can_be_atomic =
      work.combines_natively() && (!order_matters || accumulation != Accumulation::deterministic);

  const int64_t updates = region.count();
  const int64_t slice = work.contiguous_slice();
  // Vector atomics straight into the target are faster, unless long slices miss the cache or the
  // target is so small that they queue.
  const bool suits_atomics = order_matters && work.target().dtype == DType::f32 &&
                             !work.fits_in_bins() &&
                             (slice < min_long_slice || work.span() * 4 <= 2 * machine.cache_bytes);
  const bool has_long_slices =
      slice >= min_grouped_slice && !suits_atomics && updates >= min_grouped_updates;
  const bool is_sparse = through_floats && work.span() > negligible_image &&
                         work.span() / image_elements_for_each_update > updates;
  if (preference.wants("grouped by index",
                       !can_be_atomic || (!is_native && (has_long_slices || is_sparse)))) {
    emit_grouped(work, scheduled);
    return scheduled;
  }
  const auto atomic =
      can_be_atomic ? choose_atomic(work, through_floats, preference) : std::nullopt;
  if (!atomic) return std::nullopt;
  emit(*atomic, work, scheduled);
  return scheduled;
}

}  // namespace kiln::schedule
