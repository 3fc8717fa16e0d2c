#include <optional>

#include "support/testing.hpp"

namespace kiln::test {
namespace {

Module launch_module() {
  return jit().module({.source = R"(
    #include <kiln/device/dependency.h>

    __global__ void add(int* sum, int amount) { atomicAdd(sum, amount); }

    __global__ void use_shared(int* out, int words) {
      extern __shared__ int tile[];
      if (threadIdx.x == 0) tile[words - 1] = words;
      __syncthreads();
      *out = tile[words - 1];
    }

    __global__ void meet(int* arrived, int* seen) {
      atomicAdd(arrived, 1);
      while (atomicAdd(arrived, 0) < gridDim.x) continue;
      seen[blockIdx.x] = atomicAdd(arrived, 0);
    }

    __global__ void next(unsigned* value) {
      kiln::release_next_grid();
      kiln::wait_for_prior_grid();
      *value = *value * 3 + 1;
    }

    __constant__ float weights[3];
    namespace ns { __device__ float total = 100; }
    __global__ void weigh() { ns::total += weights[0] + 2 * weights[2]; })",
                       .kernels = {"add", "use_shared", "meet", "next", "weigh"},
                       .variables = {"weights", "ns::total"}});
}

// Made before any driver starts, and so destroyed after it has shut down.
std::optional<Kernel> global_kernel;
std::optional<Buffer<int>> global_buffer;

TEST_CASE("a kernel and a buffer in globals survive the process's exit", "[device]") {
  global_kernel = launch_module().kernel("add");
  global_buffer.emplace(jit().device(), 1);
  (*global_kernel)({}, *global_buffer, 4);
  CHECK(global_buffer->read()[0] == 4);
}

TEST_CASE("a kernel that one thread has used is launched from many new ones", "[device]") {
  const Kernel add = launch_module().kernel("add");
  const Buffer<int> sum(jit().device(), 1);
  add({}, sum, 1);
  std::vector<std::future<void>> threads(8);
  for (auto& thread : threads) {
    thread = std::async(std::launch::async, [&] {
      for (int i = 0; i < 20; ++i) add({.grid = 2, .block = 5}, sum, 1);
    });
  }
  for (auto& thread : threads) thread.get();
  CHECK(sum.read()[0] == 1601);
}

TEST_CASE("dynamic shared memory works up to the device's limit", "[device]") {
  const Kernel kernel = launch_module().kernel("use_shared");
  const Buffer<int> out(jit().device(), 1);
  const std::size_t limit = jit().device().info().max_shared_bytes;
  for (const std::size_t bytes : {std::size_t{48 << 10} + 4, limit, std::size_t{4}}) {
    kernel({.block = 64, .shared_bytes = bytes}, out, bytes / 4);
    CHECK(std::cmp_equal(out.read()[0], bytes / 4));
  }
  check_error([&] { kernel({.shared_bytes = limit + 1}, out, 1); },
              {"'use_shared'", std::to_string(limit + 1), std::to_string(limit)});
}

TEST_CASE("an empty grid launches nothing, and sizes past a limit are refused", "[device]") {
  const Kernel add = launch_module().kernel("add");
  const Buffer<int> sum(jit().device(), 1);
  add({.grid = 0}, sum, 1);
  add({.grid = {5, 0}}, sum, 1);
  check_error([&] { add({.grid = (1LL << 32) + 1}, sum, 1); }, {"'add'", "4294967297"});
  check_error([&] { add({.grid = {1, 1 << 20}}, sum, 1); }, {"(1, 1048576, 1)", "the largest"});
  check_error([&] { add({.grid = -1}, sum, 1); }, {"(-1, 1, 1)"});
  check_error([&] { add({.block = 0}, sum, 1); }, {"the block is (0, 1, 1)"});
  check_error([&] { add({.block = {64, 32}}, sum, 1); }, {"(64, 32, 1)", "1024 threads"});
  check_error([&] { add.occupancy({.block = 2048}); }, {"(2048, 1, 1)"});
  CHECK(sum.read()[0] == 0);
}

TEST_CASE("the blocks of a cooperative launch may wait for each other", "[device]") {
  const Kernel meet = launch_module().kernel("meet");
  const int blocks = meet.occupancy({}).blocks_per_device;
  const Buffer<int> arrived(jit().device(), 1);
  const Buffer<int> seen(jit().device(), blocks);
  meet({.grid = blocks, .cooperative = true}, arrived, seen);
  CHECK(seen.read() == std::vector(blocks, blocks));
  check_error<Error>([&] { meet({.grid = blocks + 1, .cooperative = true}, arrived, seen); },
                     {"'meet'"});
}

TEST_CASE("dependent launches see each other's writes", "[device]") {
  const Kernel next = launch_module().kernel("next");
  const Buffer<unsigned> value(jit().device(), 1);
  unsigned expected = 0;
  for (int i = 0; i < 100; ++i) {
    next({.overlap_prior = true}, value);
    expected = expected * 3 + 1;
  }
  CHECK(value.read()[0] == expected);
}

TEST_CASE("a module's variables are written and read from the host", "[device]") {
  const Module module = launch_module();
  const std::array weights = {1.0f, 2.0f, 3.0f};
  const std::span<std::byte> on_device = module.variable("weights");
  REQUIRE(on_device.size() == sizeof weights);
  jit().device().copy(on_device.data(), weights.data(), on_device.size());
  module.kernel("weigh")({});
  float total = 0;
  jit().device().copy(&total, module.variable("ns::total").data(), sizeof total);
  CHECK(total == 107);
  check_error([&] { module.variable("total"); }, {"'total'", "weights, ns::total"});
}

TEST_CASE("a buffer owns its memory, and checks sizes", "[device]") {
  Buffer first(jit().device(), std::vector<short>{1, 2, 3, 4});
  Buffer<short> second(jit().device(), 0);
  CHECK(second.read().empty());
  second = std::move(first);
  CHECK(second.read() == std::vector<short>{1, 2, 3, 4});
  CHECK(to_string(second.view({2, 2})) == "i16[2, 2]");
  check_error([&] { second.view({5}); }, {"4 elements, not 5"});
  check_error([&] { second.write(std::vector<short>(3)); }, {"4 elements, not 3"});
  check_error([] { Buffer<double>(jit().device(), std::size_t{1} << 62); }, {"too large"});
  CHECK_THROWS_AS(Buffer<char>(jit().device(), std::size_t{1} << 60), Error);
}

}  // namespace
}  // namespace kiln::test
