#include "kiln/ops/reduction_schedules.hpp"

#include <fmt/format.h>

#include "kiln/ops/chunking.hpp"
#include "kiln/ops/declarations.hpp"

// No choice here depends on the device's size, so a cache warmed without a GPU hits on any, and all
// devices of a target give the same bits.

namespace kiln::ops {
namespace {

/// About as many threads as the largest devices run at once.
constexpr int64_t device_threads = 262144;

/// What a thread has in flight or holds, of the inputs that come from memory.
constexpr int64_t held_bytes = 64;
constexpr int64_t streamed_bytes = 64;
constexpr int64_t column_bytes = 64;

constexpr int64_t warp_bytes = 32;  // where a warp has the lanes for that
constexpr int64_t warp_block_threads = 128;
constexpr int64_t least_warp_team = 8;  // 128 bytes, a cache line, for each load
constexpr int64_t held_block_threads = 512;
constexpr int64_t cluster_bytes = 128;
constexpr int64_t few_rows = 128;
constexpr int64_t max_cluster = 8;  // the most that every device with clusters takes
constexpr int max_cluster_state_bytes = 64;

constexpr int64_t staged_threads = 128;
constexpr int64_t staged_elements = 26;  // for each thread
constexpr int64_t longest_staged_run = 13;
constexpr int64_t max_staged_row = 80;  // so a block has a multiple of 16 rows, and starts aligned
constexpr int64_t max_staging_bytes = 40960;

constexpr int64_t streamed_threads = 256;
constexpr int64_t max_parts = 1024;
constexpr int64_t column_threads = 256;
constexpr int64_t column_run = 32;
constexpr int64_t column_blocks =
    512;  // few enough to be resident at once, so that all end together

/// How many chunks make `bytes`. A large formula may have a lot in a chunk, and single elements
/// little.
int64_t chunks_for(const Layout& layout, int64_t bytes) {
  const int64_t chunks = bytes / layout.bytes_in_a_chunk();
  return std::clamp<int64_t>(chunks, std::min<int64_t>(bytes / 32, 8),
                             layout.width == 1 ? 8 : bytes / std::max(16, 2 * layout.width));
}

bool can_cluster(const ReductionWork& work) {
  return work.target.has_clusters() && work.state_bytes <= max_cluster_state_bytes;
}

std::string cluster_team(const ReductionWork& work, int64_t threads) {
  return fmt::format("ClusterTeam<{}, {}>", threads, work.state_bytes);
}

struct Holders {
  std::string schedule;
  std::string team;
  int64_t max_threads;
  int64_t threads;  ///< of the team, in one block
  int64_t chunks;   ///< for each thread
  int64_t blocks = 1;
  int64_t rows = 1;  ///< for each team

