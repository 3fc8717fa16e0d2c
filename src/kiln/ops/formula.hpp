#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "kiln/ops/call.hpp"

namespace kiln::ops {

constexpr std::size_t max_names = 512;

/// The names that a formula may use, and the rest of what all specs have in common.
struct Formula {
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  std::vector<std::string> scalars;
  std::vector<std::string> tables;
  std::vector<std::string> indices;
  std::string flat_index;
  std::string helpers;
  std::vector<std::string> options;

  template <class Spec>
  static Formula of(const Spec& spec, std::vector<std::string> inputs,
                    std::vector<std::string> outputs) {
    return {std::move(inputs), std::move(outputs), spec.scalars, spec.tables,
            spec.indices,      spec.flat_index,    spec.helpers, spec.options};
  }

  /// Throws unless these names and `locals` are distinct identifiers.
  void check_names(const std::vector<std::string>& locals = {}) const;

  /// Of the call's inputs, then its outputs.
  const std::string& tensor_name(std::size_t slot) const;
};

struct Call {
  Tensors inputs;
  Tensors outputs;
  Scalars scalars;

  std::size_t tensor_count() const { return inputs.size() + outputs.size(); }
  const TensorView& tensor(std::size_t slot) const {
    return slot < inputs.size() ? inputs[slot] : outputs[slot - inputs.size()];
  }

  bool has_doubles() const;
};

/// The identifiers in code, less those in comments, qualified ones and the names of members.
std::vector<std::string> names_in(std::string_view code);

/// Throws unless every output has this shape.
void require_output_shape(const Formula& formula, const Call& call, const Dims& shape,
                          std::string_view whose);

/// Throws unless the call has a well-formed tensor or a scalar for each name.
void check_call(const Formula& formula, const Call& call);

}  // namespace kiln::ops
