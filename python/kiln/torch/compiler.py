"""The back end. PyTorch traces, functionalises, decomposes and differentiates; this takes each
ATen graph that comes of it."""

import dataclasses
import functools
import logging
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch._functorch.config
from torch._dynamo.backends.common import aot_autograd
from torch._functorch.partitioners import min_cut_rematerialization_partition
from torch.fx import GraphModule

from kiln import InputError, Jit
from kiln.torch.attention import make_mask_rows_contiguous
from kiln.torch.calls import Functions, start_compiling
from kiln.torch.decompositions import decompositions
from kiln.torch.interpolation import gather_upsampling_gradients
from kiln.torch.layouts import follow_readers, use_channels_last
from kiln.torch.reports import Report, open_reports
from kiln.torch.simplify import narrow_pooling_indices, simplify
from kiln.torch.translation import Translation, mark_rounded
from kiln.torch.upsampling import recognize_upsampling
from kiln.torch.wrapper import Wrapper

log = logging.getLogger("kiln")


@dataclasses.dataclass(frozen=True)
class Options:
    target: str = "native"
    jit: Jit | None = None
    channels_last: bool = True
    eager_random: bool = False
    cuda_graphs: bool = False


@functools.cache
def shared_functions(target: str) -> Functions:
    return Functions(Jit(target))


class Compiler:
    def __init__(self, options: Options) -> None:
        self.options = options
        self.functions = Functions(options.jit) if options.jit else shared_functions(options.target)
        target = options.jit.target if options.jit else options.target
        self.device_type = "cpu" if target.startswith("sim") else "cuda"
        self.cuda_graphs = None
        if options.cuda_graphs and self.device_type == "cuda":
            from kiln.torch.cuda_graphs import CudaGraphs  # it loads much of Inductor

            self.cuda_graphs = CudaGraphs()

    def prepare(self, module: GraphModule) -> None:
        recognize_upsampling(module.graph, self.device_type)
        simplify(module.graph)
        if self.options.channels_last:
            use_channels_last(module.graph, self.device_type)
        follow_readers(module.graph)
        mark_rounded(module.graph)

    def partition(self, joint: GraphModule, *args: Any, **kwargs: Any) -> Any:
        narrow_pooling_indices(joint.graph)
        self.prepare(joint)
        with torch._functorch.config.patch(cse=False):  # it would not tell the layouts apart
            return min_cut_rematerialization_partition(joint, *args, **kwargs)

    def compile(self, kind: str, module: GraphModule, inputs: Sequence[Any]) -> Any:
        if kind == "inference":
            self.prepare(module)
        translation = Translation(module.graph, self.device_type, self.options.eager_random)
        wrapper = Wrapper(module, translation, self.functions)
        start_compiling(wrapper.calls)

        own = Report()
        for report in (own, *open_reports.values()):
            report.add(translation, wrapper.calls)
        log.info("%s: %s", kind, own)
        run = wrapper.compile()
        return self.cuda_graphs.wrap(run, module, inputs, kind) if self.cuda_graphs else run


def backend(
    module: GraphModule,
    inputs: Sequence[Any],
    *,
    mode: str = "default",
    options: Mapping[str, Any] | None = None,
) -> Callable[..., Any]:
    """What `torch.compile(f, backend="kiln")` calls."""
    names = [each.name for each in dataclasses.fields(Options)]
    if unknown := [name for name in options or () if name not in names]:
        raise InputError(f"kiln has no option '{unknown[0]}'; it has {', '.join(names)}")
    if mode not in ("default", "reduce-overhead"):
        raise InputError(f"kiln has no mode '{mode}'; it has default and reduce-overhead")
    compiler = Compiler(Options(**{"cuda_graphs": mode == "reduce-overhead", **(options or {})}))
    make_mask_rows_contiguous(module)
    gather_upsampling_gradients(module, compiler.device_type)
    trace = aot_autograd(
        inference_compiler=functools.partial(compiler.compile, "inference"),
        fw_compiler=functools.partial(compiler.compile, "forward"),
        bw_compiler=functools.partial(compiler.compile, "backward"),
        partition_fn=compiler.partition,
        decompositions=decompositions(compiler.options.eager_random),
        keep_inference_input_mutations=True,
    )
    # The backward graph's kernels then compile beside the forward one's, not after them.
    with torch._functorch.config.patch(force_non_lazy_backward_lowering=True):
        return trace(module, inputs)  # type: ignore[no-any-return]
