// Reduction of ragged rows: segments of one axis, whose offsets are in memory. Chunks run along the
// columns, if there are any. `find_tiles` first cuts the rows into tiles of equal work.
//
// A block takes the segments that start in its tile. Lanes of one warp reduce a short one, and the
// whole block any other that is no longer than a tile. A longer one is cut into pieces for this
// block and the next ones, and takes a launch for each pass. So how a segment is summed depends
// only on its length.
#include <kiln/device/atomic.h>
#include <kiln/device/commit.h>
#include <kiln/device/ops/gather.h>
#include <kiln/device/ops/read_ahead.h>
#include <kiln/device/ops/states.h>
// clang-format off
${formula}
// clang-format on

namespace kiln::ops {

constexpr int threads = ${threads};
constexpr int column_lanes = ${column_lanes};
constexpr int unroll = ${unroll};
constexpr int short_rows = ${short_rows};
constexpr int tile_rows = ${tile_rows};
constexpr int segment_cost = ${segment_cost};
constexpr bool has_rows = ${has_rows};

constexpr int warps = threads / warp_size;
constexpr int lanes_down_warp = warp_size / column_lanes;
constexpr int lanes_down_block = threads / column_lanes;

template <int pass>
using ColumnStates = Array<States<pass>, width>;

/// Whatever the memory holds, these start at 0, end at the last row, and stay between the two.
struct SegmentOffsets {
  const Args& arguments;
  i64 segments;

  KILN_DEVICE i64 rows() const { return arguments.across.positions; }

  KILN_DEVICE i64 as_given(i64 entry) const {
    const At origin{arguments, 0, 0};
    return i64(Offsets::address(origin)[entry * value_in<i64>(origin, offsets_stride)]);
  }

  KILN_DEVICE Index operator[](i64 entry) const {
    return Index(entry == 0          ? 0
                 : entry == segments ? rows()
                                     : clamp(as_given(entry), i64{0}, rows()));
  }

  KILN_DEVICE i64 tile_of(i64 entry, Index offset) const {
    return i64(u64(offset + entry * segment_cost) / tile_rows);
  }
};

/// `firsts` gets the first segment that starts in each tile or after it.
extern "C" __global__ void find_tiles(const Args arguments, i64* firsts, u32* counters,
                                      i64 segments, i64 tiles, i64 blocks) {
  begin_kernel();
  const i64 entry = i64(blockIdx.x) * blockDim.x + threadIdx.x;
  if (entry <= blocks) counters[entry] = 0;
  if (entry > segments) return;
  const SegmentOffsets offsets{arguments, segments};
  const Index own = offsets[entry];
  const Index before = entry > 0 ? offsets[entry - 1] : 0;
  if (own != offsets.as_given(entry) || own < before) {
    check_index(arguments, offsets_name, ~entry, bad_offset);
  }
  const i64 last = entry == segments ? tiles : offsets.tile_of(entry, own);
  for (i64 tile = entry > 0 ? offsets.tile_of(entry - 1, before) + 1 : 0; tile <= last; ++tile) {
    firsts[tile] = entry;
  }
}

/// `Lanes` threads, `column_lanes` apart, that share a column: some of a warp, or all of a block.
template <int Lanes>
struct Team {
  static KILN_DEVICE int rank() { return int(threadIdx.x / column_lanes % Lanes); }

  /// Gives each of them the same result.
  template <class S>
  static KILN_DEVICE void combine(Array<S, width>& states) {
    KILN_UNROLL
    for (int j = 0; j < width; ++j)
      merge_down<column_lanes>(states[j], min(Lanes, lanes_down_warp));
    if constexpr (Lanes > lanes_down_warp) {
      auto* shared = static_cast<Array<Array<S, width>, column_lanes>*>(memory());
      const int column = threadIdx.x % column_lanes;
      sync_block();
      if (lane_id() < column_lanes) shared[warp_id()][column] = states;
      sync_block();
      states = shared[0][column];
      KILN_UNROLL
      for (int warp = 1; warp < warps; ++warp) {
        KILN_UNROLL
        for (int j = 0; j < width; ++j) states[j] = states[j].merged(shared[warp][column][j]);
      }
    }
  }

