"""MindSpore GraphEngine's fill (``ge/common/math_util.h``)."""

import numpy as np
from numpy.typing import ArrayLike

from micro_kernels.primitives.arrays import Array
from micro_kernels.stacks._checks import check_integers, check_numbers, check_output
from micro_kernels.status import Status

__all__ = ["nn_set"]

_FLOATS = (np.float16, np.float32, np.float64)
_INTEGERS = (np.int8, np.int16, np.int32, np.int64, np.uint8, np.uint16, np.uint32, np.uint64)


@np.errstate(over="ignore")
def nn_set(n: int, alpha: ArrayLike, output: Array) -> Status:
    """Set the first ``n`` items of ``output``, in C order, to the scalar ``alpha`` (``NnSet``).

    The bits of -0 and of a NaN are kept. An integer output takes only an integer that it can hold. A negative ``n`` is
    refused: upstream ignores it, unless ``alpha`` is zero, when it becomes a huge unsigned length.
    """
    if status := check_output(output, None, *_FLOATS, *_INTEGERS) or check_integers(n, (), 0, output.size):
        return status
    if output.dtype in _FLOATS:
        status = check_numbers(alpha, ())
    else:
        limits = np.iinfo(output.dtype)
        status = check_integers(alpha, (), limits.min, limits.max)
    if status:
        return status
    output.flat[:n] = np.asarray(alpha, output.dtype)
    return Status.OK
