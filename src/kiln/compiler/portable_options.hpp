#pragma once

#include <string>
#include <vector>

namespace kiln {

struct PortableOptions {
  /// Those that change what a source means (macros and the dialect), as GCC and Clang spell them.
  std::vector<std::string> language;
  std::vector<std::string> others;
};

/// Takes NVRTC's spellings too.
PortableOptions sort_portable_options(const std::vector<std::string>& options);

}  // namespace kiln
