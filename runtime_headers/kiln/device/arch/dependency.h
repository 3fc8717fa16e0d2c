// The instructions of programmatic dependent launch (sm_90 and later).
#pragma once

#include <kiln/device/arch/target.h>

namespace kiln::arch {

#if KILN_CUDA_ARCH >= 900
KILN_DEVICE void wait_for_prior_grid() { asm volatile("griddepcontrol.wait;" ::: "memory"); }
KILN_DEVICE void release_next_grid() { asm volatile("griddepcontrol.launch_dependents;"); }
#else
KILN_DEVICE void wait_for_prior_grid() {}
KILN_DEVICE void release_next_grid() {}
#endif

}  // namespace kiln::arch
