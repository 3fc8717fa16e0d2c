"""The operations of a Graph, with the names and meanings that they have in C++."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from kiln.errors import InputError
from kiln.graph import Expr, Operand

Axes = int | Sequence[int]
Size = int | Expr
Combiner = str | Mapping[str, str]  # a reducer, or {"combine": "a ^ b", "identity": "0"}


def _node(op: str, *args: Any, **attributes: Any) -> Expr:
    for arg in args:
        for item in arg if isinstance(arg, list | tuple) else (arg,):
            if isinstance(item, Expr):
                return item.graph.node(op, *args, **attributes)
    raise InputError(f"{op} needs an Expr among its operands; Graph.constant makes one")


def _unary(op: str) -> Callable[[Expr], Expr]:
    return lambda x: _node(op, x)


def _binary(op: str) -> Callable[[Operand, Operand], Expr]:
    return lambda a, b: _node(op, a, b)


def _ternary(op: str) -> Callable[[Operand, Operand, Operand], Expr]:
    return lambda a, b, c: _node(op, a, b, c)


def _listed(axes: Axes) -> Sequence[int]:
    return [axes] if isinstance(axes, int) else axes


# Pointwise.

abs, relu = _unary("abs"), _unary("relu")
floor, ceil, trunc, round = _unary("floor"), _unary("ceil"), _unary("trunc"), _unary("round")
isnan, isinf, isfinite = _unary("isnan"), _unary("isinf"), _unary("isfinite")
sqrt, rsqrt, erf, erfc = _unary("sqrt"), _unary("rsqrt"), _unary("erf"), _unary("erfc")
exp, exp2, expm1 = _unary("exp"), _unary("exp2"), _unary("expm1")
log, log2, log10, log1p = _unary("log"), _unary("log2"), _unary("log10"), _unary("log1p")
sin, cos, tan = _unary("sin"), _unary("cos"), _unary("tan")
asin, acos, atan = _unary("asin"), _unary("acos"), _unary("atan")
sinh, cosh, tanh = _unary("sinh"), _unary("cosh"), _unary("tanh")
asinh, acosh, atanh = _unary("asinh"), _unary("acosh"), _unary("atanh")
sigmoid, silu = _unary("sigmoid"), _unary("silu")
gelu, gelu_tanh, normcdf = _unary("gelu"), _unary("gelu_tanh"), _unary("normcdf")
floor_pow2, ceil_pow2 = _unary("floor_pow2"), _unary("ceil_pow2")
logical_not = _unary("logical_not")
logical_and, logical_or = _binary("logical_and"), _binary("logical_or")
maximum, minimum, fmax, fmin = _binary("max"), _binary("min"), _binary("fmax"), _binary("fmin")
pow, atan2, hypot = _binary("pow"), _binary("atan2"), _binary("hypot")
fmod, copysign = _binary("fmod"), _binary("copysign")
fma, clamp, where = _ternary("fma"), _ternary("clamp"), _ternary("where")


def cast(x: Expr, dtype: str) -> Expr:
    """Rounds to the type. Nothing else rounds a small float before it is stored."""
    return _node("cast", x, dtype=dtype)


def bit_cast(x: Expr, dtype: str) -> Expr:
    return _node("bit_cast", x, dtype=dtype)


# Sizes and positions, as i64.


def size(x: Expr, axis: int) -> Expr:
    return _node("size", x, axis)


def index(x: Expr, axis: int) -> Expr:
    return _node("index", x, axis)


flat_index = _unary("flat_index")

# Random numbers, by Philox4x32-10. Each depends on its three integers alone.


def random_bits(seed: Operand, position: Operand, offset: Operand = 0) -> Expr:
    return _node("random_bits", seed, position, offset)


def random_uniform(seed: Operand, position: Operand, offset: Operand = 0) -> Expr:
    return _node("random_uniform", seed, position, offset)


def random_normal(seed: Operand, position: Operand, offset: Operand = 0) -> Expr:
    return _node("random_normal", seed, position, offset)


def stochastic_round(x: Expr, dtype: str, uniform: Operand) -> Expr:
    return _node("stochastic_round", x, uniform, dtype=dtype)


# Views.

broadcast_like, reshape_like = _binary("broadcast_like"), _binary("reshape_like")


def broadcast_to(x: Operand, shape: Sequence[Size]) -> Expr:
    return _node("broadcast_to", x, shape)


def reshape(x: Expr, shape: Sequence[Size]) -> Expr:
    return _node("reshape", x, shape)


def split(x: Expr, axis: int, inner: Size) -> Expr:
    """An axis of n into [n / inner, inner]."""
    return _node("split", x, axis, inner)


def flatten(x: Expr, first: int = 0, last: int = -1) -> Expr:
    return _node("flatten", x, first, last)


def unsqueeze(x: Expr, axis: int) -> Expr:
    return _node("unsqueeze", x, axis)


def squeeze(x: Expr, axes: Axes = ()) -> Expr:
    return _node("squeeze", x, _listed(axes))


def permute(x: Expr, order: Sequence[int]) -> Expr:
    return _node("permute", x, order)


def transpose(x: Expr, a: int = -2, b: int = -1) -> Expr:
    return _node("transpose", x, a, b)


def flip(x: Expr, axis: int) -> Expr:
    return _node("flip", x, axis)


def slice(x: Expr, axis: int, start: Size, stop: Size = 2**63 - 1, step: Size = 1) -> Expr:
    return _node("slice", x, axis, start, stop, step)


def pad(x: Expr, axis: int, before: Size, after: Size, fill: Operand = 0) -> Expr:
    return _node("pad", x, axis, before, after, fill)


def concatenate(pieces: Sequence[Expr], axis: int) -> Expr:
    return _node("concatenate", pieces, axis)


def partner(x: Expr, axis: int, distance: Size) -> Expr:
    """Each element trades places with the one `distance` away, in runs of twice that."""
    return _node("partner", x, axis, distance)


def windows(x: Expr, axis: int, length: Size, step: Size = 1, dilation: Size = 1) -> Expr:
    """The axis comes to count the windows, and a new last axis runs through each."""
    return _node("windows", x, axis, length, step, dilation)


# Reductions keep their axes, with the size 1. No axes means all.


def reduce(x: Expr, by: Combiner, axes: Axes = ()) -> Expr:
    return _node("reduce", x, _listed(axes), by=by)


class _Reduction:
    def __init__(self, reducer: str) -> None:
        self.reducer = reducer

    def __call__(self, x: Expr, axes: Axes = ()) -> Expr:
        return reduce(x, self.reducer, axes)


sum, product, mean = _Reduction("sum"), _Reduction("product"), _Reduction("mean")
min, max, any, all = _Reduction("min"), _Reduction("max"), _Reduction("any"), _Reduction("all")
arg_min, arg_max = _Reduction("arg_min"), _Reduction("arg_max")
variance, sample_variance = _Reduction("variance"), _Reduction("sample_variance")


def scan(x: Expr, by: Combiner, axis: int, exclusive: bool = False, reverse: bool = False) -> Expr:
    return _node("scan", x, axis, by=by, exclusive=exclusive, reverse=reverse)


def cumsum(x: Expr, axis: int) -> Expr:
    return scan(x, "sum", axis)


# States of several fields. The operator's texts are lists, over a0, a1, ... and b0, b1, ...


def _fields(op: str, fields: Sequence[Operand], along: Any, **attributes: Any) -> list[Expr]:
    state = _node(op, fields, along, **attributes)
    return [_node("state_field", state, which) for which in range(len(fields))]


def scan_fields(fields: Sequence[Operand], by: Combiner, axis: int, **options: bool) -> list[Expr]:
    return _fields("scan", fields, axis, by=by, **options)


def reduce_fields(fields: Sequence[Operand], by: Combiner, axes: Axes = ()) -> list[Expr]:
    return _fields("reduce", fields, _listed(axes), by=by)


_STEPS = {"combine": "{a0 * b0, fma(a1, b0, b1)}", "identity": "{1, 0}"}


def recurrence(a: Operand, b: Operand, axis: int) -> Expr:
    """h = a * h + b along the axis, from h = 0."""
    return scan_fields([a, b], _STEPS, axis)[1]


# Ragged rows. Segment s is the rows of the first axis from offsets[s] up to offsets[s + 1].


def segment_reduce(x: Expr, offsets: Expr, by: Combiner = "sum") -> Expr:
    return _node("segment_reduce", x, offsets, by=by)


def segment_repeat(x: Expr, offsets: Expr, rows: Size) -> Expr:
    return _node("segment_repeat", x, offsets, rows)


def segment_scan(x: Expr, offsets: Expr, by: Combiner = "sum", **options: bool) -> Expr:
    return _node("segment_scan", x, offsets, by=by, **options)


def segment_reduce_fields(fields: Sequence[Operand], offsets: Expr, by: Combiner) -> list[Expr]:
    return _fields("segment_reduce", fields, offsets, by=by)


def segment_scan_fields(
    fields: Sequence[Operand], offsets: Expr, by: Combiner, **options: bool
) -> list[Expr]:
    return _fields("segment_scan", fields, offsets, by=by, **options)


def segment_recurrence(a: Operand, b: Operand, offsets: Expr) -> Expr:
    return segment_scan_fields([a, b], offsets, _STEPS)[1]


# Gathers and scatters. An index out of range gives 0 or writes nothing, and is reported.


def take(x: Expr, indices: Expr, axis: int) -> Expr:
    """Whole slices, as NumPy's `take`."""
    return _node("take", x, indices, axis)


