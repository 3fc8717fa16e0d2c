// Scatter by atomics. Updates to one element are first combined where that is cheap: runs of them
// in a thread and a warp, and then in the block's shared memory, so that no address gets many
// atomics.
//
// A block works on one window of the output, and a key is an element's offset in that.
// clang-format off
${formula}
// clang-format on
#include <kiln/device/atomic.h>
#include <kiln/device/dependency.h>
#include <kiln/device/warp.h>

namespace kiln::ops {

enum class Combining {
  bins,    ///< the whole window fits in shared memory
  cache,   ///< the keys that come first, as frequent ones will, get a slot there
  slices,  ///< a chunk has one index, and goes out as one vector atomic
};

constexpr Combining combining = ${combining};
constexpr int threads = ${threads};
constexpr int width = ${width};
constexpr int unroll = ${unroll};
constexpr int slots = ${slots};
constexpr bool is_dense = ${is_dense};

/// The output, or a zeroed image of it in floats that `scatter_round` adds to it.
using Destination = ${destination};

using Key = unsigned_t<sizeof(Index)>;
constexpr Index no_key = -1;

template <class Value>
KILN_DEVICE void apply(Value* address, Wide value) {
  if constexpr (is_same_v<Op, sum_op>) atomic_add(address, value);
  if constexpr (is_same_v<Op, max_op>) atomic_max(address, value);
  if constexpr (is_same_v<Op, min_op>) atomic_min(address, value);
}

KILN_DEVICE bool is_nothing(Wide value) {
  using Bits = unsigned_t<sizeof(Wide)>;
  return bit_cast<Bits>(value) == bit_cast<Bits>(Op::identity<Wide>());
}

/// One block's way to the destination.
class Sink {
 public:
  KILN_DEVICE Sink(Destination* destination, Index span) : destination_(destination), span_(span) {}

  KILN_DEVICE void open() {
    // As many copies of the bins as fit, so that lanes seldom meet on an address or a bank.
    while (combining == Combining::bins && copies_ < 32 && span_ * copies_ * 2 <= slots) {
      copies_ *= 2;
    }
    for (int slot = threadIdx.x; slot < used_slots() * copies_; slot += threads) {
      values()[slot] = Op::identity<Wide>();
      if constexpr (combining == Combining::cache) keys()[slot] = Key(no_key);
    }
    sync_block();
  }

  KILN_DEVICE void add(Index key, Wide value) const {
    if (key == no_key) return;
    if constexpr (combining == Combining::bins) {
      apply(&values()[key * copies_ + (lane_id() & (copies_ - 1))], value);
    } else {
      const u32 slot = u32(u64{u32(key) * 2654435761U} * slots >> 32);  // Fibonacci hashing
      const Index owner = Index(arch::compare_and_swap(&keys()[slot], Key(no_key), Key(key)));
      owner == key || owner == no_key ? apply(&values()[slot], value) : send(key, value);
    }
  }

  KILN_DEVICE void flush() const {
    sync_block();
    for (int slot = threadIdx.x; slot < used_slots(); slot += threads) {
      Wide value = Op::identity<Wide>();
      for (int copy = 0; copy < copies_; ++copy) {
        value = Op{}(value, values()[slot * copies_ + ((copy + slot) & (copies_ - 1))]);
      }
      if (!is_nothing(value)) {
        send(combining == Combining::bins ? slot : Index(keys()[slot]), value);
      }
    }
  }

 private:
  static KILN_DEVICE Wide* values() {
    extern __shared__ u64 sink_memory[];
    return reinterpret_cast<Wide*>(sink_memory);
  }
  static KILN_DEVICE Key* keys() { return reinterpret_cast<Key*>(values() + slots); }

  KILN_DEVICE int used_slots() const { return combining == Combining::bins ? int(span_) : slots; }

  KILN_DEVICE void send(Index key, Wide value) const {
    if constexpr (is_dense && is_same_v<Op, sum_op>) {
      atomic_add(destination_, key, span_, value);
    } else {
      apply(destination_ + key, value);
    }
  }

  Destination* destination_;
  Index span_;
  int copies_ = 1;
};

/// Neighbouring lanes with one key pass their values on to the last of them.
KILN_DEVICE void combine_lanes(Index& key, Wide& value) {
  const int lane = lane_id();
  const bool continues = shuffle_up(key, 1, warp_size, all_lanes) == key && lane > 0;
  const lane_mask starts = ballot(!continues, all_lanes);
  if (starts == all_lanes) return;
  const int start = highest_lane(starts & first_lanes(lane + 1));
  KILN_UNROLL
  for (int offset = 1; offset < warp_size; offset *= 2) {
    const Wide before = shuffle_up(value, offset, warp_size, all_lanes);
    if (lane - offset >= start) value = Op{}(before, value);
  }
  if (lane + 1 < warp_size && (starts >> (lane + 1) & 1) == 0) key = no_key;
}

struct Scatter {
  const Args& arguments;
  Destination* destination;
  i64 axis_size;
  Index axis_stride;
  Index window_start;  // from the output's first element
  Index window_size;
  Sink sink;

