#pragma once

#include <string>
#include <variant>

namespace kiln {

/// NaN wins in `min`, `max`, `arg_min` and `arg_max`, and ties give the first index.
enum class Reducer {
  sum,
  product,
  min,
  max,
  arg_min,
  arg_max,
  mean,
  variance,         ///< divides by n
  sample_variance,  ///< divides by n - 1
  any,
  all,
};

/// An associative operator of your own, on values of the type `T` of the expression that it
/// combines.
struct Operator {
  std::string combine;   ///< of `a` and `b`: "a ^ b"
  std::string identity;  ///< "0"
};

using Combiner = std::variant<Reducer, Operator>;

}  // namespace kiln
