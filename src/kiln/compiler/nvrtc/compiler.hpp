#pragma once

#include "kiln/compiler/compiler.hpp"

namespace kiln::nvrtc {

const Compiler& open_compiler(const Config& config);

}  // namespace kiln::nvrtc
