"""fdlibm's ``sinf`` and ``cosf``, as newlib has them. ``mad`` is the library's ``a * b + c``, fused or not.

``mended`` says whether the library reduces large angles rightly, which newlib 3.3 does not.
"""

import numpy as np

from micro_kernels.primitives.arrays import Array, Floats, Ints
from micro_kernels.primitives.floats import MultiplyAdd, first_match, from_bits, horner, magnitude_bits, sequential_sum
from micro_kernels.primitives.libm.pi import HALF_PI_DIGITS, TWO_OVER_PI_DIGITS

_TWO_OVER_PI, _SIXTH = map(from_bits, (0x3F22F984, 0x3E2AAAAB))

# pi/2 in three short pieces, and what remains of it after each.
_PIECES = tuple(map(from_bits, (0x3FC90F80, 0x37354400, 0x2E85A300)))
_REMAINDERS = tuple(map(from_bits, (0x37354443, 0x2E85A308, 0x248D3132)))

# Polynomials, highest coefficient first.
_SINE = tuple(map(from_bits, (0x2F2EC9D3, 0xB2D72F34, 0x3638EF1B, 0xB9500D01, 0x3C088889)))
_COSINE = tuple(map(from_bits, (0xAD47D74E, 0x310F74F6, 0xB493F27C, 0x37D00D01, 0xBAB60B61, 0x3D2AAAAB)))


def sinf(mad: MultiplyAdd, x: Floats, *, mended: bool) -> Floats:
    """The sine or cosine polynomial of the distance to the nearest multiple of pi/2."""
    sine = _shifted_sine(mad, np.abs(x), quadrants=0, mended=mended)
    return np.where(np.signbit(x), -sine, sine)


def cosf(mad: MultiplyAdd, x: Floats, *, mended: bool) -> Floats:
    """The sine, one quadrant on."""
    return _shifted_sine(mad, np.abs(x), quadrants=1, mended=mended)


def _shifted_sine(mad: MultiplyAdd, angle: Floats, quadrants: int, mended: bool) -> Floats:
    n, head, tail = _reduce(mad, angle)
    large = np.isfinite(angle) & (magnitude_bits(angle) > 0x43490F80)
    if large.any():
        n[large], head[large], tail[large] = _reduce_large(angle[large], mended)
    value = np.where((n + quadrants) & 1, _cosine(mad, head, tail), _sine(mad, head, tail, reduced=n != 0))
    return np.where((n + quadrants) & 2, -value, value)


def _sine(mad: MultiplyAdd, head: Floats, tail: Floats, reduced: Array) -> Floats:
    square = head * head
    cube = head * square
    p = horner(mad, square, *_SINE)
    with_tail = head - mad(cube, _SIXTH, mad(mad(tail, 0.5, -(p * cube)), square, -tail))
    without_tail = mad(mad(square, p, -_SIXTH), cube, head)
    return first_match((magnitude_bits(head) < 0x32000000, head), (reduced, with_tail), otherwise=without_tail)


def _cosine(mad: MultiplyAdd, head: Floats, tail: Floats) -> Floats:
    square = head * head
    higher_terms = mad(square, square * horner(mad, square, *_COSINE), -(head * tail))
    size = np.abs(head)
    # Part of square/2 is taken from 1 first, to keep the last subtraction small.
    part = first_match((size < 0.3, 0), (size > 0.78125, 0.28125), otherwise=size / 4)
    return np.asarray(1 - part - (mad(square, 0.5, -part) - higher_terms))


