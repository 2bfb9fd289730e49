"""TizenRT's own library (``lib/libc/math``): Taylor series and Newton's method, with errors of many ULP.

It is compiled with the firmware, at ``-Os``, so it fuses when the kernels do. ``mad`` is its ``a * b + c``.
"""

from functools import cache, partial
from math import e, factorial, pi

import numpy as np

from micro_kernels.primitives.arrays import Array, Doubles, Floats
from micro_kernels.primitives.floats import MultiplyAdd, first_match
from micro_kernels.primitives.libm.library import Routines

_LOG_LIMIT = 88


def routines(mad: MultiplyAdd, double_mad: MultiplyAdd) -> Routines:
    """The library as built with these multiply-adds for floats and for doubles."""
    return Routines(
        exp=partial(_exponential, double_mad, terms=19),
        expf=partial(_expf, mad),
        expm1f=partial(_expm1f, mad),
        logf=partial(_logf, mad),
        tanhf=partial(_tanhf, mad),
        sinf=_sinf,
        cosf=_cosf,
        sqrtf=_sqrtf,
        floorf=_floorf,
        ceilf=lambda x: -_floorf(-x),
        fmodf=_fmodf,
    )


def _exponential(mad: MultiplyAdd, x: Array, terms: int) -> Array:
    """A Taylor series for the fraction of ``|x|``, times e to its whole part; inverted for a negative ``x``."""
    fraction, whole = np.modf(np.abs(x))
    series, power = np.zeros_like(x), np.ones_like(x)
    for degree in range(terms):
        series, power = mad(power, 1 / factorial(degree), series), power * fraction
    whole = np.where(whole < 1023, whole, 1023).astype(np.intp)
    value = (series * _powers_of_e()[whole]).astype(x.dtype)
    return np.where(x < 0, 1 / value, value)


@cache
def _powers_of_e() -> Doubles:
    """``e**n`` below 1024, as the product of repeatedly rounded squares, the smallest first."""
    powers, square = np.ones(1), e
    for _ in range(10):
        powers, square = np.append(powers, powers * square), square * square
    return powers


def _expf(mad: MultiplyAdd, x: Floats) -> Floats:
    return _exponential(mad, x, terms=10)


def _expm1f(mad: MultiplyAdd, x: Floats) -> Floats:
    return _expf(mad, x) - 1


def _tanhf(mad: MultiplyAdd, x: Floats) -> Floats:
    """The textbook quotient of exponentials, which is NaN once they overflow, from ``|x|`` = 88.7."""
    rising = _expf(mad, x)
    falling = 1 / rising
    return np.where(np.isinf(x), np.sign(x), (rising - falling) / (rising + falling))


def _logf(mad: MultiplyAdd, x: Floats) -> Floats:
    """Newton's method on ``expf`` from 0, with a tolerance doubled every ten iterations. +inf if it ends at ±88."""
    y = np.zeros_like(x)
    active, iterations = np.flatnonzero(x > 0), 0
    while active.size:
        old = y[active]
        power = _expf(mad, old)
        y[active] = new = np.clip(old - (power - x[active]) / power, -_LOG_LIMIT, _LOG_LIMIT)
        iterations += 1
        tolerance = np.ldexp(np.maximum(np.abs(new), 1), iterations // 10 - 23)
        active = active[(new > old + tolerance) | (new < old - tolerance)]
    return first_match((x == 0, -np.inf), (~(x > 0), np.nan), (np.abs(y) == _LOG_LIMIT, np.inf), otherwise=y)


def _sinf(x: Floats) -> Floats:
    """Six terms of the Taylor series, after folding the angle into ±pi/2. Each fold is a double, rounded to float.

    No FMA: at ``-Os`` one product serves both the branch that adds it and the one that subtracts it.
    """
    turn = _fmodf(x, np.full_like(x, 2 * pi)).astype(np.float64)
    half_turn = np.where(np.abs(turn) > pi, _narrow(turn - np.copysign(2 * pi, turn)), turn)
    power = np.where(np.abs(half_turn) > pi / 2, np.copysign(pi, half_turn) - half_turn, half_turn).astype(np.float32)
    series, square = np.zeros_like(x), power * power
    for term in range(6):
        series, power = series + power * ((-1) ** term / factorial(2 * term + 1)), power * square
    return np.where(np.isinf(x), np.nan, series)


def _cosf(x: Floats) -> Floats:
    return _sinf(_narrow(x + np.float64(pi / 2)))


def _narrow(x: Doubles) -> Floats:
    return x.astype(np.float32)


def _sqrtf(x: Floats) -> Floats:
    """Four Heron iterations from half the exponent; more, until they converge, if the square is off by over 1."""
    y: Array = (0x1FC00000 + (x.view(np.int32) >> 1)).view(np.float32)
    for _ in range(4):
        y = (y + x / y) / 2
    active = (x > 0) & (np.abs((y * y).astype(np.float64) - x) > 1)
    while active.any():
        previous, y = y, np.where(active, (y + x / y) / 2, y)
        active &= y != previous
    return first_match((x < 0, np.nan), (x == 0, 0), (~np.isfinite(x), x), otherwise=y)


def _floorf(x: Floats) -> Floats:
    """Truncates, then takes 1 from what is negative. That is wrong for -2 (it gives -3) and for -0.5 (-0)."""
    whole = np.trunc(x)
    return np.where(whole < 0, whole - 1, whole)


def _fmodf(x: Floats, divisor: Floats) -> Floats:
    """The fraction of the rounded quotient, times the divisor."""
    quotient = x / divisor
    size = np.abs(quotient)
    fraction = first_match((size < 1, quotient), (size >= 2**23, 0), otherwise=quotient - np.trunc(quotient))
    return np.asarray(fraction * divisor)
