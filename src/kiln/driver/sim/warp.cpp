#include "kiln/driver/sim/warp.hpp"

#include <algorithm>

namespace kiln::sim {
namespace {

/// Hardware leaves it undefined. This is NaN as a float, so that it shows.
constexpr word from_absent_lane = ~word{0};

Lanes lanes_where(const Warp& warp, Lanes among, const auto& holds) {
  Lanes found = 0;
  for_each_lane(among, [&](int lane) {
    if (holds(*warp.threads[lane].waits_for)) found |= only(lane);
  });
  return found;
}

void complete(Warp& warp, Lanes group) {
  const Lanes votes = lanes_where(warp, group, [](const call& c) { return c.value != 0; });
  const auto result_of = [&](const call& own) -> word {
    switch (own.what) {
      case operation::ballot: return votes;
      case operation::match:
        return lanes_where(warp, group, [&](const call& c) { return c.value == own.value; });
      case operation::shuffle:
        if ((group & only(own.source_lane)) == 0) return from_absent_lane;
        return warp.threads[own.source_lane].waits_for->value;
      default: return group;
    }
  };
  for_each_lane(group, [&](int lane) {
    warp.threads[lane].result = result_of(*warp.threads[lane].waits_for);
  });
  warp.meeting &= ~group;
  warp.ready |= group;
}

/// The lanes that are furthest behind in the program go first, so that the sides of a branch come
/// together again after it.
Lanes hindmost_group(const Warp& warp, Lanes candidates, const Library& library) {
  Lanes hindmost = 0;
  CallChain earliest;
  while (candidates != 0) {
    const frame* place = warp.threads[std::countr_zero(candidates)].waits_for->from;
    const Lanes group = lanes_where(
        warp, candidates, [&](const call& c) { return library.same_place(c.from, place); });
    candidates &= ~group;
    if (hindmost == 0 && candidates == 0) return group;
    CallChain calls = library.calls_to(place);
    std::ranges::reverse(calls);
    if (hindmost == 0 || calls < earliest) {
      hindmost = group;
      earliest = std::move(calls);
    }
  }
  return hindmost;
}

}  // namespace

void Warp::complete_meetings(const Library& library) {
  const Lanes unmasked =
      lanes_where(*this, meeting, [](const call& c) { return c.what == operation::active_lanes; });
  for (Lanes rest = meeting & ~unmasked; rest != 0;) {
    const call& first = *threads[std::countr_zero(rest)].waits_for;
    const Lanes group = lanes_where(*this, rest, [&](const call& c) {
      return c.what == first.what && (c.mask & live) == (first.mask & live);
    });
    rest &= ~group;
    if (group == (first.mask & live)) complete(*this, group);
  }
  if (ready == 0 && paused == 0 && unmasked != 0) {
    complete(*this, hindmost_group(*this, unmasked, library));
  }
}

}  // namespace kiln::sim
