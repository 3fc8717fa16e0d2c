#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "kiln/source/source.hpp"

namespace kiln::rtc {

/// The include folders of a vendor's toolkit, for the headers that a source leaves to the compiler.
struct Toolkit {
  std::vector<std::filesystem::path> folders;  ///< none, if there is no toolkit

  /// None for a source that needs no toolkit, so that it cannot read what no key covers.
  std::vector<std::string> options_for(const Source& source) const;

  /// Covers the text of each header that `source` can reach here, but not the place of the folders.
  Digest identity(const Source& source) const;
};

}  // namespace kiln::rtc
