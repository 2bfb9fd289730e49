"""What each CPU makes of NaN and of floats out of range in a cast to an integer, which C leaves undefined."""

from collections.abc import Callable
from enum import Enum
from typing import Self, TypeAlias

import numpy as np

from micro_kernels.primitives.arrays import Array, Ints

Convert: TypeAlias = Callable[[Array, np.dtype[np.generic]], Ints]
"""Takes floats or doubles and the C type, and gives integers whose low bits are the result."""

_INT32, _UINT32 = np.dtype(np.int32), np.dtype(np.uint32)


def _on_x86(x: Array, dtype: np.dtype[np.generic]) -> Ints:
    """CVTTSS2SI and CVTTSD2SI, in the narrower register that holds every value of the type."""
    limit = 2.0**31 if np.can_cast(dtype, np.int32) else 2.0**63
    return np.where(np.abs(x) < limit, x, -limit).astype(np.int64)


def _saturating(x: Array, dtype: np.dtype[np.generic]) -> Ints:
    """To the nearer end of a word of 32 or 64 bits, and NaN to the upper end."""
    ends = np.iinfo(f"{dtype.kind}{max(dtype.itemsize, 4)}")
    fits = x < float(ends.max + 1)
    return np.where(fits, np.maximum(x, float(ends.min)).astype(np.int64), ends.max)


def _by_words(x: Array, convert: Convert) -> Ints:
    """libgcc's portable cast to int64 converts the two words of the magnitude one by one, then applies the sign."""
    high = convert(np.abs(x) / 2**32, _UINT32)
    magnitude = high << 32 | convert(np.abs(x) - high * 2.0**32, _UINT32)
    return np.where(x < 0, -magnitude, magnitude)


def _on_arm(x: Array, dtype: np.dtype[np.generic]) -> Ints:
    """VCVT, and libgcc's Thumb-2 assembly."""
    return _by_words(x, _on_arm) if dtype.itemsize == 8 else np.where(np.isnan(x), 0, _saturating(x, dtype))


def _on_thumb_1(x: Array, dtype: np.dtype[np.generic]) -> Ints:
    """libgcc builds every cast on the signed one of 32 bits."""
    if dtype.itemsize == 8:
        return _by_words(x, _on_thumb_1)
    upper_half = 2**31 * ((x >= 2**31) & (dtype.kind == "u"))
    word = _saturating(x - upper_half, _INT32) + upper_half
    return word & 0xFFFFFFFF if dtype.kind == "u" else word


def _on_riscv_fpu(x: Array, dtype: np.dtype[np.generic]) -> Ints:
    """FCVT for floats. Doubles are converted in software."""
    return _by_words(x, _saturating) if (x.itemsize, dtype.itemsize) == (4, 8) else _saturating(x, dtype)


class Casts(Enum):
    """A rule for such casts: a name and its function.

    Software floats go by the sign of a NaN. It counts as positive here, as that of every NaN that they compute is.
    """

    X86 = "x86", _on_x86
    """All give the most negative int32; for uint32 and int64, the most negative int64."""
    ARM = "arm", _on_arm
    """NaN gives 0, and the rest saturates to int32, or to uint32 for an unsigned type."""
    THUMB_1 = "thumb-1", _on_thumb_1
    """As `ARM`, but NaN gives the largest int32, and a negative number wraps around in an unsigned type."""
    RISCV = "riscv", _saturating
    """NaN gives the largest value, and the rest saturates."""
    RISCV_FPU = "riscv-fpu", _on_riscv_fpu
    """As `RISCV`, except from float to int64."""

    convert: Convert

    def __new__(cls, name: str, convert: Convert) -> Self:
        member = object.__new__(cls)
        member._value_, member.convert = name, convert
        return member
