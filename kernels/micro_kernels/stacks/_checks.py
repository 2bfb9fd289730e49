"""Argument checks. ``Status.OK`` is false, so checks chain with ``or`` and the first failure ends the chain."""

import numpy as np
from numpy.typing import ArrayLike

from micro_kernels.primitives.arrays import Array
from micro_kernels.primitives.fixed_point import INT32_MAX, INT32_MIN
from micro_kernels.status import Status

Shape = tuple[int, ...]


def require(condition: ArrayLike) -> Status:
    """The condition holds everywhere."""
    return Status.OK if np.all(condition) else Status.FAILED_CHECK_CONDITION


def check_input(x: object, *dtypes: type[np.generic], min_rank: int = 0) -> Status:
    """``x`` is an array of one of these types."""
    if not isinstance(x, np.ndarray) or x.dtype not in dtypes:
        return Status.UNSUPPORTED_TYPE
    return require(x.ndim >= min_rank)


def check_output(output: Array, shape: Shape | None, *dtypes: type[np.generic]) -> Status:
    """``output`` is a writable array of one of these types, with this shape if one is given."""
    return check_input(output, *dtypes) or require(output.flags.writeable and shape in (None, output.shape))


def check_elementwise(x: Array, output: Array, dtype: type[np.generic] = np.float32, min_rank: int = 0) -> Status:
    """``output`` can hold one value of the same type for each value of ``x``."""
    return check_input(x, dtype, min_rank=min_rank) or check_output(output, x.shape, dtype)


def check_numbers(value: ArrayLike, shape: Shape, kinds: str = "iuf") -> Status:
    """``value`` holds numbers of these NumPy kinds and broadcasts to ``shape``."""
    try:
        numbers = np.broadcast_to(value, shape)
    except ValueError:
        return Status.FAILED_CHECK_CONDITION
    return Status.OK if numbers.dtype.kind in kinds else Status.UNSUPPORTED_TYPE


def check_integers(value: ArrayLike, shape: Shape, low: int = INT32_MIN, high: int = INT32_MAX) -> Status:
    """``value`` holds integers from ``low`` to ``high`` and broadcasts to ``shape``."""
    return check_numbers(value, shape, "iu") or require((np.asarray(value) >= low) & (np.asarray(value) <= high))


@np.errstate(over="ignore")
def check_scale(scale: ArrayLike, shape: Shape) -> Status:
    """``scale`` is positive and finite as a float32, and broadcasts to ``shape``."""
    if status := check_numbers(scale, shape):
        return status
    narrowed = np.asarray(scale, np.float32)
    return require(np.isfinite(narrowed) & (narrowed > 0))
