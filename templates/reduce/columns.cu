// Reduction over axes that are not contiguous. Chunks run along the axes that are kept, so a thread
// works on `width` columns at once. `blockDim.y` threads share them, in each of `gridDim.y` parts.
//
// With several parts, the launch of stage 2n does pass n and leaves a state for each part. The next
// merges those, with a group of columns for each block, and leaves their totals.
#include <kiln/device/ops/columns.h>
// clang-format off
${formula}
// clang-format on

namespace kiln::ops {

constexpr int threads = ${threads};
constexpr int min_blocks_per_sm = ${min_blocks_per_sm};
constexpr int unroll = ${unroll};
constexpr bool prefetches = ${prefetches};
constexpr bool is_split = ${is_split};

/// Each pass has a total for every column, and then the parts. Those of a group lie together.
struct Workspace {
  char* memory;
  i64 pass_bytes;
  int parts;
  int group;  // a power of two
};

class Columns {
 public:
  KILN_DEVICE Columns(const Args& arguments, const Workspace& workspace, int stage)
      : arguments_(arguments),
        workspace_(workspace),
        stage_(stage),
        along_((Index(blockIdx.x) * Index(blockDim.x) + Index(threadIdx.x)) * width),
        exists_(along_ < columns()) {
    if (exists_) row_.begin(at(0));
  }

  template <int pass = 0>
  KILN_DEVICE void reduce() {
    if constexpr (pass < passes) {
      using S = States<pass>;
      static_assert(sizeof(S) <= state_bytes);
      S* totals = reinterpret_cast<S*>(workspace_.memory + pass * workspace_.pass_bytes);
      Array<S, width> states = no_states<S, width>();

      if (is_split && stage_ > 2 * pass + 1) {
        if (exists_) states = fetch(totals + along_);
      } else if (is_split && stage_ > 2 * pass) {
        states = merge_columns<threads, width>(gather(totals + columns()));
        if (pass + 1 < passes || (stores_elements && store_pass == passes))
          return leave(states, totals + along_);
      } else {
        if (exists_) accumulate<pass>(states);
        if (blockDim.y > 1) states = merge_columns<threads, width>(states);
        if (folds) fold_columns<threads>(states, fold_in(arguments_), fold_step_in(arguments_));
        if (is_split) return leave(states, totals + columns() + place_of_part());
      }
      if (exists_) row_.learn(at(0), states);
      reduce<pass + 1>();
    } else if (exists_) {
      if constexpr (stores_elements && store_pass == pass) {
        for_each_batch<Order::backwards>(
            [&](const auto& chunks, Index across) { store(chunks, across); });
      }
      if (stores_rows && (blockIdx.y | threadIdx.y) == 0) row_.store(at(0));
    }
  }

 private:
  enum class Order { forwards, backwards };  // what was read last is still in the cache

  KILN_DEVICE Index columns() const { return Index(arguments_.along.positions); }
  static KILN_DEVICE Index step() { return Index(blockDim.y); }
  KILN_DEVICE At at(Index across) const { return {arguments_, across, along_}; }

  /// A thread has no loads in flight while it works, so it asks the cache for those `ahead`.
  template <int Count, class Work>
  KILN_DEVICE void work_on(Index across, Work work, Index ahead = 0) const {
    Array<Chunk<width>, Count> chunks;
    load_together(chunks.items, [&](int k) { return at(across + k * step()); }, row_);
    KILN_UNROLL
    for (int k = 0; k < Count && ahead != 0; ++k)
      Chunk<width>::prefetch(at(across + ahead + k * step()));
    work(chunks, across);
  }

