#include "kiln/ops/scatter.hpp"

#include "kiln/core/fail.hpp"
#include "kiln/ops/atomic_scatter.hpp"
#include "kiln/ops/declarations.hpp"
#include "kiln/ops/grouped_scatter.hpp"
#include "kiln/ops/planner.hpp"
#include "kiln/ops/reducer_facts.hpp"
#include "kiln/ops/scatter_sinks.hpp"

namespace kiln::ops {
namespace {

/// Sorting the indices pays once each has a slice this long, and there is this much to do.
constexpr int64_t least_grouped_slice = 32;
constexpr int64_t least_grouped_updates = 1 << 22;

/// An f32 image of the output costs time for each of its elements, so it may not dwarf the updates.
constexpr int64_t image_elements_for_each_update = 16;
constexpr int64_t negligible_image = 1 << 16;

Formula formula_of(const ScatterSpec& spec) {
  std::vector<std::string> inputs = spec.inputs;
  inputs.insert(inputs.begin(), spec.index);
  return Formula::of(spec, inputs, {"output"});
}

/// An index with one axis, turned to lie along `axis` of the output.
TensorView along_axis(const TensorView& index, int axis, int rank) {
  if (index.rank() != 1) return index;
  TensorView turned = index;
  for (int later = axis + 1; later < rank; ++later) {
    turned.shape.push_back(1);
    turned.strides.push_back(0);
  }
  return turned;
}

/// The shape to which the inputs broadcast, with the output's sizes for the axes that they lack.
/// Off the indexed axis, whole slices must match the output, and single updates may cover just a
/// corner of it.
Dims shape_of_updates(const Formula& formula, const Call& call, int axis, bool picks_slices) {
  const TensorView& output = call.outputs.front();
  const Dims given = broadcast_inputs(formula, call);
  const int missing = output.rank() - given.size();
  Dims shape;
  bool fits = missing >= 0;
  for (int each = 0; fits && each < output.rank(); ++each) {
    const int64_t absent = each == axis ? 1 : output.shape[each];
    shape.push_back(each < missing ? absent : given[each - missing]);
    if (each == axis) continue;
    if (picks_slices && shape[each] == 1) shape[each] = output.shape[each];
    fits = picks_slices ? shape[each] == output.shape[each] : shape[each] <= output.shape[each];
  }
  if (!fits) {
    fail("updates of the shape {} do not fit the output {} on the axes other than {}",
         to_string(given), to_string(output), axis);
  }
  return shape;
}

class ScatterPlanner final : public Planner {
 public:
  explicit ScatterPlanner(ScatterSpec spec) : Planner(formula_of(spec)), spec_(std::move(spec)) {
    formula().check_names();
    if (spec_.reducer != Reducer::sum && spec_.reducer != Reducer::min &&
        spec_.reducer != Reducer::max) {
      fail("a scatter combines by sum, min or max, not by {}", facts_of(spec_.reducer).name);
    }
    if (spec_.value.empty() && !spec_.inputs.empty()) spec_.value = spec_.inputs.front();
    expression(spec_.value, "value");  // refuses an empty one
  }

  Plan plan(const Call& given, const Target& target) const override {
    const TensorView& output = given.outputs.front();
    const int axis = normalize_axis(spec_.axis, output.shape);
    std::vector<TensorView> inputs(given.inputs.begin(), given.inputs.end());
    TensorView& index = inputs.front();
    if (is_float(index.dtype) || index.dtype == DType::boolean) {
      fail("'{}' is {}, but indices must be integers such as i32 or i64", spec_.index,
           to_string(index));
    }
    const bool picks_slices = index.rank() == 1 && output.rank() > 1;
    index = along_axis(index, axis, output.rank());
    const Call call{inputs, given.outputs, given.scalars};

    TensorView reached = output;
    reached.shape = shape_of_updates(formula(), call, axis, picks_slices);
    reached.strides[axis] = 0;
    if (element_count(reached.shape) == 0) return {.schedule = "empty"};
    Layout layout(formula(), call, reached.shape, {reached});
    return choose({layout, target, spec_, output, axis});
  }

  bool may_overwrite(const Call& /*call*/, std::size_t /*input*/) const override { return false; }
  bool checks_indices() const override { return true; }
  AnySpec spec() const override { return spec_; }

 private:
  Plan choose(const ScatterWork& work) const {
    const bool order_matters = spec_.reducer == Reducer::sum && is_float(work.output.dtype);
    if (order_matters && spec_.accumulation == Accumulation::deterministic) {
      return plan_grouped(work);
    }
    if (order_matters && spec_.accumulation == Accumulation::native) {
      return plan_atomic(work, false);
    }

    const int64_t updates = element_count(work.layout.shape);
    const int64_t slice = work.layout.group(work.slice_axes(), std::nullopt).count();
    if (slice >= least_grouped_slice && updates >= least_grouped_updates && !fits_in_bins(work)) {
      return plan_grouped(work);
    }
    if (!order_matters || !is_small_float(work.output.dtype)) return plan_atomic(work, false);
    const bool is_sparse =
        work.span() > negligible_image && work.span() / image_elements_for_each_update > updates;
    return is_sparse ? plan_grouped(work) : plan_atomic(work, true);
  }

  ScatterSpec spec_;
};

}  // namespace

std::shared_ptr<const Planner> make_planner(ScatterSpec spec) {
  return std::make_shared<const ScatterPlanner>(std::move(spec));
}

}  // namespace kiln::ops

kiln::Scatter::Scatter(const Jit& jit, ScatterSpec spec)
    : Generator(jit, ops::make_planner(std::move(spec))) {}
