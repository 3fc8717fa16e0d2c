#pragma once

#include "kiln/compiler/compiler.hpp"

namespace kiln::hiprtc {

const Compiler& open_compiler(const Config& config);

}  // namespace kiln::hiprtc
