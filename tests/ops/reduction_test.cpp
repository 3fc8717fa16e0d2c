#include <limits>

#include "ops/tensors.hpp"

namespace kiln::test {
namespace {

using steps::let;
using steps::reduce;
using steps::store;

/// A tensor's values, sorted into the rows of a reduction.
struct Rows {
  Rows(const Tensor& x, const std::vector<int>& axes) : shape(x.view().shape) {
    for (const int axis : axes) shape[axis] = 1;
    row_of = positions_in(shape, x.view().shape);
    values.resize(element_count(shape));
    for (std::size_t i = 0; const double value : x.initial()) values[row_of[i++]].push_back(value);
  }

  Numbers each(const std::function<double(const Numbers&)>& function) const {
    Numbers results;
    std::ranges::transform(values, std::back_inserter(results), function);
    return results;
  }

  Dims shape;  ///< with 1 for each reduced axis
  std::vector<int64_t> row_of;
  std::vector<Numbers> values;
};

double sum_of(const Numbers& row) { return std::accumulate(row.begin(), row.end(), 0.0); }
double mean_of(const Numbers& row) { return sum_of(row) / static_cast<double>(row.size()); }

double arg_max_of(const Numbers& row) {
  return static_cast<double>(std::ranges::max_element(row) - row.begin());
}

double variance_of(Numbers row) {
  const double mean = mean_of(row);
  for (double& value : row) value = (value - mean) * (value - mean);
  return mean_of(row);
}

double log_sum_exp_of(Numbers row) {
  for (double& value : row) value = std::exp(value);
  return std::log(sum_of(row));
}

ReductionSpec statistics(const std::vector<int>& axes) {
  return {.inputs = {"x"},
          .outputs = {"total", "spread", "best"},
          .axes = axes,
          .steps = {reduce("s", Reducer::sum, "x"), reduce("v", Reducer::variance, "x"),
                    reduce("i", Reducer::arg_max, "x"), store("total", "s"), store("spread", "v"),
                    store("best", "i")}};
}

/// Each returns the schedule.
std::string check_statistics(const Tensor& x, const std::vector<int>& axes, Random& random) {
  const Rows rows(x, axes);
  const Tensor total = Tensor::anywhere(DType::f32, rows.shape, random);
  const Tensor spread(x.view().dtype, rows.shape);
  const Tensor best(DType::i64, rows.shape);
  const Reduction op(jit(), statistics(axes));
  op({x}, {total, spread, best});
  const double rounding = rounding_of(x.view().dtype);
  total.check_near(rows.each(sum_of), 4 * rounding * std::sqrt(rows.values[0].size()));
  spread.check_near(rows.each(variance_of), 4 * rounding);
  best.check_near(rows.each(arg_max_of));
  return op.plan({x}, {total, spread, best}).schedule;
}

std::string check_softmax(const Tensor& x, const std::vector<int>& axes, const Tensor& y) {
  const Rows rows(x, axes);
  const Numbers shift = rows.each(log_sum_exp_of);
  Numbers expected = x.initial();
  for (std::size_t i = 0; double& value : expected) {
    value = std::exp(value - shift[rows.row_of[i++]]);
  }
  const Reduction op(jit(), definitions::softmax(axes));
  op({x}, {y});
  y.check_near(expected, [&](int64_t i) { return expected[i] * 4 * rounding_of(x.view().dtype); });
  return op.plan({x}, {y}).schedule;
}

struct ScheduleCase {
  Dims shape;
  int axis;
  std::string with_clusters;
  std::string without = with_clusters;

  const std::string& expected() const {
    return jit().target().has_clusters() ? with_clusters : without;
  }
};

}  // namespace

TEST_CASE("reduction: random shapes, strides, types, offsets and axes", "[device]") {
  Random random(1);
  for (int trial = 0; trial < random_cases(12, 60); ++trial) {
    const int rank = static_cast<int>(random.between(1, 5));
    const Dims shape = random.shape(rank, is_simulated() ? 20'000 : random.pick({1000, 400'000}));
    std::vector<int> axes;
    for (int axis = 0; axis < rank; ++axis) {
      if (random.one_in(2) || (axes.empty() && axis == rank - 1)) axes.push_back(axis);
    }
    const Tensor x = Tensor::anywhere(random.real_type(), shape, random);
    CAPTURE(x.describe(), axes);
    if (trial % 2 == 0) {
      check_statistics(x, axes, random);
    } else {
      check_softmax(x, axes, Tensor::anywhere(x.view().dtype, shape, random));
    }
  }
}

