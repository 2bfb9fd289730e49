"""An FFT's twiddle factors: cosines and sines in float64, rounded to the type of its samples."""

import math
from fractions import Fraction

import numpy as np

from micro_kernels.primitives.arrays import Array, Doubles

_DOUBT = 2.0**-49
"""A relative error that no maths library's float64 ``cos`` or ``sin`` exceeds."""
_TAYLOR_TERMS = 40


def twiddles(angles: Doubles, dtype: np.dtype[np.generic]) -> Array:
    """Cosines and sines along a new first axis. An integer type's largest value stands for 1, and ties go upward.

    That value is odd, so a cosine of one half is a tie which the last bit of the float64 decides. Wherever that bit
    matters it is the correctly rounded one, and not that of this computer's library.
    """

    def rounded(x: Doubles) -> Array:
        return (x if dtype.kind == "f" else np.floor(0.5 + np.iinfo(dtype.name).max * x)).astype(dtype)

    values = np.stack([np.cos(angles), np.sin(angles)])
    for is_sine, index in np.argwhere(rounded(values * (1 - _DOUBT)) != rounded(values * (1 + _DOUBT))).tolist():
        angle, powers = Fraction(angles[index]), range(is_sine, 2 * _TAYLOR_TERMS, 2)
        values[is_sine, index] = float(sum((-1) ** (n // 2) * angle**n / math.factorial(n) for n in powers))
    return rounded(values)
