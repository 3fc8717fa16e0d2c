#include "kiln/workflow/worker_pool.hpp"

#include <unistd.h>

#include <csignal>
#include <map>
#include <set>

#include "support/testing.hpp"

namespace kiln::test {
namespace {

TEST_CASE("workers share the tasks, and go on when one of them dies") {
  const TemporaryFolder folder;
  const auto work = [&](std::size_t task) {
    if (task == 3) std::raise(SIGKILL);
    if (task == 5) ::_exit(0);
    if (task == 7 && !exists(folder / "tried")) {
      folder.write("tried", "");
      std::raise(SIGKILL);
    }
    return std::to_string(::getpid()) + ' ' + std::string(task * 100'000, 'x');
  };

  std::set<int> processes;
  std::multimap<std::size_t, std::string> outcomes;
  const auto done = [&](std::size_t task, const std::string& result) {
    processes.insert(std::stoi(result));
    CHECK(result.size() - result.find(' ') - 1 == task * 100'000);
    outcomes.emplace(task, "done");
  };
  const auto crashed = [&](std::size_t task, const std::string& cause) {
    outcomes.emplace(task, cause);
  };
  run_in_workers({.count = 20, .workers = 3, .work = work, .done = done, .crashed = crashed});

  std::multimap<std::size_t, std::string> expected = {{3, "Killed"}, {5, "exit status 0"}};
  for (std::size_t task = 0; task < 20; ++task) {
    if (!expected.contains(task)) expected.emplace(task, "done");
  }
  CHECK((outcomes == expected));
  CHECK(processes.size() >= 3);
  CHECK_FALSE(processes.contains(::getpid()));
}

}  // namespace
}  // namespace kiln::test
