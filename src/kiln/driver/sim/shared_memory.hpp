#pragma once

#include <optional>
#include <string>
#include <vector>

#include "kiln/compiler/elf.hpp"
#include "kiln/driver/sim/memory.hpp"

namespace kiln::sim {

/// Where a library's `__shared__` variables are among its thread-local ones, as offsets from
/// `threadIdx`.
struct SharedLayout {
  struct Variable {
    std::ptrdiff_t offset;
    std::size_t bytes;
  };

  explicit SharedLayout(const ElfFile& library);

  std::vector<Variable> fixed;
  std::ptrdiff_t dynamic_offset = 0;
};

/// The shared memory of the blocks that one host thread runs in one launch.
class SharedMemory {
 public:
  SharedMemory(const SharedLayout& layout, void* thread_index, std::size_t dynamic_bytes)
      : layout_(&layout),
        origin_(static_cast<char*>(thread_index)),
        dynamic_bytes_(dynamic_bytes) {}

  /// Fills it with ones, so that reading it too early gives NaN.
  void scramble() const;

  bool holds(const Range& access) const;

  /// Where the access is, if it only just misses.
  std::optional<std::string> near_miss(const Range& access) const;

 private:
  Range dynamic() const { return {origin_ + layout_->dynamic_offset, dynamic_bytes_}; }

  const SharedLayout* layout_;
  char* origin_;
  std::size_t dynamic_bytes_;
};

}  // namespace kiln::sim
