#pragma once

// HIP's header, with the names that differ between versions 5 and 6 made the same.

#define __HIP_PLATFORM_AMD__
#define __HIP_DISABLE_CPP_FUNCTIONS__
#include <hip/hip_runtime_api.h>

#if HIP_VERSION_MAJOR >= 6
#include <hip/hip_deprecated.h>
#else
using hipDeviceProp_tR0000 = hipDeviceProp_t;
extern "C" decltype(hipGetDeviceProperties) hipGetDevicePropertiesR0000;
#endif

#if HIP_VERSION_MAJOR == 5 && HIP_VERSION_MINOR < 5
// Too old to have this one, so it is as HIP's documentation gives it.
extern "C" hipError_t hipModuleLaunchCooperativeKernel(hipFunction_t, unsigned, unsigned, unsigned,
                                                       unsigned, unsigned, unsigned, unsigned,
                                                       hipStream_t, void**);
#endif
