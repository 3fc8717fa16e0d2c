#pragma once

#include <memory>

#include "kiln/jit/jit.hpp"
#include "kiln/ops/call.hpp"
#include "kiln/ops/plan.hpp"

namespace kiln {

namespace ops {
class Planner;
}

/// A formula that runs on tensors of any type, shape, strides and alignment. The first call with a
/// new layout plans, and compiles if no kernel so far fits. Later ones only look up and launch.
/// It is thread-safe, and copies share their plans.
class Generator {
 public:
  Generator(const Jit& jit, std::shared_ptr<const ops::Planner> planner);

  /// `inputs` are the spec's inputs and then its tables.
  void operator()(Tensors inputs, Tensors outputs, const CallOptions& options) const;
  void operator()(Tensors inputs, Tensors outputs, Stream stream = {}) const {
    (*this)(inputs, outputs, CallOptions{.stream = stream});
  }

  /// Needs no GPU if the Jit has a named target. Of the addresses only the alignment matters.
  Plan plan(Tensors inputs, Tensors outputs, Scalars scalars = {}) const;

  /// Compiles the plan's kernels now, so that the first call need not. It needs no GPU either, and
  /// calls on several threads compile at once.
  void precompile(Tensors inputs, Tensors outputs, Scalars scalars = {}) const;

  /// Waits for the stream, then throws InputError if a kernel met an index out of range. Without
  /// this, the first call after the fault throws.
  void check_indices(Stream stream = {}) const;

 private:
  class State;
  std::shared_ptr<State> state_;
};

}  // namespace kiln
