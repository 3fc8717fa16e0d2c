// Pairs of half or bf16 in 32 bits, elementwise arithmetic on any vec, and key/value pairs.
#pragma once

#include <kiln/device/bf16.h>
#include <kiln/device/half.h>
#include <kiln/device/math.h>
#include <kiln/device/vec.h>

namespace kiln {

// Pack with `halfx2{{low, high}}` and unpack with `[0]` and `[1]`. `bit_cast` gives the u32.
using halfx2 = vec<half, 2>;
using bf16x2 = vec<bf16, 2>;

/// Rounds two floats to a pair of T in one instruction. `cast<float>(pair)` is the way back.
template <class T>
KILN_HOST_DEVICE vec<T, 2> pair_from_floats(float low, float high) {
  return cast<T>(vec<float, 2>{{low, high}});
}

/// The vec of `function(a[i], rest[i]...)`.
template <class Function, class T, int N, class... Rest>
KILN_HOST_DEVICE auto map(Function function, vec<T, N> a, vec<Rest, N>... rest) {
  vec<decltype(function(a[0], rest[0]...)), N> result;
  KILN_UNROLL
  for (int i = 0; i < N; ++i) result[i] = function(a[i], rest[i]...);
  return result;
}

namespace detail {

template <class T, int N>
inline constexpr bool has_packed_fma = false;
template <class Format, int N>
inline constexpr bool has_packed_fma<small_float<Format>, N> = Format::has_fma && N % 2 == 0;

}  // namespace detail

/// a * b + c with one rounding: one instruction for each two halves or bf16s, where there is one.
template <class T, int N>
KILN_HOST_DEVICE vec<T, N> fma(vec<T, N> a, vec<T, N> b, vec<T, N> c) {
  if constexpr (detail::has_packed_fma<T, N>) {
    using Pairs = vec<u32, N / 2>;
    return bit_cast<vec<T, N>>(map([](u32 x, u32 y, u32 z) { return T::format::fma_pair(x, y, z); },
                                   bit_cast<Pairs>(a), bit_cast<Pairs>(b), bit_cast<Pairs>(c)));
  } else {
    return map([](T x, T y, T z) { return detail::scalar::fma(x, y, z); }, a, b, c);
  }
}

template <class T, int N>
KILN_HOST_DEVICE vec<T, N> operator+(vec<T, N> a, vec<T, N> b) {
  if constexpr (detail::has_packed_fma<T, N>) {
    return kiln::fma(a, a.fill(T::from_bits(T::format::one)), b);
  } else {
    return map([](T x, T y) { return static_cast<T>(x + y); }, a, b);
  }
}

template <class T, int N>
KILN_HOST_DEVICE vec<T, N> operator-(vec<T, N> a, vec<T, N> b) {
  if constexpr (detail::has_packed_fma<T, N>) {
    return kiln::fma(b, a.fill(-T::from_bits(T::format::one)), a);
  } else {
    return map([](T x, T y) { return static_cast<T>(x - y); }, a, b);
  }
}

template <class T, int N>
KILN_HOST_DEVICE vec<T, N> operator*(vec<T, N> a, vec<T, N> b) {
  if constexpr (detail::has_packed_fma<T, N>) {
    return kiln::fma(a, b, a.fill(limits<T>::negative_zero()));
  } else {
    return map([](T x, T y) { return static_cast<T>(x * y); }, a, b);
  }
}

template <class T, int N>
KILN_HOST_DEVICE vec<T, N> operator/(vec<T, N> a, vec<T, N> b) {
  return map([](T x, T y) { return static_cast<T>(x / y); }, a, b);
}

template <class T, int N>
KILN_HOST_DEVICE vec<T, N> operator-(vec<T, N> a) {
  return map([](T x) { return static_cast<T>(-x); }, a);
}

template <class T, int N>
KILN_HOST_DEVICE vec<T, N> exp(vec<T, N> a) {
  static_assert(is_float_v<T>, "exp needs a vec of floats");
  return cast<T>(map([](compute_t<T> x) { return kiln::exp(x); }, cast<compute_t<T>>(a)));
}

/// Two sums at once: `+` adds both fields, so one reduction with sum_op gives both.
template <class Key, class Value = Key>
struct key_value {
  Key key;
  Value value;

  KILN_HOST_DEVICE key_value operator+(key_value other) const {
    if constexpr (is_same_v<Key, Value> && detail::has_packed_fma<Key, 2>) {
      const auto sum = vec<Key, 2>{{key, value}} + vec<Key, 2>{{other.key, other.value}};
      return {sum[0], sum[1]};
    } else {
      return {static_cast<Key>(key + other.key), static_cast<Value>(value + other.value)};
    }
  }
};

}  // namespace kiln
