#include "kiln/schedule/map/map.hpp"

#include "kiln/schedule/unroll.hpp"

namespace kiln::schedule {
namespace {

constexpr int64_t max_tiny_axis = 4;
constexpr int min_shared_loads = 4;
constexpr int64_t max_shared_gather = 1024;
constexpr int64_t max_live_elements = 72;  // more leave room for too few threads
/// Below this a kernel takes a launch's time anyway, and one for each tiny size is not worth it.
constexpr int64_t min_unrolled_elements = 1 << 14;

/// The axes of a few elements that keep some large operand from moving as vectors, that choose
/// between the pieces of a concatenation, or along which many loads are the same.
std::vector<int> tiny_axes(const Layout& layout) {
  const Region& region = layout.region();
  std::vector<int> axes;
  for (const int axis : region.all_axes()) {
    const int64_t size = region.count({axis});
    if (size < 2 || size > max_tiny_axis) continue;
    const auto stride = [&](std::size_t slot) {
      return layout.operand(slot).strides[static_cast<std::size_t>(axis)];
    };
    bool is_innermost = false;
    for (std::size_t slot = 0; slot < layout.slots(); ++slot) {
      const auto stands_alone = [&](const Axis& merged) {
        return merged.size == size && merged.strides[slot] == stride(slot);
      };
      is_innermost |= layout.is_large(slot) && std::abs(stride(slot)) == 1 &&
                      std::ranges::any_of(layout.along.axes, stands_alone);
    }
    const bool picks_piece = std::ranges::any_of(region.operands, [&](const Operand& each) {
      return each.limit && each.varies() == axis_set({axis});
    });
    int shared_loads = 0;
    for (std::size_t slot = 0; slot < layout.slots(); ++slot) {
      shared_loads +=
          layout.operand(slot).role == Role::input && stride(slot) == 0 &&
          layout.distinct_elements(slot) * max_tiny_axis * max_tiny_axis >= region.count();
    }
    if (is_innermost || picks_piece || shared_loads >= min_shared_loads) axes.push_back(axis);
  }
  return axes;
}

/// Whether chunks run down the columns of small matrices. With a long chunk, neighbouring lanes
/// then load neighbouring elements.
bool takes_columns(const Layout& layout) {
  const std::size_t input = layout.largest(Role::input);
  const std::vector<Axis>& axes = layout.along.axes;
  return axes.size() > 1 && axes[0].size % 8 == 0 && axes[0].size <= 32 &&
         axes[0].strides[input] > 1 && axes[1].strides[input] == 1 &&
         layout.operand(input).element_bytes() < 4;
}

bool has_large_direct_load(const Layout& layout) {
  for (std::size_t slot = 0; slot < layout.slots(); ++slot) {
    if (layout.is_large_input(slot) && layout.operand(slot).gather_stride == 0) return true;
  }
  return false;
}

/// Whether what all rows share is more work for the first cache than the rows themselves are.
bool loads_mostly_tables(const Layout& layout, int64_t output_bytes) {
  int64_t bytes = 0;
  for (std::size_t slot = 0; slot < layout.slots(); ++slot) {
    if (layout.operand(slot).role == Role::input && !layout.is_uniform(slot) &&
        layout.along.axes.back().strides[slot] == 0)
      bytes += layout.width * layout.operand(slot).element_bytes();
  }
  return bytes > 2 * (layout.bytes_in_a_chunk() + layout.width * output_bytes);
}

Scheduled in_output_order(const Region& region) {
  Scheduled scheduled{"", Layout(region), region.body};
  Layout& layout = scheduled.layout;
  layout.along = layout.group(region.all_axes(), layout.largest(Role::output));
  layout.across = layout.group({}, std::nullopt);
  return scheduled;
}

/// Whether a warp's instructions use whole sectors of each large operand, or at least half.
bool moves_vectors(const Layout& layout) {
  for (std::size_t slot = 0; slot < layout.slots(); ++slot) {
    if (!layout.is_large(slot)) continue;
    const int64_t span = std::abs(layout.along.axes.front().strides[slot]) * layout.width *
                         layout.operand(slot).element_bytes();
    const Access how = layout.access[slot];
    if ((span > 0 && span < 4) || span > 2 * vector_bytes ||
        (how != Access::packed && how != Access::interleaved))
      return false;
    if (layout.width == 1 && how == Access::packed && span > layout.operand(slot).element_bytes())
      return false;
  }
  return true;
}

}  // namespace

bool has_gather(const Layout& layout) {
  return std::ranges::any_of(layout.region().operands,
                             [](const Operand& each) { return each.gather_stride != 0; });
}

bool has_costly_loads(const Layout& layout) {
  return layout.has_single_loads() || std::ranges::count(layout.access, Access::two_runs) > 1;
}

void choose_chunk_bytes(Layout& layout, std::size_t output, Offsets offsets,
                        const Preference& preference) {
  layout.choose_chunks(output, Edges::allowed);
  const int64_t widest = std::max(layout.operand(output).element_bytes(),
                                  layout.operand(layout.largest(Role::input)).element_bytes());
  // Finding a chunk's two runs costs more than loading them does.
  const bool is_mostly_indexing = offsets == Offsets::for_each_chunk && !has_gather(layout) &&
                                  std::ranges::count(layout.access, Access::two_runs) == 1;
  int64_t bytes = vector_bytes;
  if (takes_columns(layout)) {
    bytes = 2 * vector_bytes;
  } else if (layout.has_single_loads() && !is_mostly_indexing) {
    bytes = std::min(vector_bytes, (has_gather(layout) && widest < 8 ? 2 : 4) * widest);
  }
  for (int64_t width = layout.width; bytes > 4 && layout.large_inputs() * width > max_live_elements;
       width /= 2) {
    bytes = std::min(bytes, vector_bytes * width / layout.width / 2);
  }
  layout.chunk_bytes = preference.pick("chunk_bytes", bytes, {2, 4, 8, 16, 32});
}

std::optional<Scheduled> schedule_unrolled(const Region& region, const std::vector<int>& axes,
                                           bool is_best, const Machine& machine,
                                           const Preference& preference) {
  if (axes.empty() ||
      !preference.wants("unrolled", is_best && region.count() >= min_unrolled_elements))
    return std::nullopt;
  std::optional<Region> unrolled = unroll(region, axes);
  if (!unrolled) return std::nullopt;
  const auto own = std::make_shared<const Region>(std::move(*unrolled));
  Scheduled scheduled = in_output_order(*own);
  scheduled.own_region = own;
  scheduled.layout.may_interleave = true;
  emit(choose_flat(scheduled.layout, scheduled.layout.largest(Role::output), machine, preference),
       scheduled);
  scheduled.name = "unrolled";
  return scheduled;
}

std::optional<Scheduled> schedule_map(const Region& region, const Machine& machine,
                                      const Preference& preference) {
  Scheduled scheduled = in_output_order(region);
  Layout& layout = scheduled.layout;
  const std::size_t output = layout.largest(Role::output);
  auto unrolled = schedule_unrolled(region, tiny_axes(layout), true, machine, preference);
  if (unrolled && (preference.is_forced() || moves_vectors(unrolled->layout))) return unrolled;
  preference.forget_picks();

  if (preference.wants("tiled", true)) {
    if (const auto tiled = choose_tiled(layout, output, preference)) {
      emit(*tiled, scheduled);
      return scheduled;
    }
  }
  layout.may_interleave = true;
  layout.choose_chunks(output, Edges::allowed);
  // Several rows cost registers, which many operands need for themselves.
  // A gather whose indices differ in each row has nothing to share. One in long rows needs the
  // cache for a single row.
  const int64_t bytes = layout.operand(output).element_bytes();
  const bool shares = !has_gather(layout) || (!has_large_direct_load(layout) && bytes < 4 &&
                                              layout.along.axes.front().size <= max_shared_gather);
  const bool gains = shares && (layout.along.rank() > 2 ||
                                (layout.along.rank() == 2 &&
                                 (has_costly_loads(layout) || loads_mostly_tables(layout, bytes))));
  if (preference.wants("periodic", gains && layout.bytes_in_a_chunk() <= 32)) {
    if (const auto periodic = choose_periodic(layout, output, preference)) {
      emit(*periodic, scheduled);
      return scheduled;
    }
  }
  if (!preference.wants("flat", true)) return std::nullopt;
  emit(choose_flat(layout, output, machine, preference), scheduled);
  return scheduled;
}

}  // namespace kiln::schedule
