#include "kiln/driver/sim/memory.hpp"

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "kiln/core/fail.hpp"

namespace kiln::sim {

void* allocate_memory(std::size_t bytes) {
  void* memory = nullptr;
  if (::posix_memalign(&memory, 256, bytes) != 0) {
    fail<Error>("the simulator cannot allocate {} bytes", bytes);
  }
  return std::memset(memory, 0xff, std::min<std::size_t>(bytes, 1 << 20));
}

void release_memory(void* memory) noexcept { std::free(memory); }

}  // namespace kiln::sim
