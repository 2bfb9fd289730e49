"""Reductions over the last axis that stay fast when it is short. Each keeps that axis, with one element."""

import numpy as np

from micro_kernels.primitives.arrays import Array, Floats, Ints
from micro_kernels.primitives.fixed_point import widen
from micro_kernels.primitives.floats import FLT_MAX, sequential_sum

_SHORT = 64


def _by_columns(rows: Array) -> Array:
    """The same values with the last axis outermost in memory, if NumPy's cost per row would dominate."""
    return np.moveaxis(np.moveaxis(rows, -1, 0).copy(), 0, -1) if rows.shape[-1] < _SHORT else rows


def row_max(rows: Array) -> Array:
    """Starts from the lowest finite value. C also skips NaN, to no effect on a softmax: its sum is NaN anyway."""
    lowest = -FLT_MAX if rows.dtype.kind == "f" else np.iinfo(rows.dtype).min
    return np.asarray(_by_columns(rows).max(axis=-1, keepdims=True, initial=lowest))


def float_row_sum(rows: Floats) -> Floats:
    """Left to right, in float32."""
    return sequential_sum(rows)[..., np.newaxis]


def integer_row_sum(rows: Ints) -> Ints:
    """Exact."""
    return widen(np.einsum("...i->...", rows))[..., np.newaxis]
