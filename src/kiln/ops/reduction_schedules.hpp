#pragma once

#include <optional>

#include "kiln/core/target.hpp"
#include "kiln/ops/layout.hpp"
#include "kiln/ops/plan.hpp"

namespace kiln::ops {

/// What the schedules need to know of a reduction, once its chunks are chosen.
struct ReductionWork {
  const Layout& layout;
  const Target& target;
  Value formula;
  int passes;
  int state_bytes;
  bool stores_elements;
  std::vector<std::size_t> staged{};  ///< from `slots_to_stage`

  int reads() const { return passes + (stores_elements ? 1 : 0); }
};

/// The operands that should go through shared memory, because rows are short and no multiple of a
/// vector. If there are any, chunks must be single elements.
std::vector<std::size_t> slots_to_stage(const Layout& layout);

/// Nothing if a row does not fit in registers, or gains nothing from staying there.
std::optional<Plan> plan_held(const ReductionWork& work);

Plan plan_streamed(const ReductionWork& work);

/// Here the layout's chunks run along the kept axes.
Plan plan_columns(const ReductionWork& work);

}  // namespace kiln::ops
