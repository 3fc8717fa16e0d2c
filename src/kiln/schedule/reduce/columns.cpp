#include "kiln/schedule/reduce/reduce.hpp"

namespace kiln::schedule {
namespace {

constexpr int64_t column_threads = 256;
constexpr int64_t line_bytes = 128;
constexpr int64_t broad_column_run = 32;  // chunks
constexpr int64_t column_bytes = 64;      // in flight, for each thread
constexpr int64_t max_column_batch_bytes = 128;
constexpr int64_t max_heavy_batch_bytes = 96;  // beside more than `max_light_kept_bytes`
constexpr int64_t min_heavy_work = 8;          // instructions for each byte that is loaded
constexpr double min_lane_gain = 1.08;         // for which a block gives up whole cache lines
constexpr double min_wave_fill = 0.9;

/// What a column keeps is in registers, as many times as a chunk is wide.
constexpr int64_t max_column_width = 8;
constexpr int64_t max_light_kept_bytes = 16;
constexpr int64_t max_light_chunk_bytes = 192;
constexpr int max_light_nodes = 48;  // a longer formula also needs registers for its steps

bool is_narrow(const Layout& layout) { return layout.bytes_in_a_chunk() <= 4; }

/// A block takes at least a cache line across.
int64_t chunks_in_a_line(const Layout& layout) {
  return std::clamp<int64_t>(power_of_two_from(line_bytes / layout.bytes_in_a_chunk()), 8, 64);
}

/// More suits memory, as far as the columns lie side by side, but needs more parts to gather.
int64_t broad_run(const Layout& layout) {
  const int64_t columns = layout.along.run_of(layout.largest(Role::input)).second;
  return std::max(chunks_in_a_line(layout),
                  std::min(power_of_two_from(columns / layout.width), broad_column_run));
}

bool starts_on_lines(const Layout& layout) {
  return layout.pitch_of(layout.largest(Role::input), layout.across) % line_bytes == 0;
}

int64_t chunks_in_a_batch(const ReductionWork& work) {
  const Layout& layout = work.layout;
  int64_t batch = is_narrow(layout) && layout.width <= 2
                      ? 16
                      : std::max(work.chunks_for(column_bytes),
                                 std::min<int64_t>(column_bytes / layout.bytes_in_a_chunk(), 8));
  const bool keeps_much = work.passes.kept_bytes > max_light_kept_bytes && layout.width > 2;
  const int64_t room = keeps_much ? max_heavy_batch_bytes : max_column_batch_bytes;
  while (batch > 2 && batch * layout.register_bytes(layout.across) > room)
    batch = divide_up(batch, 2);
  return batch;
}

/// Registers are capped so that all parts are resident, unless states and operands need more.
int64_t threads_that_fit(const ReductionWork& work, int64_t unroll) {
  const Layout& layout = work.layout;
  const int64_t temporaries = 2 * std::max(layout.region().body.nodes.size() - max_light_nodes, 0);
  const int64_t live_bytes = layout.width * work.passes.kept_bytes +
                             unroll * layout.register_bytes(layout.across) + temporaries;
  return live_bytes < 160 ? 1024 : live_bytes <= 224 ? 768 : 512;
}

/// It is work for the cache, which slows a kernel that keeps memory busy by itself.
bool gains_from_prefetch(const ReductionWork& work) {
  const Layout& layout = work.layout;
  const Region& region = layout.region();
  const ByNode<AxisSet> varies = region.variation(region.body.nodes);
  int64_t cost = 0;
  for (const Id id : region.body.needed()) {
    if ((varies[id] & axis_set(region.row)) != 0)
      cost += graph::operation_of(region.body.nodes[id].op).cost;
  }
  return work.passes.reads() == 1 &&
         cost * layout.width >= min_heavy_work * layout.bytes_in_a_chunk();
}

/// How full the rounds are, if `count` things go `size` at a time.
double fill(int64_t count, int64_t size) {
  return static_cast<double>(count) / static_cast<double>(round_up(count, size));
}

/// Near `wanted`, the breadth of a block that leaves the fewest threads idle.
int64_t lanes_near(int64_t wanted, int64_t threads, const ReductionWork& work) {
  const int64_t chunks = std::max<int64_t>(work.layout.along.count() / work.layout.width, 1);
  const int64_t element = work.layout.operand(work.layout.largest(Role::input)).element_bytes();
  const int64_t unit =
      std::lcm(work.fold_chunks(), divide_up(min_column_run, work.layout.width * element));
  const auto used = [&](int64_t lanes) {
    return fill(chunks, lanes) * static_cast<double>(threads - threads % lanes);
  };
  int64_t best = wanted / work.fold_chunks() * work.fold_chunks();
  double to_beat = used(best) * min_lane_gain;
  for (int64_t lanes = std::min({2 * wanted, work.max_lanes(threads), chunks});
       lanes > wanted / 2 || lanes == chunks; --lanes) {
    if ((lanes % unit != 0 && lanes != chunks) || used(lanes) <= to_beat) continue;
    best = lanes;
    to_beat = used(lanes);
  }
  return best;
}

/// The fewest parts that keep the device's `resident` blocks busy to the end of their last wave.
int64_t parts_filling(int64_t resident, int64_t strips, int64_t batches) {
  const int64_t fewest = std::clamp<int64_t>(resident / strips, 1, batches / 2);
  for (int64_t parts = fewest; strips < 2 * resident && parts <= batches / 8; ++parts) {
    if (fill(parts * strips, resident) >= min_wave_fill) return parts;
  }
  return fewest;
}

}  // namespace

void choose_column_chunks(Layout& layout, std::size_t main, const Passes& passes) {
  layout.choose_chunks(main, Edges::none, max_column_width);
  if (passes.kept_bytes > max_light_kept_bytes ||
      layout.register_bytes(layout.across) > max_light_chunk_bytes)
    layout.choose_chunks(main, Edges::none, max_column_width / 2);
}

KernelLaunch column_launch(const Layout& layout, int64_t lanes, int64_t down) {
  return {{.grid = divide_up(layout.along.count() / layout.width, lanes), .block = {lanes, down}}};
}

std::optional<ColumnParams> choose_columns(const ReductionWork& work,
                                           const Preference& preference) {
  const Layout& layout = work.layout;
  const Machine& machine = work.machine;
  const int64_t chunks = layout.along.count() / layout.width;
  const int64_t length = layout.across.count();
  const int64_t line = chunks_in_a_line(layout);
  // With more threads on each column, fewer columns at a time must stay in the cache.
  const bool rereads_whole_columns = work.passes.reads() > 1 && length >= max_column_threads &&
                                     chunks >= 2 * line * machine.multiprocessors;
  const int64_t threads =
      preference.pick("threads", rereads_whole_columns ? max_column_threads : column_threads,
                      {128, 256, max_column_threads});
  const int64_t unroll = preference.pick("unroll", chunks_in_a_batch(work), {2, 4, 8, 16});

  const int64_t bytes = chunks * length * layout.bytes_in_a_chunk();
  const bool one_launch_suffices =
      2 * chunks >= line * machine.multiprocessors && bytes <= machine.cache_bytes;
  const bool keeps_to_line =
      bytes <= 2 * machine.cache_bytes || (rereads_whole_columns && starts_on_lines(layout));
  const int64_t run =
      preference.pick("run", keeps_to_line ? line : broad_run(layout), {2, 4, 8, 16, 32, 64, 128});
  // Threads that share a column each get a batch of it, or several if that still fills the device.
  const int64_t share =
      chunks * length >= 8 * unroll * machine.device_threads() ? 4 * unroll : unroll;
  if (work.fold_chunks() > work.max_lanes(threads)) return std::nullopt;
  const int64_t lanes =
      lanes_near(std::clamp(std::max(std::min(power_of_two_from(chunks), run),
                                     threads / power_of_two_from(length / share / 2 + 1)),
                            work.fold_chunks(), work.max_lanes(threads)),
                 threads, work);
  const int64_t down = threads / lanes;
  const int64_t batches = length / (down * unroll);

  const int64_t resident =
      preference.pick("min_blocks_per_sm", threads_that_fit(work, unroll) / threads,
                      {512 / threads, 768 / threads, 1024 / threads});
  const int64_t blocks = machine.multiprocessors * resident *
                         preference.pick("waves", is_narrow(layout) ? 2 : 1, {1, 2, 3, 4});
  const int64_t parts = batches <= 4 || one_launch_suffices
                            ? 1
                            : parts_filling(blocks, divide_up(chunks, lanes), batches);
  const bool prefetches =
      preference.pick("prefetch", gains_from_prefetch(work) ? 1 : 0, {0, 1}) != 0;
  if (preference.wants("split columns", parts > 1))
    return ColumnParams{threads, unroll, lanes, prefetches, std::max<int64_t>(parts, 2), resident};
  if (!preference.wants("columns", true)) return std::nullopt;
  return ColumnParams{threads, unroll, lanes, prefetches};
}

void emit(const ColumnParams& params, const ReductionWork& work, Scheduled& scheduled) {
  const Passes& passes = work.passes;
  const bool is_split = params.parts > 1;
  scheduled.name = is_split ? "split columns" : "columns";
  scheduled.reads = passes.reads();
  scheduled.instances = {{"reduce/columns",
                          {{"threads", params.threads},
                           {"unroll", params.unroll},
                           {"prefetches", params.prefetches},
                           {"min_blocks_per_sm", params.min_blocks_per_sm},
                           {"is_split", is_split}},
                          {"reduce_columns"}}};

  // A launch that merges the parts gives a few to each thread. They are folded already.
  const Layout& layout = work.layout;
  const int64_t merging_down =
      std::min(layout.width * power_of_two_from(divide_up(params.parts, 4)), params.threads);
  const int64_t group = params.threads / merging_down * layout.width;
  const int64_t states =
      layout.along.count() + round_up(layout.along.count(), group) * params.parts;
  const int64_t pass_bytes = is_split ? round_up(states * passes.state_bytes, vector_bytes) : 0;
  const LaunchArgument workspace = scheduled.reserve(passes.count * pass_bytes);
  for (int64_t stage = 0; stage < (is_split ? passes.count + passes.reads() : 1); ++stage) {
    KernelLaunch& each = scheduled.launches.emplace_back(
        stage % 2 == 0 ? column_launch(layout, params.lanes, params.threads / params.lanes)
                       : column_launch(layout, group / layout.width, merging_down));
    each.launch.grid.y = stage % 2 == 0 ? params.parts : 1;
    each.arguments.insert(each.arguments.end(),
                          {workspace, pass_bytes, params.parts, group, stage});
  }
}

}  // namespace kiln::schedule
