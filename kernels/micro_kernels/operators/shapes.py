"""Kernels that give a tensor another shape, or make one from a shape. None looks at scales or zero points."""

from dataclasses import dataclass

import numpy as np

from micro_kernels.primitives.arrays import Array
from micro_kernels.primitives.fixed_point import wrap
from micro_kernels.status import Status, UndefinedBehaviourError


@dataclass(frozen=True)
class ConstantParams:
    values: tuple[int, ...]
    """One value for each element, or one for all."""


def copy(x: Array, output: Array) -> Status:
    """``memcpy``: the same elements in the same order, whatever the two shapes."""
    output[...] = x.reshape(output.shape)
    return Status.OK


def write_constant(params: ConstantParams, output: Array) -> Status:
    """The same values for every vector."""
    output.reshape(len(output), -1)[...] = params.values
    return Status.OK


def fill(value: Array, output: Array) -> Status:
    """Every element is the first element of ``value``."""
    output.reshape(len(output), -1)[...] = value.reshape(len(value), -1)[:, :1]
    return Status.OK


def broadcast_to(x: Array, output: Array) -> Status:
    """NumPy's broadcasting."""
    output[...] = np.expand_dims(x, tuple(range(1, 1 + output.ndim - x.ndim)))
    return Status.OK


def broadcast_args(a: Array, b: Array, output: Array) -> Status:
    """The shape that shapes ``a`` and ``b`` broadcast to. Sizes pass through an ``int``; a conflict aborts."""
    rank = output.shape[1]
    a, b = (wrap(np.pad(each, ((0, 0), (rank - each.shape[1], 0)), constant_values=1)) for each in (a, b))
    if np.any((a != b) & (a != 1) & (b != 1)):
        raise UndefinedBehaviourError("the two shapes cannot be broadcast, and the kernel aborts")
    output[...] = np.where(a == 1, b, a)
    return Status.OK
