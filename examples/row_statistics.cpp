// Runs a template that uses the device runtime: vectors, block reductions and a packed atomic.
#include <kiln/device/bf16.h>
#include <kiln/device/half.h>

#include <iostream>
#include <kiln/kiln.hpp>

int main(int argc, char** argv) try {
  const kiln::Jit jit({.target = argc > 1 ? argv[1] : "native"});
  const auto row_statistics = jit.kernel({.source = kiln::Template::from_file("row_statistics.cu"),
                                          .name = "row_statistics",
                                          .values = {{"T", kiln::DType::bf16}}});

  // Each row is 10 up to the middle and 14 from there: its mean is 12 and its deviation 2.
  const std::size_t rows = 100;
  const std::size_t columns = 784;
  std::vector<kiln::bf16> input(rows * columns);
  for (std::size_t i = 0; i < input.size(); ++i) input[i] = i % columns < columns / 2 ? 10 : 14;

  const kiln::Buffer x(jit.device(), input);
  const kiln::Buffer<kiln::bf16> y(jit.device(), input.size());
  const kiln::Buffer<kiln::half> votes(jit.device(), columns);
  row_statistics({.grid = rows, .block = columns / 8}, x, y, votes);

  const auto output = y.read();
  const float middle_votes = votes.read()[columns / 2];
  std::cout << "rows run from " << output.front() << " to " << output.back() << ", and "
            << middle_votes << " of them peak first in the middle\n";
  return output.front() == -1 && output.back() == 1 && middle_votes == rows ? 0 : 1;
} catch (const kiln::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
