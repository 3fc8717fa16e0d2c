"""Operations on each element. Operands first take the type that PyTorch promotes them to."""

import math
import operator
from collections.abc import Callable
from typing import Any

import torch
from torch._inductor import inductor_prims
from torch._prims_common import ELEMENTWISE_TYPE_PROMOTION_KIND, elementwise_dtypes

from kiln import Expr, ops
from kiln.torch.builder import Builder, Value, lowers
from kiln.torch.nodes import DTYPES, aten, prims

Formula = Callable[..., Expr]


def is_number(x: Any, number: float | None = None) -> bool:
    """Whether it is known now, and is that number if one is given."""
    return isinstance(x, int | float) and number in (None, x)


def in_result_type(formula: Formula) -> Formula:
    return lambda b, *args: formula(*map(b.operand, args))


def in_common_type(formula: Formula) -> Formula:
    def lowering(b: Builder, *args: Any) -> Expr:
        examples = (x.example if isinstance(x, Value) else x for x in args)
        kind = ELEMENTWISE_TYPE_PROMOTION_KIND.DEFAULT
        _, dtype = elementwise_dtypes(*examples, type_promotion_kind=kind)
        return formula(*(b.convert(x, dtype) for x in args))

    return lowering


def on_truth(formula: Formula) -> Formula:
    return lambda b, *args: formula(*(b.convert(x, torch.bool) for x in args))


def register(adapt: Callable[[Formula], Formula], **formulas: Formula) -> None:
    """For ATen's operator of each name, and the primitive if there is one."""
    for name, formula in formulas.items():
        spaces = [space for space in (aten, prims) if hasattr(space, name)]
        lowers(*(getattr(space, name) for space in spaces))(adapt(formula))


SAME_NAMES = """
    abs relu floor ceil trunc sqrt rsqrt exp exp2 expm1 log log2 log10 log1p sin cos tan asin acos
    atan atan2 sinh cosh tanh asinh acosh atanh hypot erf erfc sigmoid silu maximum minimum copysign
"""
register(in_result_type, **{name: getattr(ops, name) for name in SAME_NAMES.split()})
register(
    in_result_type,
    neg=operator.neg,
    mul=operator.mul,
    reciprocal=lambda x: 1 / x,
    sign=lambda x: (x > 0) - (x < 0),
    clamp_min=ops.maximum,
    clamp_max=ops.minimum,
    bitwise_and=operator.and_,
    bitwise_or=operator.or_,
    bitwise_xor=operator.xor,
    bitwise_left_shift=operator.lshift,
    bitwise_right_shift=operator.rshift,
    __lshift__=operator.lshift,
    __rshift__=operator.rshift,
)
register(
    in_common_type,
    eq=operator.eq,
    ne=operator.ne,
    lt=operator.lt,
    le=operator.le,
    gt=operator.gt,
    ge=operator.ge,
    isnan=ops.isnan,
    isinf=ops.isinf,
    signbit=lambda x: ops.copysign(1.0, x) < 0,
)
register(
    on_truth,
    logical_not=ops.logical_not,
    logical_and=ops.logical_and,
    logical_or=ops.logical_or,
    logical_xor=operator.ne,
)
lowers(inductor_prims.fma)(in_result_type(ops.fma))  # Dynamo writes it for some updates in place


def scaled(b: Builder, x: Any, alpha: Any) -> Expr:
    return b.operand(x) if is_number(alpha, 1) else b.operand(x) * b.operand(alpha)


@lowers(aten.add, prims.add)
def add(b: Builder, x: Any, y: Any, alpha: Any = 1) -> Expr:
    return b.operand(x) + scaled(b, y, alpha)


@lowers(aten.sub, prims.sub)
def sub(b: Builder, x: Any, y: Any, alpha: Any = 1) -> Expr:
    return b.operand(x) - scaled(b, y, alpha)


def truncated_remainder(b: Builder, x: Expr, y: Expr) -> Expr:
    return ops.fmod(x, y) if b.result.is_floating_point() else x % y


def differ_in_sign(rest: Expr, y: Expr) -> Expr:
    return ops.logical_and(rest != 0, (rest < 0) != (y < 0))


@lowers(aten.fmod, prims.fmod)
def fmod(b: Builder, x: Any, y: Any) -> Expr:
    return truncated_remainder(b, b.convert(x, b.result.dtype), b.convert(y, b.result.dtype))


@lowers(aten.remainder, prims.remainder)
def remainder(b: Builder, x: Any, y: Any) -> Expr:
    rest, divisor = fmod(b, x, y), b.convert(y, b.result.dtype)
    return ops.where(differ_in_sign(rest, divisor), rest + divisor, rest)


