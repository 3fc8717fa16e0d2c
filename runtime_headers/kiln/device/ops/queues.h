// Atomics on scattered addresses are several times slower than memory, and far slower once they
// miss the cache. So the updates of a large output are sorted into a queue for each part of it, and
// a later block adds up each part in bins.
#pragma once

#include <kiln/device/math.h>
#include <kiln/device/ops/sinks.h>
#include <kiln/device/vec.h>

namespace kiln::ops {

/// `Count` queues in global memory, which all grow by a line of `Depth` entries at a time, so that
/// only whole sectors are written. A key is an offset in its part. An empty entry has the identity.
template <class Op, class Value, int Count, int Depth>
struct Queues {
  u32* lines;  ///< in each queue; starts as 0
  char* entries;
  u32 most_lines;
  u32 part_size;

  KILN_DEVICE Value* values(u32 part, u32 line = 0) const {
    return reinterpret_cast<Value*>(entries) + (part * most_lines + line) * Depth;
  }
  KILN_DEVICE u16* keys(u32 part, u32 line = 0) const {
    return reinterpret_cast<u16*>(values(Count)) + (part * most_lines + line) * Depth;
  }

  template <int Threads, class Bins>
  KILN_DEVICE void drain(u32 part, const Bins& bins) const {
    constexpr u32 width = 4;
    constexpr u32 unroll = 2;
    const u32 length = *lines * Depth;
    for (u32 first = threadIdx.x * width; first < length; first += unroll * Threads * width) {
      vec<u16, width> some_keys[unroll];
      vec<Value, width> some_values[unroll];
      KILN_UNROLL
      for (u32 k = 0; k < unroll; ++k) {
        const u32 at = min(first + k * Threads * width, length - width);
        some_keys[k] = load<width, access::streaming>(keys(part) + at);
        some_values[k] = load<width, access::streaming>(values(part) + at);
      }
      KILN_UNROLL
      for (u32 k = 0; k < unroll; ++k) {
        if (first + k * Threads * width >= length) break;
        KILN_UNROLL
        for (u32 j = 0; j < width; ++j) {
          if (!is_identity<Op>(some_values[k][j])) bins.offer(some_keys[k][j], some_values[k][j]);
        }
      }
    }
  }
};

/// A sink that fills a line for each queue in dynamic shared memory, and appends them after a batch
/// that added anything, and at the end. What finds its line full goes to `last`.
template <class Op, class Value, int Count, int Depth, int Threads, class Last>
struct Sorter {
  Last last;
  Queues<Op, Value, Count, Depth> queues;
  u32 previous_part = Count;
  bool has_added = false;
  u32 reserved_line = 0;  ///< by the first thread, a batch ahead, so that no one waits for it

  KILN_DEVICE void open() {
    reserve();
    clear();
  }

  KILN_DEVICE void add(i64 key, Value value) {
    const u32 part = u32(key) / queues.part_size;
    // Keys that lie close together would overflow their line, and their atomics share sectors
    // anyway.
    const u32 place = part != previous_part ? atomic_add(&arrived()[part], 1) : Depth;
    previous_part = part;
    if (place >= Depth) return last.add(key, value);
    keys()[part * Depth + place] = u16(u32(key) - part * queues.part_size);
    values()[part * Depth + place] = value;
    has_added = true;
  }

  KILN_DEVICE void end_batch() {
    if (!append_if(has_added)) return;
    has_added = false;
    open();
    sync_block();
  }

  KILN_DEVICE void close() const { append_if(true); }

  KILN_DEVICE void reserve() {
    if (threadIdx.x == 0) reserved_line = atomic_add(queues.lines, 1);
  }

  KILN_DEVICE bool append_if(bool wanted) const {
    KILN_SHARED u32 line;
    if (threadIdx.x == 0) line = reserved_line;
    if (!sync_block_or(wanted)) return false;
    for_each_vector(keys(), [&](auto* vector, u32 part, u32 place) {
      store<access::streaming>(queues.keys(part, line) + place, *vector);
    });
    for_each_vector(values(), [&](auto* vector, u32 part, u32 place) {
      store<access::streaming>(queues.values(part, line) + place, *vector);
    });
    return true;
  }

  static KILN_DEVICE void clear() {
    for (int part = threadIdx.x; part < Count; part += Threads) arrived()[part] = 0;
    for_each_vector(values(), [](auto* vector, u32, u32) {
      *vector = vector->fill(Op::template identity<Value>());
    });
  }

  /// A thread gets the same vectors each time.
  template <class T, class Work>
  static KILN_DEVICE void for_each_vector(T* entries, Work work) {
    constexpr int width = 16 / sizeof(T);
    for (int at = threadIdx.x * width; at < Count * Depth; at += Threads * width) {
      work(reinterpret_cast<vec<T, width>*>(entries + at), u32(at) / Depth, u32(at) % Depth);
    }
  }

  static KILN_DEVICE u32* arrived() {
    KILN_SHARED u32 shared[Count];
    return shared;
  }
  static KILN_DEVICE Value* values() { return dynamic_shared<Value>(); }
  static KILN_DEVICE u16* keys() { return reinterpret_cast<u16*>(values() + Count * Depth); }
};

}  // namespace kiln::ops
