"""Requantization: scaling an integer accumulator by a real number, which the runtimes round differently.

A `Rounding` is a short list of named stages. With a multiplier of 1/4 they give:

==================  ===  ===  ===  ===
accumulator           1   -2    2   -6
==================  ===  ===  ===  ===
`DOUBLE_ROUNDING`     1   -1    1   -2
`SINGLE_ROUNDING`     0    0    1   -1
`FLOAT64_ROUNDING`    0   -1    1   -2
==================  ===  ===  ===  ===
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from micro_kernels.primitives import fixed_point
from micro_kernels.primitives.arrays import Array, Doubles, Ints
from micro_kernels.primitives.clamp import Clamp
from micro_kernels.status import OutsideModelError, UndefinedBehaviourError


class MergedStages(NamedTuple):
    """The stages of an integer rounding as one expression, for the kernels that must be fast.

    With ``x`` first shifted left by ``left_shift`` (in 32 bits, where that is not 0), the result is the low 32 bits of
    ``(x * factor + nudge - (x < 0) * negative_drop) >> right_shift``, computed in 64 bits.
    """

    left_shift: Ints
    factor: Ints
    nudge: Ints
    negative_drop: Ints
    right_shift: Ints


@dataclass(frozen=True)
class Rounding:
    """A way to multiply an accumulator by a `Multiplier`."""

    name: str
    stages: tuple[Callable[[Ints, "Multiplier"], Ints], ...] = field(repr=False)
    merge: Callable[["Multiplier"], MergedStages] | None = field(default=None, repr=False)
    accumulator_bits: int = field(default=32, repr=False)
    largest_exponent: int = field(default=31, repr=False)


@dataclass(frozen=True, eq=False)
class Multiplier:
    """A fixed-point multiplier, ``real = mantissa * 2**(exponent - 31)``. The arrays are 0-d or per channel."""

    mantissa: Ints
    exponent: Ints
    real: Doubles
    rounding: Rounding

    @classmethod
    def of(cls, mantissa: Ints, exponent: Ints, rounding: Rounding) -> "Multiplier":
        """A multiplier from a mantissa and exponent that were computed in fixed point."""
        return cls(mantissa, exponent, np.asarray(mantissa * 2.0 ** (exponent - 31)), rounding)

    def times_power_of_two(self, power: int) -> "Multiplier":
        return self.of(self.mantissa, self.exponent + power, self.rounding)

    def rearranged(self, change: Callable[[Array], ArrayLike]) -> "Multiplier":
        """A copy with ``change`` applied to each of the three arrays, to select or repeat channels."""
        mantissa, exponent, real = (np.asarray(change(each)) for each in (self.mantissa, self.exponent, self.real))
        return Multiplier(mantissa, exponent, real, self.rounding)

    def __call__(self, x: ArrayLike) -> Ints:
        """``x * real``, rounded (TFLite's ``MultiplyByQuantizedMultiplier``). Channels lie along the last axis."""
        result = fixed_point.widen(x)
        for stage in self.rounding.stages:
            result = stage(result, self)
        return result

    @cached_property
    def merged(self) -> MergedStages | None:
        return self.rounding.merge(self) if self.rounding.merge else None


def shift_left(x: Ints, multiplier: Multiplier) -> Ints:
    """Apply a positive exponent, wrapping in 32 bits."""
    return fixed_point.wrap(x << np.maximum(multiplier.exponent, 0))


def high_multiply(x: Ints, multiplier: Multiplier) -> Ints:
    """Multiply by the mantissa and drop 31 bits, with ties upward."""
    return fixed_point.saturating_rounding_doubling_high_mul(x, multiplier.mantissa)


def shift_right_half_away(x: Ints, multiplier: Multiplier) -> Ints:
    """Apply a negative exponent, with ties away from zero."""
    return fixed_point.rounding_divide_by_pot(x, np.maximum(-multiplier.exponent, 0))


def multiply_and_round_once(x: Ints, multiplier: Multiplier) -> Ints:
    """Multiply by the mantissa and apply the exponent with one rounding, with ties upward."""
    return fixed_point.wrap(fixed_point.rounding_shift_right(x * multiplier.mantissa, 31 - multiplier.exponent))


def multiply_by_short_mantissa(x: Ints, multiplier: Multiplier) -> Ints:
    """Multiply by the mantissa rounded to 16 bits and apply the exponent, with ties upward."""
    return fixed_point.wrap(fixed_point.rounding_shift_right(x * _short_mantissa(multiplier), 15 - multiplier.exponent))


def multiply_in_float64(x: Ints, multiplier: Multiplier) -> Ints:
    """Multiply by the real multiplier in double precision, with ties away from zero."""
    scaled = fixed_point.round_half_away(x * multiplier.real)
    return fixed_point.widen(
        np.where(np.abs(scaled) <= fixed_point.INT32_MAX, scaled, -fixed_point.INT32_MAX - 1)
    )  # x86's cast of what does not fit


def _short_mantissa(multiplier: Multiplier) -> Ints:
    return fixed_point.widen(np.minimum(fixed_point.rounding_shift_right(multiplier.mantissa, 16), 2**15 - 1))


def _merge_double_rounding(multiplier: Multiplier) -> MergedStages:
    """Nested floors merge. The sign of ``x`` stands in for that of the high product: where they differ, 0 results."""
    left, right = np.maximum(multiplier.exponent, 0), np.maximum(-multiplier.exponent, 0)
    nudge = (1 << 30) + (((1 << right) >> 1) << 31)
    return MergedStages(left, multiplier.mantissa, nudge, fixed_point.widen(right > 0) << 31, 31 + right)


def _merge_one_rounding(factor: Ints, shift: Ints) -> MergedStages:
    zero = np.zeros_like(shift)
    return MergedStages(zero, factor, fixed_point.widen((1 << shift) >> 1), zero, shift)


DOUBLE_ROUNDING = Rounding("double", (shift_left, high_multiply, shift_right_half_away), _merge_double_rounding)
"""gemmlowp's rule, and the default of every micro-controller runtime."""

SINGLE_ROUNDING = Rounding(
    "single",
    (multiply_and_round_once,),
    lambda multiplier: _merge_one_rounding(multiplier.mantissa, 31 - multiplier.exponent),
    largest_exponent=30,
)
"""Builds with ``TFLITE_SINGLE_ROUNDING`` or ``CMSIS_NN_USE_SINGLE_ROUNDING``."""

WIDE_ROUNDING = Rounding(
    "wide",
    (multiply_by_short_mantissa,),
    lambda multiplier: _merge_one_rounding(_short_mantissa(multiplier), 15 - multiplier.exponent),
    accumulator_bits=64,
    largest_exponent=14,
)
"""The 64-bit accumulators of int16 layers, in every build."""

FLOAT64_ROUNDING = Rounding("float64", (multiply_in_float64,), largest_exponent=1024)
"""LiteRT's reference FULLY_CONNECTED."""


def split_multiplier(real: ArrayLike) -> tuple[Ints, Ints]:
    """A Q0.31 mantissa of magnitude 1/2 or more, rounded half away from zero, and its power of two."""
    fraction, exponent = np.frexp(np.asarray(real, np.float64))
    mantissa = fixed_point.widen(fixed_point.round_half_away(fraction * 2**31))
    carry = mantissa == 2**31
    return fixed_point.widen(mantissa >> carry), fixed_point.widen(exponent) + carry


def quantize_multiplier(real: ArrayLike, rounding: Rounding = DOUBLE_ROUNDING) -> Multiplier:
    """TFLite's ``QuantizeMultiplier``. As there, a multiplier below ``2**-32`` becomes 0."""
    real = np.asarray(real, np.float64)
    if not np.all(usable := np.isfinite(real) & (real >= 0)):
        raise OutsideModelError(f"multiplier {real[~usable][0]} is invalid: a scale is zero, negative or missing")
    mantissa, exponent = split_multiplier(real)
    if np.any(exponent > rounding.largest_exponent):
        raise UndefinedBehaviourError(f"multiplier {real.max():g} needs a shift beyond the width of the register")
    kept = exponent >= -31
    return Multiplier(fixed_point.widen(mantissa * kept), fixed_point.widen(exponent * kept), real, rounding)


def thresholds(function: Callable[[Ints], Ints], levels: Ints, below: Ints, above: Ints) -> Ints:
    """The least accumulator after ``below`` at which a rising function reaches each level, or else ``above``."""
    for _ in range(int(np.max(above - below) - 1).bit_length()):
        middle = (below + above + 1) >> 1
        has_reached = function(middle) >= levels
        below, above = np.where(has_reached, below, middle), np.where(has_reached, middle, above)
    return above


_BLOCK = 2**14
"""Elements that are requantized at a time, so that all passes over them stay in the cache."""


@dataclass(frozen=True, eq=False)
class OutputStage:
    """The last stage of a quantized kernel: ``clamp(multiplier(accumulator) + offset)``."""

    multiplier: Multiplier
    offset: int
    clamp: Clamp

    def __call__(self, accumulators: ArrayLike) -> Ints:
        return fixed_point.widen(self.clamp(fixed_point.wrap(self.multiplier(accumulators) + self.offset)))

    def write(self, accumulators: ArrayLike, output: Array) -> None:
        """``output[...] = self(accumulators)`` for accumulators of the rounding's width, but faster."""
        accumulators = np.asarray(accumulators)
        tiled = _tiled(self) if accumulators.size >= _BLOCK // 4 and output.flags.c_contiguous else None
        if tiled is None:
            output[...] = self(accumulators).reshape(output.shape)
            return
        source, destination, length = accumulators.reshape(-1), output.reshape(-1), tiled[0].size
        low, high = fixed_point.widen([self.clamp.low, self.clamp.high])
        for start in range(0, source.size, length):
            x = source[start : start + length]
            factor, nudge, drop, shift = (constants[: x.size] for constants in tiled)
            y = x.astype(np.int64)
            y *= factor
            y += nudge
            if self.clamp.low < self.offset:  # otherwise the clamp hides how negative values round
                y -= (x >> 63) & drop
            y >>= shift
            y += self.offset
            destination[start : start + length] = y.clip(low, high, out=y)


@lru_cache(maxsize=64)
def _tiled(stage: OutputStage) -> tuple[Ints, ...] | None:
    """The merged stages repeated to fill a block, if no value can wrap on the way. They take half a megabyte."""
    multiplier, merged = stage.multiplier, stage.multiplier.merged
    if merged is None or multiplier.rounding.accumulator_bits > 32 or np.max(multiplier.exponent) >= 0:
        return None
    if abs(stage.offset) > 2**16:
        return None
    constants = np.broadcast_arrays(*merged[1:])
    return tuple(np.tile(each, max(1, _BLOCK // each.size)) for each in constants)
