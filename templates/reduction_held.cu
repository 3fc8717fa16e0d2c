// Reduction of rows that fit in the registers of a team: lanes of a warp, a block or a cluster.
// Memory is read once, however many passes there are.
// clang-format off
${formula}
// clang-format on
#include <kiln/device/ops/batch.h>
#include <kiln/device/ops/staging.h>
#include <kiln/device/ops/teams.h>

namespace kiln::ops {

using Team = ${team};
using Lead = ${lead};
constexpr int max_threads = ${max_threads};
constexpr int least_resident = ${least_resident};
constexpr int width = ${width};
constexpr int chunks_per_thread = ${chunks};
constexpr int edges_per_thread = ${edges};
constexpr int rows_per_team = ${rows};  // keeps enough bytes in flight when rows are tiny
constexpr bool is_staged = ${is_staged};

class HeldRow {
 public:
  /// A team past the last row repeats it and stores nothing, since its lanes must join in shuffles.
  KILN_DEVICE HeldRow(const Args& arguments, const Team& team, i64 number, Index rows_ahead)
      : arguments_(arguments),
        exists_(number < arguments.across.positions),
        across_(exists_ ? Index(number) : arguments.across.count() - 1),
        parts_(chunk_row<width, Lead>(arguments, across_)),
        body_(is_staged ? Body::of_run(arguments, across_, team.rank() * chunks_per_thread)
                        : Body::of_chunks(arguments, across_, parts_, team.rank(), team.size())),
        edges_(Edges::of_edges(arguments, across_, parts_, team.rank(), team.size())) {
    body_.load();
    if constexpr (edges_per_thread > 0) edges_.load();
    if constexpr (!is_same_v<Team, WarpTeam>) body_.prefetch(rows_ahead);
  }

  template <class K>
  KILN_DEVICE void reduce(Team& team, const K& known) const {
    const formula::Pass<K> pass{known, arguments_.along.positions};
    if constexpr (K::passes < passes) {
      auto states = StatesAfter<K>::none();
      body_.accumulate(states, pass);
      if constexpr (edges_per_thread > 0) edges_.accumulate(states, pass);
      reduce(team, learn(known, team.template combine<K::passes>(states)));
    } else if (exists_) {
      if constexpr (stores_elements) body_.store(pass);
      if constexpr (stores_elements && edges_per_thread > 0) edges_.store(pass);
      if (stores_rows && team.rank() == 0) {
        store_row<ChunkOf<1>>(arguments_, across_,
                              formula::Pass<K, row_pass>{known, pass.kiln_count});
      }
    }
  }

 private:
  using Body = Batch<ChunkOf<width>, chunks_per_thread, Args>;
  using Edges = Batch<ChunkOf<1>, edges_per_thread + (edges_per_thread == 0), Args>;

  const Args& arguments_;
  bool exists_;
  Index across_;
  ChunkedRow<Index, width> parts_;
  Body body_;
  Edges edges_;
};

/// Loads all its rows on the way in, and reduces them on the way out.
template <int Rows>
KILN_DEVICE void hold_and_reduce(const Args& arguments, Team& team, i64 number, Index rows_ahead) {
  const HeldRow row(arguments, team, number, rows_ahead);
  if constexpr (Rows > 1) {
    hold_and_reduce<Rows - 1>(arguments, team, number + blockDim.y, rows_ahead);
  }
  row.reduce(team, NothingKnown{});
}

template <class... Staged>
KILN_DEVICE void reduce_rows(const Args& arguments, Index rows_ahead) {
  Team team;
  const i64 first = (team.number() - threadIdx.y) * rows_per_team;  // of the block
  const auto work = [&](const Args& found) {
    hold_and_reduce<rows_per_team>(found, team, first + threadIdx.y, rows_ahead);
  };
  if constexpr (sizeof...(Staged) == 0) {
    work(arguments);
  } else {
    const int rows = int(min(arguments.across.positions - first, i64(blockDim.y * rows_per_team)));
    const Index length = arguments.along.count();
    using Shared = Staging<max_threads, max_threads * rows_per_team * chunks_per_thread, Staged...>;
    Shared::around(arguments, Index(first) * length, rows * int(length), work);
  }
}

extern "C" __global__ void __launch_bounds__(max_threads, least_resident)
    reduction_held(const Args arguments, i64 rows_ahead) {
  // clang-format off
  reduce_rows<${staged}>(arguments, Index(rows_ahead));
  // clang-format on
}

}  // namespace kiln::ops
