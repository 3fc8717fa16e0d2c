#include "kiln/ops/reduction.hpp"

#include "kiln/core/fail.hpp"
#include "kiln/ops/chunking.hpp"
#include "kiln/ops/declarations.hpp"
#include "kiln/ops/held_rows.hpp"
#include "kiln/ops/passes.hpp"
#include "kiln/ops/planner.hpp"
#include "kiln/ops/rewriting.hpp"
#include "kiln/ops/streamed_rows.hpp"

namespace kiln::ops {
namespace {

using Role = OperandLayout::Role;

/// In a shorter row, the single elements at its ends would be most of the work.
constexpr int64_t least_row_with_edges = 48;

/// A column's states are in registers, as many times as a chunk is wide.
constexpr int64_t max_column_width = 8;

std::vector<int> reduced_axes(const std::vector<int>& given, const Dims& shape) {
  if (given.empty()) return other_axes(shape, {});
  std::vector<int> axes;
  for (const int axis : given) {
    axes.push_back(normalize_axis(axis, shape));
    if (std::ranges::count(axes, axes.back()) > 1) {
      fail("the axis {} is reduced twice", axes.back());
    }
  }
  return axes;
}

/// The output with as many axes as the whole shape.
TensorView with_all_axes(const std::string& name, const TensorView& output, const Dims& shape,
                         const std::vector<int>& reduced) {
  Dims kept;
  Dims with_ones = shape;
  for (const int axis : reduced) with_ones[axis] = 1;
  for (const int axis : other_axes(shape, reduced)) kept.push_back(shape[axis]);
  if (output.shape == shape || output.shape == with_ones) return output;
  if (output.shape != kept) {
    fail(
        "the output '{}' is {}, but must have the shape {} for each element, or {} or {} for each "
        "row",
        name, to_string(output), to_string(shape), to_string(kept), to_string(with_ones));
  }
  Dims strides = with_ones;
  for (int own = 0; const int axis : other_axes(shape, reduced)) {
    strides[axis] = output.strides[own++];
  }
  return {output.data, output.dtype, with_ones, strides};
}

/// The tensor whose order in memory the kernel follows: an input, unless they are all broadcasts
/// and an output is not, as when the values come from a table.
std::size_t leading_tensor(const Layout& layout) {
  const std::size_t input = layout.largest(Role::input);
  const std::size_t output = layout.largest(Role::output);
  return !layout.is_large(input) && layout.is_large(output) ? output : input;
}

class ReductionPlanner final : public Planner {
 public:
  explicit ReductionPlanner(ReductionSpec spec)
      : Planner(checked_formula(spec)),
        spec_(std::move(spec)),
        fused_(with_row_divisors(spec_), Fuse::yes),
        apart_(with_centred_variances(with_row_divisors(spec_)), Fuse::no) {}

  Plan plan(const Call& call, const Target& target) const override {
    const Dims shape = broadcast_inputs(formula(), call);
    const std::vector<int> axes = reduced_axes(spec_.axes, shape);
    std::vector<TensorView> outputs;
    outputs.reserve(call.outputs.size());
    for (const TensorView& output : call.outputs) {
      outputs.push_back(with_all_axes(spec_.outputs[outputs.size()], output, shape, axes));
    }

    Layout layout(formula(), call, shape, outputs);
    const std::size_t input = leading_tensor(layout);
    // An arg-max counts positions in row-major order.
    const bool may_reorder = !uses({Reducer::arg_min, Reducer::arg_max});
    layout.along = layout.group(axes, may_reorder ? std::optional(input) : std::nullopt);
    layout.across = layout.group(other_axes(shape, axes), input);
    const auto is_empty = [](const TensorView& output) { return element_count(output.shape) == 0; };
    if (std::ranges::all_of(outputs, is_empty)) return {.schedule = "empty"};
    if (layout.along.count() == 0 &&
        uses({Reducer::min, Reducer::max, Reducer::arg_min, Reducer::arg_max})) {
      fail("the rows of {} are empty, and have no minimum or maximum", to_string(shape));
    }
    const std::set<std::string> row_outputs = find_row_outputs(layout);

    const bool stores_elements = row_outputs.size() < outputs.size();
    const std::size_t main = stores_elements ? layout.largest(Role::output) : input;
    std::vector<std::size_t> staged;
    const auto work = [&](const Passes& passes) {
      return ReductionWork{layout,
                           target,
                           formula_for(layout, passes, row_outputs),
                           passes.count(),
                           passes.state_bytes(),
                           stores_elements,
                           staged};
    };
    if (layout.along.count() > 1 && is_finer(layout.across, layout.along, input)) {
      std::swap(layout.along, layout.across);
      choose_chunks(layout, main, Edges::none, max_column_width);
      return plan_columns(work(fused_));
    }
    treat_one_row_as_many(layout);
    choose_chunks(layout, main,
                  layout.along.count() >= least_row_with_edges ? Edges::allowed : Edges::none);
    staged = slots_to_stage(layout);
    if (!staged.empty()) choose_chunks(layout, main, Edges::none, 1);
    const ReductionWork streamed = work(fused_);
    if (auto held = plan_held(streamed.reads() > 1 ? work(apart_) : streamed)) {
      return std::move(*held);
    }
    return plan_streamed(streamed);
  }

