#pragma once

#include <cstddef>

namespace kiln::sim {

/// Aligned as a GPU's allocations are, and not zeroed.
void* allocate_memory(std::size_t bytes);
void release_memory(void* memory) noexcept;

}  // namespace kiln::sim
