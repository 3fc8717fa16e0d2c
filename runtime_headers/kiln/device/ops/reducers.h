// What one reduction step accumulates. Every state has `none()`, `merged(other)`, and
// `add(values, first, step)`, where the values are at positions first, first + step, and so on.
#pragma once

#include <kiln/device/operators.h>
#include <kiln/device/welford.h>

namespace kiln::ops {

/// The type in which to compare.
template <class T>
KILN_DEVICE compute_t<T> as_is(T value) {
  return value;
}

template <class T>
KILN_DEVICE bool as_bool(T value) {
  return value != T(0);
}

/// The type in which to sum or multiply: integers get 64 bits.
template <class T>
KILN_DEVICE auto widened(T value) {
  return conditional_t<is_float_v<T>, compute_t<T>, decltype(value + 0LL)>(value);
}

/// The type in which to take a mean or variance.
template <class T>
KILN_DEVICE auto as_real(T value) {
  return compute_t<real_t<T>>(value);
}

/// Pairwise, which is more accurate than one by one, and has a shorter chain.
template <int Begin, int End, class Op, class T, int N>
KILN_DEVICE T fold_pairwise(const T (&values)[N]) {
  if constexpr (End - Begin == 1) {
    return values[Begin];
  } else {
    constexpr int middle = (Begin + End) / 2;
    return Op{}(fold_pairwise<Begin, middle, Op>(values), fold_pairwise<middle, End, Op>(values));
  }
}

/// For an operator on the values themselves.
template <class Op, class T, class Index>
struct State {
  T value;

  static KILN_DEVICE State none() { return {Op::template identity<T>()}; }
  KILN_DEVICE State merged(State other) const { return {Op{}(value, other.value)}; }

  template <int N>
  KILN_DEVICE void add(const T (&values)[N], Index, Index) {
    value = Op{}(value, fold_pairwise<0, N, Op>(values));
  }

  KILN_DEVICE T result(i64) const { return value; }
  KILN_DEVICE T mean(i64 count) const { return value / T(count); }
};

template <bool Maximum, class T, class Index>
struct State<arg_extremum_op<Maximum>, T, Index> {
  using Op = arg_extremum_op<Maximum>;
  arg_value<T, Index> best;

  static KILN_DEVICE State none() { return {Op::template identity<arg_value<T, Index>>()}; }
  KILN_DEVICE State merged(State other) const { return {Op{}(best, other.best)}; }

  /// Several values must lie past all that came before. Most hold no new best, and need no search.
  template <int N>
  KILN_DEVICE void add(const T (&values)[N], Index first, Index step) {
    if constexpr (N == 1) {
      best = Op{}(best, {values[0], first});
    } else {
      const T extreme = fold_pairwise<0, N, extremum_op<Maximum>>(values);
      if (!Op::beats(extreme, best.value) && best.index != limits<Index>::max()) return;
      int found = N - 1;
      KILN_UNROLL
      for (int j = N - 2; j >= 0; --j) {
        if (values[j] == extreme || isnan(values[j])) found = j;
      }
      best = {extreme, first + found * step};
    }
  }

  KILN_DEVICE i64 result(i64) const { return best.index; }
};

struct moments_op;

template <class T, class Index>
struct State<moments_op, T, Index> {
  welford<T> moments;

  static KILN_DEVICE State none() { return {}; }
  KILN_DEVICE State merged(State other) const { return {moments + other.moments}; }

  template <int N>
  KILN_DEVICE void add(const T (&values)[N], Index, Index) {
    moments = moments + welford<T>::of(values);
  }

  KILN_DEVICE T mean(i64 count) const { return count > 0 ? moments.mean : limits<T>::nan(); }
  KILN_DEVICE T variance(i64 count) const { return moments.m2 / T(count); }
  KILN_DEVICE T sample_variance(i64 count) const { return moments.m2 / T(max(count - 1, 0)); }
};

/// The maximum m and the sum of exp(x - m) in one pass, by rescaling the sum when m grows.
struct exp_sum_op;

template <class T, class Index>
struct State<exp_sum_op, T, Index> {
  T largest;
  T sum;

  static KILN_DEVICE State none() { return {limits<T>::bottom(), 0}; }

  KILN_DEVICE State merged(State other) const {
    const T top = max(largest, other.largest);
    return {top, sum * weight(largest, top) + other.sum * weight(other.largest, top)};
  }

  template <int N>
  KILN_DEVICE void add(const T (&values)[N], Index, Index) {
    const T top = max(largest, fold_pairwise<0, N, max_op>(values));
    T weights[N];
    KILN_UNROLL
    for (int j = 0; j < N; ++j) weights[j] = weight(values[j], top);
    *this = {top, sum * weight(largest, top) + fold_pairwise<0, N, sum_op>(weights)};
  }

  KILN_DEVICE T result(i64) const { return largest; }

  /// Two passes give NaN for a row of nothing but -inf.
  KILN_DEVICE T exp_sum(i64) const {
    return largest == limits<T>::bottom() ? limits<T>::nan() : sum;
  }

 private:
  static KILN_DEVICE T weight(T value, T top) { return exp(value - max(top, limits<T>::lowest())); }
};

}  // namespace kiln::ops
