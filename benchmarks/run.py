"""Times each workload with kiln, eager PyTorch and torch.compile. Gives a table and JSON."""

import argparse
import json
import re
from functools import partial
from pathlib import Path
from typing import Any

import torch
from harness import COMPILED_PEERS, Trial, copy_bandwidth, kiln, microseconds, precompile_peers
from workloads import WORKLOADS, Workload

PEERS = ["eager", *COMPILED_PEERS]


def matching(pattern: str) -> list[Workload]:
    return [workload for workload in WORKLOADS if re.search(pattern, workload.name)]


def measure(trial: Trial, peers: list[str], bandwidth: float) -> dict[str, Any]:
    times = {peer: trial.time_peer(peer) for peer in peers}
    floor, best = trial.bytes / bandwidth, min(times.values())
    limits = [trial.workload.peers * best]
    if trial.workload.floors:
        limits.append(trial.workload.floors * floor)
    return {
        "kiln_us": microseconds(trial.run_kiln),
        "floor_us": floor,
        "best_peer_us": best,
        "target_us": min(limits),
        "peers_us": times,
        "schedule": trial.schedule(),
    }


def table_row(name: str, row: dict[str, Any]) -> str:
    times = [row["floor_us"], *row["peers_us"].values(), row["kiln_us"], row["target_us"]]
    verdict = "met" if row["kiln_us"] <= row["target_us"] else "missed"
    cells = [name, *(f"{time:.1f}" for time in times), verdict, row["schedule"]]
    return f"| {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", metavar="REGEX", help="the workloads to run")
    parser.add_argument("--peers", nargs="+", choices=PEERS, default=PEERS)
    parser.add_argument("--json", type=Path, default=Path("build/benchmarks.json"))
    options = parser.parse_args()

    precompile_peers(partial(matching, options.only), options.peers)
    jit, device, bandwidth = kiln.Jit(), torch.cuda.get_device_name(), copy_bandwidth()
    print(f"{device}, copying at {bandwidth / 1000:.0f} GB/s. Times are in microseconds.\n")
    columns = ["workload", "floor", *options.peers, "kiln", "target", "", "schedule"]
    print(f"| {' | '.join(columns)} |\n{'|---' * len(columns)}|")
    rows = {}
    for workload in matching(options.only):
        rows[workload.name] = measure(Trial(workload, jit), options.peers, bandwidth)
        print(table_row(workload.name, rows[workload.name]), flush=True)
        options.json.write_text(json.dumps({"device": device, "workloads": rows}, indent=2))


if __name__ == "__main__":
    main()
