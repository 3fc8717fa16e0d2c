// Generates a fused kernel, compiles and caches it, runs it, checks it and times it.
#include <algorithm>
#include <cmath>
#include <iomanip>
#include <iostream>
#include <kiln/kiln.hpp>
#include <random>

namespace {

const kiln::ElementwiseSpec swiglu_spec{
    .inputs = {"a", "b"}, .outputs = {"y"}, .body = "y = silu(a) * b;"};

/// Each time with a new Jit, as a new process would have, so the second finds the kernel on disk.
void compile_twice(const std::string& target) {
  const kiln::TensorView x(nullptr, kiln::DType::bf16, {16384, 8192});
  for (int attempt = 0; attempt < 2; ++attempt) {
    const kiln::Jit jit({.target = target});
    const kiln::Plan plan = kiln::Elementwise(jit, swiglu_spec).plan({x, x}, {x});
    const kiln::Compiled got = jit.compile(plan.stages.front().request, jit.target());
    const bool is_new = got.origin == kiln::Origin::compiler;
    std::cout << (is_new ? "Compiled for " : "Cache hit for ") << got.binary->target << " ("
              << got.binary->compiler << ") in " << got.seconds * 1e3 << " ms\n";
  }
}

std::vector<kiln::bf16> random_values(std::size_t count, unsigned seed) {
  std::minstd_rand engine(seed);
  std::uniform_real_distribution<float> values(-4, 4);
  std::vector<kiln::bf16> result(count);
  std::ranges::generate(result, [&] { return kiln::bf16(values(engine)); });
  return result;
}

double median_seconds(const kiln::Device& device, const std::function<void()>& enqueue) {
  constexpr int calls = 10;  // back to back, so that the host's time to launch is hidden
  std::vector<double> times(9);
  for (double& time : times) {
    time = device.time([&] {
      for (int call = 0; call < calls; ++call) enqueue();
    });
  }
  std::ranges::sort(times);
  return times[times.size() / 2] / calls;
}

bool run_and_check(const kiln::Jit& jit) {
  const bool simulated = jit.target().backend() == kiln::Backend::sim;
  const std::size_t count = simulated ? 100'003 : 64 << 20;
  const auto host_a = random_values(count, 1);
  const auto host_b = random_values(count, 2);
  const kiln::Buffer a(jit.device(), host_a);
  const kiln::Buffer b(jit.device(), host_b);
  const kiln::Buffer<kiln::bf16> y(jit.device(), count);

  const kiln::Elementwise swiglu(jit, swiglu_spec);
  swiglu({a, b}, {y});

  std::size_t wrong = 0;
  for (std::size_t i = 0; const kiln::bf16 result : y.read()) {
    const auto gate = static_cast<double>(host_a[i]);
    const double exact = gate / (1 + std::exp(-gate)) * static_cast<double>(host_b[i++]);
    wrong += !(std::abs(static_cast<double>(result) - exact) <= std::abs(exact) / 128);
  }
  std::cout << "Ran on " << jit.device().info().name << ": " << count - wrong << " of " << count
            << " results agree with float64\n";
  if (!simulated) {
    const double seconds = median_seconds(jit.device(), [&] { swiglu({a, b}, {y}); });
    std::cout << "Each call takes " << seconds * 1e6 << " us, and moves "
              << 3e-9 * static_cast<double>(y.bytes()) / seconds << " GB/s\n";
  }
  return wrong == 0;
}

bool has_gpu() try {
  return !kiln::Jit().devices().empty();
} catch (const kiln::UnavailableError&) {
  return false;
}

}  // namespace

int main(int argc, char** argv) try {
  std::cout << std::fixed << std::setprecision(1) << "Formula: " << swiglu_spec.body
            << " in bf16\n";
  if (argc == 1 && !has_gpu()) {
    std::cout << "There is no GPU here, so this compiles for an H100 and runs on the simulator.\n";
    compile_twice("sm_90");
    return run_and_check(kiln::Jit({.target = "sim"})) ? 0 : 1;
  }
  const std::string target = argc > 1 ? argv[1] : "native";
  compile_twice(target);
  return run_and_check(kiln::Jit({.target = target})) ? 0 : 1;
} catch (const kiln::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
