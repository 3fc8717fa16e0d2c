#include "device/float_format.hpp"
#include "device/kernels/small_float_cases.h"
#include "device/support.hpp"

namespace kiln::test {
namespace {

using Exact = FloatFormat::Exact;

/// Every bit pattern, and every rounding tie with its neighbours in each source type.
std::vector<Sources> sources_for(const FloatFormat& format) {
  std::vector<Sources> sources;
  const auto add = [&](float single, double real, u64 integer) {
    const auto bits = static_cast<u32>(sources.size());
    sources.push_back({real, static_cast<i64>(integer), single, bits});
    sources.push_back({-real, static_cast<i64>(0 - integer), -single, bits + 1});
  };
  for (const double tie : format.ties()) {
    const auto single = static_cast<float>(tie);
    const u64 integer = tie < 0x1p64 ? static_cast<u64>(tie) : 0;
    add(single, tie, integer);
    add(std::nextafter(single, 0.0F), std::nextafter(tie, 0.0), integer - 1);
    add(std::nextafter(single, INFINITY), std::nextafter(tie, 1e300), integer + 1);
  }
  add(0, 0, 0);
  add(INFINITY, INFINITY, u64{1} << 63);
  add(std::bit_cast<float>(0x7F800001), std::bit_cast<double>(0x7FF0000000000001), ~u64{0} >> 1);
  add(0x1.fffffep127F, 1e300, u64{1} << 31);
  add(0x1p-149F, 1e-300, 1);
  return sources;
}

template <class Integer>
Integer saturated(double value) {
  using Limits = std::numeric_limits<Integer>;
  if (std::isnan(value)) return 0;
  return static_cast<Integer>(std::clamp<Exact>(value, Limits::min(), Limits::max()));
}

template <class T>
double value_of(T value) {
  return FloatFormat::of<T>().decode(value.bits);
}

template <class T>
bool is_rounded(T result, Exact exact, int excess = 0) {
  return same(value_of(result), FloatFormat::of<T>().round(exact, excess));
}

template <class T>
void check_conversions(const std::vector<Sources>& in, const std::vector<Conversions<T>>& out) {
  const FloatFormat& format = FloatFormat::of<T>();
  REQUIRE(in.size() >= format.patterns());
  const auto failure = [&](auto holds) {
    return first_failure(
        in.size(), [&](std::size_t i) { return holds(in[i], out[i], format.decode(in[i].bits)); });
  };
#define CHECK_ALL(...)                                                          \
  CHECK(failure([&]([[maybe_unused]] const Sources& s, const Conversions<T>& c, \
                    [[maybe_unused]] double x) { return __VA_ARGS__; }) == -1)
  CHECK_ALL(is_rounded(c.from_float, s.single) && is_rounded(c.from_double, s.real));
  CHECK_ALL(is_rounded(c.from_floats[0], s.single) && is_rounded(c.from_floats[1], -s.single));
  CHECK_ALL(is_rounded(c.from_i64, s.integer) &&
            is_rounded(c.from_u64, static_cast<u64>(s.integer)));
  CHECK_ALL(is_rounded(c.from_i32, static_cast<i32>(s.integer)) &&
            is_rounded(c.from_u32, static_cast<u32>(s.integer)));
  CHECK_ALL(same(c.widened, x) && same(c.widened_pair[0], x) &&
            same(c.widened_pair[1], format.decode(~s.bits)));
  CHECK_ALL(c.to_i64 == saturated<i64>(x) && c.to_u8 == saturated<u8>(x) && c.to_bool == (x != 0));
  CHECK_ALL(is_rounded(c.to_half, x) && is_rounded(c.to_e4m3, x));
#undef CHECK_ALL
}

/// Every pair of 8-bit values; for 16 bits, every value with a random or a close partner.
template <class T>
std::vector<vec<T, 4>> operands_for() {
  auto random = seeded(1);
  const auto with_bits = [](u64 bits) { return T::from_bits(static_cast<T::bits_type>(bits)); };
  std::vector<vec<T, 4>> operands;
  for (u64 i = 0; i < 65536; ++i) {
    const u64 partner = i % 3 == 0 ? i ^ (random() & 0x83FF) : random();
    operands.push_back(
        {{with_bits(i), with_bits(sizeof(T) == 1 ? i >> 8 : partner), with_bits(random())}});
  }
  using Limits = limits<T>;
  const std::vector<T> special = {
      0, Limits::negative_zero(), 1, Limits::top(), Limits::bottom(), Limits::nan()};
  for (const T a : special) {
    for (const T b : special) operands.push_back({{a, b, b}});
  }
  // A product that is exactly a tie, which the addend must break however small it is.
  operands.push_back({{1.5, 1 + Limits::epsilon(), -Limits::min_subnormal()}});
  return operands;
}

template <class T>
bool is_fused(T result, Exact product, Exact addend) {
  const Exact sum = product + addend;
  const Exact excess =
      std::abs(product) > std::abs(addend) ? addend - (sum - product) : product - (sum - addend);
  return is_rounded(result, sum, (excess > 0) - (excess < 0));
}

template <class T>
bool is_right(const vec<T, 4>& operands, const Arithmetic<T>& r) {
  const Exact a = value_of(operands[0]), b = value_of(operands[1]), c = value_of(operands[2]);
  const bool unordered = std::isnan(a) || std::isnan(b);
  const bool a_is_less = a < b || (a == b && std::signbit(a));
  const auto is = [](T result, Exact exact) {
    return same(value_of(result), static_cast<double>(exact));
  };
  return is_rounded(r.sum, a + b) && is_rounded(r.sums[0], a + b) && is_rounded(r.sums[1], a + b) &&
         is_rounded(r.difference, a - b) && is_rounded(r.differences[0], a - b) &&
         is_rounded(r.differences[1], b - a) && is_rounded(r.product, a * b) &&
         is_rounded(r.products[0], a * b) && is_rounded(r.products[1], a * b) &&
         is_rounded(r.quotient, a / b) && is_rounded(r.quotients[0], a / b) &&
         is_rounded(r.quotients[1], b / a) && is_fused(r.fused, a * b, c) &&
         is_fused(r.fuseds[1], a * b, c) && is(r.larger, unordered ? NAN : (a_is_less ? b : a)) &&
         is(r.smaller, unordered ? NAN : (a_is_less ? a : b)) && is(r.magnitude, std::abs(a)) &&
         is(r.negation, -a) && r.less == (a < b) && r.equal == (a == b) && r.nan == std::isnan(a) &&
         r.infinite == std::isinf(a) && r.finite == std::isfinite(a);
}

template <class T>
void check_arithmetic(const std::vector<vec<T, 4>>& in, const std::vector<Arithmetic<T>>& out) {
  CHECK(first_failure(in.size(), [&](std::size_t i) { return is_right(in[i], out[i]); }) == -1);
}

template <class T, class Result, class Input>
std::vector<Result> run_on_device(const std::string& kernel, const std::vector<Input>& inputs) {
  const Module module = module_of(
      "small_float.cu", instances({"convert", "compute"},
                                  {DType::f16, DType::bf16, DType::fp8_e4m3, DType::fp8_e5m2}));
  const auto results = zeros<Result>(inputs.size());
  module.kernel(instance<T>(kernel))({.grid = inputs.size() / 256 + 1, .block = 256},
                                     upload(inputs), results, inputs.size());
  return results.read();
}

TEMPLATE_TEST_CASE("the host converts and computes with one rounding", "", half, bf16, fp8_e4m3,
                   fp8_e5m2) {
  const auto sources = sources_for(FloatFormat::of<TestType>());
  std::vector<Conversions<TestType>> conversions(sources.size());
  std::ranges::transform(sources, conversions.begin(), convert_all<TestType>);
  check_conversions(sources, conversions);

  const auto operands = operands_for<TestType>();
  std::vector<Arithmetic<TestType>> results(operands.size());
  std::ranges::transform(operands, results.begin(), compute_all<TestType>);
  check_arithmetic(operands, results);
}

TEMPLATE_TEST_CASE("a kernel converts and computes with one rounding", "[device]", half, bf16,
                   fp8_e4m3, fp8_e5m2) {
  const auto sources = sources_for(FloatFormat::of<TestType>());
  check_conversions(sources, run_on_device<TestType, Conversions<TestType>>("convert", sources));
  const auto operands = operands_for<TestType>();
  check_arithmetic(operands, run_on_device<TestType, Arithmetic<TestType>>("compute", operands));
}

TEST_CASE("bf16 rounds and does not truncate") {
  CHECK(bf16(259) == 260);
  CHECK(bf16(259.0F) == 260);
  CHECK(isnan(bf16(std::bit_cast<float>(0x7F800001))));
}

TEST_CASE("fp8 saturates") {
  CHECK(fp8_e4m3(1e9F) == 448);
  CHECK(fp8_e4m3(-INFINITY) == -448);
  CHECK(fp8_e5m2(INFINITY) == 57344);
  CHECK(isnan(fp8_e4m3(NAN)));
}

TEMPLATE_TEST_CASE("a small float mixes with the built-in types", "", half, bf16, fp8_e4m3,
                   fp8_e5m2) {
  using T = TestType;
  STATIC_REQUIRE(std::is_trivial_v<T> && std::is_standard_layout_v<T>);
  STATIC_REQUIRE(sizeof(T) == sizeof(T::bits));
  STATIC_REQUIRE(std::is_same_v<decltype(T() + T()), T>);
  STATIC_REQUIRE(std::is_same_v<decltype(T() * 2), float>);
  STATIC_REQUIRE(std::is_same_v<decltype(2.0F * T()), float>);
  STATIC_REQUIRE(std::is_same_v<decltype(T() / 2.0), double>);

  T t = 0;
  t += true;
  t *= 6;
  t -= 2.0;
  t /= T(2);
  const float widened = t;
  CHECK(widened == 2);
  CHECK(t > 1.5);
}

}  // namespace
}  // namespace kiln::test
