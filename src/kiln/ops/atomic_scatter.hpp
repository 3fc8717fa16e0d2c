#pragma once

#include "kiln/ops/plan.hpp"
#include "kiln/ops/scatter_work.hpp"

namespace kiln::ops {

/// Whether the output fits in the shared memory of a small block.
bool fits_in_bins(const ScatterWork& work);

/// `through_floats` sums in a zeroed f32 image of the output.
Plan plan_atomic(const ScatterWork& work, bool through_floats);

}  // namespace kiln::ops
