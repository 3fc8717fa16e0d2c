#include "kiln/ops/grouped_scatter.hpp"

#include <numeric>

#include "kiln/ops/chunking.hpp"
#include "kiln/ops/declarations.hpp"

namespace kiln::ops {
namespace {

constexpr int64_t grouped_threads = 128;
constexpr int64_t grouped_unroll = 2;
constexpr int block_bits = 4;

constexpr int digit_bits = 8;
constexpr int64_t keys_per_thread = 4;

struct Pairs {
  Stage::Argument keys;
  Stage::Argument items;
};

/// Adds the stages that sort `count` pairs with keys up to `largest`. Returns where they end up.
Pairs add_sort(Plan& plan, Pairs pairs, int64_t count, int64_t largest, DType key) {
  constexpr int64_t digits = 1 << digit_bits;
  const auto key_bytes = static_cast<int64_t>(size_of(key));
  const int64_t tiles = divide_up(count, digits * keys_per_thread);
  Pairs spare{plan.reserve(count * key_bytes), plan.reserve(count * key_bytes)};
  const Stage::Argument counts = plan.reserve(digits * tiles * key_bytes);
  const Stage::Argument totals = plan.reserve(digits * key_bytes);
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
            {Stage::Argument::layout(), unsorted.keys, unsorted.items, range.lowest, range.unit,
             range.count, work.output.shape[work.axis], work.output.strides[work.axis]},
            "kiln::ops::scatter_keys"});
  const Pairs sorted = add_sort(plan, unsorted, items, range.count, key);

  const int64_t along = std::min(power_of_two_from(chunks), grouped_threads);
  const auto for_slices = [&](int64_t count) {
    return Launch{.grid = divide_up(chunks, along) * divide_up(count, grouped_threads / along),
                  .block = {along, grouped_threads / along}};
  };
  const Stage::Argument blocks =
      plan.reserve(items / ((1 << block_bits) - 1) * layout.along.count() * work.wide_bytes());
  int64_t levels = 0;
  for (int64_t count = items >> block_bits; count > 1; count >>= block_bits) {
    plan.add({request,
              for_slices(count),
              {Stage::Argument::layout(), sorted.keys, sorted.items, blocks, range.count, ++levels},
              "kiln::ops::scatter_blocks"});
  }
  plan.add({request,
            for_slices(items),
            {Stage::Argument::layout(), sorted.keys, sorted.items, blocks, range.count, levels,
             range.lowest, range.unit}});
  return plan;
}

}  // namespace kiln::ops
