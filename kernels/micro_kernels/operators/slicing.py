"""Reading and writing a slice of a tensor."""

from dataclasses import dataclass

import numpy as np

from micro_kernels.primitives.arrays import Array
from micro_kernels.status import Status


@dataclass(frozen=True)
class SliceParams:
    ranges: tuple[range, ...]
    """The indexes that are read along each axis, all of them inside it."""


def strided_slice(params: SliceParams, x: Array, output: Array) -> Status:
    """The selected elements in row-major order, whatever the output's shape."""
    if output.size:
        slices = (slice(each.start, None if each.stop < 0 else each.stop, each.step) for each in params.ranges)
        selected = x[(slice(None), *slices)]
        output.reshape(selected.shape)[...] = selected
    return Status.OK


def dynamic_update_slice(x: Array, update: Array, start: Array, output: Array) -> Status:
    """``x`` with ``update`` written at ``start``, which is first clamped so that all of the update fits."""
    output[...] = x
    start = np.clip(start, 0, np.subtract(x.shape[1:], update.shape[1:]))
    grid: list[Array] = list(np.indices(update.shape, sparse=True))
    output[(grid[0], *(start[grid[0], axis] + offset for axis, offset in enumerate(grid[1:])))] = update
    return Status.OK
