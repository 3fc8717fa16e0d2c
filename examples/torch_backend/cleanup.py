"""Two rewrites of the graph that come before fusion."""

from typing import Any

import torch
from lowering import aten, example, is_fusable, is_mutation, op_of, shape_of
from torch import Tensor
from torch.fx import Graph, Node


def merge_repeats(graph: Graph) -> None:
    """Such as the attention mask, which each layer of a model works out again."""
    if any(map(is_mutation, graph.nodes)):
        return
    first: dict[str, Node] = {}
    for node in list(graph.nodes):
        is_result = any(user.op == "output" for user in node.users)
        if (
            op_of(node) is None
            or is_result
            or torch.Tag.nondeterministic_seeded in node.target.tags
        ):
            continue
        same = first.setdefault(repr((node.target, node.args, node.kwargs)), node)
        if same is not node:
            node.replace_all_uses_with(same)
            graph.erase_node(node)


def padded_product(a: Tensor, b: Tensor) -> Tensor:
    columns = b.size(1)
    padding = b.new_zeros(-columns % 8, b.size(0))
    return (a @ torch.cat([b.t(), padding]).t())[:, :columns]


def pad_odd_products(graph: Graph, device_type: str) -> None:
    """cuBLAS is several times slower for rows that are no multiple of 16 bytes.

    GPT-2's logits are such. Like Inductor, this leaves the result with the padded strides.
    """

    def takes_any_strides(node: Node, columns: int) -> Any:
        if op_of(node) in (aten.view, aten._unsafe_view) and shape_of(node)[-1:] == (columns,):
            return all(takes_any_strides(user, columns) for user in node.users)
        return node.op == "output" or is_fusable(node, device_type)

    for node in graph.find_nodes(op="call_function", target=aten.mm.default):
        rows, columns = shape_of(node)
        is_slow = columns % 8 != 0 and min(rows, columns) >= 512 and example(node).itemsize == 2
        if is_slow and all(takes_any_strides(user, columns) for user in node.users):
            node.target = padded_product
