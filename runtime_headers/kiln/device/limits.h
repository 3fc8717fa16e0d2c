// The special values of every element type.
#pragma once

#include <kiln/device/types.h>

namespace kiln {

namespace detail {

template <class T>
struct integer_limits {
  static_assert(is_integer_v<T> || is_same_v<T, bool>, "limits<T> needs a number type");

  static constexpr bool is_signed = static_cast<T>(-1) < static_cast<T>(1);
  static constexpr bool has_infinity = false;
  static constexpr int digits =
      is_same_v<T, bool> ? 1 : 8 * static_cast<int>(sizeof(T)) - (is_signed ? 1 : 0);

  static KILN_HOST_DEVICE constexpr T max() { return static_cast<T>(~0ULL >> (64 - digits)); }
  static KILN_HOST_DEVICE constexpr T lowest() {
    return static_cast<T>(is_signed ? -static_cast<i64>(max()) - 1 : 0);
  }
  static KILN_HOST_DEVICE constexpr T top() { return max(); }
  static KILN_HOST_DEVICE constexpr T bottom() { return lowest(); }
};

template <class T>
struct real_limits {
  static constexpr bool is_signed = true;
  static constexpr bool has_infinity = true;
  static constexpr int digits = sizeof(T) == 4 ? 24 : 53;

  static KILN_HOST_DEVICE constexpr T max() { return pick(0x1.fffffep127, 0x1.fffffffffffffp1023); }
  static KILN_HOST_DEVICE constexpr T lowest() { return -max(); }
  static KILN_HOST_DEVICE constexpr T top() { return KILN_INFINITY; }
  static KILN_HOST_DEVICE constexpr T bottom() { return -top(); }
  static KILN_HOST_DEVICE constexpr T infinity() { return top(); }
  static KILN_HOST_DEVICE constexpr T nan() { return KILN_NAN; }
  static KILN_HOST_DEVICE constexpr T min_normal() { return pick(0x1p-126, 0x1p-1022); }
  static KILN_HOST_DEVICE constexpr T min_subnormal() { return pick(0x1p-149, 0x1p-1074); }
  static KILN_HOST_DEVICE constexpr T epsilon() { return pick(0x1p-23, 0x1p-52); }
  static KILN_HOST_DEVICE constexpr T negative_zero() { return -T{0}; }

 private:
  static KILN_HOST_DEVICE constexpr T pick(double for_float, double for_double) {
    return static_cast<T>(sizeof(T) == 4 ? for_float : for_double);
  }
};

}  // namespace detail

/// `bottom()` and `top()` are the identities of max and min: the infinities where T has them, else
/// `lowest()` and `max()`. Those of the small floats are in small_float.h.
template <class T>
struct limits : conditional_t<is_float_v<T>, detail::real_limits<T>, detail::integer_limits<T>> {};

/// Like static_cast, but defined for every value: a float becomes an integer by truncating and
/// saturating, and NaN becomes 0.
template <class To, class From>
KILN_HOST_DEVICE To cast(From value) {
  if constexpr (is_float_v<From> && is_integer_v<To>) {
    using Real = compute_t<From>;
    const Real x = value;
    // max() may round up to a power of two as a Real, which is then the first value out of range.
    const bool is_high = x >= static_cast<Real>(limits<To>::max());
    const bool is_low = x <= static_cast<Real>(limits<To>::lowest());
    // With no branch, the compiler can share the result between a thread's rows.
    const To whole = static_cast<To>(is_high || is_low || x != x ? Real{0} : x);
    const To limit = is_high ? limits<To>::max() : limits<To>::lowest();
    return is_high || is_low ? limit : whole;
  } else {
    return static_cast<To>(value);
  }
}

}  // namespace kiln