 private:
  static KILN_DEVICE void* memory() {
    KILN_SHARED u64 words[warps * column_lanes * width * state_bytes / 8];
    return words;
  }
};

/// A thread's columns of the rows from `begin` up to `end`, which are a segment or a piece of one.
/// The last batch stays in registers from pass to pass. Unless `IsLong`, it is the only one, and
/// fewer lanes would not have held it.
template <int Lanes, bool IsLong>
class Rows {
 public:
  /// A thread with no work of its own repeats another's, since it must join in shuffles.
  KILN_DEVICE Rows(const Args& arguments, bool exists, Index along, Index begin, Index end,
                   Index length)
      : arguments_(arguments),
        exists_(exists),
        along_(along),
        begin_(begin),
        end_(end),
        length_(length),
        held_first_(begin + Team<Lanes>::rank()) {
    if (IsLong) held_first_ += (end - begin - 1) / batch_rows * batch_rows;
    row_.begin(whole());
    KILN_UNROLL
    for (int k = 0; has_rows && k < unroll; ++k) held_[k].load(held_at(k), row_);
  }

  template <int pass = 0>
  KILN_DEVICE void reduce() {
    if constexpr (pass < passes) {
      learn(accumulate<pass>());
      reduce<pass + 1>();
    } else {
      store_elements();
      store_row();
    }
  }

  template <int pass>
  KILN_DEVICE ColumnStates<pass> accumulate() const {
    auto states = no_states<States<pass>, width>();
    const auto add = [&](const auto& chunk, const At& at, bool is_used = true) {
      const auto terms = chunk.terms(Pass<pass>{}, at, row_);
      KILN_UNROLL
      for (int j = 0; j < width; ++j) {
        States<pass> next = states[j];
        next.add(Array<typename States<pass>::Term, 1>{{terms[j]}}, at.across - begin_, 1);
        if (is_used) states[j] = next;
      }
    };
    KILN_UNROLL
    for (int k = 0; has_rows && k < unroll; ++k) add(held_[k], held_at(k), holds(k));
    for_each_earlier_chunk(add);
    Team<Lanes>::combine(states);
    return states;
  }

  /// With no passes, a Row has no `learn`.
  template <class S, class AnyRow = Row>
  KILN_DEVICE void learn(const Array<S, width>& states) {
    static_cast<AnyRow&>(row_).learn(whole(), states);
  }

  KILN_DEVICE void store_elements() const {
    if constexpr (stores_elements) {
      if (!exists_) return;
      KILN_UNROLL
      for (int k = 0; has_rows && k < unroll; ++k) {
        if (holds(k)) held_[k].store(at(held_first_, k), row_, true);
      }
      for_each_earlier_chunk([&](const auto& chunk, const At& at) { chunk.store(at, row_, true); });
    }
  }

  KILN_DEVICE void store_row() const {
    if (stores_rows && exists_ && Team<Lanes>::rank() == 0) row_.store(whole());
  }

 private:
  static constexpr int batch_rows = unroll * Lanes;
  static constexpr int surely_held = IsLong || Lanes == 1 ? 0 : unroll / 2;

  /// A row's own values do not depend on the position in it, so that place holds the length.
  KILN_DEVICE At whole() const { return {arguments_, length_, along_}; }

  KILN_DEVICE At at(Index first, int k) const { return {arguments_, first + k * Lanes, along_}; }
  KILN_DEVICE bool holds(int k) const { return k < surely_held || k * Lanes < end_ - held_first_; }

  /// Past the end it repeats a row, so that there is no branch around the loads.
  KILN_DEVICE At held_at(int k) const {
    if (k < surely_held) return at(held_first_, k);
    return at(min(held_first_ + k * Lanes, max(end_ - 1, Index(0))), 0);
  }

  template <class Work>
  KILN_DEVICE void for_each_earlier_chunk(Work work) const {
    KILN_UNROLL_BY(1)
    for (Index first = begin_ + Team<Lanes>::rank(); IsLong && first < held_first_;
         first += batch_rows) {
      Chunk<width> chunks[unroll];
      KILN_UNROLL
      for (int k = 0; k < unroll; ++k) chunks[k].load(at(first, k), row_);
      KILN_UNROLL
      for (int k = 0; k < unroll; ++k) work(chunks[k], at(first, k));
    }
  }

