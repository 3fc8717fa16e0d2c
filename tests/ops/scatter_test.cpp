#include "ops/tensors.hpp"

namespace kiln::test {
namespace {

enum class Spread { uniform, sorted, skewed, equal };

Tensor random_indices(DType type, const Dims& shape, int64_t size, Spread spread, Random& random) {
  return {type, shape, [&](int64_t i) {
            const int64_t any = random.between(0, size - 1);
            const int64_t sorted = i * size / element_count(shape);
            const int64_t skewed = any >> random.between(0, 16);
            return static_cast<double>(
                std::array{any, sorted, skewed, size / 2}[static_cast<int>(spread)]);
          }};
}

/// Runs the scatter and checks it against a loop. Returns the schedule.
std::string check_scatter(const ScatterSpec& spec, const Tensor& index, const Tensor& values,
                          const Tensor& output, const PlanOptions& options = {}) {
  CAPTURE(index.describe(), values.describe(), spec.axis, spec.reducer, spec.accumulation);
  const Dims& shape = values.view().shape;
  Dims index_shape = index.view().shape;
  if (index_shape.size() == 1) {
    for (int later = spec.axis + 1; later < shape.size(); ++later) index_shape.push_back(1);
  }
  Dims strides = contiguous_strides(output.view().shape);
  const int64_t step = std::exchange(strides[spec.axis], 0);
  const std::vector<int64_t> index_of = positions_in(index_shape, shape);
  const Numbers indices = index.initial();
  const Numbers updates = values.initial();

  Numbers expected = output.initial();
  Numbers magnitude(expected.size());
  for (std::size_t i = 0; const int64_t base : offsets_of(shape, strides)) {
    const int64_t to = base + static_cast<int64_t>(indices[index_of[i]]) * step;
    const double update = updates[i++];
    if (spec.reducer == Reducer::sum) expected[to] += update;
    if (spec.reducer == Reducer::max) expected[to] = std::max(expected[to], update);
    if (spec.reducer == Reducer::min) expected[to] = std::min(expected[to], update);
    magnitude[to] += std::abs(update) + 1;
  }

  const Generator scatter = Scatter(jit(), spec).with(options);
  scatter({index, values}, {output});
  scatter.check_indices();
  output.check_near(expected,
                    [&](int64_t i) { return magnitude[i] * rounding_of(output.view().dtype); });
  return scatter.plan({index, values}, {output}).schedule;
}

void check_queues(DType type, Reducer reducer, Spread spread, int64_t size) {
  Random random(6);
  const int64_t count = (6 << 20) + 3;
  const auto sawtooth = [](int64_t i) { return static_cast<double>(i % 61 - 30); };
  CHECK(check_scatter({.inputs = {"x"}, .reducer = reducer},
                      random_indices(DType::i32, {count}, size, spread, random),
                      Tensor(type, {count}, sawtooth),
                      Tensor(type, {size}, sawtooth, {.strides = {-1}, .offset = 1}))
            .starts_with("atomics, queues"));
}

}  // namespace

TEST_CASE("scatter: random shapes, strides, types, axes and indices", "[device]") {
  Random random(1);
  for (int trial = 0; trial < random_cases(8, 60); ++trial) {
    const int rank = static_cast<int>(random.between(1, 3));
    const Dims shape = random.shape(rank, is_simulated() ? 5000 : random.pick({1000, 100'000}));
    const ScatterSpec spec{
        .inputs = {"x"},
        .axis = static_cast<int>(random.between(0, rank - 1)),
        .reducer = random.pick({Reducer::sum, Reducer::sum, Reducer::min, Reducer::max}),
        .accumulation = random.pick({Accumulation::wide, Accumulation::deterministic})};
    Dims target = shape;
    target[spec.axis] = random.between(
        1, random.pick({10, 500'000}) / (element_count(shape) / shape[spec.axis]) + 1);
    const DType type =
        random.one_in(5) ? random.pick({DType::i8, DType::i32, DType::i64}) : random.real_type();
    const Spread spread = type == DType::i8 ? Spread::sorted : static_cast<Spread>(trial % 4);
    if (type == DType::i8) target[spec.axis] += shape[spec.axis];  // so that no sum overflows
    check_scatter(spec,
                  random_indices(random.pick({DType::i32, DType::i64}),
                                 random.one_in(2) ? shape : Dims{shape[spec.axis]},
                                 target[spec.axis], spread, random),
                  Tensor::anywhere(type, shape, random), Tensor::anywhere(type, target, random));
  }
}

TEST_CASE("scatter: every schedule, with every spread of indices", "[device]") {
  struct Case {
    DType type;
    Dims updates;
    int64_t size;
    Accumulation accumulation;
    std::string schedule;
  };
  Random random(2);
  for (const Case& each : std::vector<Case>{
           {DType::f32, {9001}, 200, Accumulation::wide, "atomics, bins"},
           {DType::bf16, {9001}, 20'001, Accumulation::wide, "atomics, cache, through f32"},
           {DType::f32, {300, 32}, 400, Accumulation::wide, "atomics, slices"},
           {DType::f16, {1100, 16}, 300, Accumulation::deterministic, "grouped by index"},
       }) {
    for (const Spread spread : {Spread::uniform, Spread::sorted, Spread::skewed, Spread::equal}) {
      Dims target = each.updates;
      target[0] = each.size;
      CHECK(check_scatter({.inputs = {"x"}, .accumulation = each.accumulation},
                          random_indices(DType::i64, {each.updates[0]}, each.size, spread, random),
                          Tensor::normal(each.type, each.updates, random),
                          Tensor::normal(each.type, target, random)) == each.schedule);
    }
  }
}

TEST_CASE("scatter: equal spans of sorted items give each run's total once", "[device]") {
  const PlanOptions spans{.schedule = "grouped by index"};
  const auto [type, width, reducer] =
      GENERATE(table<DType, int64_t, Reducer>({{DType::i32, 1, Reducer::sum},
                                               {DType::i64, 6, Reducer::sum},
                                               {DType::i32, 131, Reducer::max},
                                               {DType::f16, 4, Reducer::min}}));
  Random random(8);
  const auto any = [&](int64_t) { return random.between(-999, 999); };
  for (int trial = 0; trial < 12; ++trial) {
    const int64_t count = trial < 4 ? 15 + trial : random.between(2, 3000);
    const int64_t size = random.pick({3, 40, 2000});
    check_scatter({.inputs = {"x"}, .reducer = reducer},
                  random_indices(DType::i32, {count}, size, static_cast<Spread>(trial % 4), random),
                  Tensor(type, {count, width}, any), Tensor(type, {size, width}, any), spans);
  }

  const Generator scatter = Scatter(jit(), {.inputs = {"x"}}).with(spans);
  const Tensor counts(DType::i32, {2, 1}, Numbers{0});
  const Tensor index(DType::i32, {300}, [](int64_t i) { return i % 3; });
  const Tensor ones(DType::i32, {300, 1}, Numbers{1});
  scatter({index, ones}, {counts});
  check_error([&] { scatter.check_indices(); }, {"index 2"});
  counts.check_near({100, 100});
}

TEST_CASE("scatter: many updates get more bins, in one window or several", "[device]") {
  Random random(5);
  const auto [type, size, spread] = GENERATE(table<DType, int64_t, Spread>(
      {{DType::bf16, 9001, Spread::skewed}, {DType::f32, 60'001, Spread::uniform}}));
  const int64_t count = (1 << 20) + 3;
  const Tensor output = Tensor::normal(type, {size}, random, {.strides = {-1}, .offset = 1});
  CHECK(check_scatter({.inputs = {"x"}}, random_indices(DType::i32, {count}, size, spread, random),
                      Tensor::normal(type, {count}, random), output)
            .starts_with("atomics, bins"));
}

TEST_CASE("scatter: many updates to a large output go through queues", "[device]") {
  const bool is_even = jit().target().lanes() == 32;  // one case for each simulator
  check_queues(DType::f16, Reducer::sum, is_even ? Spread::uniform : Spread::skewed, 4'194'309);
}

TEST_CASE("scatter: queues take every spread, type and size", "[gpu]") {
  if (jit().target().compute_capability() != 90) skip("other GPUs have less shared memory");
  check_queues(DType::bf16, Reducer::sum, Spread::skewed, 4'194'309);
  check_queues(DType::f32, Reducer::sum, Spread::sorted, 5'000'000);
  check_queues(DType::i32, Reducer::sum, Spread::equal, 5'000'000);
  check_queues(DType::f64, Reducer::max, Spread::uniform, 7'400'001);
  check_queues(DType::f16, Reducer::min, Spread::uniform, 15'000'001);
}

TEST_CASE("scatter: 1,000 ones onto one bf16 zero give 1000, and other elements keep their bits",
          "[device]") {
  const Scatter scatter(jit(), {.inputs = {"x"}});
  for (const int64_t size : {20'001, 200'001}) {
    const Tensor output(DType::bf16, {size}, [](int64_t i) { return i == 4 ? 0.0 : -0.0; });
    scatter({Tensor(DType::i64, {1000}, Numbers{4}), Tensor(DType::bf16, {1000}, Numbers{1})},
            {output});
    const Numbers result = output.read();
    CHECK(result[4] == 1000);
    CHECK(std::ranges::count_if(result, [](double x) { return x == 0 && std::signbit(x); }) ==
          size - 1);
  }
}

TEST_CASE("scatter: native half atomics leave every other byte alone", "[device]") {
  const Scatter scatter(jit(), {.value = "1", .accumulation = Accumulation::native});
  for (const auto& [size, place] : std::vector<std::pair<int64_t, Placement>>{
           {1, {}}, {1, {.offset = 1}}, {9001, {}}, {9001, {.offset = 1}}, {9001, {{2}}}}) {
    const Tensor output(DType::f16, {size}, Numbers{-0.0}, place);
    const auto last = static_cast<double>(size - 1);
    scatter({Tensor(DType::i32, {3}, Numbers{0, last, 0})}, {output});
    const Numbers result = output.read();
    CHECK(result.front() == (size == 1 ? 3 : 2));
    CHECK(result.back() == (size == 1 ? 3 : 1));
    CHECK(std::ranges::count_if(result, [](double x) { return std::signbit(x); }) ==
          std::max<int64_t>(size - 2, 0));
  }
}

TEST_CASE("scatter: a NaN ends a compare-and-swap loop, and wins", "[device]") {
  const double nan = std::nan("");
  const Tensor output(DType::f16, {3}, Numbers{1, nan, 1});
  Scatter(jit(), {.inputs = {"x"}, .reducer = Reducer::max, .value = "2 * x"})(
      {Tensor(DType::i32, {5}, Numbers{0, 0, 1, 2, 0}),
       Tensor(DType::f32, {5}, Numbers{3, nan, 4, 5, 6})},
      {output});
  output.check_near({nan, nan, 10});
}

TEST_CASE("scatter: an index out of range writes nothing, and is reported", "[device]") {
  const Scatter scatter(jit(), {.inputs = {"x"}});
  for (const int64_t size : {20'001, 200'001}) {
    const Tensor values(DType::bf16, {3}, Numbers{1});
    const Tensor output(DType::bf16, {size}, Numbers{0});
    const auto run = [&](double bad) {
      scatter({Tensor(DType::i64, {3}, Numbers{1, bad, 2}), values}, {output});
    };
    run(-1);
    check_error([&] { scatter.check_indices(); }, {"index -1", std::to_string(size)});
    run(4294967296.0);
    const Numbers result = output.read();
    check_error([&] { run(0); }, {"earlier call", "index 4294967296"});
    CHECK(std::accumulate(result.begin(), result.end(), 0.0) == 4);
  }
}

TEST_CASE("scatter: many updates to an output that is larger than the cache", "[gpu]") {
  Random random(4);
  const int64_t size = 5'000'001;
  check_scatter(
      {.inputs = {"x"}}, random_indices(DType::i32, {size}, size, Spread::uniform, random),
      Tensor::normal(DType::f16, {size}, random), Tensor::normal(DType::f16, {size}, random));
}

TEST_CASE("scatter: the deterministic mode gives the same bits each time", "[gpu]") {
  Random random(3);
  const Tensor index = random_indices(DType::i64, {2'000'000}, 1000, Spread::skewed, random);
  const Tensor values = Tensor::normal(DType::f32, {2'000'000}, random);
  const Scatter scatter(jit(), {.inputs = {"x"}, .accumulation = Accumulation::deterministic});
  Numbers first;
  for (int run = 0; run < 10; ++run) {
    const Tensor output(DType::f32, {1000}, Numbers{0});
    scatter({index, values}, {output});
    if (run == 0) first = output.read();
    REQUIRE((output.read() == first));
  }
}

}  // namespace kiln::test
