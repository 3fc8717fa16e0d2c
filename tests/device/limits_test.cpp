#include <kiln/device/fp8.h>
#include <kiln/device/layout.h>
#include <kiln/device/pair.h>

#include <array>
#include <limits>

#include "device/support.hpp"

namespace kiln::test {
namespace {

TEMPLATE_TEST_CASE("limits match the standard library's", "", bool, i8, u16, i32, u64, i64, float,
                   double) {
  using Ours = limits<TestType>;
  using Standard = std::numeric_limits<TestType>;
  STATIC_REQUIRE(Ours::max() == Standard::max());
  STATIC_REQUIRE(Ours::lowest() == Standard::lowest());
  STATIC_REQUIRE(Ours::digits == Standard::digits);
  STATIC_REQUIRE(Ours::is_signed == Standard::is_signed);
  if constexpr (Standard::has_infinity) {
    STATIC_REQUIRE(Ours::bottom() == -Standard::infinity());
    STATIC_REQUIRE(Ours::min_normal() == Standard::min());
    STATIC_REQUIRE(Ours::min_subnormal() == Standard::denorm_min());
    STATIC_REQUIRE(Ours::epsilon() == Standard::epsilon());
    CHECK(std::isnan(Ours::nan()));
    CHECK(same(Ours::negative_zero(), -0.0));
  } else {
    STATIC_REQUIRE(Ours::bottom() == Standard::lowest());
  }
}

template <class T>
std::array<float, 5> figures() {
  using Limits = limits<T>;
  CHECK(isnan(Limits::nan()));
  CHECK(same(Limits::negative_zero(), -0.0));
  CHECK(Limits::lowest() == -Limits::max());
  return {Limits::bottom(), Limits::max(), Limits::min_normal(), Limits::min_subnormal(),
          Limits::epsilon()};
}

TEST_CASE("limits of the small floats are the published ones") {
  using Figures = std::array<float, 5>;
  CHECK(figures<half>() == Figures{-INFINITY, 65504, 0x1p-14, 0x1p-24, 0x1p-10});
  CHECK(figures<bf16>() == Figures{-INFINITY, 0x1.fep127, 0x1p-126, 0x1p-133, 0x1p-7});
  CHECK(figures<fp8_e4m3>() == Figures{-448, 448, 0x1p-6, 0x1p-9, 0x1p-3});
  CHECK(figures<fp8_e5m2>() == Figures{-INFINITY, 57344, 0x1p-14, 0x1p-16, 0x1p-2});
}

TEST_CASE("cast truncates and saturates") {
  CHECK(cast<i32>(-2.9F) == -2);
  CHECK(cast<i32>(0x1p31F) == INT32_MAX);
  CHECK(cast<i32>(0x1.fffffep30F) == 2147483520);
  CHECK(cast<i64>(-1e300) == INT64_MIN);
  CHECK(cast<u64>(INFINITY) == UINT64_MAX);
  CHECK(cast<u8>(-0.5) == 0);
  CHECK(cast<i8>(NAN) == 0);
}

TEST_CASE("image offsets count through each layout in order") {
  const image_shape<int> shape{3, 4, 5};
  CHECK(first_failure(120, [&](std::size_t place) {
          const int i = static_cast<int>(place);
          return shape.offset(image_layout::nchw, i / 60, i / 20 % 3, i / 5 % 4, i % 5) == i &&
                 shape.offset(image_layout::channels_last, i / 60, i % 3, i / 15 % 4, i / 3 % 5) ==
                     i;
        }) == -1);
}

}  // namespace
}  // namespace kiln::test
