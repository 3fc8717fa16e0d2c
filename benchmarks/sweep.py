"""Plots softmax, RMS norm and sum over row lengths and row counts, beside PyTorch."""

import argparse
import json
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import torch
from harness import Trial, copy_bandwidth, kiln, microseconds, precompile_peers
from matplotlib import pyplot
from workloads import EPSILON, M, Workload, normal, rms_norm, softmax

ELEMENTS = 64 * M
LENGTHS = sorted([8 << n for n in range(18)] + [3 * (4 << n) + 1 for n in range(17)])
ROW_COUNTS = [1, 2, 4, 8, 16, 32, 64]
LONG_ROW = 131072
LABELS = {"kiln": "kiln", "eager": "eager PyTorch", "compiled": "torch.compile"}


def operands(rows: int, length: int, weighted: bool) -> list[torch.Tensor]:
    return [normal(rows, length), normal(length)][: 1 + weighted]


def workloads_for(rows: int, length: int) -> list[Workload]:
    plain, weighted = (partial(operands, rows, length, flag) for flag in (False, True))
    return [
        Workload("softmax", plain, softmax, "softmax"),
        Workload("RMS norm", weighted, rms_norm, "rms_norm", scalars=(EPSILON,)),
        Workload("sum", plain, lambda x: x.sum(1), "sum", {"axes": [1]}),
    ]


def all_workloads() -> list[Workload]:
    shapes = [(ELEMENTS // n, n) for n in LENGTHS] + [(n, LONG_ROW) for n in ROW_COUNTS]
    return [workload for shape in shapes for workload in workloads_for(*shape)]


def measure(peers: list[str]) -> dict[str, list[dict[str, Any]]]:
    precompile_peers(all_workloads, peers)
    jit, bandwidth = kiln.Jit(), copy_bandwidth()
    points: dict[str, list[dict[str, Any]]] = {}
    for workload in all_workloads():
        trial = Trial(workload, jit)
        points.setdefault(workload.name, []).append(
            {peer: trial.time_peer(peer, 12) for peer in peers}
            | {
                "kiln": microseconds(trial.run_kiln, 12),
                "floor": trial.bytes / bandwidth,
                "shape": trial.inputs[0].shape,
                "schedule": trial.schedule(),
            }
        )
    return points


def plot(device: str, points: dict[str, list[dict[str, Any]]], path: Path) -> None:
    figure, (top, bottom) = pyplot.subplots(2, len(points), figsize=(12, 6.5), layout="constrained")

    def draw(axes: Any, xs: list[int], data: Any, value: Callable[[Any, str], float]) -> None:
        for key in filter(data[0].__contains__, LABELS):
            axes.plot(xs, [value(point, key) for point in data], ".-", label=LABELS[key])
        axes.set_xscale("log", base=2)
        axes.set_ylim(0)
        axes.grid(alpha=0.3)

    for upper, lower, (name, data) in zip(top, bottom, points.items(), strict=True):
        draw(upper, LENGTHS, data[: len(LENGTHS)], lambda p, key: 100 * p["floor"] / p[key])
        draw(lower, ROW_COUNTS, data[len(LENGTHS) :], lambda p, key: p[key])
        upper.set(title=name, xlabel="row length, with 2²⁶ elements in all", ylim=(0, 105))
        lower.set(xlabel=f"rows of {LONG_ROW:,}")
    top[0].set(ylabel="% of copy bandwidth (higher is better)")
    bottom[0].set(ylabel="µs (lower is better)")
    bottom[0].legend()
    figure.suptitle(f"bf16 on an {device}")
    figure.savefig(path, dpi=80)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", nargs="*", choices=list(LABELS)[1:], default=list(LABELS)[1:])
    parser.add_argument("--plot", type=Path, default=Path("build/sweep.png"))
    options = parser.parse_args()

    device, points = torch.cuda.get_device_name(), measure(options.peers)
    options.plot.with_suffix(".json").write_text(json.dumps({"device": device, "points": points}))
    plot(device, points, options.plot)


if __name__ == "__main__":
    main()
