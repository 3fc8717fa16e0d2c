#pragma once

#include "kiln/ops/reduction_work.hpp"

// Reductions that read their rows once for each pass.

namespace kiln::ops {

Plan plan_streamed(const ReductionWork& work);

/// Here the layout's chunks run along the kept axes.
Plan plan_columns(const ReductionWork& work);

}  // namespace kiln::ops
