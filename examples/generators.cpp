// One use of each generator.
#include <iostream>
#include <kiln/kiln.hpp>

namespace {

using Floats = std::vector<float>;

bool show(const char* name, const kiln::Buffer<float>& result, const Floats& expected) {
  std::cout << name << ':';
  for (const float value : result.read()) std::cout << ' ' << value;
  std::cout << '\n';
  return result.read() == expected;
}

bool elementwise(const kiln::Jit& jit, kiln::Stream stream) {
  const kiln::Buffer a(jit.device(), Floats{30, 0, 0, 40});
  const kiln::Buffer b(jit.device(), Floats{1, 2, 3, 4});
  const kiln::Buffer<float> y(jit.device(), 4);

  const kiln::Elementwise swiglu(
      jit, {.inputs = {"a", "b"}, .outputs = {"y"}, .body = "y = silu(a) * b;"});
  swiglu({a, b}, {y}, stream);  // views of any type, shape, strides and alignment
  return show("swiglu", y, {30, 0, 0, 160});
}

bool gather(const kiln::Jit& jit, kiln::Stream stream) {
  const kiln::Buffer tokens(jit.device(), std::vector{2, 0});
  const kiln::Buffer weights(jit.device(), Floats{1, 2, 3, 4, 5, 6});
  const kiln::Buffer<float> y(jit.device(), 4);

  const kiln::Elementwise embed(jit, {.inputs = {"token"},
                                      .outputs = {"y"},
                                      .body = "y = table(token, column) * scale;",
                                      .scalars = {"scale"},
                                      .tables = {"table"},
                                      .indices = {"column"}});
  embed({tokens.view({2, 1}), weights.view({3, 2})}, {y.view({2, 2})},
        {.scalars = {0.5}, .stream = stream});
  embed.check_indices(stream);
  return show("embedding", y, {2.5, 3, 0.5, 1});
}

bool reduction(const kiln::Jit& jit) {
  const kiln::Buffer x(jit.device(), Floats{7, 7, -200, 0});

  using namespace kiln::steps;
  const kiln::Reduction softmax(jit, {.inputs = {"x"},
                                      .outputs = {"y"},
                                      .axes = {-1},
                                      .steps = {reduce("m", max, "x"), let("e", "exp(x - m)"),
                                                reduce("s", sum, "e"), store("y", "e / s")}});
  softmax({x.view({2, 2})}, {x.view({2, 2})});
  return show("softmax", x, {0.5, 0.5, 0, 1});
}

bool scan(const kiln::Jit& jit) {
  const kiln::Buffer x(jit.device(), Floats{1, 2, 3, 4});
  const kiln::Buffer<float> y(jit.device(), 4);

  const kiln::Scan remaining(
      jit,
      {.inputs = {"x"}, .outputs = {"y"}, .value = "x * x", .exclusive = true, .reverse = true});
  remaining({x}, {y});
  return show("squares that follow", y, {29, 25, 16, 0});
}

bool scatter(const kiln::Jit& jit) {
  const kiln::Buffer index(jit.device(), std::vector{1, 0, 1});
  const kiln::Buffer rows(jit.device(), Floats{1, 2, 3, 4, 5, 6});
  const kiln::Buffer<float> sums(jit.device(), 4);

  const kiln::Scatter index_add(jit, {.inputs = {"row"}, .axis = 0, .value = "2 * row"});
  index_add({index, rows.view({3, 2})}, {sums.view({2, 2})});
  return show("index_add", sums, {6, 8, 12, 16});
}

void plan_without_a_gpu() {
  const kiln::Reduction norm(kiln::Jit({.target = "sm_90"}), kiln::definitions::log_softmax());
  const kiln::TensorView logits(nullptr, kiln::DType::bf16, {2048, 131072});
  const kiln::Plan plan = norm.plan({logits}, {logits});
  std::cout << plan.schedule << ", with " << plan.workspace_bytes << " bytes of workspace and "
            << kiln::assemble(plan.stages[0].request).text.size() << " of source\n";
}

}  // namespace

int main(int argc, char** argv) try {
  const kiln::Jit jit({.target = argc > 1 ? argv[1] : "native"});
  plan_without_a_gpu();
  return elementwise(jit, {}) && gather(jit, {}) && reduction(jit) && scan(jit) && scatter(jit) ? 0
                                                                                                : 1;
} catch (const kiln::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
