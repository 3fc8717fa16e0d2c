// Every operation on a small float, for the host and a kernel to run alike.
#pragma once

#include <kiln/device/fp8.h>
#include <kiln/device/pair.h>

namespace kiln::test {

struct Sources {
  double real;
  i64 integer;
  float single;
  u32 bits;
};

template <class T>
struct Conversions {
  T from_float, from_double, from_i32, from_u32, from_i64, from_u64;
  vec<T, 2> from_floats;  ///< of the float and its negation
  float widened;
  vec<float, 2> widened_pair;  ///< of the bits and their complement
  i64 to_i64;
  u8 to_u8;
  bool to_bool;
  half to_half;
  fp8_e4m3 to_e4m3;
};

template <class T>
KILN_HOST_DEVICE Conversions<T> convert_all(Sources in) {
  const T value = T::from_bits(static_cast<decltype(T::bits)>(in.bits));
  const T complement = T::from_bits(static_cast<decltype(T::bits)>(~in.bits));
  return {in.single,
          in.real,
          static_cast<i32>(in.integer),
          static_cast<u32>(in.integer),
          in.integer,
          static_cast<u64>(in.integer),
          pair_from_floats<T>(in.single, -in.single),
          value,
          cast<float>(vec<T, 2>{{value, complement}}),
          static_cast<i64>(value),
          static_cast<u8>(value),
          static_cast<bool>(value),
          value,
          value};
}

/// Each pair holds `a op b`, then `b op a`.
template <class T>
struct Arithmetic {
  T sum, difference, product, quotient, fused, larger, smaller, magnitude, negation;
  vec<T, 2> sums, differences, products, quotients, fuseds;
  bool less, equal, nan, infinite, finite;
};

template <class T>
KILN_HOST_DEVICE Arithmetic<T> compute_all(vec<T, 4> operands) {
  const T a = operands[0], b = operands[1], c = operands[2];
  const vec<T, 2> ab{{a, b}}, ba{{b, a}};
  return {a + b,  a - b,  a * b,    a / b,    fma(a, b, c), max(a, b), min(a, b),
          abs(a), -a,     ab + ba,  ab - ba,  ab * ba,      ab / ba,   fma(ab, ba, ab.fill(c)),
          a < b,  a == b, isnan(a), isinf(a), isfinite(a)};
}

}  // namespace kiln::test
