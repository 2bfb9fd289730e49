"""The algorithms of Arm's Optimized Routines, as built for an FPU that fuses doubles.

glibc has used them since 2.28, and newlib does where the FPU has double precision. The float functions work in
doubles and round once. The coefficients and the logarithm's table are Arm's; the powers of two are computed.
"""

from collections.abc import Callable
from functools import cache, partial
from math import isqrt

import numpy as np

from micro_kernels.primitives.arrays import Array, Doubles, Floats, Ints
from micro_kernels.primitives.floats import (
    MultiplyAdd,
    first_match,
    horner,
    narrow_estimate,
    split_double,
    unfused_multiply_add_double,
)
from micro_kernels.primitives.floats import fused_multiply_add_double as fma
from micro_kernels.primitives.libm.pi import TWO_OVER_PI_DIGITS


def _doubles(text: str) -> Doubles:
    return np.array([float.fromhex(word) for word in text.split()])


_LN2, _LOG2_E, _HALF_PI, _TWO_OVER_PI = _doubles(
    "1.62e42fefa39efp-1 1.71547652b82fep0 1.921fb54442d18p0 1.45f306dc9c883p-1"
)
_LN2_HIGH, _LN2_LOW = _doubles("1.62e42fefap-1 1.cf79abc9e3b3ap-40")
_TO_WHOLE = 1.5 * 2**52  # Adding this leaves no bit for a fraction.

# Polynomials, highest coefficient first.
_EXP = _doubles("1.1111167a4d017p-7 1.55555cf172b91p-5 1.555555555543cp-3 1.ffffffffffdbdp-2")
_EXPF = _doubles("1.c6af84b912394p-20 1.ebfce50fac4f3p-13 1.62e42ff0c52d6p-6 1")
_LOGF = _doubles("-1.00ea348b88334p-2 1.5575b0be00b6ap-2 -1.ffffef20a4123p-2")
_SINF = _doubles("-1.994eb3774cf24p-13 1.1107605230bc4p-7 -1.555545995a603p-3")
_COSF = _doubles("1.99343027bf8c3p-16 -1.6c087e89a359dp-10 1.55553e1068f19p-5 -1.ffffffd0c621cp-2 1")

# 1/c and ln c, for a point c in each sixteenth of the floats from 0.7 to 1.4.
_INVERSE_CENTRES = _doubles("""
    1.661ec79f8f3bep0 1.571ed4aaf883dp0 1.49539f0f010b0p0 1.3c995b0b80385p0
    1.30d190c8864a5p0 1.25e227b0b8ea0p0 1.1bb4a4a1a343fp0 1.12358f08ae5bap0
    1.0953f419900a7p0 1 1.e608cfd9a47acp-1 1.ca4b31f026aa0p-1
    1.b2036576afce6p-1 1.9c2d163a1aa2dp-1 1.886e6037841edp-1 1.767dcf5534862p-1
""")
_LOG_CENTRES = _doubles("""
    -1.57bf7808caadep-2 -1.2bef0a7c06ddbp-2 -1.01eae7f513a67p-2 -1.b31d8a68224e9p-3
    -1.6574f0ac07758p-3 -1.1aa2bc79c8100p-3 -1.a4e76ce8c0e5ep-4 -1.1973c5a611cccp-4
    -1.252f438e10c1ep-5 0 1.aa5aa5df25984p-5 1.c5e53aa362eb4p-4
    1.526e57720db08p-3 1.bc2860d224770p-3 1.1058bc8a07ee1p-2 1.4043057b6ee09p-2
""")


def exp(x: Doubles) -> Doubles:
    """``2**(k/128) * e**r``, with a table for the first factor and a polynomial of degree 5 for the second."""
    bounded = np.clip(x, -750, 750)
    k = fma(bounded, 128 * _LOG2_E, _TO_WHOLE) - _TO_WHOLE
    r = fma(k, -_LN2_LOW / 128, bounded - k * (_LN2_HIGH / 128))
    exponent, step = np.divmod(k.astype(np.int32), 128)
    power, power_error = _powers_of_two()[:, step]
    square = r * r
    growth = fma(square * square, horner(fma, r, *_EXP[:2]), fma(square, horner(fma, r, *_EXP[2:]), r + power_error))
    result: Doubles = np.ldexp(fma(power, growth, power), exponent)
    tiny = x <= -512
    result[tiny] = _grow_near_underflow(np.ldexp(power[tiny], exponent[tiny] + 1022), growth[tiny]) * 2.0**-1022
    return result


def _grow_near_underflow(power: Doubles, growth: Doubles) -> Doubles:
    """``power * (1 + growth)``, unfused. Below 1, where the result will be subnormal, it is rounded as ``1 + it``."""
    increase = power * growth
    value = power + increase
    lifted = 1 + value
    lost = (1 - lifted + value) + (power - value + increase)
    return np.where(value < 1, lifted + lost - 1, value)


