// What one reduction accumulates. Every state has `none()`, `merged(other)`, and
// `add(values, first, step)`, where the values are at positions first, first + step, and so on.
// Each of its totals takes the length of the row.
#pragma once

#include <kiln/device/ops/chunk.h>
#include <kiln/device/reduce.h>
#include <kiln/device/welford.h>

namespace kiln::ops {

/// Picks the function for one pass.
template <int Number>
struct Pass {};

/// Integer sums and products wrap, as they do in a formula.
template <class Op>
struct wrapping : Op {
  template <class T>
  KILN_DEVICE T operator()(T a, T b) const {
    return T(Op{}(u64(a), u64(b)));
  }
};

/// Pairwise, which is more accurate than one by one, and has a shorter chain.
template <class Op, class T, int N>
KILN_DEVICE T fold_pairwise(const T (&values)[N]) {
  T parts[N];
  KILN_UNROLL
  for (int j = 0; j < N; ++j) parts[j] = values[j];
  KILN_UNROLL
  for (int apart = 1; apart < N; apart *= 2) {
    KILN_UNROLL
    for (int j = 0; j + apart < N; j += 2 * apart) parts[j] = Op{}(parts[j], parts[j + apart]);
  }
  return parts[0];
}

/// Over the chunks of each `Lanes` neighbouring lanes. The whole warp must call it.
template <class Op, int Lanes, class T, int Width>
KILN_DEVICE T reduce_group(const vec<T, Width>& values) {
  return detail::reduce_in_whole_warp(fold_pairwise<Op>(values.elements), Op{}, Lanes);
}

/// Whether T is the state of a user's operator with several fields.
template <class T>
concept has_fields = requires(T state) { state.output1; };

/// For an operator on the values themselves.
template <class Op, class T>
struct Plain {
  static_assert(sizeof(T) <= 8 || has_fields<T>, "a reduction's values must have at most 8 bytes");
  using Operator = Op;

  T value;

  static KILN_DEVICE Plain none() { return {Op::template identity<T>()}; }
  KILN_DEVICE Plain merged(Plain other) const { return {Op{}(value, other.value)}; }

  template <int N, class Index>
  KILN_DEVICE void add(const T (&values)[N], Index, Index) {
    value = Op{}(value, fold_pairwise<Op>(values));
  }

  KILN_DEVICE T result(i64) const { return value; }
  KILN_DEVICE T mean(i64 length) const { return value / T(length); }
  KILN_DEVICE T count(i64 length) const { return T(length); }
};

/// The sum of the values' squares.
template <class T>
struct Squares : Plain<sum_op, T> {
  static KILN_DEVICE Squares none() { return {}; }
  KILN_DEVICE Squares merged(Squares other) const { return {{this->value + other.value}}; }

  template <int N, class Index>
  KILN_DEVICE void add(const T (&values)[N], Index, Index) {
    T sum = values[0] * values[0];
    KILN_UNROLL
    for (int j = 1; j < N; ++j) sum = fma(values[j], values[j], sum);
    this->value += sum;
  }
};

/// Some element of the row, for an instruction a chunk.
template <class T>
struct Sample : Plain<max_op, T> {
  static KILN_DEVICE Sample none() { return {{limits<T>::bottom()}}; }
  KILN_DEVICE Sample merged(Sample other) const { return {{max(this->value, other.value)}}; }

  template <int N, class Index>
  KILN_DEVICE void add(const T (&values)[N], Index, Index) {
    this->value = max(this->value, values[0]);
  }
};

/// Where the largest or the least value is.
template <bool Maximum, class T, class Index>
struct Extreme {
  using Op = arg_extremum_op<Maximum>;
  arg_value<T, Index> best;

  static KILN_DEVICE Extreme none() { return {Op::template identity<arg_value<T, Index>>()}; }
  KILN_DEVICE Extreme merged(Extreme other) const { return {Op{}(best, other.best)}; }