@lowers(aten.floor_divide)
def floor_divide(b: Builder, dividend: Any, divisor: Any) -> Expr:
    x, y = b.operand(dividend), b.operand(divisor)
    rest = truncated_remainder(b, x, y)
    if not b.result.is_floating_point():
        return x / y - differ_in_sign(rest, y)
    # As Python does it: the floor of a rounded quotient could be one too many.
    whole = ops.round((x - rest) / y - differ_in_sign(rest, y))
    return ops.where(y == 0, x / y, ops.where(whole == 0, ops.copysign(0.0, x / y), whole))


@lowers(aten.div, aten.true_divide, prims.div)
def div(b: Builder, x: Any, y: Any, rounding_mode: str | None = None) -> Expr:
    if rounding_mode == "floor":
        return floor_divide(b, x, y)
    if b.device.type != "cpu" and b.result.is_floating_point() and is_number(y):
        quotient = b.operand(x) * (1 / b.operand(y))  # as PyTorch does on a GPU
    else:
        quotient = b.operand(x) / b.operand(y)
    return ops.trunc(ops.cast(quotient, DTYPES[b.result.dtype])) if rounding_mode else quotient


# PyTorch's special cases. They are faster, and the roots differ from pow at -inf.
POWERS: dict[float, Formula] = {
    1: lambda x: x,
    2: lambda x: x * x,
    3: lambda x: x * x * x,
    0.5: ops.sqrt,
    -0.5: ops.rsqrt,
    -1: lambda x: 1 / x,
    -2: lambda x: 1 / (x * x),
}


@lowers(aten.pow, prims.pow)
def power(b: Builder, x: Any, exponent: Any) -> Expr:
    dtype = b.result.dtype
    if is_number(exponent) and exponent in POWERS:
        return POWERS[exponent](b.operand(x))
    result = b.convert(x, dtype) ** b.convert(exponent, dtype)
    # kiln would take a bare power of integers for a real number, if it were divided or converted.
    return result if dtype.is_floating_point else result | 0


@lowers(aten.fmax, prims.fmax)
def fmax(b: Builder, x: Value, y: Value) -> Expr:
    return (ops.fmax if b.result.is_floating_point() else ops.maximum)(b.operand(x), b.operand(y))


@lowers(aten.fmin, prims.fmin)
def fmin(b: Builder, x: Value, y: Value) -> Expr:
    return (ops.fmin if b.result.is_floating_point() else ops.minimum)(b.operand(x), b.operand(y))


@lowers(aten.round, prims.round)
def round_to(b: Builder, x: Value, decimals: int = 0) -> Expr:
    if decimals == 0:
        return ops.round(x.expr)
    scale = b.convert(10.0 ** abs(decimals), x.dtype)
    shift, unshift = (operator.mul, operator.truediv)[:: 1 if decimals > 0 else -1]
    return unshift(ops.round(shift(x.expr, scale)), scale)


@lowers(aten.bitwise_not, prims.bitwise_not)
def bitwise_not(b: Builder, x: Value) -> Expr:
    return ops.logical_not(x.expr) if x.dtype == torch.bool else ~x.expr


@lowers(aten.gelu)
def gelu(b: Builder, x: Value, approximate: str = "none") -> Expr:
    return ops.gelu_tanh(x.expr) if approximate == "tanh" else ops.gelu(x.expr)


@lowers(aten.gelu_backward)
def gelu_backward(b: Builder, grad: Value, x: Value, approximate: str = "none") -> Expr:
    """PyTorch's rule takes erf and exp, which cost more than the memory does."""
    own, density = b.operand(x), 1 / math.sqrt(2 * math.pi)
    if approximate == "tanh":
        square, scale = own * own, 4 * density
        gate = ops.sigmoid(own * (square * (0.044715 * scale) + scale))
        slope = own * (square * (3 * 0.044715 * scale) + scale) * (gate * (1 - gate)) + gate
    else:
        slope = ops.normcdf(own) + own * density * ops.exp2(own * own * (-math.log2(math.e) / 2))
    return b.operand(grad) * slope


@lowers(aten.clamp)
def clamp(b: Builder, x: Value, min: Any = None, max: Any = None) -> Expr:
    result = b.operand(x) if min is None else ops.maximum(b.operand(x), b.operand(min))
    return result if max is None else ops.minimum(result, b.operand(max))


@lowers(aten.where.self, prims.where)
def where(b: Builder, condition: Value, x: Any, y: Any) -> Expr:
    return ops.where(condition.expr, b.convert(x, b.result.dtype), b.convert(y, b.result.dtype))


COPIES = (aten.clone, aten._to_copy, aten.lift_fresh_copy, prims.convert_element_type, prims.clone)


@lowers(*COPIES)
def convert(b: Builder, x: Value, *unused: Any, **options: Any) -> Expr:
    return b.convert(x, b.result.dtype)


@lowers(aten.copy.default, aten.copy_.default)
def copy(b: Builder, old: Value, new: Any, non_blocking: bool = False) -> Expr:
    value = b.convert(new, b.result.dtype)
    has_extra_axes = isinstance(new, Value) and new.rank > old.rank
    return b.reshape(value, new.shape[new.rank - old.rank :]) if has_extra_axes else value
