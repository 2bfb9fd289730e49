"""The integer primitives. Arguments broadcast, and results are int64 arrays whatever their C type."""

from numpy.typing import ArrayLike

from micro_kernels.api.arguments import integer, integers, require_broadcast, signed
from micro_kernels.primitives import fixed_point, fixed_point_math
from micro_kernels.primitives.arrays import Ints
from micro_kernels.primitives.fixed_point import INT32_MAX, INT32_MIN


def wrap(x: ArrayLike, bits: int = 32) -> Ints:
    """The low ``bits`` bits as a signed number: a C cast."""
    return fixed_point.wrap(signed("x", x, 64), integer("bits", bits, 1, 64))


def saturate(x: ArrayLike, bits: int = 32) -> Ints:
    """The nearest signed number of ``bits`` bits (Arm's SSAT)."""
    return fixed_point.saturate(signed("x", x, 64), integer("bits", bits, 1, 64))


def count_leading_zeros(x: ArrayLike) -> Ints:
    """Leading zeros of a signed or unsigned 32-bit word; 32 for zero (Arm's CLZ)."""
    return fixed_point.widen(fixed_point.count_leading_zeros(integers("x", x, INT32_MIN, 2**32 - 1)))


def saturating_rounding_doubling_high_mul(a: ArrayLike, b: ArrayLike, bits: int = 32) -> Ints:
    """``a * b / 2**(bits - 1)`` with ties upward (Arm's VQRDMULH). Only the lowest value times itself saturates."""
    bits = integer("bits", bits, 2, 32)
    a, b = signed("a", a, bits), signed("b", b, bits)
    require_broadcast(a=a, b=b)
    return fixed_point.saturating_rounding_doubling_high_mul(a, b, bits)


def rounding_divide_by_pot(x: ArrayLike, exponent: ArrayLike) -> Ints:
    """An int32 over ``2**exponent``, with ties away from zero (gemmlowp's ``RoundingDivideByPOT``)."""
    x, exponent = signed("x", x), integers("exponent", exponent, 0, 31)
    require_broadcast(x=x, exponent=exponent)
    return fixed_point.rounding_divide_by_pot(x, exponent)


def rounding_shift_right(x: ArrayLike, exponent: ArrayLike) -> Ints:
    """``x / 2**exponent`` with ties upward (Arm's VRSHR). ``x`` may be as large as a product of two int32."""
    x, exponent = integers("x", x, -(2**62), 2**62), integers("exponent", exponent, 0, 62)
    require_broadcast(x=x, exponent=exponent)
    return fixed_point.rounding_shift_right(x, exponent)


def saturating_rounding_multiply_by_pot(x: ArrayLike, exponent: int) -> Ints:
    """An int32 times ``2**exponent``: saturating when it grows, with ties away from zero when it shrinks."""
    return fixed_point.saturating_rounding_multiply_by_pot(signed("x", x), integer("exponent", exponent, -31, 31))


def exp_on_negative_values(x: ArrayLike, integer_bits: int) -> Ints:
    """gemmlowp's ``exp(x)`` in Q0.31, for an int32 ``x <= 0`` that has ``31 - integer_bits`` fraction bits."""
    x, integer_bits = integers("x", x, INT32_MIN, 0), integer("integer_bits", integer_bits, 0, 29)
    return fixed_point_math.exp_on_negative_values(x, integer_bits)


def one_over_one_plus_x_for_x_in_0_1(x: ArrayLike) -> Ints:
    """gemmlowp's ``1 / (1 + x)``, from Q0.31 to Q0.31. It saturates near 0."""
    return fixed_point_math.one_over_one_plus_x_for_x_in_0_1(integers("x", x, 0, INT32_MAX))
