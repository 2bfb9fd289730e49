"""Requantization and the int16 softmax, one value at a time in exact fractions. It shares no code with micro-rt."""

import math
from fractions import Fraction


def half_up(x):
    return math.floor(x + Fraction(1, 2))


def half_away(x):
    return half_up(x) if x >= 0 else -half_up(-x)


def scaled(x, multiplier, shift, rounding="double"):
    """For results that do not overflow."""
    power = Fraction(2) ** shift
    if rounding == "double":
        return half_away(half_up(x * max(power, 1) * Fraction(multiplier, 2**31)) * min(power, 1))
    if rounding == "wide":
        return half_up(x * power * Fraction(min(half_up(Fraction(multiplier, 2**16)), 32767), 2**15))
    return (half_up if rounding == "single" else half_away)(x * power * Fraction(multiplier, 2**31))


def interpolated(table, x):
    segment, offset = divmod(x + 32768, 128)
    return half_up(table[segment] + (table[segment + 1] - table[segment]) * Fraction(offset, 128))


def int16_softmax(row, multiplier, shift, exp_table, reciprocal_table):
    """For each value: its exponential, the row's total, that total's reciprocal, and the output."""
    exponents = [max(scaled(x - max(row), multiplier, shift) + 32767, -32768) for x in row]
    exponentials = [interpolated(exp_table, each) for each in exponents]
    total = sum(exponentials)
    power = 2 ** (total.bit_length() - 1)
    reciprocal = interpolated(reciprocal_table, min(half_up((Fraction(total, power) - 1) * 65536) - 32768, 32767))
    return [(each, total, reciprocal, min(half_up(Fraction(each * reciprocal, power)), 32767)) for each in exponentials]
