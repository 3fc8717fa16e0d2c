#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "kiln/compiler/binary.hpp"

namespace kiln::nvrtc {

/// What `ptxas --verbose` reported for the kernel with this lowered name.
std::optional<Resources> resources_in(std::string_view log, std::string_view lowered);

/// The warnings and errors, without that report.
std::string diagnostics_in(std::string_view log);

}  // namespace kiln::nvrtc
