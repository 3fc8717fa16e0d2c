"""Writes a fusion group as a generator's spec."""

from dataclasses import dataclass
from typing import Any

from fusion import Group
from lowering import REDUCERS, arguments_of, aten, literal, op_of, pointwise
from torch import Tensor
from torch.fx import Node


@dataclass(frozen=True)
class Operand:
    """A view of a node's tensor."""

    node: Node
    half: int | None = None
    is_row_index: bool = False

    def view(self, tensor: Tensor, halved: int | None) -> Tensor:
        if self.is_row_index:
            tensor = tensor.unsqueeze(-1)
        if (
            self.half is None
            or halved is None
            or tensor.dim() < -halved
            or tensor.size(halved) == 1
        ):
            return tensor
        size = tensor.size(halved) // 2
        return tensor.narrow(halved, self.half * size, size)


class Formula:
    """Names depend only on the order of use, so the layers of a model get equal specs.

    A group with a concatenation runs over the shape of one piece, and computes both halves of each
    value. Every access stays a plain vector load or store.
    """

    def __init__(self, group: Group) -> None:
        self.group = group
        self.inputs: dict[Operand, str] = {}
        self.tables: dict[Operand, str] = {}
        self.outputs: dict[Operand, str] = {}
        self.values: dict[Operand, str] = {}
        self.steps: list[dict[str, str]] = []
        self.indices: list[str] = []
        for node in group.outputs():
            for half in (0, 1) if group.halved else (None,):
                name = self.outputs.setdefault(Operand(node, half), f"y{len(self.outputs)}")
                self.steps.append({"store": name, "value": self.value(node, half)})

    def generator(self) -> tuple[str, dict[str, Any]]:
        spec: dict[str, Any] = {
            "inputs": list(self.inputs.values()),
            "outputs": list(self.outputs.values()),
            "tables": list(self.tables.values()),
            "indices": self.indices,
        }
        if self.group.axes:
            return "reduction", spec | {"axes": self.group.axes, "steps": self.steps}
        lines = [
            f"{s.get('store') or 'const auto ' + s['let']} = {s['value']};" for s in self.steps
        ]
        return "elementwise", spec | {"body": "\n".join(lines)}

    def input(self, operand: Operand) -> str:
        return self.inputs.setdefault(operand, f"x{len(self.inputs)}")

    def table(self, node: Node) -> str:
        return self.tables.setdefault(Operand(node), f"t{len(self.tables)}")

    def last_index(self, half: int | None) -> str:
        self.indices = ["i"]
        return f"(i + {self.group.shape[-1] // 2})" if half and self.group.halved == -1 else "i"

    def value(self, node: Any, half: int | None) -> str:
        """The name of an argument's value. Adds the steps that compute it."""
        if not isinstance(node, Node):
            return literal(node)
        operand = Operand(node, half)
        if node not in self.group.nodes:
            return self.input(operand)
        if operand not in self.values:
            expression, reducer = self.expression(node, half), REDUCERS.get(op_of(node))
            name = self.values[operand] = f"v{len(self.values)}"
            step = {"reduce": name, "by": reducer} if reducer else {"let": name}
            self.steps.append(step | {"value": expression})
        return self.values[operand]

    def expression(self, node: Node, half: int | None) -> str:
        op, named = op_of(node), arguments_of(node)
        if op in REDUCERS:
            return self.value(named["self"], half)
        if op is aten.cat:
            return self.value(named["tensors"][half], None)
        if op is aten.arange:
            return f"{named.get('start', 0)}LL + {named.get('step', 1)}LL * {self.last_index(half)}"
        if op is aten.embedding:
            row = self.input(Operand(named["indices"], half, is_row_index=True))
            return f"{self.table(named['weight'])}({row}, {self.last_index(half)})"
        if op is aten.index:
            table, given = self.table(named["self"]), named["indices"]
            names = [self.input(Operand(index, half)) for index in given]
            wrapped = [f"{i} < 0 ? {i} + {table}.size({n}) : {i}" for n, i in enumerate(names)]
            return f"{table}({', '.join(wrapped)})"
        return pointwise(node, [self.value(argument, half) for argument in node.args])
