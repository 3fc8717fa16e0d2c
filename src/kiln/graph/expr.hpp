#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <limits>
#include <memory>
#include <optional>
#include <variant>
#include <vector>

#include "kiln/core/dtype.hpp"
#include "kiln/graph/reducer.hpp"

// The operations of a Graph. Argument-dependent lookup finds them, so they need no namespace.

namespace kiln::graph {

struct Formula;

/// A tensor in a graph. Operands of pointwise operations broadcast as in NumPy.
class Expr {
 public:
  Expr(std::shared_ptr<Formula> formula, int id) : formula_(std::move(formula)), id_(id) {}

  const std::shared_ptr<Formula>& formula() const { return formula_; }
  int id() const { return id_; }

 private:
  std::shared_ptr<Formula> formula_;
  int id_;
};

/// An Expr, or a number. A real number takes the type of the floats that it meets.
struct Operand {
  Operand(Expr expr) : value(std::move(expr)) {}
  Operand(bool flag) : value(flag) {}
  template <std::signed_integral T>
  Operand(T number) : value(static_cast<std::int64_t>(number)) {}
  template <std::unsigned_integral T>
  Operand(T number) : value(static_cast<std::uint64_t>(number)) {}
  template <std::floating_point T>
  Operand(T number) : value(static_cast<double>(number)) {}

