"""Gives `interpolate` a gradient that gathers. PyTorch would trace it as a scatter for each tap of
the filter, which takes about ten times as long."""

import functools
import inspect
import math
import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import torch
from torch import Tensor
from torch._prims_common import suggest_memory_format
from torch.fx import GraphModule
from torch.nn.functional import interpolate
from torch.utils._python_dispatch import is_traceable_wrapper_subclass

from kiln.torch.nodes import replace_call

# How far from an input element, at most, lie the outputs that read it, in the input's pixels.
RADII = {"nearest": 1, "nearest-exact": 1, "linear": 1, "bilinear": 1, "trilinear": 1, "bicubic": 2}
PROBE_PERIOD = 8  # input elements this far apart have no output near them in common
MAX_TAPS = 64  # each is a load of its own in the kernel's code
MAX_DENOMINATOR = 1 << 20


@dataclass(frozen=True)
class Axis:
    """Input i is read by at most `taps` outputs, from `(i * step + shift) // divisor` on."""

    length: int
    taps: int
    step: int
    shift: int
    divisor: int


def axis_of(length: int, outputs: int, factor: float | None, settings: dict[str, Any]) -> Axis:
    if length == 1:
        return Axis(1, 1, 0, 0, 1)
    if settings["align_corners"]:
        scale, origin = Fraction(outputs - 1, length - 1), Fraction(0)
    else:
        scale = Fraction(factor or Fraction(outputs, length)).limit_denominator(MAX_DENOMINATOR)
        origin = (scale - 1) / 2
    reach = RADII[settings["mode"]] * scale
    first = origin - reach + 1
    divisor = math.lcm(scale.denominator, first.denominator)
    taps = min(math.ceil(2 * reach), outputs)
    return Axis(length, taps, int(scale * divisor), int(first * divisor), divisor)


def weights_of(grad: Tensor, dim: int, axis: Axis, settings: dict[str, Any]) -> Tensor:
    """Output j has `[i % PROBE_PERIOD, j]` of input i. These are the filter's responses to
    impulses, so its edges and its rounding are PyTorch's own."""
    impulses = torch.eye(PROBE_PERIOD, dtype=grad.dtype, device=grad.device)
    probes = impulses.repeat(1, axis.length // PROBE_PERIOD + 1)[:, : axis.length]
    spatial = range(2, grad.dim())
    probes = probes.reshape(1, PROBE_PERIOD, *(-1 if i == dim else 1 for i in spatial))
    line = (slice(None) if i == dim else 0 for i in spatial)
    return interpolate(probes, **settings)[(0, slice(None), *line)]


def gather_along(grad: Tensor, dim: int, axis: Axis, settings: dict[str, Any]) -> Tensor:
    if axis.length == 1:
        return grad.sum(dim, keepdim=True)
    inputs = torch.arange(axis.length, device=grad.device)
    first = (inputs * axis.step + axis.shift) // axis.divisor
    taps = torch.arange(axis.taps, device=grad.device)[:, None]
    outputs = first.clamp(0, grad.shape[dim] - axis.taps) + taps
    weights = weights_of(grad, dim, axis, settings)[inputs % PROBE_PERIOD, outputs]
    weights = weights.view(*outputs.shape, *[1] * (grad.dim() - 1 - dim))
    # An infinity must not reach the inputs that had no part in it.
    terms = (
        torch.where(weight != 0, grad.index_select(dim, at) * weight, 0)
        for at, weight in zip(outputs.int(), weights, strict=True)
    )
    return functools.reduce(operator.add, terms)


class Upsampling(torch.autograd.Function):
    generate_vmap_rule = True

    @staticmethod
    def forward(x: Tensor, axes: list[Axis], settings: dict[str, Any]) -> Tensor:
        return interpolate(x, **settings)

    @staticmethod
    def setup_context(ctx: Any, inputs: Any, output: Tensor) -> None:
        x, ctx.axes, ctx.settings = inputs
        ctx.order = suggest_memory_format(x)

    @staticmethod
    def jvp(ctx: Any, tangent: Tensor, *others: None) -> Tensor:
        return interpolate(tangent, **ctx.settings)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None, None]:
        grad = grad.to(torch.promote_types(grad.dtype, torch.float32))
        for dim, axis in enumerate(ctx.axes, 2):
            grad = gather_along(grad, dim, axis, ctx.settings)
        return grad.contiguous(memory_format=ctx.order), None, None


def axes_of(x: Tensor, y: Tensor, settings: dict[str, Any]) -> list[Axis]:
    factor = None if settings["recompute_scale_factor"] else settings["scale_factor"]
    factors = factor if isinstance(factor, Sequence) else [factor] * (x.dim() - 2)
    sizes = zip(x.shape[2:], y.shape[2:], factors, strict=True)
    return [axis_of(length, outputs, each, settings) for length, outputs, each in sizes]


def gains_from_gathers(x: Tensor, y: Tensor, settings: dict[str, Any]) -> bool:
    pairs = list(zip(x.shape[2:], y.shape[2:], strict=True))
    grows = all(type(n) is int and type(m) is int and n <= m for n, m in pairs)
    if not grows or not y.requires_grad or settings["mode"] not in RADII or settings["antialias"]:
        return False
    if settings["mode"].startswith("nearest") and all(m % n == 0 for n, m in pairs):
        return False  # upsampling.py makes that a sum
    return all(axis.taps <= MAX_TAPS for axis in axes_of(x, y, settings))


def upsampling_by(axes: list[Axis], settings: dict[str, Any]) -> Callable[[Tensor], Any]:
    def upsample(x: Tensor) -> Any:
        return Upsampling.apply(x, axes, settings)

    return upsample


def gather_upsampling_gradients(module: GraphModule, device_type: str) -> None:
    """In the graph that Dynamo gives, where `interpolate` is still one call."""
    for call in module.graph.find_nodes(op="call_function", target=interpolate):
        arguments = inspect.signature(interpolate).bind(*call.args, **call.kwargs)
        arguments.apply_defaults()
        settings = dict(arguments.arguments)
        source = settings.pop("input")
        x, y = (node.meta["example_value"] for node in (source, call))
        is_own = y.device.type == device_type and not is_traceable_wrapper_subclass(y)
        if is_own and call.all_input_nodes == [source] and gains_from_gathers(x, y, settings):
            replace_call(call, upsampling_by(axes_of(x, y, settings), settings), (source,), {})
    module.recompile()
