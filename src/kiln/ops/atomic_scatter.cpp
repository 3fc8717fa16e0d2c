#include "kiln/ops/atomic_scatter.hpp"

#include "kiln/ops/chunking.hpp"
#include "kiln/ops/declarations.hpp"
#include "kiln/ops/scatter_sinks.hpp"

namespace kiln::ops {
namespace {

constexpr int64_t max_update_width = 8;
constexpr int64_t rounded_by_a_thread = 8;
constexpr int64_t drain_threads = 1024;

std::string drain_kernel() {
  return "kiln::ops::scatter_drain<" + std::to_string(drain_threads) + ">";
}

/// Lays out the updates as one row, and says whether each of its chunks has one index.
bool choose_update_chunks(const ScatterWork& work) {
  Layout& layout = work.layout;
  const std::size_t input = layout.largest(OperandLayout::Role::input);
  layout.along = layout.group(other_axes(layout.shape, {}), input);
  layout.across = layout.group({}, input);

  choose_chunks(layout, work.output_slot(), Edges::none, work.max_slice_width());
  const bool in_slices = !fits_in_bins(work) && work.spec.reducer == Reducer::sum &&
                         layout.width > 1 &&
                         layout.operands[ScatterWork::index_slot].access == Access::same;
  if (!in_slices) choose_chunks(layout, input, Edges::at_the_end, max_update_width);
  return in_slices;
}

Request request_with(const Sinks& sinks, const ScatterWork& work, DType destination) {
  Request request = request_for("scatter_atomic", work.layout.formula,
                                {{"formula", work.formula()},
                                 {"combining", "Combining::" + sinks.combining},
                                 {"threads", sinks.threads},
                                 {"least_resident", sinks.least_resident},
                                 {"width", work.layout.width},
                                 {"unroll", sinks.unroll},
                                 {"slots", sinks.slots},
                                 {"queue_count", sinks.queues},
                                 {"queue_depth", sinks.queue_depth},
                                 {"is_dense", work.span() == element_count(work.output.shape)},
                                 {"destination", destination}});
  request.kernels = {"kiln::ops::scatter_round"};
  if (sinks.queue_depth > 0) request.kernels.push_back(drain_kernel());
  return request;
}

}  // namespace

Plan plan_atomic(const ScatterWork& work, bool through_floats) {
  const DType destination = through_floats ? DType::f32 : work.output.dtype;
  const Sinks sinks = choose_sinks(work, choose_update_chunks(work), destination);
  const Request request = request_with(sinks, work, destination);
  const int64_t span = work.span();
  const int64_t batches = sinks.batches(work.layout);
  const int64_t blocks = divide_up(batches, sinks.rounds);
  const int64_t most_lines = batches + blocks;
  const int64_t part_size = divide_up(span, sinks.queues);

  Plan plan{.schedule = "atomics, " + sinks.combining + (through_floats ? ", through f32" : ""),
            .layout = work.layout.words()};
  const Stage::Argument layout = Stage::Argument::layout();
  const Stage::Argument image = plan.reserve(through_floats ? span * 4 : 0);
  const Stage::Argument lines = plan.reserve(sinks.queue_depth > 0 ? 4 : 0);
  plan.zeroed_bytes = plan.workspace_bytes;
  // A block's shared memory is one line of every queue.
  const Stage::Argument entries =
      plan.reserve(sinks.queue_depth > 0 ? most_lines * sinks.shared_bytes : 0);

  plan.add({request,
            {.grid = {blocks, sinks.windows},
             .block = sinks.threads,
             .shared_bytes = static_cast<std::size_t>(sinks.shared_bytes)},
            {layout, image, span, work.lowest(), work.output.shape[work.axis],
             work.output.strides[work.axis], sinks.rounds, divide_up(span, sinks.windows), lines,
             entries, most_lines, part_size}});
  if (sinks.queue_depth > 0) {
    plan.add({request,
              {.grid = divide_up(span, part_size),
               .block = drain_threads,
               .shared_bytes = static_cast<std::size_t>(part_size * work.wide_bytes())},
              {layout, image, span, work.lowest(), lines, entries, most_lines, part_size},
              drain_kernel()});
  }
  if (through_floats && span > 0) {
    plan.add(
        {request,
         {.grid = divide_up(span, sinks.threads * rounded_by_a_thread), .block = sinks.threads},
         {layout, image, span, work.lowest()},
         "kiln::ops::scatter_round"});
  }
  return plan;
}

}  // namespace kiln::ops
