"""Matrix products whose bits do not depend on the BLAS. Both broadcast as ``a @ b`` does."""

import numpy as np
from numpy.typing import DTypeLike

from micro_kernels.primitives.arrays import Array, Floats
from micro_kernels.primitives.cpu import Cpu


def exact_matmul(a: Array, b: Array, dtype: DTypeLike = np.int64) -> Array:
    """The product of integer matrices, wrapped into ``dtype``."""
    exact = exact_type(a, b)
    return wrapped(a.astype(exact) @ b.astype(exact), dtype)


def exact_type(a: Array, b: Array) -> type[np.number]:
    """The fastest type that holds every partial sum of ``a @ b`` exactly, so that their order cannot matter."""
    largest = 2**8 - 1 if a.itemsize == 1 else max(-int(a.min(initial=0)), int(a.max(initial=0)))
    bound = largest * int(np.abs(b.astype(np.int64)).sum(axis=-2).max(initial=0))
    return np.float32 if bound <= 2**24 else np.float64 if bound <= 2**53 else np.int64


def wrapped(sums: Array, dtype: DTypeLike) -> Array:
    """Sums of an `exact_type` as integers that keep their low bits."""
    return (sums.astype(np.int64) if sums.dtype == np.float64 else sums).astype(dtype, copy=False)


@np.errstate(all="ignore")
def sequential_matmul(a: Floats, b: Floats, cpu: Cpu, start: Floats | None = None) -> Floats:
    """The float32 product of a C loop: ``total += a[k] * b[k]`` for rising ``k``, from ``start`` or +0.

    FMA applies to each product.
    """
    shape = (*np.broadcast_shapes(a.shape[:-2], b.shape[:-2]), a.shape[-2], b.shape[-1])
    total = np.zeros(shape, np.float32) if start is None else np.broadcast_to(start, shape).astype(np.float32)
    b = np.ascontiguousarray(b)
    for k in range(a.shape[-1]):
        total = cpu.multiply_add(a[..., k, None], b[..., None, k, :], total)
    return total
