"""Lets attention use PyTorch's fused kernels, which take only masks with contiguous rows.

With any other mask, tracing would spell it out as products in float32, at several times the cost.
"""

from typing import Any

from torch import Tensor
from torch.fx import GraphModule, Node
from torch.nn.functional import scaled_dot_product_attention

from kiln.torch.nodes import equal, replace_call

MASK_POSITION = 3


def fused_attention(
    query: Tensor, key: Tensor, value: Tensor, attn_mask: Tensor, *args: Any, **kwargs: Any
) -> Tensor:
    """The mask's other axes may stay broadcasts. Later views count on the result's old strides."""
    once = (slice(1 if equal(stride, 0) else None) for stride in attn_mask.stride()[:-1])
    mask = attn_mask[(*once, ...)].contiguous()
    return scaled_dot_product_attention(query, key, value, mask, *args, **kwargs).contiguous()


def make_mask_rows_contiguous(module: GraphModule) -> None:
    """In the graph that Dynamo gives, where attention is still one call."""
    for call in module.graph.find_nodes(op="call_function", target=scaled_dot_product_attention):
        is_positional = len(call.args) > MASK_POSITION
        source = call.args[MASK_POSITION] if is_positional else call.kwargs.get("attn_mask")
        if not isinstance(source, Node):
            continue
        mask, result = (node.meta["example_value"] for node in (source, call))
        has_gaps = mask.dim() > 0 and not equal(mask.stride(-1), 1)
        if has_gaps and not mask.requires_grad and result.is_contiguous():
            replace_call(call, fused_attention, call.args, call.kwargs)
    module.recompile()
