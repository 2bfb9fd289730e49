"""A binary kernel on 8-bit inputs has only 65,536 cases, so many vectors are looked up instead of computed."""

from collections.abc import Callable, Hashable
from functools import lru_cache, wraps
from typing import Any, TypeVar

import numpy as np

from micro_kernels.primitives.arrays import Array
from micro_kernels.primitives.broadcasting import aligned
from micro_kernels.status import Status

Params = TypeVar("Params", bound=Hashable)

_PAIRS = 2**16
_BLOCK = 2**13
"""Elements that are looked up at a time, since NumPy widens the indices first."""


def tabulated(
    kernel: Callable[[Params, Array, Array, Array], Status],
) -> Callable[[Params, Array, Array, Array], Status]:
    """The same element-wise kernel, which must not fail on any pair. A single vector is always computed."""

    @lru_cache(maxsize=64)
    def table(params: Params, dtype: np.dtype[Any]) -> Array:
        codes, results = np.arange(256).astype(dtype), np.zeros((1, 256, 256), dtype)
        kernel(params, codes.reshape(1, 256, 1), codes.reshape(1, 1, 256), results)
        return results.reshape(-1)

    @wraps(kernel)
    def look_up(params: Params, a: Array, b: Array, output: Array) -> Status:
        is_large = len(output) > 1 and output.size >= _PAIRS and output.flags.c_contiguous
        if not (is_large and a.dtype == b.dtype == output.dtype and output.itemsize == 1):
            return kernel(params, a, b, output)
        a, b = aligned(output, a.view(np.uint8), b.view(np.uint8))
        pairs = (np.left_shift(a, 8, dtype=np.uint16) | b).reshape(-1)
        results, flat = table(params, output.dtype), output.reshape(-1)
        for start in range(0, flat.size, _BLOCK):
            flat[start : start + _BLOCK] = results.take(pairs[start : start + _BLOCK])
        return Status.OK

    return look_up
