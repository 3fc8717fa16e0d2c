#include "kiln/ops/scatter_schedules.hpp"

#include <bit>
#include <numeric>

#include "kiln/ops/chunking.hpp"
#include "kiln/ops/declarations.hpp"
#include "kiln/ops/overlap.hpp"
#include "kiln/ops/reducer_facts.hpp"

namespace kiln::ops {
namespace {

using Argument = Stage::Argument;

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

constexpr int64_t grouped_threads = 128;
constexpr int64_t grouped_unroll = 2;
constexpr int block_bits = 4;

constexpr int digit_bits = 8;
constexpr int64_t keys_per_thread = 4;

int64_t wide_bytes(const ScatterWork& work) {
  return std::max<int64_t>(4, static_cast<int64_t>(size_of(work.output.dtype)));
}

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
  const int64_t windows = divide_up(work.span() * wide_bytes(work), bytes);
  if (windows > max_windows || updates < least_wide_bin_updates ||
      updates / least_updates_for_each_bin < work.span()) {
    return std::nullopt;
  }
  const int64_t rounds =
      divide_up(batch_count(work.layout, wide_bin_threads), wide_bin_blocks / windows);
  return Sinks{"bins", wide_bin_threads, bytes / wide_bytes(work), bytes, windows, rounds};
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
    return {"bins", atomic_threads, bin_bytes / wide_bytes(work), bin_bytes, 1, rounds(bin_rounds)};
  }
  if (in_slices) return {"slices", atomic_threads, 0, 0, 1, rounds(cache_rounds)};
  if (const auto bins = wide_bins(work)) return *bins;
  const int64_t widest = work.layout.needs_wide_index() ? 8 : wide_bytes(work);  // key or value
  // With several windows, few of a block's keys are its own, and the cache costs more for each.
  const int64_t windows = cache_windows(work, destination);
  const int64_t shrink = windows > 1 ? 2 : 1;
  const int64_t bytes = cache_bytes / shrink;
  return {"cache", atomic_threads, bytes / (2 * widest),
          bytes,   windows,        rounds(cache_rounds / shrink)};
}

struct Pairs {
  Argument keys;
  Argument items;
};

/// Adds the stages that sort `count` pairs with keys up to `largest`. Returns where they end up.
Pairs add_sort(Plan& plan, Pairs pairs, int64_t count, int64_t largest, DType key) {
  constexpr int64_t digits = 1 << digit_bits;
  const auto key_bytes = static_cast<int64_t>(size_of(key));
  const int64_t tiles = divide_up(count, digits * keys_per_thread);
  Pairs spare{plan.reserve(count * key_bytes), plan.reserve(count * key_bytes)};
  const Argument counts = plan.reserve(digits * tiles * key_bytes);
  const Argument totals = plan.reserve(digits * key_bytes);
  const Request request{
      .source = Template::builtin("radix_sort.cu"),
      .values = {{"key", key}, {"digit_bits", digit_bits}, {"keys_per_thread", keys_per_thread}},
      .kernels = {"kiln::ops::radix_count", "kiln::ops::radix_offsets", "kiln::ops::radix_move"}};

  const Launch for_tiles{.grid = tiles, .block = digits};
  for (int64_t shift = 0; shift < 64 && largest >> shift != 0; shift += digit_bits) {
    plan.add({request, for_tiles, {pairs.keys, counts, count, shift}, "kiln::ops::radix_count"});
    plan.add({request,
              {.grid = digits, .block = digits},
              {counts, totals, tiles},
              "kiln::ops::radix_offsets"});
    plan.add({request,
              for_tiles,
              {pairs.keys, pairs.items, spare.keys, spare.items, counts, totals, count, shift},
              "kiln::ops::radix_move"});
    std::swap(pairs, spare);
  }
  return pairs;
}

/// The offsets of the slices in the output are `lowest + key * unit`, with keys below `count`.
struct KeyRange {
  int64_t lowest = 0;
  int64_t unit = 0;
  int64_t count = 0;
};

KeyRange key_range(const ScatterWork& work) {
  KeyRange range;
  int64_t reach = 0;
  for (const int axis : work.item_axes()) {
    const int64_t size = axis == work.axis ? work.output.shape[axis] : work.layout.shape[axis];
    if (size < 2) continue;
    const int64_t stride = work.output.strides[axis];
    range.lowest += std::min<int64_t>(stride, 0) * (size - 1);
    range.unit = std::gcd(range.unit, stride);
    reach += std::abs(stride) * (size - 1);
  }
  range.unit = std::max<int64_t>(range.unit, 1);
  range.count = reach / range.unit + 1;
  return range;
}

}  // namespace

