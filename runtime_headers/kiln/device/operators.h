// Operators for reductions and scans. `Op::identity<T>()` is the result over no elements.
#pragma once

#include <kiln/device/math.h>

namespace kiln {

/// Serves any type with a `+`: key_value, vec and welford too.
struct sum_op {
  template <class T>
  static KILN_HOST_DEVICE T identity() {
    return T{};
  }
  template <class T>
  KILN_HOST_DEVICE T operator()(T a, T b) const {
    return static_cast<T>(a + b);
  }
};

struct product_op {
  template <class T>
  static KILN_HOST_DEVICE T identity() {
    return static_cast<T>(1);
  }
  template <class T>
  KILN_HOST_DEVICE T operator()(T a, T b) const {
    return static_cast<T>(a * b);
  }
};

/// NaN wins. On bool, max is "any" and min is "all".
template <bool Maximum>
struct extremum_op {
  template <class T>
  static KILN_HOST_DEVICE T identity() {
    return Maximum ? limits<T>::bottom() : limits<T>::top();
  }
  template <class T>
  KILN_HOST_DEVICE T operator()(T a, T b) const {
    return detail::scalar::extremum<Maximum>(a, b);
  }
};

using max_op = extremum_op<true>;
using min_op = extremum_op<false>;

/// A value and where it was found.
template <class T, class Index = i64>
struct arg_value {
  T value;
  Index index;
};

/// Picks one of two arg_values. NaN beats every number; of equals, the lower index wins.
template <bool Maximum>
struct arg_extremum_op {
  template <class Arg>
  static KILN_HOST_DEVICE Arg identity() {
    return {extremum_op<Maximum>::template identity<decltype(Arg::value)>(),
            limits<decltype(Arg::index)>::max()};
  }
  template <class T, class Index>
  KILN_HOST_DEVICE arg_value<T, Index> operator()(arg_value<T, Index> a,
                                                  arg_value<T, Index> b) const {
    const bool take_b = b.index < a.index ? !beats(a.value, b.value) : beats(b.value, a.value);
    return {take_b ? b.value : a.value, take_b ? b.index : a.index};
  }

  /// Whether `challenger` is strictly better.
  template <class T>
  static KILN_HOST_DEVICE bool beats(T challenger, T holder) {
    return !(Maximum ? challenger <= holder : challenger >= holder) &&
           !detail::scalar::isnan(holder);
  }
};

using arg_max_op = arg_extremum_op<true>;
using arg_min_op = arg_extremum_op<false>;

}  // namespace kiln
