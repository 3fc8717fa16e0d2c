#pragma once

#include <span>
#include <string>
#include <string_view>

#include "kiln/ops/reducer.hpp"
#include "kiln/source/value.hpp"

namespace kiln::ops {

/// How a reducer is spelled with <kiln/device/ops/reducers.h>.
struct ReducerFacts {
  std::string_view name;
  std::string_view op;
  std::string_view conversion;  ///< applied to each value
  std::string_view result;      ///< the method of the state
  int state_bytes;              ///< for 8-byte values

  /// Whether the state is just a value, as a scan needs.
  bool is_plain() const { return result == "result" && state_bytes == 8; }
};

/// In the order of the enumerators.
std::span<const ReducerFacts> all_reducers();

/// For a user's operator, `op` is empty: it is the name given to `define_operator`.
ReducerFacts facts_of(const Combiner& combiner);

/// The struct for a user's operator; nothing for a built-in reducer.
Value define_operator(const Combiner& combiner, const std::string& name);

}  // namespace kiln::ops