  std::variant<bool, std::int64_t, std::uint64_t, double, Expr> value;
};

/// An integer, or an Expr of integers and of `size`s.
using Size = Operand;
using Sizes = std::vector<Size>;

/// Negative ones count from the end.
struct Axes : std::vector<int> {
  Axes() = default;
  Axes(int axis) : std::vector<int>{axis} {}
  Axes(std::initializer_list<int> axes) : std::vector<int>(axes) {}
  Axes(std::vector<int> axes) : std::vector<int>(std::move(axes)) {}
};

// Pointwise. Types are promoted as in C++, so integers divide by truncating.

#define KILN_UNARY(name) Expr name(const Expr& x);
#define KILN_BINARY(name) Expr name(const Operand& a, const Operand& b);
// clang-format off
KILN_UNARY(operator-) KILN_UNARY(operator~) KILN_UNARY(operator!)
KILN_BINARY(operator+) KILN_BINARY(operator-) KILN_BINARY(operator*) KILN_BINARY(operator/)
KILN_BINARY(operator%) KILN_BINARY(operator&) KILN_BINARY(operator|) KILN_BINARY(operator^)
KILN_BINARY(operator<<) KILN_BINARY(operator>>) KILN_BINARY(operator&&) KILN_BINARY(operator||)
KILN_BINARY(operator<) KILN_BINARY(operator<=) KILN_BINARY(operator>) KILN_BINARY(operator>=)
KILN_BINARY(operator==) KILN_BINARY(operator!=)

KILN_UNARY(abs) KILN_UNARY(relu) KILN_UNARY(floor) KILN_UNARY(ceil) KILN_UNARY(trunc) KILN_UNARY(round)
KILN_UNARY(isnan) KILN_UNARY(isinf) KILN_UNARY(isfinite) KILN_UNARY(sqrt) KILN_UNARY(rsqrt)
KILN_UNARY(exp) KILN_UNARY(exp2) KILN_UNARY(expm1) KILN_UNARY(log) KILN_UNARY(log2) KILN_UNARY(log10)
KILN_UNARY(log1p) KILN_UNARY(sin) KILN_UNARY(cos) KILN_UNARY(tan) KILN_UNARY(asin) KILN_UNARY(acos)
KILN_UNARY(atan) KILN_UNARY(sinh) KILN_UNARY(cosh) KILN_UNARY(tanh) KILN_UNARY(erf) KILN_UNARY(erfc)
KILN_UNARY(asinh) KILN_UNARY(acosh) KILN_UNARY(atanh) KILN_BINARY(hypot)
KILN_UNARY(sigmoid) KILN_UNARY(silu) KILN_UNARY(gelu) KILN_UNARY(gelu_tanh) KILN_UNARY(normcdf)
KILN_UNARY(floor_pow2) KILN_UNARY(ceil_pow2)
KILN_BINARY(maximum) KILN_BINARY(minimum) KILN_BINARY(pow) KILN_BINARY(atan2)
KILN_BINARY(fmax) KILN_BINARY(fmin) KILN_BINARY(fmod) KILN_BINARY(copysign)
#undef KILN_UNARY
#undef KILN_BINARY

Expr fma(const Operand& a, const Operand& b, const Operand& c);
// clang-format on
Expr clamp(const Operand& x, const Operand& low, const Operand& high);
Expr where(const Operand& condition, const Operand& if_true, const Operand& if_false);

/// Rounds to the type. Nothing else rounds a small float before it is stored.
Expr cast(const Expr& x, DType type);
Expr bit_cast(const Expr& x, DType type);

// Random numbers, by Philox4x32-10. Each depends on its three integers alone, which broadcast. A
// position usually comes from `flat_index` or `index`. Each offset gives another stream.

Expr random_bits(const Operand& seed, const Operand& position, const Operand& offset = 0);
Expr random_uniform(const Operand& seed, const Operand& position, const Operand& offset = 0);
Expr random_normal(const Operand& seed, const Operand& position, const Operand& offset = 0);

/// Rounds to a small float or an integer with no bias, given values from `random_uniform`.
Expr stochastic_round(const Expr& x, DType type, const Operand& uniform);

// Sizes and positions, as i64.

Expr size(const Expr& x, int axis);
Expr index(const Expr& x, int axis);  ///< of each element of x, along the axis
Expr flat_index(const Expr& x);       ///< of each element of x, in row-major order

// Views. They move no memory by themselves.

Expr broadcast_to(const Expr& x, const Sizes& shape);
Expr broadcast_like(const Operand& x, const Expr& like);
Expr reshape(const Expr& x, const Sizes& shape);  ///< one size may be -1
Expr reshape_like(const Expr& x, const Expr& like);
Expr split(const Expr& x, int axis, const Size& inner);  ///< an axis of n into [n / inner, inner]
Expr flatten(const Expr& x, int first = 0, int last = -1);
Expr unsqueeze(const Expr& x, int axis);
Expr squeeze(const Expr& x, const Axes& axes = {});
Expr permute(const Expr& x, const Axes& order);
Expr transpose(const Expr& x, int a = -2, int b = -1);
Expr flip(const Expr& x, int axis);
Expr slice(const Expr& x, int axis, const Size& start,
           const Size& stop = std::numeric_limits<std::int64_t>::max(), const Size& step = 1);
Expr pad(const Expr& x, int axis, const Size& before, const Size& after, const Operand& fill = 0);
Expr concatenate(const std::vector<Expr>& pieces, int axis);

/// Each element trades places with the one `distance` away, in runs of twice that: 1 swaps
/// neighbours, and half the axis swaps its halves.
Expr partner(const Expr& x, int axis, const Size& distance);

/// The axis comes to count the windows, and a new last axis runs through each.
Expr windows(const Expr& x, int axis, const Size& length, const Size& step = 1,
             const Size& dilation = 1);

// Reductions keep their axes, with the size 1. No axes means all.

Expr reduce(const Expr& x, const Combiner& by, const Axes& axes = {});

#define KILN_REDUCTION(name) \
  inline Expr name(const Expr& x, const Axes& axes = {}) { return reduce(x, Reducer::name, axes); }
// clang-format off
KILN_REDUCTION(sum) KILN_REDUCTION(product) KILN_REDUCTION(min) KILN_REDUCTION(max)
KILN_REDUCTION(arg_min) KILN_REDUCTION(arg_max) KILN_REDUCTION(any) KILN_REDUCTION(all)
KILN_REDUCTION(mean) KILN_REDUCTION(variance) KILN_REDUCTION(sample_variance)
// clang-format on
#undef KILN_REDUCTION

