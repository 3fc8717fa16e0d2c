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
constexpr int64_t cluster_threads = 256;
constexpr int64_t cluster_bytes = 128;
constexpr int64_t max_cluster = 8;  // the most that every device with clusters takes
constexpr int max_cluster_state_bytes = 64;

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
  return std::clamp<int64_t>(chunks, bytes / 32, layout.width == 1 ? 8 : bytes / 16);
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

  int64_t capacity() const { return threads * chunks * blocks; }
};

std::optional<Holders> held_by_warp(const ReductionWork& work, int64_t chunks) {
  const int64_t least = std::min(least_warp_team, power_of_two_from(chunks));
  if (chunks > work.target.lanes() * chunks_for(work.layout, held_bytes)) return std::nullopt;
  int64_t lanes = power_of_two_from(divide_up(chunks, chunks_for(work.layout, warp_bytes)));
  lanes = std::max({lanes, least, has_edges(work.layout) ? int64_t{8} : 1});
  lanes = std::min<int64_t>(lanes, work.target.lanes());
  return Holders{"held by a warp", "WarpTeam", warp_block_threads, lanes, divide_up(chunks, lanes)};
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

/// Of those that fit, the one that leaves the fewest slots empty.
std::optional<Holders> held_by_cluster(const ReductionWork& work, int64_t chunks, int64_t threads) {
  const int64_t most = chunks_for(work.layout, cluster_bytes);
  std::optional<Holders> best;
  for (const int64_t each : {most, most * 3 / 4, most * 5 / 8, most / 2}) {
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

std::optional<Holders> choose_holders(const ReductionWork& work) {
  const int64_t chunks = work.layout.along.count() / work.layout.width;
  if (chunks == 0) return std::nullopt;
  if (auto warp = held_by_warp(work, chunks)) return warp;
  if (work.reads() == 1) return std::nullopt;
  if (auto block = held_by_block(work, chunks, held_block_threads)) return block;
  if (!can_cluster(work)) return held_by_block(work, chunks, 1024);
  if (auto cluster = held_by_cluster(work, chunks, cluster_threads)) return cluster;
  return held_by_cluster(work, chunks, 512);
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

std::optional<Plan> plan_held(const ReductionWork& work) {
  const std::optional<Holders> holders = choose_holders(work);
  if (!holders) return std::nullopt;
  const Layout& layout = work.layout;
  const bool in_warp = holders->team == "WarpTeam";
  const int64_t teams = in_warp ? warp_block_threads / holders->threads : 1;
  const int64_t rows =
      in_warp ? std::clamp<int64_t>(chunks_for(layout, warp_bytes) / holders->chunks, 1, 4) : 1;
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
                              {"rows", rows}}),
      .launch = {.grid = divide_up(layout.across.count(), teams * rows) * holders->blocks,
                 .block = {holders->threads, teams},
                 .cluster = holders->blocks}};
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
  const int64_t unroll = chunks_for(layout, column_bytes);

  // Threads that share a column each get at least a batch of it.
  const int64_t down = std::min(column_threads / std::min(power_of_two_from(chunks), column_run),
                                power_of_two_from(length / unroll / 2 + 1));
  const int64_t blocks = divide_up(chunks, column_threads / down);
  const int64_t batches = length / (down * unroll);
  const int64_t parts =
      batches <= 4 ? 1 : std::clamp<int64_t>(column_blocks / blocks, 1, batches / 2);

  const Stage stage{.request = request_for("reduction_columns", layout.formula,
                                           {{"formula", work.formula},
                                            {"threads", column_threads},
                                            {"width", layout.width},
                                            {"unroll", unroll},
                                            {"is_split", parts > 1}}),
                    .launch = {.grid = blocks, .block = {column_threads / down, down}}};
  return in_parts(parts > 1 ? "split columns" : "columns", work, stage, layout.along.count(),
                  parts);
}

}  // namespace kiln::ops
