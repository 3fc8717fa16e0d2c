// Branch-free float activations that keep their relative accuracy in the tails. Call them through
// math.h. Each fma is written out, because the error bounds depend on it.
#pragma once

#include <kiln/device/arch/math.h>

namespace kiln::detail::scalar {

inline constexpr float ln2 = 0.693147182F;
inline constexpr float ln2_remainder = -1.90465430e-9F;
inline constexpr float log2_e = 1.44269502F;

/// |x|, cut off where e^-|x| no longer matters. NaN stays NaN.
KILN_HOST_DEVICE float logistic_distance(float x) {
  return arch::extremum<false>(::fabsf(x), 110.0F);
}

/// `(negative ? below * e^-m : above) / (1 + e^-m)`: a multiple of the logistic function at -m or
/// m.
KILN_HOST_DEVICE float logistic(float m, bool negative, float below, float above) {
  // e^-m is kept as two factors, so that it underflows no sooner than the result. The second makes
  // up for the rounding of t.
  const float t = m * (-log2_e / 2);
  const float lost = ::fmaf(t, -2 * ln2_remainder, ::fmaf(t, -2 * ln2, -m));
  const float root = arch::fast_exp2(t);
  const float corrected = ::fmaf(root, lost, root);
  const float numerator = negative ? below * corrected * root : above;
  return numerator * arch::fast_reciprocal(::fmaf(corrected, root, 1.0F));
}

KILN_HOST_DEVICE float sigmoid(float x) { return logistic(logistic_distance(x), x < 0, 1, 1); }

KILN_HOST_DEVICE float silu(float x) {
  const float m = logistic_distance(x);
  return logistic(m, x < 0, -m, x);
}

/// x (1 + tanh u) / 2 is x sigmoid(2u), which does not cancel for negative x.
KILN_HOST_DEVICE float gelu_tanh(float x) {
  const float m = logistic_distance(x);
  const float twice_u = m * ::fmaf(m * m, 0.0713548163F, 1.59576912F);
  return logistic(::fminf(twice_u, 110.0F), x < 0, -m, x);
}

/// The normal distribution's tail past m is e^(-m^2/2) g(m), where g = erfcx(m / sqrt 2) / 2 is
/// smooth. p/q is a minimax fit of g on [0, 13.3]; past that the product underflows. Undoing the
/// exponent's rounding would make it slower than memory, and m's own rounding does as much harm.
struct NormalTail {
  float m;
  float g;
  float decay;

  static KILN_HOST_DEVICE NormalTail past(float distance) {
    const float m = arch::extremum<false>(distance, 15.0F);
    const float p = ::fmaf(::fmaf(::fmaf(m, 0.0154724708F, 0.11289949F), m, 0.350434244F), m, 0.5F);
    float q = ::fmaf(m, 0.0387924127F, 0.282692343F);
    q = ::fmaf(::fmaf(::fmaf(q, m, 0.921692431F), m, 1.49874675F), m, 1.0F);
    return {m, p * arch::fast_reciprocal(q), arch::fast_exp2(m * m * (-log2_e / 2))};
  }
};

KILN_HOST_DEVICE float normcdf(float x) {
  const auto [m, g, decay] = NormalTail::past(::fabsf(x));
  return x > 0 ? ::fmaf(-g, decay, 1.0F) : g * decay;
}

KILN_HOST_DEVICE float gelu(float x) {
  const auto [m, g, decay] = NormalTail::past(::fabsf(x));
  return ::fmaf(-(m * g), decay, arch::extremum<true>(x, 0.0F));
}

/// A minimax polynomial below 0.625, where 1 - 2 / (e^2m + 1) would cancel.
KILN_HOST_DEVICE float tanh(float x) {
  const float m = ::fabsf(x);
  const float s = m * m;
  float p = ::fmaf(::fmaf(s, -0.00570492866F, 0.0206390377F), s, -0.0537397005F);
  p = ::fmaf(::fmaf(p, s, 0.133314416F), s, -0.333332807F);
  const float small = ::fmaf(p * s, m, m);
  const float large =
      ::fmaf(arch::fast_reciprocal(arch::fast_exp2(m * (2 * log2_e)) + 1), -2.0F, 1.0F);
  return ::copysignf(m < 0.625F ? small : large, x);
}

}  // namespace kiln::detail::scalar
