#include "kiln/compiler/host/options.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "kiln/compiler/portable_options.hpp"

namespace kiln::host {
namespace {

/// AddressSanitizer in the form that calls a function for each access: see sim/sanitizers.h.
void add_sanitizers(std::vector<std::string>& options, const Setup& setup) {
  options.insert(options.end(),
                 {"-DKILN_SIM_SANITIZE", "-fdata-sections",
                  "-fsanitize=kernel-address,alignment,signed-integer-overflow,shift-exponent",
                  "-fsanitize=integer-divide-by-zero,return",
                  setup.clang ? "-fsanitize=array-bounds" : "-fsanitize=bounds"});
  for (const std::string setting :
       {"asan-instrumentation-with-call-threshold=0", "asan-stack=0", "asan-globals=0"}) {
    options.emplace_back(setup.clang ? "-mllvm" : "--param");
    options.push_back(setup.clang ? '-' + setting : setting);
  }
}

}  // namespace

std::vector<std::string> options_for(const Source& source, const Target& target,
                                     const Setup& setup) {
  std::vector<std::string> options = {
      fmt::format("-DKILN_SIM={}", target.lanes()),
      fmt::format("-DKILN_SIM_DEBUG={}", setup.debug),
      "-std=c++20",
      "-nostdinc",  // a GPU has none of the host's headers either
      "-fno-exceptions",
      "-fno-rtti",
      "-fno-threadsafe-statics",
      "-fno-strict-aliasing",
      "-fno-stack-protector",
      "-fno-asynchronous-unwind-tables",
      "-ffp-contract=off",
      "-fPIC",
      "-fvisibility=hidden",
      "-pipe",
      // The driver tells barriers apart by their chains of calls, so no call may be copied.
      "-fno-omit-frame-pointer",
      "-O0",
      "-gdwarf-4",
      setup.debug ? "-g2" : "-g1",
  };
  // For `extern __shared__` in a template, g++ would call an initialiser that does not exist.
  if (!setup.clang) options.emplace_back("-fno-extern-tls-init");
  if (setup.sanitize) add_sanitizers(options, setup);
  std::ranges::move(sort_portable_options(source.options).language, std::back_inserter(options));
  return options;
}

}  // namespace kiln::host