  const Args& arguments_;
  bool exists_;
  Index along_;
  Index begin_;
  Index end_;
  Index length_;
  Index held_first_;
  Row row_;
  Chunk<width> held_[unroll];
};

using BlockRows = Rows<lanes_down_block, true>;

class Tile {
 public:
  KILN_DEVICE Tile(const Args& arguments, const i64* firsts, i64 segments, Index columns, u32 block)
      : offsets_{arguments, segments},
        block_(block),
        columns_(columns),
        column_blocks_((u32(columns / width) + column_lanes - 1) / column_lanes),
        tile_(block / column_blocks_),
        first_(firsts[tile_]),
        end_(firsts[tile_ + 1]) {
    column_ = Index(block % column_blocks_ * column_lanes + threadIdx.x % column_lanes) * width;
    has_column_ = column_ < columns;
    if (!has_column_) column_ = 0;
    end_ = min(end_, first_ + tile_rows / segment_cost + 1);  // more only if the offsets are bad
  }

  /// Those that are no longer than a tile, a block's worth at a time.
  KILN_DEVICE void reduce_whole_segments() const {
    KILN_UNROLL_BY(1)
    for (i64 first = first_; first < end_; first += threads) {
      KILN_SHARED Sorted sorted;
      sort(sorted, first);
      KILN_UNROLL_BY(1)
      for (int i = 0; i < sorted.counts[for_a_block]; ++i) {
        reduce<BlockRows>(sorted, first, sorted.members[for_a_block][i], true);
      }
      reduce_by_warps<for_a_warp>(sorted, first, warp_id());
    }
  }

  /// A tile may have a piece of the segment before its first, and the first piece of its last.
  /// Says whether it has either.
  KILN_DEVICE bool reduce_pieces(u32* counters, char* states, u32 blocks, int launch) const {
    bool has_piece = false;
    KILN_UNROLL_BY(1)
    for (int is_own = 0; is_own < 2; ++is_own) {
      const i64 segment = (is_own ? end_ : first_) - 1;
      if (segment < (is_own ? first_ : 0)) continue;
      const Index begin = offsets_[segment];
      const Index length = offsets_[segment + 1] - begin;
      const i64 number = tile_ - offsets_.tile_of(segment, begin);
      if (length <= tile_rows || number < 0 || number * tile_rows >= length) continue;
      const Index skipped = Index(number) * tile_rows;
      BlockRows rows(offsets_.arguments, has_column_, along(segment), begin + skipped,
                     begin + skipped + min(length - skipped, Index(tile_rows)), length);
      const Piece piece{counters,
                        states,
                        blocks,
                        block_ - u32(number) * column_blocks_,
                        u32((length - 1) / tile_rows + 1),
                        launch};
      reduce_piece<0>(rows, piece);
      has_piece = true;
    }
    return has_piece;
  }

 private:
  enum : int { for_a_warp = 7, for_a_block };  // those that take several batches

  /// Segments by the logarithm of the lanes that they need.
  struct Sorted {
    Index offsets[threads + 1];
    int counts[for_a_block + 1];
    u8 members[for_a_block + 1][threads];
  };
  static_assert(threads <= 256);

  struct Piece {
    u32* counters;
    char* states;
    u32 blocks;
    u32 first_block;  ///< which has the segment's first piece
    u32 count;
    int launch;

    /// Layers 0 and 1 have the states of a block's first and later pieces. Each further one has
    /// those of whole segments in one pass.
    template <int pass>
    KILN_DEVICE ColumnStates<pass>* in(int layer, u32 block) const {
      const i64 place = (i64(layer) * blocks + block) * column_lanes + threadIdx.x % column_lanes;
      return reinterpret_cast<ColumnStates<pass>*>(states + place * width * state_bytes);
    }
  };

  KILN_DEVICE Index along(i64 segment) const { return Index(segment) * columns_ + column_; }

  KILN_DEVICE void sort(Sorted& sorted, i64 first) const {
    const int thread = threadIdx.x;
    const i64 segment = min(first + thread, end_ - 1);
    const Index begin = offsets_[segment];
    const Index end = offsets_[segment + 1];
    if (first != first_) sync_block();
    if (thread <= for_a_block) sorted.counts[thread] = 0;
    sync_block();
    if (first + thread < end_) {
      if (thread == 0) sorted.offsets[0] = begin;
      sorted.offsets[thread + 1] = end;
      const Index length = max(end - begin, Index(1));
      const int wanted = highest_lane(lane_mask((length - 1) / unroll)) + 1;
      const int size = length > short_rows                 ? for_a_block
                       : length > unroll * lanes_down_warp ? for_a_warp
                                                           : wanted;
      if (length <= tile_rows)
        sorted.members[size][atomic_add(&sorted.counts[size], 1)] = u8(thread);
    }
    sync_block();
  }

