#include "kiln/ops/formula.hpp"

#include <set>

#include "kiln/core/fail.hpp"
#include "kiln/core/text.hpp"
#include "kiln/source/comments.hpp"

namespace kiln::ops {
namespace {

void check_count(std::string_view kind, const std::vector<std::string>& names, std::size_t given) {
  if (names.size() == given) return;
  fail("the formula takes {} {} ({}), but the call has {}", names.size(), kind,
       fmt::join(names, ", "), given);
}

void check_tensor(std::string_view name, const TensorView& tensor) {
  element_count(tensor.shape);
  if (tensor.strides.size() != tensor.rank()) {
    fail("'{}' has the shape {} but the strides {}", name, to_string(tensor.shape),
         to_string(tensor.strides));
  }
  if (reinterpret_cast<std::uintptr_t>(tensor.data) % size_of(tensor.dtype) != 0) {
    fail("'{}' is {}, but its address {} is not a multiple of {}", name, to_string(tensor),
         fmt::ptr(tensor.data), size_of(tensor.dtype));
  }
}

}  // namespace

void Formula::check_names(const std::vector<std::string>& locals) const {
  std::set<std::string_view> seen;
  const auto add = [&](std::string_view name) {
    if (!is_identifier(name) || name.starts_with("kiln")) {
      fail("'{}' cannot be a name in a formula: it must be an identifier, not starting with kiln",
           name);
    }
    if (!seen.insert(name).second) fail("the name '{}' is used twice", name);
    if (seen.size() > max_names) fail("a formula can have at most {} names", max_names);
  };
  for (const auto* names : {&inputs, &outputs, &scalars, &tables, &indices, &locals}) {
    for (const std::string& name : *names) add(name);
  }
  if (!flat_index.empty()) add(flat_index);
  if (outputs.empty()) fail("a formula needs at least one output");
}

const std::string& Formula::tensor_name(std::size_t slot) const {
  if (slot < inputs.size()) return inputs[slot];
  slot -= inputs.size();
  return slot < tables.size() ? tables[slot] : outputs[slot - tables.size()];
}

bool Call::has_doubles() const {
  const auto is_double = [](const TensorView& tensor) { return tensor.dtype == DType::f64; };
  return std::ranges::any_of(inputs, is_double) || std::ranges::any_of(outputs, is_double);
}

std::vector<std::string> names_in(std::string_view code) {
  const std::string masked = mask_comments(code);
  std::vector<std::string> names;
  for (const std::string_view word : words_in(masked, ".")) {
    const auto at = static_cast<std::size_t>(word.data() - masked.data());
    const std::string_view all = masked;
    if (all.substr(0, at).ends_with("::") || all.substr(at + word.size()).starts_with("::"))
      continue;
    names.emplace_back(word.substr(0, word.find('.')));
  }
  return names;
}

void require_output_shape(const Formula& formula, const Call& call, const Dims& shape,
                          std::string_view whose) {
  for (std::size_t i = 0; i < call.outputs.size(); ++i) {
    if (call.outputs[i].shape == shape) continue;
    fail("the output '{}' is {}, but must have the shape of {}, {}", formula.outputs[i],
         to_string(call.outputs[i]), whose, to_string(shape));
  }
}

void check_call(const Formula& formula, const Call& call) {
  std::vector<std::string> readable = formula.inputs;
  readable.insert(readable.end(), formula.tables.begin(), formula.tables.end());
  check_count("inputs", readable, call.inputs.size());
  check_count("outputs", formula.outputs, call.outputs.size());
  check_count("scalars", formula.scalars, call.scalars.size());
  for (std::size_t slot = 0; slot < call.tensor_count(); ++slot) {
    check_tensor(formula.tensor_name(slot), call.tensor(slot));
  }
}

}  // namespace kiln::ops
