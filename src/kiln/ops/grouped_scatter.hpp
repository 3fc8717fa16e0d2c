#pragma once

#include "kiln/ops/plan.hpp"
#include "kiln/ops/scatter_work.hpp"

namespace kiln::ops {

/// Sorts the updates by index, and combines each group in a fixed order.
Plan plan_grouped(const ScatterWork& work);

}  // namespace kiln::ops
