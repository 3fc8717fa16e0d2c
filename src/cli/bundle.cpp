#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "cli/build.hpp"
#include "kiln/cache/bundle_format.hpp"
#include "kiln/core/files.hpp"

namespace kiln::cli {

Exit bundle(const BuildOptions& options) try {
  for (const auto& file : options.workload.files) require_distinct(options.output, file);
  const WarmReport report = build(options, WarmOptions::Goal::bundle);
  nlohmann::ordered_json summary = to_json(report);

  // A bundle with a gap would fail only where it is deployed.
  if (!report.failures.empty()) {
    if (options.json) print_json(summary);
    print_error(fmt::format("{} was not written: {}", options.output, summarize(report)));
    return Exit::failed;
  }

  const std::string bytes = encode_bundle(report.entries);
  publish_file(options.output, bytes, Readers::umask);
  if (options.json) {
    summary.update({{"bytes", bytes.size()}, {"entries", report.entries.size()}});
    print_json(summary);
  } else {
    fmt::print("{}: {} entries, {} ({})\n", options.output, report.entries.size(),
               format_bytes(bytes.size()), summarize(report));
  }
  return Exit::done;
} catch (const std::exception& error) {
  if (options.json) print_json_failure(error.what());
  throw;
}

}  // namespace kiln::cli
