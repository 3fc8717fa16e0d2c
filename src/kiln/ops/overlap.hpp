#pragma once

#include <cstdint>
#include <vector>

#include "kiln/ops/planner.hpp"

namespace kiln::ops {

/// The bytes that a tensor spans, from its first element. Throws if they do not fit in 63 bits.
struct Extent {
  explicit Extent(const TensorView& tensor);

  std::int64_t begin = 0;  ///< negative if a stride is
  std::int64_t end = 0;
};

/// Refuses calls whose result would depend on the order in which threads run. All that depends on
/// the layout alone is worked out once, which leaves a few comparisons for each call.
class OverlapCheck {
 public:
  /// Throws if an output overlaps itself.
  OverlapCheck(const Planner& planner, const Call& call);

  /// `call` has the same layout. Also throws for a null address.
  void check(const Formula& formula, const Call& call) const;

 private:
  void check_pair(const Formula& formula, const Call& call, std::size_t output,
                  std::size_t other) const;

  std::vector<Extent> extents_;
  std::vector<bool> may_overwrite_;
};

}  // namespace kiln::ops
