"""Concatenation and splitting. The pieces may have the axis (CONCATENATION, SPLIT) or lack it (PACK, UNPACK)."""

import math
from dataclasses import dataclass

import numpy as np

from micro_kernels.primitives.arrays import Array
from micro_kernels.status import Status


@dataclass(frozen=True)
class JoiningParams:
    axis: int
    """A non-negative axis of the joined tensor, not counting the vector axis."""


def _rows(params: JoiningParams, x: Array) -> Array:
    """A row for each index before the axis. A row of the whole is the rows of its pieces, end to end."""
    return x.reshape(*x.shape[: 1 + params.axis], math.prod(x.shape[1 + params.axis :]))


def join(params: JoiningParams, *arrays: Array) -> Status:
    """The arrays are the pieces, and then the output."""
    *pieces, whole = (_rows(params, each) for each in arrays)
    np.concatenate(pieces, axis=-1, out=whole)
    return Status.OK


def split(params: JoiningParams, x: Array, *outputs: Array) -> Status:
    """The outputs' shapes give the sizes of the pieces."""
    rest = _rows(params, x)
    for piece in (_rows(params, each) for each in outputs):
        piece[...], rest = np.split(rest, piece.shape[-1:], axis=-1)
    return Status.OK
