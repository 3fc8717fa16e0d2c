// Reduction of rows of any length: a block or cluster reads its row once for each pass. When rows
// are too few to fill the device, `gridDim.y` teams split each of them.
// clang-format off
${formula}
// clang-format on
#include <kiln/device/ops/batch.h>
#include <kiln/device/ops/split.h>
#include <kiln/device/ops/teams.h>

namespace kiln::ops {

using Team = ${team};
using Lead = ${lead};
constexpr int max_threads = ${max_threads};
constexpr int width = ${width};
constexpr int unroll = ${unroll};
constexpr bool is_split = ${is_split};

class StreamedRow {
 public:
  KILN_DEVICE StreamedRow(const Args& arguments, Team& team, const Split<state_bytes>& split)
      : arguments_(arguments),
        team_(team),
        split_(split),
        across_(Index(team.number())),
        rank_(Index(blockIdx.y) * team.size() + team.rank()) {}

  template <class K>
  KILN_DEVICE void reduce(const K& known) {
    const formula::Pass<K> pass{known, arguments_.along.positions};
    if constexpr (K::passes < passes) {
      using S = StatesAfter<K>;
      S* partials = split_.template partials<K::passes, S>() + across_ * split_.parts;
      S states = S::none();
      if (is_split && K::passes < split_.launch) {
        KILN_UNROLL_BY(4)
        for (int part = team_.rank(); part < split_.parts; part += team_.size()) {
          states = states.merged(partials[part]);
        }
      } else {
        for_each_batch<Order::forwards>([&](const auto& batch) {
          if constexpr (width == 1) {
            batch.accumulate_together(states, pass, team_.size());
          } else {
            batch.accumulate(states, pass);
          }
        });
      }
      states = team_.template combine<K::passes>(states);
      if (!is_split || K::passes < split_.launch) return reduce(learn(known, states));
      if (team_.rank() == 0) partials[blockIdx.y] = states;
    } else {
      if constexpr (stores_elements) {  // what was read last is still in the cache
        for_each_batch<Order::backwards>([&](const auto& batch) { batch.store(pass); });
      }
      if (stores_rows && rank_ == 0) {
        store_row<ChunkOf<1>>(arguments_, across_,
                              formula::Pass<K, row_pass>{known, pass.kiln_count});
      }
    }
  }

 private:
  enum class Order { forwards, backwards };

  template <Order order, class Work>
  KILN_DEVICE void for_each_batch(Work work) const {
    const auto row = chunk_row<width, Lead>(arguments_, across_);
    const Index size = team_.size();
    const Index step = Index(gridDim.y) * size * unroll;
    Index first = Index(blockIdx.y) * size * unroll + team_.rank();
    if (order == Order::backwards && first < row.chunks) {
      first += (row.chunks - 1 - first) / step * step;
    }
    KILN_UNROLL_BY(1)
    for (; first >= 0 && first < row.chunks; first += order == Order::forwards ? step : -step) {
      work(Batch<ChunkOf<width>, unroll, Args>::of_chunks(arguments_, across_, row, first, size)
               .load());
    }
    if (width > 1 && rank_ < row.edges) {  // a team has a thread for every edge
      work(Batch<ChunkOf<1>, 1, Args>::of_edges(arguments_, across_, row, rank_, 0).load());
    }
  }

  const Args& arguments_;
  Team& team_;
  Split<state_bytes> split_;
  Index across_;
  Index rank_;  // among all the threads that share the row
};

extern "C" __global__ void __launch_bounds__(max_threads)
    reduction_streamed(const Args arguments, char* workspace, i64 parts, i64 launch) {
  Team team;
  if constexpr (is_split) {
    wait_for_prior_grid();
    release_next_grid();
  }
  StreamedRow(arguments, team, {workspace, arguments.across.positions, int(parts), int(launch)})
      .reduce(NothingKnown{});
}

}  // namespace kiln::ops
