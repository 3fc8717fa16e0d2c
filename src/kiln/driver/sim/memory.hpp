#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

// The simulator's device memory is host memory that it keeps a list of.

namespace kiln::sim {

struct Range {
  Range(const void* first, std::size_t size)
      : begin(reinterpret_cast<std::uintptr_t>(first)), bytes(size) {}

  bool holds(const Range& part) const {
    return part.bytes <= bytes && part.begin - begin <= bytes - part.bytes;
  }

  std::uintptr_t begin;
  std::size_t bytes;
};

/// "at offset 400 of <name> of 400 bytes"
std::string describe_place(const Range& access, std::string_view name, const Range& whole);

/// Aligned as a GPU's allocations are. It reads as NaN until it is written.
void* allocate_memory(std::size_t bytes);
void release_memory(void* memory) noexcept;

/// Counts memory that is not the simulator's to free, such as a variable, as device memory.
void adopt_memory(const Range& memory);

/// Where the access is, unless it is within device memory.
std::optional<std::string> stray_global_access(const Range& access);

}  // namespace kiln::sim
