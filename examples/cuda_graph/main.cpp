// Captures kiln's calls in a CUDA graph, among calls of the CUDA runtime, and replays the graph.
#include <cuda_runtime_api.h>

#include <algorithm>
#include <iostream>
#include <kiln/kiln.hpp>
#include <stdexcept>

namespace {

constexpr int n = 1 << 20;
constexpr int skipped_status = 77;

void check(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

float* allocate(cudaError_t (*allocator)(void**, std::size_t), int count) {
  void* memory = nullptr;
  check(allocator(&memory, count * sizeof(float)));
  return static_cast<float*>(memory);  // until the program ends
}

/// A graph for the sum of max(2 * input - 3, 0). Both are in pinned host memory.
cudaGraph_t capture(const float* input, float* result, cudaStream_t stream) {
  float* x = allocate(cudaMalloc, n);
  float* y = allocate(cudaMalloc, n);
  float* total = allocate(cudaMalloc, 1);
  const kiln::TensorView all_of_y(y, {n});

  const kiln::Jit jit;
  const auto axpy = jit.kernel({.source = kiln::Template::from_file("axpy.cu"),
                                .name = "axpy",
                                .values = {{"T", kiln::DType::f32}, {"unroll", 4}}});
  const kiln::Elementwise shift(jit,
                                {.inputs = {"x"}, .outputs = {"y"}, .body = "y = relu(x - 3);"});
  using namespace kiln::steps;
  const kiln::Reduction add_up(jit, {.inputs = {"x"},
                                     .outputs = {"y"},
                                     .axes = {0},
                                     .steps = {reduce("s", sum, "x"), store("y", "s")}});

  // No call needs warming up: kiln may compile, load and take workspace during a capture.
  cudaGraph_t graph = nullptr;
  check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  check(cudaMemcpyAsync(x, input, n * sizeof(float), cudaMemcpyHostToDevice, stream));
  check(cudaMemsetAsync(y, 0, n * sizeof(float), stream));
  axpy({.grid = n / 1024, .block = 256, .stream = stream}, 2.0f, x, y, n);
  shift({all_of_y}, {all_of_y}, stream);
  add_up({all_of_y}, {kiln::TensorView(total, {1})}, stream);
  check(cudaMemcpyAsync(result, total, sizeof(float), cudaMemcpyDeviceToHost, stream));
  check(cudaStreamEndCapture(stream, &graph));
  return graph;  // it outlives the Jit and its kernels
}

}  // namespace

int main() try {
  if (int count = 0; cudaGetDeviceCount(&count) != cudaSuccess || count == 0) {
    std::cout << "This example needs an NVIDIA GPU.\n";
    return skipped_status;
  }
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  float* input = allocate(cudaMallocHost, n);
  float* result = allocate(cudaMallocHost, 1);

  cudaGraphExec_t replay = nullptr;
  check(cudaGraphInstantiate(&replay, capture(input, result, stream), 0));

  for (int period = 3; period <= 7; ++period) {
    int expected = 0;
    for (int i = 0; i < n; ++i) {
      input[i] = static_cast<float>(i % period);
      expected += std::max(2 * (i % period) - 3, 0);
    }
    check(cudaGraphLaunch(replay, stream));
    check(cudaStreamSynchronize(stream));
    std::cout << "The replay gives " << static_cast<int>(*result) << " of " << expected << '\n';
    if (*result != static_cast<float>(expected)) return 1;
  }
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
