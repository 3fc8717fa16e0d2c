// The special values of every element type.
#pragma once

#include <kiln/device/types.h>

namespace kiln {

/// `bottom()` and `top()` are the identities of max and min: the infinities where T has them, else
/// `lowest()` and `max()`. This primary template serves the integers and bool.
template <class T>
struct limits {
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

namespace detail {

/// The bit patterns of a binary float. A format without infinities uses its top exponent for finite
/// values too, and has one NaN of each sign.
template <class Bits, int ExponentBits, bool HasInfinity = true>
struct float_layout {
  using bits_type = Bits;
  static constexpr int exponent_bits = ExponentBits;
  static constexpr int mantissa_bits = 8 * static_cast<int>(sizeof(Bits)) - 1 - ExponentBits;
  static constexpr int bias = (1 << (ExponentBits - 1)) - 1;
  static constexpr bool has_infinity = HasInfinity;

  static constexpr Bits sign = static_cast<Bits>(1ULL << (exponent_bits + mantissa_bits));
  static constexpr Bits nan = static_cast<Bits>(sign - 1);
  static constexpr Bits min_normal = static_cast<Bits>(1ULL << mantissa_bits);
  static constexpr Bits top = static_cast<Bits>(HasInfinity ? sign - min_normal : nan - 1);
  static constexpr Bits max = static_cast<Bits>(HasInfinity ? top - 1 : top);
  static constexpr Bits one = static_cast<Bits>(u64{bias} << mantissa_bits);
};

template <class T, class Layout>
struct float_limits {
  static constexpr bool is_signed = true;
  static constexpr bool has_infinity = Layout::has_infinity;
  static constexpr int digits = Layout::mantissa_bits + 1;

  static KILN_HOST_DEVICE T max() { return with_bits(Layout::max); }
  static KILN_HOST_DEVICE T lowest() { return with_bits(Layout::sign | Layout::max); }
  static KILN_HOST_DEVICE T top() { return with_bits(Layout::top); }
  static KILN_HOST_DEVICE T bottom() { return with_bits(Layout::sign | Layout::top); }
  static KILN_HOST_DEVICE T min_normal() { return with_bits(Layout::min_normal); }
  static KILN_HOST_DEVICE T min_subnormal() { return with_bits(1); }
  static KILN_HOST_DEVICE T negative_zero() { return with_bits(Layout::sign); }
  static KILN_HOST_DEVICE T nan() { return with_bits(Layout::nan); }
  static KILN_HOST_DEVICE T epsilon() {
    return with_bits(u64{Layout::bias - Layout::mantissa_bits} << Layout::mantissa_bits);
  }
  static KILN_HOST_DEVICE T infinity() {
    static_assert(has_infinity, "this type has no infinity: use top() or max()");
    return top();
  }

 private:
  static KILN_HOST_DEVICE T with_bits(u64 bits) {
    return bit_cast<T>(static_cast<typename Layout::bits_type>(bits));
  }
};

}  // namespace detail

template <>
struct limits<float> : detail::float_limits<float, detail::float_layout<u32, 8>> {};
template <>
struct limits<double> : detail::float_limits<double, detail::float_layout<u64, 11>> {};
template <class Format>
struct limits<small_float<Format>> : detail::float_limits<small_float<Format>, Format> {};

/// Like static_cast, but defined for every value: a float becomes an integer by truncating and
/// saturating, and NaN becomes 0.
template <class To, class From>
KILN_HOST_DEVICE To cast(From value) {
  if constexpr (is_float_v<From> && is_integer_v<To>) {
    using Real = compute_t<From>;
    const Real x = value;
    // max() may round up to a power of two as a Real, which is then the first value out of range.
    if (x >= static_cast<Real>(limits<To>::max())) return limits<To>::max();
    if (x > static_cast<Real>(limits<To>::lowest())) return static_cast<To>(x);
    return x < 0 ? limits<To>::lowest() : To{0};
  } else {
    return static_cast<To>(value);
  }
}

}  // namespace kiln
