"""The float primitives that not every processor has. None calls the C library, whose results vary."""

from collections.abc import Sequence

import numpy as np

from micro_kernels.primitives.arrays import Floats
from micro_kernels.primitives.clamp import Clamp
from micro_rt.jit.language import Code, Value


def bounds(clamp: Clamp | None) -> Floats:
    """The two ends of a clamp, or of none."""
    return np.array([clamp.low, clamp.high] if clamp else [-np.inf, np.inf], np.float32)


class EmitBounds:
    """The code of the clamp in a routine that was given `bounds`. It is called as an `EmitOutputStage` is."""

    def __init__(self, code: Code) -> None:
        self._low, self._high = (code.table("bounds", np.float32)[end] for end in (0, 1))

    def __call__(self, values: Value, record: Value | int = 0) -> Value:
        return values.clamp(self._low, self._high)

    def word(self, values: Sequence[Value], channel: Value | None = None) -> Value:
        return self(*values)


def multiply_add(a: Value, b: Value, c: Value, fused: bool) -> Value:
    """``a * b + c``. Without the instruction, fusing takes an exact product in doubles and a sum rounded to odd."""
    if not fused:
        return a * b + c
    if a.code.processor.has_fma:
        return a.code.intrinsic("fma", a, b, c)
    product, addend = a.to(np.float64) * b.to(np.float64), c.to(np.float64)
    total = product + addend
    share = total - product
    error = (product - (total - share)) + (addend - share)
    bits = total.view(np.int64)
    toward_zero = bits + ((bits ^ error.view(np.int64)) >> 63)
    return (abs(error) > 0).where((toward_zero | 1).view(np.float64), total).to(np.float32)


def round_to_int32(x: Value) -> Value:
    """C's ``round``, whose result must fit."""
    whole = x.to(np.int32)
    return whole + ((x - whole.to(x.dtype)) * 2).to(np.int32)
