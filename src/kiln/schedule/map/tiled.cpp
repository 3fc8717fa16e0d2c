#include <kiln/device/divider.h>

#include <numeric>

#include "kiln/schedule/map/map.hpp"

namespace kiln::schedule {
namespace {

constexpr int64_t tile_threads = 256;
constexpr int64_t tile_elements = 4096;
constexpr int64_t tile_side = 64;
constexpr int64_t max_staged_bytes = 44 << 10;

/// A smaller matrix would leave most of a tile empty, and the first cache holds it anyway.
constexpr int64_t min_tiled_matrix = 1024;
constexpr int64_t min_tiled_channels = 5;
constexpr int64_t min_tiled_row_with_edges = 8 * tile_side;
constexpr int64_t max_wrapped_row = 4 * tile_side;

/// With a shorter contiguous run in the output, a warp covers whole sectors of a transposed input
/// anyway.
constexpr int64_t min_tiled_run = 16;

/// The operands that are loaded by their strides alone, with no guard and no index.
std::vector<bool> plainly_loaded(const Layout& layout) {
  const graph::Nodes& nodes = layout.region().body.nodes;
  std::vector<bool> is_plain(layout.slots());
  for (std::size_t slot = 0; slot < layout.slots(); ++slot)
    is_plain[slot] = layout.is_large_input(slot);
  for (Id id = 0; id < nodes.size(); ++id) {
    if (nodes[id].op != Op::load || nodes[id].operands.empty()) continue;
    // What an index comes from is needed before the tile is there.
    const std::vector<bool> is_behind = nodes.reachable_from(std::array{id});
    for (Id behind = 0; behind <= id; ++behind) {
      if (!is_behind[static_cast<std::size_t>(behind)] || nodes[behind].op != Op::load) continue;
      is_plain[nodes[behind].attribute<std::size_t>(0)] = false;
    }
  }
  return is_plain;
}

/// The axis on which some large input is contiguous though the output is not, or 0.
int transposed_axis(const Layout& layout, int64_t min_run) {
  if (layout.along.rank() == 1) return 0;
  const std::vector<bool> is_plain = plainly_loaded(layout);
  for (std::size_t slot = 0; slot < layout.slots(); ++slot) {
    int64_t run = 1;
    for (int axis = 0; const Axis& each : layout.along.axes) {
      if (each.strides[slot] == 1 && run >= min_run && is_plain[slot]) return axis;
      run *= each.size;
      ++axis;
    }
  }
  return 0;
}

/// Long rows of any length get whole vectors, with single elements at their ends.
void choose_tile_chunks(Layout& layout, std::size_t output) {
  const bool may_have_edges = layout.along.rank() == 1 &&
                              layout.along.count() >= min_tiled_row_with_edges &&
                              layout.across.run_of(output).first == layout.across.axes.size() &&
                              !layout.operand(output).is_packed();
  layout.choose_chunks(output, may_have_edges ? Edges::allowed : Edges::none);
}

/// An input whose rows start inside cache lines shares those with the tiles across.
bool splits_lines(const Layout& layout) {
  for (std::size_t slot = 0; slot < layout.slots(); ++slot) {
    if (layout.is_large_input(slot) && layout.across.axes.front().strides[slot] == 1 &&
        layout.pitch_of(slot, layout.along) % 128 != 0)
      return true;
  }
  return false;
}

TiledParams choose_tile(const Layout& layout, std::size_t output) {
  const int64_t bytes = layout.operand(output).element_bytes();
  const int64_t channels = layout.across.axes.front().size;
  const int64_t length = layout.along.count();
  const int64_t rows = layout.across.count();
  int64_t across = tile_side;
  const bool has_room =
      layout.bytes_in_a_chunk() <= 4 * layout.width;  // for a tile of twice the size
  // A sector that two blocks write costs a read as well, and a long tile splits fewer.
  const bool splits_sectors = length > tile_side && length * bytes % 32 != 0;
  if ((splits_sectors || bytes == 1) && length >= 8 * tile_side && rows >= tile_side && has_room) {
    if (layout.bytes_in_a_chunk() == layout.width && bytes == 1)
      return {tile_threads, 2 * tile_side, splits_lines(layout) ? tile_side : 2 * tile_side};
    return {tile_threads, 2 * tile_side,
            bytes == 2 && layout.has_edges() ? tile_side / 2 : tile_side};
  }
  const bool has_bytes =
      layout.operand(layout.largest(Role::input)).element_bytes() == 1 && !splits_sectors;
  const bool wastes_half_a_tile =
      length < 2 * tile_side && (length - 1) % tile_side < tile_side / 2;
  if ((channels <= tile_side / 2 && length > tile_side) ||
      (splits_sectors && length < 8 * tile_side)) {
    across = tile_side / 2;
  } else if (has_bytes || wastes_half_a_tile) {
    across = 2 * tile_side;  // of bytes, that is a cache line
  } else if (layout.width == 8 && layout.bytes_in_a_chunk() <= 32 && rows % (2 * tile_side) == 0) {
    return {2 * tile_threads, tile_side, 2 * tile_side};  // runs of 256 bytes suit memory better
  }
  across = std::min(across, power_of_two_from(rows));
  // Single elements need more loads in flight for each thread.
  return {layout.width == 1 && bytes > 1 ? tile_threads / 2 : tile_threads, tile_elements / across,
          across};
}

bool can_be_staged(const Layout& layout, std::size_t slot, const std::vector<bool>& is_plain) {
  return is_plain[slot] && layout.across.axes.front().strides[slot] == 1 &&
         layout.across.is_finer_than(layout.along, slot);
}

int64_t staged_bytes(const TiledParams& params, int64_t margin, const Operand& input) {
  const int64_t size = input.element_bytes();
  return size * ops::tile_row_start(params.tile_along + margin,
                                    static_cast<int>(params.tile_across), static_cast<int>(size));
}

/// Short rows of odd lengths are whole vectors together, if they follow each other in all that is
/// not staged. If so, it sets the layout's chunks.
std::optional<TiledParams> choose_wrapped_tile(Layout& layout, std::size_t output,
                                               const Preference& preference) {
  const int64_t length = layout.along.count();
  if (layout.along.rank() > 1 || length % 4 == 0 || length < min_tiled_run ||
      length > max_wrapped_row)
    return std::nullopt;
  const Axis& inner = layout.across.axes.front();
  Layout joined = layout;
  joined.along.axes.front().size *= inner.size;
  joined.across.axes.front().size = 1;
  std::ranges::fill(joined.across.axes.front().strides, 0);
  joined.choose_chunks(output, Edges::none, std::gcd(inner.size, vector_bytes));
  if (joined.width < 4) return std::nullopt;

  const int64_t along = power_of_two_from(length);
  const int64_t across =
      preference.pick("tile_across", std::max(tile_elements / along, tile_side / 2), {32, 64, 128});
  const TiledParams params{preference.pick("threads", tile_threads, {128, 256}), along, across, 1,
                           true};
  const std::vector<bool> is_plain = plainly_loaded(layout);
  int64_t bytes = 0;
  bool fits = along * across >= params.threads * joined.width;
  for (std::size_t slot = 0; slot < layout.slots(); ++slot) {
    if (can_be_staged(layout, slot, is_plain))
      bytes += staged_bytes(params, 0, layout.operand(slot));
    else
      fits &= inner.strides[slot] == layout.along.axes.front().strides[slot] * length;
  }
  if (!fits || bytes > max_staged_bytes) {
    preference.forget_picks();
    return std::nullopt;
  }
  layout.width = joined.width;
  layout.access = joined.access;
  layout.lead.reset();
  return params;
}

bool has_edges(const TiledParams& params, const Layout& layout) {
  return layout.has_edges() && !params.wraps;
}

/// See the template.
int64_t margin_of(const TiledParams& params, const Layout& layout) {
  return has_edges(params, layout) ? layout.width - 1 : 0;
}

/// Marks the inputs that go through shared memory, as many as fit. Returns the template's
/// `overlap`.
int64_t stage_inputs(const TiledParams& params, Scheduled& scheduled) {
  Layout& layout = scheduled.layout;
  const Axis& inner = layout.across.axes.front();
  const auto outer = std::span(layout.across.axes).subspan(1);
  const std::vector<bool> is_plain = plainly_loaded(layout);
  int64_t bytes = 0;
  for (std::size_t slot = 0; slot < layout.slots(); ++slot) {
    const int64_t more = staged_bytes(params, margin_of(params, layout), layout.operand(slot));
    if (!can_be_staged(layout, slot, is_plain) || bytes + more > max_staged_bytes) continue;
    bytes += more;
    const int64_t run = vector_bytes / layout.operand(slot).element_bytes();
    const bool packed = inner.size % run == 0 && layout.is_aligned(slot, outer, run) &&
                        layout.is_aligned(slot, layout.along.axes, run);
    layout.access[slot] = packed ? Access::staged_packed : Access::staged;
    scheduled.staged.push_back(slot);
  }

  // Words that start before a row, or end after it, must be within the rows beside it.
  int64_t overlap = 0;
  if (std::ranges::count(layout.access, Access::staged_packed) > 0 || !outer.empty() ||
      layout.along.rank() > 1 || params.wraps || inner.size < 4 * params.tile_across)
    return overlap;
  for (const std::size_t slot : scheduled.staged) {
    const int64_t size = layout.operand(slot).element_bytes();
    if (size >= 4 || layout.operand(slot).is_packed() || params.tile_across * size < 32 ||
        layout.along.axes.front().strides[slot] < inner.size)
      continue;
    layout.access[slot] = Access::staged_words;
    overlap = std::max(overlap, 4 / size);
  }
  return overlap;
}

}  // namespace

std::optional<TiledParams> choose_tiled(Layout& layout, std::size_t output,
                                        const Preference& preference) {
  const int axis = transposed_axis(layout, preference.is_forced() ? 2 : min_tiled_run);
  if (axis == 0) return std::nullopt;
  std::vector<Axis>& axes = layout.along.axes;
  const int64_t channels = axes[static_cast<std::size_t>(axis)].size;
  const int64_t matrix = AxisGroup{{axes.begin(), axes.begin() + axis + 1}}.count();
  const int64_t least = channels >= tile_side / 2 ? min_tiled_matrix / 2 : min_tiled_matrix;
  if (!preference.is_forced() && (channels < min_tiled_channels || matrix < least))
    return std::nullopt;
  layout.across.axes.assign(axes.begin() + axis, axes.end());
  axes.erase(axes.begin() + axis, axes.end());
  if (const auto wrapped = choose_wrapped_tile(layout, output, preference)) return wrapped;
  layout.chunk_bytes = preference.pick("chunk_bytes", layout.chunk_bytes, {2, 4, 8, 16});
  choose_tile_chunks(layout, output);
  TiledParams params = choose_tile(layout, output);
  const int64_t elements = preference.pick("tile_elements", params.tile_along * params.tile_across,
                                           {4096, 8192, 16384, 32768});
  params.tile_across = preference.pick("tile_across", params.tile_across, {16, 32, 64, 128, 256});
  params.tile_along = elements / params.tile_across;
  params.threads = preference.pick("threads", std::min(params.threads, elements / 16),
                                   {128, 256, elements > 4096 ? 512 : 256});
  params.threads = std::max(params.threads, params.tile_across);
  // A thread's chunks must be in rows that are a multiple of their width apart.
  if (layout.has_edges() && params.threads % params.tile_along != 0)
    layout.choose_chunks(output, Edges::none);
  // If a band is all of the input's rows, those can be read ahead. That costs an output with edges
  // more than it gains, unless the input has bytes.
  const bool takes_rows =
      (!layout.has_edges() && layout.across.rank() == 1 && layout.along.rank() == 1) ||
      layout.operand(layout.largest(Role::input)).element_bytes() == 1;
  params.band = preference.pick("band",
                                !splits_lines(layout) ? 1
                                : takes_rows          ? 256
                                                      : 4,
                                {1, 4, 16, 256});
  return params;
}

void emit(const TiledParams& params, Scheduled& scheduled) {
  scheduled.name = "tiled";
  const int64_t overlap = stage_inputs(params, scheduled);
  const Layout& layout = scheduled.layout;
  const int64_t tiles_across = divide_up(layout.across.count(), params.tile_across - overlap);
  scheduled.instances = {{"map/tiled",
                          {{"threads", params.threads},
                           {"tile_along", params.tile_along},
                           {"tile_across", params.tile_across},
                           {"overlap", overlap},
                           {"has_edges", has_edges(params, layout)},
                           {"wraps", params.wraps}},
                          {"map_tiled"}}};
  const int64_t tiles_along =
      divide_up(layout.along.count() + margin_of(params, layout), params.tile_along);
  const int64_t bands = divide_up(tiles_across, params.band);
  const int64_t band = divide_up(tiles_across, bands);
  KernelLaunch& own = scheduled.launches.emplace_back(
      Launch{.grid = bands * tiles_along * band, .block = params.threads});
  for (const int64_t size : {band, tiles_along}) {
    const divider by(static_cast<u32>(size));
    own.arguments.insert(own.arguments.end(), {size, int64_t{by.multiplier}, int64_t{by.shift}});
  }
  scheduled.read_ahead = {.steps = own.launch.grid.x,
                          .goes_along = params.band >= tiles_across && layout.across.rank() == 1};
}

}  // namespace kiln::schedule
