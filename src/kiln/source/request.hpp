#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "kiln/source/template.hpp"
#include "kiln/source/value.hpp"

namespace kiln {

/// All that a caller says about a kernel. The target comes from the Jit.
struct Request {
  Template source;

  /// The kernel: a plain name or an expression such as `ns::k<${T}, 3>`.
  std::string name{};

  Values values{};

  /// Passed on to the compiler: `-DNDEBUG`, `--use_fast_math`.
  std::vector<std::string> options{};

  std::vector<std::filesystem::path> include_dirs{};

  /// Headers held in memory, by the name that `#include` uses.
  std::map<std::string, std::string> headers{};

  /// More kernels, and `__device__` or `__constant__` variables, to reach through `Jit::module`.
  std::vector<std::string> kernels{};
  std::vector<std::string> variables{};

  /// Set by generators: the call that this request serves, as the JSON text of a manifest entry. A
  /// recording holds it in place of the template, since another target may get another plan.
  std::string call{};
};

}  // namespace kiln
