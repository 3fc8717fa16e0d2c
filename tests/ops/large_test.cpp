// Tensors on each side of 2^31 and 2^32 elements. The host reads samples and totals of them.
#include "ops/tensors.hpp"

namespace kiln::test {
namespace {

constexpr int64_t two_31 = int64_t{1} << 31;
constexpr int64_t two_32 = int64_t{1} << 32;

template <class T>
T element_of(const Buffer<T>& buffer, int64_t i) {
  T value{};
  jit().device().copy(&value, buffer.data() + i, sizeof value);
  return value;
}

/// Positions at the ends of `n` elements, and around the powers of two among them.
std::vector<int64_t> samples_of(int64_t n) {
  std::vector<int64_t> samples = {0, two_31 - 1, two_31, two_32 - 1, two_32, n - 17, n - 1};
  std::erase_if(samples, [&](int64_t i) { return i >= n; });
  return samples;
}

/// The sum of i % 251 for i below n.
int64_t sum_of_pattern(int64_t n) {
  return n / 251 * (250 * 251 / 2) + n % 251 * (n % 251 - 1) / 2;
}

}  // namespace

TEST_CASE("large: elementwise, reductions and scans", "[gpu]") {
  const Elementwise fill(jit(), {.outputs = {"y"}, .body = "y = i % 251;", .flat_index = "i"});
  const Reduction sum(jit(), definitions::sum());
  const Reduction arg_max(jit(), definitions::arg_max());
  const Scan scan(jit(), {.inputs = {"x"}, .outputs = {"y"}, .body = "y = scanned % 256;"});
  const Buffer<int64_t> result(jit().device(), 1);
  for (const int64_t n : {two_31 - (1 << 27), two_31 - 1, two_31 + 1, two_32 - 1, two_32 + 1001}) {
    CAPTURE(n);
    const Buffer<u8> x(jit().device(), n);
    fill({}, {x});
    for (const int64_t i : samples_of(n)) CHECK(element_of(x, i) == i % 251);
    sum({x}, {result});
    CHECK(result.read()[0] == sum_of_pattern(n));

    jit().device().fill(x.data() + n - 1, 255, 1);
    arg_max({x}, {result});
    CHECK(result.read()[0] == n - 1);

    fill({}, {x});
    scan({x}, {x});
    for (const int64_t i : samples_of(n)) CHECK(element_of(x, i) == sum_of_pattern(i + 1) % 256);
  }
}

TEST_CASE("large: small inputs broadcast to a huge output, and its rows and columns", "[gpu]") {
  const int64_t side = 65'544;
  const Tensor a(DType::u8, {side, 1}, [](int64_t i) { return static_cast<double>(i % 100); });
  const Tensor b(DType::u8, {side}, [](int64_t i) { return static_cast<double>(i % 7); });
  const Buffer<u8> y(jit().device(), side * side);
  Elementwise(jit(), {.inputs = {"a", "b"}, .outputs = {"y"}, .body = "y = a + b;"})(
      {a, b}, {y.view({side, side})});
  for (const int64_t i : samples_of(side * side)) {
    CHECK(element_of(y, i) == i / side % 100 + i % side % 7);
  }

  for (const int axis : {0, 1}) {
    const Tensor sums(DType::i64, {side});
    Reduction(jit(), definitions::sum({axis}))({y.view({side, side})}, {sums});
    const Numbers summed = (axis == 0 ? a : b).initial();
    const double total = std::accumulate(summed.begin(), summed.end(), 0.0);
    Numbers expected = (axis == 0 ? b : a).initial();
    for (double& value : expected) value = value * side + total;
    sums.check_near(expected);
  }

  const Buffer<u8> turned(jit().device(), side * side);
  Elementwise(jit(), {.inputs = {"x"}, .outputs = {"y"}, .body = "y = x;"})(
      {{y.data(), {side, side}, {1, side}}}, {turned.view({side, side})});
  for (const int64_t i : samples_of(side * side)) {
    CHECK(element_of(turned, i) == i % side % 100 + i / side % 7);
  }
}

TEST_CASE("large: a few updates to a huge tensor", "[gpu]") {
  const int64_t n = two_32 + 1001;
  const Buffer<bf16> output(jit().device(), n);
  const std::vector<int64_t> targets = samples_of(n);
  const Buffer index(jit().device(), targets);
  for (const Accumulation accumulation : {Accumulation::wide, Accumulation::native}) {
    Scatter(jit(), {.value = "2", .accumulation = accumulation})({index}, {output});
  }
  for (const int64_t i : targets) CHECK(static_cast<float>(element_of(output, i)) == 4);
  CHECK(static_cast<float>(element_of(output, 1000)) == 0);
}

}  // namespace kiln::test
