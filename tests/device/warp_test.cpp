#include "device/collective.hpp"

namespace kiln::test {
namespace {

/// The threads of a block that take part, for a mask that each of its warps uses.
struct Members {
  int threads;
  u64 mask;

  bool has(int thread) const { return thread < threads && (mask >> thread % lanes() & 1) != 0; }

  std::vector<int> in_group(int thread, int width) const {
    std::vector<int> found;
    for (int i = thread / width * width; i < thread / width * width + width; ++i) {
      if (has(i)) found.push_back(i);
    }
    return found;
  }
};

template <class Check>
void for_each_shape(Check check) {
  for (const int threads : {1, 7, 32, 33, 64, 100, 191}) {
    for (const u64 mask : sample_masks()) {
      for (int width = 1; width <= lanes(); width *= 2) {
        CAPTURE(threads, mask, width);
        check(Members{threads, mask}, width);
      }
    }
  }
}

bool is_exchanged(const Exchanged& got, int thread, Members members, int width, int by) {
  u64 votes = 0;
  u64 peers = 0;
  for (const int other : members.in_group(thread, lanes())) {
    votes |= u64{other % 3 == 0} << other % lanes();
    peers |= u64{other % 5 == thread % 5} << other % lanes();
  }
  const auto came_from = [&](int lane, int source) {
    return !members.has(source) || lane == source % lanes();
  };
  const int position = thread % width;
  return got.votes == votes && got.peers == peers && got.lane == thread % lanes() &&
         came_from(got.by_index, thread - position + by) &&
         came_from(got.up, position >= by ? thread - by : thread) &&
         came_from(got.down, position + by < width ? thread + by : thread) &&
         came_from(got.by_xor, thread ^ by);
}

TEST_CASE("shuffles, ballots and matches work for any width and mask", "[device]") {
  const Kernel kernel = collective_kernel("warp_exchange");
  const auto out = zeros<Exchanged>(256);
  auto random = seeded(7);
  for_each_shape([&](Members members, int width) {
    const int by = static_cast<int>(random() % width);
    kernel({.block = members.threads}, by, width, members.mask, out);
    const auto got = out.read();
    REQUIRE(first_failure(members.threads, [&](int i) {
              return !members.has(i) || is_exchanged(got[i], i, members, width, by);
            }) == -1);
  });
}

TEST_CASE("warp reductions and scans keep their order for any width and mask", "[device]") {
  const Kernel kernel = collective_kernel("warp_ordered");
  const auto maps = random_maps(256);
  const auto in = upload(maps);
  const auto out = zeros<Ordered>(256);
  for_each_shape([&](Members members, int width) {
    kernel({.block = members.threads}, in, width, members.mask, out);
    const auto got = out.read();
    REQUIRE(first_failure(members.threads, [&](int i) {
              return is_ordered(members.in_group(i, width), maps, got);
            }) == -1);
  });
}

TEST_CASE("a warp of ones sums to its number of lanes", "[device]") {
  const auto out = zeros<int>(lanes() + 3);
  collective_kernel("count_warp")({.block = lanes() + 3}, out);
  std::vector<int> expected(lanes(), lanes());
  expected.insert(expected.end(), {3, 3, 3});
  CHECK(out.read() == expected);
}

}  // namespace
}  // namespace kiln::test