def gather(x: Expr, indices: Expr, axis: int) -> Expr:
    """Single elements, as PyTorch's `gather`."""
    return _node("gather", x, indices, axis)


def lookup(x: Expr, indices: Sequence[Operand], mask: Operand = True) -> Expr:
    """With an index for each axis of x. Where the mask is false, it reads nothing and gives 0."""
    return _node("lookup", x, mask, *indices)


def lookup_or(x: Expr, fallback: Operand, indices: Sequence[Operand]) -> Expr:
    """An index out of range gives `fallback`, and is no error."""
    return _node("lookup_or", x, fallback, *indices)


def scatter(
    base: Expr,
    indices: Expr,
    values: Operand,
    axis: int,
    by: str = "sum",
    accumulation: str = "wide",
) -> Expr:
    """`base`, with the values combined into it."""
    return _node("scatter", base, indices, values, axis, by=by, accumulation=accumulation)


def put(
    base: Expr,
    indices: Expr,
    values: Operand,
    axis: int,
    skip: Operand | None = None,
    by: str | None = None,
) -> Expr:
    """`base`, with the values stored at the indices by the kernel that works them out."""
    skipped = () if skip is None else (skip,)
    return _node("put", base, indices, values, axis, *skipped, **({"by": by} if by else {}))


# Selection. Most give values and positions, of which only what is used is worked out.


