#include "kiln/fuse/uses.hpp"

namespace kiln::fuse {

Index address_in(const Strided& memory, const std::vector<Index>& axes) {
  Index address{memory.offset};
  for (int axis = 0; const Index& index : axes) address.add(index, memory.strides[axis++]);
  return address;
}

bool counts_as_operand(const Node& node) { return node.op == Op::input || !node.shape.empty(); }

Uses::Uses(const graph::Program& bound)
    : program(bound),
      buffers(bound.signature.tensors.begin(), bound.signature.tensors.end()),
      by_node_(bound.nodes) {}

int Uses::add(Use use) {
  uses_.push_back(std::move(use));
  return by_node_[uses_.back().node].emplace_back(size() - 1);
}

int Uses::add_position(Position position) {
  positions_.emplace_back(std::move(position), -1);
  return static_cast<int>(positions_.size()) - 1;
}

const Position& Uses::position(int number) {
  auto& [position, version] = positions_[static_cast<std::size_t>(number)];
  if (std::exchange(version, loops.version()) != loops.version()) loops.resolve(position);
  return position;
}

int Uses::request(Id node, int kernel, int position, const Dims& shape, bool drops_guards) {
  const Dims& own = program.nodes[node].shape;
  if (own != shape) {
    const Position& whole = this->position(position);
    Position broadcast{{}, whole.guards};
    for (auto axis = whole.axes.size() - static_cast<std::size_t>(own.size());
         const int64_t size : own) {
      broadcast.axes.push_back(size != 1 ? whole.axes[axis] : Index());
      const auto [least, greatest] = loops.range(broadcast.axes.back());
      drops_guards &= least >= 0 && greatest < size;
      ++axis;
    }
    if (drops_guards) broadcast.guards.clear();
    position = add_position(std::move(broadcast));
  }

  // Most repeats follow each other closely. `drop_repeats` finds the rest.
  std::vector<int>& known = by_node_[node];
  kernel = drafts.find(kernel);
  for (const int use : std::span(known).last(std::min<std::size_t>(known.size(), 4))) {
    if (drafts.find((*this)[use].kernel) != kernel) continue;
    if ((*this)[use].position == position || position_of(use) == this->position(position))
      return use;
  }
  if (counts_as_operand(program.nodes[node])) ++drafts[kernel].operands;
  return add({node, kernel, position});
}

void Uses::drop_repeats(Id node) {
  std::vector<int>& all = by_node_[node];
  if (all.size() < 2) return;
  for (const int use : all) (*this)[use].kernel = drafts.find((*this)[use].kernel);
  std::ranges::stable_sort(all, {}, [&](int use) { return (*this)[use].kernel; });
  std::vector<int> kept;
  for (const int use : all) {
    Use& own = (*this)[use];
    for (auto other = kept.rbegin(); other != kept.rend() && (*this)[*other].kernel == own.kernel;
         ++other) {
      if (position_of(*other) == position_of(use)) own.same_as = *other;
    }
    if (own.same_as < 0) {
      kept.push_back(use);
    } else if (counts_as_operand(program.nodes[node])) {
      --drafts[own.kernel].operands;
    }
  }
  all = std::move(kept);
}

std::pair<int, int> Uses::add_kernel(const Dims& shape, std::string reason) {
  Draft draft{{}, std::move(reason)};
  const int position = add_position(loops.add(shape, draft.vars));
  draft.positions = {position};
  return {drafts.add(std::move(draft)), position};
}

int Uses::add_copy(Id node, const Dims& shape, const Strided& from, const Strided& to,
                   std::string reason) {
  const auto [kernel, position] = add_kernel(shape, std::move(reason));
  const int use = add(
      {.node = node, .kernel = kernel, .position = position, .source = from, .is_loaded = true});
  drafts[kernel].stores.push_back({use, to, position});
  return kernel;
}

Strided Uses::add_buffer(DType type, const Dims& shape) {
  buffers.emplace_back(nullptr, type, shape);
  schedule::Extent(buffers.back()).size();  // refuses one that is too large
  return whole(static_cast<int>(buffers.size()) - 1);
}

}  // namespace kiln::fuse
