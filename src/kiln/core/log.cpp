#include "kiln/core/log.hpp"

#include <cstdio>
#include <string>

namespace kiln {

void write_log(const Config& config, LogLevel level, std::string_view message) {
  if (level > config.log) return;
  // One write for the line, so that threads and ranks do not interleave.
  const std::string line =
      (level == LogLevel::warn ? "kiln: warning: " : "kiln: ") + std::string(message) + '\n';
  std::fwrite(line.data(), 1, line.size(), stderr);
}

}  // namespace kiln