def _selected(op: str, *args: Operand) -> tuple[Expr, Expr]:
    return _node(op, *args), _node(f"arg_{op}", *args)


def top_k(
    x: Expr, k: Size, axis: int = -1, sorted: bool = True, limit: Size = 2**63 - 1
) -> tuple[Expr, Expr]:
    """`limit` is a smaller k for each row. Slots past it get the position -1."""
    return _selected("top_k", x, k, axis, True, sorted, limit)


def bottom_k(
    x: Expr, k: Size, axis: int = -1, sorted: bool = True, limit: Size = 2**63 - 1
) -> tuple[Expr, Expr]:
    return _selected("top_k", x, k, axis, False, sorted, limit)


def sort(x: Expr, axis: int = -1, descending: bool = False) -> tuple[Expr, Expr]:
    return _selected("sort", x, axis, descending)


def kth_largest(x: Expr, k: Size, axis: int = -1) -> tuple[Expr, Expr]:
    return _selected("kth_largest", x, k, axis)


def top_p(
    x: Expr, weights: Operand, p: Operand, axis: int = -1, logarithmic: bool = False
) -> tuple[Expr, Expr]:
    """The last of the fewest largest elements that have at least the share p of the weight."""
    return _selected("top_p", x, weights, p, axis, logarithmic)


def sample(
    x: Expr,
    weights: Operand,
    p: Operand,
    uniform: Operand,
    axis: int = -1,
    logarithmic: bool = False,
) -> Expr:
    """The position of one of the elements up to `top_p`, drawn by weight."""
    return _node("sample", x, weights, p, uniform, axis, logarithmic)


def compact(x: Expr, mask: Expr, axis: int = -1) -> tuple[Expr, Expr, Expr]:
    """Values, positions and their count."""
    return *_selected("compact", x, mask, axis), _node("compact_count", x, mask, axis)


def arg_group(keys: Expr, groups: Size, axis: int = -1) -> Expr:
    """The positions of a stable sort, for keys in [0, groups)."""
    return _node("arg_group", keys, groups, axis)
