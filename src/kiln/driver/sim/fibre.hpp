#pragma once

#include <array>

#include "kiln/driver/sim/memory.hpp"

namespace kiln::sim {

/// A function with a stack of its own, which can stop halfway and go on later.
class Fibre {
 public:
  /// Calls `body(context)` each time that it is resumed from the start.
  Fibre(void (*body)(void*), void* context);
  Fibre(const Fibre&) = delete;
  Fibre& operator=(const Fibre&) = delete;
  ~Fibre();

  /// Runs it until it suspends itself or the body returns.
  void resume();

  /// For the fibre itself to call.
  void suspend();

  Range stack() const;

 private:
  using Point = std::array<void*, 5>;  // as __builtin_setjmp fills it

  [[noreturn]] static void start();

  void (*body_)(void*);
  void* context_;
  char* stack_;
  Point inside_{};
  Point outside_{};
};

}  // namespace kiln::sim
