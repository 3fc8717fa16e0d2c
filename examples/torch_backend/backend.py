"""A torch.compile back end: `torch.compile(model, backend=Backend())`."""

import json
import operator
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import torch
from cleanup import merge_repeats, pad_odd_products
from formula import Formula
from fusion import Group, schedule
from lowering import arguments_of, aten, example, has_plain_tensors, is_view, op_of, shape_of
from torch import Tensor
from torch._decomp import get_decompositions
from torch._dynamo.backends.common import aot_autograd
from torch._functorch.aot_autograd import make_boxed_func
from torch.fx import Graph, GraphModule, Node
from torch.fx.experimental.proxy_tensor import make_fx

import kiln


def var_mean(x: Tensor, dim: Any = None, **options: Any) -> tuple[Tensor, Tensor]:
    mean = x.mean(dim, keepdim=options.get("keepdim", False))
    return aten.var.correction(x, dim, **options), mean


DECOMPOSITIONS = get_decompositions([aten.native_layer_norm, aten._softmax, aten._log_softmax]) | {
    aten.var_mean.correction: var_mean
}


def allocator_for(node: Node) -> Callable[[], Tensor]:
    shape, strides = shape_of(node), tuple(map(int, example(node).stride()))
    dtype, device = example(node).dtype, example(node).device
    return lambda: torch.empty_strided(shape, strides, dtype=dtype, device=device)


def stand_in_for(node: Node) -> Tensor:
    """Memory with the layout and alignment that the node's value will have."""
    value = example(node)
    size = int(value.untyped_storage().nbytes()) // value.itemsize
    memory = torch.empty(size, dtype=value.dtype, device=value.device)
    return memory.as_strided(
        shape_of(node), tuple(map(int, value.stride())), int(value.storage_offset())
    )


class Kernel:
    def __init__(self, formula: Formula, generator: kiln.Generator) -> None:
        inputs, outputs = formula.group.inputs(), formula.group.outputs()
        self.generator = generator
        self.halved = formula.group.halved
        self.allocators = list(map(allocator_for, outputs))
        self.reads = [(inputs.index(x.node), x) for x in (*formula.inputs, *formula.tables)]
        self.writes = [(outputs.index(y.node), y) for y in formula.outputs]

    def run(self, *inputs: Tensor, only_compile: bool = False) -> list[Tensor]:
        outputs = [allocate() for allocate in self.allocators]
        (self.generator.precompile if only_compile else self.generator)(
            [x.view(inputs[n], self.halved) for n, x in self.reads],
            [y.view(outputs[n], self.halved) for n, y in self.writes],
        )
        return outputs


class Backend:
    def __init__(self, target: str = "native") -> None:
        self.jit = kiln.Jit(target)
        self.device_type = "cpu" if target.startswith("sim") else "cuda"
        self.generators: dict[str, kiln.Generator] = {}
        self.compilers = ThreadPoolExecutor()
        self.counts: Counter[str] = Counter()

    def __call__(self, module: GraphModule, inputs: Sequence[Any]) -> Any:
        for value in inputs:
            if isinstance(value, torch.SymInt):
                int(value)  # a new size is traced again, though it mostly reuses the kernels
        values = [node.meta.get("example_value") for node in module.graph.nodes]
        if any(getattr(value, "grad_fn", None) for value in values):
            return aot_autograd(
                fw_compiler=lambda traced, _: make_boxed_func(self.lower(traced)),
                decompositions=DECOMPOSITIONS,
            )(module, inputs)
        # With no gradients to prepare, one trace will do where aot_autograd takes two.
        return self.lower(make_fx(module, DECOMPOSITIONS, "fake")(*values[: len(inputs)]))

    def lower(self, module: GraphModule) -> Callable[..., Any]:
        """`module` has ATen operations, with an example value for each."""
        module.graph.eliminate_dead_code()
        merge_repeats(module.graph)
        pad_odd_products(module.graph, self.device_type)
        graph = Graph()
        new: dict[Node, Node] = {}
        for work in schedule(module.graph, self.device_type):
            if isinstance(work, Group):
                call = graph.call_function(
                    self.kernel_for(work), tuple(map(new.get, work.inputs()))
                )
                for n, node in enumerate(work.outputs()):
                    new[node] = graph.call_function(operator.getitem, (call, n))
                self.counts.update(kiln=len(work.nodes), launches=1)
                continue
            new[work] = graph.node_copy(work, new.__getitem__)
            if self.takes_index_add(work):
                new[work].target = lambda *args, **kwargs: self.index_add(*args, **kwargs)
                self.counts.update(kiln=1, launches=1)
            elif work.op == "call_function" and not is_view(work):
                self.counts.update(pytorch=1)
        return GraphModule(module, graph).forward

    def generator_for(self, kind: str, spec: dict[str, Any]) -> kiln.Generator:
        key = json.dumps(spec)
        if key not in self.generators:
            self.generators[key] = kiln.Generator(self.jit, kind, **spec)
        return self.generators[key]

    def kernel_for(self, group: Group) -> Callable[..., list[Tensor]]:
        formula, known = Formula(group), len(self.generators)
        kernel = Kernel(formula, self.generator_for(*formula.generator()))
        if len(self.generators) > known:
            # The first call joins these compiles, and reports any that fail.
            self.compilers.submit(
                lambda: kernel.run(*map(stand_in_for, group.inputs()), only_compile=True)
            )
        return lambda *inputs: kernel.run(*inputs)

    def takes_index_add(self, node: Node) -> bool:
        if op_of(node) is not aten.index_add or not has_plain_tensors(node, self.device_type):
            return False
        return shape_of(node) != () and len(shape_of(arguments_of(node)["index"])) == 1

    def index_add(
        self, base: Tensor, axis: int, index: Tensor, rows: Tensor, alpha: float = 1
    ) -> Tensor:
        spec = {"inputs": ["x"], "axis": axis, "value": "alpha * x", "scalars": ["alpha"]}
        result = base.clone()
        self.generator_for("scatter", spec)([index, rows], [result], [alpha])
        return result