def _reduce(mad: MultiplyAdd, angle: Floats) -> tuple[Ints, Floats, Floats]:
    """``angle = n pi/2 + head + tail`` up to 64 pi, with one more piece of pi/2 each time that too much cancels."""
    bits = magnitude_bits(angle)
    first_quadrant = bits <= 0x4016CBE3
    n = np.where(first_quadrant, bits > 0x3F490FD8, np.trunc(mad(angle, _TWO_OVER_PI, 0.5)))
    rest, correction = mad(-n, _PIECES[0], angle), n * _REMAINDERS[0]

    beside_half_pi = bits >> 4 == 0x3FC90FD
    rest[beside_half_pi] -= _PIECES[1]
    correction[beside_half_pi] = _REMAINDERS[1]

    multiple = (n.astype(np.float64) * (np.pi / 2)).astype(np.float32)
    refine = ~first_quadrant & ((n > 31) | (bits >> 8 == magnitude_bits(multiple) >> 8))
    for piece, remainder, tolerated in zip(_PIECES[1:], _REMAINDERS[1:], (8, 25), strict=True):
        refine &= (bits >> 23) - (magnitude_bits(rest - correction) >> 23) > tolerated
        refined = mad(-n, piece, rest)
        correction = np.where(refine, mad(n, remainder, -mad(-n, piece, rest - refined)), correction)
        rest = np.where(refine, refined, rest)
    head = rest - correction
    return n.astype(np.int64), head, rest - head - correction


def _reduce_large(angle: Floats, mended: bool) -> tuple[Ints, Floats, Floats]:
    """The same for any angle, by long multiplication in base 256: first by 2/pi, then the fraction by pi/2."""
    bits = angle.view(np.int32).astype(np.int64)
    exponent = (bits >> 23) - 134  # Of the significand's first digit.
    skipped = np.maximum(exponent - 3, 0) // 8  # Digits of 2/pi that give only whole turns.
    scale = exponent - 8 * (skipped + 1)  # Place 0 has weight 2**scale.
    places = np.arange(16)[:, np.newaxis]  # No float is so near a multiple of pi/2 that it needs more.
    two_over_pi = np.pad(TWO_OVER_PI_DIGITS, (2, 0))
    significand = (bits >> 16 & 0x7F | 0x80, bits >> 8 & 0xFF, bits & 0xFF)
    columns = np.sum([digit * two_over_pi[places + skipped + 2 - i] for i, digit in enumerate(significand)], axis=0)

    # Ten places, and one more for each that turns out to be a leading zero.
    *_, digits = _nearest_quadrant(columns * (places < 10), scale, mended)
    kept = places < 10 + _first_nonzero(digits)
    n, sign, digits = _nearest_quadrant(columns * kept, scale, mended)

    products = np.zeros_like(digits)
    for place, digit in enumerate(HALF_PI_DIGITS):
        products[place:] += digit * digits[: len(digits) - place]
    terms = np.ldexp(sign * products * kept, (scale - 7 - 8 * places).astype(np.int32)).astype(np.float32)
    head = sequential_sum(terms[::-1], axis=0)
    return n, head, sequential_sum(np.where(places == _first_nonzero(digits), terms - head, terms), axis=0)


def _nearest_quadrant(columns: Ints, scale: Ints, mended: bool) -> tuple[Ints, Ints, Ints]:
    """A whole number near the columns' sum, and the sign and digits of the difference.

    At scale 0 newlib 3.3 tests a bit that is never set and always rounds down. The polynomials then get up to twice
    the angle that they were made for, and are off by thousands of ULP. The first such angle is 32768.
    """
    digits = _carry(columns)
    fraction_bits = 8 - scale
    halves = (digits[0] << 8 | digits[1]) >> (fraction_bits - 1)
    rounds_up = halves & 1 & (mended | (scale != 0))
    n, sign = (halves >> 1) + rounds_up, 1 - 2 * rounds_up
    digits[1] -= n << fraction_bits
    return n, sign, _carry(sign * digits)


def _carry(columns: Ints) -> Ints:
    """The same number with every place but the first in 0..255."""
    digits = columns.copy()
    for place in range(len(digits) - 1, 0, -1):
        digits[place - 1] += digits[place] >> 8
        digits[place] &= 0xFF
    return digits


def _first_nonzero(digits: Ints) -> Ints:
    return np.asarray(np.argmax(digits != 0, axis=0))
