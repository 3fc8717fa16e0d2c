// Reduction over axes that are not contiguous. Chunks run along the axes that are kept, so a thread
// works on `width` columns at once. `blockDim.y` threads share them, in each of `gridDim.y` blocks.
// clang-format off
${formula}
// clang-format on
#include <kiln/device/ops/split.h>
#include <kiln/device/warp.h>

namespace kiln::ops {

constexpr int threads = ${threads};
constexpr int width = ${width};
constexpr int unroll = ${unroll};
constexpr bool is_split = ${is_split};

/// Runs a pass for each column of a chunk with what is known of that column.
template <class K, int pass = K::passes>
struct ForColumns {
  const Array<K, width>& known;
  i64 count;

  template <class... Operands>
  KILN_DEVICE auto operator()(int j, Operands&&... operands) const {
    return formula::Pass<K, pass>{known[j], count}(j, operands...);
  }
};

/// Room for one column of the largest states, or all columns of small ones.
constexpr int exchange_bytes = (state_bytes > 64 ? state_bytes : 64) * threads;

/// All passes use the same.
KILN_DEVICE void* exchange_memory() {
  KILN_SHARED u64 words[exchange_bytes / 8];
  return words;
}

/// Merges the states of the threads with one `threadIdx.x`, and gives each the same result. As many
/// columns as fit go down the tree together, so that no merge is done twice and few threads idle.
template <class S, int Together = width>
KILN_DEVICE void combine_down(Array<S, width>& states) {
  if constexpr (Together * threads * sizeof(S) > exchange_bytes) {
    combine_down<S, Together / 2>(states);
  } else if (blockDim.y > 1) {
    auto* shared = static_cast<Array<S, threads>*>(exchange_memory());
    KILN_UNROLL
    for (int first = 0; first < width; first += Together) {
      sync_block();
      KILN_UNROLL
      for (int j = 0; j < Together; ++j) shared[j][thread_rank()] = states[first + j];
      sync_block();
      KILN_UNROLL_BY(1)
      for (int level = highest_lane(threads / 2); level >= highest_lane(blockDim.x); --level) {
        KILN_UNROLL_BY(1)
        for (int pair = thread_rank(); pair < Together << level; pair += threads) {
          S* low = &shared[pair >> level][pair & ((1 << level) - 1)];
          *low = low->merged(low[1 << level]);
        }
        sync_block();
      }
      KILN_UNROLL
      for (int j = 0; j < Together; ++j) states[first + j] = shared[j][threadIdx.x];
    }
  }
}

class Columns {
 public:
  KILN_DEVICE Columns(const Args& arguments, const Split<state_bytes>& split)
      : arguments_(arguments),
        split_(split),
        along_((Index(blockIdx.x) * Index(blockDim.x) + Index(threadIdx.x)) * width),
        exists_(along_ < arguments.along.count()),
        rank_(Index(blockIdx.y * blockDim.y + threadIdx.y)),
        step_(Index(gridDim.y * blockDim.y)) {}

  template <class K>
  KILN_DEVICE void reduce(const Array<K, width>& known) const {
    const ForColumns<K> pass{known, arguments_.across.positions};
    if constexpr (K::passes < passes) {
      using S = StatesAfter<K>;
      S* partials = split_.template partials<K::passes, S>() + along_;
      const bool gathers = is_split && K::passes < split_.launch;
      Array<S, width> states;
      KILN_UNROLL
      for (int j = 0; j < width; ++j) states[j] = S::none();
      if (exists_) gathers ? gather(states, partials) : accumulate(states, pass);
      combine_down(states);

      Array<Known<K, S>, width> next;
      KILN_UNROLL
      for (int j = 0; j < width; ++j) next[j] = learn(known[j], states[j]);
      if (!is_split || gathers) return reduce(next);
      if (!exists_ || threadIdx.y != 0) return;
      KILN_UNROLL
      for (int j = 0; j < width; ++j) partials[blockIdx.y * split_.rows + j] = next[j].latest;
    } else if (exists_) {
      if constexpr (stores_elements) store_elements(pass);
      if (stores_rows && rank_ == 0) {
        ChunkOf<width> chunk;
        chunk.load<Select::fixed_across>(at(0));
        chunk.run<Select::fixed_across>(at(0), ForColumns<K, row_pass>{known, pass.count});
      }
    }
  }

 private:
  KILN_DEVICE At<Args> at(Index across) const { return {arguments_, across, along_}; }

  /// Calls `work(chunks, across)` for this thread's share of the columns, `unroll` chunks at a time
  /// while there are as many.
  template <int Count = unroll, class Work>
  KILN_DEVICE void for_each_batch(Index across, Work work) const {
    KILN_UNROLL_BY(1)
    for (; across + (Count - 1) * step_ < arguments_.across.count(); across += Count * step_) {
      Array<ChunkOf<width>, Count> chunks;
      KILN_UNROLL
      for (int k = 0; k < Count; ++k) chunks[k].load(at(across + k * step_));
      work(chunks, across);
    }
    if constexpr (Count > 1) for_each_batch<1>(across, work);
  }

  template <class S, class K>
  KILN_DEVICE void accumulate(Array<S, width>& states, const ForColumns<K>& pass) const {
    for_each_batch(rank_, [&]<int Count>(const Array<ChunkOf<width>, Count>& chunks, Index across) {
      Array<Array<typename decltype(chunks[0].map(at(0), pass))::Item, Count>, width> columns;
      KILN_UNROLL
      for (int k = 0; k < Count; ++k) {
        const auto terms = chunks[k].map(at(across + k * step_), pass);
        KILN_UNROLL
        for (int j = 0; j < width; ++j) columns[j][k] = terms[j];
      }
      KILN_UNROLL
      for (int j = 0; j < width; ++j) states[j].add(columns[j], across, step_);
    });
  }

  template <class S>
  KILN_DEVICE void gather(Array<S, width>& states, const S* partials) const {
    KILN_UNROLL_BY(2)
    for (int part = threadIdx.y; part < split_.parts; part += blockDim.y) {
      KILN_UNROLL
      for (int j = 0; j < width; ++j) {
        states[j] = states[j].merged(partials[part * split_.rows + j]);
      }
    }
  }

  template <class K>
  KILN_DEVICE void store_elements(const ForColumns<K>& pass) const {
    for_each_batch(rank_, [&]<int Count>(const Array<ChunkOf<width>, Count>& chunks, Index across) {
      KILN_UNROLL
      for (int k = 0; k < Count; ++k) {
        chunks[k].template run<Select::varying_across>(at(across + k * step_), pass);
      }
    });
  }

  const Args& arguments_;
  Split<state_bytes> split_;
  Index along_;
  bool exists_;
  Index rank_;
  Index step_;
};

extern "C" __global__ void __launch_bounds__(threads)
    reduction_columns(const Args arguments, char* workspace, i64 parts, i64 launch) {
  if constexpr (is_split) {
    wait_for_prior_grid();
    release_next_grid();
  }
  Columns(arguments, {workspace, arguments.along.positions, int(parts), int(launch)})
      .reduce(Array<NothingKnown, width>{});
}

}  // namespace kiln::ops
