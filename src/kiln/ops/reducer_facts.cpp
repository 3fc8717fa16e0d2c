#include "kiln/ops/reducer_facts.hpp"

#include <array>

#include "kiln/core/fail.hpp"
#include "kiln/ops/declarations.hpp"

namespace kiln::ops {

std::span<const ReducerFacts> all_reducers() {
  static constexpr auto facts = std::to_array<ReducerFacts>({
      {"sum", "sum_op", "widened", "result", 8},
      {"product", "product_op", "widened", "result", 8},
      {"min", "min_op", "as_is", "result", 8},
      {"max", "max_op", "as_is", "result", 8},
      {"arg_min", "arg_min_op", "as_is", "result", 16},
      {"arg_max", "arg_max_op", "as_is", "result", 16},
      {"mean", "sum_op", "as_real", "mean", 8},
      {"variance", "ops::moments_op", "as_real", "variance", 32},
      {"sample_variance", "ops::moments_op", "as_real", "sample_variance", 32},
      {"any", "max_op", "as_bool", "result", 8},
      {"all", "min_op", "as_bool", "result", 8},
  });
  return facts;
}

ReducerFacts facts_of(const Combiner& combiner) {
  static constexpr ReducerFacts custom{"operator", "", "as_is", "result", 8};
  const auto* reducer = std::get_if<Reducer>(&combiner);
  if (reducer == nullptr) return custom;
  const auto index = static_cast<std::size_t>(*reducer);
  if (index >= all_reducers().size()) fail("{} is not a Reducer", index);
  return all_reducers()[index];
}

Value define_operator(const Combiner& combiner, const std::string& name) {
  const auto* custom = std::get_if<Operator>(&combiner);
  if (custom == nullptr) return "";
  return fill_part("operator.cu", {{"name", name},
                                   {"identity", expression(custom->identity, "identity")},
                                   {"combine", expression(custom->combine, "combine")}});
}

}  // namespace kiln::ops
