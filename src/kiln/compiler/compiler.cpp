#include "kiln/compiler/compiler.hpp"

#include "kiln/compiler/nvrtc/compiler.hpp"
#include "kiln/core/error.hpp"

namespace kiln {

const Compiler& open_compiler(Backend backend, const Config& config) {
  if (backend == Backend::cuda) return nvrtc::open_compiler(config);
  throw UnavailableError("this build of kiln compiles only for NVIDIA targets");
}

}  // namespace kiln
