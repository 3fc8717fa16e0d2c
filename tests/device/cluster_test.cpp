#include <span>

#include "device/collective.hpp"

namespace kiln::test {
namespace {

constexpr int rounds = 5;

Affine expected_of(std::span<const Affine> maps, int blocks) {
  Affine result{1, 0};
  for (int round = 0; round < rounds; ++round) {
    Affine next{1, 0};
    for (const Affine map : maps) next = compose_op{}(next, {map.scale, map.shift + result.shift});
    result = {next.scale, next.shift + next.scale * static_cast<u32>(maps.size())};
  }
  return {result.scale, result.shift + 2 * blocks};
}

void check_clusters(const Kernel& kernel, int threads, int blocks, int clusters) {
  CAPTURE(threads, blocks);
  const std::size_t length = static_cast<std::size_t>(threads) * blocks;
  const auto maps = random_maps(length * clusters);
  const auto out = zeros<Affine>(maps.size());
  kernel({.grid = blocks * clusters, .block = threads, .cluster = blocks}, upload(maps), rounds,
         out);
  std::vector<Affine> expected;
  for (std::size_t first = 0; first < maps.size(); first += length) {
    expected.resize(first + length, expected_of(std::span(maps).subspan(first, length), blocks));
  }
  const auto got = out.read();
  REQUIRE(first_failure(got.size(), [&](std::size_t i) { return got[i] == expected[i]; }) == -1);
}

TEST_CASE("a cluster of one block reduces on every target", "[device]") {
  for (const int threads : {1, 33, 64, 256, 993, 1024}) {
    check_clusters(collective_kernel("cluster_rounds<0, 0>"), threads, 1, 2);
  }
}

void check_cluster_sizes(int clusters, int with_constant_sizes) {
  if (!jit().target().has_clusters()) skip("this GPU has no clusters");
  for (const int threads : {1, 33, 64, 256, 993, 1024}) {
    for (const int blocks : {2, 3, 7, 8}) {
      check_clusters(collective_kernel("cluster_rounds<0, 0>"), threads, blocks, clusters);
    }
  }
  check_clusters(module_of("collective.cu", {"cluster_rounds<256, 8>"}).kernel(), 256, 8,
                 with_constant_sizes);
}

TEST_CASE("a cluster reduces back to back, in order", "[gpu]") { check_cluster_sizes(40, 300); }

// Far less work for racecheck, whose time grows with the threads.
TEST_CASE("two clusters of each size reduce in order", "[gpu]") { check_cluster_sizes(2, 2); }

}  // namespace
}  // namespace kiln::test
