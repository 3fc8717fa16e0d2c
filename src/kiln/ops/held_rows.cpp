#include "kiln/ops/held_rows.hpp"

#include "kiln/ops/chunking.hpp"
#include "kiln/ops/declarations.hpp"

namespace kiln::ops {
namespace {

// What a thread holds of the inputs that come from memory.
constexpr int64_t warp_bytes = 32;  // where a warp has the lanes for that
constexpr int64_t max_warp_bytes = 80;
constexpr int64_t held_bytes = 64;
constexpr int64_t cluster_bytes = 128;

constexpr int64_t warp_block_threads = 128;
constexpr int64_t least_warp_team = 8;  // 128 bytes, a cache line, for each load
constexpr int64_t held_block_threads = 512;
constexpr int64_t few_rows = 128;

constexpr int64_t staged_threads = 128;
constexpr int64_t staged_elements = 26;  // for each thread
constexpr int64_t longest_staged_run = 13;
constexpr int64_t max_staged_row = 80;  // so a block has a multiple of 16 rows, and starts aligned
constexpr int64_t max_staging_bytes = 40960;

struct Holders {
  std::string schedule;
  std::string team;
  int64_t max_threads;
  int64_t threads;  ///< of the team, in one block
  int64_t chunks;   ///< for each thread
  int64_t blocks = 1;
  int64_t rows = 1;            ///< for each team
  int64_t least_resident = 0;  ///< blocks on a multiprocessor, or 0 to leave it to the compiler

  int64_t capacity() const { return threads * chunks * blocks; }
};

std::optional<Holders> held_by_warp(const ReductionWork& work, int64_t chunks) {
  const int64_t least = std::min(least_warp_team, power_of_two_from(chunks));
  const int64_t most = work.chunks_for(work.reads() > 1 ? max_warp_bytes : held_bytes);
  if (chunks > work.target.lanes() * most) return std::nullopt;
  int64_t lanes = power_of_two_from(divide_up(chunks, work.chunks_for(warp_bytes)));
  lanes = std::max({lanes, least, has_edges(work.layout) ? int64_t{8} : 1});
  lanes = std::min<int64_t>(lanes, work.target.lanes());
  const int64_t each = divide_up(chunks, lanes);
  const int64_t rows = std::clamp<int64_t>(work.chunks_for(warp_bytes) / each, 1, 4);
  return Holders{"held by a warp", "WarpTeam", warp_block_threads, lanes, each, 1, rows};
}

/// Each lane takes a run of the row. An odd length spreads the runs over the banks of shared
/// memory.
Holders staged_for_warps(int64_t length) {
  const int64_t lanes =
      std::max(power_of_two_from(divide_up(length, longest_staged_run)), 2 - length % 2);
  const int64_t each = divide_up(length, lanes) | 1;
  const int64_t rows = std::min<int64_t>(staged_elements / each, 8);
  return {"staged for warps", "WarpTeam", staged_threads, lanes, each, 1, rows};
}

std::optional<Holders> held_by_block(const ReductionWork& work, int64_t chunks,
                                     int64_t max_threads) {
  const int64_t most = work.chunks_for(held_bytes);
  std::optional<Holders> best;
  for (const int64_t each : {most, divide_up(most * 3, 4)}) {
    const Holders block{"held by a block", "BlockTeam", max_threads,
                        round_up(divide_up(chunks, each), work.target.lanes()), each};
    if (block.threads <= max_threads && (!best || block.capacity() < best->capacity())) {
      best = block;
    }
  }
  return best;
}

/// Of the sizes that fit, in eighths of `cluster_bytes`, the one that leaves the fewest slots
/// empty.
std::optional<Holders> held_by_cluster(const ReductionWork& work, int64_t chunks, int64_t threads,
                                       std::initializer_list<int> sizes,
                                       int64_t least_resident = 0) {
  const std::string team = work.cluster_team(threads);
  std::optional<Holders> best;
  for (const int eighths : sizes) {
    const int64_t each = divide_up(work.chunks_for(cluster_bytes) * eighths, 8);
    const int64_t blocks = divide_up(chunks, threads * each);
    const Holders cluster{"held by a cluster", team, threads, threads, each, blocks, 1,
                          least_resident};
    if (cluster.blocks <= max_cluster && (!best || cluster.capacity() < best->capacity())) {
      best = cluster;
    }
  }
  return best;
}

/// Few threads spend less on exchanging states, but leave more of each row's latency exposed.
std::optional<Holders> held_by_few_threads(const ReductionWork& work, int64_t chunks) {
  if (auto cluster = held_by_cluster(work, chunks, 128, {8, 10})) return cluster;
  // In the deepest, some formulas would take every register, and leave room for a block less.
  auto deep = held_by_cluster(work, chunks, 128, {16}, 3);
  auto wide = held_by_cluster(work, chunks, 256, {10});
  if (deep && (!wide || deep->capacity() <= wide->capacity())) return deep;
  return wide ? wide : held_by_cluster(work, chunks, 256, {14}, 2);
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
  if (!work.can_cluster()) return held_by_block(work, chunks, 1024);
  if (has_weights(work.layout)) {
    if (auto block = held_by_block(work, chunks, 1024)) return block;
  } else if (work.layout.across.count() >= few_rows) {
    if (auto cluster = held_by_few_threads(work, chunks)) return cluster;
  }
  if (auto cluster = held_by_cluster(work, chunks, 256, {8, 7, 5})) return cluster;
  return held_by_cluster(work, chunks, 512, {8, 5});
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
        bytes > max_staging_bytes) {
      return {};
    }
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
                              {"least_resident", holders->least_resident},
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

}  // namespace kiln::ops
