"""Times whole models eagerly, with Inductor and with kiln's back end, from empty caches."""

import argparse
import multiprocessing
import os
import statistics
import tempfile
import time
import traceback
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor, as_completed
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
import torch._inductor.config
import torchvision
import transformers as hf
from torch import Tensor
from torch.profiler import ProfilerActivity, profile

import kiln.torch

Model = tuple[torch.nn.Module, Callable[[], Tensor], Callable[[Tensor], Tensor]]
CACHES = ["KILN_CACHE_DIR", "TORCHINDUCTOR_CACHE_DIR", "TRITON_CACHE_DIR"]


def on_text(model: Any, batch: int, length: int) -> Model:
    tokens = torch.randint(model.config.vocab_size, (batch, length))

    def loss(logits: Tensor) -> Tensor:
        return torch.nn.functional.cross_entropy(logits.float().flatten(0, 1), tokens.flatten())

    return model, lambda: model(tokens).logits, loss


def on_images(model: Any, batch: int) -> Model:
    images, labels = torch.randn(batch, 3, 224, 224).bfloat16(), torch.randint(2, (batch,))

    def forward() -> Any:
        result = model(images)
        return getattr(result, "logits", result)

    return model, forward, lambda logits: torch.nn.functional.cross_entropy(logits.float(), labels)


def llama() -> Model:
    sizes = {"hidden_size": 1024, "intermediate_size": 2816, "num_hidden_layers": 4}
    heads = {"num_attention_heads": 16, "num_key_value_heads": 4}
    return on_text(hf.LlamaForCausalLM(hf.LlamaConfig(**sizes, **heads, use_cache=False)), 8, 1024)


MODELS: dict[str, Callable[[], Model]] = {
    "Llama": llama,
    "GPT-2": lambda: on_text(
        hf.GPT2LMHeadModel(hf.GPT2Config(n_layer=4, use_cache=False)), 8, 1024
    ),
    "BERT": lambda: on_text(hf.BertForMaskedLM(hf.BertConfig(num_hidden_layers=4)), 32, 512),
    "ViT": lambda: on_images(hf.ViTForImageClassification(hf.ViTConfig(num_hidden_layers=4)), 64),
    "ResNet-18": lambda: on_images(torchvision.models.resnet18(), 128),
    "ResNet-50": lambda: on_images(torchvision.models.resnet50(), 64),
}


@dataclass
class Times:
    first: float  # seconds
    steady: float  # milliseconds, as are the others
    host: float
    eager: float
    kernels: dict[str, float]
    difference: float | None


def milliseconds(action: Callable[[], object], calls: int) -> tuple[float, float]:
    """For each call, until the GPU is done and until the host is."""
    torch.cuda.synchronize()
    start = time.perf_counter()
    for _ in range(calls):
        action()
    queued = time.perf_counter()
    torch.cuda.synchronize()
    return 1000 * (time.perf_counter() - start) / calls, 1000 * (queued - start) / calls


def kernel_milliseconds(action: Callable[[], object], plans: list[kiln.Plan]) -> dict[str, float]:
    """kiln's kernels are named by their schedules and shapes."""
    own = []
    for plan in plans:
        stages = iter(plan["stages"])
        for kernel in plan["kernels"]:
            size = (kernel["bytes_read"] + kernel["bytes_written"]) / 1e6
            label = f"kiln: {kernel['schedule']} {kernel['shape']}, {size:.0f} MB"
            names = [next(stages)["kernel"] for _ in range(kernel["launches"])]
            own += [(name.removeprefix("kiln::ops::"), label) for name in names]
    with profile(activities=[ProfilerActivity.CUDA]) as profiler:
        milliseconds(action, 1)
    times: dict[str, float] = defaultdict(float)
    finished = 0.0
    events = [event for event in profiler.events() if event.device_type.name == "CUDA"]
    for event in sorted(events, key=lambda event: event.time_range.start):
        name = own.pop(0)[1] if own and own[0][0] in event.name else event.name
        # A dependent launch starts early, and waits for the kernel before it.
        times[name] += (event.time_range.end - max(event.time_range.start, finished)) / 1000
        finished = event.time_range.end
    return times


def run_on(cores: list[int]) -> None:
    for thread in os.listdir("/proc/self/task"):
        with suppress(ProcessLookupError):
            os.sched_setaffinity(int(thread), cores)


@contextmanager
def take_turn(all_ready: Any, free_cores: Any) -> Iterator[None]:
    """Once all processes are ready, it waits for a set of cores that no other uses."""
    torch.cuda.synchronize()
    all_ready.wait()
    cores = free_cores.get()
    try:
        run_on(cores)
        torch._inductor.config.compile_threads = len(cores)
        yield
        torch.cuda.synchronize()
        torch.cuda.empty_cache()
    finally:
        free_cores.put(cores)


