#include "kiln/ops/passes.hpp"

#include "kiln/core/fail.hpp"
#include "kiln/core/text.hpp"
#include "kiln/ops/declarations.hpp"
#include "kiln/ops/rewriting.hpp"

namespace kiln::ops {
namespace {

using Kind = ReductionStep::Kind;

/// Whether `code` is `exp(value - maximum)`, with nothing in `value` that binds looser than the
/// minus.
bool is_shifted_exp(const std::string& code, const std::string& value, const std::string& maximum) {
  const bool binds = value.find_first_of("?<>=&|^,") == std::string::npos;
  return code == fmt::format("exp(({})-{})", value, maximum) ||
         (binds && code == fmt::format("exp({}-{})", value, maximum));
}

void check_stores(const ReductionSpec& spec) {
  std::multiset<std::string> stored;
  for (const ReductionStep& step : spec.steps) {
    if (step.kind != Kind::store) continue;
    if (std::ranges::count(spec.outputs, step.name) == 0) {
      fail("a step stores '{}', but the outputs are {}", step.name, fmt::join(spec.outputs, ", "));
    }
    stored.insert(step.name);
  }
  for (const std::string& output : spec.outputs) {
    if (stored.count(output) == 1) continue;
    fail("the output '{}' needs one store, and has {}", output, stored.count(output));
  }
}

}  // namespace

Passes::Passes(const ReductionSpec& spec, Fuse fuse) {
  check_stores(spec);
  for (const ReductionStep& step : spec.steps) {
    analyse(step, spec);
    if (step.kind != Kind::reduce) continue;
    const std::size_t index = steps_.size() - 1;
    if (fuse == Fuse::no || !fuse_with_maximum(index)) accumulate(index, spec);
  }
  if (passes_.empty()) fail("a reduction needs a reduce step; without one, use Elementwise");
}

void Passes::analyse(const ReductionStep& step, const ReductionSpec& spec) {
  Analysed analysed{.step = step};
  for (const std::string& name : names_in(step.expression)) {
    const auto used = std::ranges::find(spec.steps, name, &ReductionStep::name);
    if (used == spec.steps.end()) continue;
    const auto index = static_cast<std::size_t>(used - spec.steps.begin());
    if (index >= steps_.size()) {
      fail("the step '{}' uses '{}' before it is defined", step.name, name);
    }
    analysed.uses.insert(index);
    analysed.known_in = std::max(analysed.known_in, steps_[index].known_in);
  }
  steps_.push_back(std::move(analysed));
  expression_of(steps_.size() - 1);  // refuses an empty one
}

void Passes::accumulate(std::size_t index, const ReductionSpec& spec) {
  Analysed& own = steps_[index];
  const ReducerFacts facts = facts_of(own.step.combiner);
  // The mean comes from the same state as the variance, for nothing.
  const bool shares =
      reduces_by(own.step, Reducer::mean) && has_variance_of(spec, own.step.expression);
  const ReducerFacts state = shares ? facts_of(Reducer::variance) : facts;
  const std::string op = state.op.empty() ? "kiln_op_" + own.step.name : std::string(state.op);

  if (own.known_in == count()) passes_.emplace_back();
  std::vector<Accumulator>& pass = passes_[static_cast<std::size_t>(own.known_in++)];
  const auto same = std::ranges::find_if(pass, [&](const Accumulator& other) {
    return other.op == op && other.conversion == state.conversion &&
           squeezed(steps_[other.step].step.expression) == squeezed(own.step.expression);
  });
  own.slot = static_cast<std::size_t>(same - pass.begin());
  own.result = facts.result;
  if (same == pass.end()) pass.push_back({index, op, state.conversion, state.state_bytes});
}

/// The sum of `exp(v - m)`, where `m` is the maximum of `v`, can be had in the maximum's own pass.
bool Passes::fuse_with_maximum(std::size_t index) {
  Analysed& own = steps_[index];
  if (!reduces_by(own.step, Reducer::sum)) return false;
  std::string summed = squeezed(own.step.expression);
  for (const std::size_t used : own.uses) {
    const ReductionStep& step = steps_[used].step;
    if (step.kind != Kind::reduce && step.name == summed) summed = squeezed(step.expression);
  }
  const auto maximum = std::ranges::find_if(steps_, [&](const Analysed& other) {
    return reduces_by(other.step, Reducer::max) &&
           is_shifted_exp(summed, squeezed(other.step.expression), other.step.name);
  });
  if (maximum == steps_.end()) return false;

  Accumulator& state = passes_[static_cast<std::size_t>(maximum->known_in - 1)][maximum->slot];
  state = {state.step, "ops::exp_sum_op", "as_real", 16};
  own.known_in = maximum->known_in;
  own.slot = maximum->slot;
  own.result = "exp_sum";
  return true;
}

int Passes::state_bytes() const {
  int largest = 0;
  for (const auto& pass : passes_) {
    int bytes = 0;
    for (const Accumulator& accumulator : pass) bytes += accumulator.state_bytes;
    largest = std::max(largest, bytes);
  }
  return largest;
}

/// `wanted` and the steps that they use, but not what is behind a reduction, which is done already.
Passes::Steps Passes::closure(const Steps& wanted) const {
  Steps needed = wanted;
  for (std::size_t index = steps_.size(); index-- > 0;) {
    if (!needed.contains(index) || steps_[index].step.kind == Kind::reduce) continue;
    needed.insert(steps_[index].uses.begin(), steps_[index].uses.end());
  }
  return needed;
}

Passes::Steps Passes::inputs_of(const std::vector<Accumulator>& pass) const {
  Steps used;
  for (const Accumulator& accumulator : pass) {
    used.insert(steps_[accumulator.step].uses.begin(), steps_[accumulator.step].uses.end());
  }
  return used;
}

std::set<std::string> Passes::names_behind(const std::string& output) const {
  const auto store =
      std::ranges::find(steps_, output, [](const Analysed& s) { return s.step.name; });
  std::set<std::string> names;
  for (const std::size_t index : closure({static_cast<std::size_t>(store - steps_.begin())})) {
    if (steps_[index].step.kind == Kind::reduce) continue;
    for (std::string& name : names_in(steps_[index].step.expression)) names.insert(std::move(name));
  }
  return names;
}

Value Passes::expression_of(std::size_t index) const {
  return expression(steps_[index].step.expression, "step " + steps_[index].step.name);
}

Value Passes::declarations(const Steps& wanted) const {
  std::vector<Value> pieces;
  for (const std::size_t index : closure(wanted)) {
    const Analysed& own = steps_[index];
    pieces.emplace_back(fmt::format("const auto {} = ", own.step.name));
    pieces.push_back(own.step.kind != Kind::reduce
                         ? expression_of(index)
                         : fmt::format("ops::total<{}, {}>(kiln_known).{}(kiln_count)",
                                       own.known_in - 1, own.slot, own.result));
    pieces.emplace_back(";\n");
  }
  return Value::concat(pieces);
}

Value Passes::terms(const std::vector<Accumulator>& pass) const {
  std::vector<std::string> ops;
  std::vector<Value> values;
  for (const Accumulator& accumulator : pass) {
    ops.push_back(accumulator.op);
    values.push_back(Value::concat(
        {fmt::format("ops::{}", accumulator.conversion), expression_of(accumulator.step)}));
  }
  return Value::concat(
      {declarations(inputs_of(pass)), "return ops::terms<", ops, ">(", values, ");\n"});
}

Value Passes::stores(const Steps& stored) const {
  std::vector<Value> pieces = {declarations(stored)};
  for (const std::size_t index : stored) {
    pieces.emplace_back(fmt::format("ops::assign(kiln_out_{0}, {0});\n", steps_[index].step.name));
  }
  return Value::concat(pieces);
}

Value Passes::code(const std::set<std::string>& row_outputs) const {
  std::vector<Value> branches;
  const auto branch = [&](const Value& pass, const Value& body) {
    branches.push_back(Value::concat({"if constexpr (kiln_pass == ", pass, ") {\n", body, "}\n"}));
  };
  for (const auto& pass : passes_) branch(branches.size(), terms(pass));

  Steps for_elements;
  Steps for_rows;
  for (std::size_t index = 0; index < steps_.size(); ++index) {
    const ReductionStep& step = steps_[index].step;
    if (step.kind == Kind::store) {
      (row_outputs.contains(step.name) ? for_rows : for_elements).insert(index);
    }
  }
  branch(count(), stores(for_elements));
  branch("ops::row_pass", stores(for_rows));
  return Value::concat(branches);
}

Value Passes::operators() const {
  std::vector<Value> structs;
  structs.reserve(steps_.size());
  for (const Analysed& own : steps_) {
    structs.push_back(define_operator(own.step.combiner, "kiln_op_" + own.step.name));
  }
  return Value::concat(structs);
}

}  // namespace kiln::ops
