// Uses the standard headers that kiln supplies. A test also compiles this with the host's own
// standard library, which is the reference for every assertion here.
#include <stdint.h>

#include <cassert>
#include <cfloat>
#include <climits>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <limits>
#include <type_traits>

using std::is_same_v;
template <class T>
using Limits = std::numeric_limits<T>;

enum class Small : unsigned char {};
struct Base {};
struct Plain : Base {
  char a;
  double b;
};
struct Owner {
  Owner(int, float);
  Owner(const Owner&) = delete;
  ~Owner();
};

static_assert(sizeof(int8_t) == 1 && sizeof(std::uint16_t) == 2 && sizeof(std::int64_t) == 8);
static_assert(sizeof(uintptr_t) == sizeof(void*) && sizeof(std::uint_least32_t) == 4);
static_assert(INT8_MIN == -128 && UINT16_MAX == 0xffff && INT32_MIN == -0x80000000LL);
static_assert(INT64_MAX == ~0ULL >> 1 && SIZE_MAX == ~0ULL && UINT64_C(1) << 63 > 0);
static_assert(CHAR_BIT == 8 && UINT_MAX == ~0U && LONG_MIN < 0 && LLONG_MIN + LLONG_MAX == -1);
static_assert(offsetof(Plain, b) == 8 && is_same_v<std::size_t, decltype(sizeof 0)>);
static_assert(std::to_integer<int>(~std::byte{6} >> 1 & std::byte{15}) == 12);

static_assert(Limits<int8_t>::min() == -128 && Limits<const uint16_t>::max() == 65535);
static_assert(Limits<int64_t>::lowest() == INT64_MIN && Limits<uint64_t>::max() == UINT64_MAX);
static_assert(Limits<int>::digits == 31 && Limits<int>::digits10 == 9 && Limits<bool>::max());
static_assert(Limits<uint64_t>::digits10 == 19 && Limits<unsigned>::is_modulo);
static_assert(!Limits<int>::has_infinity && !Limits<Plain>::is_specialized);
static_assert(FLT_MAX == 3.4028234664e38f && FLT_MIN == 1.17549435e-38f && FLT_DIG == 6);
static_assert(DBL_MAX == 1.7976931348623157e308 && DBL_MIN == 2.2250738585072014e-308);
static_assert(FLT_EPSILON * (1 << 23) == 1 && DBL_EPSILON * (1LL << 52) == 1);
static_assert(Limits<float>::infinity() > FLT_MAX && -HUGE_VAL < -DBL_MAX && INFINITY > FLT_MAX);

#define AGREE(T, P)                                                                            \
  static_assert(                                                                               \
      Limits<T>::lowest() == -P##_MAX && Limits<T>::min() == P##_MIN &&                        \
      Limits<T>::epsilon() == P##_EPSILON && Limits<T>::denorm_min() == P##_TRUE_MIN &&        \
      Limits<T>::digits == P##_MANT_DIG && Limits<T>::digits10 == P##_DIG &&                   \
      Limits<T>::max_digits10 == P##_DECIMAL_DIG && Limits<T>::min_exponent == P##_MIN_EXP &&  \
      Limits<T>::max_exponent == P##_MAX_EXP && Limits<T>::min_exponent10 == P##_MIN_10_EXP && \
      Limits<T>::max_exponent10 == P##_MAX_10_EXP)
AGREE(float, FLT);
AGREE(double, DBL);

static_assert(std::is_integral<const uint8_t>::value && !std::is_integral_v<int&>);
static_assert(std::is_floating_point_v<volatile float> && std::is_arithmetic_v<const bool>);
static_assert(std::is_signed_v<const double> && std::is_unsigned_v<bool> &&
              !std::is_signed_v<Small>);
static_assert(std::is_pointer_v<int* const> && std::is_array_v<int[]> &&
              std::is_void_v<const void>);
static_assert(std::is_scalar_v<Small> && std::is_scalar_v<void*> && !std::is_scalar_v<Plain>);
static_assert(std::is_const_v<int* const> && !std::is_const_v<const int*>);
static_assert(std::is_rvalue_reference_v<int&&> && std::is_function_v<void()>);
static_assert(std::is_convertible_v<Plain*, Base*> && !std::is_convertible_v<Small, int>);
static_assert(std::is_base_of_v<Base, Plain> && std::is_empty_v<Base> && std::is_enum_v<Small>);
static_assert(std::is_trivially_copyable_v<Plain> && !std::is_trivially_destructible_v<Owner>);
static_assert(std::is_constructible_v<Owner, int, int> && !std::is_copy_constructible_v<Owner>);
static_assert(std::rank_v<int[2][3]> == 2 && std::extent_v<int[2][3], 1> == 3);
static_assert(is_same_v<std::decay_t<const int (&)[2]>, const int*>);
static_assert(is_same_v<std::decay_t<void()>, void (*)()>);
static_assert(is_same_v<std::remove_cvref_t<const volatile int&&>, int>);
static_assert(is_same_v<std::make_unsigned_t<const long long>, const unsigned long long>);
static_assert(is_same_v<std::make_signed_t<Small>, signed char>);
static_assert(is_same_v<std::underlying_type_t<Small>, unsigned char>);
static_assert(is_same_v<std::common_type_t<char, const float&, long>, float>);
static_assert(is_same_v<std::conditional_t<false, int, std::enable_if_t<true>>, void>);
static_assert(std::disjunction_v<std::true_type, void> &&
              !std::conjunction_v<std::false_type, void>);
static_assert(std::is_base_of_v<std::true_type, std::is_pointer<int*>>);

static_assert(is_same_v<decltype(std::sqrt(1.0f)), float> &&
              is_same_v<decltype(std::sqrt(1)), double>);
static_assert(is_same_v<decltype(std::pow(1.0, 1.0f)), double> &&
              is_same_v<decltype(std::abs(1L)), long>);
static_assert(is_same_v<decltype(std::pow(10, 15)), double>);

/// Each result is 1 if `two` is 2.
__global__ void use_headers(int* results, float two) {
  using namespace std;
  constexpr float nan = numeric_limits<float>::quiet_NaN();
  uint32_t bits = 0;
  std::memcpy(&bits, &two, sizeof bits);
  assert(results != nullptr);
  if (two < 0) std::printf("%f\n", two);
  results[0] = bits == 0x40000000 && is_same<float, decltype(two)>::value;
  results[1] = std::isnan(nan + two) && isnan(NAN * two) && std::isinf(two * FLT_MAX);
  results[2] = std::fmax(two, 1.0) == 2 && sqrt(int(two) * 8) == 4 && std::floor(M_PI * two) == 6;
  results[3] = std::abs(-two / 4) == 0.5f && std::isnormal(two) && !std::isnormal(FLT_MIN / two);
}
