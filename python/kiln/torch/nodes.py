"""Facts about the nodes of an ATen graph. None of them adds a guard on a symbolic size."""

import math
import operator
from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias

import torch
from torch.fx import Node
from torch.fx.experimental.symbolic_shapes import statically_known_true
from torch.multiprocessing.reductions import StorageWeakRef

from kiln._frameworks import TYPE_NAMES

aten, prims = torch.ops.aten, torch.ops.prims

Size: TypeAlias = int | torch.SymInt
SYMBOLIC = (torch.SymInt, torch.SymFloat, torch.SymBool)
DTYPES = {getattr(torch, name): own for own, name in TYPE_NAMES.items()}

# Keys of `Node.meta`. They survive the split into a forward and a backward graph.
CHANNELS_LAST = "kiln_channels_last"
ROUNDED = "kiln_rounded"


def example(node: Node) -> Any:
    """A fake tensor, a symbolic number, or a list of those."""
    return node.meta.get("val")


def is_tensor(node: Any) -> bool:
    return isinstance(node, Node) and isinstance(example(node), torch.Tensor)


def is_strided(node: Any) -> bool:
    return is_tensor(node) and example(node).layout == torch.strided and not example(node).is_nested


def producer(node: Node) -> Node:
    """The operation, if the node only picks one of its results."""
    return node.args[0] if node.target is operator.getitem else node


def is_operator(node: Node) -> bool:
    return isinstance(node.target, torch._ops.OpOverload)


def packet_of(node: Node) -> Any:
    return node.target.overloadpacket if is_operator(node) else None


def has_tag(node: Node, tag: Any) -> bool:
    return is_operator(node) and tag in node.target.tags


def is_random(node: Node) -> bool:
    return has_tag(node, torch.Tag.nondeterministic_seeded)


def is_mutation(node: Node) -> bool:
    return is_operator(node) and node.target._schema.is_mutable


def is_view(node: Node) -> bool:
    node = producer(node)
    return is_operator(node) and (node.target.is_view or packet_of(node) is aten._unsafe_view)


def base_of(view: Node) -> Node:
    return producer(view).args[0]


def storages_of(nodes: Iterable[Node]) -> set[StorageWeakRef]:
    return {StorageWeakRef(example(node).untyped_storage()) for node in nodes if is_strided(node)}


def root_of(node: Node) -> Node:
    """The node that owns the memory."""
    while is_view(node):
        node = base_of(node)
    return node


def replace_call(call: Node, function: Any, args: Any, kwargs: Any) -> None:
    with call.graph.inserting_before(call):
        other = call.graph.call_function(function, args, kwargs)
    other.meta = call.meta
    call.replace_all_uses_with(other)
    call.graph.erase_node(call)


def hint(number: Any) -> Any:
    """The value that a number had when the graph was traced, or 1 if it depends on data."""
    if not isinstance(number, SYMBOLIC):
        return number
    return number.node.pytype(1 if number.node.hint is None else number.node.hint)


def count_of(node: Node) -> int:
    return math.prod(map(hint, example(node).shape)) if is_strided(node) else 0


def equal(a: Size, b: Size) -> bool:
    """Whether they are equal for every call."""
    return bool(statically_known_true(a == b))


def all_equal(a: Sequence[Size], b: Sequence[Size]) -> bool:
    return len(a) == len(b) and all(map(equal, a, b))


def plain_strides(shape: Sequence[Size]) -> list[Size]:
    return [math.prod(shape[axis + 1 :]) for axis in range(len(shape))]


def channels_last_strides(shape: Sequence[Size]) -> tuple[Size, ...]:
    _, channels, height, width = shape
    return (height * width * channels, 1, width * channels, channels)


def strides_of(node: Node) -> tuple[Size, ...]:
    value = example(node)
    return channels_last_strides(value.shape) if CHANNELS_LAST in node.meta else value.stride()


def same_order(shape: Sequence[Size], a: Sequence[Size], b: Sequence[Size]) -> bool:
    """Whether two lists of strides put each element in the same place."""
    return all(equal(size, 1) or equal(x, y) for size, x, y in zip(shape, a, b, strict=True))


def same_layout(a: Node, b: Node) -> bool:
    x, y = example(a), example(b)
    return (
        (x.dtype, x.device, x.is_conj(), x.is_neg()) == (y.dtype, y.device, y.is_conj(), y.is_neg())
        and all_equal(x.shape, y.shape)
        and same_order(x.shape, strides_of(a), strides_of(b))
        and equal(x.storage_offset(), y.storage_offset())
    )


def is_small_float(dtype: torch.dtype) -> bool:
    return bool(dtype.is_floating_point and dtype.itemsize < 4)
