#pragma once

#include <string>
#include <vector>

namespace kiln {

/// Those of a request's options that change what its source means (macros and the dialect), in the
/// spelling of GCC and Clang.
std::vector<std::string> language_options(const std::vector<std::string>& options);

}  // namespace kiln
