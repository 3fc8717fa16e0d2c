// Generators that need workspace, on several streams and in graphs.
#include <thread>

#include "driver/cuda_caller.hpp"
#include "ops/tensors.hpp"

namespace kiln::test {
namespace {

constexpr int64_t running_count = 2'000'000;

struct Pipeline {
  Scan scan{jit(), {.inputs = {"x"}, .outputs = {"y"}}};
  Reduction sum{jit(), definitions::sum()};
  Scatter scatter{jit(), {.inputs = {"x"}, .accumulation = Accumulation::deterministic}};
};

struct Work {
  explicit Work(double value) : step(value) {}

  /// Scans a row of `step`s, and adds the sum of the results to the second bin.
  void enqueue(const Pipeline& pipeline) const {
    pipeline.scan({steps}, {running}, stream);
    pipeline.sum({running}, {total}, stream);
    pipeline.scatter({index, total}, {bins}, stream);
  }

  void check_after(int rounds) const {
    jit().device().synchronize(stream);
    CHECK(bins.read() == Numbers{0, rounds * step * running_count * (running_count + 1) / 2});
  }

  double step;
  Stream stream = CudaCaller().new_stream(0);
  Tensor steps{DType::i32, {running_count}, Numbers{step}};
  Tensor running{DType::i32, {running_count}};
  Tensor total{DType::f64, {1}};
  Tensor index{DType::i32, {1}, Numbers{1}};
  Tensor bins{DType::f64, {2}, Numbers{0}};
};

}  // namespace

TEST_CASE("streams: threads share generators, each on its own stream", "[gpu]") {
  nvidia_gpu();
  const Pipeline pipeline;
  const std::array all = {Work(1), Work(2), Work(3), Work(4)};
  std::vector<std::jthread> threads;
  threads.reserve(all.size());
  for (const Work& work : all) {
    threads.emplace_back([&] {
      for (int round = 0; round < 100; ++round) work.enqueue(pipeline);
    });
  }
  threads.clear();
  for (const Work& work : all) work.check_after(100);
}

TEST_CASE("streams: cold and warm calls are captured, and replayed after their generators are gone",
          "[gpu]") {
  nvidia_gpu();
  const CudaCaller cuda;
  const Work work(3);
  cuda.call("cuCtxSetCurrent", cuda.make("cuDevicePrimaryCtxRetain", 0));
  cuda.call("cuStreamBeginCapture_v2", work.stream.handle, 0);
  {
    const Pipeline pipeline;
    work.enqueue(pipeline);
    work.enqueue(pipeline);
  }
  void* graph = nullptr;
  cuda.call("cuStreamEndCapture", work.stream.handle, &graph);
  void* replay = cuda.make("cuGraphInstantiateWithFlags", graph, 0ULL);
  for (int round = 0; round < 3; ++round) cuda.call("cuGraphLaunch", replay, work.stream.handle);
  work.check_after(6);
}

}  // namespace kiln::test
