"""Sorts a graph's nodes into groups, each of which becomes one kernel.

A group stays open, and so can grow, until a node outside it needs one of its values. Open groups
read only finished values, so merging them can make no cycle.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import torch
from lowering import (
    GATHERS,
    REDUCERS,
    arguments_of,
    aten,
    is_fusable,
    is_mutation,
    is_widening,
    op_of,
    reduced_axes,
    shape_of,
)
from torch.fx import Graph, Node

MAX_NODES = 100


@dataclass(eq=False)
class Group:
    nodes: list[Node]
    shape: tuple[int, ...]
    axes: tuple[int, ...] = ()  # that it reduces
    halved: int | None = None  # the axis, from the end, on which it concatenates

    def row_shape(self) -> tuple[int, ...]:
        return tuple(1 if axis in self.axes else size for axis, size in enumerate(self.shape))

    def inputs(self) -> list[Node]:
        used = (each for node in self.nodes for each in node.all_input_nodes)
        return [node for node in dict.fromkeys(used) if node not in self.nodes]

    def outputs(self, besides: Node | None = None) -> list[Node]:
        inside = {*self.nodes, besides}
        return [node for node in self.nodes if not inside.issuperset(node.users)]

    def gathers(self) -> bool:
        return any(op_of(node) in GATHERS for node in self.nodes)

    def can_reduce(self) -> bool:
        """A reduction gets its shape from its inputs."""
        shapes = list(map(shape_of, self.inputs()))
        return (
            not (self.gathers() or self.halved)
            and bool(shapes)
            and torch.broadcast_shapes(*shapes) == self.shape
        )


def group_for(node: Node, producers: list[Group]) -> Group:
    shape, named = shape_of(node), arguments_of(node)
    if op_of(node) in REDUCERS:
        return Group([], shape_of(named["self"]), reduced_axes(node))
    if op_of(node) is aten.cat:
        return Group([], shape, halved=named["dim"] % len(shape) - len(shape))
    for producer in producers:
        fits = shape in (producer.shape, producer.row_shape()) and len(producer.nodes) < MAX_NODES
        if producer.axes and fits and op_of(node) not in GATHERS:
            return producer
    return Group([], shape)


def can_merge(group: Group, producer: Group, node: Node) -> bool:
    if op_of(node) in GATHERS or len(group.nodes) + len(producer.nodes) >= MAX_NODES:
        return False
    if is_widening(node) and not producer.can_reduce():
        return False  # a norm comes next as a rule, and the wider values would have to be stored
    if producer.shape != group.shape:
        # Smaller values can be computed again where they are needed, but not stored.
        is_cheap = not (producer.axes or producer.halved or producer.gathers())
        return is_cheap and not producer.outputs(besides=node)
    if group.axes:
        return producer.axes == group.axes or (not producer.axes and producer.can_reduce())
    return not producer.axes and (not group.halved or producer.halved in (None, group.halved))


def schedule(graph: Graph, device_type: str) -> Iterator[Group | Node]:
    """The groups, and the nodes that are left to PyTorch, in an order in which they can run."""
    open_groups: list[Group] = []
    for node in graph.nodes:
        producers = [g for g in open_groups if not set(g.nodes).isdisjoint(node.all_input_nodes)]
        if is_mutation(node):
            producers = open_groups
        open_groups = [group for group in open_groups if group not in producers]
        if not is_fusable(node, device_type):
            yield from (*producers, node)
            continue

        group = group_for(node, producers)
        for producer in producers:
            if producer is group:
                continue
            if can_merge(group, producer, node):
                group.nodes += producer.nodes
                group.halved = group.halved or producer.halved
            else:
                yield producer
        group.nodes.append(node)
        if shape_of(node) in (group.shape, group.row_shape()):
            open_groups.append(group)
        else:
            yield group  # a reduction that drops its axes would broadcast wrongly
