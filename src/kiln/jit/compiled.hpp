#pragma once

#include <cstdint>
#include <memory>
#include <string_view>

#include "kiln/compiler/binary.hpp"

namespace kiln {

enum class Origin { memory, disk, compiler };

std::string_view name_of(Origin origin);

/// A binary, where it came from, and how long that took.
struct Compiled {
  std::shared_ptr<const Binary> binary;
  Origin origin;
  double seconds = 0;
};

/// Totals since a Jit was made.
struct Counters {
  std::int64_t memory_hits = 0;
  std::int64_t disk_hits = 0;
  std::int64_t compiles = 0;
  double compile_seconds = 0;
};

}  // namespace kiln