  int64_t capacity() const { return threads * chunks * blocks; }
};

std::optional<Holders> held_by_warp(const ReductionWork& work, int64_t chunks) {
  const int64_t least = std::min(least_warp_team, power_of_two_from(chunks));
  if (chunks > work.target.lanes() * chunks_for(work.layout, held_bytes)) return std::nullopt;
  int64_t lanes = power_of_two_from(divide_up(chunks, chunks_for(work.layout, warp_bytes)));
  lanes = std::max({lanes, least, has_edges(work.layout) ? int64_t{8} : 1});
  lanes = std::min<int64_t>(lanes, work.target.lanes());
  const int64_t each = divide_up(chunks, lanes);
  const int64_t rows = std::clamp<int64_t>(chunks_for(work.layout, warp_bytes) / each, 1, 4);
  return Holders{"held by a warp", "WarpTeam", warp_block_threads, lanes, each, 1, rows};
}

/// Each lane takes a run of the row. An odd length spreads the runs over the banks of shared
/// memory.
Holders staged_for_warps(int64_t length) {
  const int64_t lanes =
      std::max(power_of_two_from(divide_up(length, longest_staged_run)), 2 - length % 2);
  const int64_t each = divide_up(length, lanes) | 1;
  return {"staged for warps",
          "WarpTeam",
          staged_threads,
          lanes,
          each,
          1,
          std::min<int64_t>(staged_elements / each, 8)};
}

std::optional<Holders> held_by_block(const ReductionWork& work, int64_t chunks,
                                     int64_t max_threads) {
  const int64_t most = chunks_for(work.layout, held_bytes);
  std::optional<Holders> best;
  for (const int64_t each : {most, divide_up(most * 3, 4)}) {
    const Holders block{"held by a block", "BlockTeam", max_threads,
                        round_up(divide_up(chunks, each), work.target.lanes()), each};
    if (block.threads <= max_threads && (!best || block.capacity() < best->capacity()))
      best = block;
  }
  return best;
}

/// Of the sizes that fit, in eighths of `cluster_bytes`, the one that leaves the fewest slots
/// empty.
std::optional<Holders> held_by_cluster(const ReductionWork& work, int64_t chunks, int64_t threads,
                                       std::initializer_list<int> sizes) {
  std::optional<Holders> best;
  for (const int eighths : sizes) {
    const int64_t each = divide_up(chunks_for(work.layout, cluster_bytes) * eighths, 8);
    const Holders cluster{"held by a cluster",
                          cluster_team(work, threads),
                          threads,
                          threads,
                          each,
                          divide_up(chunks, threads * each)};
    if (cluster.blocks <= max_cluster && (!best || cluster.capacity() < best->capacity()))
      best = cluster;
  }
  return best;
}

bool has_weights(const Layout& layout) {
  for (std::size_t slot = 0; slot < layout.formula.inputs.size(); ++slot) {
    if (!layout.is_large(slot) && layout.along.step_of(slot) != Step::none) return true;
  }
  return false;
}

std::optional<Holders> choose_holders(const ReductionWork& work) {
  const int64_t chunks = work.layout.along.count() / work.layout.width;
  if (chunks == 0) return std::nullopt;
  if (!work.staged.empty()) return staged_for_warps(chunks);
  if (auto warp = held_by_warp(work, chunks)) return warp;
  if (work.reads() == 1) return std::nullopt;
  if (auto block = held_by_block(work, chunks, held_block_threads)) return block;
  if (!can_cluster(work)) return held_by_block(work, chunks, 1024);
  // Few threads spend less on exchanging states, but leave more of each row's latency exposed.
  if (work.layout.across.count() >= few_rows && !has_weights(work.layout)) {
    if (auto cluster = held_by_cluster(work, chunks, 128, {10})) return cluster;
  }
  if (auto cluster = held_by_cluster(work, chunks, 256, {8, 7, 5})) return cluster;
  return held_by_cluster(work, chunks, 512, {8, 5});
}

/// One launch; or, with several parts, one for each pass and one more.
Plan in_parts(std::string schedule, const ReductionWork& work, Stage stage, int64_t rows,
              int64_t parts) {
  Plan plan{.schedule = std::move(schedule), .layout = work.layout.words()};
  const Stage::Argument partials =
      plan.reserve(parts > 1 ? work.passes * rows * parts * work.state_bytes : 0);
  for (int launch = 0; launch <= (parts > 1 ? work.passes : 0); ++launch) {
    stage.launch.grid.y = launch < work.passes || work.stores_elements ? parts : 1;
    stage.arguments = {Stage::Argument::layout(), partials, parts, launch};
    plan.add(stage);
  }
  return plan;
}

}  // namespace

std::vector<std::size_t> slots_to_stage(const Layout& layout) {
  const int64_t length = layout.along.count();
  const bool is_vectorised = !has_edges(layout) && layout.width > 2;
  const bool is_small = layout.along.rank() == 1 && length > 1 && length <= max_staged_row;
  if (is_vectorised || !is_small || layout.across.rank() > 1) return {};
  std::vector<std::size_t> slots;
  int64_t bytes = 0;
  for (std::size_t slot = 0; slot < layout.operands.size(); ++slot) {
    if (!layout.is_large(slot)) continue;
    const int64_t size = layout.operands[slot].element_bytes();
    const bool is_dense = layout.along.step_of(slot) == Step::unit &&
                          layout.across.axes.front().strides[slot] == length;
    bytes += staged_threads * staged_elements * size;
    if (!is_dense || !is_aligned(layout, slot, {}, vector_bytes / size) ||
        bytes > max_staging_bytes)
      return {};
    slots.push_back(slot);
  }
  return slots;
}

std::optional<Plan> plan_held(const ReductionWork& work) {
  const std::optional<Holders> holders = choose_holders(work);
  if (!holders) return std::nullopt;
  const Layout& layout = work.layout;
  const int64_t teams = holders->team == "WarpTeam" ? holders->max_threads / holders->threads : 1;
  std::vector<std::string> staged;
  staged.reserve(work.staged.size());
  for (const std::size_t slot : work.staged) staged.push_back(operand_type(layout, slot));
  const int64_t edges = has_edges(layout) ? divide_up(2 * layout.width - 2, holders->threads) : 0;
  const Stage stage{
      .request = request_for("reduction_held", layout.formula,
                             {{"formula", work.formula},
                              {"team", holders->team},
                              {"lead", lead_type(layout)},
                              {"max_threads", holders->max_threads},
                              {"width", layout.width},
                              {"chunks", holders->chunks},
                              {"edges", edges},
                              {"rows", holders->rows},
                              {"is_staged", !staged.empty()},
                              {"staged", staged}}),
      .launch = {.grid = divide_up(layout.across.count(), teams * holders->rows) * holders->blocks,
                 .block = {holders->threads, teams},
                 .cluster = holders->blocks},
      .arguments = {Stage::Argument::layout(),
                    divide_up(layout.prefetch_distance() * layout.width, layout.along.count())}};
  return Plan{.schedule = holders->schedule, .stages = {stage}, .layout = layout.words()};
}

Plan plan_streamed(const ReductionWork& work) {
  const Layout& layout = work.layout;
  const int64_t rows = layout.across.count();
  const int64_t unroll = chunks_for(layout, streamed_bytes);
  const int64_t batches = divide_up(layout.along.count(), layout.width * unroll);

  // With several reads, fewer rows at a time let the later ones hit the cache.
  const int64_t least = work.reads() > 1 ? 1024 : streamed_threads;
  const int64_t wanted = std::min(std::max(device_threads / rows, least), batches);

  std::string schedule = "streamed by a block";
  std::string team = "BlockTeam";
  int64_t threads = std::clamp<int64_t>(round_up(wanted, work.target.lanes()), 64, 1024);
  int64_t cluster = 1;
  int64_t parts = 1;
  // A second launch costs about as long as one block takes for a few batches.
  const bool is_brief =
      batches <= 4 * 512 * max_cluster || (rows >= 16 && rows * batches <= 4 * device_threads);
  if (wanted > 1024 && can_cluster(work) && is_brief) {
    schedule = "streamed by a cluster";
    threads = 512;
    team = cluster_team(work, threads);
    cluster = std::min(divide_up(wanted, threads), max_cluster);
  } else if (wanted > 1024 && batches > 2048) {
    schedule = "split rows";
    threads = streamed_threads;
    parts = std::min(divide_up(wanted, threads), max_parts);
  }

  const Stage stage{
      .request = request_for("reduction_streamed", layout.formula,
                             {{"formula", work.formula},
                              {"team", team},
                              {"lead", lead_type(layout)},
                              {"max_threads", cluster > 1 || parts > 1 ? threads : 1024},
                              {"width", layout.width},
                              {"unroll", unroll},
                              {"is_split", parts > 1}}),
      .launch = {.grid = rows * cluster, .block = threads, .cluster = cluster}};
  return in_parts(schedule, work, stage, rows, parts);
}

Plan plan_columns(const ReductionWork& work) {
  const Layout& layout = work.layout;
  const int64_t chunks = layout.along.count() / layout.width;
  const int64_t length = layout.across.count();
  const bool is_narrow = layout.bytes_in_a_chunk() <= 4;
  const int64_t unroll = is_narrow && layout.width <= 2 ? 16 : chunks_for(layout, column_bytes);
  const auto with_down = [&](int64_t down) {
    return Launch{.grid = divide_up(chunks, column_threads / down),
                  .block = {column_threads / down, down}};
  };

  // A block takes at least a cache line across. More suits memory, but needs more parts to gather.
  const int64_t line =
      std::clamp<int64_t>(power_of_two_from(128 / layout.bytes_in_a_chunk()), 8, 64);
  const int64_t run = chunks >= 1024 && work.reads() == 1 ? std::max<int64_t>(line, 32) : line;
  // Threads that share a column each get at least a batch of it.
  const Launch launch =
      with_down(std::min(column_threads / std::min(power_of_two_from(chunks), run),
                         power_of_two_from(length / unroll / 2 + 1)));
  const int64_t batches = length / (launch.block.y * unroll);
  const int64_t blocks = is_narrow ? 2 * column_blocks : column_blocks;
  const int64_t parts =
      batches <= 4 ? 1 : std::clamp<int64_t>(blocks / launch.grid.x, 1, batches / 2);

  const Stage stage{.request = request_for("reduction_columns", layout.formula,
                                           {{"formula", work.formula},
                                            {"threads", column_threads},
                                            {"width", layout.width},
                                            {"unroll", unroll},
                                            {"is_split", parts > 1}}),
                    .launch = launch};
  Plan plan =
      in_parts(parts > 1 ? "split columns" : "columns", work, stage, layout.along.count(), parts);
  if (parts > 1 && !work.stores_elements) {  // the last launch only gathers, two parts to a thread
    plan.stages.back().launch = with_down(std::min(power_of_two_from(parts / 2), column_threads));
    plan.stages.back().launch.overlap_prior = true;
  }
  return plan;
}

}  // namespace kiln::ops
