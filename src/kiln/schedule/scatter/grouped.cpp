#include <numeric>

#include "kiln/schedule/radix_sort.hpp"
#include "kiln/schedule/scatter/scatter.hpp"

namespace kiln::schedule {
namespace {

constexpr int64_t key_threads = 256;
constexpr int64_t key_unroll = 4;

constexpr int64_t span_threads = 128;
constexpr int64_t min_span = 16;

/// The offsets of the slices in the target are `lowest + key * unit`, with keys below `count`.
struct KeyRange {
  int64_t lowest = 0;
  int64_t unit = 0;
  int64_t count = 0;
};

KeyRange key_range(const ScatterWork& work) {
  KeyRange range;
  int64_t reach = 0;
  const auto add_axis = [&](int64_t size, int64_t stride) {
    if (size < 2) return;
    range.lowest += std::min<int64_t>(stride, 0) * (size - 1);
    range.unit = std::gcd(range.unit, stride);
    reach += std::abs(stride) * (size - 1);
  };
  add_axis(work.axis_size(), work.axis_stride());
  for (const Axis& axis : work.layout.across.axes)
    add_axis(axis.size, axis.strides[work.target_slot()]);
  range.unit = std::max<int64_t>(range.unit, 1);
  range.count = reach / range.unit + 1;
  return range;
}

/// The items in the order of their targets.
struct SortedItems {
  KeyedItems lists;
  KeyRange range;
  DType key;
  bool carries_values;  ///< see templates/scatter/keys.cu
};

SortedItems add_sorting(const ScatterWork& work, Scheduled& scheduled) {
  const Layout& layout = work.layout;
  const DType key = layout.needs_wide_index() ? DType::u64 : DType::u32;
  const bool carries_values =
      layout.along.count() == 1 && key == DType::u32 && work.wide_bytes() == 4;
  scheduled.instances = {{"scatter/keys",
                          {{"threads", key_threads},
                           {"unroll", key_unroll},
                           {"key", key},
                           {"carries_values", carries_values}},
                          {"scatter_keys"}}};

  const int64_t items = layout.across.count();
  const KeyRange range = key_range(work);
  const int64_t list_bytes = items * static_cast<int64_t>(size_of(key));
  const KeyedItems unsorted{scheduled.reserve(list_bytes), scheduled.reserve(list_bytes)};
  scheduled.launches.push_back(
      {{.grid = divide_up(items, key_threads * key_unroll), .block = key_threads},
       {LaunchArgument::operands(), unsorted.keys, unsorted.items, range.lowest, range.unit,
        range.count, work.axis_size(), work.axis_stride()}});
  return {add_radix_sort(scheduled, work.machine, unsorted, items, range.count, key), range, key,
          carries_values};
}

int64_t slice_chunks(const Layout& layout) { return layout.along.count() / layout.width; }

/// With a thread for each chunk of `count` slices.
Launch for_slices(const Layout& layout, int64_t count) {
  const int64_t chunks = slice_chunks(layout);
  const int64_t along = std::min(power_of_two_from(chunks), span_threads);
  return {.grid = divide_up(chunks, along) * divide_up(count, span_threads / along),
          .block = {along, span_threads / along}};
}

void add_spans(const SortedItems& sorted, const ScatterWork& work, Scheduled& scheduled) {
  enum : std::size_t { of_items, of_sums };
  const Layout& layout = work.layout;
  const std::size_t instance = scheduled.instances.size();
  scheduled.instances.push_back(
      {"scatter/spans",
       {{"threads", span_threads},
        {"unroll", layout.width * work.wide_bytes() > vector_bytes ? 4 : 8},
        {"carries_values", sorted.carries_values},
        {"key", sorted.key}},
       {"scatter_spans<kiln::ops::Key>", "scatter_spans<kiln::ops::Sums>"}});

  // Each list is followed by another, and `reserve` leaves room between them for a whole batch.
  KeyedItems list = sorted.lists;
  std::size_t kernel = of_items;
  for (int64_t count = layout.across.count(), spans = 0; spans != 1; count = 2 * spans) {
    const bool fills_device =
        count * slice_chunks(layout) >= min_span * work.machine.device_threads();
    const int64_t span = fills_device ? 2 * min_span : min_span;
    spans = divide_up(count, span);
    const KeyedItems left{scheduled.reserve(2 * spans * static_cast<int64_t>(size_of(sorted.key))),
                          scheduled.reserve(2 * spans * layout.along.count() * work.wide_bytes())};
    scheduled.launches.push_back(
        {for_slices(layout, spans),
         {LaunchArgument::operands(), list.keys, list.items, count, span, left.keys, left.items,
          sorted.range.count, sorted.range.lowest, sorted.range.unit,
          divide_up(slice_chunks(layout), span_threads)},
         std::exchange(kernel, of_sums),
         instance});
    list = left;
  }
}

}  // namespace

void emit_grouped(const ScatterWork& work, Scheduled& scheduled) {
  Layout& layout = work.layout;
  layout.along = layout.group(work.slice_axes(), work.target_slot());
  layout.across = layout.group(work.item_axes(), std::nullopt);
  layout.choose_chunks(work.target_slot(), Edges::none, work.max_slice_width());
  scheduled.name = "grouped by index";
  add_spans(add_sorting(work, scheduled), work, scheduled);
}

}  // namespace kiln::schedule
