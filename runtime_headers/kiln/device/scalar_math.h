// What math.h calls once it has given all arguments one type.
#pragma once

#include <kiln/device/activations.h>
#include <kiln/device/limits.h>

namespace kiln::detail::scalar {

template <class T>
KILN_HOST_DEVICE T abs(T x) {
  if constexpr (is_small_float_v<T>) {
    return T::from_bits(T::format::absolute(x.bits));
  } else if constexpr (is_float_v<T>) {
    return ::fabs(x);
  } else if constexpr (limits<T>::is_signed) {
    // Unsigned, so that the lowest value wraps to itself.
    return x < 0 ? static_cast<T>(0 - static_cast<unsigned_t<sizeof(T)>>(x)) : x;
  } else {
    return x;
  }
}

template <class T>
KILN_HOST_DEVICE bool isnan(T x) {
  if constexpr (is_float_v<T>) {
    return x != x;
  } else {
    return false;
  }
}

template <class T>
KILN_HOST_DEVICE bool isinf(T x) {
  return limits<T>::has_infinity && scalar::abs(x) == limits<T>::top();
}

template <class T>
KILN_HOST_DEVICE bool isfinite(T x) {
  return scalar::abs(x) <= limits<T>::max();
}

/// A float that came from a T, as a T again. fp8_e5m2 would saturate its own infinity.
template <class T>
KILN_HOST_DEVICE T narrow_exactly(compute_t<T> x) {
  if constexpr (is_small_float_v<T> && sizeof(T) == 1 && limits<T>::has_infinity) {
    if (scalar::isinf(x)) return x < 0 ? limits<T>::bottom() : limits<T>::top();
  }
  return x;
}

template <bool Maximum, class T>
KILN_HOST_DEVICE T extremum(T a, T b) {
  if constexpr (is_float_v<T>) {
    return narrow_exactly<T>(arch::extremum<Maximum, compute_t<T>>(a, b));
  } else {
    return (a < b) == Maximum ? b : a;
  }
}

template <class T>
KILN_HOST_DEVICE T max(T a, T b) {
  return extremum<true>(a, b);
}

template <class T>
KILN_HOST_DEVICE T min(T a, T b) {
  return extremum<false>(a, b);
}

template <class T>
KILN_HOST_DEVICE T clamp(T x, T low, T high) {
  return extremum<false>(extremum<true>(x, low), high);
}

template <class T>
KILN_HOST_DEVICE T relu(T x) {
  return extremum<true>(x, T{});
}

#define KILN_ROUNDING_FUNCTION(name, c_name)                            \
  template <class T>                                                    \
  KILN_HOST_DEVICE T name(T x) {                                        \
    if constexpr (is_float_v<T>) {                                      \
      return narrow_exactly<T>(::c_name(static_cast<compute_t<T>>(x))); \
    } else {                                                            \
      return x;                                                         \
    }                                                                   \
  }
KILN_ROUNDING_FUNCTION(floor, floor)
KILN_ROUNDING_FUNCTION(ceil, ceil)
KILN_ROUNDING_FUNCTION(trunc, trunc)
KILN_ROUNDING_FUNCTION(round, rint)
#undef KILN_ROUNDING_FUNCTION

/// a + b, moved one step towards the exact sum if that gives it an odd last bit. A later rounding
/// to fewer digits then sees on which side of a tie the exact sum lies.
template <class Real>
KILN_HOST_DEVICE Real sum_to_odd(Real a, Real b) {
  const Real sum = a + b;
  const Real b_part = sum - a;
  const Real error = (a - (sum - b_part)) + (b - b_part);
  if (!(error < 0 || error > 0)) return sum;
  return bit_cast<Real>((bit_cast<u64>(sum) - ((error < 0) == (sum > 0) ? 1 : 0)) | 1);
}

template <class T>
KILN_HOST_DEVICE T fma(T a, T b, T c) {
  if constexpr (!is_float_v<T>) {
    return static_cast<T>(a * b + c);
  } else if constexpr (!is_small_float_v<T>) {
    return ::fma(a, b, c);
  } else if constexpr (T::format::has_fma) {
    return T::from_bits(static_cast<u16>(T::format::fma_pair(a.bits, b.bits, c.bits)));
  } else {
    return sum_to_odd<double>(static_cast<double>(a) * static_cast<double>(b), c);
  }
}

/// Compilers do not simplify a constant exponent by themselves, and these two are common.
template <class Real>
KILN_HOST_DEVICE Real pow(Real x, Real y) {
  if (y == 2) return x * x;
  if (y == 3) return x * x * x;
  return ::pow(x, y);
}

// The activations for double. A float takes the overloads in activations.h.

template <class Real>
KILN_HOST_DEVICE Real tanh(Real x) {
  return ::tanh(x);
}

template <class Real>
KILN_HOST_DEVICE Real sigmoid(Real x) {
  const Real decay = ::exp(-::fabs(x));
  return (x < 0 ? decay : 1) / (1 + decay);
}

/// x * gate, where a gate of 0 beats an infinite x.
template <class Real>
KILN_HOST_DEVICE Real gated(Real x, Real gate) {
  return gate == 0 ? -gate : x * gate;
}

template <class Real>
KILN_HOST_DEVICE Real silu(Real x) {
  return gated(x, scalar::sigmoid(x));
}

template <class Real>
KILN_HOST_DEVICE Real normcdf(Real x) {
  return ::erfc(x * -0.70710678118654752) / 2;
}

template <class Real>
KILN_HOST_DEVICE Real gelu(Real x) {
  return gated(x, scalar::normcdf(x));
}

template <class Real>
KILN_HOST_DEVICE Real gelu_tanh(Real x) {
  return gated(x, scalar::sigmoid(x * (1.5957691216057307 + 0.071354816272600250 * x * x)));
}

}  // namespace kiln::detail::scalar
