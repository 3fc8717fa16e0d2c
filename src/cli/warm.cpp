#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "cli/build.hpp"

namespace kiln::cli {

Exit warm(const BuildOptions& options) try {
  const WarmReport report = build(options, WarmOptions::Goal::cache);
  if (options.json) {
    print_json(to_json(report));
  } else {
    fmt::print("{}\n", summarize(report));
  }
  if (const std::uint64_t limit = Config::from_environment().cache_limit; report.bytes > limit) {
    print_error(fmt::format("the kernels take {}, so some were evicted; KILN_CACHE_LIMIT is {}",
                            format_bytes(report.bytes), format_bytes(limit)));
    return Exit::failed;
  }
  return report.failures.empty() ? Exit::done : Exit::failed;
} catch (const std::exception& error) {
  if (options.json) print_json_failure(error.what());
  throw;
}

}  // namespace kiln::cli
