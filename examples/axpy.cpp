// Compiles a template of your own and launches it.
#include <algorithm>
#include <iostream>
#include <kiln/kiln.hpp>

int main(int argc, char** argv) try {
  const kiln::Jit jit({.target = argc > 1 ? argv[1] : "native"});

  const auto axpy = jit.kernel({.source = kiln::Template::from_file("axpy.cu"),
                                .name = "axpy",
                                .values = {{"T", kiln::DType::bf16}, {"unroll", 4}}});

  const int n = 10'000;
  const kiln::Buffer x(jit.device(), std::vector(n, kiln::bf16(3)));
  const kiln::Buffer y(jit.device(), std::vector(n, kiln::bf16(1)));
  axpy({.grid = (n + 1023) / 1024, .block = 256}, 2.0f, x, y, n);

  const auto sevens = std::ranges::count(y.read(), kiln::bf16(7));
  std::cout << sevens << " of " << n << " elements are 2 * 3 + 1\n";
  return sevens == n ? 0 : 1;
} catch (const kiln::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
