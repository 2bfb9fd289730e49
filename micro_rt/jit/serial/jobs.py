"""What a call becomes in serial code: routines whose arguments name tensors, which get their places later."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import DTypeLike

from micro_kernels.primitives.arrays import Array
from micro_rt.jit.language import Code, Pointer
from micro_rt.jit.lowered import NotCoveredError, Routine, require
from micro_rt.model.graph import ABSENT, Tensor
from micro_rt.operators.call import Call, Role, initial_state
from micro_rt.operators.resource_variables import ResourceVariable

SLACK = 256
"""The spare bytes behind everything in the arena. Routines work in whole blocks, and the last may reach into them.

Blocks are written in ascending order, so one that reaches into the next row is overwritten.
"""
_LARGEST_SCRATCH = 2**22
"""In elements."""

Memory: TypeAlias = Tensor | ResourceVariable
"""What has a place in the arena."""


class Job(NamedTuple):
    """A routine with its arguments. A `Memory` is passed as its place, and a tuple of them as a table of places."""

    routine: Routine
    arguments: Mapping[str, int | Array | Memory | tuple[Memory, ...]]


def layout_of(memory: Memory) -> Tensor:
    """The tensor that gives its type and shape."""
    tensor = memory if isinstance(memory, Tensor) else memory.storage
    if tensor is None:
        raise NotCoveredError
    return tensor


def size_of(memory: Memory) -> int:
    """In bytes of the arena."""
    return layout_of(memory).size * layout_of(memory).dtype.itemsize


def scratch(dtype: DTypeLike, *shape: int) -> Tensor:
    """A tensor that only the jobs of one call use."""
    require(math.prod(shape) <= _LARGEST_SCRATCH)
    return Tensor(ABSENT, "scratch", np.dtype(dtype).name, shape)


def preset(values: Array) -> Tensor:
    """A constant, which is in the arena from the start."""
    return Tensor(ABSENT, "preset", values.dtype.name, values.shape, data=values)


def state_of(call: Call, position: int) -> tuple[Tensor, Tensor | None]:
    """The tensor that holds a state operand, and what it is reset to before each vector, if anything."""
    tensor, role = call.operands[position].tensor, call.operands[position].role
    if tensor is None or role not in (Role.STATE, Role.FRESH_STATE):
        raise NotCoveredError
    if role is Role.STATE:
        require(tensor.is_variable and not tensor.is_constant)
        return tensor, None
    return replace(tensor, index=ABSENT, data=None, is_variable=False), preset(initial_state(tensor, 1))


def elements(code: Code, name: str, dtype: DTypeLike) -> Pointer:
    """An argument that is a `Memory`."""
    return code.buffer(name, np.int32).view(dtype)
