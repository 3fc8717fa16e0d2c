// Lets a kernel start while the one before it in the stream is still finishing. Both functions do
// nothing in an ordinary launch, or on a target without programmatic dependent launch.
#pragma once

#include <kiln/device/arch/dependency.h>

namespace kiln {

/// Returns once the prior kernel has ended and its writes are visible. Call it before touching any
/// memory that the prior kernel uses.
using arch::wait_for_prior_grid;

/// The next kernel may start once every block has called this or exited.
using arch::release_next_grid;

}  // namespace kiln