TEST_CASE("reduction: every schedule of one pass", "[device]") {
  Random random(2);
  for (const ScheduleCase& each : std::vector<ScheduleCase>{
           {{301, 24}, 1, "held by a warp"},
           {{301, 13}, 1, "staged for warps"},
           {{5, 8203}, 1, "streamed by a block"},
           {{2, 100'001}, 1, "streamed by a cluster", "split rows"},
           {{1, 1'200'001}, 1, "split rows"},
           {{37, 200}, 0, "columns"},
           {{5000, 24}, 0, "split columns"},
       }) {
    const Tensor x = Tensor::normal(DType::bf16, each.shape, random);
    INFO(x.describe());
    CHECK(check_statistics(x, {each.axis}, random) == each.expected());
  }
}

TEST_CASE("reduction: a block is as broad as the columns are", "[device]") {
  Random random(13);
  const int64_t columns = GENERATE(72, 96, 384);
  const Tensor x = Tensor::normal(DType::bf16, {3001, columns}, random);
  const Reduction sum(jit(), {.inputs = {"x"},
                              .outputs = {"y"},
                              .axes = {0},
                              .steps = {reduce("s", Reducer::sum, "x"), store("y", "s")}});
  const Tensor y(DType::f32, {columns});
  const Launch launch = sum.plan({x}, {y}).stages.at(0).launch;
  CHECK(launch.grid.x * launch.block.x * 8 == columns);
  CHECK(check_statistics(x, {0}, random) == "split columns");
  check_softmax(x, {0}, Tensor(DType::bf16, x.view().shape));
}

TEST_CASE("reduction: a few columns are read several rows at a time", "[device]") {
  Random random(12);
  const auto [type, shape] = GENERATE(table<DType, Dims>({{DType::bf16, {8192, 3}},
                                                          {DType::f16, {4100, 17}},
                                                          {DType::f32, {4104, 63}},
                                                          {DType::f32, {4098, 5}}}));
  const Tensor x = Tensor::normal(type, shape, random);
  const Rows rows(x, {0});
  const Tensor means(DType::f32, rows.shape);
  const Tensor variances(DType::f32, rows.shape);
  const Reduction op(
      jit(), {.inputs = {"x"},
              .outputs = {"m", "v"},
              .axes = {0},
              .steps = {reduce("a", Reducer::mean, "x"), reduce("b", Reducer::variance, "x"),
                        store("m", "a"), store("v", "b")}});
  for (const char* schedule : {"columns", "split columns"}) {
    const Generator forced = op.with({schedule});
    check_contains(assemble(forced.plan({x}, {means, variances}).stages.at(0).request).text,
                   {"folds = true"});
    forced({x}, {means, variances});
    means.check_near(rows.each(mean_of), 1e-6);
    variances.check_near(rows.each(variance_of), 1e-5);
  }
  check_softmax(x, {0}, Tensor(type, shape));
}

TEST_CASE("reduction: channels of odd images, whose elements are read one by one", "[device]") {
  Random random(9);
  const Dims shape = {101, 3, 7, 7};
  const Tensor x = Tensor::normal(DType::bf16, shape, random);
  CHECK(check_statistics(x, {0, 2, 3}, random) == "streamed by a block");
  check_softmax(x, {0, 2, 3}, Tensor(DType::bf16, shape));
}

TEST_CASE("reduction: every schedule of several passes", "[device]") {
  Random random(3);
  for (const ScheduleCase& each : std::vector<ScheduleCase>{
           {{1101, 3}, 1, "staged for warps"},
           {{70, 50}, 1, "staged for warps"},
           {{70, 101}, 1, "held by a warp"},
           {{3, 8193}, 1, "held by a block"},
           {{3, 100'001}, 1, "held by a cluster", "split rows"},
           {{is_simulated() ? 1 : 130, 40'000}, 1, "held by a cluster", "streamed by a block"},
           {{2, 300'001}, 1, "streamed by a cluster", "split rows"},
           {{1, 1'200'001}, 1, "split rows"},
           {{5000, 24}, 0, "split columns"},
       }) {
    const Tensor x = Tensor::normal(DType::bf16, each.shape, random);
    INFO(x.describe());
    CHECK(check_softmax(x, {each.axis}, Tensor(DType::bf16, each.shape)) == each.expected());
  }
}

TEST_CASE("reduction: many long rows, in clusters that hold more for each thread", "[gpu]") {
  if (!jit().target().has_clusters()) skip("this GPU has no clusters");
  Random random(8);
  for (const int64_t length : {120'001, 150'001, 200'001}) {
    const Tensor x = Tensor::normal(DType::bf16, {128, length}, random);
    INFO(x.describe());
    CHECK(check_softmax(x, {1}, Tensor(DType::bf16, x.view().shape)) == "held by a cluster");
  }
}

TEST_CASE("reduction: the norms and log-softmax", "[device]") {
  Random random(4);
  const Dims shape = {6, 2560};
  const Tensor x = Tensor::normal(DType::f16, shape, random);
  const Tensor weight = Tensor::normal(DType::f16, {shape[1]}, random);
  const Tensor bias = Tensor::normal(DType::f32, {shape[1]}, random);
  const Rows rows(x, {1});
  const Numbers mean = rows.each(mean_of);
  const Numbers variance = rows.each(variance_of);
  const Numbers shift = rows.each(log_sum_exp_of);
  const Numbers weights = weight.initial_over(shape);
  const Numbers biases = bias.initial_over(shape);
  Numbers layer, rms, logs;
  for (std::size_t i = 0; const double value : x.initial()) {
    const int64_t row = rows.row_of[i];
    layer.push_back((value - mean[row]) / std::sqrt(variance[row] + 0.5) * weights[i] + biases[i]);
    rms.push_back(value / std::sqrt(variance[row] + mean[row] * mean[row] + 0.5) * weights[i++]);
    logs.push_back(value - shift[row]);
  }

  const Tensor y(DType::f16, shape);
  Reduction(jit(), definitions::layer_norm())({x, weight, bias}, {y}, {.scalars = {0.5}});
  y.check_near(layer, 4e-6);
  Reduction(jit(), definitions::rms_norm())({x, weight}, {y}, {.scalars = {0.5}});
  y.check_near(rms);
  Reduction(jit(), definitions::log_softmax())({x}, {x});
  x.check_near(logs);
}

TEST_CASE("reduction: each reducer, a user's operator, and steps that use earlier ones",
          "[device]") {
  const Reduction op(
      jit(),
      {.inputs = {"x"},
       .outputs = {"product", "low", "where", "spread", "flags", "mixed", "scaled"},
       .axes = {-1},
       .steps = {reduce("p", Reducer::product, "x"), reduce("l", Reducer::min, "x"),
                 reduce("w", Reducer::arg_min, "x"), reduce("v", Reducer::sample_variance, "x"),
                 reduce("some", Reducer::any, "x > 4"), reduce("every", Reducer::all, "x != 0"),
                 let("above", "x - l"), reduce("m", Operator{"a ^ b", "0"}, "above * j"),
                 store("product", "p"), store("low", "l"), store("where", "w"),
                 store("spread", "v"), store("flags", "10 * some + every"), store("mixed", "m"),
                 store("scaled", "above * m")},
       .indices = {"j"}});
  std::vector<Tensor> out;
  out.reserve(6);
  for (int i = 0; i < 6; ++i) out.emplace_back(DType::f64, Dims{2});
  const Tensor scaled(DType::i64, {2, 3});
  op({Tensor(DType::i32, {2, 3}, Numbers{100'000, -2, 100'000, 3, 0, 0})},
     {out[0], out[1], out[2], out[3], out[4], out[5], scaled});
  CHECK(out[0].read() == Numbers{-2e10, 0});
  CHECK(out[1].read() == Numbers{-2, 0});
  CHECK(out[2].read() == Numbers{1, 1});
  out[3].check_near({100'002.0 * 100'002 / 3, 3}, 1e-5);
  CHECK(out[4].read() == Numbers{11, 0});
  CHECK(out[5].read() == Numbers{200'004, 0});
  CHECK(scaled.read() == Numbers{100'002.0 * 200'004, 0, 100'002.0 * 200'004, 0, 0, 0});
}

TEST_CASE("reduction: rows that come from a table follow the output's order", "[device]") {
  const Reduction op(jit(), {.inputs = {"token"},
                             .outputs = {"y"},
                             .axes = {1},
                             .steps = {let("x", "table(token, j)"), reduce("m", Reducer::max, "x"),
                                       store("y", "x - m")},
                             .tables = {"table"},
                             .indices = {"j"}});
  const Tensor table(DType::f32, {3, 64}, [](int64_t i) { return static_cast<double>(i * i); });
  const Tensor tokens(DType::i32, {2}, Numbers{2, 0});
  const TensorView repeated(tokens.view().data, DType::i32, {2, 64}, {1, 0});
  const Tensor y(DType::f32, {2, 64});
  op({repeated, table}, {y});
  Numbers expected;
  for (const int first : {128, 0}) {
    for (int i = first; i < first + 64; ++i) {
      expected.push_back(i * i - (first + 63) * (first + 63));
    }
  }
  CHECK(y.read() == expected);
  CHECK(op.plan({repeated, table}, {y}).schedule == "held by a warp");
}

TEST_CASE("reduction: rows of a transposed input follow the output's order too", "[device]") {
  Random random(13);
  const Tensor x = Tensor::normal(DType::bf16, {3, 50, 96}, random, {{50 * 96, 1, 50}});
  CHECK(check_softmax(x, {2}, Tensor(DType::bf16, x.view().shape)) == "held by a warp");
}

TEST_CASE("reduction: a step may share its name with a function or a namespace", "[device]") {
  const Reduction op(jit(),
                     {.inputs = {"x"},
                      .outputs = {"ops"},
                      .steps = {reduce("min", Reducer::variance, "kiln::max(x, 0)"),
                                reduce("max", Reducer::max, "x"), store("ops", "x / max + min")}});
  const Tensor y(DType::f32, {2});
  op({Tensor(DType::f32, {2}, Numbers{-2, 4})}, {y});
  CHECK(y.read() == Numbers{3.5, 5});
}

TEST_CASE("reduction: NaN wins at each position, and ties give the first index", "[device]") {
  const Reduction op(
      jit(), {.inputs = {"x"},
              .outputs = {"high", "low", "where"},
              .axes = {1},
              .steps = {reduce("h", Reducer::max, "x"), reduce("l", Reducer::min, "x"),
                        reduce("w", Reducer::arg_max, "x"), store("high", "h"), store("low", "l"),
                        store("where", "w")}});
  for (const int64_t n : {67, 1101}) {
    const auto from_diagonal = [&](double value, int64_t count) {
      return Tensor(DType::f32, {n, n}, [&](int64_t i) {
        return i % n >= i / n && i % n < i / n + count ? value : -infinity;
      });
    };
    const Tensor high(DType::f32, {n}), low(DType::f32, {n}), where(DType::i32, {n});
    Numbers positions(n);
    std::iota(positions.begin(), positions.end(), 0);
    op({from_diagonal(std::nan(""), 1)}, {high, low, where});
    high.check_near(Numbers(n, std::nan("")));
    low.check_near(Numbers(n, std::nan("")));
    where.check_near(positions);
    op({from_diagonal(-1e30, n)}, {high, low, where});
    where.check_near(positions);
    op({from_diagonal(0, 0)}, {high, low, where});
    where.check_near(Numbers(n, 0));
  }
}

TEST_CASE("reduction: softmax of a row that is -inf but for its last entry", "[device]") {
  const Reduction softmax(jit(), definitions::softmax());
  for (const int64_t n : {101, 4097, 100'001}) {
    const Tensor x(DType::bf16, {2, n}, [&](int64_t i) { return i % n == n - 1 ? -3 : -infinity; });
    const Tensor y(DType::bf16, {2, n});
    softmax({x}, {y});
    Numbers expected(2 * n, 0);
    expected[n - 1] = expected[2 * n - 1] = 1;
    CHECK((y.read() == expected));
  }
}

TEST_CASE("reduction: a scaled softmax of the lowest float is uniform", "[device]") {
  const Reduction softmax(
      jit(), {.inputs = {"x"},
              .outputs = {"y"},
              .axes = {-1},
              .steps = {let("v", "x * k"), reduce("m", Reducer::max, "v"), let("e", "exp(v - m)"),
                        reduce("s", Reducer::sum, "e"), store("y", "e / s")},
              .scalars = {"k"}});
  for (const int64_t n : {32, 4096, 1 << 20}) {
    const Tensor x(DType::f32, {n}, Numbers{std::numeric_limits<float>::lowest()});
    const Tensor y(DType::f32, {n});
    softmax({x}, {y}, {.scalars = {1 / std::sqrt(128.0)}});
    CHECK((y.read() == Numbers(n, 1.0 / static_cast<double>(n))));
  }
}

TEST_CASE("reduction: variance of a large mean with a small spread, and of a constant",
          "[device]") {
  Random random(5);
  const int64_t n = GENERATE(100, 3000, 300'000);
  const Tensor x(DType::f32, {2, n},
                 [&](int64_t i) { return i < n ? 1e4 + 1e-2 * random.normal() : 0.1; });
  const Tensor y(DType::f32, {2});
  Reduction(jit(), definitions::variance({1}))({x}, {y});
  y.check_near(Rows(x, {1}).each(variance_of), [](int64_t row) { return row == 0 ? 1e-9 : 0; });
  CHECK(y.read()[1] == 0);
}

TEST_CASE("reduction: dividing by a row's value gives what division does", "[device]") {
  const Reduction op(jit(), {.inputs = {"x", "d"},
                             .outputs = {"y", "z"},
                             .axes = {1},
                             .steps = {reduce("m", Reducer::max, "d"), store("y", "x / m"),
                                       store("z", "x / (float)(m) / (m * 0 + 2) * 3 /* / m */")}});
  Random random(7);
  Numbers numbers = {0, -0.0, infinity, -infinity, std::nan(""), 3e38, -1e-30, 1, 3, 6, -49};
  while (numbers.size() < 128) {
    numbers.push_back(std::ldexp(random.normal(), static_cast<int>(random.between(-45, 45))));
  }
  Numbers divisors = numbers;
  divisors.back() = 1e-42;
  const Tensor x(DType::f32, {128}, numbers), d(DType::f32, {128, 1}, divisors);
  const Tensor y(DType::f32, {128, 128}), z(DType::f32, {128, 128});
  op({x, d}, {y, z});
  Numbers quotients, scaled;
  for (const double divisor : d.initial()) {
    for (const double dividend : x.initial()) {
      const float quotient = static_cast<float>(dividend) / static_cast<float>(divisor);
      quotients.push_back(quotient);
      scaled.push_back(quotient / (static_cast<float>(divisor) * 0 + 2) * 3);
    }
  }
  z.check_near(scaled, 1e-44);
  y.check_near(quotients);
  CHECK(std::ranges::equal(y.read(), quotients, [](double got, double want) {
    return std::isnan(want) ||
           (std::signbit(got) == std::signbit(want) && (got == want || std::abs(want) < 0x1p-100));
  }));
}

TEST_CASE("reduction: small floats add up in f32, to the same bits each time", "[device]") {
  const Reduction sum(jit(), definitions::sum());
  const Tensor total(DType::f32, {});
  for (const int64_t n : {64, 1'000'000}) {
    sum({Tensor(DType::bf16, {n}, Numbers{1})}, {total});
    CHECK(total.read() == Numbers{static_cast<double>(n)});
  }
  Random random(6);
  const Tensor x = Tensor::normal(DType::bf16, {1'000'000}, random);
  sum({x}, {total});
  const Numbers first = total.read();
  for (int run = 0; run < random_cases(1, 50); ++run) {
    sum({x}, {total});
    REQUIRE(total.read() == first);
  }
}

TEST_CASE("reduction: a sum over nothing is 0, and a maximum is an error", "[device]") {
  const Reduction sum(jit(), definitions::sum({1}));
  const Tensor y(DType::f32, {3});
  sum({described(DType::f32, {3, 0})}, {y});
  CHECK(y.read() == Numbers{0, 0, 0});
  CHECK(sum.plan({described(DType::f32, {0, 3})}, {described(DType::f32, {0})}).stages.empty());
  const TensorView no_columns = described(DType::f32, {3, 0});
  CHECK(Reduction(jit(), definitions::softmax()).plan({no_columns}, {no_columns}).stages.empty());
  const Reduction best(jit(), definitions::arg_max({1}));
  check_error([&] { best({described(DType::f32, {3, 0})}, {y}); }, {"[3, 0]", "empty"});
}

TEST_CASE("reduction: the caller's workspace is used, and must be large enough", "[device]") {
  const Reduction sum(jit(), definitions::sum());
  const Tensor x(DType::bf16, {1'000'000}, Numbers{1});
  const Tensor total(DType::f32, {});
  const std::size_t bytes = sum.plan({x}, {total}).workspace_bytes;
  REQUIRE(bytes > 0);
  const Tensor workspace(DType::u8, {static_cast<int64_t>(bytes)}, Numbers{255});
  const std::span memory(static_cast<std::byte*>(workspace.view().data), bytes);
  sum({x}, {total}, {.workspace = memory});
  CHECK(total.read() == Numbers{1e6});
  CHECK((workspace.read() != workspace.initial()));
  check_error([&] { sum({x}, {total}, {.workspace = memory.first(16)}); },
              {std::to_string(bytes), "got 16"});
}

}  // namespace kiln::test