  /// Several values must lie past all that came before. Most hold no new best, and need no search.
  template <int N>
  KILN_DEVICE void add(const T (&values)[N], Index first, Index step) {
    if constexpr (N == 1) {
      best = Op{}(best, {values[0], first});
    } else {
      const T extreme = fold_pairwise<extremum_op<Maximum>>(values);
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

/// A mean and a variance in one pass.
template <class T>
struct Moments {
  welford<T> moments;
  T sum;

  static KILN_DEVICE Moments none() {
    static_assert(sizeof(Moments) == values_in_moments * sizeof(T));
    return {};
  }
  KILN_DEVICE Moments merged(Moments other) const {
    return {moments + other.moments, sum + other.sum};
  }

  template <int N, class Index>
  KILN_DEVICE void add(const T (&values)[N], Index, Index) {
    *this = merged({welford<T>::of(values), fold_pairwise<sum_op>(values)});
  }

  /// What a mean by itself gives, unless the values lie so close that its last bits would show.
  KILN_DEVICE T mean(i64 length) const {
    const T scaled = moments.mean * T(0x1p-5);
    const T spread = moments.m2 / T(length);
    return spread <= scaled * scaled && isfinite(spread) ? moments.mean : sum / T(length);
  }

  KILN_DEVICE T variance(i64 length) const { return squares() / T(length); }
  KILN_DEVICE T sample_variance(i64 length) const { return squares() / T(max(length - 1, 0)); }

 private:
  /// If the sum is finite then so is each value, and a NaN comes from a distance that overflowed.
  KILN_DEVICE T squares() const {
    return isnan(moments.m2) && isfinite(sum) ? limits<T>::infinity() : moments.m2;
  }
};

/// The maximum m and the sum of exp(x - m) in one pass, by rescaling the sum when m grows.
template <class T>
struct ExpSum {
  T largest;
  T sum;

  static KILN_DEVICE ExpSum none() { return {limits<T>::bottom(), 0}; }

  KILN_DEVICE ExpSum merged(ExpSum other) const {
    const T top = max(largest, other.largest);
    return {top, sum * weight(largest, top) + other.sum * weight(other.largest, top)};
  }

  template <int N, class Index>
  KILN_DEVICE void add(const T (&values)[N], Index, Index) {
    const T top = max(largest, fold_pairwise<max_op>(values));
    T weights[N];
    KILN_UNROLL
    for (int j = 0; j < N; ++j) weights[j] = weight(values[j], top);
    *this = {top, fma(sum, weight(largest, top), fold_pairwise<sum_op>(weights))};
  }

  KILN_DEVICE T result(i64) const { return largest; }

  /// Two passes give NaN for a row of nothing but -inf.
  KILN_DEVICE T exp_sum(i64) const {
    return largest == limits<T>::bottom() ? limits<T>::nan() : sum;
  }

 private:
  /// A term's error is about its own size times its exponent, in units in the last place. The sum
  /// is at least 1, so that is less than the rounding of one addition.
  static KILN_DEVICE T weight(T value, T top) {
    const T distance = value - max(top, limits<T>::lowest());
    if constexpr (is_same_v<T, float>) {
      return arch::fast_exp2(distance * 1.44269502F);
    } else {
      return exp(distance);
    }
  }
};

struct merge_op {
  template <class S>
  KILN_DEVICE S operator()(const S& a, const S& b) const {
    return a.merged(b);
  }
};

/// Over each group of `lanes` in a whole warp. A plain value takes fewer instructions by itself.
template <class S>
KILN_DEVICE void merge_lanes(S& state, int lanes) {
  if constexpr (requires { state.value; }) {
    state.value = detail::reduce_in_whole_warp(state.value, typename S::Operator{}, lanes);
  } else {
    state = detail::reduce_in_whole_warp(state, merge_op{}, lanes);
  }
}

/// Over each `lanes` lanes of a whole warp that are `Apart` from each other.
template <int Apart, class S>
KILN_DEVICE void merge_down(S& states, int lanes) {
  if constexpr (Apart == 1) {
    states.merge_lanes(lanes);
  } else {
    S::for_each_state([&]<class One>(One S::* member) {
      One& own = states.*member;
      KILN_UNROLL
      for (int offset = Apart; offset < warp_size; offset *= 2) {
        if (offset >= lanes * Apart) continue;
        const One other = shuffle_xor(own, offset, warp_size, all_lanes);
        if constexpr (requires { own.value; }) {
          own.value = detail::combine_with_partner(own.value, other.value, typename One::Operator{},
                                                   offset);
        } else {
          own = detail::combine_with_partner(own, other, merge_op{}, offset);
        }
      }
    });
  }
}

template <class S, int Width>
KILN_DEVICE Array<S, Width> no_states() {
  Array<S, Width> states;
  KILN_UNROLL
  for (int j = 0; j < Width; ++j) states[j] = S::none();
  return states;
}

/// Gives a state its own value from each of the terms.
template <class S, class Term, int N, class T, class Index>
KILN_DEVICE void add_terms(S& state, const Array<Term, N>& terms, T Term::* value, Index first,
                           Index step) {
  T values[N];
  KILN_UNROLL
  for (int j = 0; j < N; ++j) values[j] = terms[j].*value;
  state.add(values, first, step);
}

}  // namespace kiln::ops
