"""MindSpore Lite's nnacl: ``common_func.c``, ``fixed_point.c``, ``quantize.c`` and ``softmax_int8.c``.

Its fixed-point set is gemmlowp's, so most kernels here add a check of the domain to a shared primitive. Their operands
are integers or integer arrays that broadcast to the output, which is int32 unless a docstring says otherwise. The
two float conversions have no multiply-add, so FMA does not apply.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from micro_kernels.primitives import fixed_point, fixed_point_math
from micro_kernels.primitives.arrays import Array, Floats, Ints
from micro_kernels.primitives.fixed_point import (
    INT32_MAX,
    INT32_MIN,
    count_leading_zeros,
    round_half_away,
    saturate,
    widen,
    wrap,
)
from micro_kernels.stacks._checks import (
    check_elementwise,
    check_input,
    check_integers,
    check_numbers,
    check_output,
    check_scale,
    require,
)
from micro_kernels.status import Status

__all__ = [
    "count_leading_sign_bits",
    "count_leading_zero_bits",
    "dequantize",
    "exp_on_interval_between_negative_one_quarter_and_0_excl",
    "exp_on_negative_values",
    "max_int8",
    "min_int8",
    "multiply_by_quantized_multiplier",
    "offset",
    "one_over_one_plus_x_for_x_in_0_1",
    "quantize",
    "quantize_multiplier",
    "reciprocal",
    "relu6_fp32",
    "relu_fp32",
    "rescale",
    "rounding_divide_by_pot",
    "rounding_half_sum",
    "saturating_rounding_doubling_high_mul",
    "softmax_int8",
]

_INT8 = (-128, 127)
_INT32 = (INT32_MIN, INT32_MAX)
_BIT = (0, 31)


def _apply(
    formula: Callable[..., Ints],
    output: Array,
    *operands: tuple[ArrayLike, tuple[int, int]],
    dtype: type[np.generic] = np.int32,
) -> Status:
    """Store the formula of the operands, provided that each lies within the limits that come with it."""
    status = check_output(output, None, dtype)
    for value, limits in operands:
        status = status or check_integers(value, output.shape, *limits)
    if status:
        return status
    output[...] = formula(*(widen(value) for value, _ in operands))
    return Status.OK


def offset(shape: Array, dims: Array, output: Array) -> Status:
    """The flat index of ``dims`` in a 4-D tensor (``offset``, ``offset4d``), wrapping in int32.

    Both are int32, with coordinates along the last axis. Given three coordinates, the fourth is 0 (``offsetComm``).
    As upstream, coordinates are not compared with the shape.
    """
    if status := (
        check_input(shape, np.int32, min_rank=1)
        or check_input(dims, np.int32, min_rank=1)
        or require(shape.shape[-1] == 4 and dims.shape[-1] in (3, 4))
        or check_output(output, dims.shape[:-1], np.int32)
        or check_numbers(shape[..., 0], output.shape)
    ):
        return status
    index = widen(dims[..., 0])
    for axis in (1, 2, 3):
        index = wrap(index * shape[..., axis] + (dims[..., axis] if axis < dims.shape[-1] else 0))
    output[...] = index
    return Status.OK


def min_int8(a: ArrayLike, b: ArrayLike, output: Array) -> Status:
    """The smaller of two values, as int8 (``MinInt8``)."""
    return _apply(np.minimum, output, (a, _INT8), (b, _INT8), dtype=np.int8)


def max_int8(a: ArrayLike, b: ArrayLike, output: Array) -> Status:
    """The larger of two values, as int8 (``MaxInt8``)."""
    return _apply(np.maximum, output, (a, _INT8), (b, _INT8), dtype=np.int8)


@np.errstate(invalid="ignore")
def _clamp_in_place(data: Floats, dst: Floats, ceiling: float) -> Status:
    if status := check_output(data, None, np.float32) or check_elementwise(data, dst):
        return status
    data[data < 0] = 0
    data[data > ceiling] = ceiling
    return Status.OK


def relu_fp32(data: Floats, dst: Floats) -> Status:
    """Replace negative values by 0; -0 and NaN are unchanged (``ReluFp32``, built without NEON).

    Upstream bug, kept: the result overwrites ``data``, and ``dst`` is never written. Not kept: given no items, upstream
    rewrites the four floats in front of the buffer.
    """
    return _clamp_in_place(data, dst, np.inf)


def relu6_fp32(data: Floats, dst: Floats) -> Status:
    """``relu_fp32`` with a ceiling of 6 (``Relu6Fp32``). Upstream bug, kept: it writes ``data``, never ``dst``."""
    return _clamp_in_place(data, dst, 6)


def saturating_rounding_doubling_high_mul(a: ArrayLike, b: ArrayLike, output: Array) -> Status:
    """The product in Q0.31, or in Q0.15 for an int16 output. Ties go upward and only -1 times -1 saturates."""
    if status := check_output(output, None, np.int16, np.int32):
        return status
    info = np.iinfo(output.dtype)
    return _apply(
        lambda a, b: fixed_point.saturating_rounding_doubling_high_mul(a, b, info.bits),
        output,
        (a, (info.min, info.max)),
        (b, (info.min, info.max)),
        dtype=output.dtype.type,
    )


def rounding_divide_by_pot(exponent: ArrayLike, x: ArrayLike, output: Array) -> Status:
    """``x / 2**exponent`` for exponents 0 to 31, with ties away from zero (``RoundingDivideByPOT``)."""
    return _apply(fixed_point.rounding_divide_by_pot, output, (x, _INT32), (exponent, _BIT))


def rounding_half_sum(a: ArrayLike, b: ArrayLike, output: Array) -> Status:
    """``(a + b) / 2`` without overflow, with ties away from zero (``RoundingHalfSum``)."""
    return _apply(fixed_point_math.rounding_half_sum, output, (a, _INT32), (b, _INT32))


def _scale_up(x: Ints, multiplier: ArrayLike, left_shift: ArrayLike) -> Ints:
    return fixed_point.saturating_rounding_doubling_high_mul(wrap(x << widen(left_shift)), multiplier)


def multiply_by_quantized_multiplier(
    multiplier: ArrayLike, left_shift: ArrayLike, right_shift: ArrayLike, x: ArrayLike, output: Array
) -> Status:
    """``x * 2**left_shift * multiplier * 2**right_shift`` with a Q0.31 multiplier (``MultiplyByQuantizedMultiplier``).

    ``right_shift`` is zero or negative. The left shift wraps, the product takes ties upward, and the right shift takes
    them away from zero.
    """
    return _apply(
        lambda x, multiplier, left, right: fixed_point.rounding_divide_by_pot(_scale_up(x, multiplier, left), -right),
        output,
        (x, _INT32),
        (multiplier, _INT32),
        (left_shift, _BIT),
        (right_shift, (-31, 0)),
    )


def rescale(src_bits: ArrayLike, dst_bits: ArrayLike, x: ArrayLike, output: Array) -> Status:
    """Change the number of integer bits, saturating or with ties away from zero (``Rescale``)."""

    def formula(x: Ints, src: Ints, dst: Ints) -> Ints:
        return fixed_point.rounding_divide_by_pot(saturate(x << np.maximum(src - dst, 0)), np.maximum(dst - src, 0))

    return _apply(formula, output, (x, _INT32), (src_bits, _BIT), (dst_bits, _BIT))


def count_leading_zero_bits(x: ArrayLike, output: Array) -> Status:
    """Leading zeros of an unsigned 32-bit word; 32 for 0 (``CountLeadingZeroBits``)."""
    return _apply(count_leading_zeros, output, (x, (0, 2**32 - 1)))


def count_leading_sign_bits(x: ArrayLike, output: Array) -> Status:
    """How many bits after the sign bit repeat it (``CountLeadingSignBits``).

    Upstream bug, kept: it counts on the magnitude, and so is one short at -1, -2, -4 and so on; -1 gives 30.
    """
    return _apply(lambda x: np.maximum(count_leading_zeros(np.abs(x)) - 1, 0), output, (x, _INT32))


def one_over_one_plus_x_for_x_in_0_1(a: ArrayLike, output: Array) -> Status:
    """``1 / (1 + a)`` for a >= 0, Q0.31 to Q0.31."""
    return _apply(fixed_point_math.one_over_one_plus_x_for_x_in_0_1, output, (a, (0, INT32_MAX)))


def exp_on_interval_between_negative_one_quarter_and_0_excl(a: ArrayLike, output: Array) -> Status:
    """``exp(a)`` from -1/4 to 0, Q0.31 to Q0.31. At 0 itself it is a little short of 1."""
    return _apply(fixed_point_math.exp_on_interval_between_negative_one_quarter_and_0_excl, output, (a, (-(2**29), 0)))


def exp_on_negative_values(integer_bits: ArrayLike, a: ArrayLike, output: Array) -> Status:
    """``exp(a)`` for a <= 0, from 0 to 29 integer bits to Q0.31."""
    return _apply(fixed_point_math.exp_on_negative_values, output, (a, (INT32_MIN, 0)), (integer_bits, (0, 29)))


def reciprocal(x_digits: ArrayLike, x: ArrayLike, scale: Array, shift: Array) -> Status:
    """``1 / x = scale / 2**shift`` for x > 0 with ``x_digits`` integer bits; Q0.31 scale (``ComputerReciproal``)."""
    if status := (
        check_output(scale, None, np.int32)
        or check_output(shift, scale.shape, np.int32)
        or check_integers(x, scale.shape, low=1)
        or check_integers(x_digits, scale.shape, *_BIT)
    ):
        return status
    scale[...], shift[...] = fixed_point_math.reciprocal(x, x_digits)
    return Status.OK


@np.errstate(invalid="ignore")
def quantize_multiplier(real: ArrayLike, multiplier: Array, shift: Array) -> Status:
    """``real = multiplier * 2**shift`` with a Q0.31 multiplier, ties away from zero (``QuantizeMultiplier``).

    Unlike TensorFlow Lite's, it does not flush tiny values to 0. NaN gives 0 and an infinity saturates, with shift 0.
    """
    if status := (
        check_output(multiplier, None, np.int32)
        or check_output(shift, multiplier.shape, np.int32)
        or check_numbers(real, multiplier.shape)
    ):
        return status
    real = np.asarray(real, np.float64)
    fraction, exponent = np.frexp(np.where(np.isfinite(real), real, 0))
    mantissa = widen(round_half_away(fraction * 2**31))
    carry = np.abs(mantissa) >> 31
    multiplier[...] = np.select([real == np.inf, real == -np.inf], [INT32_MAX, INT32_MIN], mantissa >> carry)
    shift[...] = exponent + carry
    return Status.OK


def _check_affine(scale: float, zero_point: int, output: Array, x: Array, dtype: type[np.generic]) -> Status:
    return check_output(output, x.shape, dtype) or check_scale(scale, ()) or check_integers(zero_point, ())


@np.errstate(all="ignore")
def quantize(scale: float, zero_point: int, x: Floats, output: Array) -> Status:
    """``x / scale + zero_point`` in float32, rounded with ties away from zero and saturated to int8 (``Quantize``).

    As the zero point is added before the rounding, it decides which way a tie goes. Upstream passes through an int32,
    so NaN and whatever does not fit one are undefined there and refused here.
    """
    if status := check_input(x, np.float32) or _check_affine(scale, zero_point, output, x, np.int8):
        return status
    code = round_half_away(x / np.float32(scale) + np.float32(zero_point))
    if status := require((code >= -(2.0**31)) & (code < 2.0**31)):
        return status
    output[...] = saturate(code, 8)
    return Status.OK


@np.errstate(all="ignore")
def dequantize(scale: float, zero_point: int, q: Array, output: Floats) -> Status:
    """``scale * (q - zero_point)`` from int8, in float32 (``Dequantize``)."""
    if status := check_input(q, np.int8) or _check_affine(scale, zero_point, output, q, np.float32):
        return status
    output[...] = np.float32(scale) * wrap(widen(q) - widen(zero_point)).astype(np.float32)
    return Status.OK


def softmax_int8(multiplier: int, shift_left: int, x: Array, output: Array, *, axis: int = -1) -> Status:
    """Softmax from int8 to int8 with scale 1/256 and zero point -128, along any axis (``SoftmaxInt8``).

    The parameters are ``quantize_multiplier(min(input_scale * 2**26, 2**31 - 1))``. There is no beta.

    Upstream bug, kept as GCC compiles it: nothing cuts off inputs far below the maximum, so from an input scale of 1/8
    their distance to it can wrap. At scale 1/4, [100, -28] gives [0, 0] instead of [127, -128].

    A row whose exponentials add up to 512 or more makes upstream shift by 32 bits, which is undefined. It is refused.
    """
    if status := (
        check_elementwise(x, output, np.int8, min_rank=1)
        or check_integers(axis, (), -x.ndim, x.ndim - 1)
        or require(x.shape[axis] > 0)
        or check_integers(multiplier, (), low=0)
        or check_integers(shift_left, (), *_BIT)
    ):
        return status
    distance = widen(x) - x.max(axis=axis, keepdims=True)
    weights = fixed_point_math.exp_on_negative_values(_scale_up(distance, multiplier, shift_left), 5)
    total = fixed_point.rounding_divide_by_pot(weights, 12).sum(axis=axis, keepdims=True)  # Q12.19
    if status := require(total < 512 << 19):
        return status
    scale, shift = fixed_point_math.reciprocal(total, 12)
    share = fixed_point.saturating_rounding_doubling_high_mul(scale, weights)
    output[...] = saturate(fixed_point.rounding_divide_by_pot(share, shift + 23) - 128, 8)
    return Status.OK
