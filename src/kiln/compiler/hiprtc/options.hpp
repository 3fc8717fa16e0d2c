#pragma once

#include <string>
#include <vector>

#include "kiln/core/target.hpp"
#include "kiln/source/source.hpp"

namespace kiln::hiprtc {

/// kiln's options, then the user's, which may be in NVRTC's spelling.
std::vector<std::string> options_for(const Source& source, const Target& target);

}  // namespace kiln::hiprtc
