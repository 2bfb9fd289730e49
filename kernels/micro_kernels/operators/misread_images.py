"""A windowed kernel that is told a smaller image than it has, as when a size overflows a narrow integer."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from micro_kernels.primitives.arrays import Array
from micro_kernels.status import Status


@dataclass(frozen=True, eq=False)
class MisreadParams:
    """A kernel with its params, and what it gets wrong. Pairs are (height, width)."""

    kernel: Callable[..., Status]
    params: object
    extents: tuple[int, int]
    """It takes the first values of each image for a whole image of this size."""
    reach: tuple[int, int]
    """The windows of any further rows and columns of the output miss the image."""
    padding: int
    """An input value that has no effect on the result."""


def on_misread_images(params: MisreadParams, x: Array, *arrays: Array) -> Status:
    """``arrays`` are the kernel's other inputs and its output."""
    (*others, output), (height, width), (rows, columns) = arrays, params.extents, params.reach
    images = np.full(x.shape, params.padding, x.dtype)
    params.kernel(params.params, images, *others, output)
    seen = images[..., :height, :width, :]
    seen[...] = x.reshape(*x.shape[:-3], -1)[..., : height * width * x.shape[-1]].reshape(seen.shape)
    computed = np.zeros_like(output)
    status = params.kernel(params.params, images, *others, computed)
    output[..., :rows, :columns, :] = computed[..., :rows, :columns, :]
    return status
