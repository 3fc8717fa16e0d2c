#include "kiln/compiler/hiprtc/options.hpp"

#include <algorithm>
#include <array>

#include "kiln/compiler/portable_options.hpp"
#include "kiln/core/fail.hpp"

namespace kiln::hiprtc {
namespace {

struct Translation {
  std::string_view nvrtc;  ///< how the option starts, less its dashes
  std::string_view clang;  ///< empty if it only tunes NVIDIA's compiler
};

constexpr auto translations = std::to_array<Translation>({
    // Not -ffast-math, which would assume that there are no infinities or NaNs.
    {"use_fast_math", "-funsafe-math-optimizations"},
    {"fmad=false", "-ffp-contract=off"},
    {"ftz=true", "-fgpu-flush-denormals-to-zero"},
    {"lineinfo", "-gline-tables-only"},
    {"generate-line-info", "-gline-tables-only"},
    {"device-debug", "-g"},
    {"G", "-g"},
    {"fmad=true", ""},
    {"ftz=false", ""},
    {"prec-div=", ""},
    {"prec-sqrt=", ""},
    {"maxrregcount=", ""},
    {"ptxas-options=", ""},
    {"Xptxas=", ""},
    {"extra-device-vectorization", ""},
    {"default-device", ""},
    {"device-as-default-execution-space", ""},
});

std::string_view translate(std::string_view option) {
  const std::string_view name =
      option.substr(std::min(option.find_first_not_of('-'), option.size()));
  if (name.starts_with("mllvm")) {
    fail("the option '{}' is not allowed: LLVM ends the process if it is mistyped", option);
  }
  for (const auto& [nvrtc, clang] : translations) {
    if (nvrtc.ends_with('=') ? name.starts_with(nvrtc) : name == nvrtc) return clang;
  }
  return option;
}

}  // namespace

std::vector<std::string> options_for(const Source& source, const Target& target) {
  std::vector<std::string> options = {
      "--offload-arch=" + target.name(),
      "-std=c++20",
      "-nostdinc",        // no key covers the host's headers
      "-fuse-cuid=none",  // or each compile would name a symbol at random
  };
  const PortableOptions given = sort_portable_options(source.options);
  options.insert(options.end(), given.language.begin(), given.language.end());
  for (const std::string& option : given.others) {
    if (const auto translated = translate(option); !translated.empty()) {
      options.emplace_back(translated);
    }
  }
  return options;
}

}  // namespace kiln::hiprtc
