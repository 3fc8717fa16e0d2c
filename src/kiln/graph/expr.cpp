#include "kiln/graph/expr.hpp"

#include <functional>

#include "kiln/core/fail.hpp"
#include "kiln/graph/builder.hpp"

namespace kiln::graph {

Builder::Builder(const std::vector<Operand>& operands) {
  for (const Operand& operand : operands) {
    if (const auto* expr = std::get_if<Expr>(&operand.value)) formula_ = expr->formula();
  }
  if (!formula_) fail("one of the operands must be part of a graph");
}

Id Builder::operator()(const Operand& operand) const {
  if (const auto* expr = std::get_if<Expr>(&operand.value)) {
    if (expr->formula() != formula_) fail("the operands belong to different graphs");
    return expr->id();
  }
  if (const auto* real = std::get_if<double>(&operand.value)) {
    return formula_->literal(Number::real(*real));
  }
  if (const auto* flag = std::get_if<bool>(&operand.value)) {
    return formula_->literal({DType::boolean, *flag ? 1 : 0});
  }
  if (const auto* large = std::get_if<std::uint64_t>(&operand.value)) {
    const auto bits = static_cast<int64_t>(*large);
    return bits < 0 ? formula_->literal({DType::u64, bits}) : formula_->integer(bits);
  }
  return formula_->integer(std::get<int64_t>(operand.value));
}

Expr node_for(Op op, const std::vector<Operand>& operands, Type type) {
  const Builder builder(operands);
  std::vector<Id> ids;
  ids.reserve(operands.size());
  for (const Operand& operand : operands) ids.push_back(builder(operand));
  return builder.expr(builder.formula().add(op, std::move(ids), type));
}

namespace {

Expr list_for(const Expr& any, const auto& items) {
  const Builder builder({any});
  std::vector<Id> ids;
  ids.reserve(items.size());
  for (const auto& item : items) ids.push_back(builder(item));
  return builder.expr(builder.formula().add(Op::list, std::move(ids)));
}

Expr lookup_for(Op op, const Expr& x, const Operand& second, std::vector<Operand> indices) {
  indices.insert(indices.begin(), {x, second});
  return node_for(op, indices);
}

}  // namespace

#define UNARY_AS(name, op) \
  Expr name(const Expr& x) { return node_for(Op::op, {x}); }
#define BINARY_AS(name, op) \
  Expr name(const Operand& a, const Operand& b) { return node_for(Op::op, {a, b}); }
#define UNARY(name) UNARY_AS(name, name)
#define BINARY(name) BINARY_AS(name, name)
// clang-format off
UNARY_AS(operator-, negate) UNARY_AS(operator~, invert) UNARY_AS(operator!, logical_not)
BINARY_AS(operator+, add) BINARY_AS(operator-, subtract) BINARY_AS(operator*, multiply)
BINARY_AS(operator/, divide) BINARY_AS(operator%, remainder)
BINARY_AS(operator&, bit_and) BINARY_AS(operator|, bit_or) BINARY_AS(operator^, bit_xor)
BINARY_AS(operator<<, shift_left) BINARY_AS(operator>>, shift_right)
BINARY_AS(operator&&, logical_and) BINARY_AS(operator||, logical_or)
BINARY_AS(operator<, less) BINARY_AS(operator<=, less_equal)
BINARY_AS(operator==, equal) BINARY_AS(operator!=, not_equal)
BINARY_AS(maximum, max) BINARY_AS(minimum, min)
UNARY(abs) UNARY(relu) UNARY(floor) UNARY(ceil) UNARY(trunc) UNARY(round)
UNARY(isnan) UNARY(isinf) UNARY(isfinite) UNARY(sqrt) UNARY(rsqrt)
UNARY(exp) UNARY(exp2) UNARY(expm1) UNARY(log) UNARY(log2) UNARY(log10) UNARY(log1p)
UNARY(sin) UNARY(cos) UNARY(tan) UNARY(asin) UNARY(acos) UNARY(atan)
UNARY(sinh) UNARY(cosh) UNARY(tanh) UNARY(erf) UNARY(erfc)
UNARY(asinh) UNARY(acosh) UNARY(atanh) BINARY(hypot)
UNARY(sigmoid) UNARY(silu) UNARY(gelu) UNARY(gelu_tanh) UNARY(normcdf) UNARY(flat_index)
UNARY(floor_pow2) UNARY(ceil_pow2)
BINARY(pow) BINARY(atan2) BINARY(fmax) BINARY(fmin) BINARY(fmod) BINARY(copysign)
// clang-format on
#undef UNARY_AS
#undef BINARY_AS
#undef UNARY
#undef BINARY

