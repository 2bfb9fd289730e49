"""Integer primitives, in gemmlowp's vocabulary.

Values are held in int64 arrays whatever their C type, so a product of two int32 values is exact and each narrowing is
a call. ``>>`` floors, as it does in C on every supported CPU.
"""

import numpy as np
from numpy.typing import ArrayLike

from micro_kernels.primitives.arrays import Array, Ints, Symbolic

INT32_MIN = -(2**31)
INT32_MAX = 2**31 - 1


def widen(x: ArrayLike) -> Ints:
    """The same integers in 64 bits."""
    return x.astype(np.int64) if isinstance(x, Symbolic) else np.asarray(x, np.int64)


def wrap(x: ArrayLike, bits: int = 32) -> Ints:
    """The low ``bits`` bits as a signed number: a C cast, or an overflow as GCC compiles it."""
    spare = 64 - bits
    return widen((widen(x) << spare) >> spare)


def saturate(x: ArrayLike, bits: int = 32) -> Ints:
    """The nearest signed number of ``bits`` bits (Arm's SSAT)."""
    return widen(np.clip(widen(x), -(1 << (bits - 1)), (1 << (bits - 1)) - 1))


def divide_toward_zero(x: ArrayLike, divisor: ArrayLike) -> Ints:
    """C's integer division. Python's ``//`` floors instead."""
    x, divisor = widen(x), widen(divisor)
    floor = x // divisor
    return widen(floor + ((floor < 0) & (floor * divisor != x)))


def divide_half_away(x: ArrayLike, divisor: ArrayLike) -> Ints:
    """``x / divisor`` for a positive divisor, to nearest with ties away from zero."""
    x, divisor = widen(x), widen(divisor)
    return widen(np.sign(x) * ((np.abs(x) + divisor // 2) // divisor))


def round_half_away(x: ArrayLike) -> Array:
    """C's ``round`` and ``roundf``, in the precision of ``x``. ``np.round`` takes ties to even instead."""
    x = np.asarray(x)
    whole: Array = np.trunc(x)
    with np.errstate(invalid="ignore"):  # inf - inf
        return np.where(np.abs(x - whole) >= 0.5, whole + np.sign(x), whole)


def count_leading_zeros(x: ArrayLike) -> Ints:
    """Leading zeros of ``x`` as a 32-bit word; 32 for zero (Arm's CLZ)."""
    biased_exponent = (widen(x) & 0xFFFFFFFF).astype(np.float64).view(np.int64) >> 52
    return widen(np.minimum(1023 + 31 - biased_exponent, 32))


def saturating_rounding_doubling_high_mul(a: ArrayLike, b: ArrayLike, bits: int = 32) -> Ints:
    """The product of two Q0.31 numbers (Q0.15 for 16 bits), with ties upward (Arm's VQRDMULH).

    Only -1 times -1 saturates.
    """
    product = (widen(a) * widen(b) + (1 << (bits - 2))) >> (bits - 1)
    return widen(np.minimum(product, (1 << (bits - 1)) - 1))


def rounding_divide_by_pot(x: ArrayLike, exponent: ArrayLike) -> Ints:
    """``x / 2**exponent`` to nearest, with ties away from zero. gemmlowp defines it for exponents 0 to 31."""
    x, exponent = widen(x), widen(exponent)
    return widen((x + ((1 << exponent) >> 1) - ((x < 0) & (exponent > 0))) >> exponent)


def rounding_shift_right(x: ArrayLike, exponent: ArrayLike) -> Ints:
    """``x / 2**exponent`` to nearest, with ties upward (Arm's VRSHR)."""
    x, exponent = widen(x), widen(exponent)
    return widen((x + ((1 << exponent) >> 1)) >> exponent)


def saturating_rounding_multiply_by_pot(x: ArrayLike, exponent: int, bits: int = 32) -> Ints:
    """``x * 2**exponent``: saturating when it grows, with ties away from zero when it shrinks."""
    return saturate(widen(x) << exponent, bits) if exponent > 0 else rounding_divide_by_pot(x, -exponent)
