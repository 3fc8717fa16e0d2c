#include <numeric>

#include "device/collective.hpp"

namespace kiln::test {
namespace {

void check_block(const Kernel& kernel, Dim3 block) {
  static const auto maps = random_maps(1024);
  CAPTURE(block.x, block.y, block.z);
  std::vector<int> threads(block.count());
  std::iota(threads.begin(), threads.end(), 0);
  const auto out = zeros<Ordered>(threads.size());
  kernel({.block = block}, upload(maps), out);
  REQUIRE(is_ordered(threads, maps, out.read()));
}

TEST_CASE("block reductions and scans keep their order for 1 to 1024 threads", "[device]") {
  const Kernel kernel = collective_kernel("block_ordered<0>");
  for (const int threads : block_sizes()) check_block(kernel, threads);
}

TEST_CASE("block reductions and scans take 2-D, 3-D and constant sizes", "[device]") {
  for (const Dim3 block :
       {Dim3(16, 16), Dim3(7, 9), Dim3(1, 1, 64), Dim3(5, 11, 13), Dim3(8, 8, 16)}) {
    check_block(collective_kernel("block_ordered<0>"), block);
  }
  check_block(collective_kernel("block_ordered<256>"), {32, 8});
  check_block(collective_kernel("block_ordered<333>"), 333);
}

/// One result for each row, having checked that all of a row's threads agree.
std::vector<Statistics> statistics_of(const std::vector<float>& rows, std::size_t length) {
  const auto out = zeros<Statistics>(rows.size());
  collective_kernel("statistics")({.grid = rows.size() / length, .block = length}, upload(rows),
                                  out);
  const auto all = out.read();
  std::vector<Statistics> results;
  for (std::size_t i = 0; i < all.size(); i += length) results.push_back(all[i]);
  CHECK(first_failure(all.size(), [&](std::size_t i) {
          const Statistics &a = all[i], &b = results[i / length];
          return same(a.sum, b.sum) && same(a.sum_of_squares, b.sum_of_squares) &&
                 same(a.moments.mean, b.moments.mean) && same(a.moments.m2, b.moments.m2) &&
                 a.arg_max.index == b.arg_max.index;
        }) == -1);
  return results;
}

std::vector<float> normal_values(std::size_t count, float mean, float spread) {
  auto random = seeded(8);
  std::normal_distribution<float> normal(mean, spread);
  std::vector<float> values(count);
  for (float& x : values) x = normal(random);
  return values;
}

double mean_of(const std::vector<float>& values) {
  return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

double variance_of(const std::vector<float>& values) {
  const double mean = mean_of(values);
  double squares = 0;
  for (const float x : values) squares += (x - mean) * (x - mean);
  return squares / static_cast<double>(values.size());
}

bool is_near(double result, double truth) {
  return std::abs(result - truth) <= 1e-5 * std::abs(truth);
}

TEST_CASE("the operators need no padding, however low the values", "[device]") {
  for (const int length : {1, 2, 31, 33, 64, 96, 255, 640, 993, 1024}) {
    CAPTURE(length);
    const auto row = normal_values(length, -1e15F, 1e14F);
    const Statistics got = statistics_of(row, length)[0];
    CHECK(is_near(got.sum, mean_of(row) * length));
    CHECK(got.largest == std::ranges::max(row));
    CHECK(got.smallest == std::ranges::min(row));
    CHECK(got.arg_max.index == std::ranges::max_element(row) - row.begin());
    CHECK(got.counts.key == length);
    CHECK(got.counts.value == -2 * length);
    CHECK(is_near(got.moments.variance(), variance_of(row)));
  }
}

TEST_CASE("a NaN at any position wins, and ties give the first index", "[device]") {
  constexpr int length = 161;
  std::vector<float> rows(std::size_t{length + 2} * length, -INFINITY);
  for (int row = 0; row < length; ++row) rows[row * length + row] = NAN;
  rows[length * length + 70] = rows[length * length + 130] = NAN;
  const auto got = statistics_of(rows, length);
  CHECK(first_failure(length, [&](int row) {
          return std::isnan(got[row].largest) && std::isnan(got[row].smallest) &&
                 got[row].arg_max.index == row && got[row].arg_min.index == row;
        }) == -1);
  CHECK(got[length].arg_max.index == 70);
  CHECK(got[length + 1].arg_max.index == 0);
  CHECK(got[length + 1].arg_min.index == 0);
}

TEST_CASE("a block's variance is accurate far from zero, and 0 for a constant", "[device]") {
  const auto row = normal_values(1000, 1e4F, 1e-2F);
  const welford<float> narrow = statistics_of(row, 1000)[0].moments;
  CHECK(is_near(narrow.variance(), variance_of(row)));
  const welford<float> constant = statistics_of(std::vector(777, 0.1F), 777)[0].moments;
  CHECK(constant.variance() == 0);
  CHECK(constant.mean == 0.1F);
}

TEST_CASE("welford is accurate one by one and in chunks") {
  const auto values = normal_values(4096, 1e4F, 1e-2F);
  welford<float> single{};
  welford<float> chunked{};
  for (const float x : values) single.add(x);
  for (std::size_t i = 0; i < values.size(); i += 8) {
    chunked = chunked + welford<float>::of(load<8>(&values[i]).elements) + welford<float>{};
  }
  for (const welford<float> moments : {single, chunked}) {
    CHECK(moments.mean == static_cast<float>(mean_of(values)));
    CHECK(is_near(moments.variance(), variance_of(values)));
    CHECK(is_near(moments.variance(1), variance_of(values) * 4096 / 4095));
  }
  CHECK(std::isnan(welford<float>::of(1).variance(1)));
}

TEST_CASE("an identity changes nothing") {
  CHECK(max_op{}(max_op::identity<float>(), -INFINITY) == -INFINITY);
  CHECK(min_op{}(min_op::identity<i64>(), i64{INT64_MAX}) == INT64_MAX);
  CHECK(min_op{}(min_op::identity<bool>(), true));
  CHECK(product_op{}(product_op::identity<half>(), half(3)) == 3);
  CHECK(same(sum_op::identity<float>(), 0));
  using Arg = arg_value<float>;
  CHECK(arg_max_op{}(arg_max_op::identity<Arg>(), Arg{-INFINITY, 5}).index == 5);
}

TEST_CASE("the last block sees what the others committed", "[device]") {
  constexpr int blocks = 300;
  const auto maps = random_maps(std::size_t{blocks} * 65);
  const auto in = upload(maps);
  const auto partials = zeros<Affine>(blocks);
  const auto tags = zeros<u8>(blocks * sizeof(Seven));
  const auto counter = zeros<u32>(1);
  const auto out = upload<Affine>({{1, 0}});
  Affine expected{1, 0};
  for (int launch = 0; launch < 3; ++launch) {  // the counter resets itself
    collective_kernel("grid_ordered")({.grid = blocks, .block = 65 - launch, .overlap_prior = true},
                                      in, partials, static_cast<void*>(tags.data()), counter, out);
    const int used = blocks * (65 - launch);
    expected = std::accumulate(maps.begin(), maps.begin() + used, expected, compose_op{});
  }
  CHECK(out.read()[0] == expected);
  CHECK(counter.read()[0] == 0);
}

}  // namespace
}  // namespace kiln::test
