#pragma once

#include <kiln/device/arch/sim/abi.h>

#include <bit>
#include <span>

#include "kiln/driver/sim/fibre.hpp"
#include "kiln/driver/sim/library.hpp"

namespace kiln::sim {

struct Thread {
  index position{};
  Fibre* fibre = nullptr;  ///< from its start to its end
  const call* waits_for = nullptr;
  word result = 0;
};

/// A set of lanes.
using Lanes = word;

constexpr Lanes only(int lane) { return Lanes{1} << lane; }

void for_each_lane(Lanes lanes, const auto& visit) {
  for (; lanes != 0; lanes &= lanes - 1) visit(std::countr_zero(lanes));
}

/// A live lane is in at most one of the other sets. If it is in none, it is at the block's barrier.
struct Warp {
  std::span<Thread> threads;
  Lanes live = 0;
  Lanes ready = 0;
  Lanes paused = 0;
  Lanes meeting = 0;  ///< in a warp function

  /// Gives their results to the lanes whose warp function can now complete, and makes them ready.
  void complete_meetings(const Library& library);
};

}  // namespace kiln::sim
