"""The algorithms of Sun's fdlibm, which newlib uses without a double-precision FPU, and glibc for ``tanhf``.

The float functions work in float32 throughout, so contraction shows. Each takes the library's ``a * b + c`` as
``mad``, and calls it exactly where GCC 12 fuses. The coefficients are Sun's.
"""

import numpy as np

from micro_kernels.primitives.arrays import Array, Doubles, Floats
from micro_kernels.primitives.floats import MultiplyAdd, first_match, from_bits, horner, magnitude_bits

_LN2_HIGH, _LN2_LOW, _LOG2_E = map(from_bits, (0x3F317180, 0x3717F7D1, 0x3FB8AA3B))

# Polynomials, highest coefficient first.
_EXPF = tuple(map(from_bits, (0x3331BB4C, 0xB5DDEA0E, 0x388AB355, 0xBB360B61, 0x3E2AAAAB)))
_EXPM1F = tuple(map(from_bits, (0xB457EDBB, 0x36867E54, 0xB8A670CD, 0x3AD00D01, 0xBD088889, 0x3F800000)))
_LOGF_EVEN = tuple(map(from_bits, (0x3E1CD04F, 0x3E638E29, 0x3ECCCCCD)))
_LOGF_ODD = tuple(map(from_bits, (0x3E178897, 0x3E3A3325, 0x3E924925, 0x3F2AAAAB)))
_EXP = np.array(
    [0x3E66376972BEA4D0, 0xBEBBBD41C5D26BF1, 0x3F11566AAF25DE2C, 0xBF66C16C16BEBD93, 0x3FC555555555553E], np.uint64
).view(np.float64)
_EXP_LN2_HIGH, _EXP_LN2_LOW, _EXP_LOG2_E = np.array(
    [0x3FE62E42FEE00000, 0x3DEA39EF35793C76, 0x3FF71547652B82FE], np.uint64
).view(np.float64)


def exp(x: Doubles, *, linear_below: float, arm_software_add: bool) -> Doubles:
    """``2**k * e**r`` with a rational function for the second factor, or ``1 + x`` for a tiny ``x``."""
    x = np.clip(x, -750, 750)
    upper_word = np.abs(x).view(np.int64) >> 32
    half = np.copysign(0.5, x)
    k = np.select([upper_word <= 0x3FD62E42, upper_word < 0x3FF0A2B2], [0, 2 * half], np.trunc(x * _EXP_LOG2_E + half))
    high, low = x - k * _EXP_LN2_HIGH, k * _EXP_LN2_LOW
    r = high - low
    c = r - r * r * np.polyval(_EXP, r * r)
    growth = np.where(np.abs(x) < linear_below, x, high - (low - r * c / (2 - c)))
    return np.ldexp(_add_to_one_in_software(growth) if arm_software_add else 1 + growth, k.astype(np.int32))


def _add_to_one_in_software(x: Doubles) -> Doubles:
    """``1 + x`` as libgcc's ``__aeabi_dadd`` computes it: rounded down for ``-2**-32 < x <= -2**-33``.

    It loses the rounding bit of a difference that drops its leading bit when the exponents are 33 apart.
    """
    total = 1 + x
    faulty = (x > -(2.0**-32)) & (x <= -(2.0**-33))
    return np.where(faulty & (total - 1 > x), total - 2.0**-53, total)


def expf(mad: MultiplyAdd, x: Floats) -> Floats:
    """``2**k * e**r`` with a rational function for the second factor."""
    x = np.clip(x, -110, 110)
    k, high, low = _reduce_by_ln2(x, mad(x, _LOG2_E, np.copysign(0.5, x)))
    r = high - low
    c = mad(-horner(mad, r * r, *_EXPF), r * r, r)
    growth = np.where(magnitude_bits(x) < 0x31800000, x, high - (low - r * c / (2 - c)))
    return np.where(x < from_bits(0xC2CFF1B5), 0, np.ldexp(1 + growth, k))


