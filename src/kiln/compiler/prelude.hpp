#pragma once

#include <string_view>

#include "kiln/source/source.hpp"

// A prelude is one of kiln's headers that gives CUDA's spellings to a compiler that lacks them.

namespace kiln {

/// `source`, including the prelude first. Compilers that need one write headers to a temporary
/// folder, so a header whose name would lead out of it is left out.
Source with_prelude(Source source, std::string_view prelude);

/// For `Compiler::identity`.
Digest prelude_identity(std::string_view prelude);

}  // namespace kiln
