#include "kiln/compiler/nvrtc/options.hpp"

#include <algorithm>

#include "kiln/core/fail.hpp"
#include "kiln/core/text.hpp"

namespace kiln::nvrtc {
namespace {

/// Names such as cudaTextureObject_t and cudaGridDependencySynchronize.
bool mentions_cuda_runtime(std::string_view text) {
  for (std::size_t at = 0; (at = text.find("cuda", at)) != std::string_view::npos;) {
    at += 4;
    if (at < text.size() && is_upper(text[at])) return true;
  }
  return false;
}

/// --minimal takes about a fifth off a small compile by leaving out textures and the CUDA runtime.
bool can_be_minimal(const Source& source) {
  return source.external_includes.empty() && !mentions_cuda_runtime(source.text) &&
         std::ranges::none_of(source.headers, [](const auto& header) {
           return !header->builtin && mentions_cuda_runtime(header->text);
         });
}

/// libcu++ defines macros such as INT_MAX again, in other words, which is warning 47.
bool mixes_standard_headers(const Source& source) {
  return !source.external_includes.empty() &&
         std::ranges::any_of(source.headers, [](const auto& header) {
           return header->name.starts_with("kiln/std/");
         });
}

bool sets_dialect(std::string_view option) {
  return option.starts_with("-std") || option.starts_with("--std");
}

}  // namespace

std::string Abilities::name() const {
  return fmt::format("NVRTC {}.{}", version / 1000, version % 1000 / 10);
}

Target supported_target(const Target& target, const Abilities& nvrtc) {
  const auto& known = nvrtc.architectures;
  if (std::ranges::binary_search(known, target.compute_capability())) return target;
  const auto newer = std::ranges::upper_bound(known, target.compute_capability());
  if (target.is_detected() && newer != known.begin()) {
    return Target::parse(fmt::format("compute_{}", *std::prev(newer)));
  }
  fail("{} does not know the target {}; it knows sm_{}", nvrtc.name(), target.name(),
       fmt::join(known, ", sm_"));
}

std::vector<std::string> options_for(const Source& source, const Target& target,
                                     const Abilities& nvrtc) {
  std::vector<std::string> options = {
      "--gpu-architecture=" + target.name(),
      "--device-as-default-execution-space",
  };
  // Only the toolkit's headers may look beside themselves. For the others, that would be the
  // working directory, which no key covers.
  if (source.external_includes.empty()) options.emplace_back("--no-source-include");
  if (mixes_standard_headers(source)) options.emplace_back("--diag-suppress=47");
  if (std::ranges::none_of(source.options, sets_dialect)) options.emplace_back("--std=c++20");
  if (!target.is_ptx()) options.emplace_back("--ptxas-options=--verbose");
  if (nvrtc.version >= 12040 && can_be_minimal(source)) options.emplace_back("--minimal");
  // NVRTC's own cache calls cuInit, after which a forked child cannot use the GPU.
  if (nvrtc.version >= 12090) options.emplace_back("--no-cache");
  options.insert(options.end(), source.options.begin(), source.options.end());
  return options;
}

}  // namespace kiln::nvrtc
