// Elementwise: all elements are one row, and each thread takes `unroll` chunks of it.
// clang-format off
${formula}
// clang-format on

namespace kiln::ops {

constexpr int threads = ${threads};
constexpr int width = ${width};
constexpr int unroll = ${unroll};
using Lead = ${lead};

extern "C" __global__ void __launch_bounds__(threads) elementwise_flat(const Args arguments) {
  const auto row = chunk_row<width, Lead>(arguments, 0);
  const Index first = Index(blockIdx.x) * (threads * unroll) + Index(threadIdx.x);
  const auto at = [&](int k) {
    return At<Args>{arguments, 0, row.chunk_position(first + k * threads)};
  };

  ChunkOf<width> chunks[unroll];
  KILN_UNROLL
  for (int k = 0; k < unroll; ++k) {
    if (first + k * threads < row.chunks) chunks[k].load(at(k));
  }
  KILN_UNROLL
  for (int k = 0; k < unroll; ++k) {
    if (first + k * threads < row.chunks) chunks[k].run(at(k), formula::Body{});
  }

  if constexpr (width > 1) {
    if (first >= row.edges) return;
    const At<Args> edge{arguments, 0, row.edge_position(first)};
    ChunkOf<1> element;
    element.load(edge);
    element.run(edge, formula::Body{});
  }
}

}  // namespace kiln::ops
