#include "kiln/schedule/read_ahead.hpp"

#include <map>
#include <ranges>

namespace kiln::schedule {
namespace {

/// Within this many bytes, the order in which a tensor is read does not matter.
constexpr int max_disorder = 2 << 20;
constexpr int64_t max_step_bytes = 256 << 10;

/// Even a value for each row is worth it: its miss would hold up the whole row.
constexpr int64_t min_stream_bytes = 16 << 10;

double bytes_of(int64_t elements, const Operand& operand) {
  return static_cast<double>(elements) * bits_of(operand.tensor->dtype) / 8;
}

/// Whether the blocks go through the operand's tensor from its start to its end.
bool is_read_in_order(const Scheduled& scheduled, std::size_t slot) {
  const Layout& layout = scheduled.layout;
  std::vector<Axis> axes = (scheduled.read_ahead.goes_along ? layout.across : layout.along).axes;
  const AxisGroup& outer = scheduled.read_ahead.goes_along ? layout.along : layout.across;
  axes.insert(axes.end(), outer.axes.begin(), outer.axes.end());

  int64_t span = Extent(*layout.operand(slot).tensor).size();
  for (const Axis& axis : axes | std::views::reverse) {
    if (axis.size == 1) continue;
    // Padding makes an axis a little longer than its tensor's.
    const int64_t reach = axis.strides[slot] * axis.size;
    if (std::abs(reach - span) > std::min<int64_t>(span, max_disorder) / 8) return false;
    span = axis.strides[slot];
    if (bytes_of(span, layout.operand(slot)) <= max_disorder) break;
  }
  return true;
}

/// Each of a warp's stores then fills only parts of sectors.
bool has_split_stores(const Layout& layout) {
  return std::ranges::any_of(layout.region().stores, [&](std::size_t slot) {
    return layout.access[slot] == Access::interleaved &&
           layout.interleaving_of(slot)->stride % 2 != 0;
  });
}

}  // namespace

void plan_read_ahead(Scheduled& scheduled, const Machine& machine, const Preference& preference) {
  ReadAhead& plan = scheduled.read_ahead;
  if (plan.steps == 0) return;

  // Several operands may be one tensor, as a window's taps are.
  struct Input {
    std::size_t slot;
    int64_t used = 0;
  };
  const Layout& layout = scheduled.layout;
  std::map<int, Input> inputs;
  double written = 0;
  for (std::size_t slot = 0; slot < layout.slots(); ++slot) {
    const Operand& own = layout.operand(slot);
    if (own.role == Role::output) written += bytes_of(layout.distinct_elements(slot), own);
    if (own.role == Role::input)
      inputs.try_emplace(own.buffer, Input{slot}).first->second.used +=
          layout.distinct_elements(slot);
  }

  double read = 0;
  for (const auto& [buffer, input] : inputs) {
    const Operand& own = layout.operand(input.slot);
    const int64_t span = Extent(*own.tensor).size();
    const auto bytes = static_cast<int64_t>(bytes_of(span, own));
    read += bytes_of(std::min(input.used, span), own);
    if (input.used >= span - span / 8 && bytes >= min_stream_bytes &&
        bytes / plan.steps <= max_step_bytes && is_read_in_order(scheduled, input.slot)) {
      plan.streams.push_back({input.slot, bytes});
    }
  }
  std::ranges::stable_sort(plan.streams, std::greater(), &ReadAhead::Stream::bytes);
  plan.streams.resize(std::min<std::size_t>(plan.streams.size(), ops::ReadAhead::max_streams));

  // It is work for the cache. That slows a kernel which the cache limits, and one that mostly reads
  // keeps memory busy by itself.
  plan.gains |= read <= 1.5 * written && !has_split_stores(layout);
  const auto total = static_cast<int64_t>(read);
  const int64_t percent = !plan.streams.empty() && total > machine.cache_bytes
                              ? preference.pick("read_ahead_percent", plan.gains ? plan.percent : 0,
                                                {0, 15, 30, 45, 60})
                              : 0;
  if (percent == 0) return plan.streams.clear();
  plan.steps_ahead =
      divide_up(machine.bytes_in_flight * percent / 100, divide_up(total, plan.steps));
}

}  // namespace kiln::schedule
