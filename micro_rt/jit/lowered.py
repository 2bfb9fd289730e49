"""What a call becomes if it can be generated: a routine, the tables that it reads, and its view of each input."""

from collections.abc import Callable, Hashable, Iterator, Mapping
from typing import NamedTuple

from micro_kernels.primitives.arrays import Array, Ints
from micro_rt.model.graph import Tensor
from micro_rt.operators.call import Call, Role
from micro_rt.targets.verdict import Step


class NotCoveredError(Exception):
    """A sign that the call is left to its NumPy kernel."""


def require(condition: object) -> None:
    if not condition:
        raise NotCoveredError


class Routine(NamedTuple):
    """A generated function, which ``write(code, *options)`` emits. Options choose a variant, and hold no shape."""

    write: Callable[..., None]
    options: tuple[Hashable, ...] = ()


class View(NamedTuple):
    """A tensor as a routine reads it: these ``elements`` by flat index, or all in order, in rows of length ``row``."""

    tensor: Tensor
    row: int = 0
    elements: Ints | None = None
    as_bytes: bool = False
    """All elements, four to a word."""


class LoweredCall(NamedTuple):
    """A routine with the ``inputs`` and ``arguments`` that it finds by name. It writes ``y`` in rows of ``row``."""

    routine: Routine
    inputs: Mapping[str, View]
    arguments: Mapping[str, int | Array]
    row: int = 0


class Alias(NamedTuple):
    """An output that is this tensor under another shape, so that nothing runs."""

    tensor: Tensor


def tensors_read(step: Step) -> Iterator[Tensor]:
    """By its kernel, or by the trigger of a hazard."""
    operands = (operand.tensor for operand in step.call.operands) if step.call else ()
    return filter(None, (*operands, *step.node.inputs))


def per_vector(call: Call, position: int) -> Tensor:
    operand = call.operands[position]
    if operand.tensor is None or operand.role is not Role.PER_VECTOR:
        raise NotCoveredError
    return operand.tensor


def shared_constant(call: Call, position: int) -> Array | None:
    """The values of an operand such as weights, or None where it is left out."""
    operand = call.operands[position]
    if operand.tensor is None:
        return None
    require(operand.role is Role.SHARED and operand.tensor.is_constant)
    return operand.tensor.data
