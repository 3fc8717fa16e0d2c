"""Plots softmax, RMS norm and sum over row lengths and row counts, beside PyTorch."""

import argparse
import json
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import torch
from harness import measure_all
from matplotlib import pyplot
from workloads import EPSILON, M, Workload, normal, rms_norm, softmax

ELEMENTS = 64 * M
LENGTHS = sorted(
    [8 << n for n in (*range(0, 17, 2), 17)] + [3 * (4 << n) + 1 for n in range(0, 17, 2)]
)
ROW_COUNTS = [1, 4, 16, 64]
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


def plot(device: str, rows: list[dict[str, Any]], path: Path) -> None:
    names = [workload.name for workload in workloads_for(1, 1)]
    figure, (top, bottom) = pyplot.subplots(2, len(names), figsize=(12, 6.5), layout="constrained")

    def draw(axes: Any, xs: list[int], data: Any, value: Callable[[Any, float], float]) -> None:
        for key, label in LABELS.items():
            ys = [value(row, row["peers_us"].get(key, row["kiln_us"])) for row in data]
            axes.plot(xs, ys, ".-", label=label)
        axes.set_xscale("log", base=2)
        axes.set_ylim(0)
        axes.grid(alpha=0.3)

    for column, (upper, lower) in enumerate(zip(top, bottom, strict=True)):
        data = rows[column :: len(names)]
        draw(upper, LENGTHS, data[: len(LENGTHS)], lambda row, us: 100 * row["floor_us"] / us)
        draw(lower, ROW_COUNTS, data[len(LENGTHS) :], lambda row, us: us)
        upper.set(title=names[column], xlabel="row length, with 2²⁶ elements in all", ylim=(0, 105))
        lower.set(xlabel=f"rows of {LONG_ROW:,}")
    top[0].set(ylabel="% of copy bandwidth (higher is better)")
    bottom[0].set(ylabel="µs (lower is better)")
    bottom[0].legend()
    figure.suptitle(f"bf16 on an {device}")
    figure.savefig(path, dpi=80)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--plot", type=Path, default=Path("build/sweep.png"))
    options = parser.parse_args()

    rows = list(measure_all(all_workloads, ["compiled"], 12))
    device = torch.cuda.get_device_name()
    options.plot.with_suffix(".json").write_text(json.dumps({"device": device, "rows": rows}))
    plot(device, rows, options.plot)


if __name__ == "__main__":
    main()
