#pragma once

#include <set>
#include <string>
#include <vector>

#include "kiln/ops/reducer_facts.hpp"
#include "kiln/ops/reduction.hpp"

namespace kiln::ops {

/// Whether to spend arithmetic to save a pass, which pays if each pass reads memory.
enum class Fuse { no, yes };

/// A reduction's steps, sorted into as few passes over a row as their dependencies allow.
class Passes {
 public:
  /// Throws if a step uses a later one, or if the stores and the outputs do not pair up.
  Passes(const ReductionSpec& spec, Fuse fuse);

  /// Not counting the last, which stores.
  int count() const { return static_cast<int>(passes_.size()); }

  /// A bound on the size of any one pass's states.
  int state_bytes() const;

  /// The names that this output's value is made of directly, not through a reduction.
  std::set<std::string> names_behind(const std::string& output) const;

  /// The body of `formula::Pass`, in which these outputs have a value for each row.
  Value code(const std::set<std::string>& row_outputs) const;

  /// The structs of the user's operators.
  Value operators() const;

 private:
  using Steps = std::set<std::size_t>;

  /// One state that a pass feeds. Several steps may read their results from it.
  struct Accumulator {
    std::size_t step;  ///< whose expression it takes
    std::string op;
    std::string_view conversion;
    int state_bytes;
  };

  struct Analysed {
    ReductionStep step;
    Steps uses{};
    int known_in = 0;  ///< the first pass that can use its value

    // Where a reduction's result is.
    std::size_t slot = 0;
    std::string_view result{};
  };

  void analyse(const ReductionStep& step, const ReductionSpec& spec);
  void accumulate(std::size_t index, const ReductionSpec& spec);
  bool fuse_with_maximum(std::size_t index);
  Steps closure(const Steps& wanted) const;
  Steps inputs_of(const std::vector<Accumulator>& pass) const;
  Value declarations(const Steps& wanted) const;
  Value terms(const std::vector<Accumulator>& pass) const;
  Value stores(const Steps& stored) const;
  Value expression_of(std::size_t index) const;

  std::vector<Analysed> steps_;
  std::vector<std::vector<Accumulator>> passes_;
};

}  // namespace kiln::ops
