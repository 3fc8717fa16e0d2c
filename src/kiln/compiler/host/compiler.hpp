#pragma once

#include "kiln/compiler/compiler.hpp"

namespace kiln::host {

/// The host's C++ compiler, which makes libraries for the simulator.
const Compiler& open_compiler(const Config& config);

}  // namespace kiln::host
