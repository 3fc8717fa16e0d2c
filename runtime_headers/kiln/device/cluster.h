// Reductions over a cluster of blocks. Before sm_90, and on other targets, a cluster is one block.
#pragma once

#include <kiln/device/arch/cluster.h>
#include <kiln/device/reduce.h>

namespace kiln {

using arch::cluster_rank;
using arch::cluster_size;  // in blocks
using arch::has_clusters;
using arch::sync_cluster;

inline constexpr int max_cluster_size = has_clusters ? 16 : 1;

/// Declare it __shared__. It serves values of any type no larger than Largest. Threads and Blocks,
/// if given, are the sizes of the block and the cluster.
template <class Largest, int Threads = 0, int Blocks = 0>
struct cluster_storage {
  static_assert(Blocks <= max_cluster_size, "the target has no clusters of this size");
  static constexpr int warps = ((Threads > 0 ? Threads : max_block_size) - 1) / warp_size + 1;
  static constexpr int slots = warps * (Blocks > 0 ? Blocks : max_cluster_size);

  // Two of each, used in turn: no warp can finish a reduction before every warp of the cluster has
  // read the partial results of the one before.
  u64 mailboxes[2];
  alignas(16) u32 words[2][u32{slots * detail::packet<Largest>::size}];
};

/// Runs any number of reductions back to back for one cluster barrier in all. Every thread of the
/// cluster makes one reducer, as early as it can, and calls `reduce` at least once.
template <class Largest, int Threads = 0, int Blocks = 0>
class cluster_reducer {
 public:
  // A block's shared memory may be touched only once that block is running. Arriving here and
  // waiting in the first `reduce` hides that behind the kernel's loads.
  KILN_DEVICE explicit cluster_reducer(cluster_storage<Largest, Threads, Blocks>& storage)
      : storage_(storage) {
    if (blocks() == 1) return;
    if (thread_rank() == 0) {
      arch::open_mailbox(&storage.mailboxes[0]);
      arch::open_mailbox(&storage.mailboxes[1]);
    }
    arch::announce_mailboxes();
  }
  cluster_reducer(const cluster_reducer&) = delete;
  cluster_reducer& operator=(const cluster_reducer&) = delete;

  /// Combines in the order of blocks, then threads. Every thread gets the same bits.
  template <class T, class Op>
  KILN_DEVICE T reduce(T value, Op op) {
    const detail::block_shape<Threads> block{};
    const auto* partials = share(warp_reduce(value, op, warp_size, block.mask));
    return detail::reduce_partials<(Threads > 0 && Blocks > 0)>(partials, blocks() * block.warps,
                                                                op, block.whole_warps);
  }

  /// Takes a value from each warp, which all its lanes must agree on. Returns those of the whole
  /// cluster, in order. They last until this warp's next call.
  template <class T>
  KILN_DEVICE const detail::packet<T>* share(T of_warp) {
    static_assert(sizeof(T) <= sizeof(detail::packet<Largest>),
                  "the storage is for a smaller type");
    const detail::block_shape<Threads> block{};
    auto* partials = reinterpret_cast<detail::packet<T>*>(storage_.words[round_ % 2]);
    const auto partial = detail::packet<T>::of(of_warp);
    if (blocks() == 1) {
      if (lane_id() == 0) partials[block.warp] = partial;
      sync_block();
    } else {
      exchange(partial, partials, block);
    }
    ++round_;
    return partials;
  }

  /// Needed only before another reducer is made in the same kernel.
  KILN_DEVICE void close() {
    sync_block();
    if (blocks() == 1 || thread_rank() != 0) return;
    arch::close_mailbox(&storage_.mailboxes[0]);
    arch::close_mailbox(&storage_.mailboxes[1]);
  }

 private:
  static KILN_DEVICE int blocks() { return Blocks > 0 ? Blocks : cluster_size(); }

  /// Each warp sends its partial result to every block. Nothing is read remotely, so a block may
  /// exit as soon as it has its own results.
  template <class Packet>
  KILN_DEVICE void exchange(Packet partial, Packet* partials, detail::block_shape<Threads> block) {
    if (round_ == 0) arch::await_mailboxes();
    u64* mailbox = &storage_.mailboxes[round_ % 2];
    if (thread_rank() == 0) {
      arch::expect_delivery(mailbox, static_cast<u32>(blocks() * block.warps * partial.size * 4));
    }
    u32* slot = partials[cluster_rank() * block.warps + block.warp].words;
    KILN_UNROLL_BY(1)
    for (int rank = lane_id(); rank < blocks(); rank += count_lanes(block.mask)) {
      KILN_UNROLL
      for (int i = 0; i < partial.size; ++i) arch::send(partial.words[i], slot + i, mailbox, rank);
      if (Threads > 0 && Threads % warp_size == 0) break;  // there is a lane for each block
    }
    arch::await_delivery(mailbox, round_ / 2);
  }

  cluster_storage<Largest, Threads, Blocks>& storage_;
  u32 round_ = 0;
};

/// One reduction with storage of its own, for a cluster barrier and a block barrier.
template <int Threads = 0, int Blocks = 0, class T, class Op>
KILN_DEVICE T cluster_reduce(T value, Op op) {
  KILN_SHARED cluster_storage<T, Threads, Blocks> storage;
  cluster_reducer<T, Threads, Blocks> reducer(storage);
  value = reducer.reduce(value, op);
  reducer.close();
  return value;
}

}  // namespace kiln