def measure(
    name: str, trains: bool, runner: str, first_turn: Any, turn: Any, options: Any
) -> Times:
    torch.manual_seed(0)
    with torch.device("cuda"):
        model, forward, loss = MODELS[name]()
    model.bfloat16().train(trains)
    torch.set_grad_enabled(trains)
    function = (lambda: loss(forward())) if trains else forward
    compiled = torch.compile(function, backend=kiln.torch.backend if runner == "kiln" else runner)

    def step(run: Callable[[], Tensor]) -> Tensor:
        result = run()
        if trains:
            model.zero_grad()
            result.backward()
        return result

    def sample(run: Callable[[], Tensor]) -> Tensor:
        """Gives the logits, or all the gradients."""
        result = step(run)
        parts = (
            [p.grad for p in model.parameters() if p.grad is not None] if trains else [result[0]]
        )
        return torch.cat([part.float().flatten() for part in parts])

    expected = sample(function)
    torch.cuda.empty_cache()
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        os.environ.update(dict.fromkeys(CACHES, folder))
        try:
            with first_turn(), kiln.torch.report() as report:
                first, _ = milliseconds(partial(step, compiled), 1)
        except Exception:
            with turn():  # or the others would wait for it
                raise
        with turn():
            steady, host = min(milliseconds(partial(step, compiled), 5) for _ in range(4))
            eager, _ = min(milliseconds(partial(step, function), 3) for _ in range(2))
            plans = report.plans()
            kernels = kernel_milliseconds(partial(step, compiled), plans) if options.kernels else {}
            difference = float((sample(compiled) - expected).norm() / expected.norm())
    if report.fallbacks:
        print(name, report)
    has_dropout = any(isinstance(m, torch.nn.Dropout) and m.p > 0 for m in model.modules())
    return Times(
        first / 1000, steady, host, eager, kernels, None if trains and has_dropout else difference
    )


def show(name: str, trains: bool, runner: str, row: Times) -> None:
    times = " | ".join(f"{t:.2f}" for t in (row.first, row.steady, row.host, row.eager))
    difference = "" if row.difference is None else f"{row.difference:.4f}"
    step = "training" if trains else "inference"
    print(f"| {name} | {step} | {runner} | {times} | {difference} |", flush=True)
    for key, taken in sorted(row.kernels.items(), key=lambda item: -item[1]):
        print(f"{taken:9.3f} {key[:120]}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="+", choices=MODELS, default=list(MODELS))
    parser.add_argument("--runners", nargs="+", default=["inductor", "kiln"])
    parser.add_argument("--kernels", action="store_true", help="list each kernel's time")
    cores = sorted(os.sched_getaffinity(0))
    parser.add_argument("--cores", type=int, default=len(cores), help="for each first step")
    options = parser.parse_args()

    cases = [(name, trains) for name in options.models for trains in (False, True)]
    jobs = [(*case, runner) for case in cases for runner in options.runners]
    print(f"{torch.cuda.get_device_name()}, transformers {hf.__version__}\n")
    print("| model | step | run by | first, s | steady, ms | host, ms | eager, ms | off eager by |")
    print("|---" * 8 + "|")
    processes, rows = multiprocessing.get_context("spawn"), {}
    with processes.Manager() as shared, ProcessPoolExecutor(len(jobs), processes) as pool:

        def turns_with(size: int) -> Any:
            free_cores = shared.Queue()
            for first in range(0, len(cores) - size + 1, size):
                free_cores.put(cores[first : first + size])
            return partial(take_turn, shared.Barrier(len(jobs), timeout=1800), free_cores)

        turns = turns_with(min(options.cores, len(cores))), turns_with(len(cores))
        futures = {pool.submit(measure, *job, *turns, options): job for job in jobs}
        for future in as_completed(futures):
            if error := future.exception():
                traceback.print_exception(error)
            else:
                rows[futures[future]] = future.result()
                show(*futures[future], future.result())
    if len(rows) < len(jobs):
        raise SystemExit(1)
    if {"inductor", "kiln"} <= set(options.runners):
        ratios = [rows[n, t, "kiln"].steady / rows[n, t, "inductor"].steady for n, t in cases]
        mean = statistics.geometric_mean(ratios)
        print(f"\nkiln takes {mean:.3f} of Inductor's time, and at most {max(ratios):.3f}")
        gains = [rows[n, t, "inductor"].first / rows[n, t, "kiln"].first for n, t in cases]
        print(f"its first step is {min(gains):.1f} to {max(gains):.1f} times as fast")


if __name__ == "__main__":
    main()
