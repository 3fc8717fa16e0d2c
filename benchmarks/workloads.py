"""What is timed: each workload as a PyTorch function and as a kiln generator."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

M = 1 << 20
EPSILON = 1e-5


@dataclass
class Workload:
    name: str
    inputs: Callable[[], list[Tensor]]
    function: Callable[..., Any]
    generator: str
    spec: dict[str, Any] = field(default_factory=dict)
    scalars: tuple[float, ...] = ()

    # The most that kiln may take, as a multiple of the floor or of the best peer's time.
    floors: float | None = None
    peers: float = 1.03

    @property
    def in_place(self) -> bool:
        """Whether the last input is also the output."""
        return self.generator == "scatter"


def normal(*shape: int, dtype: torch.dtype = torch.bfloat16) -> Tensor:
    return torch.randn(shape, dtype=dtype, device="cuda")


def half(*shape: int) -> Tensor:
    return normal(*shape, dtype=torch.float16)


def single(*shape: int) -> Tensor:
    return normal(*shape, dtype=torch.float32)


def uniform(count: int, size: int) -> Tensor:
    return torch.randint(size, (count,), device="cuda")


def formula(inputs: str, outputs: str, body: str) -> dict[str, Any]:
    return {"inputs": inputs.split(), "outputs": outputs.split(), "body": body}


def steps(inputs: str, axes: list[int], *listed: dict[str, str]) -> dict[str, Any]:
    outputs = [step["store"] for step in listed if "store" in step]
    return {"inputs": inputs.split(), "outputs": outputs, "axes": axes, "steps": listed}


def let(name: str, value: str) -> dict[str, str]:
    return {"let": name, "value": value}


def reduce(name: str, by: str, value: str) -> dict[str, str]:
    return {"reduce": name, "by": by, "value": value}


def store(name: str, value: str) -> dict[str, str]:
    return {"store": name, "value": value}


def adam(p: Tensor, g: Tensor, m: Tensor, v: Tensor) -> tuple[Tensor, ...]:
    m = 0.9 * m + 0.1 * g
    v = 0.999 * v + 0.001 * g * g
    return p - 0.001 * m / (v.sqrt() + 1e-8), m, v


ADAM = """m1 = 0.9f * m + 0.1f * g;
          v1 = 0.999f * v + 0.001f * g * g;
          p1 = p - 0.001f * m1 / (sqrt(v1) + 1e-8f);"""


def quantize(a: Tensor) -> Tensor:
    clamped = (3 * a).clamp(-448, 448)
    return clamped if a.dtype == torch.float64 else clamped.to(torch.float8_e4m3fn)


def rms_norm(x: Tensor, weight: Tensor) -> Tensor:
    return F.rms_norm(x, x.shape[-1:], weight, EPSILON)


def add_rms_norm(x: Tensor, r: Tensor, weight: Tensor) -> tuple[Tensor, Tensor]:
    total = x + r
    return total, rms_norm(total, weight)


def softmax(x: Tensor) -> Tensor:
    return x.softmax(-1)


def cumsum(x: Tensor) -> Tensor:
    return x.cumsum(-1)


def scatter_add(index: Tensor, values: Tensor, output: Tensor) -> Tensor:
    return output.scatter_add_(0, index, values)


ADD = formula("a b", "y", "y = a + b;")
SCAN = {"inputs": ["x"], "outputs": ["y"]}
SCATTER = {"inputs": ["x"]}

# fmt: off
WORKLOADS = [
    Workload("swiglu", lambda: [normal(16384, 8192), normal(16384, 8192)],
             lambda a, b: F.silu(a) * b,
             "elementwise", formula("a b", "y", "y = silu(a) * b;"), floors=1.03),
    Workload("bias_gelu", lambda: [normal(16384, 8192), normal(8192)],
             lambda a, b: F.gelu(a + b),
             "elementwise", formula("a b", "y", "y = gelu(a + b);"), floors=1.10),
    Workload("quantize_fp8", lambda: [normal(256 * M)], quantize,
             "elementwise", formula("a", "y", "y = clamp(3 * a, -448, 448);"), floors=1.03),
    Workload("adam", lambda: [*(single(64 * M) for _ in range(3)), single(64 * M).abs()], adam,
             "elementwise", formula("p g m v", "p1 m1 v1", ADAM), floors=1.03),
    Workload("add_transposed", lambda: [half(8192, 8192), half(8192, 8192).t()],
             lambda a, b: a + b, "elementwise", ADD, floors=1.07),
    Workload("add_misaligned", lambda: [normal(128 * M + 1)[1:], normal(128 * M + 3)[3:]],
             lambda a, b: a + b, "elementwise", ADD, floors=1.04),
    Workload("nchw_to_nhwc", lambda: [half(256, 256, 56, 56)],
             lambda x: x.contiguous(memory_format=torch.channels_last),
             "elementwise", formula("x", "y", "y = x;"), floors=1.03),
    Workload("sum_all", lambda: [normal(256 * M)], lambda x: x.sum(), "sum", floors=1.10),
    Workload("sum_rows", lambda: [normal(32768, 8192)], lambda x: x.sum(1),
             "sum", {"axes": [1]}, floors=1.05),
    Workload("sum_columns", lambda: [normal(32768, 8192)], lambda x: x.sum(0),
             "sum", {"axes": [0]}, floors=1.10),
    Workload("max_short_rows", lambda: [half(8 * M, 24)], lambda x: x.amax(1),
             "reduction", steps("x", [1], reduce("m", "max", "x"), store("y", "m")), floors=1.10),
    Workload("channel_mean_var", lambda: [normal(256, 256, 56, 56)],
             lambda x: torch.var_mean(x, (0, 2, 3), correction=0),
             "reduction", steps("x", [0, 2, 3], reduce("v", "variance", "x"),
                                reduce("m", "mean", "x"), store("var", "v"), store("mean", "m")),
             floors=1.15),
    Workload("argmax_vocab", lambda: [normal(2048, 128256)], lambda x: x.argmax(1),
             "arg_max", {"axes": [1]}, floors=1.12),
    Workload("softmax_4k", lambda: [normal(32768, 4096)], softmax, "softmax", floors=1.07),
    Workload("softmax_odd", lambda: [normal(4096, 50257)], softmax, "softmax", floors=1.20),
    Workload("softmax_128k", lambda: [normal(2048, 131072)], softmax, "softmax", floors=1.18),
    Workload("layernorm", lambda: [normal(32768, 4096), normal(4096), normal(4096)],
             lambda x, w, b: F.layer_norm(x, x.shape[-1:], w, b, EPSILON),
             "layer_norm", scalars=(EPSILON,), floors=1.04),
    Workload("add_rmsnorm", lambda: [normal(16384, 8192), normal(16384, 8192), normal(8192)],
             add_rms_norm,
             "reduction", steps("x r w", [1], store("total", "x + r"),
                                reduce("m", "mean", "total * total"),
                                store("y", f"total * rsqrt(m + {EPSILON}f) * w")), floors=1.04),
    Workload("rmsnorm_heads", lambda: [normal(M, 128), normal(128)], rms_norm,
             "rms_norm", scalars=(EPSILON,), floors=1.05),
    Workload("cumsum_long", lambda: [single(128 * M)], cumsum, "scan", SCAN, floors=1.15),
    Workload("cumsum_rows", lambda: [single(1024, 128256)], cumsum, "scan", SCAN, floors=1.15),
    Workload("index_add_rows",
             lambda: [uniform(131072, 50000), normal(131072, 1024), normal(50000, 1024)],
             lambda index, rows, output: output.index_add_(0, index, rows),
             "scatter", SCATTER, peers=1 / 4),
    Workload("scatter_random", lambda: [uniform(32 * M, 8 * M), half(32 * M), half(8 * M)],
             scatter_add, "scatter", SCATTER, peers=1 / 1.1),
    Workload("scatter_random_native", lambda: [uniform(32 * M, 8 * M), half(32 * M), half(8 * M)],
             scatter_add, "scatter", SCATTER | {"accumulation": "native"}, peers=1 / 1.3),
    Workload("scatter_hot", lambda: [uniform(32 * M, 256), single(32 * M), single(256)],
             scatter_add, "scatter", SCATTER, peers=1 / 50),
    Workload("scatter_sorted", lambda: [uniform(32 * M, M).sort()[0], normal(32 * M), normal(M)],
             scatter_add, "scatter", SCATTER, peers=1 / 3.5),
]
# fmt: on
