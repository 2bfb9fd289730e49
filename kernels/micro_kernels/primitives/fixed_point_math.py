"""Elementary functions in 32-bit fixed point, bit for bit those of gemmlowp and TensorFlow Lite.

Qi.f is a signed number with i integer bits and f = 31 - i fraction bits, held as its raw integer. The product of a Qi
and a Qj number is a Q(i+j) number. Q0.31 cannot hold 1, so ``INT32_MAX`` stands for it. Products round ties upward and
right shifts round them away from zero. Outside the domain that a function names, its result means nothing.
"""

import numpy as np
from numpy.typing import ArrayLike

from micro_kernels.primitives import fixed_point
from micro_kernels.primitives.arrays import Ints
from micro_kernels.primitives.fixed_point import saturating_rounding_doubling_high_mul as _mul
from micro_kernels.primitives.fixed_point import saturating_rounding_multiply_by_pot as _shift

# Q0.31
_ONE_THIRD = 715827883
_SQRT_HALF = 1518500250
_FOURTH_ROOT_OF_HALF = 1805811301
_LN_2 = 1488522236
_EXP_MINUS_ONE_EIGHTH = 1895147668
_EXP_MINUS_POWER_OF_TWO = {-2: 1672461947, -1: 1302514674, 0: 790015084, 1: 290630308, 2: 39332535, 3: 720401, 4: 242}

# Q2.29: 48/17 - 32/17 d is the straight line nearest to 1/d on [1/2, 1].
_RECIPROCAL_INTERCEPT = 1515870810
_RECIPROCAL_SLOPE = -1010580540


def rounding_half_sum(a: ArrayLike, b: ArrayLike) -> Ints:
    """``(a + b) / 2`` with ties away from zero. The sum cannot overflow (gemmlowp's ``RoundingHalfSum``)."""
    return fixed_point.rounding_divide_by_pot(fixed_point.widen(a) + fixed_point.widen(b), 1)


def exp_on_interval_between_negative_one_quarter_and_0_excl(a: ArrayLike) -> Ints:
    """``exp(a)`` for -1/4 <= a < 0, Q0.31 to Q0.31: Taylor's series of degree 4 around -1/8."""
    x = fixed_point.widen(a) + (1 << 28)
    square = _mul(x, x)
    third_and_fourth = _mul(_mul(square, x) + fixed_point.rounding_divide_by_pot(_mul(square, square), 2), _ONE_THIRD)
    expm1 = x + fixed_point.rounding_divide_by_pot(square + third_and_fourth, 1)
    return _EXP_MINUS_ONE_EIGHTH + _mul(_EXP_MINUS_ONE_EIGHTH, expm1)


def exp_on_negative_values(a: ArrayLike, integer_bits: ArrayLike) -> Ints:
    """``exp(a)`` for a <= 0, from 0 to 29 integer bits to Q0.31. Below -32 it is 0.

    ``a`` is a remainder in [-1/4, 0) less a whole number of quarters, and each bit of that number costs one product.
    """
    a, integer_bits = fixed_point.widen(a), fixed_point.widen(integer_bits)
    fraction_bits = 31 - integer_bits
    rest = a | -(1 << (fraction_bits - 2))
    quarters = (rest - a) & fixed_point.INT32_MAX
    y = exp_on_interval_between_negative_one_quarter_and_0_excl(rest << integer_bits)
    for power, factor in _EXP_MINUS_POWER_OF_TWO.items():
        y = np.where(quarters & (1 << (fraction_bits + power)), _mul(y, factor), y)
    return np.where(a == 0, fixed_point.INT32_MAX, np.where(a < -32 << fraction_bits, 0, y))


def _two_over_one_plus_x(a: ArrayLike) -> Ints:
    """``2 / (1 + a)`` for 0 <= a <= 1, Q0.31 to Q2.29, by three Newton-Raphson iterations."""
    divisor = rounding_half_sum(a, fixed_point.INT32_MAX)
    y = _RECIPROCAL_INTERCEPT + _mul(divisor, _RECIPROCAL_SLOPE)
    for _ in range(3):
        shortfall = (1 << 29) - _mul(divisor, y)
        y = y + _shift(_mul(y, shortfall), 2)
    return y


def one_over_one_plus_x_for_x_in_0_1(a: ArrayLike) -> Ints:
    """``1 / (1 + a)``, Q0.31 to Q0.31. It saturates near a = 0."""
    return _shift(_two_over_one_plus_x(a), 1)


def one_minus_x_over_one_plus_x_for_x_in_0_1(a: ArrayLike) -> Ints:
    """``(1 - a) / (1 + a)``, Q0.31 to Q0.31. It saturates near a = 0."""
    return _shift(_two_over_one_plus_x(a) - (1 << 29), 2)


