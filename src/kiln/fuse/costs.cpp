#include "kiln/fuse/costs.hpp"

namespace kiln::fuse {
namespace {

constexpr std::size_t max_sources = 6;

/// A source this many times smaller than a node, such as a weight, costs nothing to read again.
constexpr int64_t negligible_ratio = 64;

/// About what a multiprocessor can do in the time that it takes to store and load a float.
constexpr int max_repeated_work = 64;

/// These read or write many elements for one, so they are never simply computed again.
bool is_collective(Op op) {
  return op == Op::reduce || op == Op::scan || op == Op::scatter || op == Op::put ||
         op == Op::segment_reduce || op == Op::selected;
}

int own_work(const graph::Nodes& nodes, const Node& node) {
  if (is_free(nodes, node)) return 0;
  if (node.op == Op::concatenate) return static_cast<int>(node.operands.size());
  return node.op == Op::lookup || node.op == Op::pad ? 4 : graph::operation_of(node.op).cost;
}

}  // namespace

bool is_free(const graph::Nodes& nodes, const Node& node) {
  if (node.op == Op::convert) {
    const graph::Type from = nodes.operand(node, 0).type;
    return from && size_of(*from) <= size_of(*node.type);
  }
  return node.operands.empty() || node.op == Op::view || node.op == Op::reshape ||
         node.op == Op::tuple;
}

Costs::Costs(const graph::Program& program) : nodes_(program.nodes), estimates_(nodes_) {
  const std::vector<bool> is_needed = nodes_.reachable_from(program.outputs);
  ByNode<int> users(nodes_);
  for (Id id = 0; id < nodes_.size(); ++id) {
    if (!is_needed[static_cast<std::size_t>(id)]) continue;
    const std::vector<Id>& operands = nodes_[id].operands;
    for (std::size_t i = 0; i < operands.size(); ++i) {
      if (i == 0 || operands[i] != operands[i - 1]) ++users[operands[i]];
    }
  }

  for (Id id = 0; id < nodes_.size(); ++id) {
    const Node& node = nodes_[id];
    Estimate& estimate = estimates_[id];
    if (node.op == Op::input || node.op == Op::lookup || is_collective(node.op))
      estimate.sources = {id};
    estimate.follows_reduction = node.op == Op::reduce || node.op == Op::segment_reduce;
    if (is_collective(node.op) || !is_needed[static_cast<std::size_t>(id)]) continue;
    estimate.work = own_work(nodes_, node);
    for (const Id operand : std::span(node.operands).subspan(node.op == Op::lookup ? 1 : 0)) {
      include(id, operand, users[operand]);
    }
  }
  trace_back(program, is_needed);
}

void Costs::trace_back(const graph::Program& program, const std::vector<bool>& is_needed) {
  for (const Id id : program.outputs) estimates_[id].feeds_later_output = follows_reduction(id);
  for (Id id = nodes_.size(); id-- > 0;) {
    if (!is_needed[static_cast<std::size_t>(id)]) continue;
    const bool passes_on = !is_collective(nodes_[id].op);
    for (const Id operand : nodes_[id].operands) {
      Estimate& earlier = estimates_[operand];
      earlier.feeds_reduction |=
          passes_on ? estimates_[id].feeds_reduction : nodes_[id].op == Op::reduce;
      earlier.feeds_later_output |= passes_on && estimates_[id].feeds_later_output;
    }
  }
}

void Costs::include(Id id, Id operand, int users) {
  Estimate& estimate = estimates_[id];
  const Estimate& other = estimates_[operand];
  estimate.follows_reduction |= other.follows_reduction;
  // If this node is computed twice then so is its operand, unless that is likely to be stored.
  const bool is_source =
      users > 1 && !is_free(nodes_, nodes_[operand]) && is_better_stored(operand, 2, 2, false);
  for (const Id source : is_source ? std::span<const Id>(&operand, 1) : other.sources) {
    if (std::ranges::count(estimate.sources, source) > 0 ||
        element_count(nodes_[source].shape) <= element_count(nodes_[id].shape) / negligible_ratio)
      continue;
    estimate.has_many |= estimate.sources.size() == max_sources;
    if (!estimate.has_many) estimate.sources.push_back(source);
  }
  if (is_source) return;
  estimate.has_many |= other.has_many;
  estimate.work = std::min(estimate.work + other.work, 1 << 16);
}

double Costs::bytes_of(Id id, double most_elements) const {
  const Node& node = nodes_[id];
  return std::min(static_cast<double>(element_count(node.shape)), most_elements) *
         static_cast<double>(size_of(node.type.value_or(DType::f64)));
}

bool Costs::is_better_stored(Id id, int kernels, int uses, bool is_stored_anyway) const {
  const Estimate& estimate = estimates_[id];
  if (int64_t{estimate.work} * (uses - 1) > max_repeated_work) return true;
  if (kernels < 2) return false;
  const auto elements = static_cast<double>(element_count(nodes_[id].shape));
  double source_bytes = 0;
  for (const Id source : estimate.sources) source_bytes += bytes_of(source, elements);
  // One kernel computes it either way. Each of the others reads the sources, or else the node.
  const int moves = is_stored_anyway ? kernels - 1 : kernels;
  return estimate.has_many || (kernels - 1) * source_bytes > moves * bytes_of(id, elements);
}

}  // namespace kiln::fuse
