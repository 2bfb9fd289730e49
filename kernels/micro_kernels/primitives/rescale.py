"""Bringing quantized inputs to one scale, so that they can be added or compared."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from micro_kernels.primitives.arrays import Array, Ints
from micro_kernels.primitives.fixed_point import widen, wrap
from micro_kernels.primitives.requantize import Multiplier, Rounding, high_multiply


@dataclass(frozen=True, eq=False)
class InputStage:
    """The rescaling of one input: ``multiplier((q + offset) << left_shift)`` in 32 bits, with fraction bits added."""

    offset: int
    left_shift: int
    multiplier: Multiplier

    def __call__(self, codes: Array) -> Ints:
        if codes.dtype.itemsize > 1:
            return self._rescale(codes)
        return self._table.take(codes)

    def _rescale(self, codes: ArrayLike) -> Ints:
        return self.multiplier(wrap((widen(codes) + self.offset) << self.left_shift))

    @cached_property
    def _table(self) -> Ints:
        """The result for every uint8 and int8 value. Negative ones index it from the end."""
        return self._rescale(np.r_[0:256, -128:0])


def shift_right_unchecked(x: Ints, multiplier: Multiplier) -> Ints:
    """gemmlowp's ``RoundingDivideByPOT`` as x86-64 runs it for any exponent, which C defines from 0 to 31 only.

    The shift of the 32-bit value takes its count modulo 32, and that of the 64-bit mask modulo 64.
    """
    count = -multiplier.exponent
    mask = wrap((1 << (count & 63)) - 1)
    return wrap((x >> (count & 31)) + ((x & mask) > (mask >> 1) + (x < 0)))


UNCHECKED_ROUNDING = Rounding("unchecked", (high_multiply, shift_right_unchecked))
"""``MultiplyByQuantizedMultiplierSmallerThanOneExp`` on x86-64. It is the double rounding where that is defined."""
