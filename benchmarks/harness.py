"""One way to check and time a workload, for kiln and its peers alike."""

import multiprocessing
import os
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from triton.testing import do_bench
from workloads import Workload

sys.path.append(str(Path(__file__).parents[1] / "examples" / "torch_backend"))
import kiln

COMPILED_PEERS: dict[str, dict[str, Any]] = {
    "compiled": {},
    "autotuned": {"max_autotune": True, "coordinate_descent_tuning": True},
}


def microseconds(action: Callable[[], object], milliseconds: int = 100) -> float:
    """The median. do_bench clears the L2 cache before each call."""
    return 1000 * float(do_bench(action, milliseconds // 4, milliseconds, return_mode="median"))


def copy_bandwidth() -> float:
    """In bytes read and written each microsecond."""
    source = torch.randn(1 << 28, device="cuda")
    target = torch.empty_like(source)
    return float(2 * source.nbytes / microseconds(lambda: target.copy_(source)))


def results_of(workload: Workload, inputs: list[Tensor]) -> list[Tensor]:
    if workload.in_place:
        inputs = [*inputs[:-1], inputs[-1].clone()]
    results = workload.function(*inputs)
    return list(results) if isinstance(results, tuple) else [results]


def require_accuracy(name: str, own: Tensor, eager: Tensor, exact: Tensor) -> None:
    """The error may be one unit in the last place, or twice eager PyTorch's largest."""
    error = (own.double() - exact).abs()
    allowed = 2 * (eager.double() - exact).abs().max()
    if own.is_floating_point():
        unit = torch.finfo(own.dtype).eps * exact.abs().log2().floor().exp2()
        allowed = unit.clamp(min=allowed)
    if not (error <= allowed).all():
        raise ArithmeticError(f"{name}: kiln's result is off by up to {error.max().item()}")


class Trial:
    """A workload with its tensors, and kiln's result checked against float64."""

    def __init__(self, workload: Workload, jit: kiln.Jit) -> None:
        torch.manual_seed(0)
        self.workload = workload
        self.inputs = workload.inputs()
        self.generator = kiln.Generator(jit, workload.generator, **workload.spec)

        eager = results_of(workload, self.inputs)
        if workload.in_place:
            self.operands = (self.inputs[:-1], [self.inputs[-1].clone()], workload.scalars)
        else:
            self.operands = (self.inputs, [torch.empty_like(y) for y in eager], workload.scalars)
        self.run_kiln()
        doubles = [x.double() if x.is_floating_point() else x for x in self.inputs]
        for results in zip(self.operands[1], eager, results_of(workload, doubles), strict=True):
            require_accuracy(workload.name, *results)
        self.bytes = sum(tensor.nbytes for tensor in self.inputs + eager)

    def run_kiln(self) -> None:
        self.generator(*self.operands)

    def schedule(self) -> str:
        return str(self.generator.plan(*self.operands)["schedule"])

    def time_peer(self, peer: str, milliseconds: int = 100) -> float:
        function = peer_function(self.workload, peer)
        return microseconds(lambda: function(*self.inputs), milliseconds)


def peer_function(workload: Workload, peer: str) -> Callable[..., Any]:
    if peer == "eager":
        return workload.function
    torch.compiler.reset()
    # What was tuned while `precompile_peers` crowded the GPU must not be kept.
    options = COMPILED_PEERS[peer] | {"autotune_local_cache": False}
    compiled: Callable[..., Any] = torch.compile(workload.function, dynamic=False, options=options)
    return compiled


def precompile_one(listing: Callable[[], Sequence[Workload]], number: int, peer: str) -> None:
    torch._inductor.config.compile_threads = 1
    workload = listing()[number]
    peer_function(workload, peer)(*workload.inputs())
    torch.cuda.empty_cache()


def precompile_peers(listing: Callable[[], Sequence[Workload]], peers: Sequence[str]) -> None:
    """Fills Inductor's caches on every core. `listing` is called in other processes."""
    jobs = [(n, peer) for peer in reversed(peers) if peer != "eager" for n in range(len(listing()))]
    workers = min(os.cpu_count() or 1, 12)  # each holds its tensors on the GPU
    with ProcessPoolExecutor(workers, multiprocessing.get_context("spawn")) as pool:
        for job in [pool.submit(precompile_one, listing, *job) for job in jobs]:
            job.result()
