#include "kiln/schedule/layout.hpp"

#include <bit>
#include <cstdlib>
#include <limits>

#include "kiln/schedule/schedule.hpp"

namespace kiln::schedule {
namespace {

/// Positions run past the end by at most a grid of unrolled chunks before a loop stops.
constexpr int64_t largest_narrow_index = (int64_t{1} << 31) - (int64_t{1} << 27);

bool continues(const Axis& inner, const Axis& outer) {
  return inner.size > 0 &&
         std::ranges::equal(inner.strides, outer.strides,
                            [&](int64_t a, int64_t b) { return a * inner.size == b; });
}

}  // namespace

int64_t coarseness(int64_t stride) {
  return stride != 0 ? std::abs(stride) : std::numeric_limits<int64_t>::max();
}

int64_t power_of_two_from(int64_t n) {
  return static_cast<int64_t>(std::bit_ceil(static_cast<std::uint64_t>(n)));
}

int bits_for(int64_t count) {
  return std::countr_zero(static_cast<std::uint64_t>(power_of_two_from(count)));
}

int64_t AxisGroup::count() const {
  int64_t count = 1;
  for (const Axis& axis : axes) count *= axis.size;
  return count;
}

Step AxisGroup::step_of(std::size_t slot) const {
  bool fixed = true;
  bool dense = true;
  int64_t position = 1;
  for (const Axis& axis : axes) {
    fixed &= axis.strides[slot] == 0;
    dense &= axis.strides[slot] == position;
    position *= axis.size;
  }
  if (fixed) return Step::none;
  return dense ? Step::unit : Step::any;
}

std::pair<std::size_t, int64_t> AxisGroup::run_of(std::size_t slot) const {
  std::size_t count = 1;
  int64_t length = axes.front().size;
  while (count < axes.size() && axes[count].strides[slot] == axes.front().strides[slot] * length)
    length *= axes[count++].size;
  return {count, length};
}

bool AxisGroup::is_finer_than(const AxisGroup& other, std::size_t slot) const {
  const auto finest = [&](const AxisGroup& group) {
    int64_t least = coarseness(0);
    for (const Axis& axis : group.axes) least = std::min(least, coarseness(axis.strides[slot]));
    return least;
  };
  return finest(*this) < finest(other);
}

Layout::Layout(const Region& region)
    : access(region.operands.size(), Access::packed),
      region_(&region),
      elements_(region.count()),
      distinct_(region.distinct_elements()) {}

AxisGroup Layout::group(std::vector<int> axes, std::optional<std::size_t> order_by) const {
  std::ranges::reverse(axes);
  if (order_by) {
    std::ranges::stable_sort(axes, {}, [&](int axis) {
      const bool is_outside_group = std::ranges::count(region_->group, axis) == 0;
      return std::pair(is_outside_group,
                       coarseness(operand(*order_by).strides[static_cast<std::size_t>(axis)]));
    });
  }

  AxisGroup group;
  for (const auto index : axes) {
    Axis axis{.size = region_->count({index}), .strides = {}};
    axis.strides.reserve(slots());
    for (const Operand& each : region_->operands) {
      axis.strides.push_back(each.strides[static_cast<std::size_t>(index)]);
    }
    if (!group.axes.empty() && continues(group.axes.back(), axis)) {
      group.axes.back().size *= axis.size;
    } else {
      group.axes.push_back(std::move(axis));
    }
  }
  if (group.axes.empty()) group.axes.push_back({1, std::vector<int64_t>(slots())});
  return group;
}

std::size_t Layout::largest(Role role) const {
  const auto rank = [&](std::size_t slot) {
    return std::pair(operand(slot).role == role ? distinct_[slot] : -1,
                     operand(slot).element_bytes());
  };
  std::size_t best = 0;
  for (std::size_t slot = 1; slot < slots(); ++slot) {
    if (rank(slot) > rank(best)) best = slot;
  }
  return best;
}

int64_t Layout::large_inputs() const {
  int64_t count = 0;
  for (std::size_t slot = 0; slot < slots(); ++slot) count += is_large_input(slot) ? 1 : 0;
  return count;
}

int64_t Layout::bytes_in_a_chunk() const {
  int64_t bytes = 0;
  for (std::size_t slot = 0; slot < slots(); ++slot) {
    if (is_large_input(slot)) bytes += width * operand(slot).element_bytes();
  }
  return std::max<int64_t>(bytes, 1);
}

/// In elements, past a multiple of 16 bytes.
int64_t Layout::phase_of(std::size_t slot) const {
  const Operand& own = operand(slot);
  if (own.tensor == nullptr) return own.offset;
  return reinterpret_cast<int64_t>(own.tensor->data) % vector_bytes * 8 /
             bits_of(own.tensor->dtype) +
         own.offset;
}

bool Layout::is_aligned(std::size_t slot, std::span<const Axis> axes, int64_t unit) const {
  return phase_of(slot) % unit == 0 && operand(slot).gather_stride % unit == 0 &&
         std::ranges::all_of(axes,
                             [&](const Axis& axis) { return axis.strides[slot] % unit == 0; });
}

/// Whether the operand is aligned wherever the lead is, or at the start of each row if there is
/// none.
bool Layout::chunks_are_aligned(std::size_t slot, int64_t unit) const {
  if (lead) {
    return (phase_of(slot) - phase_of(*lead)) % unit == 0 &&
           operand(slot).gather_stride % unit == 0 &&
           std::ranges::all_of(across.axes, [&](const Axis& axis) {
             return (axis.strides[slot] - axis.strides[*lead]) % unit == 0;
           });
  }
  return is_aligned(slot, across.axes, unit) &&
         (along.step_of(slot) == Step::unit ||
          is_aligned(slot, std::span(along.axes).subspan(along.run_of(slot).first), unit));
}

Access Layout::access_of(std::size_t slot) const {
  const Axis& inner = along.axes.front();
  if (interleaving_of(slot)) return Access::interleaved;
  if (width == 1) return Access::packed;
  if (along.step_of(slot) == Step::any && along.rank() > 1 &&
      along.run_of(slot).second % width != 0) {
    if (inner.size < width) return Access::scattered;
    return inner.strides[slot] == 0 ? Access::two_elements : Access::two_runs;
  }
  if (inner.strides[slot] == 0) return Access::same;
  if (inner.strides[slot] != 1) return Access::strided;
  const Operand& own = operand(slot);
  const int64_t unit =
      own.is_in_memory() ? std::min(width, vector_bytes / own.element_bytes()) : width;
  return chunks_are_aligned(slot, unit) ? Access::packed : Access::consecutive;
}

int64_t Layout::register_bytes(const AxisGroup& steps) const {
  const graph::Body& body = region().body;
  int64_t bytes = 0;
  for (const Id id : body.needed()) {
    const Node& node = body.nodes[id];
    if (node.op != Op::load && node.op != Op::inside) continue;
    const auto slot = node.attribute<std::size_t>(0);
    const Operand& own = operand(slot);
    if (node.operands.empty() && steps.step_of(slot) == Step::none) continue;
    if (node.op == Op::inside || (is_uniform(slot) && own.gather_stride == 0)) {
      bytes += 4;
    } else {
      // An element that is loaded by itself takes a whole register.
      const bool is_vector = access[slot] <= Access::consecutive;
      bytes += width * std::max<int64_t>(own.element_bytes(), is_vector ? 1 : 4);
    }
  }
  return bytes;
}

void Layout::choose_chunks(std::size_t main, Edges edges, int64_t max_width, int64_t min_width) {
  int64_t widest = operand(main).element_bytes();
  for (std::size_t slot = 0; slot < slots(); ++slot) {
    const int64_t stride = along.axes.front().strides[slot];
    const bool fills_gaps = may_interleave && stride > 1 && stride <= vector_bytes;
    if (is_large(slot))
      widest = std::max(widest, operand(slot).element_bytes() *
                                    (fills_gaps ? power_of_two_from(stride + 1) / 2 : 1));
  }
  const auto fits = [&](std::optional<std::size_t> leader) {
    lead = leader;
    const Access how = access_of(main);
    return (how == Access::packed || how == Access::interleaved) &&
           (edges != Edges::none || !has_edges());
  };
  width = std::max(std::min(max_width, chunk_bytes / widest), min_width);
  const bool may_lead =
      edges == Edges::allowed && along.rank() == 1 && operand(main).is_in_memory();
  while (width > min_width && !fits(std::nullopt) && !(may_lead && fits(main))) width /= 2;
  if (width == min_width) lead.reset();
  for (std::size_t slot = 0; slot < slots(); ++slot) access[slot] = access_of(slot);
}

bool Layout::is_uniform(std::size_t slot) const {
  if (along.step_of(slot) == Step::none || access[slot] == Access::same) return true;
  const std::optional<int64_t> limit = operand(slot).limit;
  return limit && access[slot] == Access::packed && *limit % width == 0;
}

bool Layout::has_single_loads() const {
  const graph::Nodes& nodes = region_->body.nodes;
  const ByNode<bool> is_same = uniform_nodes(nodes, *this, false);
  for (Id id = 0; id < nodes.size(); ++id) {
    const Node& node = nodes[id];
    if (node.op != Op::load || !is_large(node.attribute<std::size_t>(0)) || is_same[id]) continue;
    const Access how = access[node.attribute<std::size_t>(0)];
    const bool is_masked = !node.operands.empty() && !is_same[node.operands[0]];
    if (!node.operands.empty() && !is_same[node.operands[1]]) return true;
    if (how == Access::consecutive ? is_masked
                                   : how != Access::packed && how != Access::interleaved)
      return true;
  }
  return false;
}

std::uint32_t Layout::always_inside(std::size_t slot) const {
  const Axis& inner = along.axes.front();
  const auto moves = [&](const Axis& axis) { return axis.strides[slot] != 0; };
  if (has_edges() || inner.size % width != 0 || std::ranges::any_of(across.axes, moves) ||
      std::ranges::any_of(std::span(along.axes).subspan(1), moves)) {
    return 0;
  }
  const auto passes = [&](int64_t position) {
    const int64_t value = operand(slot).offset + position * inner.strides[slot];
    return value >= 0 && value < *operand(slot).limit;
  };
  std::uint32_t bits = 0;
  for (int64_t j = 0; j < width; ++j)
    bits |= passes(j) && passes(inner.size - width + j) ? 1U << j : 0;
  return bits;
}

void Layout::treat_one_row_as_many() {
  if (across.count() != 1) return;
  constexpr int64_t any_aligned_stride = 16;
  int rank = 0;
  for (const Operand& each : region_->operands) {
    if (each.role == Role::input) rank = std::max(rank, each.tensor->rank());
  }
  for (std::size_t slot = 0; slot < slots(); ++slot) {
    const Operand& own = operand(slot);
    if (!own.is_in_memory() || (own.role == Role::input && own.tensor->rank() < rank)) continue;
    across.axes.front().strides[slot] = along.step_of(slot) == Step::none ? 1 : any_aligned_stride;
  }
}

bool Layout::needs_wide_index() const {
  int64_t largest = std::max({elements_, along.count(), across.count()});
  for (const Operand& each : region_->operands) {
    // Guarded loads and coordinates reach past any tensor.
    int64_t reach =
        each.role == Role::coordinate ? std::abs(each.offset) + each.limit.value_or(0) : 0;
    for (std::size_t axis = 0; axis < each.strides.size(); ++axis) {
      reach += std::abs(each.strides[axis]) * std::max<int64_t>(region_->shape[axis] - 1, 0);
    }
    largest = std::max({largest, reach, each.tensor != nullptr ? Extent(*each.tensor).size() : 0});
  }
  return largest > largest_narrow_index;
}

}  // namespace kiln::schedule
