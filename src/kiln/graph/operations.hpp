#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "kiln/core/tensor.hpp"
#include "kiln/graph/number.hpp"
#include "kiln/graph/reducer.hpp"

namespace kiln::graph {

/// What a node does. The same nodes serve three stages: a Formula has no types or shapes, a Program
/// has both, and a kernel's body works on one element. Operands are in (), attributes in {}.
enum class Op : std::uint8_t {
  // clang-format off
  // Pointwise, in every stage. Each is one row of the table of operations.
  negate, invert, logical_not, logical_and, logical_or,
  add, subtract, multiply, divide, remainder,
  bit_and, bit_or, bit_xor, shift_left, shift_right,
  less, less_equal, equal, not_equal,
  abs, max, min, clamp, relu, floor, ceil, trunc, round, fma, pow,
  isnan, isinf, isfinite,
  sqrt, rsqrt, exp, exp2, expm1, log, log2, log10, log1p,
  sin, cos, tan, asin, acos, atan, atan2, sinh, cosh, tanh, erf, erfc,
  asinh, acosh, atanh, hypot,
  sigmoid, silu, gelu, gelu_tanh, normcdf, fmax, fmin, fmod, copysign, floor_pow2, ceil_pow2,
  random_bits, random_uniform, random_normal, stochastic_round,
  where, convert, bit_cast,
  // clang-format on

  // Leaves.
  constant,   ///< {bits of a Number}
  scalar,     ///< {which}
  input,      ///< {which}. In a Program, outputs count on from the inputs
  parameter,  ///< {value, what it stands for}: a size, which the kernel gets at launch
  index,      ///< (tensor, axis); in a Program {a stride for each axis}

  // Formula only. Axes and sizes are operands, so that they may come from other sizes.
  // clang-format off
  literal, list, contents, domain, size, flat_index,
  cast, convert_like, as_output, as_variable,
  broadcast_to, broadcast_like, reshape_like, split, flatten, unsqueeze, squeeze,
  permute, transpose, slice, flip, windows, take, gather, lookup_or,
  top_k, arg_top_k, sort, arg_sort, arg_group, kth_largest, arg_kth_largest,
  top_p, arg_top_p, sample, compact, arg_compact, compact_count,
  partner, state_field, segment_scan,
  // clang-format on

  // Formula and Program. These attributes are a Program's.
  reshape,         ///< (x)
  view,            ///< (x) {a start for each axis of x, then x's axis and a step for each own axis}
  pad,             ///< (x, fill) {axis, before}
  concatenate,     ///< (x...) {axis}
  lookup,          ///< (table, mask, an index for each axis) {whether a bad index is reported}
  reduce,          ///< (x) {reducer, operator, a bit for each axis}
  scan,            ///< (x) {reducer, operator, exclusive, reverse, axis}
  scatter,         ///< (base, index, value) {reducer, accumulation, axis}
  put,             ///< (base, index, value, whether to store it) {reducer or `assigning`, 0, axis}
  segment_reduce,  ///< (x, offsets) {reducer, operator, 1}
  segment_repeat,  ///< (x, offsets) {whether it gives only where a row's number equals x}

  // Text that the parser did not take.
  opaque,     ///< (what it names...) {which text}
  field,      ///< (opaque) {which output}
  table,      ///< (input): a tensor that opaque text indexes; in a body {operand}
  term_from,  ///< (x) {reducer, operator}: x of an unknown type, in the type in which it
              ///< accumulates

  // A Program and a kernel's body: see select_node.hpp.
  select,    ///< (x, weights, target, draw) {Select}
  selected,  ///< (select) {Select::Part}

  /// (fields...): the x of a reduction or scan whose state has several. That node's last attribute
  /// says which field it gives. In a kernel's body, `field` reads one.
  tuple,

  // A kernel's body only.
  store_at,      ///< (x, mask, offset) {reducer or `assigning`}: a result that is stored elsewhere
  load,          ///< (mask, offset, perhaps a fill), or none {operand}
  coordinate,    ///< {operand}
  inside,        ///< {operand}: whether that coordinate is in range
  check_index,   ///< (index, size, mask) {tensor}: whether it is in range; reports it if not
  accumulate,    ///< (x) {State, operator}
  total,         ///< (accumulate) {Total}
  group_reduce,  ///< (x) {State}
  reciprocal,    ///< (divisor): for `divide_by`
  divide_by,     ///< (dividend, divisor, reciprocal): the same bits as `divide`
};

constexpr bool is_pointwise(Op op) { return op <= Op::bit_cast; }
constexpr bool is_random(Op op) { return op >= Op::random_bits && op <= Op::random_normal; }
constexpr bool is_selection(Op op) { return op >= Op::top_k && op <= Op::compact_count; }

/// How a pointwise operation converts its operands, after C++ and <kiln/device/math.h>.
enum class TypeRule : std::uint8_t {
  arithmetic,  ///< the usual arithmetic conversions
  bitwise,     ///< the same, for integers only
  shift,       ///< integers; the type of the promoted left side
  comparison,  ///< the usual arithmetic conversions, and a bool
  logical,     ///< bools
  common,      ///< operands of one type keep it, and others get the usual conversions
  predicate,   ///< the same, and a bool
  real,        ///< the same, but integers become double
  special,     ///< the binder has a rule for this operation alone
};

/// Operands on the host. Integers are extended to 64 bits.
struct HostOperands {
  std::span<const Number> numbers;

  double real(std::size_t i) const { return numbers[i].as_real(); }
  std::uint64_t bits(std::size_t i) const { return static_cast<std::uint64_t>(numbers[i].bits); }
  DType type() const { return numbers[0].type; }
};

/// A row of the table of operations.
struct Operation {
  Op op;
  std::string_view name;  ///< in formulas and JSON; empty for those that only kiln makes
  int arity = 0;          ///< the fewest operands, for one that takes indices
  TypeRule rule = TypeRule::special;

  /// On the device. {0}, {1} and {2} are the operands, {T} is the result's type, {U} its unsigned
  /// twin, and {f} is "f" for a float.
  std::string_view real_spelling{};
  std::string_view integer_spelling{};

  /// On the host, before the result is converted to its type.
  double (*on_reals)(HostOperands) = nullptr;
  std::uint64_t (*on_integers)(HostOperands) = nullptr;

  /// About how many instructions it takes. Those over `cheap` may round differently on each target.
  int cost = 1;
  static constexpr int cheap = 8;
};

const Operation& operation_of(Op op);
const Operation* find_operation(std::string_view name);

/// The result of a pointwise operation, for operands that have been converted as it needs.
Number apply(Op op, DType result, std::span<const Number> operands);

using kiln::name_of;
using kiln::to_string;
std::string_view name_of(Reducer reducer);
std::optional<Reducer> find_reducer(std::string_view name);

/// Whether the running state is just a value, as a scan needs.
bool is_plain(Reducer reducer);

/// The value of a `reduce` or `scan` node's operator attribute if it has a built-in reducer.
constexpr int64_t no_operator = -1;

/// In place of a reducer, for a `put` that replaces what is there.
constexpr int64_t assigning = -1;

/// The skipped index of a `put` that has none.
constexpr int64_t no_skip = INT64_MIN;

constexpr std::size_t max_fields = 8;

/// What `accumulate` keeps, and what `total` reads from it: see <kiln/device/ops/states.h>.
enum class State {
  // clang-format off
  sum, product, min, max, arg_min, arg_max, moments, exp_sum, squares, sample, custom,
  // clang-format on
};
enum class Total { result, mean, variance, sample_variance, exp_sum, count };

}  // namespace kiln::graph
