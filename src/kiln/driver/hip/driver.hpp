#pragma once

#include "kiln/driver/driver.hpp"

namespace kiln::hip {

/// Opens libamdhip64. Throws UnavailableError if there is no runtime or no device.
Driver& open_driver(const Config& config);

}  // namespace kiln::hip