  /// Calls `work(chunks, across)` for this thread's share of the columns. The parts take whole
  /// batches in turn. What is left goes to the last ones, which may have had one fewer.
  template <Order order, class Work>
  KILN_DEVICE void for_each_batch(Work work) const {
    using Unsigned = unsigned_t<sizeof(Index)>;
    const Index length = Index(arguments_.across.positions);
    const Index batch = unroll * step();
    const Index batches = Index(Unsigned(length) / Unsigned(batch));
    const Index parts = is_split ? Index(gridDim.y) : 1;
    const Index onwards = order == Order::forwards ? parts : -parts;
    const auto exists = [&](Index number) { return Unsigned(number) < Unsigned(batches); };
    Index number = order == Order::forwards ? Index(blockIdx.y) : batches - 1 - Index(blockIdx.y);
    KILN_UNROLL_BY(1)
    for (; exists(number); number += onwards) {
      work_on<unroll>(number * batch + Index(threadIdx.y), work,
                      prefetches && exists(number + onwards) ? onwards * batch : 0);
    }

    Index across = batches * batch + (parts - 1 - Index(blockIdx.y)) * step() + Index(threadIdx.y);
    if constexpr (unroll >= 8 && !is_split) {
      KILN_UNROLL_BY(1)
      for (; across + (unroll / 4 - 1) * step() < length; across += unroll / 4 * step())
        work_on<unroll / 4>(across, work);
    }
    KILN_UNROLL_BY(1)
    for (; across < length; across += parts * step()) work_on<1>(across, work);
  }

  template <int pass>
  KILN_DEVICE void accumulate(Array<States<pass>, width>& states) const {
    for_each_batch<Order::forwards>(
        [&]<int Count>(const Array<Chunk<width>, Count>& chunks, Index across) {
          Array<Array<typename States<pass>::Term, Count>, width> terms;
          KILN_UNROLL
          for (int k = 0; k < Count; ++k) {
            const auto own = chunks[k].terms(Pass<pass>{}, at(across + k * step()), row_);
            KILN_UNROLL
            for (int j = 0; j < width; ++j) terms[j][k] = own[j];
          }
          KILN_UNROLL
          for (int j = 0; j < width; ++j) states[j].add(terms[j], across, step());
          if constexpr (stores_elements && store_pass == pass) store(chunks, across);
        });
  }

  KILN_DEVICE i64 place_of_part() const {
    const Index in_group = along_ & (workspace_.group - 1);
    return i64(along_ - in_group) * workspace_.parts + i64(blockIdx.y) * workspace_.group +
           in_group;
  }

  /// Each thread takes some parts of one column, so the block reads one stretch of memory.
  template <class S>
  KILN_DEVICE Array<S, 1> gather(const S* partials) const {
    constexpr int together = sizeof(S) <= 8 ? 12 : sizeof(S) <= 24 ? 4 : 1;
    const int group = workspace_.group;
    const bool exists = Index(blockIdx.x) * group + (thread_rank() & (group - 1)) < columns();
    const int count = exists ? workspace_.parts * group : 0;
    partials += i64(blockIdx.x) * count;
    S total = S::none();
    KILN_UNROLL_BY(1)
    for (int first = thread_rank(); first < count; first += together * threads) {
      S parts[together];
      KILN_UNROLL
      for (int k = 0; k < together; ++k)
        parts[k] = first + k * threads < count ? partials[first + k * threads] : S::none();
      KILN_UNROLL
      for (int k = 0; k < together; ++k) total = total.merged(parts[k]);
    }
    return {{total}};
  }

  template <class S>
  KILN_DEVICE void leave(const Array<S, width>& states, S* place) const {
    if (exists_ && threadIdx.y == 0) Neighbours<S, width>::at(place) = {states};
  }

  template <class S>
  static KILN_DEVICE Array<S, width> fetch(S* place) {
    const auto own = Neighbours<S, width>::at(place);
    return own.states;
  }

  template <int Count>
  KILN_DEVICE void store(const Array<Chunk<width>, Count>& chunks, Index across) const {
    KILN_UNROLL
    for (int k = 0; k < Count; ++k) chunks[k].store(at(across + k * step()), row_, true);
  }

  const Args& arguments_;
  Workspace workspace_;
  int stage_;
  Index along_;
  bool exists_;
  Row row_;
};

extern "C" __global__ void __launch_bounds__(threads, min_blocks_per_sm)
    reduce_columns(const Args arguments, char* workspace, i64 pass_bytes, i64 parts, i64 group,
                   i64 stage) {
  begin_kernel();
  Columns(arguments, {workspace, pass_bytes, int(parts), int(group)}, int(stage)).reduce();
}

}  // namespace kiln::ops
