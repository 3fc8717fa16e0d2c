#pragma once

#include <string_view>

#include "kiln/core/config.hpp"

namespace kiln {

/// Writes one line to standard error if `config` asks for this level.
void write_log(const Config& config, LogLevel level, std::string_view message);

}  // namespace kiln