int64_t ScatterWork::lowest() const {
  return Extent(output).begin / static_cast<int64_t>(size_of(output.dtype));
}

int64_t ScatterWork::span() const {
  return Extent(output).end / static_cast<int64_t>(size_of(output.dtype)) - lowest();
}

std::vector<int> ScatterWork::slice_axes() const {
  std::vector<int> axes = other_axes(layout.shape, {axis});
  std::erase_if(axes,
                [&](int each) { return layout.operands[index_slot].view.strides[each] != 0; });
  return axes;
}

int64_t ScatterWork::max_slice_width() const {
  return std::gcd(std::gcd(output.strides[axis], lowest()), int64_t{8});
}

Value ScatterWork::formula() const {
  return fill_formula("scatter.cu", layout,
                      {{"op", facts_of(spec.reducer).op},
                       {"target", operand_type(layout, output_slot())},
                       {"index", spec.index},
                       {"value", expression(spec.value, "value")}},
                      Outputs::not_at_all);
}

bool fits_in_bins(const ScatterWork& work) { return work.span() * wide_bytes(work) <= bin_bytes; }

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
  const Argument image = plan.reserve(through_floats ? work.span() * 4 : 0);
  plan.zeroed_bytes = plan.workspace_bytes;
  plan.add({request,
            {.grid = {divide_up(batch_count(layout, sinks.threads), sinks.rounds), sinks.windows},
             .block = sinks.threads,
             .shared_bytes = static_cast<std::size_t>(sinks.shared_bytes)},
            {Argument::layout(), image, work.span(), work.lowest(), work.output.shape[work.axis],
             work.output.strides[work.axis], sinks.rounds, divide_up(work.span(), sinks.windows)}});
  if (through_floats && work.span() > 0) {
    plan.add({request,
              {.grid = divide_up(work.span(), sinks.threads * 8), .block = sinks.threads},
              {Argument::layout(), image, work.span(), work.lowest()},
              "kiln::ops::scatter_round"});
  }
  return plan;
}

Plan plan_grouped(const ScatterWork& work) {
  Layout& layout = work.layout;
  layout.along = layout.group(work.slice_axes(), work.output_slot());
  layout.across = layout.group(work.item_axes(), std::nullopt);
  choose_chunks(layout, work.output_slot(), Edges::none, work.max_slice_width());

  const int64_t items = layout.across.count();
  const int64_t chunks = layout.along.count() / layout.width;
  const KeyRange range = key_range(work);
  const DType key = layout.needs_wide_index() ? DType::u64 : DType::u32;
  Request request = request_for("scatter_grouped", layout.formula,
                                {{"formula", work.formula()},
                                 {"threads", grouped_threads},
                                 {"width", layout.width},
                                 {"unroll", grouped_unroll},
                                 {"block_bits", block_bits},
                                 {"key", key},
                                 {"indices", operand_type(layout, ScatterWork::index_slot)}});
  request.kernels = {"kiln::ops::scatter_keys", "kiln::ops::scatter_blocks"};

  Plan plan{.schedule = "grouped by index", .layout = layout.words()};
  const int64_t list_bytes = items * static_cast<int64_t>(size_of(key));
  const Pairs unsorted{plan.reserve(list_bytes), plan.reserve(list_bytes)};
  plan.add({request,
            {.grid = divide_up(items, grouped_threads), .block = grouped_threads},
            {Argument::layout(), unsorted.keys, unsorted.items, range.lowest, range.unit,
             range.count, work.output.shape[work.axis], work.output.strides[work.axis]},
            "kiln::ops::scatter_keys"});
  const Pairs sorted = add_sort(plan, unsorted, items, range.count, key);

  const int64_t along = std::min(power_of_two_from(chunks), grouped_threads);
  const auto for_slices = [&](int64_t count) {
    return Launch{.grid = divide_up(chunks, along) * divide_up(count, grouped_threads / along),
                  .block = {along, grouped_threads / along}};
  };
  const Argument blocks =
      plan.reserve(items / ((1 << block_bits) - 1) * layout.along.count() * wide_bytes(work));
  int64_t levels = 0;
  for (int64_t count = items >> block_bits; count > 1; count >>= block_bits) {
    plan.add({request,
              for_slices(count),
              {Argument::layout(), sorted.keys, sorted.items, blocks, range.count, ++levels},
              "kiln::ops::scatter_blocks"});
  }
  plan.add({request,
            for_slices(items),
            {Argument::layout(), sorted.keys, sorted.items, blocks, range.count, levels,
             range.lowest, range.unit}});
  return plan;
}

}  // namespace kiln::ops
