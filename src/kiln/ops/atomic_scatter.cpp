#include "kiln/ops/atomic_scatter.hpp"

#include <optional>

#include "kiln/ops/chunking.hpp"
#include "kiln/ops/declarations.hpp"

namespace kiln::ops {
namespace {

constexpr int64_t atomic_threads = 256;
constexpr int64_t atomic_elements = 8;  // for each thread, in a batch
constexpr int64_t bin_bytes = 32768;
constexpr int64_t cache_bytes = 32768;

/// Batches for one block: enough to pay for clearing and flushing its shared memory.
constexpr int64_t bin_rounds = 32;
constexpr int64_t cache_rounds = 8;
constexpr int64_t least_blocks = 512;

/// For more bins, a block takes a whole multiprocessor and its shared memory.
constexpr int64_t wide_bin_threads = 1024;
constexpr int64_t wide_bin_blocks = 128;
constexpr int64_t least_wide_bin_updates = 1 << 20;
constexpr int64_t least_updates_for_each_bin = 16;

/// Atomics that miss the L2 cache are slower than reading the updates again for each part that
/// fits.
constexpr int64_t window_bytes = 16 << 20;
constexpr int64_t max_windows = 4;

int64_t atomic_unroll(const Layout& layout) {
  return std::min<int64_t>(atomic_elements / layout.width, 4);
}

/// How `scatter_atomic` shares out the updates and combines them.
struct Sinks {
  std::string combining;
  int64_t threads;
  int64_t slots;
  int64_t shared_bytes;
  int64_t windows;
  int64_t rounds;  ///< batches for one block
};

/// What every device of the target lets a block have.
int64_t most_shared_bytes(const Target& target) {
  const int capability = target.is_ptx() ? 0 : target.compute_capability();
  return capability == 90 || capability == 100 ? 224 << 10 : 64 << 10;
}

int64_t batch_count(const Layout& layout, int64_t threads) {
  return divide_up(layout.along.count(), threads * atomic_unroll(layout) * layout.width);
}

std::optional<Sinks> wide_bins(const ScatterWork& work) {
  const int64_t updates = work.layout.along.count();
  const int64_t bytes = most_shared_bytes(work.target);
  const int64_t windows = divide_up(work.span() * work.wide_bytes(), bytes);
  if (windows > max_windows || updates < least_wide_bin_updates ||
      updates / least_updates_for_each_bin < work.span()) {
    return std::nullopt;
  }
  const int64_t rounds =
      divide_up(batch_count(work.layout, wide_bin_threads), wide_bin_blocks / windows);
  return Sinks{"bins", wide_bin_threads, bytes / work.wide_bytes(), bytes, windows, rounds};
}

int64_t cache_windows(const ScatterWork& work, DType destination) {
  const int64_t windows =
      divide_up(work.span() * static_cast<int64_t>(size_of(destination)), window_bytes);
  const bool pays = windows <= max_windows && work.layout.along.count() >= work.span();
  return pays ? windows : 1;
}

Sinks choose_sinks(const ScatterWork& work, bool in_slices, DType destination) {
  const auto rounds = [&](int64_t most) {
    return std::clamp<int64_t>(batch_count(work.layout, atomic_threads) / least_blocks, 1, most);
  };
  if (fits_in_bins(work)) {
    return {"bins", atomic_threads,    bin_bytes / work.wide_bytes(), bin_bytes,
            1,      rounds(bin_rounds)};
  }
  if (in_slices) return {"slices", atomic_threads, 0, 0, 1, rounds(cache_rounds)};
  if (const auto bins = wide_bins(work)) return *bins;
  const int64_t widest = work.layout.needs_wide_index() ? 8 : work.wide_bytes();  // key or value
  // With several windows, few of a block's keys are its own, and the cache costs more for each.
  const int64_t windows = cache_windows(work, destination);
  const int64_t shrink = windows > 1 ? 2 : 1;
  const int64_t bytes = cache_bytes / shrink;
  const int64_t slots = bytes / (2 * widest);
  return {"cache", atomic_threads, slots, bytes, windows, rounds(cache_rounds / shrink)};
}

}  // namespace

bool fits_in_bins(const ScatterWork& work) { return work.span() * work.wide_bytes() <= bin_bytes; }

Plan plan_atomic(const ScatterWork& work, bool through_floats) {
  Layout& layout = work.layout;
  const std::size_t input = layout.largest(OperandLayout::Role::input);
  layout.along = layout.group(other_axes(layout.shape, {}), input);
  layout.across = layout.group({}, input);

  choose_chunks(layout, work.output_slot(), Edges::none, work.max_slice_width());
  const bool in_slices = !fits_in_bins(work) && work.spec.reducer == Reducer::sum &&
                         layout.width > 1 &&
                         layout.operands[ScatterWork::index_slot].access == Access::same;
  if (!in_slices) choose_chunks(layout, input, Edges::at_the_end, atomic_elements);

  const DType destination = through_floats ? DType::f32 : work.output.dtype;
  const Sinks sinks = choose_sinks(work, in_slices, destination);
  Request request = request_for("scatter_atomic", layout.formula,
                                {{"formula", work.formula()},
                                 {"combining", "Combining::" + sinks.combining},
                                 {"threads", sinks.threads},
                                 {"width", layout.width},
                                 {"unroll", atomic_unroll(layout)},
                                 {"slots", sinks.slots},
                                 {"is_dense", work.span() == element_count(work.output.shape)},
                                 {"destination", destination}});
  request.kernels = {"kiln::ops::scatter_round"};

  Plan plan{.schedule = "atomics, " + sinks.combining + (through_floats ? ", through f32" : ""),
            .layout = layout.words()};
  const Stage::Argument image = plan.reserve(through_floats ? work.span() * 4 : 0);
  plan.zeroed_bytes = plan.workspace_bytes;
  plan.add(
      {request,
       {.grid = {divide_up(batch_count(layout, sinks.threads), sinks.rounds), sinks.windows},
        .block = sinks.threads,
        .shared_bytes = static_cast<std::size_t>(sinks.shared_bytes)},
       {Stage::Argument::layout(), image, work.span(), work.lowest(), work.output.shape[work.axis],
        work.output.strides[work.axis], sinks.rounds, divide_up(work.span(), sinks.windows)}});
  if (through_floats && work.span() > 0) {
    plan.add({request,
              {.grid = divide_up(work.span(), sinks.threads * 8), .block = sinks.threads},
              {Stage::Argument::layout(), image, work.span(), work.lowest()},
              "kiln::ops::scatter_round"});
  }
  return plan;
}

}  // namespace kiln::ops
