// Elementwise with transposed inputs. A block takes a tile. Inputs that are contiguous `across` are
// read that way into shared memory, and leave it `along`, the way in which the outputs are
// contiguous.
// clang-format off
${formula}
// clang-format on
#include <kiln/device/warp.h>

namespace kiln::ops {

constexpr int threads = ${threads};
constexpr int width = ${width};
constexpr int tile_along = ${tile_along};
constexpr int tile_across = ${tile_across};
constexpr int chunks_per_thread = tile_along * tile_across / width / threads;

struct Tile {
  const Args& arguments;
  Index along;
  Index across;

  // Where the thread's chunk k lies in the tile.
  static KILN_DEVICE int x(int k) {
    return (threadIdx.x + k * threads) % (tile_along / width) * width;
  }
  static KILN_DEVICE int y(int k) { return (threadIdx.x + k * threads) / (tile_along / width); }

  KILN_DEVICE At<Args> at(int dx, int dy) const { return {arguments, across + dy, along + dx}; }
  /// Past the edge it repeats the last run. With no branch, the runs share their index arithmetic.
  KILN_DEVICE At<Args> run_at(int dx, int dy, int run) const {
    return {arguments, min(across + dy, arguments.across.count() - run),
            min(along + dx, arguments.along.count() - 1)};
  }
  KILN_DEVICE bool has(int dx, int dy) const {
    return along + dx < arguments.along.count() && across + dy < arguments.across.count();
  }
};

template <class Kind>
KILN_DEVICE void stage(const Tile& tile, ChunkOf<width> (&chunks)[chunks_per_thread]) {
  using T = typename Kind::Element;
  constexpr int run = Kind::Place::access == Access::staged_packed ? 16 / sizeof(T) : 1;
  constexpr int runs_per_thread = tile_along * tile_across / run / threads;
  constexpr int padding = sizeof(T) < 4 ? 4 / sizeof(T) : 1;  // moves each row on by one bank
  KILN_SHARED T shared[tile_along][tile_across + padding];

  const auto x = [](int k) -> int { return (threadIdx.x + k * threads) / (tile_across / run); };
  const auto y = [](int k) -> int {
    return (threadIdx.x + k * threads) % (tile_across / run) * run;
  };
  vec<T, run> runs[runs_per_thread];
  KILN_UNROLL
  for (int k = 0; k < runs_per_thread; ++k) {
    runs[k] = load<run>(Kind::address(tile.run_at(x(k), y(k), run)));
  }
  KILN_UNROLL
  for (int k = 0; k < runs_per_thread; ++k) {
    KILN_UNROLL
    for (int j = 0; j < run; ++j) shared[x(k)][y(k) + j] = runs[k][j];
  }
  sync_block();
  KILN_UNROLL
  for (int k = 0; k < chunks_per_thread; ++k) {
    KILN_UNROLL
    for (int j = 0; j < width; ++j) {
      chunks[k].Loaded<Kind, width>::raw[j] = shared[tile.x(k) + j][tile.y(k)];
    }
  }
}

template <class... Kind>
KILN_DEVICE void stage_all(const Tile& tile, ChunkOf<width> (&chunks)[chunks_per_thread]) {
  (stage<Kind>(tile, chunks), ...);
}

extern "C" __global__ void __launch_bounds__(threads) elementwise_tiled(const Args arguments) {
  const u32 tiles_along = (arguments.along.count() + tile_along - 1) / tile_along;
  const Tile tile{arguments, Index(blockIdx.x % tiles_along) * tile_along,
                  Index(blockIdx.x / tiles_along) * tile_across};

  ChunkOf<width> chunks[chunks_per_thread];
  KILN_UNROLL
  for (int k = 0; k < chunks_per_thread; ++k) {
    if (tile.has(tile.x(k), tile.y(k))) chunks[k].load(tile.at(tile.x(k), tile.y(k)));
  }
  // clang-format off
  stage_all<${staged}>(tile, chunks);
  // clang-format on
  KILN_UNROLL
  for (int k = 0; k < chunks_per_thread; ++k) {
    if (tile.has(tile.x(k), tile.y(k))) {
      chunks[k].run(tile.at(tile.x(k), tile.y(k)), formula::Body{});
    }
  }
}

}  // namespace kiln::ops
