#pragma once

#include <vector>

#include "kiln/jit/kernel.hpp"
#include "kiln/ops/fault_record.hpp"
#include "kiln/ops/overlap.hpp"

namespace kiln::ops {

/// A plan with its kernels: all that is needed to run any call that has the same layout.
class PreparedCall {
 public:
  /// `kernels` has one for each stage. `faults` is null unless the kernels check indices.
  PreparedCall(Plan plan, std::vector<Kernel> kernels, OverlapCheck overlap,
               const FaultRecord* faults);

  /// Allocates no host memory once the thread has made a call as large.
  void run(Context& context, const Formula& formula, const Call& call,
           const CallOptions& options) const;

 private:
  struct Step {
    Kernel kernel;
    Launch launch;
    std::vector<Stage::Argument> arguments;
  };

  std::span<const std::uint64_t> fill_layout(const Call& call) const;
  void launch_steps(Context& context, const Call& call, Stream stream, std::byte* memory) const;

  std::vector<Step> steps_;
  std::vector<std::uint64_t> layout_;
  std::size_t workspace_bytes_;
  std::size_t zeroed_bytes_;
  OverlapCheck overlap_;
  const FaultRecord* faults_;
};

}  // namespace kiln::ops
