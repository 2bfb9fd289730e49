"""An int8 SOFTMAX with one table look-up per element and one division per row: the prototype of softmax_table.c.

A code lies 0 to 255 below the largest of its row, so 256 exponentials serve the whole layer. The result can be one
step away from a runtime's.
"""

import math
from functools import lru_cache

import numpy as np


@lru_cache(maxsize=8)
def table_for(layer):
    """``exp(-beta * scale * distance)`` in Q15."""
    step = layer.options["beta"] * float(layer.inputs[0].scale)
    return np.array([int(32768 * math.exp(-step * distance) + 0.5) for distance in range(256)], np.int64)


def kernel(layer, x):
    y = layer.outputs[0]
    if (x.dtype, y.dtype, y.scale, y.zero_point) != (np.int8, np.int8, 1 / 256, -128) or layer.options["beta"] < 0:
        return NotImplemented
    weights = table_for(layer)[x.max(axis=-1, keepdims=True).astype(np.int32) - x]
    reciprocal = 2**31 // weights.sum(axis=-1, keepdims=True)
    steps = (weights * reciprocal + 2**22) >> 23
    return (np.minimum(steps, 255) - 128).astype(np.int8)
