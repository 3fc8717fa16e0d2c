// Passing values between the blocks of one launch, through global memory.
//
// A value moves in pieces as large as its alignment, up to 8 bytes. One that is a single piece,
// such as an `alignas(8)` pair of a flag and a float, is never seen half written.
#pragma once

#include <kiln/device/arch/atomic.h>
#include <kiln/device/warp.h>

namespace kiln {

/// Orders the caller's earlier loads and stores before its later ones, as the whole device sees
/// them.
using arch::fence_device;

namespace detail {

template <class T>
struct pieces_of {
  static_assert(__is_trivially_copyable(T), "only a trivially copyable type can be committed");
  using piece = unsigned_t<(alignof(T) < 8 ? alignof(T) : 8)>;
  static constexpr int count = sizeof(T) / sizeof(piece);
  piece at[u32{count}];
};

}  // namespace detail

/// Starts a committed store and does not wait for it. The next `store_committed` of this thread, or
/// `last_block_to_arrive`, commits it too.
template <class T>
KILN_DEVICE void store_deferred(T* address, type_identity_t<T> value) {
  using Pieces = detail::pieces_of<T>;
  const auto pieces = bit_cast<Pieces>(value);
  KILN_UNROLL
  for (int i = 0; i < Pieces::count; ++i) {
    arch::store_relaxed(reinterpret_cast<typename Pieces::piece*>(address) + i, pieces.at[i]);
  }
}

/// On return, the value is visible to `load_committed` anywhere on the device.
template <class T>
KILN_DEVICE void store_committed(T* address, type_identity_t<T> value) {
  kiln::store_deferred(address, value);
  fence_device();
}

/// Reads past any cache that could hold an older value.
template <class T>
KILN_DEVICE T load_committed(const T* address) {
  using Pieces = detail::pieces_of<T>;
  Pieces pieces;
  KILN_UNROLL
  for (int i = 0; i < Pieces::count; ++i) {
    pieces.at[i] = arch::load_relaxed(reinterpret_cast<const typename Pieces::piece*>(address) + i);
  }
  return bit_cast<T>(pieces);
}

/// True in every thread of the last of `blocks` blocks to get here, which then sees all that the
/// others stored before they did. Every thread must call it. `*counter` starts at 0, and is left
/// so.
KILN_DEVICE bool last_block_to_arrive(u32* counter, u32 blocks) {
  KILN_SHARED bool is_last;
  sync_block();
  if (thread_rank() == 0) {
    fence_device();
    is_last = arch::fetch<arch::update::add>(counter, 1U) == blocks - 1;
    if (is_last) store_committed(counter, 0U);  // its fence is also the acquiring one
  }
  sync_block();
  return is_last;
}

}  // namespace kiln
