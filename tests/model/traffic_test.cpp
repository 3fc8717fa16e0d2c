// What the plans for the layouts and sizes of real models move, and what their kernels hold.
#include "model/support.hpp"

namespace kiln::test {
namespace {

TensorView channels_last(DType type, const Dims& shape) {
  return {nullptr, type, shape, {shape[1] * shape[2] * shape[3], 1, shape[1] * shape[3], shape[1]}};
}

Plan plan_of(std::string_view inputs, std::string_view outputs, const std::string& body,
             Tensors given, Tensors made) {
  return Function(Jit({.target = "sm_90"}), graph_from(inputs, outputs, body)).plan(given, made);
}

int strided_operands(const Stage& stage) {
  return count_in(assemble(stage.request).text, "Place<Access::strided");
}

int spilled_bytes(const Jit& jit, const Plan& plan) {
  int bytes = 0;
  for (const Stage& stage : plan.stages)
    bytes += jit.compile(stage.request, jit.target()).binary->kernels.at(0).resources->spill_bytes;
  return bytes;
}

}  // namespace

TEST_CASE("traffic: a stored concatenation or reshape keeps its input's order in memory") {
  const TensorView x = channels_last(DType::bf16, {64, 64, 14, 14});
  const Plan joined = plan_of(
      "x", "y",
      "auto c = concatenate({exp(x), sin(x)}, 1); y = c + flip(c, 2) + flip(c, 3) * flip(c, 0);",
      {x}, {channels_last(DType::bf16, {64, 128, 14, 14})});
  const Plan tokens = plan_of("x", "y", "y = pad(transpose(flatten(x * 2, 2, 3), 1, 2), 1, 1, 0);",
                              {x}, {described(DType::bf16, {64, 197, 64})});
  for (const Plan& plan : {joined, tokens}) {
    CAPTURE(plan);
    CHECK(plan.workspace_bytes > 0);
    CHECK(count_in(plan.schedule, "tiled") == 0);
    CHECK(strided_operands(plan.stages.back()) == 0);
  }
}

TEST_CASE("traffic: a stored gather keeps its table's order in memory") {
  const TensorView y = channels_last(DType::bf16, {64, 64, 28, 28});
  const Plan plan =
      plan_of("x,i", "y", "auto c = sin(sin(sin(take(x, i, 2)))); y = c + flip(c, 2) * flip(c, 3);",
              {channels_last(DType::bf16, {64, 64, 14, 28}), described(DType::i64, {28})}, {y});
  CAPTURE(plan);
  CHECK(plan.workspace_bytes > 0);
  CHECK(count_in(plan.schedule, "tiled") == 0);
  for (const Stage& stage : plan.stages) CHECK(strided_operands(stage) == 0);
}

TEST_CASE("traffic: a transpose that is also summed goes through tiles") {
  const char* body = GENERATE("auto t = transpose(x, 1, 2); y = t; z = sum(t, {0, 1});",
                              "auto t = transpose(x, 1, 2) * 2; y = flatten(t, 0, 1); "
                              "z = sum(t, {0, 1});");
  const Dims shape = count_in(body, "flatten") > 0 ? Dims{64 * 512, 64} : Dims{64, 512, 64};
  const Plan plan = plan_of("x", "y,z", body, {described(DType::bf16, {64, 64, 512})},
                            {described(DType::bf16, shape), described(DType::bf16, {64})});
  CAPTURE(plan);
  CHECK(count_in(plan.schedule, "tiled") == 1);
}

TEST_CASE("traffic: small results of a reduction are stored in its order, then transposed",
          "[device]") {
  const Function function(jit(), graph_from("x", "y", "y = transpose(max(x, {1}), 0, 2);"));
  const auto value = [](int64_t i) { return i * 7919 % 251; };
  const Tensor x(DType::u8, {1024, 2, 1024}, value);
  const Tensor y(DType::u8, {1024, 1, 1024});
  const Plan plan = function.plan({x}, {y});
  CAPTURE(plan);
  CHECK(plan.kernels.size() == 2);
  function({x}, {y});
  Numbers expected;
  for (int64_t i = 0; i < 1 << 20; ++i) {
    const int64_t first = i % 1024 * 2048 + i / 1024;
    expected.push_back(static_cast<double>(std::max(value(first), value(first + 1024))));
  }
  y.check_near(expected);
}

TEST_CASE("traffic: long columns are reduced first, and then transposed in tiles", "[device]") {
  constexpr int64_t side = 2048;
  const Function function(jit(), graph_from("x", "y", "y = transpose(max(x, {0}) - x, 0, 1);"));
  const auto value = [](int64_t i) { return i * 7919 % (251 - i % side % 7); };
  const Tensor x(DType::u8, {side, side}, value);
  const Tensor y(DType::u8, {side, side});
  const Plan plan = function.plan({x}, {y});
  CAPTURE(plan);
  CHECK(plan.kernels.back().schedule == "tiled");
  function({x}, {y});
  Numbers expected;
  for (int64_t column = 0; column < side; ++column) {
    int64_t largest = 0;
    for (int64_t row = 0; row < side; ++row)
      largest = std::max(largest, value(row * side + column));
    for (int64_t row = 0; row < side; ++row)
      expected.push_back(static_cast<double>(largest - value(row * side + column)));
  }
  y.check_near(expected);
}

TEST_CASE("traffic: a value for each row does not make its rows into columns") {
  const TensorView x = described(DType::f32, {4096, 4096});
  const Plan plan = plan_of("x,g", "y", "y = x * sum(broadcast_like(g * 2, x) * index(x, 1), 1);",
                            {x, described(DType::f32, {4096, 1})}, {x});
  CHECK(plan.kernels.size() == 1);
}

TEST_CASE("traffic: pieces of one shape are written by one kernel", "[device]") {
  constexpr int64_t rows = 1 << 13;
  const Function function(jit(), graph_from("a,b", "y", "y = concatenate({a, b}, 1);"));
  const Tensor a(DType::u8, {rows, 64}, [](int64_t i) { return i % 251; });
  const Tensor b(DType::u8, {rows, 64}, [](int64_t i) { return i % 241; });
  const Tensor y(DType::u8, {rows, 128});
  CHECK(function.plan({a, b}, {y}).kernels.size() == 1);
  function({a, b}, {y});
  Numbers expected;
  for (int64_t i = 0; i < rows * 128; ++i)
    expected.push_back(static_cast<double>((i / 128 * 64 + i % 64) % (i % 128 < 64 ? 251 : 241)));
  y.check_near(expected);
}

TEST_CASE("traffic: odd planes from interleaved channels are stored as whole vectors") {
  const Plan plan =
      plan_of("x", "y", "y = permute(x, {0, 3, 1, 2});", {described(DType::u8, {101, 299, 299, 3})},
              {described(DType::bf16, {101, 3, 299, 299})});
  const auto& parameters = plan.kernels.front().parameters;
  const auto bytes = std::ranges::find(parameters, "chunk_bytes", &ScheduleParameter::name);
  REQUIRE(bytes != parameters.end());
  CHECK(bytes->value == 16);
}

TEST_CASE("traffic: a costly value is worked out once for both passes of a long reduction") {
  const TensorView x = described(DType::bf16, {1 << 18, 64});
  const auto kernels = [&](const std::string& value) {
    return plan_of("x", "y", "auto v = " + value + "; y = v - mean(v, 0);", {x}, {x})
        .kernels.size();
  };
  CHECK(kernels("x * 2 + 1") == 1);
  CHECK(kernels("asinh(acosh(x))") == 2);
}

TEST_CASE("traffic: a value is stored once for all the reads that no loops can follow") {
  const Plan plan =
      plan_of("x", "y", "auto r = flatten(x * 2, 0, 1); y = slice(r, 0, 1, -1) + slice(r, 0, 2);",
              {described(DType::f32, {100, 10})}, {described(DType::f32, {998})});
  CHECK(plan.kernels.at(0).bytes_written == 1000 * 4);
}

TEST_CASE("traffic: a gather reads its table before that is widened") {
  const TensorView x = described(DType::bf16, {4096, 512});
  const Plan plan =
      plan_of("x,i", "y", "y = take(float(x), i, 0);", {x, described(DType::i64, {4096})}, {x});
  CHECK(plan.workspace_bytes == 0);
}

TEST_CASE("traffic: a gather that falls back on 0 checks its indices once", "[device]") {
  const DType type = GENERATE(DType::f32, DType::bf16, DType::e8m0);
  const auto falling_back_on = [](int value) {
    Graph graph;
    const Expr table = graph.input("t");
    graph.output("y", lookup_or(table, value, {graph.input("i")}));
    return Function(jit(), graph);
  };
  const Tensor t(type, {3}, [](int64_t i) { return 1 << i; });
  const Tensor i(DType::i64, {5}, [](int64_t at) { return at - 1; });
  const Tensor y(DType::f32, {5});
  falling_back_on(0)({t, i}, {y});
  y.check_near({0, 1, 2, 4, 0});
  falling_back_on(7)({t, i}, {y});
  y.check_near({7, 1, 2, 4, 7});

  const auto checks = [&](int value) {
    const Plan plan = falling_back_on(value).plan({t, i}, {y});
    return count_in(assemble(plan.stages.back().request).text, "cast<u64>(value_in");
  };
  if (type != DType::e8m0) CHECK(checks(0) < checks(7));
}

TEST_CASE("traffic: single elements that every batch gathers alike are gathered once") {
  const TensorView scores = described(DType::bf16, {512, 8, 64, 64});
  const Plan plan = plan_of(
      "x,t,i", "y", "y = x + permute(take(t, i, 0), {2, 0, 1});",
      {scores, described(DType::bf16, {225, 8}), described(DType::i64, {64, 64})}, {scores});
  CAPTURE(plan);
  REQUIRE(plan.kernels.size() == 2);
  CHECK(plan.kernels[0].bytes_written == 8 * 64 * 64 * 2);
  CHECK(strided_operands(plan.stages.back()) == 0);

  // Whole rows are as cheap to gather as to load.
  const TensorView tokens = described(DType::bf16, {64, 512, 768});
  CHECK(plan_of("x,t,i", "y", "y = x + take(t, i, 0);",
                {tokens, described(DType::bf16, {512, 768}), described(DType::i64, {512})},
                {tokens})
            .kernels.size() == 1);
}

TEST_CASE("traffic: short odd rows are staged beside a bias that was gathered once", "[device]") {
  const Function function(
      jit(), graph_from("x,t,i", "y",
                        "auto s = x + permute(take(t, i, 0), {2, 0, 1}); y = s - max(s, {-1});"));
  const Dims shape = {600, 3, 49, 49};
  const auto index_of = [](int64_t i) { return i * 7 % 169; };
  const Tensor x(DType::f16, shape, [](int64_t i) { return i % 23; });
  const Tensor table(DType::f16, {169, 3}, [](int64_t i) { return i; });
  const Tensor index(DType::i32, {49, 49}, index_of);
  const Tensor y(DType::f16, shape);
  CHECK(function.plan({x, table, index}, {y}).schedule.ends_with(" + staged for warps"));
  function({x, table, index}, {y});

  Numbers expected = tabulate(element_count(shape), [&](int64_t i) {
    return i % 23 + index_of(i % 2401) * 3 + i / 2401 % 3;
  });
  for (auto row = expected.begin(); row != expected.end(); row += 49) {
    const double top = *std::max_element(row, row + 49);
    std::for_each(row, row + 49, [&](double& value) { value -= top; });
  }
  CHECK((y.read() == expected));
}

TEST_CASE("traffic: a chunk's one check finds the bad index that its mask has", "[device]") {
  const Function function(jit(), graph_from("t,i", "y", "y = i != 99 ? t(i) : 0;"));
  const Tensor values(DType::f32, {4}, Numbers{5, 6, 7, 8});
  const Tensor y(DType::f32, {8});
  function({values, Tensor(DType::i32, {8}, Numbers{99, 3, 0, 99, 1, 2, 99, 99})}, {y});
  function.check_indices();
  y.check_near({0, 8, 5, 0, 6, 7, 0, 0});
  function({values, Tensor(DType::i32, {8}, Numbers{99, 3, 0, 99, 1, -2, 99, 99})}, {y});
  check_error([&] { function.check_indices(); }, {"index -2"});
}

TEST_CASE("traffic: a short row leaves no lane of its team idle") {
  const auto [length, lanes] = GENERATE(table<int64_t, int>({{96, 4}, {128, 16}, {192, 8}}));
  const TensorView x = described(DType::bf16, {65536, length});
  const Plan plan = plan_of("x,r", "y", "y = x + r - mean(x + r, 1);", {x, x}, {x});
  CHECK(plan.stages.at(0).launch.block.x == lanes);
}

TEST_CASE("traffic: a sum over the batch is no group of a sum over batch and tokens") {
  const Plan plan = plan_of("x", "y,z", "y = sum(x, 0); z = sum(x, {0, 1});",
                            {described(DType::bf16, {32, 512, 768})},
                            {described(DType::f32, {512, 768}), described(DType::f32, {768})});
  CAPTURE(plan);
  for (const FusedKernel& kernel : plan.kernels) CHECK(kernel.schedule.ends_with("columns"));
}

TEST_CASE("traffic: a reduction follows the order that most of its bytes have") {
  const TensorView rows = described(DType::bf16, {384, 512, 64});
  const Plan plan =
      plan_of("t,x", "y,z", "auto s = transpose(t, 1, 2) + x; y = s; z = sum(s, {0, 1});",
              {described(DType::bf16, {384, 64, 512}), rows}, {rows, described(DType::f32, {64})});
  CAPTURE(plan);
  CHECK(strided_operands(plan.stages.front()) == 1);
}

TEST_CASE("traffic: a scatter is grouped by index only if its slices lie side by side") {
  const TensorView x = described(DType::bf16, {96, 512, 512});
  const auto schedule_for = [&](const Dims& index, int axis) {
    const std::string body =
        "y = scatter_add(b, broadcast_like(i, x), x, " + std::to_string(axis) + ");";
    return plan_of("b,i,x", "y", body, {x, described(DType::i64, index), x}, {x})
        .kernels.back()
        .schedule;
  };
  CHECK(schedule_for({96, 512, 1}, 1) == "grouped by index");
  CHECK_THAT(schedule_for({1, 512, 512}, 2), Catch::StartsWith("atomics"));
}

TEST_CASE("traffic: the gradient of a batch norm keeps its values in registers") {
  const Jit jit = jit_for("sm_90");
  const std::string gradient = GENERATE("g", "(n * w + b < 3 ? g * ((n * w + b) / 3 + 0.5) : g)",
                                        "(g + pad(slice(g, 2, 1), 2, 0, 1) + pad(slice(g, 3, 1), "
                                        "3, 0, 1) + flip(g, 2) + flip(g, 3))");
  const TensorView x = GENERATE(channels_last(DType::bf16, {128, 96, 28, 28}),
                                described(DType::bf16, {64, 1088, 7, 7}));
  const TensorView saved = described(DType::f32, {x.shape[1], 1, 1});
  const TensorView weight = described(DType::bf16, saved.shape);
  const Plan plan = plan_of("x,g,m,r,w,b", "dx,dw,db",
                            "auto n = (x - m) * r, h = " + gradient +
                                "; auto s = sum(h * n, {0, 2, 3}), t = sum(h, {0, 2, 3});"
                                "dx = (h - n * (s * 1e-5) - t * 1e-5) * (r * w); dw = s; db = t;",
                            {x, x, saved, saved, weight, weight}, {x, weight, weight});
  CAPTURE(gradient, plan);
  CHECK(spilled_bytes(jit, plan) == 0);
}

TEST_CASE("traffic: a layer norm's gradient with a residual and dropout stores nothing twice") {
  const Jit jit = jit_for("sm_90");
  const int64_t length = GENERATE(768, 1024, 4096);
  const TensorView x = described(DType::bf16, {65536, length});
  const TensorView saved = described(DType::f32, {65536, 1});
  const TensorView weight = described(DType::bf16, {length});
  const Plan plan = plan_of(
      "a,b,c,x,keep,m,r,w", "dx,dropped,dw,db,bias",
      "auto g = a + b + c, n = (x - m) * r, h = g * w;"
      "auto d = (h - mean(h, 1) - n * mean(h * n, 1)) * r;"
      "dx = d; dropped = d * keep; dw = sum(g * n, 0); db = sum(g, 0); bias = sum(d * keep, 0);",
      {x, x, x, x, described(DType::boolean, x.shape), saved, saved, weight},
      {x, x, weight, weight, weight});
  CAPTURE(plan);
  REQUIRE(plan.kernels[0].schedule == "held with column totals");
  CHECK(plan.kernels[0].bytes_written < 2.2 * 65536 * length * 2);
  CHECK(spilled_bytes(jit, plan) == 0);
}

}  // namespace kiln::test
