// Finds the fastest values and launch shape for a template, once for each device and size class.
#include <algorithm>
#include <iostream>
#include <kiln/kiln.hpp>

int main(int argc, char** argv) try {
  const kiln::Jit jit({.target = argc > 1 ? argv[1] : "native"});
  const int n = 4000;
  const kiln::Buffer x(jit.device(), std::vector(n, 3.0f));
  const kiln::Buffer y(jit.device(), std::vector(n, 1.0f));

  const kiln::Tuner axpy(jit, {.request = {.source = kiln::Template::from_file("axpy.cu"),
                                           .name = "axpy",
                                           .values = {{"T", kiln::DType::f32}}},
                               .values = {{"unroll", {1, 4}}},
                               .launch = {{"block", {64, 256}}}});

  const auto shape = [&](const kiln::Choice& choice) {
    const auto per_block = choice["block"] * choice["unroll"];
    return kiln::Launch{.grid = (n + per_block - 1) / per_block, .block = choice["block"]};
  };
  axpy({.sizes = {n}, .shape = shape}, 2.0f, x, y, n);  // tunes first; y is still updated once

  const kiln::Tuned& best = axpy.tune({.sizes = {n}, .shape = shape}, 2.0f, x, y, n);
  std::cout << to_string(best.choice) << " takes " << best.seconds * 1e6 << " us\n";
  return std::ranges::count(y.read(), 7.0f) == n ? 0 : 1;
} catch (const kiln::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
