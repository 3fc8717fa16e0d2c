#pragma once

#include <optional>

#include "kiln/ops/reduction_work.hpp"

// Reductions that keep each row in registers.

namespace kiln::ops {

/// The operands that should go through shared memory, because rows are short and no multiple of a
/// vector. If there are any, chunks must be single elements.
std::vector<std::size_t> slots_to_stage(const Layout& layout);

/// Nothing if a row does not fit in registers, or gains nothing from staying there.
std::optional<Plan> plan_held(const ReductionWork& work);

}  // namespace kiln::ops
