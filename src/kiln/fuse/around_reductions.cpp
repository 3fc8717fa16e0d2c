// Work that is faster in a map of its own, before or after a reduction, than inside it.
#include <bit>

#include "kiln/fuse/fuser.hpp"

namespace kiln::fuse {
namespace {

constexpr int64_t min_separate_elements = 1 << 20;
constexpr int max_steps_from_reduction = 16;

/// A kernel cannot keep such a row, and goes through it again.
constexpr int64_t min_reread_row = 1 << 17;

/// Shorter rows share a warp, whose loads then share sectors.
constexpr int64_t min_crossed_row = 384;
constexpr int64_t min_crossed_elements = 1 << 22;

bool reduces(const Draft& draft) {
  return !draft.levels.empty() && draft.levels.front().is_reduced && !draft.is_ragged();
}

/// Whether some input is contiguous along another axis than the output. Only a map has tiles.
bool differs(std::uint64_t of_inputs, std::uint64_t of_output) {
  return of_output != 0 && (of_inputs & ~of_output) != 0;
}

/// Whether the node has an element for each result of a reduction, and no more.
bool is_for_each_row(const graph::Nodes& nodes, Id id) {
  for (int step = 0; step < max_steps_from_reduction && nodes[id].op != Op::reduce; ++step) {
    const Node& node = nodes[id];
    const auto source = std::ranges::find_if(node.operands, [&](Id each) {
      return element_count(nodes[each].shape) == element_count(node.shape);
    });
    if (source == node.operands.end()) return false;
    id = *source;
  }
  return nodes[id].op == Op::reduce;
}

}  // namespace

bool Fuser::would_lose_tiles(int use, int other_use) {
  const Id id = uses_[use].node;
  if (element_count(nodes_[id].shape) < min_separate_elements ||
      !drafts_[uses_[use].kernel].levels.empty() || !reduces(drafts_[uses_[other_use].kernel]))
    return false;
  return differs(contiguous_axes_[id], contiguous_axis(nodes_[id].shape, steps_in_reader(use)));
}

std::optional<std::string_view> Fuser::reason_to_precede(int use) {
  const Id id = uses_[use].node;
  const Node& node = nodes_[id];
  const Draft& draft = drafts_[uses_[use].kernel];
  const int64_t elements = element_count(node.shape);
  if (elements < min_separate_elements || node.op == Op::input || costs_.follows_reduction(id) ||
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

/// Whether the kernel stores along the rows that the use reduces, while all its inputs lie across
/// them. It would load each element by itself, so it is faster to read them again in tiles.
bool Fuser::is_stored_along_rows(int use) {
  const Node& node = nodes_[uses_[use].node];
  const int64_t elements = element_count(nodes_.operand(node, 0).shape);
  if (elements < min_crossed_elements || elements / element_count(node.shape) < min_crossed_row ||
      is_one_kernel_ || is_batch_invariant_)
    return false;
  const std::uint64_t of_inputs = contiguous_axes_[node.operands[0]];
  const auto is_whole = [&](const Draft::Store& store) {
    return element_count(nodes_[uses_[store.use].node].shape) == elements;
  };
  return of_inputs != 0 && of_inputs == contiguous_axes_[uses_[use].node] &&
         std::ranges::any_of(drafts_[uses_[use].kernel].stores, is_whole) &&
         std::ranges::count(steps_in_reader(use), 1) == 0;
}

/// Each of those results would be a store of its own to the cache, for a small part of a sector.
void Fuser::transpose_afterwards(Id id) {
  const Node& node = nodes_[id];
  const std::uint64_t axes = contiguous_axes_[id];
  if (!fuses_ || element_count(node.shape) < min_separate_elements || !std::has_single_bit(axes) ||
      is_packed(*node.type) || size_of(*node.type) > 2 || !is_for_each_row(nodes_, id))
    return;
  for (Destination& destination : destinations_[id]) {
    if (!destination.is_lasting ||
        !differs(axes, contiguous_axis(node.shape, destination.to.strides)))
      continue;
    Strided first = uses_.add_buffer(*node.type, node.shape);
    for (int axis = 0; axis < node.shape.size(); ++axis)
      first.strides[axis] = (axes >> axis & 1) != 0 ? 1 : first.strides[axis] + 1;
    first.strides = packed_like(node.shape, first.strides);

    const int kernel = uses_.add_copy(id, node.shape, first, destination.to, destination.reason);
    for (const int reader : destination.readers) drafts_.order(kernel, reader);
    destination = {first, "small results of a reduction are transposed afterwards", {kernel}};
  }
}

}  // namespace kiln::fuse
