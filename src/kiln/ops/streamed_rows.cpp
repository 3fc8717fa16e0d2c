#include "kiln/ops/streamed_rows.hpp"

#include "kiln/ops/chunking.hpp"
#include "kiln/ops/declarations.hpp"

namespace kiln::ops {
namespace {

/// About as many threads as the largest devices run at once.
constexpr int64_t device_threads = 262144;

/// What a thread has in flight, of the inputs that come from memory.
constexpr int64_t streamed_bytes = 64;

constexpr int64_t streamed_threads = 256;
constexpr int64_t cluster_threads = 512;
constexpr int64_t rows_for_clusters = 64;
constexpr int64_t max_parts = 1024;
constexpr int64_t column_threads = 256;
constexpr int64_t column_blocks = 512;  // all resident at once, so they end together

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

Plan plan_streamed(const ReductionWork& work) {
  const Layout& layout = work.layout;
  const int64_t rows = layout.across.count();
  // Over several axes, smaller batches of small elements measure faster.
  const int64_t unroll = work.chunks_for(
      layout.along.rank() > 1 && layout.width > 4 ? streamed_bytes / 2 : streamed_bytes);
  const int64_t batches = divide_up(layout.along.count(), layout.width * unroll);

  // With several reads, fewer rows at a time let the later ones hit the cache.
  const bool shares_rows = work.reads() > 1 && work.can_cluster() && rows >= rows_for_clusters;
  const int64_t sharers = shares_rows ? cluster_threads * max_cluster : 1024;
  const int64_t least = work.reads() > 1 ? sharers : streamed_threads;
  const int64_t wanted = std::min(std::max(device_threads / rows, least), batches);

  std::string schedule = "streamed by a block";
  std::string team = "BlockTeam";
  int64_t threads = std::clamp<int64_t>(round_up(wanted, work.target.lanes()), 64, 1024);
  int64_t cluster = 1;
  int64_t parts = 1;
  // A second launch costs about as long as one block takes for a few batches.
  const bool is_brief = batches <= 4 * cluster_threads * max_cluster ||
                        (rows >= 16 && rows * batches <= 4 * device_threads);
  if (wanted > 1024 && work.can_cluster() && (is_brief || shares_rows)) {
    schedule = "streamed by a cluster";
    threads = cluster_threads;
    team = work.cluster_team(threads);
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
  const int64_t unroll = is_narrow && layout.width <= 2 ? 16 : work.chunks_for(streamed_bytes);
  const auto with_down = [&](int64_t rows) {
    return Launch{.grid = divide_up(chunks, column_threads / rows),
                  .block = {column_threads / rows, rows}};
  };

  // A block takes at least a cache line across. More suits memory, but needs more parts to gather.
  const int64_t line =
      std::clamp<int64_t>(power_of_two_from(128 / layout.bytes_in_a_chunk()), 8, 64);
  const int64_t run = chunks >= 1024 && work.reads() == 1 ? std::max<int64_t>(line, 32) : line;
  // Threads that share a column each get a batch of it, or several if that still fills the device.
  const int64_t share = chunks * length >= 8 * unroll * device_threads ? 4 * unroll : unroll;
  const int64_t down = std::min(column_threads / std::min(power_of_two_from(chunks), run),
                                power_of_two_from(length / share / 2 + 1));
  const Launch launch = with_down(down);
  const int64_t batches = length / (down * unroll);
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