  /// Every lane of the warp must call it.
  template <int Width>
  KILN_DEVICE void add(const ChunkOf<Width>& chunk, Index position, bool exists) const {
    const At<Args> at{arguments, 0, position};
    Index keys[Width];
    vec<Wide, Width> values{};
    KILN_UNROLL
    for (int j = 0; j < Width; ++j) keys[j] = no_key;
    if (exists) {
      const auto updates = chunk.map(at, formula::MakeUpdate{});
      KILN_UNROLL
      for (int j = 0; j < Width; ++j) {
        values[j] = updates[j].value;
        if (!check_index(arguments, output_slot, updates[j].index, axis_size)) continue;
        const Index offset = Target::Place::offset(at, j) + Index(updates[j].index) * axis_stride;
        if (Key(offset - window_start) < Key(window_size)) keys[j] = offset - window_start;
      }
    }

    if constexpr (combining == Combining::slices) {
      if (keys[0] != no_key) atomic_add(destination + keys[0], values);
    } else {
      KILN_UNROLL
      for (int j = 1; j < Width; ++j) {
        keys[j] == keys[j - 1] ? void(values[j] = Op{}(values[j - 1], values[j]))
                               : sink.add(keys[j - 1], values[j - 1]);
      }
      combine_lanes(keys[Width - 1], values[Width - 1]);
      sink.add(keys[Width - 1], values[Width - 1]);
    }
  }

  static constexpr int output_slot = Target::Place::slot;
};

/// A block takes `rounds` consecutive batches, and of their keys those in the window `blockIdx.y`.
extern "C" __global__ void __launch_bounds__(threads)
    scatter_atomic(const Args arguments, float* image, i64 span, i64 lowest, i64 axis_size,
                   i64 axis_stride, i64 rounds, i64 window) {
  release_next_grid();
  T* output = static_cast<T*>(arguments.data[Scatter::output_slot]) + lowest;
  auto* destination = static_cast<Destination*>(is_same_v<Destination, T> ? (void*)output : image);
  const Index before = Index(blockIdx.y * window);
  const Index size = Index(min(window, span - before));
  Scatter scatter{arguments,
                  destination + before,
                  axis_size,
                  Index(axis_stride),
                  Index(lowest + before),
                  size,
                  Sink(destination + before, size)};
  if constexpr (combining != Combining::slices) scatter.sink.open();

  const auto row = chunk_row<width, void>(arguments, 0);
  const Index begin = Index(blockIdx.x * rounds * (threads * unroll));
  const Index end = Index(min(begin + rounds * (threads * unroll), row.chunks));
  KILN_UNROLL_BY(1)
  for (Index batch = begin; batch < end; batch += threads * unroll) {
    const auto number = [&](int k) { return batch + k * threads + Index(threadIdx.x); };
    ChunkOf<width> chunks[unroll];
    KILN_UNROLL
    for (int k = 0; k < unroll; ++k) {
      // Streaming, to leave the cache to the destination.
      if (number(k) < end) {
        chunks[k].load<Select::all, access::streaming>(At<Args>{arguments, 0, number(k) * width});
      }
    }
    KILN_UNROLL
    for (int k = 0; k < unroll; ++k) scatter.add(chunks[k], number(k) * width, number(k) < end);
  }

  if (width > 1 && blockIdx.x == 0) {
    const Index edge = threadIdx.x;
    ChunkOf<1> element;
    if (edge < row.edges) element.load(At<Args>{arguments, 0, row.edge_position(edge)});
    scatter.add(element, row.edge_position(edge), edge < row.edges);
  }
  if constexpr (combining != Combining::slices) scatter.sink.flush();
}

/// Elements that got nothing are not written.
template <int Count>
KILN_DEVICE void add_sums(const float* image, T* output) {
  const vec<float, Count> sums = load<Count>(image);
  vec<T, Count> values = load<Count>(output);
  bool got_all = true;
  KILN_UNROLL
  for (int j = 0; j < Count; ++j) {
    values[j] = cast<T>(float(values[j]) + sums[j]);
    got_all &= sums[j] != 0;
  }
  if (got_all) return store(output, values);
  KILN_UNROLL
  for (int j = 0; j < Count; ++j) {
    if (sums[j] != 0) output[j] = values[j];
  }
}

/// Adds the image to the output with one rounding.
extern "C" __global__ void __launch_bounds__(threads)
    scatter_round(const Args arguments, const float* image, i64 span, i64 lowest) {
  constexpr int count = 8;
  T* output = static_cast<T*>(arguments.data[Scatter::output_slot]) + lowest;
  const i64 begin = i64(blockIdx.x) * (threads * count);
  const i64 end = min(begin + threads * count, span);
  wait_for_prior_grid();

  if (is_aligned<count>(output) && end - begin == threads * count) {
    const i64 first = begin + threadIdx.x * count;
    return add_sums<count>(image + first, output + first);
  }
  for (i64 at = begin + threadIdx.x; at < end; at += threads) add_sums<1>(image + at, output + at);
}

}  // namespace kiln::ops
