#include <kiln/device/divider.h>
#include <kiln/device/pair.h>

#include "device/float_format.hpp"
#include "device/kernels/math_functions.h"
#include "device/support.hpp"

namespace kiln::test {
namespace {

struct Bound {
  Function function;
  const char* name;
  double ulp;
};

#define KILN_TEST_BOUND(name, bound, truth) {Function::name, #name, bound},
constexpr Bound bounds[] = {KILN_TEST_MATH_FUNCTIONS(KILN_TEST_BOUND)};

Module math_module() {
  auto kernels = instances({"apply"}, {DType::f16, DType::bf16, DType::f32, DType::f64});
  kernels.insert(kernels.end(), {instance<u32>("divide"), instance<u64>("divide"),
                                 "find_worst_error", "raise_each", "mixed_types"});
  return module_of("math.cu", kernels);
}

template <class T>
std::vector<T> apply_on_device(Function function, const std::vector<T>& x) {
  static const Kernel kernel = math_module().kernel(instance<T>("apply"));
  const auto y = zeros<T>(x.size());
  kernel({.grid = x.size() / 256 + 1, .block = 256}, static_cast<int>(function), upload(x), y,
         x.size());
  return y.read();
}

/// Special values, random bits, and the ranges where the activations bend and then underflow.
std::vector<float> sample_floats() {
  std::vector<float> x = {0,         -0.0F,           INFINITY, -INFINITY, NAN,
                          0x1p-149F, 0x1.fffffep127F, -6,       0.625F,    2.5F};
  auto random = seeded(2);
  std::uniform_real_distribution<float> unit(-1, 1);
  for (int i = 0; i < 5000; ++i) {
    x.insert(x.end(), {std::bit_cast<float>(static_cast<u32>(random())), unit(random),
                       15 * unit(random), 112 * unit(random)});
  }
  return x;
}

TEST_CASE("float math keeps its error bounds", "[device]") {
  const auto x = sample_floats();
  for (const auto& [function, name, ulp] : bounds) {
    const auto y = apply_on_device(function, x);
    double worst = 0;
    for (std::size_t i = 0; i < x.size(); ++i) worst = max(worst, error_of(function, x[i], y[i]));
    INFO(name);
    CHECK(worst <= ulp);
  }
}

TEST_CASE("float math keeps its error bounds for all 2^32 arguments", "[gpu]") {
  const Kernel find_worst_error = math_module().kernel("find_worst_error");
  for (const auto& [function, name, ulp] : bounds) {
    const auto worst = zeros<double>(1);
    find_worst_error({.grid = 65536, .block = 256}, static_cast<int>(function), worst);
    INFO(name);
    CHECK(worst.read()[0] <= ulp);
  }
}

TEMPLATE_TEST_CASE("small float math is float math rounded once", "[device]", half, bf16) {
  std::vector<TestType> x;
  for (unsigned bits = 0; bits < 65536; bits += 7) {
    x.push_back(TestType::from_bits(static_cast<u16>(bits)));
  }
  const FloatFormat& format = FloatFormat::of<TestType>();
  for (const Bound& bound : bounds) {
    const auto y = apply_on_device(bound.function, x);
    const auto wide = apply_on_device(bound.function, std::vector<float>(x.begin(), x.end()));
    INFO(bound.name);
    CHECK(first_failure(x.size(),
                        [&](std::size_t i) { return same(y[i], format.round(wide[i])); }) == -1);
  }
}

TEST_CASE("double math has the precision of a double", "[device]") {
  const auto floats = sample_floats();
  const std::vector<double> x(floats.begin(), floats.end());
  for (const Bound& bound : bounds) {
    const auto y = apply_on_device(bound.function, x);
    INFO(bound.name);
    CHECK(first_failure(x.size(), [&](std::size_t i) {
            const double truth = true_value(bound.function, x[i]);
            return same(y[i], truth) || std::abs(y[i] - truth) <= 1e-12 * std::abs(truth) + 1e-300;
          }) == -1);
  }
}

TEST_CASE("math takes mixed types, beside the vendor's functions too", "[device]") {
  STATIC_REQUIRE(std::is_same_v<decltype(max(1.0F, 0)), float>);
  STATIC_REQUIRE(std::is_same_v<decltype(max(i8(), i8())), i8>);
  STATIC_REQUIRE(std::is_same_v<decltype(exp(half())), half>);
  STATIC_REQUIRE(std::is_same_v<decltype(pow(half(), bf16())), float>);
  STATIC_REQUIRE(std::is_same_v<decltype(sqrt(1)), double>);

  const std::vector<double> expected = {0,   1, -4, 2.25, -3.375, 2, 3, -12.5, NAN,
                                        NAN, 0, 4,  1.5,  2.25,   2, 3, 1,     0};
  const auto out = zeros<double>(expected.size());
  math_module().kernel("mixed_types")({}, -1.5F, half(4), 9, out);
  const auto results = out.read();
  CHECK(first_failure(out.size(), [&](std::size_t i) { return same(results[i], expected[i]); }) ==
        -1);
}

TEST_CASE("pow keeps its error bound", "[device]") {
  auto random = seeded(9);
  std::uniform_real_distribution<float> unit(0, 1);
  std::vector<float> operands;
  for (int i = 0; i < 4096; ++i) {
    const float exponent = 24 * unit(random) - 12;
    operands.insert(operands.end(),
                    {0.01F + 100 * unit(random), i % 2 ? exponent : std::round(exponent)});
  }
  const auto out = zeros<float>(4096);
  math_module().kernel("raise_each")({.grid = 16, .block = 256}, upload(operands), out);
  const auto powers = out.read();
  CHECK(first_failure(powers.size(), [&](std::size_t i) {
          return ulp_between(powers[i], std::pow(double{operands[2 * i]}, operands[2 * i + 1])) <=
                 4;
        }) == -1);
}

TEST_CASE("exp of a pair is exp of each") {
  const halfx2 result = exp(halfx2{{0, 1}});
  CHECK(result[0] == 1);
  CHECK(result[1] == 2.71875);
}

TEMPLATE_TEST_CASE("a divider divides", "[device]", u32, u64) {
  using T = TestType;
  constexpr int width = 8 * sizeof(T);
  constexpr T largest = ~T{0} >> 1;
  auto random = seeded(3);
  std::vector<divider<T>> dividers;
  std::vector<T> numerators;
  for (int i = 0; i < 4096; ++i) {
    const T near_a_power = (T{1} << i % width) + static_cast<T>(i / width % 3) - 1;
    const T any = static_cast<T>(random()) >> random() % width;
    const T divisor = std::max<T>(i < 3 * width ? near_a_power : any, 1);
    const T last_multiple = largest / divisor * divisor;
    for (const T n : {largest, last_multiple, last_multiple - 1, static_cast<T>(random())}) {
      dividers.emplace_back(divisor);
      numerators.push_back(n & largest);
    }
  }
  const auto out = zeros<T>(2 * dividers.size());
  math_module().kernel(instance<T>("divide"))({.grid = dividers.size() / 256, .block = 256},
                                              upload(dividers), upload(numerators), out);
  const auto results = out.read();
  CHECK(first_failure(dividers.size(), [&](std::size_t i) {
          return results[2 * i] == numerators[i] / dividers[i].divisor &&
                 results[2 * i + 1] == numerators[i] % dividers[i].divisor;
        }) == -1);
}

}  // namespace
}  // namespace kiln::test
