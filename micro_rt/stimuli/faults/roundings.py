"""Faults of rounding. Most of them show only on the few accumulators that lie at a tie."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TypeAlias

import numpy as np

from micro_kernels.operators import pooling
from micro_kernels.primitives import fixed_point, requantize
from micro_kernels.primitives.arrays import Ints
from micro_rt.operators.call import Call
from micro_rt.operators.description import LayerDescription

_Division: TypeAlias = Callable[[Ints, Ints], Ints]


def ties_upward(call: Call) -> Call | None:
    stage = LayerDescription(call).output_stage
    if stage and stage.multiplier.rounding is requantize.DOUBLE_ROUNDING and stage.clamp.low >= stage.offset:
        return None  # the two differ only below zero, which this clamp hides
    return _rounded(_TIES_UPWARD, call) or _averaged(call, _divide_half_up)


def ties_to_even(call: Call) -> Call | None:
    return _rounded(_TIES_TO_EVEN, call) or _averaged(call, _divide_half_even)


def truncation(call: Call) -> Call | None:
    """A shift drops the fraction toward minus infinity, and a division toward zero."""
    return _rounded(_TRUNCATION, call) or _averaged(call, fixed_point.divide_toward_zero)


def float32_multiplier(call: Call) -> Call | None:
    def narrowed(multiplier: requantize.Multiplier) -> requantize.Multiplier:
        real = multiplier.real.astype(np.float32).astype(np.float64)
        mantissa, exponent = requantize.split_multiplier(real)
        if np.array_equal(real, multiplier.real) or exponent.min() < -31 or exponent.max() > 30:
            return multiplier
        return requantize.Multiplier(mantissa, exponent, real, multiplier.rounding)

    return with_multipliers(call, narrowed)


def with_multipliers(call: Call, change: Callable[[requantize.Multiplier], requantize.Multiplier]) -> Call | None:
    """Only a layer that requantizes its output is changed."""
    described = LayerDescription(call)
    return described.with_each(requantize.Multiplier, change) if described.output_stage else None


def _rounded(rounding: requantize.Rounding, call: Call) -> Call | None:
    """Sums of 64 bits have one rounding in every build, and the others would overflow on them."""

    def changed(multiplier: requantize.Multiplier) -> requantize.Multiplier:
        fits = multiplier.rounding.accumulator_bits == 32 and multiplier.exponent.max() <= rounding.largest_exponent
        return replace(multiplier, rounding=rounding) if fits and multiplier.rounding is not rounding else multiplier

    return with_multipliers(call, changed)


def _averaged(call: Call, divide: _Division) -> Call | None:
    if call.kernel is not pooling.average_pool or call.outputs[0].dtype.kind == "f":
        return None
    return replace(call, kernel=partial(pooling.average_pool, divide=divide))


def _divide_half_up(x: Ints, divisor: Ints) -> Ints:
    return (x + divisor // 2) // divisor


def _divide_half_even(x: Ints, divisor: Ints) -> Ints:
    quotient, remainder = np.divmod(x, divisor)
    return fixed_point.widen(quotient + (2 * remainder + (quotient & 1) > divisor))


def _with_last_shift(name: str, shift: Callable[[Ints, Ints], Ints]) -> requantize.Rounding:
    def last(x: Ints, multiplier: requantize.Multiplier) -> Ints:
        return shift(x, np.maximum(-multiplier.exponent, 0))

    return requantize.Rounding(name, (requantize.shift_left, requantize.high_multiply, last))


def _multiply_in_float32(x: Ints, multiplier: requantize.Multiplier) -> Ints:
    return fixed_point.saturate(fixed_point.round_half_away(x.astype(np.float32) * multiplier.real.astype(np.float32)))


_TIES_UPWARD = _with_last_shift("ties upward", fixed_point.rounding_shift_right)
_TIES_TO_EVEN = _with_last_shift("ties to even", lambda x, bits: _divide_half_even(x, 1 << bits))
_TRUNCATION = _with_last_shift("truncation", np.right_shift)

single_rounding = partial(_rounded, requantize.SINGLE_ROUNDING)
double_rounding = partial(_rounded, requantize.DOUBLE_ROUNDING)
in_float32 = partial(_rounded, requantize.Rounding("float32", (_multiply_in_float32,)))
