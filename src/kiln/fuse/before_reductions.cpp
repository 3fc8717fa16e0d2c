// Values that a kernel of their own stores sooner than a reduction would work them out.
#include "kiln/fuse/fuser.hpp"

namespace kiln::fuse {
namespace {

constexpr int64_t min_preceding_elements = 1 << 20;

/// A kernel cannot keep such a row, and goes through it again.
constexpr int64_t min_reread_row = 1 << 17;

bool reduces(const Draft& draft) {
  return !draft.levels.empty() && draft.levels.front().is_reduced && !draft.is_ragged();
}

/// Whether some input is contiguous along another axis than the output. Only a map has tiles.
bool differs(std::uint64_t of_inputs, std::uint64_t of_output) {
  return of_output != 0 && (of_inputs & ~of_output) != 0;
}

}  // namespace

bool Fuser::would_lose_tiles(int use, int other_use) {
  const Id id = uses_[use].node;
  if (element_count(nodes_[id].shape) < min_preceding_elements ||
      !drafts_[uses_[use].kernel].levels.empty() || !reduces(drafts_[uses_[other_use].kernel]))
    return false;
  return differs(contiguous_axes_[id], contiguous_axis(nodes_[id].shape, steps_in_reader(use)));
}

std::optional<std::string_view> Fuser::reason_to_precede(int use) {
  const Id id = uses_[use].node;
  const Node& node = nodes_[id];
  const Draft& draft = drafts_[uses_[use].kernel];
  const int64_t elements = element_count(node.shape);
  if (elements < min_preceding_elements || node.op == Op::input || costs_.follows_reduction(id) ||
      !reduces(draft) || elements != loops_.count(loops_.resolve(draft.vars)))
    return std::nullopt;

  const auto is_across = [&](const Destination& destination) {
    return differs(contiguous_axes_[id], contiguous_axis(node.shape, destination.to.strides));
  };
  if (std::ranges::any_of(destinations_[id], is_across))
    return "is transposed before it is reduced";
  if (costs_.spans_reduction(id) && !is_free(nodes_, node) &&
      loops_.count(loops_.resolve(draft.levels.front().vars)) >= min_reread_row &&
      costs_.is_better_stored(id, 1, 2, false))
    return "is costly, and two passes need it";
  return std::nullopt;
}

}  // namespace kiln::fuse
