// Short rows of an odd length cannot move as vectors one by one. But a block's rows lie end to end,
// so they can move together, between global and shared memory.
#pragma once

#include <kiln/device/ops/chunk.h>
#include <kiln/device/warp.h>

namespace kiln::ops {

/// For the operands `Kind...`, of which a block has at most `Capacity` elements each.
template <int Threads, int Capacity, class... Kind>
struct Staging {
  /// Calls `work` with arguments under which the operands' `count` elements from `first` on are
  /// found in shared memory. Every thread must call it.
  template <class A, class Work>
  static KILN_DEVICE void around(const A& arguments, typename A::Index first, int count,
                                 Work work) {
    A staged = arguments;
    ((staged.data[Kind::Place::slot] = shared<Kind>() - first), ...);
    ((Kind::is_output ? void() : copy(shared<Kind>(), global<Kind>(arguments) + first, count)),
     ...);
    sync_block();
    work(staged);
    if constexpr ((Kind::is_output || ...)) sync_block();
    ((Kind::is_output ? copy(global<Kind>(arguments) + first, shared<Kind>(), count) : void()),
     ...);
  }

 private:
  template <class Each>
  static KILN_DEVICE auto* shared() {
    KILN_SHARED vec<typename Each::Element, Capacity> elements;
    return elements.elements;
  }

  template <class Each, class A>
  static KILN_DEVICE auto* global(const A& arguments) {
    return static_cast<typename Each::Element*>(arguments.data[Each::Place::slot]);
  }

  template <class T>
  static KILN_DEVICE void copy(T* to, const T* from, int count) {
    constexpr int run = 16 / sizeof(T);
    constexpr int runs = (Capacity - 1) / (run * Threads) + 1;
    const int whole = count / run * run;
    const auto at = [](int k) { return (thread_rank() + k * Threads) * run; };
    vec<u32, 4> values[runs];
    KILN_UNROLL
    for (int k = 0; k < runs; ++k) {
      if (at(k) < whole) values[k] = load<4>(reinterpret_cast<const u32*>(from + at(k)));
    }
    KILN_UNROLL
    for (int k = 0; k < runs; ++k) {
      if (at(k) < whole) store(reinterpret_cast<u32*>(to + at(k)), values[k]);
    }
    if (const int last = whole + thread_rank(); last < count) to[last] = from[last];
  }
};

}  // namespace kiln::ops
