"""Kernels that give a tensor another shape, or make one from a shape. None looks at scales or zero points."""

from micro_kernels.arrays import Array
from micro_kernels.status import Status


def copy(x: Array, output: Array) -> Status:
    """``memcpy``: the same elements in the same order, whatever the two shapes."""
    output[...] = x.reshape(output.shape)
    return Status.OK
