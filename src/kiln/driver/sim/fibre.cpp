#include "kiln/driver/sim/fibre.hpp"

#include <sys/mman.h>
#include <ucontext.h>

#include <atomic>

#include "kiln/core/error.hpp"

// ucontext starts a fibre, but makes a system call at each switch. So switches use the compiler's
// own setjmp, which the sanitizers of a host program also leave alone.
#define KILN_SWITCHES_STACKS __attribute__((noinline, no_sanitize("address", "thread")))

namespace kiln::sim {
namespace {

constexpr std::size_t guard_bytes = std::size_t{64} << 10;
constexpr std::size_t mapped_bytes = std::size_t{1} << 20;  // a GPU thread may have 512 KiB

thread_local Fibre* starting = nullptr;

KILN_SWITCHES_STACKS void jump_to(void** point) { __builtin_longjmp(point, 1); }

KILN_SWITCHES_STACKS void switch_stacks(void** from, void** to) {
  if (__builtin_setjmp(from) == 0) jump_to(to);
}

KILN_SWITCHES_STACKS void switch_stacks(void** from, const ucontext_t* to) {
  if (__builtin_setjmp(from) == 0) ::setcontext(to);
}

char* map_stack() {
  void* memory = ::mmap(nullptr, mapped_bytes, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
  if (memory == MAP_FAILED) throw Error("the simulator has no memory for another thread's stack");
  ::mprotect(memory, guard_bytes, PROT_NONE);
  return static_cast<char*>(memory);
}

/// Stacks that all began at the same offset in a page would evict each other from the cache.
std::size_t stagger() {
  static std::atomic<std::size_t> count = 0;
  return count++ % 128 * 448;
}

}  // namespace

Fibre::Fibre(void (*body)(void*), void* context)
    : body_(body), context_(context), stack_(map_stack()) {
  ucontext_t first;
  ::getcontext(&first);
  first.uc_stack = {.ss_sp = stack_, .ss_flags = 0, .ss_size = mapped_bytes - stagger()};
  ::makecontext(&first, start, 0);
  starting = this;
  switch_stacks(outside_.data(), &first);
}

Fibre::~Fibre() { ::munmap(stack_, mapped_bytes); }

void Fibre::start() {
  Fibre& self = *starting;
  while (true) {
    self.suspend();
    self.body_(self.context_);
  }
}

void Fibre::resume() { switch_stacks(outside_.data(), inside_.data()); }

void Fibre::suspend() { switch_stacks(inside_.data(), outside_.data()); }

Range Fibre::stack() const { return {stack_ + guard_bytes, mapped_bytes - guard_bytes}; }

}  // namespace kiln::sim
