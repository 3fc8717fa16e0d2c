#pragma once

#include <span>
#include <string_view>

// Defined by the file that cmake/embed.cmake generates.

namespace kiln {

struct EmbeddedFile {
  std::string_view name;  ///< the path below `templates/` or `runtime_headers/`
  std::string_view text;
};

std::span<const EmbeddedFile> embedded_templates();
std::span<const EmbeddedFile> embedded_headers();

}  // namespace kiln
