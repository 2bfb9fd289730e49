"""TRANSPOSE, and the space-to-depth and space-to-batch operators built on it."""

from dataclasses import dataclass

import numpy as np

from micro_kernels.operators.padding import Borders, PadParams, inside, pad
from micro_kernels.primitives.arrays import Array
from micro_kernels.status import Status


@dataclass(frozen=True)
class TransposeParams:
    """A transposition: the input is read with ``shape``, and its axes are permuted by ``order``."""

    shape: tuple[int, ...]
    order: tuple[int, ...]


@dataclass(frozen=True)
class BlockParams:
    """Parameters of space-to-batch or its inverse. ``blocks`` transposes to or from the ``padded`` image shape."""

    blocks: TransposeParams
    padded: tuple[int, ...]
    borders: Borders
    value: int = 0


def transpose(params: TransposeParams, x: Array, output: Array) -> Status:
    """The result in row-major order, whatever the output's shape."""
    moved = x.reshape(len(x), *params.shape).transpose(0, *(1 + axis for axis in params.order))
    output.reshape(moved.shape)[...] = moved
    return Status.OK


def space_to_batch(params: BlockParams, x: Array, output: Array) -> Status:
    """Pad the image, then make a batch entry of each position in a block."""
    padded = np.empty((len(x), *params.padded), x.dtype)
    pad(PadParams(params.borders, params.value), x, None, padded)
    return transpose(params.blocks, padded, output)


def batch_to_space(params: BlockParams, x: Array, output: Array) -> Status:
    """Interleave the batch entries, then crop the image."""
    padded = np.empty((len(x), *params.padded), x.dtype)
    transpose(params.blocks, x, padded)
    output[...] = inside(params.borders, padded)
    return Status.OK