def expm1f(mad: MultiplyAdd, x: Floats) -> Floats:
    """``2**k * (1 + (e**r - 1)) - 1``, with the 1 subtracted where it costs the fewest bits for that ``k``."""
    x = np.clip(x, -20, 110)
    k, high, low = _reduce_by_ln2(x, x * _LOG2_E + np.copysign(0.5, x))
    r = high - low
    lost = high - r - low
    half_square = r * (r / 2)
    p = horner(mad, half_square, *_EXPM1F)
    t = mad(-r / 2, p, 3)
    g = (p - t) / mad(-r, t, 6) * half_square
    excess = mad(g - lost, r, -lost) - half_square  # Of r over e**r - 1.
    unit = np.ldexp(np.float32(1), -k)
    return first_match(
        (magnitude_bits(x) < 0x33000000, x),
        (k == 0, r - mad(r, g, -half_square)),
        (k == -1, (r - excess) / 2 - 0.5),
        (k == 1, np.where(r < -0.25, -2 * (excess - (r + 0.5)), 1 + 2 * (r - excess))),
        ((k < 0) | (k > 56), np.ldexp(1 - (excess - r), k) - 1),
        (k < 23, np.ldexp(1 - unit - (excess - r), k)),
        otherwise=np.ldexp(r - (excess + unit) + 1, k),
    )


def _reduce_by_ln2(x: Floats, quotient: Floats) -> tuple[Array, Floats, Floats]:
    """``k``, ``high`` and ``low`` with ``x = k ln 2 + high - low``. ``quotient`` is ``x / ln 2`` plus a signed half."""
    size = magnitude_bits(x)
    k: Floats = np.where(size <= 0x3F851591, np.sign(x) * (size > 0x3EB17218), np.trunc(quotient))
    return k.astype(np.int32), x - k * _LN2_HIGH, k * _LN2_LOW  # The first product is exact, fused or not.


def tanhf(mad: MultiplyAdd, x: Floats) -> Floats:
    """``1 - 2 / (t + 2)`` with ``t = expm1f(2|x|)``; below 1, ``-t / (t + 2)`` with ``t = expm1f(-2|x|)``."""
    size = np.abs(x)
    t = expm1f(mad, np.where(size >= 1, 2 * size, -2 * size))
    return np.copysign(np.where(size >= 1, 1 - 2 / (t + 2), -t / (t + 2)), x)


def logf(mad: MultiplyAdd, x: Floats, *, shares_product: bool = False) -> Floats:
    """``k ln 2 + ln(1 + f)``, with a series in ``s = f / (2 + f)`` or, for a tiny ``f``, in ``f`` itself.

    For RISC-V, GCC rounds the product with ``s`` before it tests ``k``, and both branches share it.
    """
    significand, exponent = np.frexp(x)
    fraction_bits = significand.view(np.int32) & 0x7FFFFF
    below_sqrt2 = fraction_bits < 0x3504E0
    k = (exponent - below_sqrt2).astype(np.float32)
    f = np.where(below_sqrt2, 2 * significand, significand) - 1
    s = f / (2 + f)
    s2 = s * s
    s4 = s2 * s2
    series = mad(horner(mad, s4, *_LOGF_EVEN), s4, s2 * horner(mad, s4, *_LOGF_ODD))
    half_square = f / 2 * f
    short_series = f * f * mad(-f, 1 / 3, 0.5)

    forms = [(fraction_bits + 15) & 0x7FFFF0 == 0, (fraction_bits >= 0x30A3D0) & (fraction_bits <= 0x35C288)]
    factor = np.where(forms[1], series + half_square, f - series)
    low = np.where(forms[1], k, -k)
    with_low = mad(low, _LN2_LOW, s * factor) if shares_product else mad(s, factor, low * _LN2_LOW)
    minuend = np.where(forms[1], half_square, f)
    difference = minuend - s * factor if shares_product else mad(-s, factor, minuend)
    near_one = np.select(forms, [f - short_series, f - difference], difference)
    shortfall = np.select(forms, [mad(-k, _LN2_LOW, short_series), half_square - with_low], with_low)
    logarithm = np.where(k == 0, near_one, mad(k, _LN2_HIGH, f - shortfall))
    return first_match((x < 0, np.nan), (x == 0, -np.inf), (~np.isfinite(x), x), otherwise=logarithm)
