"""Times `kiln warm` on an empty cache, with one worker and with more. It needs no GPU."""

import argparse
import json
import os
import subprocess
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def manifest(kernels: int) -> str:
    """Vectorised bf16 swiglu kernels, which a constant makes distinct."""
    tensor = {"dtype": "bf16", "shape": [16384, 8192]}
    entry = {
        "generator": "elementwise",
        "spec": {"inputs": ["a", "b"], "outputs": ["y"], "body": "y = silu(a) * b + ${n};"},
        "inputs": [tensor, tensor],
        "outputs": [tensor],
        "matrix": {"n": list(range(kernels))},
    }
    return json.dumps({"kernels": [entry]})


def kernels_per_second(kiln: str, arch: str, workers: int, kernels: int) -> float:
    """Over the whole command, from its start to its exit."""
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "manifest.json")
        file.write_text(manifest(kernels))
        command = [kiln, "warm", str(file), "--arch", arch, "--jobs", str(workers), "--json"]
        start = time.perf_counter()
        output = subprocess.check_output(command, env=os.environ | {"KILN_CACHE_DIR": folder})
        return int(json.loads(output)["compiled"]) / (time.perf_counter() - start)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kiln", default=str(ROOT / "build" / "kiln"))
    parser.add_argument("--arch", default="sm_90")
    parser.add_argument("--workers", type=int, nargs="+", default=[len(os.sched_getaffinity(0))])
    parser.add_argument("--kernels", type=int, default=64, help="for each worker")
    options = parser.parse_args()

    kernels_per_second(options.kiln, options.arch, 1, 1)  # brings the compiler into the page cache
    rates = {
        workers: kernels_per_second(options.kiln, options.arch, workers, options.kernels * workers)
        for workers in sorted({1, *options.workers})
    }
    for workers, rate in rates.items():
        print(f"{workers:3} workers: {rate:6.1f} kernels/s, {rate / rates[1]:4.1f} times one")


if __name__ == "__main__":
    main()
