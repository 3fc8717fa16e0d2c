"""Views, and operations that only move elements."""

from collections.abc import Sequence
from typing import Any

import torch

from kiln import Expr, ops
from kiln.torch.builder import Builder, Value, lowers
from kiln.torch.nodes import Size, aten, equal, prims


def position(index: Size, length: Size) -> Size:
    """Counted from the front. Tracing has already guarded on the index's sign."""
    return index + length if index < 0 else index


def slice_start(start: Size | None, length: Size) -> Size:
    if start is None:
        return 0
    return torch.sym_max(start + length, 0) if start < 0 else torch.sym_min(start, length)


def stretch(b: Builder, x: Expr, axis: int, start: Size, count: Size, step: Size = 1) -> Expr:
    """So many elements along the axis."""
    return ops.slice(x, axis, b.size(start), b.size(start + count * step), b.size(step))


@lowers(aten.view.default, aten._unsafe_view, aten.squeeze, aten.unsqueeze, prims.squeeze)
def reshape(b: Builder, x: Value, *unused: Any) -> Expr:
    return b.reshape(x.expr, b.result.shape)


@lowers(aten.alias, aten.detach, aten.expand, prims.view_of)
def same(b: Builder, x: Value, *unused: Any, **options: Any) -> Expr:
    return x.expr


@lowers(prims.broadcast_in_dim)
def broadcast_in_dim(b: Builder, x: Value, shape: Sequence[Size], axes: Sequence[int]) -> Expr:
    sizes = dict(zip(axes, x.shape, strict=True))
    return b.reshape(x.expr, [sizes.get(axis, 1) for axis in range(len(shape))])


@lowers(aten.permute, prims.transpose)
def permute(b: Builder, x: Value, order: Sequence[int]) -> Expr:
    return ops.permute(x.expr, list(order))


@lowers(aten.t)
def t(b: Builder, x: Value) -> Expr:
    return ops.transpose(x.expr) if x.rank == 2 else x.expr


@lowers(aten.slice.Tensor, aten.slice_copy.Tensor)
def slice_of(
    b: Builder, x: Value, dim: int = 0, start: Any = None, end: Any = None, step: Size = 1
) -> Expr:
    return stretch(b, x.expr, dim, slice_start(start, x.shape[dim]), b.result.shape[dim], step)


@lowers(aten.select.int)
def select(b: Builder, x: Value, dim: int, index: Size) -> Expr:
    return ops.squeeze(stretch(b, x.expr, dim, position(index, x.shape[dim]), 1), dim)


@lowers(aten.split.Tensor, aten.split_with_sizes)
def split(b: Builder, x: Value, sizes: Any, dim: int = 0) -> list[Expr]:
    pieces, start = [], 0
    for piece in b.result:
        pieces.append(stretch(b, x.expr, dim, start, piece.shape[dim]))
        start += piece.shape[dim]
    return pieces


@lowers(aten.unfold)
def unfold(b: Builder, x: Value, dim: int, size: Size, step: Size) -> Expr:
    if x.rank == 0 or equal(size, 0):
        return b.broadcast(ops.unsqueeze(x.expr, -1), [size]) if x.rank == 0 else b.operand(0)
    return ops.windows(x.expr, dim, b.size(size), b.size(step))


@lowers(aten.flip, prims.rev)
def flip(b: Builder, x: Value, dims: Sequence[int]) -> Expr:
    result = x.expr
    for dim in dims if x.rank > 0 else ():
        result = ops.flip(result, dim)
    return result


@lowers(aten.repeat)
def repeat(b: Builder, x: Value, repeats: Sequence[Size]) -> Expr:
    result = b.reshape(x.expr, [*[1] * (len(repeats) - x.rank), *x.shape])
    shape: list[Size] = [*[1] * (len(repeats) - x.rank), *x.shape]
    for axis, count in enumerate(repeats):
        if not equal(count, 1):
            copies = b.broadcast(ops.unsqueeze(result, axis), [*shape[:axis], count, *shape[axis:]])
            result = ops.flatten(copies, axis, axis + 1)
            shape[axis] *= count
    return result


@lowers(aten.cat.default, prims.cat)
def cat(b: Builder, tensors: Sequence[Value], dim: int = 0) -> Expr:
    # An empty vector may be joined to tensors of any rank.
    pieces = [b.convert(x, b.result.dtype) for x in tensors if x.rank == b.result.dim()]
    return ops.concatenate(pieces, dim % b.result.dim())


@lowers(aten.constant_pad_nd)
def constant_pad(b: Builder, x: Value, pad: Sequence[Size], value: Any = 0) -> Expr:
    result = x.expr
    for i, (before, after) in enumerate(zip(pad[::2], pad[1::2], strict=True)):
        axis = x.rank - 1 - i
        added = b.shape([torch.sym_max(before, 0), torch.sym_max(after, 0)])
        result = ops.pad(result, axis, added[0], added[1], b.convert(value, x.dtype))
        result = stretch(b, result, axis, torch.sym_max(-before, 0), b.result.shape[axis])
    return result


def replace(b: Builder, base: Expr, dim: int, start: Size, count: Size, part: Expr) -> Expr:
    before = ops.slice(base, dim, 0, b.size(start))
    return ops.concatenate([before, part, ops.slice(base, dim, b.size(start + count))], dim)


@lowers(aten.slice_scatter)
def slice_scatter(
    b: Builder,
    base: Value,
    source: Value,
    dim: int = 0,
    start: Any = None,
    end: Any = None,
    step: Size = 1,
) -> Expr:
    axis, part = base.axis(dim), b.convert(source, base.dtype)
    start, count = slice_start(start, base.shape[axis]), source.shape[axis]
    if equal(step, 1):
        return replace(b, base.expr, axis, start, count, part)
    if equal(base.shape[axis] % step, 0) and not equal(count, 0):
        # Each element of the source then replaces one place in a group of `step`.
        groups = ops.split(base.expr, axis, b.size(step))
        old = stretch(b, groups, axis + 1, start % step, 1)
        new = replace(b, old, axis, start // step, count, ops.unsqueeze(part, axis + 1))
        return ops.flatten(replace(b, groups, axis + 1, start % step, 1, new), axis, axis + 1)
    at = b.iota(base.shape[axis], base.rank - 1 - axis) - b.size(start)
    is_new = (at >= 0) & (at % b.size(step) == 0) & (at < b.size(count * step))
    indices = b.positions(base.shape)
    indices[axis] = at / b.size(step)
    return ops.where(is_new, ops.lookup(part, indices, is_new), base.expr)


@lowers(aten.select_scatter)
def select_scatter(b: Builder, base: Value, source: Value, dim: int, index: Size) -> Expr:
    axis = base.axis(dim)
    part = ops.unsqueeze(b.convert(source, base.dtype), axis)
    return replace(b, base.expr, axis, position(index, base.shape[axis]), 1, part)
