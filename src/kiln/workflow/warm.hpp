#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "kiln/core/config.hpp"
#include "kiln/workflow/jobs.hpp"

namespace kiln {

struct WarmReport {
  std::size_t compiled = 0;
  std::size_t cached = 0;
  std::vector<Failure> failures;  ///< in the order in which they came
  std::uint64_t bytes = 0;        ///< of all the entries

  /// For a bundle: what `encode_bundle` takes.
  std::map<Digest, std::string> entries;

  std::size_t finished() const { return compiled + cached + failures.size(); }
};

struct WarmOptions {
  /// For a cache, a kernel that could not be written there is a failure. A bundle does not mind.
  enum class Goal { cache, bundle };

  /// Its bundles, recording and `on_miss` are for programs, and count for nothing here.
  Config config;
  Goal goal = Goal::cache;
  std::size_t workers = 1;
  std::function<void(const WarmReport&)> progress = [](const WarmReport&) {};
};

/// Compiles whichever jobs the cache lacks, in worker processes. Each is on disk as soon as it is
/// done, so a run that is interrupted resumes where it was.
WarmReport warm(std::span<const Job> jobs, std::span<const Entry> tuning_results,
                const WarmOptions& options);

}  // namespace kiln
