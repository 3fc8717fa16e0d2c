#include "driver/allocations.hpp"

#include <cstdlib>

#include "support/testing.hpp"

namespace {
thread_local int allocation_count = 0;
}

// Out of line, or GCC would take the pairing of new with free for a mistake.
[[gnu::noinline]] void* operator new(std::size_t bytes) {
  ++allocation_count;
  if (void* memory = std::malloc(bytes)) return memory;
  throw std::bad_alloc();
}
[[gnu::noinline]] void operator delete(void* memory) noexcept { std::free(memory); }
[[gnu::noinline]] void operator delete(void* memory, std::size_t) noexcept { std::free(memory); }

namespace kiln::test {

int allocations_in(const std::function<void()>& action) {
  const int before = allocation_count;
  action();
  return allocation_count - before;
}

TEST_CASE("allocations are counted") {
  CHECK(allocations_in([] { assemble({.source = "", .name = "k"}); }) > 0);
}

}  // namespace kiln::test
