"""An operator in its surroundings: all that checks, hazards and configure functions may look at."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

from numpy.typing import ArrayLike

from micro_kernels.primitives.arrays import Array
from micro_kernels.primitives.cpu import HOST, Cpu
from micro_kernels.primitives.requantize import DOUBLE_ROUNDING, Multiplier, Rounding, quantize_multiplier
from micro_rt.errors import NotModelledError, UndefinedResultError
from micro_rt.model.graph import ABSENT, Model, Operator, Subgraph, Tensor
from micro_rt.operators.call import Call, Kernel, Operand, Role

ReadTensor: TypeAlias = Callable[[Subgraph, Tensor], Tensor]
"""Gives a tensor as a runtime takes it, where that is not as the file has it."""


@dataclass(frozen=True, eq=False)
class Node:
    """An operator with its model. ``cpu``, ``rounding`` and ``read_tensor`` are all that it knows of its target."""

    model: Model
    subgraph_index: int
    operator: Operator
    cpu: Cpu = HOST
    rounding: Rounding = DOUBLE_ROUNDING
    read_tensor: ReadTensor | None = None

    @property
    def subgraph(self) -> Subgraph:
        return self.model.subgraphs[self.subgraph_index]

    @property
    def name(self) -> str:
        """The key of its table entry. A custom operator goes by its custom code."""
        return self.operator.key

    @property
    def options(self) -> Mapping[str, Any]:
        return self.operator.options

    @property
    def is_last(self) -> bool:
        return self.operator.index == len(self.subgraph.operators) - 1

    @cached_property
    def inputs(self) -> tuple[Tensor | None, ...]:
        return tuple(None if index == ABSENT else self.tensor(index) for index in self.operator.inputs)

    @cached_property
    def outputs(self) -> tuple[Tensor, ...]:
        return tuple(map(self.tensor, self.operator.outputs))

    def tensor(self, index: int) -> Tensor:
        stored = self.subgraph.tensors[index]
        return self.read_tensor(self.subgraph, stored) if self.read_tensor else stored

    @property
    def output(self) -> Tensor:
        if not self.outputs:
            raise UndefinedResultError("the operator has no output")
        return self.outputs[0]

    def optional(self, position: int) -> Tensor | None:
        return self.inputs[position] if position < len(self.inputs) else None

    def input(self, position: int = 0) -> Tensor:
        if (tensor := self.optional(position)) is None:
            raise UndefinedResultError(f"input {position} is missing")
        return tensor

    def all_inputs(self) -> list[Tensor]:
        """For an operator that takes any number of inputs, none of them optional."""
        return [self.input(position) for position in range(len(self.inputs))]

    def constant(self, position: int) -> Array:
        """The values of an input that must be known before the model runs."""
        if (data := self.input(position).data) is None:
            raise NotModelledError(f"input {position} is not a constant")
        if data.dtype.kind == "c":
            raise NotModelledError(f"input {position} holds complex numbers")
        return data

    def multiplier(self, real: ArrayLike) -> Multiplier:
        """A real multiplier in fixed point, to be applied with the rounding of this build."""
        return quantize_multiplier(real, self.rounding)

    def call(
        self,
        kernel: Kernel,
        params: object,
        *inputs: Tensor | Operand | None,
        work: int = 0,
        passes: int = 0,
        keeps_state: bool = False,
        leaves_unwritten: bool = False,
    ) -> Call:
        """Bind a kernel to these inputs and to the operator's outputs."""
        operands = tuple(each if isinstance(each, Operand) else Operand(each) for each in inputs)
        keeps_state = keeps_state or any(operand.role is Role.STATE for operand in operands)
        return Call(kernel, params, operands, self.outputs, self.cpu, work, keeps_state, passes, leaves_unwritten)

    def __str__(self) -> str:
        place = f" of subgraph {self.subgraph_index}" if self.subgraph_index else ""
        return f"layer {self.operator.index}{place} ({self.name})"