                                                                Expr operator>(const Operand& a,
                                                                               const Operand& b) {
  return b < a;
}
Expr operator>=(const Operand& a, const Operand& b) { return b <= a; }

Expr fma(const Operand& a, const Operand& b, const Operand& c) {
  return node_for(Op::fma, {a, b, c});
}

Expr clamp(const Operand& x, const Operand& low, const Operand& high) {
  return node_for(Op::clamp, {x, low, high});
}

Expr where(const Operand& condition, const Operand& if_true, const Operand& if_false) {
  return node_for(Op::where, {condition, if_true, if_false});
}

Expr cast(const Expr& x, DType type) { return node_for(Op::cast, {x}, type); }
Expr bit_cast(const Expr& x, DType type) { return node_for(Op::bit_cast, {x}, type); }
Expr random_bits(const Operand& seed, const Operand& position, const Operand& offset) {
  return node_for(Op::random_bits, {seed, position, offset});
}
Expr random_uniform(const Operand& seed, const Operand& position, const Operand& offset) {
  return node_for(Op::random_uniform, {seed, position, offset});
}
Expr random_normal(const Operand& seed, const Operand& position, const Operand& offset) {
  return node_for(Op::random_normal, {seed, position, offset});
}
Expr stochastic_round(const Expr& x, DType type, const Operand& uniform) {
  return node_for(Op::stochastic_round, {x, uniform}, type);
}

Expr size(const Expr& x, int axis) { return node_for(Op::size, {x, axis}); }
Expr index(const Expr& x, int axis) { return node_for(Op::index, {x, axis}); }

Expr broadcast_to(const Expr& x, const Sizes& shape) {
  return node_for(Op::broadcast_to, {x, list_for(x, shape)});
}

Expr broadcast_like(const Operand& x, const Expr& like) {
  return node_for(Op::broadcast_like, {x, like});
}
Expr reshape(const Expr& x, const Sizes& shape) {
  return node_for(Op::reshape, {x, list_for(x, shape)});
}
Expr reshape_like(const Expr& x, const Expr& like) { return node_for(Op::reshape_like, {x, like}); }
Expr split(const Expr& x, int axis, const Size& inner) {
  return node_for(Op::split, {x, axis, inner});
}
Expr flatten(const Expr& x, int first, int last) { return node_for(Op::flatten, {x, first, last}); }
Expr unsqueeze(const Expr& x, int axis) { return node_for(Op::unsqueeze, {x, axis}); }
Expr squeeze(const Expr& x, const Axes& axes) {
  return node_for(Op::squeeze, {x, list_for(x, axes)});
}
Expr permute(const Expr& x, const Axes& order) {
  return node_for(Op::permute, {x, list_for(x, order)});
}
Expr transpose(const Expr& x, int a, int b) { return node_for(Op::transpose, {x, a, b}); }
Expr flip(const Expr& x, int axis) { return node_for(Op::flip, {x, axis}); }

Expr slice(const Expr& x, int axis, const Size& start, const Size& stop, const Size& step) {
  return node_for(Op::slice, {x, axis, start, stop, step});
}

Expr pad(const Expr& x, int axis, const Size& before, const Size& after, const Operand& fill) {
  return node_for(Op::pad, {x, axis, before, after, fill});
}

Expr concatenate(const std::vector<Expr>& pieces, int axis) {
  if (pieces.empty()) fail("there is nothing to concatenate");
  return node_for(Op::concatenate, {list_for(pieces.front(), pieces), axis});
}

Expr windows(const Expr& x, int axis, const Size& length, const Size& step, const Size& dilation) {
  return node_for(Op::windows, {x, axis, length, step, dilation});
}

Expr reduce(const Expr& x, const Combiner& by, const Axes& axes) {
  return {x.formula(), x.formula()->reduce(x.id(), list_for(x, axes).id(), by)};
}

Expr scan(const Expr& x, const Combiner& by, int axis, ScanOptions options) {
  Formula& formula = *x.formula();
  return {x.formula(),
          formula.scan(x.id(), formula.integer(axis), by, options.exclusive, options.reverse)};
}

Expr partner(const Expr& x, int axis, const Size& distance) {
  return node_for(Op::partner, {x, axis, distance});
}

namespace {

/// `combine` adds the node that has them all, given the list of the fields.
std::vector<Expr> each_field(const std::vector<Expr>& fields,
                             const std::function<Id(const Builder&, Id)>& combine) {
  if (fields.empty()) fail("a state has 2 to {} fields, not 0", max_fields);
  const Builder id({fields.front()});
  const Expr state = id.expr(combine(id, list_for(fields.front(), fields).id()));
  std::vector<Expr> results;
  while (results.size() < fields.size())
    results.push_back(node_for(Op::state_field, {state, results.size()}));
  return results;
}

}  // namespace

std::vector<Expr> scan_fields(const std::vector<Expr>& fields, const Operator& by, int axis,
                              ScanOptions options) {
  return each_field(fields, [&](const Builder& id, Id list) {
    return id.formula().scan(list, id(axis), by, options.exclusive, options.reverse);
  });
}

std::vector<Expr> reduce_fields(const std::vector<Expr>& fields, const Operator& by,
                                const Axes& axes) {
  return each_field(fields, [&](const Builder& id, Id list) {
    return id.formula().reduce(list, list_for(fields.front(), axes).id(), by);
  });
}

std::vector<Expr> segment_reduce_fields(const std::vector<Expr>& fields, const Expr& offsets,
                                        const Operator& by) {
  return each_field(fields, [&](const Builder& id, Id list) {
    return id.formula().segment_reduce(list, id(offsets), by);
  });
}

std::vector<Expr> segment_scan_fields(const std::vector<Expr>& fields, const Expr& offsets,
                                      const Operator& by, ScanOptions options) {
  return each_field(fields, [&](const Builder& id, Id list) {
    return id.formula().segment_scan(list, id(offsets), by, options.exclusive, options.reverse);
  });
}

Expr recurrence(const Expr& a, const Expr& b, int axis) {
  const Builder id({a});
  return id.expr(id.formula().recurrence(Op::scan, a.id(), id(b), id(axis)));
}

Expr segment_recurrence(const Expr& a, const Expr& b, const Expr& offsets) {
  const Builder id({a});
  return id.expr(id.formula().recurrence(Op::segment_scan, a.id(), id(b), id(offsets)));
}

Expr segment_reduce(const Expr& x, const Expr& offsets, const Combiner& by) {
  const Builder id({x});
  return id.expr(id.formula().segment_reduce(x.id(), id(offsets), by));
}

Expr segment_repeat(const Expr& x, const Expr& offsets, const Size& rows) {
  return node_for(Op::segment_repeat, {x, offsets, rows});
}

Expr segment_scan(const Expr& x, const Expr& offsets, const Combiner& by, ScanOptions options) {
  const Builder id({x});
  return id.expr(
      id.formula().segment_scan(x.id(), id(offsets), by, options.exclusive, options.reverse));
}

Expr put(const Expr& base, const Expr& indices, const Operand& values, int axis,
         const PutOptions& options) {
  const Builder id({base});
  return id.expr(id.formula().put(
      {base.id(), id(indices), id(values), id(axis), id(options.skip.value_or(no_skip))},
      options.by));
}

Expr take(const Expr& x, const Expr& indices, int axis) {
  return node_for(Op::take, {x, indices, axis});
}
Expr gather(const Expr& x, const Expr& indices, int axis) {
  return node_for(Op::gather, {x, indices, axis});
}

Expr lookup(const Expr& x, const std::vector<Operand>& indices) {
  return lookup_for(Op::lookup, x, true, indices);
}

Expr lookup_or(const Expr& x, const Operand& fallback, const std::vector<Operand>& indices) {
  return lookup_for(Op::lookup_or, x, fallback, indices);
}

Expr scatter(const Expr& base, const Expr& indices, const Operand& values, int axis, Reducer by,
             Accumulation accumulation) {
  const Builder id({base});
  return id.expr(
      id.formula().scatter(base.id(), id(indices), id(values), id(axis), by, accumulation));
}

}  // namespace kiln::graph
