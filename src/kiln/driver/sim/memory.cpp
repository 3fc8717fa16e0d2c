#include "kiln/driver/sim/memory.hpp"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <map>
#include <mutex>
#include <shared_mutex>

#include "kiln/core/fail.hpp"

namespace kiln::sim {
namespace {

constexpr std::size_t alignment = 256;

/// Unused bytes on each side of an allocation, so that a near miss hits no other one.
constexpr std::size_t red_zone_bytes = 4096;

/// Filling more would make huge, sparsely used buffers take real memory.
constexpr std::size_t most_scrambled_bytes = std::size_t{16} << 20;

struct Registry {
  std::shared_mutex mutex;
  std::map<std::uintptr_t, Range> ranges;
};

Registry& registry() {
  static Registry& only = *new Registry;  // outlives callers' globals
  return only;
}

}  // namespace

std::string describe_place(const Range& access, std::string_view name, const Range& whole) {
  return fmt::format("at offset {} of {} of {} bytes",
                     static_cast<std::intptr_t>(access.begin - whole.begin), name, whole.bytes);
}

void* allocate_memory(std::size_t bytes) {
  const std::size_t padded = bytes + 2 * red_zone_bytes;
  void* block = nullptr;
  if (padded < bytes || ::posix_memalign(&block, alignment, padded) != 0) {
    fail<Error>("the simulator cannot allocate {} bytes", bytes);
  }
  char* memory = static_cast<char*>(block) + red_zone_bytes;
  adopt_memory({memory, bytes});
  return std::memset(memory, 0xff, std::min(bytes, most_scrambled_bytes));
}

void release_memory(void* memory) noexcept {
  const std::scoped_lock lock(registry().mutex);
  if (registry().ranges.erase(reinterpret_cast<std::uintptr_t>(memory)) == 0) return;
  std::free(static_cast<char*>(memory) - red_zone_bytes);
}

void adopt_memory(const Range& memory) {
  const std::scoped_lock lock(registry().mutex);
  registry().ranges.emplace(memory.begin, memory);
}

std::optional<std::string> stray_global_access(const Range& access) {
  const std::shared_lock lock(registry().mutex);
  const auto& ranges = registry().ranges;
  const auto next = ranges.upper_bound(access.begin);
  if (next != ranges.begin()) {
    const Range& before = std::prev(next)->second;
    if (before.holds(access)) return std::nullopt;
    if (access.begin - before.begin < before.bytes + red_zone_bytes) {
      return describe_place(access, "an allocation", before);
    }
  }
  if (next != ranges.end() && next->first - access.begin <= red_zone_bytes) {
    return describe_place(access, "an allocation", next->second);
  }
  return fmt::format("at {:#x}, which is not device memory", access.begin);
}

}  // namespace kiln::sim