def expf(x: Floats) -> Floats:
    """``2**(k/32) * 2**(r/32)``, with a table for the first factor and a cubic for the second."""
    bounded = np.clip(x, -110, 110).astype(np.float64)
    high, low = (bounded * part for part in split_double(32 * _LOG2_E))  # Both exact, so r rounds as if fused.
    k = np.rint(high + low)
    steps = k.astype(np.int32)
    power = np.ldexp(_powers_of_two()[0, ::4].take(steps & 31), steps >> 5)
    return _round_once(_expf_polynomial, high - k + low, power)


def _expf_polynomial(multiply_add: MultiplyAdd, r: Doubles, power: Doubles) -> Doubles:
    return power * multiply_add(horner(multiply_add, r, *_EXPF[:2]), r * r, horner(multiply_add, r, *_EXPF[2:]))


def logf(x: Floats) -> Floats:
    """``k ln 2 + ln c + ln(z/c)`` for ``x = 2**k z``, with a quartic for the last term."""
    fraction, exponent = np.frexp(x)
    offset = fraction.view(np.int32) - 0x3F330000
    z = np.ldexp(fraction, -(offset >> 23)).astype(np.float64)
    result = _round_once(_logf_polynomial, z, exponent + (offset >> 23), offset >> 19 & 15)
    return first_match((x < 0, np.nan), (x == 0, -np.inf), (x == np.inf, x), otherwise=result)


def _logf_polynomial(multiply_add: MultiplyAdd, z: Doubles, k: Ints, centre: Ints) -> Doubles:
    r = multiply_add(z, _INVERSE_CENTRES[centre], -1.0)
    square = r * r
    curve = multiply_add(_LOGF[0], square, horner(multiply_add, r, *_LOGF[1:]))
    return multiply_add(curve, square, multiply_add(k, _LN2, _LOG_CENTRES[centre]) + r)


def sinf(x: Floats) -> Floats:
    """The sine or cosine polynomial of the distance to the nearest multiple of pi/2."""
    return np.where(x == 0, x, _round_once(_sine_polynomial, *_reduce_angle(x)))


def cosf(x: Floats) -> Floats:
    """The sine, one quadrant on."""
    r, quadrant = _reduce_angle(x)
    return _round_once(_sine_polynomial, r, quadrant + 1)


def _sine_polynomial(multiply_add: MultiplyAdd, r: Doubles, quadrant: Ints) -> Doubles:
    r2 = r * r
    r3, r4 = r2 * r, r2 * r2
    linear = partial(horner, multiply_add, r2)
    sine = multiply_add(r3 * r2, linear(*_SINF[:2]), multiply_add(r3, _SINF[2], r))
    cosine = multiply_add(r4 * r2, linear(*_COSF[:2]), multiply_add(r4, _COSF[2], linear(*_COSF[3:])))
    return np.where(quadrant & 1, cosine, sine) * (1 - (quadrant & 2))


def _reduce_angle(x: Floats) -> tuple[Doubles, Ints]:
    """``r`` and ``n`` with ``x = r + n pi/2``, up to whole turns."""
    wide = x.astype(np.float64)
    n = ((wide * (_TWO_OVER_PI * 2**24)).astype(np.int64) + 2**23) >> 24
    high, low = split_double(_HALF_PI)  # Both products are exact, so r rounds as if fused.
    r = wide - n * high - n * low
    large = np.isfinite(x) & (np.abs(x) >= 120)
    if large.any():
        r[large], n[large] = _reduce_large_angle(x[large])
    return r, n


def _reduce_large_angle(x: Floats) -> tuple[Doubles, Ints]:
    """Multiply by the 96 bits of 2/pi that matter at this exponent, which gives quadrants in Q2.62 modulo 4."""
    words = np.convolve(TWO_OVER_PI_DIGITS, 256 ** np.arange(4))  # The four digits that end at each place.
    bits = x.view(np.uint32).astype(np.int64)
    first = bits >> 26 & 15
    significand = (bits & 0x7FFFFF | 0x800000) << (bits >> 23 & 7)
    high, middle, low = (significand * words[first + word] for word in (0, 4, 8))
    quadrants = (high << 32) + middle + (low >> 32)
    n = (quadrants + 2**61) >> 62
    sign = np.where(x < 0, -1, 1)
    return sign * (quadrants - (n << 62)) * (_HALF_PI / 2**62), sign * n


def _round_once(polynomial: Callable[..., Doubles], *arguments: Array) -> Floats:
    """The fused polynomial as a float. Fusing doubles is slow, so it is done only where it could show."""
    return narrow_estimate(polynomial(unfused_multiply_add_double, *arguments), partial(polynomial, fma), *arguments)


@cache
def _powers_of_two() -> Doubles:
    """Two rows: ``2**(i/128)`` to the nearest double, and the relative error of that double."""
    one = 1 << 192
    root = 2 * one
    for _ in range(7):
        root = isqrt(root * one)
    columns, power = [], one
    for _ in range(128):
        nearest = int(float(power))
        columns.append((nearest / one, (power - nearest) / nearest))
        power = power * root // one
    return np.array(columns).T
