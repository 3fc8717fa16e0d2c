#include "kiln/schedule/reduce/reduce.hpp"
#include "kiln/schedule/staging.hpp"

namespace kiln::schedule {
namespace {

// What a thread holds of the inputs that come from memory.
constexpr int64_t warp_bytes = 32;  // where a warp has the lanes for that
constexpr int64_t max_warp_bytes = 128;
constexpr int64_t held_bytes = 64;
constexpr int64_t cluster_bytes = 128;

constexpr int64_t warp_block_threads = 128;
constexpr int64_t max_warp_block_threads = 256;
constexpr int64_t min_specialized_elements = 1 << 20;
constexpr int64_t min_block_bytes = 6144;
constexpr int64_t min_warp_team = 8;  // 128 bytes, a cache line, for each load
constexpr int64_t held_block_threads = 512;
constexpr int64_t few_rows = 128;

constexpr int64_t staged_threads = 128;
constexpr int64_t staged_elements = 26;  // for each thread
static_assert(staged_threads * staged_elements <= max_staged_elements);
constexpr int64_t longest_staged_run = 13;

/// Each count of chunks is a kernel, so large ones are rounded up.
int64_t few_sizes(int64_t chunks) { return chunks > 4 ? round_up(chunks, 2) : chunks; }

/// Fewer lanes, if those leave fewer slots empty. In a short row, exchanging states is most of the
/// work, and a lane with no chunk does that too.
int64_t without_idle_lanes(const ReductionWork& work, int64_t chunks, int64_t lanes) {
  const auto slots = [&](int64_t team) { return team * few_sizes(divide_up(chunks, team)); };
  for (int64_t fewer = lanes / 2; fewer >= std::max(min_warp_team / 2, work.group_lanes());
       fewer /= 2) {
    if (slots(fewer) < slots(lanes) && slots(fewer) / fewer <= work.chunks_for(max_warp_bytes))
      lanes = fewer;
  }
  return lanes;
}

std::optional<HeldParams> held_by_warp(const ReductionWork& work, int64_t chunks) {
  const int64_t most = work.chunks_for(max_warp_bytes);
  if (chunks > work.machine.lanes * most) return std::nullopt;
  // Each lane repeats the work on edges and between passes, so then there are fewer.
  const bool has_work_for_row =
      work.layout.has_edges() || (work.passes.reads() > 1 && work.layout.large_inputs() == 1);
  int64_t lanes =
      std::min(work.machine.lanes,
               std::max({power_of_two_from(divide_up(
                             chunks, work.chunks_for(has_work_for_row ? held_bytes : warp_bytes))),
                         std::min(min_warp_team, power_of_two_from(chunks)), work.group_lanes(),
                         work.layout.has_edges() ? int64_t{8} : 1}));
  if (work.passes.reads() > 1 && !work.layout.has_edges() && chunks <= work.machine.lanes)
    lanes = without_idle_lanes(work, chunks, lanes);
  const int64_t each = few_sizes(divide_up(chunks, lanes));
  const int64_t rows = std::clamp<int64_t>(
      work.chunks_for(work.layout.chunk_bytes > vector_bytes ? max_warp_bytes : warp_bytes) / each,
      1, 4);
  return HeldParams{Team::warp, warp_block_threads, lanes, each, 1, rows};
}

/// Each lane takes a run of the row. An odd length spreads the runs over the banks of shared
/// memory.
HeldParams staged_for_warps(int64_t length) {
  const int64_t lanes =
      std::max(power_of_two_from(divide_up(length, longest_staged_run)), 2 - length % 2);
  const int64_t each = divide_up(length, lanes) | 1;
  const int64_t rows = std::min<int64_t>(staged_elements / each, 8);
  return {Team::warp, staged_threads, lanes, each, 1, rows, 0, true};
}

std::optional<HeldParams> held_by_block(const ReductionWork& work, int64_t chunks,
                                        int64_t max_threads) {
  const int64_t most = work.chunks_for(held_bytes);
  std::optional<HeldParams> best;
  for (const int64_t each : {most, divide_up(most * 3, 4)}) {
    const HeldParams block{Team::block, max_threads,
                           round_up(divide_up(chunks, each), work.machine.lanes), each};
    if (block.threads <= max_threads && (!best || block.capacity() < best->capacity())) {
      best = block;
    }
  }
  return best;
}

/// Of the sizes that fit, in eighths of `cluster_bytes`, the one that leaves the fewest slots
/// empty.
std::optional<HeldParams> held_by_cluster(const ReductionWork& work, int64_t chunks,
                                          int64_t threads, std::initializer_list<int> sizes,
                                          int64_t min_blocks_per_sm = 0) {
  std::optional<HeldParams> best;
  for (const int eighths : sizes) {
    const int64_t each = divide_up(work.chunks_for(cluster_bytes) * eighths, 8);
    const HeldParams cluster{
        Team::cluster,    threads, threads, each, divide_up(chunks, threads * each), 1,
        min_blocks_per_sm};
    if (cluster.blocks <= work.machine.max_cluster &&
        (!best || cluster.capacity() < best->capacity())) {
      best = cluster;
    }
  }
  return best;
}

/// Few threads spend less on exchanging states, but leave more of each row's latency exposed.
std::optional<HeldParams> held_by_few_threads(const ReductionWork& work, int64_t chunks) {
  if (auto cluster = held_by_cluster(work, chunks, 128, {8, 10})) return cluster;
  auto deep =
      held_by_cluster(work, chunks, 128, {16}, 3);  // cap registers so that 3 blocks fit an SM
  auto wide = held_by_cluster(work, chunks, 256, {10});
  if (deep && (!wide || deep->capacity() <= wide->capacity())) return deep;
  return wide ? wide : held_by_cluster(work, chunks, 256, {14}, 2);
}

std::optional<HeldParams> held_by_any_cluster(const ReductionWork& work, int64_t chunks) {
  if (auto cluster = held_by_cluster(work, chunks, 256, {8, 7, 5})) return cluster;
  return held_by_cluster(work, chunks, 512, {8, 5});
}

/// That take registers: one for each element, not one for a chunk.
bool has_weights(const Layout& layout) {
  for (std::size_t slot = 0; slot < layout.slots(); ++slot) {
    if (layout.operand(slot).role == Role::input && !layout.is_large(slot) &&
        !layout.is_uniform(slot)) {
      return true;
    }
  }
  return false;
}

/// That are loaded and stored for this row alone.
int64_t bytes_of_a_row(const Layout& layout) {
  int64_t bytes = 0;
  for (std::size_t slot = 0; slot < layout.slots(); ++slot) {
    if (layout.is_large(slot) && layout.operand(slot).is_in_memory())
      bytes += layout.along.count() * layout.operand(slot).element_bytes();
  }
  return std::max<int64_t>(bytes, 1);
}

/// With a multiprocessor for each row, the time is a thread's latency, so each gets little work.
bool has_few_rows(const ReductionWork& work) {
  return work.layout.across.count() <= work.machine.multiprocessors;
}

std::optional<HeldParams> best_held(const ReductionWork& work, int64_t chunks) {
  if (has_few_rows(work) && chunks > 2 * work.machine.lanes && chunks <= 2 * held_block_threads) {
    const int64_t each = divide_up(chunks, held_block_threads);
    return HeldParams{Team::block, held_block_threads,
                      round_up(divide_up(chunks, each), work.machine.lanes), each};
  }
  if (auto warp = held_by_warp(work, chunks)) return warp;
  if (work.passes.reads() == 1) return std::nullopt;
  if (auto block = held_by_block(work, chunks, held_block_threads)) return block;
  if (!work.can_cluster()) return held_by_block(work, chunks, 1024);
  if (has_weights(work.layout)) {
    if (auto block = held_by_block(work, chunks, 1024)) return block;
  } else if (work.layout.across.count() >= few_rows) {
    if (auto cluster = held_by_few_threads(work, chunks)) return cluster;
  }
  return held_by_any_cluster(work, chunks);
}

void offer_choices(HeldParams& params, const ReductionWork& work, int64_t chunks,
                   const Preference& preference) {
  const auto pick = [&](const char* name, int64_t planned, std::vector<int64_t> choices,
                        const auto& fits) {
    std::erase_if(choices, [&](int64_t each) { return !fits(each); });
    return preference.pick(name, planned, choices);
  };
  const int64_t lanes = work.machine.lanes;
  if (params.team == Team::warp) {
    const int64_t fewest = std::max(work.group_lanes(), work.layout.has_edges() ? int64_t{8} : 1);
    params.threads = pick("lanes", params.threads, {1, 2, 4, 8, 16, 32}, [&](int64_t each) {
      return each >= fewest && each <= power_of_two_from(chunks) && 8 * each >= chunks;
    });
    params.chunks = few_sizes(divide_up(chunks, params.threads));
    params.rows = preference.pick("rows", params.rows, {1, 2, 4});
    // A device starts at most a block in a nanosecond, in which memory moves about as much.
    const int64_t teams = divide_up(min_block_bytes, params.rows * bytes_of_a_row(work.layout));
    params.max_threads = preference.pick(
        "threads",
        std::clamp<int64_t>(power_of_two_from(teams * params.threads), 64, max_warp_block_threads),
        {64, 128, max_warp_block_threads});
    return;
  }
  if (params.team == Team::cluster)
    params.max_threads = params.threads = pick(
        "threads", params.threads, {128, 256, 512},
        [&](int64_t each) { return each * params.chunks * work.machine.max_cluster >= chunks; });
  const int64_t most_threads =
      params.team == Team::cluster ? params.threads * work.machine.max_cluster : 1024;
  params.chunks = pick("chunks", params.chunks, {1, 2, 3, 4, 6, 8, 12, 16},
                       [&](int64_t each) { return each * most_threads >= chunks; });
  if (params.team == Team::cluster) {
    params.blocks = divide_up(chunks, params.threads * params.chunks);
  } else {
    params.threads = round_up(divide_up(chunks, params.chunks), lanes);
    params.max_threads = params.threads > held_block_threads ? 1024 : held_block_threads;
  }
  params.min_blocks_per_sm = preference.pick(
      "min_blocks_per_sm", params.min_blocks_per_sm,
      {0, 1024 / params.max_threads, 1536 / params.max_threads, 2048 / params.max_threads});
  // Small blocks with several inputs have enough loads in flight by themselves.
  const bool needs_help = work.layout.large_inputs() == 1 || params.team == Team::cluster ||
                          params.threads > held_block_threads / 2;
  params.prefetches =
      preference.pick("prefetch", needs_help && !has_few_rows(work) ? 1 : 0, {0, 1}) != 0;
}

}  // namespace

std::optional<HeldParams> choose_held(const ReductionWork& work, bool is_staged,
                                      const Preference& preference) {
  const int64_t chunks = work.layout.along.count() / work.layout.width;
  if (chunks == 0) return std::nullopt;
  if (is_staged) return staged_for_warps(chunks);
  std::optional<HeldParams> params;
  if (!preference.is_forced()) params = best_held(work, chunks);
  if (preference.schedule == "held by a warp") params = held_by_warp(work, chunks);
  if (preference.schedule == "held by a block") params = held_by_block(work, chunks, 1024);
  if (preference.schedule == "held by a cluster" && work.can_cluster())
    params = held_by_any_cluster(work, chunks);
  if (params) offer_choices(*params, work, chunks, preference);
  return params;
}

void emit(const HeldParams& params, const ReductionWork& work, Scheduled& scheduled) {
  const Layout& layout = work.layout;
  constexpr std::array names = {"held by a warp", "held by a block", "held by a cluster"};
  scheduled.name =
      params.is_staged ? "staged for warps" : names[static_cast<std::size_t>(params.team)];
  const int64_t teams = params.team == Team::warp ? params.max_threads / params.threads : 1;
  scheduled.loads_early = params.team == Team::block && params.chunks <= 2 && has_few_rows(work);
  // Rows of many lengths then share a kernel.
  const bool is_plain_warp = params.team == Team::warp && !params.is_staged;
  const bool has_any_lanes =
      params.team == Team::warp && (params.is_staged || layout.has_edges() || layout.width < 4 ||
                                    layout.region().count() < min_specialized_elements);
  scheduled.instances = {
      {"reduce/held",
       {{"team", spell(params.team, has_any_lanes ? 0 : params.threads, work)},
        {"max_threads", is_plain_warp ? max_warp_block_threads : params.max_threads},
        {"min_blocks_per_sm", params.min_blocks_per_sm},
        {"chunks", params.chunks},
        {"edges", layout.has_edges() ? divide_up(2 * layout.width - 2, params.threads) : 0},
        {"rows", params.rows},
        {"prefetches", params.prefetches},
        {"is_staged", params.is_staged}},
       {"reduce_held"}}};
  const int64_t chunks_ahead = work.machine.bytes_in_flight / layout.bytes_in_a_chunk();
  scheduled.launches = {
      {{.grid = divide_up(layout.across.count(), teams * params.rows) * params.blocks,
        .block = {params.threads, teams},
        .cluster = params.blocks},
       {LaunchArgument::operands(), divide_up(chunks_ahead * layout.width, layout.along.count())}}};
  if (params.team == Team::warp)
    scheduled.read_ahead = {scheduled.launches.front().launch.grid.x, params.is_staged};
}

}  // namespace kiln::schedule
