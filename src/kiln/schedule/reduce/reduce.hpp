#pragma once

#include <numeric>

#include "kiln/schedule/reduce/passes.hpp"
#include "kiln/schedule/schedule.hpp"

// Kernels that reduce rows, in one pass or several.

namespace kiln::schedule {

std::optional<Scheduled> schedule_reduction(const Region& region, const Machine& machine,
                                            const Preference& preference);

/// Each is the only schedule for its kind of region.
Scheduled schedule_ragged(const Region& region, const Machine& machine,
                          const Preference& preference);
Scheduled schedule_column_totals(const Region& region, const Machine& machine);

/// For short columns with a transposed output. It never declines groups that cross the rows.
std::optional<Scheduled> schedule_blocks(const Region& region, const Machine& machine,
                                         const Preference& preference);

/// What the schedules need to know of a reduction, once its chunks are chosen.
struct ReductionWork {
  const Layout& layout;
  const Machine& machine;
  const Passes& passes;
  int64_t fold = 1;  ///< how many neighbouring columns a block must have together

  /// How many chunks make about `bytes`, within what registers and the compile time allow.
  int64_t chunks_for(int64_t bytes) const {
    const int64_t most = layout.width == 1 ? 8 : bytes / std::max<int64_t>(16, 2 * layout.width);
    return std::clamp(bytes / layout.bytes_in_a_chunk(), bytes / 32, most);
  }

  bool can_cluster() const { return machine.max_cluster > 1 && passes.state_bytes <= 64; }

  /// The fewest chunks that are whole folds, and the most whose states a block of `threads` can
  /// fold.
  int64_t fold_chunks() const { return fold / std::gcd(fold, layout.width); }
  int64_t max_lanes(int64_t threads) const {
    if (fold == 1) return threads;
    return std::min(threads, threads * ops::exchange_bytes / (layout.width * passes.state_bytes));
  }

  /// The lanes that hold one group.
  int64_t group_lanes() const {
    return std::max<int64_t>(layout.region().count(layout.region().group) / layout.width, 1);
  }
};

/// The threads that share a row: see <kiln/device/ops/teams.h>.
enum class Team { warp, block, cluster };

std::string spell(Team team, int64_t threads, const ReductionWork& work);

/// Rows that stay in registers.
struct HeldParams {
  Team team;
  int64_t max_threads;  ///< of a block
  int64_t threads;      ///< of the team, in one block
  int64_t chunks;       ///< for each thread
  int64_t blocks = 1;
  int64_t rows = 1;               ///< for each team
  int64_t min_blocks_per_sm = 0;  ///< or 0 to leave it to the compiler
  bool is_staged = false;
  bool prefetches = false;

  int64_t capacity() const { return threads * chunks * blocks; }
};

/// Declines if a row does not fit in registers, or gains nothing from staying there.
std::optional<HeldParams> choose_held(const ReductionWork& work, bool is_staged,
                                      const Preference& preference);
void emit(const HeldParams& params, const ReductionWork& work, Scheduled& scheduled);

/// Rows that are read once for each pass.
struct StreamedParams {
  int64_t threads;
  int64_t unroll;
  int64_t cluster = 1;
  int64_t parts = 1;  ///< blocks that share a row with no cluster
  int64_t batches_ahead = 0;
};

std::optional<StreamedParams> choose_streamed(const ReductionWork& work,
                                              const Preference& preference);
void emit(const StreamedParams& params, const ReductionWork& work, Scheduled& scheduled);

/// Here the layout's chunks run along the axes that are kept.
struct ColumnParams {
  int64_t threads;
  int64_t unroll;
  int64_t lanes;  ///< chunks side by side in a block
  bool prefetches;
  int64_t parts = 1;
  int64_t min_blocks_per_sm = 0;  ///< or 0 to leave it to the compiler
};

/// As wide as the registers allow.
void choose_column_chunks(Layout& layout, std::size_t main, const Passes& passes);

std::optional<ColumnParams> choose_columns(const ReductionWork& work, const Preference& preference);
void emit(const ColumnParams& params, const ReductionWork& work, Scheduled& scheduled);

/// Blocks of `lanes` chunks side by side, in which `down` threads share each.
KernelLaunch column_launch(const Layout& layout, int64_t lanes, int64_t down);

/// The exchange of a block's states must fit in static shared memory.
constexpr int64_t max_column_threads = 512;
constexpr int64_t min_column_run = 64;  // bytes side by side; less wastes DRAM bursts

/// Columns that stay in registers.
struct HeldColumnParams {
  int64_t threads;
  int64_t down;
  int64_t unroll;  ///< chunks for each thread
};

void choose_held_column_chunks(Layout& layout, std::size_t main, std::size_t input,
                               const Passes& passes);

std::optional<HeldColumnParams> choose_held_columns(const ReductionWork& work,
                                                    const Preference& preference);
void emit(const HeldColumnParams& params, const ReductionWork& work, Scheduled& scheduled);

}  // namespace kiln::schedule
