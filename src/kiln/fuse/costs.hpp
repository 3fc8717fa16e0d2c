#pragma once

#include <vector>

#include "kiln/fuse/strided.hpp"

namespace kiln::fuse {

/// What it takes to compute each node again, in a kernel that needs it, and not to store it.
class Costs {
 public:
  explicit Costs(const graph::Program& program);

  /// Whether storing the node for these users moves fewer bytes, or saves much work. If it is
  /// stored anyway, only loading it counts.
  bool is_better_stored(Id id, int kernels, int uses, bool is_stored_anyway) const;

  /// Instructions for each element, back to values that are in memory.
  int work(Id id) const { return estimates_[id].work; }

  /// Whether a reduction is among those values.
  bool follows_reduction(Id id) const { return estimates_[id].follows_reduction; }

  /// Whether both a reduction and an output that follows one need the node's elements.
  bool spans_reduction(Id id) const {
    const Estimate& own = estimates_[id];
    return own.feeds_reduction && own.feeds_later_output && !own.follows_reduction;
  }

 private:
  struct Estimate {
    std::vector<Id> sources;  ///< the values in memory. Past a few, `has_many` stands for them
    bool has_many = false;
    int work = 0;
    bool follows_reduction = false;
    bool feeds_reduction = false;
    bool feeds_later_output = false;
  };

  void include(Id id, Id operand, int users);
  void trace_back(const graph::Program& program, const std::vector<bool>& is_needed);
  double bytes_of(Id id, double most_elements) const;

  const graph::Nodes& nodes_;
  ByNode<Estimate> estimates_;
};

/// Whether a kernel gains nothing from finding the node in memory rather than its operand.
bool is_free(const graph::Nodes& nodes, const Node& node);

}  // namespace kiln::fuse
