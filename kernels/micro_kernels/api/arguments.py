"""Checks of the numbers, lists and arrays that a caller gives. Each error names the argument and the value."""

from numbers import Integral

import numpy as np
from numpy.typing import ArrayLike

from micro_kernels.primitives.arrays import Array, Doubles, Ints


def _array(name: str, values: ArrayLike) -> Array:
    try:
        return np.asarray(values)
    except ValueError:
        raise ValueError(f"{name} has rows of different lengths") from None


def integers(name: str, values: ArrayLike, low: int, high: int) -> Ints:
    """Integers from ``low`` to ``high``. A float is refused even if it is whole, as it may have lost bits."""
    array = _array(name, values)
    if array.dtype.kind not in "iu":
        array = np.asarray(values, object)  # NumPy makes floats of some integers beyond int64
        for each in array.flat:
            if isinstance(each, bool) or not isinstance(each, Integral):
                raise TypeError(f"{name} must be of an integer type, not {type(each).__name__}: {each!r}")
    for extreme in (int(array.min()), int(array.max())) if array.size else ():
        if not low <= extreme <= high:
            raise ValueError(f"{name} must be from {low} to {high}, not {extreme}")
    return array.astype(np.int64)


def signed(name: str, values: ArrayLike, bits: int = 32) -> Ints:
    """Integers that fit a signed type of this width."""
    return integers(name, values, -(1 << (bits - 1)), (1 << (bits - 1)) - 1)


def integer(name: str, value: ArrayLike, low: int, high: int) -> int:
    """One integer from ``low`` to ``high``."""
    array = integers(name, value, low, high)
    if array.ndim:
        raise TypeError(f"{name} must be one integer, not an array of shape {array.shape}")
    return int(array)


def reals(name: str, values: ArrayLike) -> Doubles:
    """Finite numbers that are not negative."""
    array = _array(name, values)
    if array.dtype.kind not in "iuf":
        raise TypeError(f"{name} must be a real number, not {values!r:.40}")
    if not np.all(usable := np.isfinite(array) & (array >= 0)):
        raise ValueError(f"{name} must be finite and not negative, not {array[~usable][0]}")
    return array.astype(np.float64)


def require_broadcast(**arrays: Array) -> None:
    try:
        np.broadcast_shapes(*(each.shape for each in arrays.values()))
    except ValueError:
        shapes = ", ".join(f"{name} {each.shape}" for name, each in arrays.items())
        raise ValueError(f"the shapes do not broadcast: {shapes}") from None
