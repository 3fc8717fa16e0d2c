#pragma once

#include <algorithm>
#include <string>

#include "kiln/core/target.hpp"
#include "kiln/ops/layout.hpp"
#include "kiln/ops/plan.hpp"

// No schedule depends on the device's size. So a cache warmed without a GPU hits on any, and all
// devices of a target give the same bits.

namespace kiln::ops {

/// The most blocks that every device with clusters takes.
constexpr int64_t max_cluster = 8;

/// What the schedules need to know of a reduction, once its chunks are chosen.
struct ReductionWork {
  const Layout& layout;
  const Target& target;
  Value formula;
  int passes;
  int state_bytes;
  bool stores_elements;
  std::vector<std::size_t> staged;  ///< from `slots_to_stage`

  int reads() const { return passes + (stores_elements ? 1 : 0); }

  /// How many chunks make about `bytes`, within what registers and the compile time allow.
  int64_t chunks_for(int64_t bytes) const {
    const int64_t most = layout.width == 1 ? 8 : bytes / std::max(16, 2 * layout.width);
    return std::clamp(bytes / layout.bytes_in_a_chunk(), bytes / 32, most);
  }

  bool can_cluster() const { return target.has_clusters() && state_bytes <= 64; }

  std::string cluster_team(int64_t threads) const {
    return "ClusterTeam<" + std::to_string(threads) + ", " + std::to_string(max_cluster) + ", " +
           std::to_string(state_bytes) + ">";
  }
};

}  // namespace kiln::ops
