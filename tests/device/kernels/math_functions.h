// X(name, error bound in ulp of float, the true value for a double x)
#pragma once

// clang-format off
#define KILN_TEST_MATH_FUNCTIONS(X)                                   \
  X(sqrt, 0.5, ::sqrt(x))                                             \
  X(rsqrt, 2, 1 / ::sqrt(x))                                          \
  X(exp, 2.5, ::exp(x))                                               \
  X(exp2, 2.5, ::exp2(x))                                             \
  X(expm1, 2, ::expm1(x))                                             \
  X(log, 2, ::log(x))                                                 \
  X(log2, 2, ::log2(x))                                               \
  X(log1p, 2, ::log1p(x))                                             \
  X(sin, 2, ::sin(x))                                                 \
  X(cos, 2, ::cos(x))                                                 \
  X(erf, 2, ::erf(x))                                                 \
  X(normcdf, 12, ::erfc(-x / ::sqrt(2.0)) / 2)                        \
  X(tanh, 3, ::tanh(x))                                               \
  X(sigmoid, 8, 1 / (1 + ::exp(-x)))                                  \
  X(silu, 8, x < -800 ? 0 : x / (1 + ::exp(-x)))                      \
  X(gelu, 12, x < -800 ? 0 : x * ::erfc(-x / ::sqrt(2.0)) / 2)        \
  X(gelu_tanh, 8, x < -800 ? 0 : x / (1 + ::exp(-kiln::test::twice_u(x)))) \
  X(floor, 0, ::floor(x))                                             \
  X(ceil, 0, ::ceil(x))                                               \
  X(trunc, 0, ::trunc(x))                                             \
  X(round, 0, ::rint(x))                                              \
  X(abs, 0, ::fabs(x))                                                \
  X(relu, 0, x < 0 ? 0 : x)
// clang-format on

#include <kiln/device/math.h>

namespace kiln::test {

#define KILN_TEST_ENUMERATOR(name, bound, truth) name,
enum class Function { KILN_TEST_MATH_FUNCTIONS(KILN_TEST_ENUMERATOR) count };

/// The constant is sqrt(2 / pi).
KILN_HOST_DEVICE double twice_u(double x) {
  return 2 * 0.79788456080286535588 * (x + 0.044715 * x * x * x);
}

template <class T>
KILN_HOST_DEVICE T evaluate(Function function, T x) {
#define KILN_TEST_CALL(name, bound, truth) \
  if (function == Function::name) return kiln::name(x);
  KILN_TEST_MATH_FUNCTIONS(KILN_TEST_CALL)
  return x;
}

KILN_HOST_DEVICE double true_value(Function function, double x) {
#define KILN_TEST_TRUTH(name, bound, truth) \
  if (function == Function::name) return truth;
  KILN_TEST_MATH_FUNCTIONS(KILN_TEST_TRUTH)
  return x;
}

KILN_HOST_DEVICE double ulp_between(float result, double truth) {
  int exponent = 0;
  ::frexp(::fmax(::fabs(truth), 0x1p-126), &exponent);
  return ::ldexp(::fabs(result - truth), 24 - exponent);
}

/// In ulp of float, less the allowances that the reference page states.
KILN_HOST_DEVICE double error_of(Function function, float x, float result) {
  const double truth = true_value(function, x);
  if (truth != truth || result != result) return (truth != truth) == (result != result) ? 0 : 1e9;
  if (result == truth || (::fabs(truth) > 0x1.fffffep127 && result == static_cast<float>(truth))) {
    return 0;
  }
  const bool has_normal_tail = function == Function::gelu || function == Function::normcdf;
  if (has_normal_tail && ::fabs(truth) < 0x1p-126 && result == 0) return 0;
  const double error = ulp_between(result, truth);
  if (has_normal_tail && x < 0) return error - ::fmin(1.0 * x * x, 200.0);
  return function == Function::gelu_tanh && x < 0 ? error + 3 * twice_u(::fmax(x, -11.0F)) : error;
}

}  // namespace kiln::test
