#pragma once

#include <dlpack/dlpack.h>

#include "kiln/core/tensor.hpp"
#include "kiln/driver/device_info.hpp"

namespace kiln::c {

TensorView view_of(const DLTensor& tensor);

/// Throws unless kernels on `device` can reach the tensor's memory.
void require_reachable(const DLTensor& tensor, const DeviceInfo& device);

}  // namespace kiln::c
