// Scatter with no atomics, of items that `keys.cu` and a sort have put in the order of their
// targets. The order is fixed, so the result is too.
//
// Every thread takes an equal span of the items, and writes the targets of the runs that lie wholly
// inside it. For a run that crosses either end it leaves a sum. Those sums are a shorter list in
// the same order, with which the next launch does the same.
#include <kiln/device/ops/updates.h>
// clang-format off
${formula}
// clang-format on

namespace kiln::ops {

constexpr int threads = ${threads};
constexpr int unroll = ${unroll};
constexpr bool carries_values = ${carries_values};  // see keys.cu
using Key = ${key};

using Sums = vec<Wide, width>;

/// A thread's chunk of the slices, and its span. `blockDim.x` threads lie along a slice.
struct Lane {
  const Args& arguments;
  Index chunk;
  Index span;

  static KILN_DEVICE Lane of_thread(const Args& arguments, u32 blocks_along) {
    return {arguments, Index(blockIdx.x % blocks_along) * Index(blockDim.x) + Index(threadIdx.x),
            Index(blockIdx.x / blocks_along) * Index(blockDim.y) + Index(threadIdx.y)};
  }

  KILN_DEVICE Index chunks() const { return Index(arguments.along.positions) / width; }
  KILN_DEVICE At at(Index item) const { return {arguments, item, chunk * width}; }
  KILN_DEVICE i64 place_of(Index entry) const { return i64(entry) * chunks() + chunk; }
};

/// Loads the values of those of a batch's entries that `are_used`. The first list has items.
template <class Value>
KILN_DEVICE void load_batch(const Lane& lane, const Key* items, Index first,
                            const bool (&are_used)[unroll], vec<Value, width> (&values)[unroll]) {
  const vec<Key, unroll> own = load<unroll>(items + first);
  if constexpr (carries_values) {
    KILN_UNROLL
    for (int k = 0; k < unroll; ++k) values[k][0] = bit_cast<Value>(own[k]);
  } else {
    // An entry that is not used repeats the first, so that there is no branch around the loads.
    const auto at = [&](int k) { return lane.at(Index(are_used[k] ? own[k] : own[0])); };
    Chunk<width> chunks[unroll];
    KILN_UNROLL
    for (int k = 0; k < unroll; ++k) chunks[k].load(at(k));
    KILN_UNROLL
    for (int k = 0; k < unroll; ++k) {
      const auto updates = chunks[k].updates(at(k));
      KILN_UNROLL
      for (int j = 0; j < width; ++j) values[k][j] = updates[j].value;
    }
  }
}

KILN_DEVICE void load_batch(const Lane& lane, const Sums* sums, Index first,
                            const bool (&are_used)[unroll], Sums (&values)[unroll]) {
  KILN_UNROLL
  for (int k = 0; k < unroll; ++k) {
    if (are_used[k]) values[k] = sums[lane.place_of(first + k)];
  }
}

KILN_DEVICE Sums combined(Sums sums, const Sums& more) {
  KILN_UNROLL
  for (int j = 0; j < width; ++j) sums[j] = Op{}(sums[j], more[j]);
  return sums;
}

/// Span n leaves the entries 2n and 2n + 1, for the runs that cross its start and its end. An entry
/// with `bad_key` has no value. Lists can be read up to a whole batch past their ends.
template <class Entry>
__global__ void __launch_bounds__(threads)
    scatter_spans(const Args arguments, const Key* keys, const Entry* entries, i64 count, i64 span,
                  Key* left_keys, Sums* left_sums, i64 bad_key, i64 lowest, i64 unit,
                  i64 blocks_along) {
  begin_kernel();
  const Lane lane = Lane::of_thread(arguments, u32(blocks_along));
  const Index number = lane.span;
  if (number * span >= count || lane.chunk >= lane.chunks()) return;
  const Index begin = Index(number * span);
  const Index end = Index(min(begin + span, count));
  const Key none = Key(bad_key);
  const Key before = begin > 0 && keys[begin - 1] == keys[begin] ? keys[begin] : none;
  const Key after = end < count && keys[end - 1] == keys[end] ? keys[end] : none;

  // The planner chose the width so that a chunk of the output is one vector.
  T* const output = Target::address(lane.at(0)) + lowest;
  const Sums identity = Sums::fill(Op::identity<Wide>());
  Sums sums = identity;
  KILN_UNROLL_BY(1)
  for (Index first = begin; first < end; first += unroll) {
    const vec<Key, unroll> own = load<unroll>(keys + first);
    const Key next = first + unroll < end ? keys[first + unroll] : none;
    const auto key = [&](int k) { return k == unroll ? next : first + k < end ? own[k] : none; };
    const auto ends_run = [&](int k) { return key(k) != none && key(k) != key(k + 1); };
    const auto is_inside = [&](int k) { return key(k) != before && key(k) != after; };

    bool are_used[unroll];
    vec<T, width> old[unroll];
    KILN_UNROLL
    for (int k = 0; k < unroll; ++k) {
      are_used[k] = key(k) != none;
      if (ends_run(k) && is_inside(k)) old[k] = load<width>(output + i64(key(k)) * unit);
    }
    Sums values[unroll];
    load_batch(lane, entries, first, are_used, values);
    KILN_UNROLL
    for (int k = 0; k < unroll; ++k) {
      if (are_used[k]) sums = combined(sums, values[k]);
      if (!ends_run(k)) continue;
      if (is_inside(k)) {
        store(output + i64(key(k)) * unit, combined(cast<Wide>(old[k]), sums));
      } else {
        left_sums[lane.place_of(2 * number + (key(k) != before))] = sums;
      }
      sums = identity;
    }
  }

  if (after != none && after == before) left_sums[lane.place_of(2 * number + 1)] = identity;
  if (lane.chunk == 0) store(left_keys + 2 * number, vec<Key, 2>{{before, after}});
}

}  // namespace kiln::ops
