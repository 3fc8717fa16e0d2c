// Math for every element type. docs/device-runtime.md states the error bounds.
//
// Arguments of one type give that type, a small float being computed in float and rounded once.
// Mixed arguments are promoted as by `+`. A real function of integers gives a double, as in
// <cmath>.
#pragma once

#include <kiln/device/scalar_math.h>

namespace kiln {
namespace detail {

template <class First, class... Rest>
struct common {
  using type = conditional_t<(is_same_v<First, Rest> && ...), First,
                             decltype((compute_t<First>{} + ... + compute_t<Rest>{}))>;
};

}  // namespace detail

/// The type of `max(T...)`.
template <class... T>
using common_t = typename detail::common<T...>::type;

/// The type of `exp(T)` or `pow(T...)`.
template <class... T>
using real_t = conditional_t<is_float_v<common_t<T...>>, common_t<T...>, double>;

// Each function takes a parameter pack, which ranks it below every other overload. So under `using
// namespace kiln` a call is never ambiguous with the vendor's or the C library's global function.

#define KILN_REAL_FUNCTION(name, implementation)                       \
  template <class... T>                                                \
  KILN_HOST_DEVICE real_t<T...> name(T... x) {                         \
    return implementation(static_cast<compute_t<real_t<T...>>>(x)...); \
  }

#define KILN_EXACT_FUNCTION(name, Result)                           \
  template <class... T>                                             \
  KILN_HOST_DEVICE Result name(T... x) {                            \
    return detail::scalar::name(static_cast<common_t<T...>>(x)...); \
  }

KILN_REAL_FUNCTION(sqrt, ::sqrt)
KILN_REAL_FUNCTION(rsqrt, arch::rsqrt)
KILN_REAL_FUNCTION(pow, detail::scalar::pow)
KILN_REAL_FUNCTION(exp, ::exp)
KILN_REAL_FUNCTION(exp2, ::exp2)
KILN_REAL_FUNCTION(expm1, ::expm1)
KILN_REAL_FUNCTION(log, ::log)
KILN_REAL_FUNCTION(log2, ::log2)
KILN_REAL_FUNCTION(log1p, ::log1p)
KILN_REAL_FUNCTION(sin, ::sin)
KILN_REAL_FUNCTION(cos, ::cos)
KILN_REAL_FUNCTION(erf, ::erf)
KILN_REAL_FUNCTION(normcdf, detail::scalar::normcdf)
KILN_REAL_FUNCTION(tanh, detail::scalar::tanh)
KILN_REAL_FUNCTION(sigmoid, detail::scalar::sigmoid)
KILN_REAL_FUNCTION(silu, detail::scalar::silu)
KILN_REAL_FUNCTION(gelu, detail::scalar::gelu)
KILN_REAL_FUNCTION(gelu_tanh, detail::scalar::gelu_tanh)

KILN_EXACT_FUNCTION(abs, common_t<T...>)
KILN_EXACT_FUNCTION(max, common_t<T...>)    // NaN from either side wins; -0 is less than +0
KILN_EXACT_FUNCTION(min, common_t<T...>)    // likewise
KILN_EXACT_FUNCTION(clamp, common_t<T...>)  // (x, low, high)
KILN_EXACT_FUNCTION(relu, common_t<T...>)
KILN_EXACT_FUNCTION(floor, common_t<T...>)
KILN_EXACT_FUNCTION(ceil, common_t<T...>)
KILN_EXACT_FUNCTION(trunc, common_t<T...>)
KILN_EXACT_FUNCTION(round, common_t<T...>)  // ties go to even, unlike C's
KILN_EXACT_FUNCTION(fma, common_t<T...>)
KILN_EXACT_FUNCTION(isnan, bool)
KILN_EXACT_FUNCTION(isinf, bool)
KILN_EXACT_FUNCTION(isfinite, bool)

#undef KILN_REAL_FUNCTION
#undef KILN_EXACT_FUNCTION

}  // namespace kiln
