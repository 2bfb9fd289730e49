"""Mistakes with a buffer that can be made on either side of the model: its sign, its order, its element type."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from micro_kernels.primitives.arrays import Array
from micro_rt.model.graph import Tensor


class Change(NamedTuple):
    """A mistake's name, the end of a sentence about a tensor, and what any number of its vectors turn into."""

    name: str
    sentence: str
    apply: Callable[[Array], Array]


def holds_numbers(tensor: Tensor) -> bool:
    """Whether its elements are whole bytes that C can read as integers or floats."""
    return bool(tensor.size) and tensor.dtype.kind in "iuf" and tensor.nbytes >= tensor.size


def flipped(values: Array) -> Array:
    return (values.view(np.uint8) ^ 0x80).view(values.dtype) if values.dtype in (np.int8, np.uint8) else values


def reinterpreted(values: Array, dtype: DTypeLike, size: int) -> Array:
    """``size`` elements of another type from the bytes of each vector, which are followed by zeros."""
    stored = np.ascontiguousarray(values).reshape(len(values), -1).view(np.uint8)
    memory = np.zeros((len(values), size * np.dtype(dtype).itemsize), np.uint8)
    memory[:, : stored.shape[1]] = stored[:, : memory.shape[1]]
    return memory.view(dtype)


def signs(tensor: Tensor) -> Iterator[Change]:
    if tensor.type in ("int8", "uint8"):
        sentence = "is off by 128: its bytes went between uint8 and int8 without the shift of the zero point"
        yield Change("uint8-as-int8", sentence, flipped)


def orders(tensor: Tensor) -> Iterator[Change]:
    """A tensor of rank 3 is a batch of rows with channels, or one image."""
    shape, rank = tensor.shape, tensor.rank
    if tensor.dtype.itemsize > 1:
        yield Change("byte-order", "has the bytes of each number reversed", lambda values: values.byteswap())
    if rank >= 3 and shape[-1] in (3, 4):
        channels = [2, 1, 0, 3][: shape[-1]]
        yield Change("bgr-order", "has its red and blue channels exchanged", lambda values: values[..., channels])
    for first in {rank - 3, 1} if rank >= 3 else ():
        planes = [*range(first), rank - 1, *range(first, rank - 1)]
        yield Change("nchw-layout", "holds planes (NCHW), but the model has NHWC", _transposing(shape, planes))
        yield Change("nchw-layout", "was converted from NCHW, though it was NHWC already", _undoing(shape, planes))
    if len(long := [axis for axis, extent in enumerate(shape) if extent > 1]) >= 2:
        crossed = list(range(rank))
        crossed[long[0]], crossed[long[1]] = long[1], long[0]
        yield Change("transposed", "was written column by column", _transposing(shape, crossed))
        yield Change("transposed", "was transposed with its height and width exchanged", _undoing(shape, crossed))


def _transposing(shape: tuple[int, ...], axes: list[int]) -> Callable[[Array], Array]:
    return lambda values: values.reshape(-1, *shape).transpose(0, *(1 + axis for axis in axes))


def _undoing(shape: tuple[int, ...], axes: list[int]) -> Callable[[Array], Array]:
    """The inverse of a transposition that was never made."""
    return _transposing(tuple(shape[axis] for axis in axes), np.argsort(axes).tolist())
