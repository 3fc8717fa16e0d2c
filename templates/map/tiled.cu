// A map with transposed inputs. A block takes a tile. Inputs that are contiguous `across` are
// read that way into shared memory, and leave it `along`, the way in which the outputs are
// contiguous.
//
// Rows of odd lengths still move as aligned words. With `has_edges`, each of the output's rows
// starts its chunks up to `margin` before the tile. An input's words may start before the tile too,
// and then it is `overlap` narrower than what is staged. With `wraps`, short rows lie whole in a
// tile. They are staged end to end, and a chunk runs on from one into the next.
#include <kiln/device/math.h>
#include <kiln/device/ops/operands.h>
#include <kiln/device/ops/read_ahead.h>
#include <kiln/device/warp.h>
// clang-format off
${formula}
// clang-format on

namespace kiln::ops {

constexpr int threads = ${threads};
constexpr int tile_along = ${tile_along};
constexpr int tile_across = ${tile_across};
constexpr int overlap = ${overlap};
constexpr bool has_edges = ${has_edges};
constexpr bool wraps = ${wraps};
constexpr int margin = has_edges ? width - 1 : 0;
constexpr int chunks_per_thread = tile_along * tile_across / width / threads;

/// How many elements the address is past a multiple of `Unit` of them.
template <int Unit, class T>
KILN_DEVICE int skew_of(const T* address) {
  return int(u32(reinterpret_cast<u64>(address)) / sizeof(T) % Unit);
}

struct Tile {
  const Args& arguments;
  Index along;
  Index across;

  KILN_DEVICE Index length() const { return Index(arguments.along.positions); }
  KILN_DEVICE Index rows() const { return Index(arguments.across.positions); }
  KILN_DEVICE At at(int x, int y) const { return {arguments, across + y, along + x}; }

  /// Past the edges it repeats the nearest. With no branch, loads share their index arithmetic.
  KILN_DEVICE At near(int x, int y, int run) const {
    const Index position = min(along + x, length() - 1);
    return {arguments, min(across + y, rows() - run), has_edges ? max(position, 0) : position};
  }

  KILN_DEVICE bool has(int x, int y, int count) const {
    if constexpr (wraps) return y < tile_across && across + y < rows();
    return (!has_edges || along + x >= 0) && along + x + count <= length() && across + y < rows() &&
           (overlap == 0 || y < tile_across - overlap);
  }
};

/// An input's tile in shared memory.
template <class X>
class Staged {
 public:
  using T = typename X::Element;

  static KILN_DEVICE void fill(const Tile& tile) {
    if constexpr (in_words) {
      const bool has_no_ends = tile.along > margin && tile.along + tile_along < tile.length();
      has_no_ends ? fill_with_words<false>(tile) : fill_with_words<true>(tile);
    } else {
      vec<T, run> runs[runs_per_thread];
      KILN_UNROLL
      for (int k = 0; k < runs_per_thread; ++k)
        runs[k] = load<run>(X::address(tile.near(x(k), y(), run)));
      KILN_UNROLL
      for (int k = 0; k < runs_per_thread; ++k) {
        KILN_UNROLL
        for (int j = 0; j < run && (wraps ? x(k) < tile.length() : is_staged(k)); ++j)
          (wraps ? element(tile, x(k), y() + j) : place(k)[j]) = runs[k][j];
      }
    }
  }

  static KILN_DEVICE T& element(const Tile& tile, int x, int y) {
    if constexpr (wraps) return row(0)[y * int(tile.length()) + x];
    if constexpr (in_words) {
      const u32 pitch = u32(X::offset(At{tile.arguments, 0, 1}));
      y += int((skew_of<run>(X::address(tile.at(0, 0))) + x * pitch) % run);
    }
    return row(x)[y];
  }

 private:
  static constexpr bool in_words = X::how() == Access::staged_words;
  static constexpr int run = X::how() == Access::staged ? 1 : (in_words ? 4 : 16) / sizeof(T);
  static constexpr int rows = tile_along + margin;
  static constexpr int step = threads * run / tile_across;
  static constexpr int runs_per_thread = (rows + step - 1) / step;

  // Where the thread's run k lies in the tile, and in shared memory.
  static KILN_DEVICE int x(int k) {
    return int(threadIdx.x / (tile_across / run)) + k * step - margin;
  }
  static KILN_DEVICE int y() { return int(threadIdx.x % (tile_across / run)) * run; }
  static KILN_DEVICE bool is_staged(int k) { return (k + 1) * step <= rows || x(k) < tile_along; }
  static KILN_DEVICE T* place(int k) {
    return row(x(0)) + tile_row_start(k * step, tile_across, sizeof(T)) + y();
  }

