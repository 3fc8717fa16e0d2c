#pragma once

#include <nlohmann/json_fwd.hpp>

#include "cli/command.hpp"
#include "kiln/workflow/warm.hpp"

// What warm, bundle and explain share.

namespace kiln::cli {

/// The jobs refer to the workload.
std::vector<Job> plan(const Workload& workload, const WorkloadOptions& options);

/// Reads the files and compiles them, with progress and each failure on standard error.
WarmReport build(const BuildOptions& options, WarmOptions::Goal goal);

/// "3 compiled, 2 cached, 0 failed"
std::string summarize(const WarmReport& report);
nlohmann::ordered_json to_json(const WarmReport& report);

}  // namespace kiln::cli
