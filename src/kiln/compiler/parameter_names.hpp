#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "kiln/source/source.hpp"

namespace kiln {

/// The names in the kernel's declaration, for error messages. This reads text and runs no
/// preprocessor, so it gives nothing unless it finds exactly `count` parameters.
std::vector<std::string> parameter_names(const Source& source, std::string_view kernel,
                                         std::size_t count);

}  // namespace kiln
