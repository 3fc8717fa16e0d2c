#include "kiln/compiler/compiler.hpp"

#include <fmt/format.h>

#include "kiln/compiler/hiprtc/compiler.hpp"
#include "kiln/compiler/host/compiler.hpp"
#include "kiln/compiler/nvrtc/compiler.hpp"

namespace kiln {

const Compiler& open_compiler(Backend backend, const Config& config) {
  switch (backend) {
    case Backend::cuda: return nvrtc::open_compiler(config);
    case Backend::hip: return hiprtc::open_compiler(config);
    case Backend::sim: break;
  }
  return host::open_compiler(config);
}

CompileError rejection(const Binary& failed, const Source& source,
                       const std::vector<std::string>& options) {
  return {fmt::format("{} could not compile '{}' in {} for {}", failed.compiler,
                      source.kernels.front(), source.name, failed.target),
          failed.log, options};
}

}  // namespace kiln
