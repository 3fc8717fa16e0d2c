"""Upsampling by whole factors is a broadcast, and its gradient a sum. PyTorch traces them as a
gather and a scatter, which take several times as long, so this finds them again."""

from typing import Any

from torch import Tensor
from torch._subclasses.fake_tensor import unset_fake_temporarily
from torch.fx import Graph, Node

from kiln import Expr, ops
from kiln.torch.builder import Builder, Unsupported, Value, lowers
from kiln.torch.nodes import Size, all_equal, aten, equal, example, packet_of

UPSAMPLINGS = {n: getattr(aten, f"upsample_nearest{n}d").default for n in (1, 2, 3)}
GRADIENTS = {n: getattr(aten, f"upsample_nearest{n}d_backward").default for n in (1, 2, 3)}
INDEX_OPERATORS = {aten.arange, aten.add, aten.mul, aten._to_copy, aten.unsqueeze}
MAX_INDEX_STEPS = 8


def constant(node: Node, steps: int = MAX_INDEX_STEPS) -> Tensor | None:
    """The indices, if they follow from a range of a fixed length."""
    if steps == 0 or packet_of(node) not in INDEX_OPERATORS or len(node.all_input_nodes) > 1:
        return None
    args = [constant(x, steps - 1) if isinstance(x, Node) else x for x in node.args]
    if any(x is None for x in args) or any(isinstance(x, Node) for x in node.kwargs.values()):
        return None
    on_host = {"device": "cpu"} if "device" in node.kwargs else {}
    return node.target(*args, **(dict(node.kwargs) | on_host))  # type: ignore[no-any-return]


def repeats_each(index: Node | None, length: Size, later_axes: int) -> bool:
    values = constant(index) if index and type(length) is int and length > 0 else None
    if values is None or values.shape[1:] != (1,) * later_axes or values.dim() == 0:
        return False
    factor = len(values) // length
    return factor > 0 and values.flatten().tolist() == [i // factor for i in range(factor * length)]


def upsampled_sizes(node: Node) -> list[int] | None:
    """For a gather or scatter whose indices repeat each position of the axes after the second."""
    shape, indices = example(node.args[0]).shape, node.args[1]
    if len(indices) != len(shape) or len(shape) - 2 not in UPSAMPLINGS or any(indices[:2]):
        return None
    axes = range(2, len(shape))
    with unset_fake_temporarily():
        is_found = all(repeats_each(indices[i], shape[i], len(shape) - 1 - i) for i in axes)
    return [len(example(indices[i])) for i in axes] if is_found else None


def recognize_upsampling(graph: Graph, device_type: str) -> None:
    for node in list(graph.nodes):
        is_gather = node.target is aten._unsafe_index.Tensor
        is_scatter = node.target is aten._unsafe_index_put.default and node.args[3:] == (True,)
        if not (is_gather or is_scatter) or example(node).device.type != device_type:
            continue
        sizes = upsampled_sizes(node) if example(node).is_floating_point() else None
        if sizes and is_gather:
            node.target, node.args = UPSAMPLINGS[len(sizes)], (node.args[0], sizes)
        elif sizes and is_zeros(base := node.args[0]):
            grad = example(node.args[2])
            if all_equal(grad.shape, [*example(base).shape[:2], *sizes]):
                node.target, node.args = GRADIENTS[len(sizes)], (node.args[2], sizes, base.args[0])


def is_zeros(node: Node) -> bool:
    return node.target is aten.full.default and node.args[1] == 0


def with_factors(small: Any, large: Any, scales: Any) -> list[Size]:
    """The large shape, with each axis after the second as the small one's and a factor."""
    pairs = list(zip(small[2:], large[2:], strict=True))
    if any(scales) or not all(type(n) is int and n > 0 and equal(m % n, 0) for n, m in pairs):
        raise Unsupported("it does not upsample by whole factors")
    return [*small[:2], *(size for n, m in pairs for size in (n, m // n))]


@lowers(*UPSAMPLINGS.values())
def upsample(b: Builder, x: Value, sizes: Any, *scales: Any) -> Expr:
    shape = with_factors(x.shape, b.result.shape, scales)
    spaced = b.reshape(x.expr, [1 if i > 2 and i % 2 else n for i, n in enumerate(shape)])
    return b.reshape(b.broadcast(spaced, shape), b.result.shape)


@lowers(*GRADIENTS.values())
def upsample_backward(b: Builder, grad: Value, sizes: Any, inner: Any, *scales: Any) -> Expr:
    shape = with_factors(b.result.shape, grad.shape, scales)
    total = ops.reduce(b.reshape(grad.expr, shape), "sum", list(range(3, len(shape), 2)))
    return b.reshape(total, b.result.shape)
