#pragma once

#include <cstddef>
#include <functional>
#include <string>

namespace kiln {

struct WorkerTasks {
  std::size_t count;
  std::size_t workers;

  /// Runs in a worker. Its result goes to `done`.
  std::function<std::string(std::size_t task)> work;

  /// Each task ends in one of these, in the calling process.
  std::function<void(std::size_t task, const std::string& result)> done;
  std::function<void(std::size_t task, const std::string& cause)> crashed;
};

/// Runs the tasks in forked processes: NVRTC's threads stop scaling near six, hipRTC's do not scale
/// at all, and either may crash. A task whose worker dies gets one more try in a new worker, since
/// the cause may be a passing lack of memory. The caller must have no other thread inside kiln.
void run_in_workers(const WorkerTasks& tasks);

}  // namespace kiln