  /// Warps take turns with sets of segments that need as many lanes each. Each size has code of its
  /// own, in which a lane's rows are a constant apart.
  template <int Size>
  KILN_DEVICE void reduce_by_warps(const Sorted& sorted, i64 first, int turn) const {
    constexpr int lanes = Size == for_a_warp ? lanes_down_warp : 1 << Size;
    if constexpr (lanes <= lanes_down_warp) {
      constexpr int in_set = lanes_down_warp / lanes;
      const int count = sorted.counts[Size];
      const int sets = (count + in_set - 1) / in_set;
      KILN_UNROLL_BY(1)
      for (; turn < sets; turn += warps) {
        const int i = turn * in_set + int(threadIdx.x / (column_lanes * lanes) % in_set);
        reduce<Rows<lanes, Size == for_a_warp>>(sorted, first,
                                                sorted.members[Size][min(i, count - 1)], i < count);
      }
      turn -= sets;
    }
    if constexpr (Size > 0) reduce_by_warps<Size - 1>(sorted, first, turn);
  }

  template <class AnyRows>
  KILN_DEVICE void reduce(const Sorted& sorted, i64 first, int member, bool exists) const {
    const Index begin = sorted.offsets[member];
    const Index end = sorted.offsets[member + 1];
    AnyRows(offsets_.arguments, exists && has_column_, along(first + member), begin, end,
            end - begin)
        .reduce();
  }

  template <int pass>
  KILN_DEVICE void reduce_piece(BlockRows& rows, const Piece& piece) const {
    if constexpr (pass < passes) {
      auto* total = piece.in<pass>(2 + pass, piece.first_block);
      if (pass < piece.launch) {
        rows.learn(*total);
        return reduce_piece<pass + 1>(rows, piece);
      }
      auto states = rows.accumulate<pass>();
      const bool speaks = threadIdx.x < column_lanes;
      if (speaks) store_deferred(piece.in<pass>(block_ != piece.first_block, block_), states);
      if (store_pass == pass) rows.store_elements();
      if (!last_block_to_arrive(&piece.counters[piece.first_block], piece.count)) return;

      using Block = Team<lanes_down_block>;
      states = no_states<States<pass>, width>();
      KILN_UNROLL_BY(2)
      for (u32 other = Block::rank(); other < piece.count; other += lanes_down_block) {
        const auto part =
            load_committed(piece.in<pass>(other > 0, piece.first_block + other * column_blocks_));
        KILN_UNROLL
        for (int j = 0; j < width; ++j) states[j] = states[j].merged(part[j]);
      }
      Block::combine(states);
      if (speaks) *total = states;
      if constexpr (stores_rows && pass == passes - 1) {
        rows.learn(states);
        rows.store_row();
      }
    } else {
      rows.store_elements();
      if (passes == 0 && block_ == piece.first_block) rows.store_row();
    }
  }

  SegmentOffsets offsets_;
  u32 block_;
  Index columns_;
  u32 column_blocks_;
  i64 tile_;
  i64 first_;
  i64 end_;
  Index column_;
  bool has_column_;
};

/// The first launch has `blocks` blocks, and lists those that have pieces in `cut`. Later ones
/// share out that list, whose length is the last of the counters.
extern "C" __global__ void __launch_bounds__(threads)
    reduce_ragged(const Args given, const i64* firsts, u32* counters, u32* cut, char* states,
                  i64 segments, i64 columns, i64 blocks, i64 launch) {
  const Args arguments = local_copy(given);
  begin_kernel();
  if (launch == 0) read_ahead(arguments);
  const u32 count = launch == 0 ? u32(blocks) : counters[blocks];
  KILN_UNROLL_BY(1)
  for (u32 i = blockIdx.x; i < count; i += gridDim.x) {
    const Tile tile(arguments, firsts, segments, Index(columns), launch == 0 ? i : cut[i]);
    if (launch == 0) tile.reduce_whole_segments();
    const bool has_piece = tile.reduce_pieces(counters, states, u32(blocks), int(launch));
    if (has_piece && launch == 0 && threadIdx.x == 0) cut[atomic_add(&counters[blocks], 1U)] = i;
  }
}

}  // namespace kiln::ops
