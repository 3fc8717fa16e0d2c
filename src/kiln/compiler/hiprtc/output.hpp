#pragma once

#include <string>
#include <string_view>

#include "kiln/compiler/binary.hpp"

namespace kiln::hiprtc {

/// Reads each kernel's resources from the metadata in the code object.
void add_resources_to(Binary& binary);

/// hipRTC's log, with headers named as the source names them.
std::string without_temporary_folders(std::string_view log);

}  // namespace kiln::hiprtc
