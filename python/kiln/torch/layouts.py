"""Chooses the order in memory of intermediate tensors. Whatever depends on strides still gets those
of eager PyTorch."""

import operator
from collections.abc import Container

import torch
from torch.fx import Graph, Node

from kiln.torch import nodes
from kiln.torch.builder import LOWERINGS
from kiln.torch.nodes import CHANNELS_LAST, all_equal, aten, count_of, example, producer

# For each, the positions of the weight and of the number of groups. The images come before it.
CONVOLUTIONS = {aten.convolution.default: (1, 8), aten.convolution_backward.default: (2, 9)}
CHECKPOINT_KEYS = {"recompute", "ac_graph_id"}


def is_image(node: Node) -> bool:
    return nodes.is_strided(node) and example(node).dim() == 4


def differs(node: Node) -> bool:
    """Whether the traced order is not channels-last already."""
    value = example(node)
    return not nodes.same_order(
        value.shape, value.stride(), nodes.channels_last_strides(value.shape)
    )


def convolutions_to_turn(graph: Graph, device_type: str) -> set[Node]:
    """None if most of the work is in grouped ones, which cuDNN runs better as they are."""
    found, balance = set(), 0
    for node in graph.nodes:
        if node.target in CONVOLUTIONS and is_image(node.args[0]):
            weight, groups = (node.args[i] for i in CONVOLUTIONS[node.target])
            image = example(node.args[0])
            if image.device.type == device_type and image.dtype != torch.float64:
                found.add(node)
                work = count_of(weight) * nodes.hint(image.shape[2]) * nodes.hint(image.shape[3])
                is_grouped = groups != 1 and nodes.hint(example(weight).shape[1]) > 1
                balance += -work if is_grouped else work
    return found if balance > 0 else set()


def takes_any_order(node: Node) -> bool:
    return producer(node).target in LOWERINGS and not nodes.is_view(node)


def is_private(node: Node, other_readers: Container[Node] = ()) -> bool:
    """Whether nothing can tell where its elements are."""
    return all(
        user in other_readers or (takes_any_order(user) and not nodes.is_mutation(user))
        for user in node.users
    )


def follow_readers(graph: Graph) -> None:
    """Eager PyTorch hands a permuted operand's order on, as T5's position bias has its heads last.
    Readers in the plain order would each cut across it."""

    def is_plain(node: Node) -> bool:
        shape = example(node).shape
        return nodes.same_order(shape, nodes.strides_of(node), nodes.plain_strides(shape))

    for node in reversed(graph.nodes):
        is_own = node.target in LOWERINGS and takes_any_order(node) and not nodes.is_mutation(node)
        if not (is_own and nodes.is_strided(node)) or CHANNELS_LAST in node.meta or is_plain(node):
            continue
        shape = example(node).shape
        alike = [
            x for x in node.users if nodes.is_strided(x) and all_equal(example(x).shape, shape)
        ]
        if alike and all(map(is_plain, alike)) and is_private(node):
            node.meta["val"] = example(node).new_empty(shape)


def use_channels_last(graph: Graph, device_type: str) -> None:
    """For the activations of convolutions, as tensor cores need. cuDNN would otherwise transpose
    before and after each one. Here the change of order is part of the kernels around it."""
    convolutions = convolutions_to_turn(graph, device_type)
    copies: dict[Node, Node] = {}

    def in_other_order(tensor: Node) -> Node:
        if tensor not in copies:
            is_first_turn = CHANNELS_LAST not in tensor.meta
            order = torch.channels_last if is_first_turn else torch.contiguous_format
            with graph.inserting_before(user):
                copy = graph.call_function(aten.clone.default, (tensor,), {"memory_format": order})
            copy.meta = {key: user.meta[key] for key in CHECKPOINT_KEYS & user.meta.keys()}
            copy.meta["val"] = example(tensor)
            if is_first_turn:
                copy.meta[CHANNELS_LAST] = True
            copies[tensor] = copy
        return copies[tensor]

    for user in list(graph.nodes) if convolutions else ():
        operation = producer(user)
        is_turned = any(CHANNELS_LAST in each.meta for each in operation.all_input_nodes)
        # A view would need its base in the traced order, and a copy fuses with its readers too.
        if is_turned and user.target is aten.slice.Tensor and is_private(user, convolutions):
            user.target = aten.slice_copy.Tensor
            user.meta["val"] = example(user).new_empty(example(user).shape)
        if user in convolutions:
            wrong = [x for x in user.all_input_nodes if is_image(x) and differs(x)]
            wrong = [x for x in wrong if CHANNELS_LAST not in x.meta]
        elif takes_any_order(user) or user.target in (operator.getitem, aten.sym_size.int):
            wrong = []
        else:
            wrong = [x for x in user.all_input_nodes if CHANNELS_LAST in x.meta]
        for tensor in wrong:
            user.replace_input_with(tensor, in_other_order(tensor))

        follows = takes_any_order(user) and is_turned and not nodes.is_mutation(user)
        if is_image(user) and (operation in convolutions or follows) and differs(user):
            user.meta[CHANNELS_LAST] = True
