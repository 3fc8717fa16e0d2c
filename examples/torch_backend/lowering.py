"""Which ATen operations kiln takes, and how a formula spells each."""

import math
import operator
from typing import Any

import torch
from torch.fx import Node

aten = torch.ops.aten

# What a formula computes in. Small floats are left unrounded between operations, as Inductor does.
TYPES = {
    torch.bool: "bool",
    torch.uint8: "u8",
    torch.int8: "i8",
    torch.int16: "i16",
    torch.int32: "int",
    torch.int64: "i64",
    torch.float16: "float",
    torch.bfloat16: "float",
    torch.float32: "float",
    torch.float64: "double",
}
SMALL_FLOATS = {torch.float16: "half", torch.bfloat16: "bf16"}

FUNCTIONS = "abs cos erf exp expm1 floor log log1p relu rsqrt sigmoid silu sin sqrt tanh"
COMPARISONS = {
    aten.eq: "==",
    aten.ne: "!=",
    aten.lt: "<",
    aten.le: "<=",
    aten.gt: ">",
    aten.ge: ">=",
}
POINTWISE = {
    **{getattr(aten, name): name + "({0})" for name in FUNCTIONS.split()},
    **{op: f"{{0}} {sign} {{1}}" for op, sign in COMPARISONS.items()},
    aten.add: "{0} + {1}",
    aten.sub: "{0} - {1}",
    aten.rsub: "{1} - {0}",
    aten.mul: "{0} * {1}",
    aten.div: "{0} / {1}",
    aten.neg: "-{0}",
    aten.reciprocal: "1 / {0}",
    aten.pow: "pow({0}, {1})",
    aten.gelu: "gelu({0})",
    aten.maximum: "max({0}, {1})",
    aten.minimum: "min({0}, {1})",
    aten.bitwise_and: "{0} & {1}",
    aten.bitwise_or: "{0} | {1}",
    aten.logical_not: "!{0}",
    aten.where: "{0} ? {1} : {2}",
    aten.masked_fill: "{1} ? {2} : {0}",
    aten.clone: "{0}",
    aten._to_copy: "{0}",
    aten.scalar_tensor: "{0}",
}
REDUCERS = {
    aten.sum: "sum",
    aten.mean: "mean",
    aten.amax: "max",
    aten.amin: "min",
    aten.var: "variance",
}

GATHERS = {aten.embedding, aten.index}

# These keywords only describe the result, which the node's example value does too.
PLACEMENT = {"dtype", "layout", "device", "pin_memory", "memory_format"}


def example(node: Node) -> Any:
    return node.meta.get("val")


def shape_of(node: Node) -> tuple[int, ...]:
    return tuple(map(int, example(node).shape))


def op_of(node: Node) -> Any:
    return getattr(node.target, "overloadpacket", None)


def is_mutation(node: Node) -> bool:
    if op_of(node) is None:  # a loop or a user's own kernel may write anywhere
        return node.op == "call_function" and node.target is not operator.getitem
    return bool(node.target._schema.is_mutable)


def is_view(node: Node) -> bool:
    is_alias = getattr(node.target, "is_view", False)
    return is_alias or op_of(node) is aten._unsafe_view or node.target is operator.getitem


def is_widening(node: Node) -> bool:
    is_copy = op_of(node) is aten._to_copy
    return is_copy and example(node).itemsize > example(node.all_input_nodes[0]).itemsize


def arguments_of(node: Node) -> dict[str, Any]:
    """By their names in the operation's schema, with the defaults filled in."""
    schema = node.target._schema.arguments
    given = {each.name: value for each, value in zip(schema, node.args, strict=False)}
    return {each.name: each.default_value for each in schema} | given | dict(node.kwargs)


def has_plain_tensors(node: Node, device_type: str) -> bool:
    tensors = [example(each) for each in (node, *node.all_input_nodes)]
    return all(
        isinstance(x, torch.Tensor)
        and x.dtype in TYPES
        and x.device == tensors[0].device
        and x.device.type == device_type
        and x.numel() > 0
        for x in tensors
    )


def is_fusable(node: Node, device_type: str) -> bool:
    op = op_of(node)
    if op is None or not has_plain_tensors(node, device_type):
        return False
    named, shape = arguments_of(node), shape_of(node)
    if op in REDUCERS:
        is_plain = op is not aten.var or named.get("correction") == 0
        return is_plain and named.get("dtype") is None and shape_of(named["self"]) != ()
    if op is aten.cat:
        return len(named["tensors"]) == 2 and len(set(map(shape_of, named["tensors"]))) == 1
    if op is aten.arange:
        return shape[0] > 1 and not example(node).is_floating_point()
    if op is aten.embedding:
        return shape[-1] > 1
    if op is aten.index:  # only with integers for every axis
        types = [index and example(index).dtype for index in named["indices"]]
        return types == [torch.int64] * len(shape_of(named["self"]))
    if op is aten.pow and not example(node).is_floating_point():
        return False
    takes_all = op in POINTWISE and f"{{{len(node.args) - 1}}}" in POINTWISE[op]
    return takes_all and set(node.kwargs) <= PLACEMENT | {"approximate"}


def reduced_axes(node: Node) -> tuple[int, ...]:
    named = arguments_of(node)
    rank = len(shape_of(named["self"]))
    return tuple(sorted(axis % rank for axis in named.get("dim") or range(rank)))


def literal(value: bool | int | float) -> str:
    if isinstance(value, int):
        return f"{int(value)}LL"
    if math.isfinite(value):
        return repr(value)
    return f"limits<double>::{'nan' if math.isnan(value) else 'top' if value > 0 else 'bottom'}()"


def pointwise(node: Node, operands: list[str]) -> str:
    """The expression for a node, given those for its arguments."""
    op, dtype = op_of(node), example(node).dtype
    pattern, common = POINTWISE[op], dtype
    if op in COMPARISONS:
        common = torch.result_type(*(example(x) if isinstance(x, Node) else x for x in node.args))
    if node.kwargs.get("approximate") == "tanh":
        pattern = "gelu_tanh({0})"
    if common in SMALL_FLOATS and (op is aten._to_copy or op in COMPARISONS):
        operands = [f"{SMALL_FLOATS[common]}({operand})" for operand in operands]
    return f"{TYPES[dtype]}({pattern.format(*(f'{TYPES[common]}({x})' for x in operands))})"
