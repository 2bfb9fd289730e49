"""How much a printed real number says about the value that was printed."""

from collections.abc import Sequence

import numpy as np

from micro_kernels.primitives.arrays import Array, Doubles

_FLOAT32_DIGITS = 9
_OLD_TFLM_MANTISSA_ERROR = 1.4e-6
"""Older TFLM prints ``1.2566366*2^-1``, summing 13 truncated terms for the seven decimals."""


def parse_reals(literals: Sequence[str]) -> tuple[Doubles, Doubles]:
    """Each literal's value, and half a unit of the last place that the printer kept.

    Printers drop trailing zeros, so ``0.5`` beside ``0.49609`` stands for 0.50000: the most decimals and the most
    significant digits anywhere in the record bound what a short literal can have lost.
    """
    text = np.array(literals, np.str_)
    marks = (np.strings.find(text, mark) >= 0 for mark in "p*%n")
    is_plain = ~np.logical_or.reduce(list(marks))
    values, margins = np.zeros((2, len(literals)))
    others = np.flatnonzero(~is_plain).tolist()
    for index in others:
        values[index], margins[index] = _other_real(literals[index])
    if is_plain.any():
        values[is_plain] = list(map(float, text[is_plain].tolist() if others else literals))
        margins[is_plain] = _decimal_margins(text[is_plain])
    return values, margins


def _decimal_margins(text: Array) -> Doubles:
    mantissas, _, exponents = np.strings.partition(text, "e")
    point = np.strings.find(mantissas, ".")
    last_places = np.where(point < 0, 0, point + 1 - np.strings.str_len(mantissas))
    last_places[exponents != ""] += exponents[exponents != ""].astype(np.int64)
    significant = np.strings.lstrip(mantissas, "+-0.")
    digits = np.strings.str_len(significant) - np.strings.count(significant, ".")
    finest, most = last_places.min(), max(digits.max(), 1)
    if finest >= 0:
        finest, most = -6, max(most, 6)
    places = np.where(digits > 0, np.maximum(finest, last_places + digits - most), finest)
    is_zero_of_g = (digits == 0) & (point < 0) & (most >= _FLOAT32_DIGITS)  # %.9g prints no other number as 0
    return np.where(is_zero_of_g, 0.0, 0.5 * 10.0 ** np.minimum(np.minimum(places, last_places), 38))


def _other_real(literal: str) -> tuple[float, float]:
    if "p" in literal:
        return float.fromhex(literal), 0.0
    if "*" in literal:
        mantissa, exponent = literal.split("*2^")
        power = 2.0 ** int(exponent)
        return (0.0, 2 * power) if exponent == "-127" else (float(mantissa) * power, _OLD_TFLM_MANTISSA_ERROR * power)
    if "%" in literal:
        number = literal.rstrip("% ")
        if decimals := len(number.partition(".")[2]):
            return float(number) / 100, 0.005 * 10.0**-decimals
        return (float(number) + 0.25) / 100, 0.0075  # a whole percentage is as often cast as rounded
    return float(literal), 0.0
