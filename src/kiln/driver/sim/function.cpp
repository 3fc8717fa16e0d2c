#include "kiln/driver/sim/function.hpp"

#include <future>
#include <memory>
#include <mutex>

#include "kiln/core/fail.hpp"
#include "kiln/driver/sim/block.hpp"

namespace kiln::sim {
namespace {

/// Runners outlive launches, since making their fibres takes longer than most launches do.
void run_blocks(const Grid& grid, std::int64_t first, std::int64_t last) {
  static std::mutex mutex;
  static auto& idle = *new std::vector<std::unique_ptr<BlockRunner>>;  // outlives callers' globals

  std::unique_lock lock(mutex);
  if (idle.empty()) idle.push_back(std::make_unique<BlockRunner>());
  auto runner = std::move(idle.back());
  idle.pop_back();
  lock.unlock();

  runner->run(grid, first, last);
  lock.lock();
  idle.push_back(std::move(runner));
}

/// Each block gets a host thread, and with it shared memory of its own.
void run_side_by_side(Grid& grid) {
  const auto run_block = [&](std::int64_t block) {
    try {
      run_blocks(grid, block, block + 1);
    } catch (...) {
      if (!grid.abandoned.exchange(true)) throw;
    }
  };
  std::vector<std::future<void>> blocks;
  blocks.reserve(grid.launch.grid.count());
  for (std::int64_t block = 0; block < grid.launch.grid.count(); ++block) {
    blocks.push_back(std::async(std::launch::async, run_block, block));
  }
  for (auto& block : blocks) block.get();
}

}  // namespace

SimFunction::SimFunction(const Library& library, const DeviceInfo& device,
                         const KernelSymbol& kernel)
    : library_(library),
      device_(device),
      name_(kernel.name),
      entry_(reinterpret_cast<void (*)(void**)>(library.symbol(kernel.lowered))) {}

int SimFunction::resident_blocks(int /*threads*/, std::size_t shared_bytes) const {
  return shared_bytes > device_.max_shared_bytes / 2 ? 1 : 2;
}

void SimFunction::launch(const Launch& launch, void** arguments) const {
  Grid grid{library_, name_, entry_, arguments, launch, device_.target.lanes()};
  if (!launch.cooperative) return run_blocks(grid, 0, launch.grid.count());

  const int resident = device_.multiprocessors *
                       resident_blocks(static_cast<int>(launch.block.count()), launch.shared_bytes);
  if (launch.grid.count() > resident) {
    fail("kernel '{}': a cooperative launch has {} blocks, but {} holds only {} at once", name_,
         launch.grid.count(), device_.name, resident);
  }
  run_side_by_side(grid);
}

}  // namespace kiln::sim
