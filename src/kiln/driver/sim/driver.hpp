#pragma once

#include "kiln/driver/driver.hpp"

namespace kiln::sim {

/// The simulator for `sim` or `sim64`: one device, on which all work is done when its call returns.
Driver& open_driver(const Target& target, const Config& config);

}  // namespace kiln::sim
