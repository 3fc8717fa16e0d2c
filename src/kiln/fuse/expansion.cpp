// The positions at which a kernel needs a node's operands.
#include "kiln/fuse/fuser.hpp"
#include "kiln/graph/shapes.hpp"
#include "kiln/schedule/invariant.hpp"

namespace kiln::fuse {
namespace {

constexpr std::size_t max_remembered_positions = 16;

/// With fewer elements, another launch costs more than loads that are far apart.
constexpr int64_t min_coalesced_elements = 1 << 18;

bool is_arg(Reducer reducer) { return reducer == Reducer::arg_min || reducer == Reducer::arg_max; }

}  // namespace

void Fuser::expand(int use) {
  Use& own = uses_[use];
  const Node& node = nodes_[own.node];
  if (node.op == Op::input) return load(use, *in_inputs_[own.node]);
  Draft& draft = drafts_[own.kernel];
  if (counts_as_operand(node) && node.op != Op::lookup && node.op != Op::index) --draft.operands;
  if (!node.operands.empty()) ++draft.nodes;

  switch (node.op) {
    case Op::view: return expand_view(use);
    case Op::reshape: return expand_reshape(use);
    case Op::pad:
    case Op::concatenate: return expand_pieces(use);
    case Op::lookup: return expand_lookup(use);
    case Op::table: return;
    case Op::segment_reduce:
    case Op::segment_repeat:
      own.source =
          whole_in_memory(node.operands[1], own.kernel, "ragged rows need their offsets in memory");
      [[fallthrough]];
    case Op::reduce:
    case Op::scan: {
      Adoption adoption = *adoption_of(use);
      draft.levels = std::move(adoption.levels);
      draft.vars.insert(draft.vars.end(), adoption.added.begin(), adoption.added.end());
      ++draft.reductions;
      if (draft.positions.size() > max_remembered_positions)
        draft.positions.erase(draft.positions.begin() + 1, draft.positions.end());
      draft.positions.push_back(adoption.position);
      own.reduced = std::move(adoption.reduced);
      own.operands = {uses_.request(node.operands[0], own.kernel, adoption.position,
                                    nodes_.operand(node, 0).shape)};
      return;
    }
    default: break;
  }
  own.operands.reserve(node.operands.size());
  for (const Id operand : node.operands) {
    own.operands.push_back(uses_.request(operand, own.kernel, own.position, node.shape,
                                         costs_.follows_reduction(operand)));
  }
}

void Fuser::expand_view(int use) {
  Use& own = uses_[use];
  const Node& node = nodes_[own.node];
  const graph::View view = graph::View::of(node);
  const Position& position = uses_.position_of(use);
  Position inner{{}, position.guards};
  for (const int64_t start : view.starts) inner.axes.push_back({start});
  for (std::size_t axis = 0; const auto& [size, source, step] : view.axes) {
    if (source >= 0) inner.axes[static_cast<std::size_t>(source)].add(position.axes[axis], step);
    ++axis;
  }
  const int number = uses_.add_position(std::move(inner));
  Draft& draft = drafts_[own.kernel];
  if (draft.positions.size() < max_remembered_positions) draft.positions.push_back(number);
  own.operands = {
      uses_.request(node.operands[0], own.kernel, number, nodes_.operand(node, 0).shape)};
}

void Fuser::expand_reshape(int use) {
  Use& own = uses_[use];
  const Node& node = nodes_[own.node];
  const Node& operand = nodes_.operand(node, 0);
  Position inner{{}, uses_.position_of(use).guards};
  bool is_affine = true;
  for_each_reshaped_run(
      operand.shape, node.shape, [&](std::pair<int, int> from, std::pair<int, int> to) {
        Index flat;
        int64_t step = 1;
        for (int axis = to.second; axis-- > to.first; step *= node.shape[axis]) {
          flat.add(uses_.position_of(use).axes[static_cast<std::size_t>(axis)], step);
        }
        const auto axes = loops_.unflatten(
            flat, {operand.shape.begin() + from.first, operand.shape.begin() + from.second});
        is_affine &= axes.has_value();
        if (axes) inner.axes.insert(inner.axes.end(), axes->begin(), axes->end());
      });

  Draft& draft = drafts_[own.kernel];
  if (is_affine) {
    const int number = uses_.add_position(std::move(inner));
    if (draft.positions.size() < max_remembered_positions) draft.positions.push_back(number);
    own.operands = {uses_.request(node.operands[0], own.kernel, number, operand.shape)};
    return;
  }
  ++draft.operands;
  if (in_inputs_[own.node]) return load(use, *in_inputs_[own.node]);
  const Id source = node.operands[0];
  const std::string reason = "no loops follow the reshape from " + to_string(operand.shape) +
                             " to " + to_string(node.shape);
  for (Destination& destination : destinations_[source]) {
    const auto memory = reshaped(destination.to, operand.shape, node.shape);
    if (!memory || !destination.is_lasting) continue;
    if (destination.reason.empty()) destination.reason = reason;
    destination.readers.push_back(own.kernel);
    return load(use, *memory);
  }
  // Contiguous memory can be read in any shape, but would transpose what has another order.
  Strided memory = uses_.add_buffer(*operand.type, operand.shape);
  if (!natural_strides_[own.node].empty() && !is_packed(*operand.type))
    memory.strides = natural_strides_[source];
  destinations_[source].push_back({memory, reason, {own.kernel}});
  load(use, *reshaped(memory, operand.shape, node.shape));
}

void Fuser::expand_pieces(int use) {
  Use& own = uses_[use];
  const Node& node = nodes_[own.node];
  const auto axis = node.attribute<std::size_t>(0);
  int64_t start = node.op == Op::pad ? node.attributes[1] : 0;
  for (const Id piece : node.operands) {
    const Dims& shape = nodes_[piece].shape;
    std::optional<Guard>& guard = own.guards.emplace_back();
    if (shape.empty()) {  // the fill
      own.operands.push_back(uses_.request(piece, own.kernel, own.position, node.shape));
      continue;
    }
    Position inner = uses_.position_of(use);
    const int64_t length = shape[static_cast<int>(axis)];
    inner.axes[axis].offset -= std::exchange(start, start + length);
    const auto [least, greatest] = loops_.range(inner.axes[axis]);
    if (least < 0 || greatest >= length)
      guard = inner.guards.emplace_back(Guard{inner.axes[axis], length});
    const bool is_reached = greatest >= 0 && least < length;
    own.operands.push_back(
        is_reached ? uses_.request(piece, own.kernel, uses_.add_position(std::move(inner)), shape)
                   : -1);
  }
}

Strided Fuser::whole_in_memory(Id id, int reader, const std::string& reason) {
  if (in_inputs_[id]) return *in_inputs_[id];
  Destination& destination = readable_destination(id, reason);
  destination.readers.push_back(reader);
  return destination.to;
}

void Fuser::expand_lookup(int use) {
  Use& own = uses_[use];
  const Node& node = nodes_[own.node];
  const Id table = node.operands[0];
  if (!nodes_.repeated_constant(table)) {
    own.source = whole_in_memory(table, own.kernel, "a gather needs all of its table in memory");
  }
  for (const Id operand : std::span(node.operands).subspan(1)) {
    own.operands.push_back(uses_.request(operand, own.kernel, own.position, node.shape));
  }
}

/// The position of a reduction's operand, such that `row` runs through its reduced axes.
std::optional<int> Fuser::position_in_row(int use, const Vars& row) {
  const Node& node = nodes_[uses_[use].node];
  const Dims& shape = nodes_.operand(node, 0).shape;
  const std::vector<int> axes = graph::axes_of_reduction(node);

  // Any order would be right, but one that the kernel has already shares its loads.
  for (const int known : drafts_[uses_[use].kernel].positions) {
    Position position = uses_.position(known);
    if (std::ssize(position.axes) != shape.size() || !loops_.digits(position, shape)) continue;
    for (const int axis : axes) position.axes[static_cast<std::size_t>(axis)] = {};
    if (position == uses_.position_of(use)) return known;
  }

  std::vector<int64_t> sizes;
  sizes.reserve(axes.size());
  for (const int axis : axes) sizes.push_back(shape[axis]);
  const auto indices =
      loops_.count(row) > 0 ? loops_.unflatten(loops_.flatten(row), sizes) : std::nullopt;
  if (!indices) return std::nullopt;
  Position position = uses_.position_of(use);
  for (std::size_t i = 0; i < axes.size(); ++i)
    position.axes[static_cast<std::size_t>(axes[i])] = (*indices)[i];
  return uses_.add_position(std::move(position));
}

/// A kernel can reduce for a use that stays the same along as many elements as are reduced: those
/// become its row. One that has an element for each result gets new loops for the row.
std::optional<Fuser::Adoption> Fuser::adoption_of(int use) {
  const Node& node = nodes_[uses_[use].node];
  const int kernel = uses_[use].kernel;
  const Draft& draft = drafts_[kernel];
  const std::optional<Vars> digits = uses_.digits_of(use);
  if (!digits || draft.is_closed() ||
      (draft.reductions >= Draft::max_reductions && !is_one_kernel_)) {
    return std::nullopt;
  }
  if (node.op == Op::segment_reduce || node.op == Op::segment_repeat)
    return adoption_of_segments(use);
  if (draft.is_ragged()) return std::nullopt;
  const Vars rest = drafts_.others(kernel, *digits);
  const Dims& shape = nodes_.operand(node, 0).shape;
  const std::vector<int> axes =
      node.op == Op::scan ? std::vector{node.attribute<int>(4)} : graph::axes_of_reduction(node);
  Dims reduced;
  for (const int axis : axes) reduced.push_back(shape[axis]);

  Adoption adoption{{}, {}, {}, uses_[use].position};
  if (node.op == Op::scan) {
    if (!rest.empty()) return std::nullopt;
  } else if (loops_.count(rest) == element_count(reduced)) {
    const std::optional<int> position = position_in_row(use, rest);
    if (!position || is_stored_along_rows(use)) return std::nullopt;
    adoption.position = *position;
  } else if (rest.empty() && draft.levels.empty()) {
    const Position row = loops_.add(reduced, adoption.added);
    Position position = uses_.position_of(use);
    for (std::size_t i = 0; i < axes.size(); ++i)
      position.axes[static_cast<std::size_t>(axes[i])] = row.axes[i];
    adoption.position = uses_.add_position(std::move(position));
  } else {
    return std::nullopt;
  }

  for (const int axis : axes) {
    const Vars own = *loops_.digits(
        uses_.position(adoption.position).axes[static_cast<std::size_t>(axis)], shape[axis]);
    adoption.reduced.insert(adoption.reduced.end(), own.begin(), own.end());
  }
  const auto reducer = node.attribute<Reducer>(0);
  const bool scans = node.op == Op::scan;
  const bool is_plain = !scans && node.attributes[1] == graph::no_operator &&
                        (graph::is_plain(reducer) || reducer == Reducer::mean);
  Level level{adoption.reduced, !scans, scans || is_arg(reducer), is_plain, scans};
  const Dims& strides = natural_strides_[node.operands[0]];
  level.is_strided =
      element_count(shape) >= min_coalesced_elements && !strides.empty() &&
      std::ranges::none_of(axes, [&](int axis) { return strides[axis] == 1 && shape[axis] > 1; });
  if (scans) {
    level.key = {node.operands[0]};
    level.key.insert(level.key.end(), node.attributes.begin(), node.attributes.begin() + 5);
    level.outer = *digits;
  }
  if (is_batch_invariant_) {
    // A group is summed in another order than a row, and a small one would narrow the chunks.
    const bool rounds =
        node.type && is_float(*node.type) && reducer != Reducer::min && reducer != Reducer::max;
    level.is_plain &= !rounds && element_count(reduced) >= schedule::invariant_width;
    level.is_ordered = true;
  }
  auto levels = drafts_.with_levels(kernel, {level});
  if (!levels) return std::nullopt;
  adoption.levels = std::move(*levels);
  return adoption;
}

}  // namespace kiln::fuse