    // A real number is no axis: these would be `maximum` and `minimum`.
    Expr max(const Expr& x, std::floating_point auto number) = delete;
Expr min(const Expr& x, std::floating_point auto number) = delete;

struct ScanOptions {
  bool exclusive = false;
  bool reverse = false;
};

Expr scan(const Expr& x, const Combiner& by, int axis, ScanOptions options = {});
inline Expr cumsum(const Expr& x, int axis) { return scan(x, Reducer::sum, axis); }

// States of several fields, which broadcast together. The operator's texts are lists, over the
// names a0, a1, ... and b0, b1, ...: {"{a0 * b0, fma(a1, b0, b1)}", "{1, 0}"}.

std::vector<Expr> scan_fields(const std::vector<Expr>& fields, const Operator& by, int axis,
                              ScanOptions options = {});
std::vector<Expr> reduce_fields(const std::vector<Expr>& fields, const Operator& by,
                                const Axes& axes = {});

/// h = a * h + b along the axis, from h = 0.
Expr recurrence(const Expr& a, const Expr& b, int axis);

// Ragged rows. Segment s is the rows of the first axis from `offsets[s]` up to `offsets[s + 1]`.
// The offsets start at 0, never fall, and end at the number of rows. Others are reported.

/// A row for each segment. An empty one gives the identity, or NaN for a mean.
Expr segment_reduce(const Expr& x, const Expr& offsets, const Combiner& by = Reducer::sum);

/// Each row of x, once for each row of its segment.
Expr segment_repeat(const Expr& x, const Expr& offsets, const Size& rows);

Expr segment_scan(const Expr& x, const Expr& offsets, const Combiner& by = Reducer::sum,
                  ScanOptions options = {});
Expr segment_recurrence(const Expr& a, const Expr& b, const Expr& offsets);
std::vector<Expr> segment_reduce_fields(const std::vector<Expr>& fields, const Expr& offsets,
                                        const Operator& by);
std::vector<Expr> segment_scan_fields(const std::vector<Expr>& fields, const Expr& offsets,
                                      const Operator& by, ScanOptions options = {});

// Gathers. An index out of range gives 0, and is reported.

/// Whole slices, as NumPy's `take`: the axes of `indices` stand in for `axis`.
Expr take(const Expr& x, const Expr& indices, int axis);

/// Single elements, as PyTorch's `gather`: the result has the shape of `indices`.
Expr gather(const Expr& x, const Expr& indices, int axis);

/// With an index for each axis of x. They broadcast together.
Expr lookup(const Expr& x, const std::vector<Operand>& indices);

/// The same, but an index out of range gives `fallback`, and is no error.
Expr lookup_or(const Expr& x, const Operand& fallback, const std::vector<Operand>& indices);

/// `base`, with the values combined into it as `Scatter` does.
Expr scatter(const Expr& base, const Expr& indices, const Operand& values, int axis,
             Reducer by = Reducer::sum, Accumulation accumulation = Accumulation::wide);

struct PutOptions {
  /// An index that stores nothing, and is no error.
  std::optional<Operand> skip{};

  /// Combines by sum, min or max, with atomics in the type of `base`. Without it, values are
  /// assigned, and an element that several of them name gets any one.
  std::optional<Reducer> by{};
};

/// `base`, with the values stored at the indices, which are as `scatter` takes them. The kernel
/// that works out the values stores them.
Expr put(const Expr& base, const Expr& indices, const Operand& values, int axis,
         const PutOptions& options = {});

}  // namespace kiln::graph

namespace kiln {
using graph::concatenate;  // a braced list does not lead the lookup to it
using graph::Expr;
using graph::reduce_fields;
using graph::scan_fields;
}  // namespace kiln
