// The simulator must run a block as a GPU does, so these run on both.
#include <numeric>
#include <random>

#include "support/testing.hpp"

namespace kiln::test {
namespace {

Request block_kernels() {
  return {.source = Template::from_file("tests/driver/blocks.cu"),
          .kernels = {"positions", "rotate", "leave_early", "vote", "warp_functions", "count",
                      "wait_for_later_warp"}};
}

Kernel block_kernel(const char* name) { return jit().module(block_kernels()).kernel(name); }

std::vector<int> counting_from(int first, std::int64_t count) {
  std::vector<int> numbers(count);
  std::iota(numbers.begin(), numbers.end(), first);
  return numbers;
}

TEST_CASE("the kernels that test blocks compile for both vendors") {
  for (const char* target : {"sm_90", "gfx942", "gfx1100"}) {
    CHECK(jit_for(target).module(block_kernels()).compiled().binary->log.empty());
  }
}

TEST_CASE("every thread of a 3-D grid of 3-D blocks runs", "[device]") {
  const Launch launch{.grid = {2, 3, 4}, .block = {7, 5, 3}};
  const Buffer<int> out(jit().device(), launch.grid.count() * launch.block.count());
  block_kernel("positions")(launch, out);
  CHECK(out.read() == counting_from(1, std::ssize(out)));
}

TEST_CASE("barriers order static and dynamic shared memory", "[device]") {
  const Kernel rotate = block_kernel("rotate");
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  std::vector<std::int64_t> sizes = {1, 32, 33, 64, 1024};
  while (sizes.size() < 12) sizes.push_back(std::uniform_int_distribution(2, 1023)(random));
  for (const std::int64_t size : sizes) {
    CAPTURE(size);
    std::vector<int> expected = counting_from(0, 3 * size);
    const Buffer data(jit().device(), expected);
    rotate({.grid = 3, .block = size, .shared_bytes = size * sizeof(int)}, data, 5);
    for (auto block = expected.begin(); block != expected.end(); block += size) {
      std::rotate(block, block + 5 % size, block + size);
    }
    CHECK(data.read() == expected);
  }
}

TEST_CASE("a barrier counts votes, and does not wait for threads that have left", "[device]") {
  const Buffer<int> out(jit().device(), 200);
  block_kernel("leave_early")({.block = 200}, out, 70);
  std::vector<int> expected(70, 70);
  expected.resize(200);
  CHECK(out.read() == expected);

  block_kernel("vote")({.block = {20, 10}}, out);
  CHECK(out.read() == std::vector(200, 6710));
}

TEST_CASE("shuffles, ballots and matches span the target's lanes", "[device]") {
  const u64 lanes = jit().target().lanes();
  const Buffer<u64> out(jit().device(), 8 * 128);
  block_kernel("warp_functions")({.block = {16, 8}}, out);

  const auto lanes_where = [&](const auto& holds) {
    u64 mask = 0;
    for (u64 lane = 0; lane < lanes; ++lane) mask |= u64{holds(lane)} << lane;
    return mask;
  };
  std::vector<u64> expected;
  for (u64 rank = 0; rank < 128; ++rank) {
    const u64 lane = rank % lanes;
    expected.insert(expected.end(), {rank - lane + 3, lane % 8 < 2 ? rank : rank - 2,
                                     lane + 5 < lanes ? rank + 5 : rank, rank ^ lanes / 2,
                                     lanes_where([](u64 other) { return other % 3 == 0; }),
                                     lanes_where([&](u64 other) { return other / 5 == lane / 5; }),
                                     lane % 2 == 1 ? rank ^ 2 : 1, lanes});
  }
  CHECK(out.read() == expected);
}

TEST_CASE("atomics lose nothing, and a thread may spin on one", "[device]") {
  const Buffer<int> totals(jit().device(), 3);
  const Buffer<float> sum(jit().device(), 1);
  block_kernel("count")({.grid = 5, .block = 100}, totals, sum);
  CHECK(totals.read() == std::vector{500, 499, 1000});
  CHECK(sum.read()[0] == 250);

  const Buffer<int> flag(jit().device(), 2);
  block_kernel("wait_for_later_warp")({.block = 256}, flag);
  CHECK(flag.read() == std::vector{1, 7});
}

}  // namespace
}  // namespace kiln::test
