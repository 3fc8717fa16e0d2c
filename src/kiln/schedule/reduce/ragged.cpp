#include <bit>

#include "kiln/schedule/reduce/reduce.hpp"

namespace kiln::schedule {
namespace {

constexpr int64_t ragged_threads = 128;
constexpr int64_t ragged_bytes = 128;  // in flight, for each thread
constexpr int64_t max_ragged_unroll = 8;
constexpr int64_t max_ragged_width = 8;
constexpr int64_t max_ragged_exchange_bytes = 16 << 10;

/// In batches of loads: the most that a block takes.
constexpr int64_t tile_batches = 4;

constexpr int64_t setup_threads = 256;

/// The most that lanes of one warp take. A broad segment is soon worth a whole block.
int64_t short_batches(int64_t lanes, const Passes& passes) {
  if (passes.reads() > 1) return lanes == 1 ? 8 : 4;
  return lanes >= 8 ? divide_up(lanes, 16) : 4;
}

}  // namespace

Scheduled schedule_ragged(const Region& region, const Machine& machine,
                          const Preference& preference) {
  Scheduled scheduled{"ragged rows", Layout(region),
                      preference.is_batch_invariant
                          ? region.body
                          : fuse_squares(share_moments(recognize_variances(region.body)))};
  const Passes passes(region, scheduled.body);
  Layout& layout = scheduled.layout;
  std::vector<int> kept = region.segments->axes;
  const std::vector<int> columns_axes = region.other_axes(region.row, kept);
  kept.insert(kept.end(), columns_axes.begin(), columns_axes.end());
  layout.along = layout.group(kept, std::nullopt);
  layout.across = layout.group(region.row, std::nullopt);
  scheduled.is_by_columns = true;

  // A chunk stays within one segment, and a warp's states must fit in shared memory.
  const int64_t columns = region.count(columns_axes);
  const int64_t threads =
      preference.pick("threads", ragged_threads * (columns == 1 ? 2 : 1), {64, 128, 256});
  const auto most_states = static_cast<int64_t>(std::bit_floor(static_cast<std::uint64_t>(
      max_ragged_exchange_bytes * machine.lanes / threads / passes.state_bytes)));
  const int64_t widest = std::min({columns & -columns, max_ragged_width, most_states});
  layout.choose_chunks(layout.largest(passes.stores_elements ? Role::output : Role::input),
                       Edges::none, widest, preference.is_batch_invariant ? widest : 1);
  const int64_t chunks = columns / layout.width;
  const int64_t lanes =
      std::min({power_of_two_from(chunks), int64_t{32}, most_states / layout.width});
  const int64_t planned = preference.is_batch_invariant
                              ? max_ragged_unroll / 2
                              : std::clamp<int64_t>(ragged_bytes / (passes.reads() > 1 ? 2 : 1) /
                                                        layout.bytes_in_a_chunk(),
                                                    2, max_ragged_unroll);
  const int64_t unroll = preference.pick("unroll", planned, {2, 4, 8, 16});

  // Each segment counts as a few rows, so that empty ones are shared out too.
  const int64_t rows = layout.across.count();
  const int64_t segments = region.count(region.segments->axes);
  const int64_t segment_cost = lanes == 1 ? 4 : 1;
  const int64_t tile_rows =
      threads / lanes * unroll * preference.pick("tile_batches", tile_batches, {2, 4, 8, 16});
  const int64_t tiles = (rows + segments * segment_cost) / tile_rows + 1;
  const int64_t blocks = tiles * divide_up(chunks, lanes);
  scheduled.instances = {
      {"reduce/ragged",
       {{"threads", threads},
        {"column_lanes", lanes},
        {"unroll", unroll},
        {"short_rows",
         machine.lanes / lanes * unroll *
             preference.pick("short_batches", short_batches(lanes, passes), {1, 2, 4, 8, 16})},
        {"tile_rows", tile_rows},
        {"segment_cost", segment_cost},
        {"has_rows", rows > 0}},
       {"reduce_ragged", "find_tiles"}}};

  const LaunchArgument firsts = scheduled.reserve((tiles + 1) * 8);
  const LaunchArgument counters = scheduled.reserve((blocks + 1) * 4);
  const LaunchArgument cut = scheduled.reserve(blocks * 4);
  const LaunchArgument states =
      scheduled.reserve(passes.count > 0 && rows > tile_rows ? (2 + passes.count) * blocks * lanes *
                                                                   layout.width * passes.state_bytes
                                                             : 0);
  scheduled.launches = {
      {{.grid = divide_up(std::max(segments, blocks) + 1, setup_threads), .block = setup_threads},
       {LaunchArgument::operands(), firsts, counters, segments, tiles, blocks},
       1}};
  // Only segments that are longer than a tile need a launch for each pass.
  for (int pass = 0; pass < (rows > tile_rows ? std::max(passes.reads(), 1) : 1); ++pass) {
    scheduled.launches.push_back(
        {{.grid = pass == 0 ? blocks : std::min(blocks, machine.device_threads() / threads * 2),
          .block = threads},
         {LaunchArgument::operands(), firsts, counters, cut, states, segments, columns, blocks,
          pass}});
  }
  if (lanes == 1) scheduled.read_ahead = {.steps = blocks, .gains = true, .percent = 15};
  return scheduled;
}

}  // namespace kiln::schedule