def logistic(a: ArrayLike, integer_bits: int) -> Ints:
    """``1 / (1 + exp(-a))`` in Q0.31. It is exactly 1/2 at 0, and ``INT32_MAX - logistic(-a)`` below."""
    a = fixed_point.widen(a)
    upper_half = one_over_one_plus_x_for_x_in_0_1(exp_on_negative_values(-np.abs(a), integer_bits))
    return np.select([a > 0, a < 0], [upper_half, fixed_point.INT32_MAX - upper_half], 1 << 30)


def tanh(a: ArrayLike, integer_bits: int) -> Ints:
    """``tanh(a)`` in Q0.31, exactly odd."""
    a = fixed_point.widen(a)
    exp_of_double = exp_on_negative_values(-np.abs(a), integer_bits + 1)  # one more integer bit doubles the value
    return fixed_point.widen(np.sign(a) * one_minus_x_over_one_plus_x_for_x_in_0_1(exp_of_double))


def reciprocal(x: ArrayLike, integer_bits: ArrayLike) -> tuple[Ints, Ints]:
    """``(scale, shift)`` with ``1 / x = scale / 2**shift`` for x > 0; ``scale`` is Q0.31 (``GetReciprocal``)."""
    zeros = fixed_point.count_leading_zeros(x)
    fraction = fixed_point.wrap((fixed_point.widen(x) << zeros) - (1 << 31))
    return one_over_one_plus_x_for_x_in_0_1(fraction), fixed_point.widen(integer_bits) - zeros


def inverse_sqrt_multiplier(x: ArrayLike) -> tuple[Ints, Ints]:
    """``(mantissa, exponent)`` with ``1 / sqrt(x) = mantissa * 2**exponent`` for an integer x >= 0.

    The mantissa is Q0.31 and is not normalised; the exponent is never positive. 0 counts as 1. This is
    ``GetInvSqrtQuantizedMultiplierExp`` with ``reverse_shift = -1``.
    """
    x = fixed_point.widen(x)
    pairs = (fixed_point.count_leading_zeros(np.maximum(x, 2)) - 3) >> 1  # x * 4**pairs lies in [2**27, 2**29)
    normalised = (np.maximum(x, 2) << (2 * pairs + 2)) >> 2
    half = fixed_point.rounding_divide_by_pot(normalised >> 1, 1)
    y = np.full(x.shape, 1 << 28, np.int64)  # Q3.28, as is half
    for _ in range(5):
        cube = _shift(_mul(_mul(y, y), y), 6)
        y = _shift(_mul(3 << 27, y) - _mul(half, cube), 3)
    exponent = pairs - 11
    mantissa = _mul(y, _SQRT_HALF) << np.maximum(exponent, 0)
    return np.where(x <= 1, fixed_point.INT32_MAX, mantissa), np.minimum(exponent, 0)


def _log_near_one(r: Ints) -> tuple[Ints, Ints]:
    """Two Q0.31 factors whose product is ``log(r * 2**(1/4))``, for sqrt(1/2) <= r < 1: a rational function."""
    mean = rounding_half_sum(r, _FOURTH_ROOT_OF_HALF)
    distance = 2 * (r - _FOURTH_ROOT_OF_HALF)
    square = _mul(distance, distance)
    # With k = 2**(1/4), the constants are 11k/240, 2/k - k, k/20 and k/4.
    numerator = _mul(distance, r) + _mul(_mul(distance, square), 117049297)
    denominator_less_one = _mul(mean, 1057819769 + distance + _mul(127690142, square)) + _mul(638450708, distance)
    return numerator, one_over_one_plus_x_for_x_in_0_1(denominator_less_one)


def log_x_for_x_greater_than_or_equal_to_1(x: ArrayLike, input_integer_bits: int, output_integer_bits: int) -> Ints:
    """The natural logarithm, between the two formats named. The output's format must have room for it.

    Of the two ways to write x as ``r * 2**(n/2)`` that its leading zeros suggest, the one with the smaller r is taken.
    Upstream bug, kept: the raw inputs 1 and 5, legal only from 29 integer bits, are off by 0.16 and 0.02.
    """
    x = fixed_point.widen(x)
    sum_bits = output_integer_bits + 1
    quarter = _shift(1 << 29, -sum_bits)
    zeros, zeros_when_shrunk = fixed_point.count_leading_zeros(x), fixed_point.count_leading_zeros(_mul(x, _SQRT_HALF))

    r = np.minimum(_shift(_mul(x << (zeros - 1), _SQRT_HALF), 1), fixed_point.saturate(x << (zeros_when_shrunk - 1)))
    power_of_two = np.maximum(
        fixed_point.saturate(_shift(input_integer_bits - zeros, 31 - sum_bits) + quarter),
        fixed_point.saturate(_shift(input_integer_bits - zeros_when_shrunk + 1, 31 - sum_bits) - quarter),
    )
    numerator, inverse_denominator = _log_near_one(r)
    return _shift(_mul(power_of_two, _LN_2) + _mul(_shift(numerator, -sum_bits), inverse_denominator), 1)
