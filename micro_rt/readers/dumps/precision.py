"""How much a printed real number says about the value that was printed."""

from collections.abc import Sequence
from decimal import Decimal

import numpy as np

from micro_kernels.primitives.arrays import Doubles

_OLD_TFLM_MANTISSA_ERROR = 1.4e-6
"""Older TFLM prints ``1.2566366*2^-1``, summing 13 truncated terms for the seven decimals."""


def parse_reals(literals: Sequence[str]) -> tuple[Doubles, Doubles]:
    """Each literal's value, and half a unit of the last place that the printer kept.

    Printers drop trailing zeros, so ``0.5`` beside ``0.49609`` stands for 0.50000: the most decimals and the most
    significant digits anywhere in the record bound what a short literal can have lost.
    """
    numbers = {literal: Decimal(literal) for literal in set(literals) if "*" not in literal and "p" not in literal}
    finite = [number for number in numbers.values() if number.is_finite()]
    finest = min((_last_place(number) for number in finite), default=0)
    digits = max((len(number.as_tuple().digits) for number in finite), default=1)
    if all(_last_place(number) >= 0 for number in finite):
        finest, digits = -6, max(digits, 6)

    def parse(literal: str) -> tuple[float, float]:
        if "p" in literal:
            return float.fromhex(literal), 0.0
        if "*" in literal:
            mantissa, exponent = literal.split("*2^")
            power = 2.0 ** int(exponent)
            return (
                (0.0, 2 * power) if exponent == "-127" else (float(mantissa) * power, _OLD_TFLM_MANTISSA_ERROR * power)
            )
        number = numbers[literal]
        if not number.is_finite():
            return float(number), 0.0
        place = max(finest, number.adjusted() - digits + 1) if number else finest
        return float(number), float(f"0.5e{min(place, _last_place(number), 38)}")

    parsed = {literal: parse(literal) for literal in set(literals)}
    values, margins = np.array([parsed[literal] for literal in literals], np.float64).reshape(-1, 2).T
    return values, margins


def _last_place(number: Decimal) -> int:
    return int(number.as_tuple().exponent)
