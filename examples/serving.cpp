// A program to record, bundle and run with no compiler, as docs/caching.md shows.
#include <algorithm>
#include <cmath>
#include <iostream>
#include <kiln/kiln.hpp>

int main(int argc, char** argv) try {
  const kiln::Jit jit({.target = argc > 1 ? argv[1] : "native"});
  const auto axpy = jit.kernel({.source = kiln::Template::from_file("axpy.cu"),
                                .name = "axpy",
                                .values = {{"T", kiln::DType::f32}, {"unroll", 1}}});
  const kiln::Elementwise add_mask(
      jit, {.inputs = {"x", "mask"}, .outputs = {"y"}, .body = "y = x + mask;"});
  const kiln::Reduction softmax(jit, kiln::definitions::softmax());

  // Equal scores, of which the mask hides the second half of each row.
  const int rows = 4;
  const int columns = 256;
  const int n = rows * columns;
  std::vector<float> hidden(columns, -INFINITY);
  std::fill_n(hidden.begin(), columns / 2, 0.0f);
  const kiln::Buffer mask(jit.device(), hidden);
  const kiln::Buffer x(jit.device(), std::vector(n, 3.0f));
  const kiln::Buffer<float> scores(jit.device(), n);
  const kiln::Buffer<kiln::bf16> weights(jit.device(), n);

  axpy({.grid = rows, .block = columns}, 2.0f, x, scores, n);
  add_mask({scores.view({rows, columns}), mask}, {x.view({rows, columns})});
  softmax({x.view({rows, columns})}, {weights.view({rows, columns})});

  const auto right = std::ranges::count(weights.read(), kiln::bf16(2.0f / columns));
  const kiln::Counters counters = jit.counters();
  std::cout << counters.bundle_hits << " from bundles, " << counters.disk_hits
            << " from the cache, " << counters.compiles << " compiled\n";
  return right == n / 2 ? 0 : 1;
} catch (const kiln::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
