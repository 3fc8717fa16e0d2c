// Times the three forms of atomic add on 32M values: plain, packed, and combined within the warp.
#include <fmt/core.h>
#include <kiln/device/half.h>

#include <algorithm>
#include <cstdio>
#include <kiln/kiln.hpp>
#include <random>

namespace {

using kiln::i64;

constexpr i64 mega = 1 << 20;
constexpr i64 count = 32 * mega;
constexpr int block = 256;

struct Case {
  const char* name;
  i64 targets;
  bool sorted = false;
};

std::vector<i64> make_indices(const Case& input) {
  std::mt19937_64 random(1);
  std::uniform_int_distribution<i64> target(0, input.targets - 1);
  std::vector<i64> indices(count);
  std::ranges::generate(indices, [&] { return target(random); });
  if (!input.sorted) return indices;
  std::vector<int> uses(input.targets);  // counting is several times as quick as std::sort
  for (const i64 index : indices) ++uses[index];
  indices.clear();
  for (i64 index = 0; index < input.targets; ++index) {
    indices.insert(indices.end(), uses[index], index);
  }
  return indices;
}

template <class T>
std::vector<T> make_values() {
  std::mt19937 random(2);
  std::normal_distribution<float> normal;
  std::vector<T> values(count);
  std::ranges::generate(values, [&] { return normal(random); });
  return values;
}

struct Expected {
  double sum = 0, magnitude = 0, adds = 0;
};

template <class T>
std::vector<Expected> expected_for(const Case& input, const std::vector<i64>& indices,
                                   const std::vector<T>& values) {
  std::vector<Expected> expected(input.targets);
  for (std::size_t i = 0; i < indices.size(); ++i) {
    Expected& target = expected[indices[i]];
    target = {target.sum + values[i], target.magnitude + std::abs(values[i]), target.adds + 1};
  }
  return expected;
}

/// Each add rounds, so a target may be off by that many roundings of its running sum. That is a
/// sharp check only where targets get few values: the tests cover the rest with exact sums.
template <class T>
void require_right(const std::vector<T>& sums, const std::vector<Expected>& expected) {
  for (std::size_t i = 0; i < sums.size(); ++i) {
    const auto [sum, magnitude, adds] = expected[i];
    if (std::abs(sums[i] - sum) <= adds * magnitude * kiln::limits<T>::epsilon()) continue;
    throw std::runtime_error(fmt::format("target {} is {}, not {}", i, float{sums[i]}, sum));
  }
}

double median_microseconds(const kiln::Device& device, const std::function<void()>& launch) {
  std::vector<double> seconds(15);
  std::ranges::generate(seconds, [&] { return device.time(launch); });
  std::ranges::sort(seconds);
  return 1e6 * seconds[seconds.size() / 2];
}

template <class T>
void run(const kiln::Jit& jit, std::initializer_list<Case> cases) {
  const auto values = make_values<T>();
  const kiln::Buffer device_values(jit.device(), values);
  for (const Case& input : cases) {
    const auto indices = make_indices(input);
    const auto expected = expected_for(input, indices, values);
    const kiln::Buffer device_indices(jit.device(), indices);
    const auto time = [&](const std::string& how) {
      const auto scatter = jit.kernel({.source = kiln::Template::from_file("atomics.cu"),
                                       .name = "scatter<Add::" + how + ">",
                                       .values = {{"T", kiln::dtype_of<T>()}}});
      const kiln::Buffer<T> sums(jit.device(), input.targets);
      const auto launch = [&] {
        scatter({.grid = count / block, .block = block}, sums, input.targets, device_indices,
                device_values);
      };
      launch();
      require_right(sums.read(), expected);
      return median_microseconds(jit.device(), launch);
    };
    const double plain = time("plain");
    const double packed = time("packed");
    const double combined = time("combined");
    fmt::print("| {} | {} | {:.0f} | {:.0f} | {:.0f} | {:.2f} | {:.2f} |\n",
               name_of(kiln::dtype_of<T>()), input.name, plain, packed, combined, plain / packed,
               packed / combined);
    std::fflush(stdout);
  }
}

}  // namespace

int main() try {
  const kiln::Jit jit;
  fmt::print("{}, 32M values, median microseconds\n\n", jit.device().info().name);
  fmt::print("| Type | Targets | Plain | Packed | Combined | Plain/packed | Packed/combined |\n");
  fmt::print("|---|---|---|---|---|---|---|\n");
  run<kiln::half>(jit, {{"8M, random", 8 * mega}, {"1M, sorted", mega, true}});
  run<float>(jit, {{"1M, sorted", mega, true}, {"256", 256}, {"16", 16}});
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}
