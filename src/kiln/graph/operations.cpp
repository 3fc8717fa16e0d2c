#include "kiln/graph/operations.hpp"

#include <kiln/device/e8m0.h>
#include <kiln/device/math.h>
#include <kiln/device/random.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "kiln/core/fail.hpp"

namespace kiln::graph {
namespace {

bool is_less(HostOperands x, std::size_t a, std::size_t b) {
  return is_unsigned(x.type()) ? x.bits(a) < x.bits(b) : x.numbers[a].bits < x.numbers[b].bits;
}

bool is_negative(HostOperands x, std::size_t i) {
  return !is_unsigned(x.numbers[i].type) && x.numbers[i].bits < 0;
}

// These four agree with <kiln/device/ops/integers.h>.

u64 quotient_of(HostOperands x) {
  if (x.bits(1) == 0) return 0;
  if (is_unsigned(x.type())) return x.bits(0) / x.bits(1);
  return x.numbers[1].bits == -1 ? 0 - x.bits(0)
                                 : static_cast<u64>(x.numbers[0].bits / x.numbers[1].bits);
}

u64 shifted_left(HostOperands x) {
  return x.bits(1) < 8 * size_of(x.type()) ? x.bits(0) << x.bits(1) : 0;
}

u64 shifted_right(HostOperands x) {
  const u64 sign = is_negative(x, 0) ? ~u64{0} : 0;
  return x.bits(1) < 8 * size_of(x.type()) ? ((x.bits(0) ^ sign) >> x.bits(1)) ^ sign : sign;
}

u64 power_of(HostOperands x) {
  if (is_negative(x, 1) && x.numbers[0].bits != 1 && x.numbers[0].bits != -1) return 0;
  u64 result = 1;
  for (u64 base = x.bits(0), rest = x.bits(1); rest != 0; rest >>= 1, base *= base) {
    if ((rest & 1) != 0) result *= base;
  }
  return result;
}

double fused_multiply_add(HostOperands x) {
  const auto single = [&](std::size_t i) { return static_cast<float>(x.real(i)); };
  return x.type() == DType::f32 ? std::fma(single(0), single(1), single(2))
                                : std::fma(x.real(0), x.real(1), x.real(2));
}

#define REAL(...) []([[maybe_unused]] HostOperands x) -> double { return __VA_ARGS__; }
#define BITS(...) []([[maybe_unused]] HostOperands x) -> std::uint64_t { return __VA_ARGS__; }
#define A x.real(0)
#define B x.real(1)

// clang-format off
#define WRAPPING(op, symbol) \
  {Op::op, #op, 2, arithmetic, "{0} " #symbol " {1}", "{T}({U}({0}) " #symbol " {U}({1}))", \
   REAL(A symbol B), BITS(x.bits(0) symbol x.bits(1))}
#define ON_BITS(op, rule, symbol) \
  {Op::op, #op, 2, rule, "", "{0} " #symbol " {1}", nullptr, BITS(x.bits(0) symbol x.bits(1))}
#define COMPARISON(op, symbol, ...) \
  {Op::op, #op, 2, comparison, "{0} " #symbol " {1}", "{0} " #symbol " {1}", REAL(A symbol B), BITS(__VA_ARGS__)}
#define ROUNDING(op, function) \
  {Op::op, #op, 1, common, "::" #function "{f}({0})", "{0}", REAL(std::function(A)), BITS(x.bits(0))}
#define C_UNARY(op, cost) {Op::op, #op, 1, real, "::" #op "{f}({0})", "", REAL(std::op(A)), nullptr, cost}
#define C_BINARY(op, cost) {Op::op, #op, 2, real, "::" #op "{f}({0}, {1})", "", REAL(std::op(A, B)), nullptr, cost}
#define ACTIVATION(op) {Op::op, #op, 1, real, "detail::scalar::" #op "({0})", "", REAL(kiln::op(A)), nullptr, 16}
#define NAMED(op, arity) {Op::op, #op, arity}

using enum TypeRule;

/// In the order of the enumerators. Those past the end have no name and no row of their own.
constexpr auto operations = std::to_array<Operation>({
    {Op::negate, "negate", 1, arithmetic, "-{0}", "{T}(0 - {U}({0}))", REAL(-A), BITS(0 - x.bits(0))},
    {Op::invert, "invert", 1, bitwise, "", "~{0}", nullptr, BITS(~x.bits(0))},
    {Op::logical_not, "logical_not", 1, logical, "", "!{0}", nullptr, BITS(x.bits(0) ^ 1)},
    ON_BITS(logical_and, logical, &&),
    ON_BITS(logical_or, logical, ||),
    WRAPPING(add, +),
    WRAPPING(subtract, -),
    WRAPPING(multiply, *),
    {Op::divide, "divide", 2, arithmetic, "{0} / {1}", "integer::divide({0}, {1})", REAL(A / B), BITS(quotient_of(x)), 8},
    {Op::remainder, "remainder", 2, bitwise, "", "integer::remainder({0}, {1})", nullptr, BITS(x.bits(0) - quotient_of(x) * x.bits(1)), 8},
    ON_BITS(bit_and, bitwise, &),
    ON_BITS(bit_or, bitwise, |),
    ON_BITS(bit_xor, bitwise, ^),
    {Op::shift_left, "shift_left", 2, shift, "", "integer::shift_left({0}, {1})", nullptr, BITS(shifted_left(x))},
    {Op::shift_right, "shift_right", 2, shift, "", "integer::shift_right({0}, {1})", nullptr, BITS(shifted_right(x))},
    COMPARISON(less, <, is_less(x, 0, 1)),
    COMPARISON(less_equal, <=, !is_less(x, 1, 0)),
    COMPARISON(equal, ==, x.bits(0) == x.bits(1)),
    COMPARISON(not_equal, !=, x.bits(0) != x.bits(1)),
    {Op::abs, "abs", 1, common, "::fabs{f}({0})", "detail::scalar::abs({0})", REAL(std::abs(A)), BITS(is_negative(x, 0) ? 0 - x.bits(0) : x.bits(0))},
    {Op::max, "max", 2, common, "arch::extremum<true>({0}, {1})", "{0} < {1} ? {1} : {0}", REAL(kiln::max(A, B)), BITS(x.bits(is_less(x, 0, 1) ? 1 : 0))},
    {Op::min, "min", 2, common, "arch::extremum<false>({0}, {1})", "{1} < {0} ? {1} : {0}", REAL(kiln::min(A, B)), BITS(x.bits(is_less(x, 1, 0) ? 1 : 0))},
    {Op::clamp, "clamp", 3, common},  // the binder spells these two with max and min
    {Op::relu, "relu", 1, common},
    ROUNDING(floor, floor),
    ROUNDING(ceil, ceil),
    ROUNDING(trunc, trunc),
    ROUNDING(round, rint),
    {Op::fma, "fma", 3, common, "::fma{f}({0}, {1}, {2})", "{T}(u64({0}) * u64({1}) + u64({2}))", fused_multiply_add, BITS(x.bits(0) * x.bits(1) + x.bits(2))},
    {Op::pow, "pow", 2, common, "detail::scalar::pow({0}, {1})", "integer::power({0}, {1})", REAL(std::pow(A, B)), BITS(power_of(x)), 40},
    {Op::isnan, "isnan", 1, predicate, "{0} != {0}", "false", REAL(std::isnan(A)), BITS(0)},
    {Op::isinf, "isinf", 1, predicate, "detail::scalar::isinf({0})", "false", REAL(std::isinf(A)), BITS(0)},
    {Op::isfinite, "isfinite", 1, predicate, "detail::scalar::isfinite({0})", "true", REAL(std::isfinite(A)), BITS(1)},
    C_UNARY(sqrt, 8),
    {Op::rsqrt, "rsqrt", 1, real, "arch::rsqrt({0})", "", REAL(1 / std::sqrt(A)), nullptr, 9},
    C_UNARY(exp, 9), C_UNARY(exp2, 9), C_UNARY(expm1, 24),
    C_UNARY(log, 24), C_UNARY(log2, 24), C_UNARY(log10, 24), C_UNARY(log1p, 24),
    C_UNARY(sin, 32), C_UNARY(cos, 32), C_UNARY(tan, 32),
    C_UNARY(asin, 24), C_UNARY(acos, 24), C_UNARY(atan, 24), C_BINARY(atan2, 48),
    C_UNARY(sinh, 24), C_UNARY(cosh, 16), ACTIVATION(tanh), C_UNARY(erf, 24), C_UNARY(erfc, 48),
    C_UNARY(asinh, 48), C_UNARY(acosh, 48), C_UNARY(atanh, 32), C_BINARY(hypot, 24),
    ACTIVATION(sigmoid), ACTIVATION(silu), ACTIVATION(gelu), ACTIVATION(gelu_tanh),
    ACTIVATION(normcdf),
    C_BINARY(fmax, 1), C_BINARY(fmin, 1), C_BINARY(fmod, 32), C_BINARY(copysign, 1),
    {Op::floor_pow2, "floor_pow2", 1, real, "floor_pow2({0})", "", REAL(kiln::floor_pow2(A)), nullptr, 4},
    {Op::ceil_pow2, "ceil_pow2", 1, real, "ceil_pow2({0})", "", REAL(kiln::ceil_pow2(A)), nullptr, 4},
    {Op::random_bits, "random_bits", 3, special, "", "random_bits({0}, {1}, {2})", nullptr, BITS(kiln::random_bits(x.bits(0), x.numbers[1].bits, x.bits(2))), 16},
    NAMED(random_uniform, 3),  // the binder spells it with random_bits
    {Op::random_normal, "random_normal", 3, special, "", "random_normal({0}, {1}, {2})", REAL(kiln::random_normal(x.bits(0), x.numbers[1].bits, x.bits(2))), nullptr, 56},
    // The binder adds the type's `grid_of` as a third operand, and converts the float that this gives.
    {Op::stochastic_round, "stochastic_round", 2, special, "detail::round_to_grid({0}, {1}, {2})", "", REAL(detail::round_to_grid(float(A), float(B), u32(x.bits(2)))), nullptr, 8},
    {Op::where, "where", 3, special, "{0} ? {1} : {2}", "{0} ? {1} : {2}"},
    {Op::convert, "convert", 1, special, "cast<{T}>({0})", "cast<{T}>({0})"},
    {Op::bit_cast, "bit_cast", 1, special, "bit_cast<{T}>({0})", "bit_cast<{T}>({0})"},

    {Op::constant, ""}, {Op::scalar, ""}, {Op::input, ""}, {Op::parameter, ""}, NAMED(index, 2),
    {Op::literal, ""}, {Op::list, ""}, {Op::contents, ""}, {Op::domain, ""}, NAMED(size, 2), NAMED(flat_index, 1),
    NAMED(cast, 1), NAMED(convert_like, 2), {Op::as_output, ""}, {Op::as_variable, ""},
    NAMED(broadcast_to, 2), NAMED(broadcast_like, 2), NAMED(reshape_like, 2), NAMED(split, 3),
    NAMED(flatten, 3), NAMED(unsqueeze, 2), NAMED(squeeze, 2),
    NAMED(permute, 2), NAMED(transpose, 3), NAMED(slice, 5), NAMED(flip, 2), NAMED(windows, 5),
    NAMED(take, 3), NAMED(gather, 3), NAMED(lookup_or, 2),
    NAMED(top_k, 6), NAMED(arg_top_k, 6), NAMED(sort, 3), NAMED(arg_sort, 3), NAMED(arg_group, 3),
    NAMED(kth_largest, 3), NAMED(arg_kth_largest, 3), NAMED(top_p, 5), NAMED(arg_top_p, 5), NAMED(sample, 6),
    NAMED(compact, 3), NAMED(arg_compact, 3), NAMED(compact_count, 3),
    NAMED(partner, 3), NAMED(state_field, 2), NAMED(segment_scan, 2),
    NAMED(reshape, 2), {Op::view, ""}, NAMED(pad, 5), NAMED(concatenate, 2), NAMED(lookup, 2),
    NAMED(reduce, 2), NAMED(scan, 2), NAMED(scatter, 4),
    NAMED(put, 5), NAMED(segment_reduce, 2), NAMED(segment_repeat, 3),
});
// clang-format on

#undef REAL
#undef BITS
#undef A
#undef B
#undef WRAPPING
#undef ON_BITS
#undef COMPARISON
#undef ROUNDING
#undef C_UNARY
#undef C_BINARY
#undef ACTIVATION
#undef NAMED

static_assert([] {
  for (std::size_t i = 0; i < operations.size(); ++i) {
    if (operations[i].op != static_cast<Op>(i)) return false;
  }
  return true;
}());

/// In the order of the enumerators.
constexpr auto reducer_names =
    std::to_array<std::string_view>({"sum", "product", "min", "max", "arg_min", "arg_max", "mean",
                                     "variance", "sample_variance", "any", "all"});

}  // namespace

const Operation& operation_of(Op op) {
  static constexpr Operation internal{Op::opaque, ""};
  const auto row = static_cast<std::size_t>(op);
  return row < operations.size() ? operations[row] : internal;
}

const Operation* find_operation(std::string_view name) {
  const auto* found = std::ranges::find(operations, name, &Operation::name);
  return found != operations.end() && !name.empty() ? found : nullptr;
}

Number apply(Op op, DType result, std::span<const Number> operands) {
  if (op == Op::where) return operands[operands[0].bits != 0 ? 1 : 2];
  if (op == Op::convert) return operands[0].to(result);
  if (op == Op::bit_cast) return operands[0].reinterpreted(result);
  // A double has over twice the digits of a float, so going through one rounds + - * / and sqrt as
  // if once.
  const Operation& row = operation_of(op);
  if (is_float(operands[0].type) || row.on_integers == nullptr)
    return Number::real(row.on_reals({operands}), result);
  return Number::integer(static_cast<int64_t>(row.on_integers({operands})), result);
}

std::string_view name_of(Reducer reducer) {
  const auto row = static_cast<std::size_t>(reducer);
  if (row >= reducer_names.size()) fail("{} is not a Reducer", row);
  return reducer_names[row];
}

std::optional<Reducer> find_reducer(std::string_view name) {
  const auto* found = std::ranges::find(reducer_names, name);
  if (found == reducer_names.end()) return std::nullopt;
  return static_cast<Reducer>(found - reducer_names.begin());
}

bool is_plain(Reducer reducer) { return reducer <= Reducer::max || reducer >= Reducer::any; }

}  // namespace kiln::graph
