#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "kiln/driver/launch.hpp"
#include "kiln/source/request.hpp"

namespace kiln {

/// One launch of a plan.
struct Stage {
  struct Argument {
    enum class Kind { layout, integer, workspace };
    Kind kind;
    std::int64_t value;  ///< the integer, or the offset in the workspace

    Argument(std::int64_t number) : kind(Kind::integer), value(number) {}
    Argument(Kind what, std::int64_t number) : kind(what), value(number) {}
    static Argument layout() { return {Kind::layout, 0}; }
    static Argument workspace(std::int64_t offset) { return {Kind::workspace, offset}; }
  };

  Request request;
  Launch launch;
  std::vector<Argument> arguments = {Argument::layout()};

  /// Which of the request's kernels, if not the first.
  std::string kernel{};
};

/// How a generator will run a call. It depends on the target, and on the tensors' types, shapes,
/// strides and alignment, but not on the device. `assemble(stage.request)` gives a stage's source.
struct Plan {
  std::string schedule;
  std::vector<Stage> stages{};  ///< none if there is nothing to write

  std::size_t workspace_bytes = 0;
  std::size_t zeroed_bytes = 0;  ///< how much of the workspace is cleared before the first stage

  /// The kernels' `Arguments` struct, with gaps for the addresses and scalars of a call.
  std::vector<std::uint64_t> layout{};

  /// Sets aside part of the workspace.
  Stage::Argument reserve(std::int64_t bytes) {
    const std::size_t offset = (workspace_bytes + 255) / 256 * 256;
    workspace_bytes = offset + static_cast<std::size_t>(bytes);
    return Stage::Argument::workspace(static_cast<std::int64_t>(offset));
  }

  /// Stages after the first overlap the one before, so their kernels call `wait_for_prior_grid`.
  void add(Stage stage) {
    stage.launch.overlap_prior = !stages.empty();
    stages.push_back(std::move(stage));
  }
};

}  // namespace kiln
