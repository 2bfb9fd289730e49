"""The stages from an accumulator to an output: multiplier, zero point and clamp."""

from collections.abc import Callable
from fractions import Fraction
from typing import TypeAlias

import numpy as np

from micro_kernels.primitives import requantize, rescale
from micro_kernels.primitives.arrays import Ints
from micro_kernels.primitives.clamp import Clamp
from micro_kernels.primitives.fixed_point import widen, wrap
from micro_kernels.primitives.requantize import Multiplier
from micro_rt.operators.description import LayerDescription
from micro_rt.workbench.accumulators import accumulators_of
from micro_rt.workbench.explanation.stages import Explanation, Number, number

Meaning: TypeAlias = tuple[str, Fraction, str]
"""What a stage of a rounding is called, the real factor that it stands for, and how it applies that."""


def _scaled(name: str, factor: int, power: int, ties: str) -> Meaning:
    product = f"* {factor} " if factor != 1 else ""
    shift = f"/ 2**{-power}" if power <= 0 else f"* 2**{power}"
    return name, factor * Fraction(2) ** power, f"{product}{shift}, {ties}"


def _short_multiply(multiplier: Multiplier) -> Meaning:
    assert multiplier.merged
    factor, shift = int(multiplier.merged.factor), int(multiplier.merged.right_shift)
    return _scaled("short multiply", factor, -shift, "with the mantissa cut to 16 bits, ties upward")


_MEANINGS: dict[Callable[[Ints, Multiplier], Ints], Callable[[Multiplier], Meaning]] = {
    requantize.shift_left: lambda m: _scaled("left shift", 1, max(int(m.exponent), 0), "in 32 bits"),
    requantize.high_multiply: lambda m: _scaled("high multiply", int(m.mantissa), -31, "ties upward"),
    requantize.shift_right_half_away: lambda m: _scaled("right shift", 1, min(int(m.exponent), 0), "ties away from 0"),
    requantize.multiply_and_round_once: lambda m: _scaled(
        "multiply", int(m.mantissa), int(m.exponent) - 31, "ties upward"
    ),
    requantize.multiply_by_short_mantissa: _short_multiply,
    requantize.multiply_in_float64: lambda m: (
        "multiply",
        Fraction(float(m.real)),
        f"* {float(m.real)} in float64, ties away from 0",
    ),
    rescale.shift_right_unchecked: lambda m: _scaled(
        "right shift", 1, int(m.exponent), "as x86-64 shifts by any count"
    ),
}


def note_output_stage(calc: Explanation, how: str, expected: int) -> None:
    """From the accumulator on. That is the one which the kernel hands to its output stage, and must be ``expected``."""
    stage = LayerDescription(calc.call).output_stage
    assert stage is not None
    accumulator = int(accumulators_of(calc.call, calc.inputs)[calc.flat_index])
    if (accumulator - expected) % 2**32:
        raise RuntimeError(f"the terms shown give {expected}, but the kernel's accumulator is {accumulator}")
    calc.note("accumulator", accumulator, how, None if accumulator == expected else Fraction(expected))
    scaled = note_multiplier(calc, stage.multiplier, accumulator)
    shifted = calc.note("zero point", wrap(scaled + stage.offset), signed(stage.offset))
    note_clamp(calc, stage.clamp, shifted)


def note_multiplier(calc: Explanation, multiplier: Multiplier, x: int, prefix: str = "") -> int:
    """Take ``x`` through the stages of the rounding. Shifts by 0 bits are not shown."""
    whose = ""
    if multiplier.mantissa.size > 1:
        whose = f" of channel {calc.index[-1]}"
        multiplier = multiplier.rearranged(lambda channels: channels[calc.index[-1]])
    calc.note(f"{prefix}multiplier", multiplier.mantissa, f"Q0.31 mantissa{whose}, for {float(multiplier.real):.9g}")
    calc.note(f"{prefix}shift", multiplier.exponent, f"left is positive; {multiplier.rounding.name} rounding")
    for stage in multiplier.rounding.stages:
        name, factor, how = _MEANINGS[stage](multiplier)
        result = int(stage(widen(x), multiplier))
        if factor != 1 or result != x:
            calc.note(prefix + name, result, how, x * factor)
        x = result
    return x


def note_clamp(calc: Explanation, clamp: Clamp, x: Number) -> None:
    result = number(clamp(np.asarray(x)))
    low, high = (
        calc.output.dtype.type(each) if isinstance(x, np.floating) else each for each in (clamp.low, clamp.high)
    )
    acts = "; out of range" if result != x and not np.isnan(result) else ""
    calc.note("clamp", result, f"to [{low!s}, {high!s}]{acts}")


def signed(offset: int) -> str:
    return f"{'-' if offset < 0 else '+'} {abs(offset)}"
