#include "kiln/fuse/fuse.hpp"

#include "kiln/fuse/column_totals.hpp"
#include "kiln/fuse/fuser.hpp"
#include "kiln/fuse/lowering.hpp"

namespace kiln::fuse {
namespace {

/// Adds the kernel that takes an output from the workspace to its tensor, after all the others.
void add_last_copy(Uses& uses, Id output, const Strided& from, int to, std::vector<int>& order) {
  const Dims& shape = uses.buffers[static_cast<std::size_t>(to)].shape;
  order.push_back(
      uses.add_copy(output, shape, from, uses.whole(to),
                    "an output is copied last, since it replaces an input that is still needed"));
}

/// Of two levels that cross, the one that runs along memory must be the group.
void orient_levels(Uses& uses, Draft& draft, const std::vector<int>& own) {
  if (draft.levels.size() != 2) return;
  const Vars row = uses.loops.resolve(draft.levels[0].vars);
  const Vars group = uses.loops.resolve(draft.levels[1].vars);
  if (group.empty() || std::ranges::count(row, group.front()) > 0) return;
  for (const int use : own) {
    if (!uses[use].is_loaded) continue;
    const Index address = address_in(*uses[use].source, uses.position_of(use).axes);
    if (address.terms.size() < row.size() + group.size()) continue;
    const Term finest =
        std::ranges::min(address.terms, {}, [](Term term) { return std::abs(term.step); });
    if (std::ranges::count(row, finest.var) > 0) std::swap(draft.levels[0], draft.levels[1]);
    return;
  }
}

}  // namespace

Fused fuse(const graph::Program& program, const Options& options) {
  Uses uses(program);
  const Fuser fuser(uses, options);
  std::vector<int> order = uses.drafts.in_order();
  for (const int buffer : options.detours) {
    const std::size_t output = static_cast<std::size_t>(buffer) - program.input_count();
    add_last_copy(uses, program.outputs[output], fuser.outputs()[output], buffer, order);
  }

  std::vector<std::vector<int>> uses_by_kernel(static_cast<std::size_t>(uses.drafts.size()));
  for (Id id = 0; id < program.nodes.size(); ++id) {
    for (const int use : uses.of(id)) {
      uses_by_kernel[static_cast<std::size_t>(uses.drafts.find(uses[use].kernel))].push_back(use);
    }
  }

  Fused fused;
  fused.kernels.reserve(order.size());
  std::vector<Id> values(static_cast<std::size_t>(uses.size()));
  for (const int kernel : order) {
    orient_levels(uses, uses.drafts[kernel], uses_by_kernel[static_cast<std::size_t>(kernel)]);
    Lowering lowering(uses, kernel, values);
    for (const int use : uses_by_kernel[static_cast<std::size_t>(kernel)]) lowering.lower(use);
    if (auto region = lowering.finish())
      fused.kernels.push_back({std::move(*region), std::move(uses.drafts[kernel].reason)});
  }
  fused.buffers = std::move(uses.buffers);
  if (options.fuses && !options.is_batch_invariant)
    share_passes_with_columns(fused, static_cast<int>(program.signature.tensors.size()), options);
  return fused;
}

}  // namespace kiln::fuse
