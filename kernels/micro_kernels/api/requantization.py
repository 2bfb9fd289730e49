"""Requantization by a bare multiplier, and the accumulators that test it.

A multiplier is given as a real number, or as TFLite's pair of integers: ``real = multiplier * 2**(shift - 31)``.
"""

import numpy as np
from numpy.typing import ArrayLike

from micro_kernels.api.arguments import integer, integers, reals, require_broadcast, signed
from micro_kernels.primitives import requantize as kernels
from micro_kernels.primitives.arrays import Ints
from micro_kernels.primitives.clamp import Clamp
from micro_kernels.primitives.fixed_point import INT32_MAX, INT32_MIN, widen
from micro_kernels.primitives.requantize import Multiplier, OutputStage, Rounding
from micro_kernels.status import UndefinedBehaviourError

_ROUNDINGS = kernels.DOUBLE_ROUNDING, kernels.SINGLE_ROUNDING, kernels.WIDE_ROUNDING, kernels.FLOAT64_ROUNDING
_WIDE_BITS = 48
"""TFLite demands this of a 64-bit accumulator, so that its product with a 16-bit multiplier fits."""
_MOST_CODES = 2**16


def rounding_named(name: str, roundings: tuple[Rounding, ...] = _ROUNDINGS) -> Rounding:
    for rounding in roundings:
        if rounding.name == name:
            return rounding
    raise ValueError(f"rounding must be one of {', '.join(repr(each.name) for each in roundings)}, not {name!r}")


def quantize_multiplier(real: ArrayLike) -> tuple[int, int] | tuple[Ints, Ints]:
    """``(multiplier, shift)``, as from TFLite's ``QuantizeMultiplier``: two ints, or two arrays for several reals.

    The multiplier is rounded to 31 bits with ties away from zero. A real below ``2**-32`` gives ``(0, 0)``.
    """
    quantized = _from_real("real", real, kernels.DOUBLE_ROUNDING)
    if quantized.mantissa.ndim:
        return quantized.mantissa, quantized.exponent
    return int(quantized.mantissa), int(quantized.exponent)


def requantize(
    accumulators: ArrayLike,
    multiplier: ArrayLike,
    shift: ArrayLike | None = None,
    *,
    rounding: str = "double",
    zero_point: int = 0,
    clamp: tuple[int, int] = (INT32_MIN, INT32_MAX),
) -> Ints:
    """``clamp(MultiplyByQuantizedMultiplier(accumulators, multiplier, shift) + zero_point)``, as an int64 array.

    Without a shift, the multiplier is a real number. Multipliers per channel lie along the last axis. ``rounding`` is
    "double", "single", "wide" (accumulators of up to 48 bits) or "float64". What overflows int32 in C does so here.
    """
    stage = _output_stage(multiplier, shift, rounding, zero_point, clamp)
    accumulators = signed("accumulators", accumulators, _accumulator_bits(stage))
    require_broadcast(accumulators=accumulators, multiplier=stage.multiplier.real)
    return stage(accumulators)


def tie_vectors(
    multiplier: ArrayLike,
    shift: ArrayLike | None = None,
    *,
    rounding: str = "double",
    zero_point: int = 0,
    clamp: tuple[int, int] = (-128, 127),
) -> Ints:
    """The accumulators that test `requantize` with the same arguments, in ascending order.

    They lie on both sides of every step from one code to the next: where this rounding steps, and where exact
    arithmetic does. The steps that the clamp hides at each end are included, as are 0 and the accumulators of largest
    magnitude that do not overflow. Of more than 65,536 codes, an even sample is taken.
    """
    stage = _output_stage(multiplier, shift, rounding, zero_point, clamp)
    scale = stage.multiplier
    if scale.real.size != 1:
        raise ValueError(f"tie vectors are for one multiplier, not {scale.real.size}; ask for each channel in turn")
    scale = scale.rearranged(np.squeeze)
    least, greatest = ends = _range_without_overflow(stage)
    first, last = scale(ends)
    first, last = max(first + 1, stage.clamp.low - stage.offset), min(last, stage.clamp.high + 1 - stage.offset)
    if first > last:
        return np.unique(np.append(ends, 0))
    levels = widen(np.rint(np.linspace(first, last, int(min(last - first + 1, _MOST_CODES + 1)))))
    steps = kernels.thresholds(scale, levels, np.full_like(levels, least), np.full_like(levels, greatest))
    exact = widen(np.rint((levels - 0.5) / scale.real))
    return np.unique(np.concatenate([ends, [0], steps - 1, steps, exact - 1, exact, exact + 1]).clip(least, greatest))


def _from_real(name: str, real: ArrayLike, rounding: Rounding) -> Multiplier:
    try:
        return kernels.quantize_multiplier(reals(name, real), rounding)
    except UndefinedBehaviourError as error:
        raise ValueError(f"{error}: it must be below 2**{rounding.largest_exponent}") from None


def _multiplier(multiplier: ArrayLike, shift: ArrayLike | None, rounding: Rounding) -> Multiplier:
    if shift is None:
        reals("multiplier", multiplier)
        if np.asarray(multiplier).dtype.kind != "f":
            raise TypeError("an integer multiplier needs its shift; write a real one as a float, such as 1.0")
        return _from_real("multiplier", multiplier, rounding)
    mantissa = integers("a multiplier that has a shift", multiplier, 0, INT32_MAX)
    exponent = integers("shift", shift, -31, min(rounding.largest_exponent, 31))
    require_broadcast(multiplier=mantissa, shift=exponent)
    return Multiplier.of(mantissa, exponent, rounding)


def _output_stage(
    multiplier: ArrayLike, shift: ArrayLike | None, rounding: str, zero_point: int, clamp: tuple[int, int]
) -> OutputStage:
    bounds = signed("clamp", clamp)
    if bounds.shape != (2,) or bounds[0] > bounds[1]:
        raise ValueError(f"clamp must be (lowest, highest), not {clamp!r}")
    offset = integer("zero_point", zero_point, INT32_MIN, INT32_MAX)
    return OutputStage(_multiplier(multiplier, shift, rounding_named(rounding)), offset, Clamp(*bounds.tolist()))


def _accumulator_bits(stage: OutputStage) -> int:
    return min(stage.multiplier.rounding.accumulator_bits, _WIDE_BITS)


def _range_without_overflow(stage: OutputStage) -> Ints:
    """The least and the greatest accumulator that stay within int32 when shifted. Between them, codes only rise."""
    shift = stage.multiplier.exponent.item()
    room = 2**31 - abs(stage.offset)
    bound = min(2 ** (_accumulator_bits(stage) - 1), room >> shift if shift >= 0 else room << -shift)
    return widen([-bound, max(bound - 1, 0)])
