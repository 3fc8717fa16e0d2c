"""kiln's generators for PyTorch tensors, over the C API."""

import ctypes
import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from torch.utils.dlpack import to_dlpack

Scalar = bool | int | float
Tensors = Sequence[torch.Tensor]

BUILT_LIBRARY = Path(__file__).parents[2] / "build" / "libkiln.so"
library = ctypes.CDLL(os.environ.get("KILN_LIBRARY", BUILT_LIBRARY))
library.kiln_last_error.restype = ctypes.c_char_p

capsule_pointer = ctypes.pythonapi["PyCapsule_GetPointer"]
capsule_pointer.argtypes = [ctypes.py_object, ctypes.c_char_p]
capsule_pointer.restype = ctypes.c_void_p


class Error(RuntimeError):
    pass


def check(status: int) -> None:
    if status != 0:
        raise Error(library.kiln_last_error().decode())


class Value(ctypes.Structure):
    """kiln_value"""

    class Number(ctypes.Union):
        _fields_ = [("integer", ctypes.c_int64), ("real", ctypes.c_double)]

    _fields_ = [("kind", ctypes.c_int32), ("bytes", ctypes.c_uint32), ("number", Number)]

    @staticmethod
    def of(scalar: Scalar) -> "Value":
        kiln_bool, kiln_integer, kiln_double = 1, 2, 5
        if isinstance(scalar, float):
            return Value(kiln_double, 0, Value.Number(real=scalar))
        kind = kiln_bool if isinstance(scalar, bool) else kiln_integer
        return Value(kind, 0, Value.Number(integer=scalar))


class Call(ctypes.Structure):
    """kiln_call, on PyTorch's current stream."""

    _fields_ = [
        ("inputs", ctypes.POINTER(ctypes.c_void_p)),
        ("input_count", ctypes.c_size_t),
        ("outputs", ctypes.POINTER(ctypes.c_void_p)),
        ("output_count", ctypes.c_size_t),
        ("scalars", ctypes.POINTER(Value)),
        ("scalar_count", ctypes.c_size_t),
        ("stream", ctypes.c_void_p),
        ("workspace", ctypes.c_void_p),
        ("workspace_bytes", ctypes.c_size_t),
    ]

    def __init__(self, inputs: Tensors, outputs: Tensors, scalars: Sequence[Scalar]) -> None:
        self.capsules = [to_dlpack(tensor) for tensor in (*inputs, *outputs)]
        tensors = [capsule_pointer(capsule, b"dltensor") for capsule in self.capsules]
        super().__init__(
            (ctypes.c_void_p * len(inputs))(*tensors[: len(inputs)]),
            len(inputs),
            (ctypes.c_void_p * len(outputs))(*tensors[len(inputs) :]),
            len(outputs),
            (Value * len(scalars))(*map(Value.of, scalars)),
            len(scalars),
            current_stream(outputs[0]),
        )


def current_stream(tensor: torch.Tensor) -> int | None:
    return torch._C._cuda_getCurrentRawStream(tensor.get_device()) if tensor.is_cuda else None


class Jit:
    def __init__(self, target: str = "native") -> None:
        self.handle = ctypes.c_void_p()
        check(library.kiln_jit_create(target.encode(), ctypes.byref(self.handle)))

    def __del__(self, destroy: Any = library.kiln_jit_destroy) -> None:
        destroy(self.handle)

    def compiles(self) -> int:
        count = ctypes.c_int64()
        check(library.kiln_jit_compiles(self.handle, ctypes.byref(count)))
        return count.value


class Generator:
    """`kind` is "elementwise", "reduction", "scan", "scatter" or a definition such as "softmax"."""

    def __init__(self, jit: Jit, kind: str, **spec: Any) -> None:
        self.handle = ctypes.c_void_p()
        text = json.dumps({"generator": kind, "spec": spec}).encode()
        check(library.kiln_generator_create(jit.handle, text, ctypes.byref(self.handle)))

    def __del__(self, destroy: Any = library.kiln_generator_destroy) -> None:
        destroy(self.handle)

    def __call__(self, inputs: Tensors, outputs: Tensors, scalars: Sequence[Scalar] = ()) -> None:
        call = Call(inputs, outputs, scalars)
        check(library.kiln_generator_run(self.handle, ctypes.byref(call)))

    def precompile(self, inputs: Tensors, outputs: Tensors, scalars: Sequence[Scalar] = ()) -> None:
        call = Call(inputs, outputs, scalars)
        check(library.kiln_generator_precompile(self.handle, ctypes.byref(call)))

    def plan(self, inputs: Tensors, outputs: Tensors, scalars: Sequence[Scalar] = ()) -> Any:
        call, text = Call(inputs, outputs, scalars), ctypes.c_char_p()
        check(library.kiln_generator_plan(self.handle, ctypes.byref(call), ctypes.byref(text)))
        return json.loads(text.value or b"")
