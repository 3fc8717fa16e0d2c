// Atomic adds that first combine within the warp: lanes with one target add up their values, and
// the highest of them issues one atomic. That pays where targets repeat, and costs where they do
// not.
//
// Every lane of `mask` must make the call. Small floats are summed in float and rounded once.
#pragma once

#include <kiln/device/atomic.h>
#include <kiln/device/collective.h>

namespace kiln {
namespace detail {

/// Lanes whose half or bf16 targets lie in one word merge into one packed add. Where only one of
/// the two elements is a target, the leader calls `add_single` instead.
template <class T, class AddSingle>
KILN_DEVICE void combine_pairs(T* address, float value, lane_mask mask, AddSingle add_single) {
  const bool second = is_second_of_pair(address);
  const lane_mask peers = kiln::match(reinterpret_cast<u64>(address) / (2 * sizeof(T)), mask);
  const lane_mask seconds = kiln::ballot(second, mask) & peers;
  using Sums = vec<float, 2>;
  const Sums sums = scan_peers(
      Sums{{second ? -0.0F : value, second ? value : -0.0F}},
      [](Sums a, Sums b) { return Sums{{a[0] + b[0], a[1] + b[1]}}; }, peers, mask);
  if (lane_id() != highest_lane(peers)) return;
  if (seconds == 0 || seconds == peers) {
    add_single(second ? sums[1] : sums[0]);
  } else {
    kiln::atomic_add(address - second, sums);
  }
}

template <class T, class AddSingle>
KILN_DEVICE void combine_adds(T* address, T value, lane_mask mask, AddSingle add_single) {
  if constexpr (arch::is_16_bit_float_v<T>) {
    combine_pairs(address, value, mask, add_single);
  } else {
    // Unsigned, so that a sum of integers wraps as the atomics would.
    using Sum = conditional_t<is_integer_v<T>, unsigned_t<sizeof(T)>, compute_t<T>>;
    const lane_mask peers = kiln::match(address, mask);
    const Sum sum = scan_peers(static_cast<Sum>(value), sum_op{}, peers, mask);
    if (lane_id() == highest_lane(peers)) add_single(static_cast<compute_t<T>>(sum));
  }
}

}  // namespace detail

/// Changes no byte that is not some lane's target.
template <class T, class Value>
KILN_DEVICE void warp_atomic_add(T* address, Value value, lane_mask mask = active_lanes()) {
  detail::combine_adds(address, cast<T>(value), mask,
                       [=](compute_t<T> sum) { kiln::atomic_add(address, sum); });
}

/// For a dense array, where a lone half or bf16 can use the packed instruction as well.
template <class T, class Index, class Value>
KILN_DEVICE void warp_atomic_add(T* array, Index index, type_identity_t<Index> size, Value value,
                                 lane_mask mask = active_lanes()) {
  detail::combine_adds(array + index, cast<T>(value), mask,
                       [=](compute_t<T> sum) { kiln::atomic_add(array, index, size, sum); });
}

}  // namespace kiln
