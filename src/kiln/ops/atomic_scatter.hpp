#pragma once

#include "kiln/ops/plan.hpp"
#include "kiln/ops/scatter_work.hpp"

namespace kiln::ops {

/// `through_floats` sums in a zeroed f32 image of the output.
Plan plan_atomic(const ScatterWork& work, bool through_floats);

}  // namespace kiln::ops
