#include "kiln/compiler/compiler.hpp"

#include <fmt/format.h>

#include "kiln/compiler/host/compiler.hpp"
#include "kiln/compiler/nvrtc/compiler.hpp"

namespace kiln {

const Compiler& open_compiler(Backend backend, const Config& config) {
  if (backend == Backend::cuda) return nvrtc::open_compiler(config);
  if (backend == Backend::sim) return host::open_compiler(config);
  throw UnavailableError("this build of kiln compiles only for NVIDIA targets");
}

CompileError rejection(const Binary& failed, const Source& source,
                       const std::vector<std::string>& options) {
  return {fmt::format("{} could not compile '{}' in {} for {}", failed.compiler,
                      source.kernels.front(), source.name, failed.target),
          failed.log, options};
}

}  // namespace kiln