  /// A row's words reach into the rows beside it, so the tensor's first and last go by elements.
  template <bool HasEnds>
  static KILN_DEVICE void fill_with_words(const Tile& tile) {
    using Unsigned = unsigned_t<sizeof(Index)>;
    const auto is_inner = [&](int k) {
      return is_staged(k) &&
             (!HasEnds || Unsigned(tile.along + x(k) - 1) < Unsigned(tile.length() - 2));
    };
    const T* first = X::address(tile.at(x(0), 0));
    first += y() - skew_of<run>(first);
    const Index apart = X::offset(At{tile.arguments, 0, step});
    vec<u32, 1> words[runs_per_thread];
    KILN_UNROLL
    for (int k = 0; k < runs_per_thread; ++k, first += apart) {
      words[k] = {};
      if (is_inner(k)) words[k] = load<1>(reinterpret_cast<const u32*>(first));
    }
    KILN_UNROLL
    for (int k = 0; k < runs_per_thread; ++k) {
      if (is_inner(k)) store(reinterpret_cast<u32*>(place(k)), words[k]);
    }
    if (!HasEnds) return;
    const auto copy_row = [&](Index position) {
      const Index outer = position - tile.along;
      const int own = threadIdx.x;
      if (outer >= -margin && outer < tile_along && tile.has(int(outer), own, 1))
        element(tile, int(outer), own) = *X::address(tile.at(int(outer), own));
    };
    copy_row(0);
    copy_row(tile.length() - 1);
  }

  static KILN_DEVICE T* row(int x) {
    KILN_SHARED vec<T, (tile_row_start(rows, tile_across, sizeof(T)) + 15) / 16 * 16> shared;
    return shared.elements + tile_row_start(u32(x + margin), tile_across, sizeof(T));
  }
};

template <int Width>
KILN_DEVICE void unstage(const Tile& tile, int x, int y, Chunk<Width>& chunk) {
  for_each_staged_input([&]<class X>(X, auto values_in) {
    if constexpr (wraps) {
      values_in(chunk) = load<Width>(&Staged<X>::element(tile, x, y));
    } else {
      KILN_UNROLL
      for (int j = 0; j < Width; ++j) values_in(chunk)[j] = Staged<X>::element(tile, x + j, y);
    }
  });
}

template <class RowLead>
KILN_DEVICE void run_tile(const Tile& tile) {
  // Where the thread's chunk k lies. Its rows are a multiple of `width` apart, and so skewed alike.
  const u32 pitch = wraps ? u32(tile.length()) : tile_along;
  const auto y = [&](int k) { return int((threadIdx.x + k * threads) * width / pitch); };
  int skew = 0;
  if constexpr (!is_same_v<RowLead, void>)
    skew = skew_of<width>(RowLead::address(tile.at(0, y(0))));
  const auto x = [&](int k) { return int((threadIdx.x + k * threads) * width % pitch) - skew; };

  Chunk<width> chunks[chunks_per_thread];
  KILN_UNROLL
  for (int k = 0; k < chunks_per_thread; ++k) {
    if (tile.has(x(k), y(k), width)) chunks[k].load(tile.at(x(k), y(k)));
  }
  for_each_staged_input([&]<class X>(X, auto) { Staged<X>::fill(tile); });
  sync_block();
  KILN_UNROLL
  for (int k = 0; k < chunks_per_thread; ++k) unstage(tile, x(k), y(k), chunks[k]);
  KILN_UNROLL
  for (int k = 0; k < chunks_per_thread; ++k) {
    if (tile.has(x(k), y(k), width)) chunks[k].store(tile.at(x(k), y(k)));
  }

  if constexpr (has_edges) {
    if (tile.along + x(0) >= 0 && tile.along + x(0) + width <= tile.length()) return;
    KILN_UNROLL_BY(1)
    for (int i = 0; i < chunks_per_thread * width; ++i) {
      const int own_x = x(0) + i % width;
      const int own_y = y(i / width);
      if (!tile.has(own_x, own_y, 1)) continue;
      Chunk<1> element;
      element.load(tile.at(own_x, own_y));
      unstage(tile, own_x, own_y, element);
      element.store(tile.at(own_x, own_y));
    }
  }
}

/// Blocks go through bands of `band` tiles across, so that the tiles that share a cache line, on
/// either side, run at about the same time.
extern "C" __global__ void __launch_bounds__(threads)
    map_tiled(const Args arguments, i64 band, i64 band_multiplier, i64 band_shift, i64 tiles_along,
              i64 along_multiplier, i64 along_shift) {
  const int stripe = quotient(int(blockIdx.x), {0, u64(band_multiplier), u64(band_shift)});
  const int bands = quotient(stripe, {0, u64(along_multiplier), u64(along_shift)});
  const Tile tile{arguments, Index(stripe - bands * int(tiles_along)) * tile_along,
                  Index(int(blockIdx.x) + (bands - stripe) * int(band)) * (tile_across - overlap)};
  begin_kernel();
  read_ahead(arguments);
  if (tile.across < tile.rows()) run_tile<Lead>(tile);
}

}  // namespace kiln::ops
