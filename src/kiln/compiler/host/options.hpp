#pragma once

#include <string>
#include <vector>

#include "kiln/core/target.hpp"
#include "kiln/source/source.hpp"

namespace kiln::host {

struct Setup {
  bool clang = false;
  bool sanitize = false;
  bool debug = false;
};

/// kiln's options, then those of the user's that change what the source means.
std::vector<std::string> options_for(const Source& source, const Target& target,
                                     const Setup& setup);

}  // namespace kiln::host
