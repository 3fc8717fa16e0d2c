#pragma once

#include <span>

#include "kiln/tune/tuner.hpp"

namespace kiln {

/// One use of a tuned kernel.
struct TunedCall {
  const TunedLaunch& launch;
  std::span<const TunedArgument> arguments;

  Launch shape_for(const Choice& choice) const;
  void run(const Kernel& kernel, const Launch& shape) const;
};

/// Compiles every variant in parallel, and times those that work on the call's own data, which it
/// then restores. If none works, it throws with each one's failure.
Tuned search(const Jit& jit, const TuningSpace& space, const TunedCall& call);

}  // namespace kiln