  /// A row's value is stored while other threads may still be reading the inputs for its elements.
  bool may_overwrite(const Call& call, std::size_t input) const override {
    if (!Planner::may_overwrite(call, input)) return false;
    const Dims shape = broadcast_inputs(formula(), call);
    if (element_count(call.inputs[input].shape) == element_count(shape)) return true;
    return std::ranges::none_of(spec_.steps, [&](const ReductionStep& step) {
      const auto output = std::ranges::find(spec_.outputs, step.name) - spec_.outputs.begin();
      const bool for_rows = step.kind == ReductionStep::Kind::store &&
                            call.outputs[static_cast<std::size_t>(output)].shape != shape;
      return !for_rows && std::ranges::count(names_in(step.expression), spec_.inputs[input]) > 0;
    });
  }

  AnySpec spec() const override { return spec_; }

 private:
  static Formula checked_formula(const ReductionSpec& spec) {
    std::vector<std::string> locals;
    for (const ReductionStep& step : spec.steps) {
      if (step.kind != ReductionStep::Kind::store) locals.push_back(step.name);
    }
    Formula formula = Formula::of(spec, spec.inputs, spec.outputs);
    formula.check_names(locals);
    if (spec.inputs.empty()) fail("a reduction needs an input, to give it a shape");
    return formula;
  }

  bool uses(std::initializer_list<Reducer> reducers) const {
    return std::ranges::any_of(spec_.steps, [&](const ReductionStep& step) {
      return std::ranges::any_of(reducers, [&](Reducer by) { return reduces_by(step, by); });
    });
  }

  std::set<std::string> find_row_outputs(const Layout& layout) const {
    const auto varies = [&](std::size_t slot) { return layout.along.step_of(slot) != Step::none; };
    std::set<std::string> names;
    for (std::size_t slot = layout.call.inputs.size(); slot < layout.call.tensor_count(); ++slot) {
      if (varies(slot)) continue;
      const std::string& output = layout.operands[slot].name;
      const std::set<std::string> behind = apart_.names_behind(output);
      for (std::size_t used = 0; used < layout.operands.size(); ++used) {
        if (layout.operands[used].role == Role::output || !varies(used) ||
            !behind.contains(layout.operands[used].name)) {
          continue;
        }
        fail(
            "the output '{}' is {}, with one value for each row of {}, but it uses '{}', which "
            "varies in a row",
            output, to_string(layout.call.tensor(slot)), to_string(layout.shape),
            layout.operands[used].name);
      }
      names.insert(output);
    }
    return names;
  }

  Value formula_for(const Layout& layout, const Passes& passes,
                    const std::set<std::string>& row_outputs) const {
    return fill_formula("reduction.cu", layout,
                        {{"operators", passes.operators()},
                         {"steps", passes.code(row_outputs)},
                         {"passes", passes.count()},
                         {"state_bytes", passes.state_bytes()},
                         {"stores_elements", row_outputs.size() < spec_.outputs.size()},
                         {"stores_rows", !row_outputs.empty()}},
                        Outputs::prefixed);
  }

  ReductionSpec spec_;
  Passes fused_;
  Passes apart_;
};

}  // namespace

std::shared_ptr<const Planner> make_planner(ReductionSpec spec) {
  return std::make_shared<const ReductionPlanner>(std::move(spec));
}

}  // namespace kiln::ops

kiln::Reduction::Reduction(const Jit& jit, ReductionSpec spec)
    : Generator(jit, ops::make_planner(std::move(spec))) {}
