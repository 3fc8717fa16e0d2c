#include "kiln/ops/chunking.hpp"

#include <cstdlib>
#include <limits>

namespace kiln::ops {
namespace {

/// In elements, past a multiple of 16 bytes.
int64_t phase_of(const OperandLayout& operand) {
  return reinterpret_cast<int64_t>(operand.view.data) % vector_bytes / operand.element_bytes();
}

/// Whether the operand is aligned wherever the lead is, or at the start of each row if there is
/// none.
bool chunks_are_aligned(const Layout& layout, std::size_t slot) {
  const OperandLayout& operand = layout.operands[slot];
  const int64_t unit = std::min<int64_t>(layout.width, vector_bytes / operand.element_bytes());
  if (layout.lead) {
    const std::size_t lead = *layout.lead;
    return (phase_of(operand) - phase_of(layout.operands[lead])) % unit == 0 &&
           std::ranges::all_of(layout.across.axes, [&](const Axis& axis) {
             return (axis.strides[slot] - axis.strides[lead]) % unit == 0;
           });
  }
  return is_aligned(layout, slot, layout.across.axes, unit) &&
         (layout.along.step_of(slot) == Step::unit ||
          is_aligned(layout, slot, std::span(layout.along.axes).subspan(1), unit));
}

Access access_of(const Layout& layout, std::size_t slot) {
  const Axis& inner = layout.along.axes.front();
  const Step step = layout.along.step_of(slot);
  if (layout.width == 1) return Access::packed;
  if (step == Step::any && layout.along.rank() > 1 && inner.size % layout.width != 0) {
    if (inner.size < layout.width) return Access::scattered;
    return inner.strides[slot] == 0 ? Access::two_elements : Access::two_runs;
  }
  if (inner.strides[slot] == 0) return Access::same;
  if (inner.strides[slot] != 1) return Access::strided;
  return chunks_are_aligned(layout, slot) ? Access::packed : Access::consecutive;
}

int64_t finest_stride(const AxisGroup& group, std::size_t slot) {
  int64_t finest = std::numeric_limits<int64_t>::max();
  for (const Axis& axis : group.axes) {
    if (axis.strides[slot] != 0) finest = std::min(finest, std::abs(axis.strides[slot]));
  }
  return finest;
}

}  // namespace

bool is_aligned(const Layout& layout, std::size_t slot, std::span<const Axis> axes, int64_t width) {
  return phase_of(layout.operands[slot]) % width == 0 &&
         std::ranges::all_of(axes,
                             [&](const Axis& axis) { return axis.strides[slot] % width == 0; });
}

bool is_finer(const AxisGroup& a, const AxisGroup& b, std::size_t slot) {
  return finest_stride(a, slot) < finest_stride(b, slot);
}

bool has_edges(const Layout& layout) {
  return layout.lead.has_value() || layout.along.count() % layout.width != 0;
}

void choose_chunks(Layout& layout, std::size_t main, Edges edges, int64_t max_width) {
  // By the widest element: a thread that moved more than a vector of it would use half of each
  // sector.
  int64_t widest = layout.operands[main].element_bytes();
  for (std::size_t slot = 0; slot < layout.operands.size(); ++slot) {
    if (layout.is_large(slot)) widest = std::max(widest, layout.operands[slot].element_bytes());
  }
  const auto fits = [&](std::optional<std::size_t> lead) {
    layout.lead = lead;
    return access_of(layout, main) == Access::packed &&
           (edges != Edges::none || !has_edges(layout));
  };
  layout.width = static_cast<int>(std::min(max_width, vector_bytes / widest));
  const bool may_lead = edges == Edges::allowed && layout.along.rank() == 1;
  while (!fits(std::nullopt) && !(may_lead && fits(main))) layout.width /= 2;
  for (std::size_t slot = 0; slot < layout.operands.size(); ++slot) {
    layout.operands[slot].access = access_of(layout, slot);
  }
}

}  // namespace kiln::ops
