"""PAD, PADV2 and MIRROR_PAD."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from micro_kernels.operators.shapes import fill
from micro_kernels.primitives.arrays import Array
from micro_kernels.status import Status

Borders: TypeAlias = tuple[tuple[int, int], ...]
"""For each axis, the number of elements before and after."""


@dataclass(frozen=True)
class PadParams:
    borders: Borders
    value: int = 0


@dataclass(frozen=True)
class MirrorPadParams:
    borders: Borders
    mode: Literal["reflect", "symmetric"]
    """``symmetric`` repeats the edge element, and ``reflect`` does not."""


def inside(borders: Borders, padded: Array) -> Array:
    """A view without the borders."""
    slices = (slice(before, size - after) for (before, after), size in zip(borders, padded.shape[1:], strict=True))
    return padded[(slice(None), *slices)]


def pad(params: PadParams, x: Array, value: Array | None, output: Array) -> Status:
    """The borders hold ``value`` if there is one, or else the value in ``params``."""
    fill(np.full(len(x), params.value) if value is None else value, output)
    inside(params.borders, output)[...] = x
    return Status.OK


def mirror_pad(params: MirrorPadParams, x: Array, output: Array) -> Status:
    """No border may be wider than what it mirrors."""
    output[...] = np.pad(x, ((0, 0), *params.borders), params.mode)
    return Status.OK
