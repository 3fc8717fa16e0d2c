#include "kiln/schedule/reduce/reduce.hpp"

namespace kiln::schedule {
namespace {

/// What a thread has in flight, of the inputs that come from memory.
constexpr int64_t streamed_bytes = 64;

constexpr int64_t streamed_threads = 256;
constexpr int64_t cluster_threads = 512;
constexpr int64_t rows_for_clusters = 64;
constexpr int64_t max_parts = 1024;

}  // namespace

std::optional<StreamedParams> choose_streamed(const ReductionWork& work,
                                              const Preference& preference) {
  const Layout& layout = work.layout;
  const Machine& machine = work.machine;
  const int64_t rows = layout.across.count();
  // Over several axes, smaller batches of small elements measure faster.
  const int64_t unroll = preference.pick(
      "unroll",
      work.chunks_for(layout.along.rank() > 1 && layout.width > 4 ? streamed_bytes / 2
                                                                  : streamed_bytes),
      {1, 2, 4, 8});
  const int64_t batches = divide_up(layout.along.count(), layout.width * unroll);

  // With several reads, fewer rows at a time let the later ones hit the cache.
  const bool rereads = work.passes.reads() > 1;
  const bool shares_rows = rereads && work.can_cluster() && rows >= rows_for_clusters;
  const int64_t sharers = shares_rows ? cluster_threads * machine.max_cluster : 1024;
  const int64_t wanted = std::min(
      std::max(machine.device_threads() / rows, rereads ? sharers : streamed_threads), batches);

  // A second launch costs about as long as one block takes for a few batches.
  const bool is_brief = batches <= 4 * cluster_threads * machine.max_cluster ||
                        (rows >= 16 && rows * batches <= 4 * machine.device_threads());
  // A block for each of several hundred rows would leave the device idle while the last ones end.
  const bool ends_unevenly = rows > 2 * machine.multiprocessors &&
                             rows < 8 * machine.multiprocessors && batches >= 4 * cluster_threads;
  const bool blocks_suffice = !rereads && is_brief && 4 * rows >= 3 * machine.multiprocessors;
  const bool needs_more = wanted > 1024 && !blocks_suffice;
  if (work.can_cluster() &&
      preference.wants("streamed by a cluster",
                       needs_more ? is_brief || shares_rows : ends_unevenly)) {
    const int64_t blocks = std::clamp<int64_t>(
        divide_up(wanted * (wanted > 1024 ? 1 : 2), cluster_threads), 2, machine.max_cluster);
    // Large blocks that come in a few waves leave the device idle while the last ones end.
    const int64_t for_each_sm = divide_up(rows * blocks, machine.multiprocessors);
    const bool has_waves = for_each_sm > 2 && (!rereads || for_each_sm <= 4);
    return StreamedParams{
        preference.pick("threads", has_waves ? streamed_threads : cluster_threads,
                        {256, 512, 1024}),
        unroll, preference.pick("blocks", blocks, {2, 4, machine.max_cluster}), 1,
        preference.pick("batches_ahead", rereads && layout.width > 4 ? 2 : 0, {0, 1, 2, 3})};
  }
  if (preference.wants("split rows", needs_more && batches > 2048)) {
    const int64_t parts = std::clamp<int64_t>(divide_up(wanted, streamed_threads), 2, max_parts);
    return StreamedParams{streamed_threads, unroll, 1,
                          parts * preference.pick("waves", 1, {1, 2, 4})};
  }
  if (!preference.wants("streamed by a block", true)) return std::nullopt;
  // Larger blocks than these would not all be resident, unless the formula is light.
  const int64_t for_each_sm = divide_up(rows, machine.multiprocessors);
  const int64_t most = rereads || for_each_sm <= 2           ? 1024
                       : for_each_sm > 4 && for_each_sm <= 8 ? streamed_threads / 2
                                                             : streamed_threads;
  return StreamedParams{
      preference.pick("threads", std::clamp<int64_t>(round_up(wanted, machine.lanes), 64, most),
                      {64, 128, 256, 512, 1024}),
      unroll};
}

void emit(const StreamedParams& params, const ReductionWork& work, Scheduled& scheduled) {
  const bool is_shared = params.cluster > 1 || params.parts > 1;
  scheduled.name = params.cluster > 1 ? "streamed by a cluster" : "streamed by a block";
  if (params.parts > 1) scheduled.name = "split rows";
  scheduled.instances = {
      {"reduce/streamed",
       {{"team", spell(params.cluster > 1 ? Team::cluster : Team::block, params.threads, work)},
        {"max_threads", is_shared ? params.threads : 1024},
        {"unroll", params.unroll},
        {"batches_ahead", params.batches_ahead},
        {"is_split", params.parts > 1}},
       {"reduce_streamed"}}};
  const int64_t rows = work.layout.across.count();
  const Passes& passes = work.passes;
  const LaunchArgument partials = scheduled.reserve(
      params.parts > 1 ? passes.count * rows * params.parts * passes.state_bytes : 0);
  for (int pass = 0; pass <= (params.parts > 1 ? passes.count : 0); ++pass) {
    scheduled.launches.push_back(
        {{.grid = {rows * params.cluster, pass < passes.reads() ? params.parts : 1},
          .block = params.threads,
          .cluster = params.cluster},
         {LaunchArgument::operands(), partials, params.parts, pass}});
  }
  scheduled.reads = passes.reads();
}

}  // namespace kiln::schedule
