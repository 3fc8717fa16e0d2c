#include "ops/tensors.hpp"

namespace kiln::test {
namespace {

const ElementwiseSpec adding{.inputs = {"a", "b"}, .outputs = {"y"}, .body = "y = a + b;"};

void check_sum(const Generator& add, const Tensor& a, const Tensor& b, const Tensor& y) {
  INFO(a.describe() << " + " << b.describe());
  Numbers expected = a.initial_over(y.view().shape);
  std::ranges::transform(expected, b.initial_over(y.view().shape), expected.begin(), std::plus());
  add({a, b}, {y});
  y.check_near(expected, 1e-6);
}

}  // namespace

TEST_CASE("elementwise: random shapes, strides, types and offsets", "[device]") {
  const Elementwise op(jit(), {.inputs = {"a", "b", "c"},
                               .outputs = {"y", "z"},
                               .body = "y = a * b + k; z = c - a;",
                               .scalars = {"k"}});
  Random random(1);
  for (int trial = 0; trial < random_cases(16, 80); ++trial) {
    const Dims shape = random.shape(static_cast<int>(random.between(0, 8)), 20'000);
    const Tensor a = Tensor::anywhere(random.real_type(), shape, random);
    const Tensor b = Tensor::anywhere(random.real_type(), random.broadcastable(shape), random);
    const Tensor c =
        Tensor::anywhere(random.pick({DType::fp8_e4m3, DType::i8, DType::i64, DType::f16}),
                         random.broadcastable(shape), random);
    const Tensor y = Tensor::anywhere(random.real_type(), shape, random);
    const Tensor z = Tensor::anywhere(random.real_type(), shape, random);
    INFO(a.describe() << ", " << b.describe() << ", " << c.describe());
    op({a, b, c}, {y, z}, {.scalars = {0.25}});

    Numbers want_y = b.initial_over(shape);
    Numbers want_z = c.initial_over(shape);
    for (std::size_t i = 0; const double value : a.initial()) {
      want_y[i] = value * want_y[i] + 0.25;
      want_z[i++] -= value;
    }
    y.check_near(want_y, 2e-6);
    z.check_near(want_z, 2e-6);
  }
}

TEST_CASE("elementwise: every tail, aligned and one element along", "[device]") {
  const Elementwise add(jit(), adding);
  Random random(2);
  for (const auto& [input_offset, output_offset] : {std::pair(0, 0), {1, 1}, {3, 0}}) {
    for (const int64_t n : {1, 2, 7, 8, 9, 15, 16, 17, 2047, 2048, 2049, 4103}) {
      check_sum(add, Tensor::normal(DType::bf16, {n}, random, {.offset = input_offset}),
                Tensor::normal(DType::bf16, {n}, random, {.offset = output_offset}),
                Tensor::normal(DType::bf16, {n}, random, {.offset = output_offset}));
    }
  }
}

TEST_CASE("elementwise: bytes at every offset from their output", "[device]") {
  const Elementwise add(jit(), adding);
  const auto counting = [](int64_t i) { return static_cast<double>(i); };
  for (int64_t offset = 0; offset < 16; ++offset) {
    check_sum(add, Tensor(DType::u8, {96}, counting, {.offset = offset}),
              Tensor(DType::u8, {96}, counting), Tensor(DType::u8, {96}, Numbers{255}));
  }
}

TEST_CASE("elementwise: an odd row pitch, and 65,536 rows", "[device]") {
  const Elementwise add(jit(), adding);
  Random random(3);
  for (const int64_t rows : {5, 65'536}) {
    check_sum(add, Tensor::normal(DType::f16, {rows, 8}, random, {{9, 1}}),
              Tensor::normal(DType::f16, {8}, random), Tensor(DType::f16, {rows, 8}));
  }
}

TEST_CASE("elementwise: a chunk may pass the end of a row, wherever that falls", "[device]") {
  const Elementwise add(jit(), adding);
  Random random(6);
  for (const int64_t length : {3, 7, 9, 15, 49, 301}) {
    const Dims shape = {3, 11, length};
    for (const Dims& other : {Dims{11, 1}, Dims{3, 1, length}}) {
      check_sum(add, Tensor::normal(DType::f16, shape, random),
                Tensor::normal(DType::f16, other, random),
                Tensor(DType::f16, shape, Numbers{0}, {.offset = 1}));
    }
  }
}

TEST_CASE("elementwise: transposed operands are tiled", "[device]") {
  const Elementwise add(jit(), adding);
  Random random(4);
  for (const Dims& shape : {Dims{3, 136, 72}, Dims{2, 192, 72}, Dims{2, 67, 131}, Dims{2, 3, 200},
                            Dims{3, 2, 1100}, Dims{5, 16, 200}, Dims{2, 150, 24}}) {
    const Tensor a = Tensor::normal(DType::f16, shape, random);
    const Tensor b =
        Tensor::normal(DType::f16, shape, random, {{shape[1] * shape[2], 1, shape[1]}});
    const Tensor y(DType::f16, shape);
    const Generator tiled = add.with({"tiled"});
    CHECK(tiled.plan({a, b}, {y}).schedule == "tiled");
    check_sum(tiled, a, b, y);
  }
}

TEST_CASE("elementwise: large transposes of odd sizes move as whole words", "[device]") {
  const Elementwise add(jit(), adding);
  Random random(first_seed() + 14);
  for (int i = 0; i < random_cases(8, 24); ++i) {
    const DType type = std::array{DType::u8, DType::f16, DType::f32, DType::u8}[i % 4];
    const Dims shape{random.between(250, 280) * 2 + 1, random.between(256, 350) * 2 + 1};
    const auto tensor = [&](bool is_transposed) {
      const int64_t pitch = shape[is_transposed ? 0 : 1] + random.between(0, 1);
      Numbers values(static_cast<std::size_t>(element_count(shape)));
      for (double& each : values) each = static_cast<double>(random.between(0, 127));
      return Tensor(type, shape, values,
                    {is_transposed ? Dims{1, pitch} : Dims{pitch, 1}, random.between(0, 15)});
    };
    const Tensor a = tensor(i % 3 == 0);
    const Tensor b = tensor(true);
    const Tensor y = tensor(false);
    CAPTURE(i, shape);
    const std::string source = assemble(add.plan({a, b}, {y}).stages.at(0).request).text;
    check_contains(source, {"has_edges = true",
                            type == DType::f32 ? "Access::staged," : "Access::staged_words,"});
    check_sum(add, a, b, y);
  }
}

TEST_CASE("elementwise: short odd rows of a transpose are stored as vectors", "[device]") {
  const Elementwise add(jit(), adding);
  Random random(first_seed() + 15);
  for (int i = 0; i < random_cases(6, 18); ++i) {
    const DType type = std::array{DType::f16, DType::f32, DType::u8}[i % 3];
    const int64_t length = random.between(4, 63) * 4 + random.between(1, 3);
    const int64_t rows = random.between(8, 14) * 8;
    const Dims shape{3, rows, length};
    const auto tensor = [&](const Dims& strides) {
      Numbers values(static_cast<std::size_t>(element_count(shape)));
      for (double& each : values) each = static_cast<double>(random.between(0, 127));
      return Tensor(type, shape, values, {strides});
    };
    const Tensor a = tensor({rows * length + 16, length, 1});
    const Tensor b = tensor({rows * length, 1, rows});
    const Tensor y = tensor({rows * length + 32, length, 1});
    CAPTURE(i, shape);
    check_contains(assemble(add.plan({a, b}, {y}).stages.at(0).request).text, {"wraps = true"});
    check_sum(add, a, b, y);
    check_sum(add, tensor({rows * (length + 1), length + 1, 1}), b, y);
  }
}

TEST_CASE("elementwise: in place", "[device]") {
  Random random(5);
  const Tensor a = Tensor::normal(DType::bf16, {1001}, random);
  check_sum(Elementwise(jit(), adding), a, Tensor::normal(DType::bf16, {1001}, random), a);
}

TEST_CASE("elementwise: types are promoted as in C++, and rounded once", "[device]") {
  const Elementwise op(jit(), {.inputs = {"flag", "small", "large", "real"},
                               .outputs = {"sum", "less", "narrow", "eight"},
                               .body = R"(sum = flag + small + large * n;
                                          less = on && real < small;
                                          narrow = small + 4;
                                          eight = real * 1000;)",
                               .scalars = {"n", "on"}});
  const Tensor sum(DType::i64, {2});
  const Tensor less(DType::boolean, {2}, Numbers{0, 1});
  const Tensor narrow(DType::bf16, {2});
  const Tensor eight(DType::fp8_e4m3, {2});
  op({Tensor(DType::boolean, {2}, Numbers{1, 0}), Tensor(DType::u8, {2}, Numbers{255, 0}),
      Tensor(DType::i32, {2}, Numbers{2e9, -3}), Tensor(DType::f16, {2}, Numbers{-1, 0.125})},
     {sum, less, narrow, eight}, {.scalars = {1000, true}});
  CHECK(sum.read() == Numbers{2e12 + 256, -3000});
  CHECK(less.read() == Numbers{1, 0});
  CHECK(narrow.read() == Numbers{260, 4});
  CHECK(eight.read() == Numbers{-448, 128});
}

TEST_CASE("elementwise: indices, helpers and tables", "[device]") {
  const Elementwise op(jit(),
                       {.inputs = {"token"},
                        .outputs = {"y"},
                        .body = "y = twice(table(token, j ^ 1)) + table.or_else(7, i - 1, 0) + n;",
                        .tables = {"table"},
                        .indices = {"i", "j"},
                        .flat_index = "n",
                        .helpers = "__device__ float twice(float x) { return 2 * x; }"});
  const Tensor table(DType::f16, {4, 6}, [](int64_t i) { return static_cast<double>(i); },
                     {{1, 4}});
  const Tensor y(DType::f32, {3, 6});
  const Numbers tokens = {2, 0, 3};
  op({Tensor(DType::i32, {3, 1}, tokens), table}, {y});
  op.check_indices();
  Numbers expected;
  for (int n = 0; n < 18; ++n) {
    expected.push_back(2 * (tokens[n / 6] * 6 + (n % 6 ^ 1)) + (n < 6 ? 7 : (n / 6 - 1) * 6) + n);
  }
  CHECK(y.read() == expected);

  op({Tensor(DType::i32, {3, 1}, Numbers{2, -1'000'000'000, 3}), table}, {y});
  check_error([&] { op.check_indices(); }, {"index -1000000000", "size 4", "'table'"});
  CHECK_NOTHROW(op.check_indices());
}

TEST_CASE("elementwise: rows of a table, with any strides, and reads past their ends", "[device]") {
  const Elementwise op(jit(), {.inputs = {"token"},
                               .outputs = {"y"},
                               .body = "y = table(token, 0) + table(token, j + shift);",
                               .scalars = {"shift"},
                               .tables = {"table"},
                               .indices = {"j"}});
  Random random(7);
  const Numbers tokens = {4, 0, 3, 3, 1};
  for (int trial = 0; trial < 40; ++trial) {
    const int64_t columns = random.pick({16, 21, 24, 40});
    const int64_t shift = random.pick({0, 0, 3, 8});
    const Tensor table(DType::bf16, {5, columns}, [](int64_t i) { return static_cast<double>(i); },
                       {.strides = random.strides({5, columns}), .offset = random.pick({0, 0, 5})});
    const Tensor y(DType::f32, {5, 24});
    CAPTURE(table.describe(), shift);
    op({Tensor(DType::i32, {5, 1}, tokens), table}, {y}, {.scalars = {shift}});

    Numbers expected;
    for (const double token : tokens) {
      const double first = token * static_cast<double>(columns);
      for (int64_t j = shift; j < shift + 24; ++j) {
        expected.push_back(first + (j < columns ? first + static_cast<double>(j) : 0));
      }
    }
    CHECK(y.read() == expected);
    if (shift + 24 <= columns) {
      CHECK_NOTHROW(op.check_indices());
    } else {
      check_error([&] { op.check_indices(); }, {"size " + std::to_string(columns)});
    }
  }
}

TEST_CASE("elementwise: empty shapes launch nothing", "[device]") {
  const Elementwise add(jit(), adding);
  for (const Dims& shape : {Dims{0}, Dims{0, 5}, Dims{5, 0}}) {
    const TensorView empty = described(DType::f32, shape);
    CHECK(add.plan({empty, empty}, {empty}).stages.empty());
    CHECK_NOTHROW(add({empty, empty}, {empty}));
  }
}

TEST_CASE("elementwise: an output may interleave with an input, but not overlap", "[device]") {
  const Elementwise add(jit(), adding);
  const Tensor all(DType::f32, {8}, [](int64_t i) { return static_cast<double>(i); });
  const auto* first = static_cast<const float*>(all.view().data);
  check_error([&] { add({{first, {4}}, {first, {4}}}, {{first + 1, {4}}}); },
              {"'y'", "overlaps 'a'"});
  check_error([&] { add({{first, {2, 2}}, {first, {1}}}, {{first, {2, 2}, {1, 2}}}); },
              {"overlaps 'a'"});
  check_error([&] { add({{first, {4}}, {first, {1}}}, {{first, {4}}}); }, {"overlaps 'b'"});
  check_error([&] { add({{first, {4}}, {first, {4}}}, {{first + 4, {4}, {0}}}); },
              {"overlaps itself"});

  add({{first, {4}, {2}}, {first, {4}, {2}}}, {{first + 1, {4}, {2}}});
  CHECK(all.read() == Numbers{0, 0, 2, 4, 4, 8, 6, 12});
}

}  // namespace kiln::test
