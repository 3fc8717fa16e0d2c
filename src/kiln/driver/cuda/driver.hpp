#pragma once

#include "kiln/driver/driver.hpp"

namespace kiln::cuda {

/// Opens libcuda and calls cuInit. Throws UnavailableError if there is no driver or no device.
Driver& open_driver();

}  // namespace kiln::cuda
