#include <kiln/device/divider.h>

#include <bit>
#include <numeric>

#include "kiln/schedule/map/map.hpp"
#include "kiln/schedule/unroll.hpp"

namespace kiln::schedule {
namespace {

constexpr int64_t min_periodic_rows = 16;
constexpr int64_t periodic_bytes_in_flight = 32;  // for each thread
constexpr int64_t periodic_max_elements = 32;
constexpr int64_t periodic_max_loads = 128;

/// Takes a factor of the outer axes into the inner ones, so that those are whole chunks.
void lengthen_period(Layout& layout, int64_t width) {
  const int64_t factor = width / std::gcd(width, layout.along.count());
  Axis& next = layout.across.axes.front();
  if (factor == 1 || next.size % factor != 0 || layout.across.count() / factor < min_periodic_rows)
    return;
  layout.along.axes.push_back({factor, next.strides});
  next.size /= factor;
  for (int64_t& stride : next.strides) stride *= factor;
}

/// Each element's offset is worth sharing, but each that is loaded by itself takes a register.
int64_t rows_sharing_offsets(const Layout& layout) {
  int64_t loads = 0;
  for (std::size_t slot = 0; slot < layout.slots(); ++slot) {
    const Operand& own = layout.operand(slot);
    const bool is_single = layout.access[slot] != Access::packed || own.gather_stride != 0;
    loads += own.role == Role::input && is_single ? layout.width : 0;
  }
  int64_t rows = 8;
  while (rows > 2 && rows * std::max(loads, 2 * layout.width) > periodic_max_loads) rows /= 2;
  return rows;
}

}  // namespace

std::optional<PeriodicParams> choose_periodic(Layout& layout, std::size_t output,
                                              const Preference& preference) {
  std::vector<Axis> inner = layout.along.axes;
  AxisGroup outer;
  while (inner.size() > 1 && outer.count() < min_periodic_rows) {
    outer.axes.insert(outer.axes.begin(), inner.back());
    inner.pop_back();
  }
  if (outer.count() < min_periodic_rows || !is_pure(layout.region().body) ||
      layout.region().adds_by_atomics())
    return std::nullopt;
  choose_chunk_bytes(layout, output, Offsets::shared_by_rows, preference);
  Layout by_rows = layout;
  by_rows.along.axes = std::move(inner);
  by_rows.across = std::move(outer);
  lengthen_period(
      by_rows, std::max<int64_t>(layout.chunk_bytes / layout.operand(output).element_bytes(), 1));
  by_rows.choose_chunks(output, Edges::none);
  // One flat row has whole vectors, whatever the sizes.
  if (by_rows.width == 1 && layout.width >= 4 && !has_gather(layout) && !preference.is_forced()) {
    preference.forget_picks();
    return std::nullopt;
  }
  layout = std::move(by_rows);

  // Indices that are worked out, and not loaded, are most of the work.
  const bool computes_indices =
      has_gather(layout) && layout.width <= 2 &&
      std::ranges::count(layout.region().operands, Role::input, &Operand::role) == 1;
  const int64_t unroll =
      computes_indices || (has_costly_loads(layout) && layout.width > 4)
          ? rows_sharing_offsets(layout)
          : std::clamp<int64_t>(
                power_of_two_from(periodic_bytes_in_flight * (layout.has_single_loads() ? 2 : 1) /
                                  layout.bytes_in_a_chunk()),
                2, std::clamp<int64_t>(periodic_max_elements / layout.width, 2, 4));
  return PeriodicParams{preference.pick("threads", 256, {128, 256, 512}),
                        preference.pick("unroll", unroll, {1, 2, 4, 8, 16})};
}

void emit(const PeriodicParams& params, Scheduled& scheduled) {
  const Layout& layout = scheduled.layout;
  const int64_t chunks = layout.along.count() / layout.width;
  // A block's threads then cover one stretch of memory for each step of the unrolling.
  const int64_t step = power_of_two_from(divide_up(params.threads, chunks));
  const int64_t rows = divide_up(layout.across.count(), step * params.unroll) * step;
  const auto with = [&]<class T>(const divider<T>& by) {
    return std::vector<LaunchArgument>{LaunchArgument::operands(),
                                       static_cast<int64_t>(by.multiplier),
                                       static_cast<int64_t>(by.shift),
                                       int64_t{std::countr_zero(static_cast<std::uint64_t>(step))}};
  };
  scheduled.name = "periodic";
  scheduled.instances = {
      {"map/periodic", {{"threads", params.threads}, {"unroll", params.unroll}}, {"map_periodic"}}};
  scheduled.launches = {
      {{.grid = divide_up(rows * chunks, params.threads), .block = params.threads},
       layout.needs_wide_index() ? with(divider(static_cast<u64>(chunks)))
                                 : with(divider(static_cast<u32>(chunks)))}};
  scheduled.read_ahead.steps = scheduled.launches.front().launch.grid.x;
}

}  // namespace kiln::schedule
