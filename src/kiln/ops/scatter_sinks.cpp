#include "kiln/ops/scatter_sinks.hpp"

#include <cstdlib>
#include <optional>

namespace kiln::ops {
namespace {

constexpr int64_t atomic_threads = 256;
constexpr int64_t atomic_elements = 8;  // for each thread, in a batch
constexpr int64_t bin_bytes = 32768;
constexpr int64_t cache_bytes = 32768;
constexpr int64_t portable_shared_bytes = 64 << 10;

/// Batches for one block: enough to pay for clearing and flushing its shared memory.
constexpr int64_t bin_rounds = 32;
constexpr int64_t cache_rounds = 8;
constexpr int64_t least_blocks = 512;

/// With more bins, or with queues, a multiprocessor runs this many threads, from start to end.
constexpr int64_t resident_threads = 1024;
constexpr int64_t multiprocessors = 128;
constexpr int64_t least_wide_bin_updates = 1 << 20;
constexpr int64_t least_updates_for_each_bin = 16;

/// Atomics that miss the L2 cache are slower than reading the updates again for each part that
/// fits.
constexpr int64_t window_bytes = 16 << 20;
constexpr int64_t max_windows = 4;

/// Queues pay where atomics would need windows. The most updates bound their workspace.
constexpr int64_t least_queued_span = window_bytes / 4 + 1;
constexpr int64_t least_queued_updates = 6 << 20;
constexpr int64_t max_queued_updates = 1 << 28;
constexpr int64_t least_queues = 256;
constexpr int64_t least_queue_depth = 16;  // a sector of keys
constexpr int64_t max_queue_depth = 32;

/// For each thread that sorts. A batch leaves room in the lines, since some get more than others.
constexpr int64_t sorter_entries = 16;
constexpr int64_t sorter_elements = 14;

/// What every device of the target lets a block have.
int64_t most_shared_bytes(const Target& target) {
  const int capability = target.is_ptx() ? 0 : target.compute_capability();
  return capability == 90 || capability == 100 ? 224 << 10 : portable_shared_bytes;
}

int64_t atomic_unroll(const Layout& layout) {
  return std::min<int64_t>(atomic_elements / layout.width, 4);
}

int64_t cache_slots(const ScatterWork& work, int64_t bytes) {
  return bytes / (2 * (work.layout.needs_wide_index() ? 8 : work.wide_bytes()));  // key and value
}

Sinks in_small_blocks(std::string combining, const Layout& layout, int64_t most_rounds) {
  Sinks sinks{std::move(combining), atomic_threads, atomic_unroll(layout)};
  sinks.rounds = std::clamp<int64_t>(sinks.batches(layout) / least_blocks, 1, most_rounds);
  return sinks;
}

Sinks small_bins(const ScatterWork& work) {
  Sinks sinks = in_small_blocks("bins", work.layout, bin_rounds);
  sinks.slots = bin_bytes / work.wide_bytes();
  sinks.shared_bytes = bin_bytes;
  return sinks;
}

std::optional<Sinks> wide_bins(const ScatterWork& work) {
  const int64_t updates = work.layout.along.count();
  const int64_t bytes = most_shared_bytes(work.target);
  const int64_t windows = divide_up(work.span() * work.wide_bytes(), bytes);
  if (windows > max_windows || updates < least_wide_bin_updates ||
      updates / least_updates_for_each_bin < work.span()) {
    return std::nullopt;
  }
  Sinks sinks{.combining = "bins",
              .threads = resident_threads,
              .unroll = atomic_unroll(work.layout),
              .slots = bytes / work.wide_bytes(),
              .shared_bytes = bytes,
              .windows = windows};
  sinks.rounds = divide_up(sinks.batches(work.layout), multiprocessors / windows);
  return sinks;
}

bool is_worth_queues(const ScatterWork& work) {
  const int64_t updates = work.layout.along.count();
  const int64_t reach = work.output.shape[work.axis] * std::abs(work.output.strides[work.axis]);
  return work.span() >= least_queued_span && reach >= work.span() / 2 &&
         updates >= std::max(least_queued_updates, work.span() / 4) &&
         updates <= max_queued_updates;
}

/// As many queues as let each one's part of the output fit in bins.
std::optional<Sinks> queues_and_cache(const ScatterWork& work) {
  if (work.spec.accumulation == Accumulation::native || !is_worth_queues(work)) return std::nullopt;
  const int64_t shared = most_shared_bytes(work.target);
  const bool is_roomy = shared > portable_shared_bytes;
  const int64_t queues =
      std::max(least_queues, power_of_two_from(divide_up(work.span() * work.wide_bytes(), shared)));
  const int64_t value_bytes = is_roomy ? 64 << 10 : 32 << 10;  // of all the lines
  const int64_t depth = std::min(value_bytes / work.wide_bytes() / queues, max_queue_depth);
  if (depth < least_queue_depth) return std::nullopt;

  const int64_t threads = queues * depth / sorter_entries;
  Sinks sinks{.combining = "queues",
              .threads = threads,
              .unroll = sorter_elements / work.layout.width,
              .slots = cache_slots(work, is_roomy ? cache_bytes : cache_bytes / 4),
              .shared_bytes = queues * depth * (work.wide_bytes() + 2),
              .least_resident = resident_threads / threads,
              .queues = queues,
              .queue_depth = depth};
  sinks.rounds = divide_up(sinks.batches(work.layout), multiprocessors * sinks.least_resident);
  return sinks;
}

Sinks cache_alone(const ScatterWork& work, DType destination) {
  Sinks sinks = in_small_blocks("cache", work.layout, cache_rounds);
  sinks.slots = cache_slots(work, cache_bytes);
  const int64_t windows =
      divide_up(work.span() * static_cast<int64_t>(size_of(destination)), window_bytes);
  if (windows <= max_windows && work.layout.along.count() >= work.span()) sinks.windows = windows;
  return sinks;
}

}  // namespace

bool fits_in_bins(const ScatterWork& work) { return work.span() * work.wide_bytes() <= bin_bytes; }

Sinks choose_sinks(const ScatterWork& work, bool in_slices, DType destination) {
  if (fits_in_bins(work)) return small_bins(work);
  if (in_slices) return in_small_blocks("slices", work.layout, cache_rounds);
  if (const auto bins = wide_bins(work)) return *bins;
  if (const auto queues = queues_and_cache(work)) return *queues;
  return cache_alone(work, destination);
}

}  // namespace kiln::ops
