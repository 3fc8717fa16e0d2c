#pragma once

#include <memory>
#include <variant>

#include "kiln/core/target.hpp"
#include "kiln/ops/elementwise.hpp"
#include "kiln/ops/formula.hpp"
#include "kiln/ops/reduction.hpp"
#include "kiln/ops/scan.hpp"
#include "kiln/ops/scatter.hpp"

namespace kiln::ops {

using AnySpec = std::variant<ElementwiseSpec, ReductionSpec, ScanSpec, ScatterSpec>;

/// What differs between generators: given a call, it chooses a schedule and a few constants.
class Planner {
 public:
  explicit Planner(Formula formula) : formula_(std::move(formula)) {}
  virtual ~Planner() = default;

  const Formula& formula() const { return formula_; }

  /// The call has passed `check_call`.
  virtual Plan plan(const Call& call, const Target& target) const = 0;

  /// Whether an output may be the very same view as this input.
  virtual bool may_overwrite(const Call& /*call*/, std::size_t input) const {
    return input < formula_.inputs.size();
  }

  /// Whether kernels check indices, and so need somewhere to report a bad one.
  virtual bool checks_indices() const { return !formula_.tables.empty(); }

  virtual AnySpec spec() const = 0;

 private:
  Formula formula_;
};

/// Each throws InputError if the spec is wrong.
std::shared_ptr<const Planner> make_planner(ElementwiseSpec spec);
std::shared_ptr<const Planner> make_planner(ReductionSpec spec);
std::shared_ptr<const Planner> make_planner(ScanSpec spec);
std::shared_ptr<const Planner> make_planner(ScatterSpec spec);

}  // namespace kiln::ops
