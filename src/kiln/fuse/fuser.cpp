#include "kiln/fuse/fuser.hpp"

#include <fmt/format.h>

namespace kiln::fuse {
namespace {

/// Each use of a node is tried against this many others. More would make planning quadratic.
constexpr std::size_t max_partners = 8;

/// A concatenation is written a piece at a time if it is this large, or has more pieces than a
/// kernel should choose between.
constexpr int64_t min_pieced_elements = 1 << 20;
constexpr std::size_t max_chosen_pieces = 8;
constexpr int64_t sector_bytes = 32;
constexpr int64_t min_sliver_ratio = 256;
constexpr int64_t min_piece_bytes = 4096;

bool changes_in_place(const Node& node) { return node.op == Op::scatter || node.op == Op::put; }

/// Whether a kernel must run along certain axes to compute the node.
bool needs_level(const Node& node) {
  return node.op == Op::reduce || node.op == Op::scan || node.op == Op::segment_reduce ||
         node.op == Op::segment_repeat;
}

std::string describe(const Node& node) {
  std::string_view name = graph::operation_of(node.op).name;
  if (node.op == Op::reduce) name = graph::name_of(node.attribute<Reducer>(0));
  return fmt::format("the {} to {}{}", name.empty() ? "view" : name, name_of(*node.type),
                     to_string(node.shape));
}

}  // namespace

Fuser::Fuser(Uses& uses, const Options& options)
    : uses_(uses),
      nodes_(uses.program.nodes),
      loops_(uses.loops),
      drafts_(uses.drafts),
      fuses_(options.fuses),
      is_batch_invariant_(options.is_batch_invariant),
      is_one_kernel_(uses.program.signature.domain.has_value()),
      costs_(uses.program),
      in_inputs_(views_of_inputs(uses.program)),
      natural_strides_(natural_strides(nodes_, in_inputs_)),
      contiguous_axes_(contiguous_axes(nodes_, in_inputs_)),
      destinations_(nodes_),
      parts_(nodes_),
      latest_pieces_(nodes_) {
  drafts_.crosses_groups = options.crosses_groups;
  const graph::Program& program = uses.program;
  for (auto buffer = static_cast<int>(program.input_count());
       buffer < std::ssize(program.signature.tensors); ++buffer) {
    const TensorView& tensor = program.signature.tensors[static_cast<std::size_t>(buffer)];
    const bool has_detour = std::ranges::count(options.detours, buffer) > 0;
    outputs_.push_back(has_detour ? uses.add_buffer(tensor.dtype, tensor.shape)
                                  : uses.whole(buffer));
  }
  if (is_one_kernel_ && nodes_[program.outputs.front()].op != Op::scatter) {
    start_one_kernel(*program.signature.domain);
  } else {
    for (std::size_t i = 0; i < outputs_.size(); ++i)
      destinations_[program.outputs[i]].push_back({outputs_[i]});
  }
  for (Id id = nodes_.size(); id-- > 0;) visit(id);
}

void Fuser::start_one_kernel(const Dims& domain) {
  const auto [kernel, position] = uses_.add_kernel(domain, "");
  for (std::size_t i = 0; i < outputs_.size(); ++i) {
    const Dims& shape = uses_.buffers[static_cast<std::size_t>(outputs_[i].buffer)].shape;
    if (element_count(shape) == 0) continue;
    Strided to = outputs_[i];
    for (int axis = 0; axis < shape.size(); ++axis) to.strides[axis] *= shape[axis] > 1 ? 1 : 0;
    drafts_[kernel].stores.push_back(
        {uses_.request(uses_.program.outputs[i], kernel, position, domain), to, position});
  }
}

void Fuser::visit(Id id) {
  const Node& node = nodes_[id];
  std::vector<int>& uses = uses_.of(id);
  std::vector<Destination>& destinations = destinations_[id];
  if (element_count(node.shape) == 0 && !changes_in_place(node)) destinations.clear();
  if (node.op == Op::select) return add_selection(id);
  if (uses.empty() && destinations.empty()) return;
  if (node.op == Op::selected) return parts_[node.operands[0]].push_back(id);
  uses_.drop_repeats(id);
  if (changes_in_place(node)) return add_scatter(id);
  if (store_before_reshape(id)) return;

  std::optional<std::string> reason;
  if (!is_one_kernel_) {
    merge_users(id);
    reason = reason_to_store(id);
  }
  int host = reason || !destinations.empty() ? find_host(id, reason.has_value()) : -1;
  if (reason) {
    Destination& destination = readable_destination(id, *reason);
    for (const int use : uses) {
      if (use == host) continue;
      load(use, destination.to);
      destination.readers.push_back(uses_[use].kernel);
    }
  }
  const bool needs_kernel =
      host < 0 && !destinations.empty() && element_count(node.shape) > 0 && !store_in_pieces(id);
  if (needs_kernel) {
    const auto told = std::ranges::max_element(
        destinations, {}, [](const auto& each) { return !each.reason.empty(); });
    const auto [kernel, position] = uses_.add_kernel(node.shape, told->reason);
    host = uses_.request(id, kernel, position, node.shape);
  }
  if (host >= 0) {
    transpose_afterwards(id);
    store_with(host);
  }
  if (needs_kernel) merge_with_earlier_piece(host);
  for (const int use : uses) {
    if (!uses_[use].is_loaded) expand(use);
  }
}

/// Says whether the two uses are now in one kernel.
bool Fuser::merge_kernels(int use, int partner) {
  const int a = drafts_.find(uses_[partner].kernel);
  const int b = drafts_.find(uses_[use].kernel);
  if (a == b) return true;
  if (!drafts_.may_merge(a, b) || would_lose_tiles(use, partner) || would_lose_tiles(partner, use))
    return false;
  const auto in_a = uses_.digits_of(partner);
  const auto in_b = uses_.digits_of(use);
  const bool may_repeat =
      costs_.follows_reduction(uses_[use].node) || (drafts_[a].puts && drafts_[b].puts);
  return in_a && in_b && drafts_.merge(a, *in_a, b, *in_b, may_repeat);
}

/// Pieces of one shape share a kernel, which saves launches and writes their lines together.
void Fuser::merge_with_earlier_piece(int use) {
  const Id id = uses_[use].node;
  const std::optional<Id> whole = destinations_[id].front().piece_of;
  if (!fuses_ || !whole || costs_.follows_reduction(id)) return;
  const std::optional<int> earlier = std::exchange(latest_pieces_[*whole], use);
  if (earlier && nodes_[uses_[*earlier].node].shape == nodes_[id].shape)
    merge_kernels(use, *earlier);
}

void Fuser::merge_users(Id id) {
  const std::vector<int>& uses = uses_.of(id);
  const Node& node = nodes_[id];
  // Kernels gain from sharing memory, or work, but not from sharing a constant.
  const bool has_elements =
      node.op == Op::input || (!node.operands.empty() && !nodes_.repeated_constant(id));
  if (!fuses_ || uses.size() < 2 || !has_elements) return;

  std::vector<int> partners;
  for (const int use : uses) {
    const bool joined =
        std::ranges::any_of(partners, [&](int partner) { return merge_kernels(use, partner); });
    if (joined || !uses_.digits_of(use)) continue;
    if (partners.size() == max_partners) partners.erase(partners.begin());
    partners.push_back(use);
  }
  uses_.drop_repeats(id);
}

std::optional<std::string> Fuser::reason_to_store(Id id) {
  const Node& node = nodes_[id];
  const std::vector<int>& uses = uses_.of(id);
  if (uses.empty()) return std::nullopt;
  const auto because = [&](std::string_view why) {
    return fmt::format("{} {}", describe(node), why);
  };
  if (const auto why = reason_to_precede(uses.front())) return because(*why);
  if (is_free(nodes_, node)) return std::nullopt;
  if (!fuses_) return because("is stored, since fusion is off");

  int kernels = 0;
  for (int previous = -1; const int use : uses) {
    const Draft& draft = drafts_[uses_[use].kernel];
    kernels += std::exchange(previous, uses_[use].kernel) != uses_[use].kernel ? 1 : 0;
    if (counts_as_operand(node) && draft.is_full())
      return because("is needed by a kernel that is full");
  }
  if (needs_level(node)) {
    const int places = node.op == Op::segment_repeat ? kernels : 1;
    if (std::ssize(uses) > places) return because("is needed in several places");
    if (!std::ranges::all_of(uses, [&](int use) { return adoption_of(use).has_value(); }))
      return because("is needed by a kernel that runs along other axes");
    return std::nullopt;
  }
  if (node.op == Op::concatenate && node.operands.size() > max_chosen_pieces)
    return because("has many pieces");
  const bool is_stored = std::ranges::any_of(destinations_[id], &Destination::is_lasting);
  if (costs_.is_better_stored(id, kernels, static_cast<int>(uses.size()), is_stored)) {
    return because("costs less to store than to compute again");
  }
  if (is_costly_broadcast(uses.front())) return because("is costly, and is broadcast");
  return std::nullopt;
}

bool Fuser::can_host(int use, const std::vector<int>& readers) {
  const Id id = uses_[use].node;
  const int kernel = drafts_.find(uses_[use].kernel);
  const Draft& draft = drafts_[kernel];
  const std::optional<Vars> digits = uses_.digits_of(use);
  if (!digits || draft.is_closed() || draft.is_full() || reason_to_precede(use)) return false;
  const auto comes_first = [&](int reader) {
    return drafts_.find(reader) == kernel || drafts_.runs_before(reader, kernel);
  };
  if (std::ranges::any_of(readers, comes_first)) return false;
  const Vars rest = drafts_.others(kernel, *digits);
  if (nodes_[id].op == Op::segment_repeat && !rest.empty()) return false;
  if (needs_level(nodes_[id])) return adoption_of(use).has_value();

  // A value with fewer elements than the kernel is stored once for each row, or for each group.
  if (!rest.empty()) {
    return costs_.follows_reduction(id) && !is_costly_broadcast(use) &&
           drafts_.with_levels(kernel, {{rest}});
  }
  return digits->empty() || !draft.levels.empty() ||
         digits->back() == loops_.resolve(draft.vars).back();
}

/// A use whose kernel can store the node on its way, or -1.
int Fuser::find_host(Id id, bool others_load) {
  if (!fuses_ || is_one_kernel_) return -1;
  const std::vector<int>& uses = uses_.of(id);
  // The latest request is from the earliest consumer, which the others may well wait for.
  std::vector<int> candidates = uses;
  std::ranges::sort(candidates, std::greater());
  candidates.resize(std::min(candidates.size(), max_partners));
  for (const int candidate : candidates) {
    std::vector<int> readers;
    for (const Destination& destination : destinations_[id]) {
      readers.insert(readers.end(), destination.readers.begin(), destination.readers.end());
    }
    for (const int use : uses) {
      if (others_load && use != candidate) readers.push_back(uses_[use].kernel);
    }
    if (can_host(candidate, readers)) return candidate;
  }
  return -1;
}

Fuser::Destination& Fuser::readable_destination(Id id, const std::string& reason) {
  std::vector<Destination>& destinations = destinations_[id];
  auto found = std::ranges::find_if(destinations, &Destination::is_lasting);
  if (found == destinations.end()) {
    found = destinations.insert(found, {uses_.add_buffer(*nodes_[id].type, nodes_[id].shape)});
    const std::vector<int>& uses = uses_.of(id);
    const Dims strides = !uses.empty() && is_costly_broadcast(uses.front())
                             ? strides_for_reader(uses.front())
                             : natural_strides_[id];
    if (!strides.empty() && !is_packed(*nodes_[id].type)) found->to.strides = strides;
  }
  if (found->reason.empty()) found->reason = reason;
  return *found;
}

void Fuser::store_with(int host) {
  const Use& use = uses_[host];
  Draft& draft = drafts_[use.kernel];
  const Vars rest = drafts_.others(use.kernel, *uses_.digits_of(host));
  if (!rest.empty() && !needs_level(nodes_[use.node]))
    draft.levels = *drafts_.with_levels(use.kernel, {{rest}});
  for (const Destination& destination : destinations_[use.node]) {
    draft.stores.push_back({host, destination.to, use.position});
    ++draft.operands;
    if (draft.reason.empty()) draft.reason = destination.reason;
    for (const int reader : destination.readers) drafts_.order(use.kernel, reader);
  }
}

/// Has each operand of a concatenation stored straight into its part of the result.
bool Fuser::store_in_pieces(Id id) {
  const Node& node = nodes_[id];
  if (node.op != Op::concatenate) return false;
  const auto axis = node.attribute<int>(0);
  const int64_t step = std::abs(destinations_[id].front().to.strides[axis]) *
                       static_cast<int64_t>(size_of(*node.type));
  // Pieces of one shape become one kernel, but others take a launch each. A sliver, such
  // as the padding of long rows, is too small a part to matter.
  const bool fills_sectors = std::ranges::all_of(node.operands, [&](Id piece) {
    const int64_t length = nodes_[piece].shape[axis];
    const bool is_like_first = nodes_[piece].shape == nodes_.operand(node, 0).shape;
    return length * step >= (is_like_first ? sector_bytes : min_piece_bytes) ||
           length * min_sliver_ratio <= node.shape[axis];
  });
  if (node.operands.size() <= max_chosen_pieces &&
      (element_count(node.shape) < min_pieced_elements || !fills_sectors)) {
    return false;
  }
  for (Destination destination : destinations_[id]) {
    if (destination.reason.empty())
      destination.reason = describe(node) + " is written a piece at a time";
    destination.piece_of = id;
    for (const Id piece : node.operands) {
      destinations_[piece].push_back(destination);
      destination.to.offset += nodes_[piece].shape[axis] * destination.to.strides[axis];
    }
  }
  return true;
}

/// Has a scatter or put work in the memory of its reshaped result, and not in a copy.
bool Fuser::store_before_reshape(Id id) {
  const Node& node = nodes_[id];
  if (node.op != Op::reshape || !changes_in_place(nodes_.operand(node, 0))) return false;
  std::erase_if(destinations_[id], [&](Destination destination) {
    const auto memory = reshaped(destination.to, node.shape, nodes_.operand(node, 0).shape);
    if (memory) {
      destination.to = *memory;
      destinations_[node.operands[0]].push_back(std::move(destination));
    }
    return memory.has_value();
  });
  return destinations_[id].empty() && uses_.of(id).empty();
}

/// A scatter or put changes its result's memory in place, after its base has been stored there.
void Fuser::add_scatter(Id id) {
  const Node& node = nodes_[id];
  const std::string reason = describe(node) + " must be whole before it is read";
  std::vector<Destination>& destinations = destinations_[id];
  const bool is_read = !uses_.of(id).empty() || destinations.size() > 1;
  Destination& target = is_read ? readable_destination(id, reason) : destinations.front();
  for (const Destination& other : destinations) {
    if (&other == &target) continue;
    const auto [kernel, position] = uses_.add_kernel(node.shape, other.reason);
    drafts_[kernel].stores.push_back(
        {uses_.request(id, kernel, position, node.shape), other.to, position});
    for (const int reader : other.readers) drafts_.order(kernel, reader);
  }

  const Dims& updates = nodes_.operand(node, 1).shape;
  const auto [kernel, position] = uses_.add_kernel(updates, target.reason);
  for (const int use : uses_.of(id)) {
    load(use, target.to);
    drafts_.order(kernel, uses_[use].kernel);
  }
  for (const int reader : target.readers) drafts_.order(kernel, reader);

  const int own = uses_.add({id, kernel, position});
  Draft& draft = drafts_[kernel];
  draft.scatters = node.op == Op::scatter;
  draft.puts = node.op == Op::put;
  draft.adds_by_atomics = draft.puts && node.attribute<Reducer>(0) == Reducer::sum;
  // A put is laid out as if each index were its own position, and moved from there at run time.
  Strided to = target.to;
  if (int64_t& stride = to.strides[node.attribute<int>(2)]; draft.puts && stride == 0) stride = 1;
  draft.stores.push_back({own, to, position});
  uses_[own].source = to;
  for (const Id operand : std::span(node.operands).subspan(1)) {
    uses_[own].operands.push_back(uses_.request(operand, kernel, position, updates));
  }
  const Node& base = nodes_.operand(node, 0);
  if (base.op == Op::input && base.attributes[0] == target.to.buffer) return;
  destinations_[node.operands[0]].push_back(
      {target.to, describe(node) + " starts from a copy of its base", {kernel}, false});
}

void Fuser::load(int use, const Strided& from) {
  uses_[use].source = from;
  uses_[use].is_loaded = true;
}

}  // namespace kiln::fuse
