"""Runs a small Llama and GPT-2 eagerly, with Inductor and with the example back end."""

import argparse
import multiprocessing
import os
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from functools import partial
from typing import Any

import torch
import transformers
from harness import PROCESSES  # first, since it puts the back end on the path

# isort: split
from backend import Backend
from torch.profiler import ProfilerActivity, profile

MODELS: dict[str, Callable[[], Any]] = {
    "Llama": lambda: transformers.LlamaForCausalLM(
        transformers.LlamaConfig(
            hidden_size=1024,
            intermediate_size=2816,
            num_hidden_layers=4,
            num_attention_heads=16,
            num_key_value_heads=4,
        )
    ),
    "GPT-2": lambda: transformers.GPT2LMHeadModel(transformers.GPT2Config(n_layer=4)),
}
TOKENS = (8, 1024)
CACHES = ["KILN_CACHE_DIR", "TORCHINDUCTOR_CACHE_DIR", "TRITON_CACHE_DIR"]


def wall_seconds(action: Callable[[], object], calls: int = 1) -> float:
    torch.cuda.synchronize()
    start = time.perf_counter()
    for _ in range(calls):
        action()
    torch.cuda.synchronize()
    return (time.perf_counter() - start) / calls


def kernel_microseconds(action: Callable[[], object], calls: int = 30) -> dict[str, float]:
    with profile(activities=[ProfilerActivity.CUDA]) as profiler:
        wall_seconds(action, calls)
    return {event.key: event.self_device_time_total / calls for event in profiler.key_averages()}


@contextmanager
def turn_alone(all_ready: Any, lock: Any) -> Iterator[None]:
    """Each model and runner has its own process and empty caches, and the machine to itself."""
    torch.cuda.synchronize()
    all_ready.wait()
    with lock, tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        os.environ.update(dict.fromkeys(CACHES, folder))
        yield


@torch.no_grad()
def measure(name: str, runner: str, turn: Callable[[], Any], show_kernels: bool) -> str:
    torch.manual_seed(0)
    with torch.device("cuda"):
        model = MODELS[name]().eval().bfloat16()
        tokens = torch.randint(model.config.vocab_size, TOKENS)

    def forward(ids: torch.Tensor) -> Any:
        return model(ids, use_cache=False).logits

    eager = forward(tokens)
    with turn():
        backend = Backend() if runner == "kiln" else runner
        run = torch.compile(forward, backend=backend, fullgraph=True, disable=runner == "eager")
        first = wall_seconds(lambda: run(tokens))
        steady = min(wall_seconds(lambda: run(tokens), 10) for _ in range(5))
        kernels = kernel_microseconds(lambda: run(tokens))

        result = run(tokens)
        model.float()
        exact = forward(tokens)
        error, allowed = (float((y - exact).norm() / exact.norm()) for y in (result, eager))
        del result, exact
        torch.cuda.empty_cache()
    if not error <= 1.5 * allowed:
        raise ArithmeticError(f"{name} with {runner} is off by {error}, and eagerly by {allowed}")

    gpu = sum(kernels.values()) / 1e3
    row = f"| {name} | {runner} | {first:.2f} | {steady * 1e3:.2f} | {gpu:.2f} | {error:.4f} |"
    if isinstance(backend, Backend):
        own, others, launches = map(backend.counts.__getitem__, ("kiln", "pytorch", "launches"))
        row += (
            f" {own} of {own + others}, in {launches} launches of {backend.jit.compiles()} kernels"
        )
    details = sorted(kernels.items(), key=lambda item: -item[1]) if show_kernels else []
    return "\n".join([row + " |", *(f"{us:9.1f} {key[:100]}" for key, us in details if us > 0)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runners", nargs="+", default=["eager", "inductor", "kiln"])
    parser.add_argument("--kernels", action="store_true", help="list each kernel's time")
    options = parser.parse_args()

    jobs = [(name, runner) for name in MODELS for runner in options.runners]
    with multiprocessing.Manager() as shared, ProcessPoolExecutor(len(jobs), PROCESSES) as pool:
        turn = partial(turn_alone, shared.Barrier(len(jobs), timeout=600), shared.Lock())
        rows = [pool.submit(measure, name, runner, turn, options.kernels) for name, runner in jobs]
        print(f"{torch.cuda.get_device_name()}, transformers {transformers.__version__}\n")
        print(
            "| model | run by | first call, s | steady, ms | GPU, ms | error | operations in kiln |"
        )
        print("|---" * 7 + "|")
        for row in rows:
            print(row.result(), flush=True)


if __name__ == "__main__":
    main()
