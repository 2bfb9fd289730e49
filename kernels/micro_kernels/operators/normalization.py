"""LOG_SOFTMAX and L2_NORMALIZATION, along the last axis."""

from dataclasses import dataclass

import numpy as np

from micro_kernels.operators import fixed_point_softmax
from micro_kernels.primitives.arrays import Array, Floats
from micro_kernels.primitives.clamp import Clamp
from micro_kernels.primitives.cpu import HOST, Cpu
from micro_kernels.primitives.dot_products import sequential_matmul
from micro_kernels.primitives.fixed_point import INT32_MAX, INT32_MIN, rounding_divide_by_pot, widen, wrap
from micro_kernels.primitives.fixed_point_math import inverse_sqrt_multiplier, log_x_for_x_greater_than_or_equal_to_1
from micro_kernels.primitives.requantize import Multiplier, Rounding
from micro_kernels.primitives.rows import float_row_sum, integer_row_sum, row_max
from micro_kernels.status import OutsideModelError, Status


@dataclass(frozen=True, eq=False)
class LogSoftmaxParams:
    """Parameters of a quantized LOG_SOFTMAX. ``reverse_multiplier`` inverts the exponential's input multiplier."""

    exponential: fixed_point_softmax.Exponential
    reverse_multiplier: Multiplier


@dataclass(frozen=True)
class L2NormalizationParams:
    epsilon: float
    """The smallest divisor, as float32."""


@dataclass(frozen=True)
class QuantizedL2NormalizationParams:
    input_zero_point: int
    rounding: Rounding


def log_softmax(x: Floats, output: Floats, *, cpu: Cpu = HOST) -> Status:
    """``(x - max) - logf(sum(expf(x - max)))`` in float32, summed left to right. FMA does not apply."""
    below_max = x - row_max(x)
    output[...] = below_max - cpu.libm.logf(float_row_sum(cpu.libm.expf(below_max)))
    return Status.OK


def quantized_log_softmax(params: LogSoftmaxParams, x: Array, output: Array) -> Status:
    """In Q5.26, then to scale 1/16 with 0 at the type's maximum, ties away from zero (``LogSoftmaxQuantized``).

    A difference that Q5.26 could not hold after the subtraction gives the type's minimum.
    """
    exponential, codes = params.exponential, Clamp.spanning(output.dtype)
    distances = fixed_point_softmax.distances_below(row_max(x), x)
    total = exponential.total(distances)
    fixed_point_softmax.require_no_overflow(total)
    log_total = log_x_for_x_greater_than_or_equal_to_1(
        total, fixed_point_softmax.SUM_INTEGER_BITS, fixed_point_softmax.EXPONENT_INTEGER_BITS
    )
    too_low = np.maximum(exponential.diff_min - 1, params.reverse_multiplier(wrap(log_total + INT32_MIN)))
    steps = rounding_divide_by_pot(wrap(exponential.exponents.take(distances) - log_total), 22)
    output[...] = np.where(-distances > too_low, codes(steps + int(codes.high)), codes.low)
    return Status.OK


def l2_norms(x: Floats, cpu: Cpu = HOST) -> Floats:
    """The square root of each row's sum of squares, summed left to right. FMA applies to each square."""
    if not cpu.contracts:
        return cpu.libm.sqrtf(float_row_sum(x * x))
    return cpu.libm.sqrtf(sequential_matmul(x[..., np.newaxis, :], x[..., np.newaxis], cpu)[..., 0])


def l2_normalization(params: L2NormalizationParams, x: Floats, output: Floats, *, cpu: Cpu = HOST) -> Status:
    """``x / max(norm, epsilon)``. FMA applies as in `l2_norms`."""
    output[...] = x / np.maximum(l2_norms(x, cpu), np.float32(params.epsilon))
    return Status.OK


def quantized_l2_normalization(params: QuantizedL2NormalizationParams, x: Array, output: Array) -> Status:
    """To scale 1/128, centred in the type's range, by a fixed-point inverse square root. Zero rows stay zero.

    For int8 the factor of 128 is folded into the multiplier. For uint8 it scales the input, which keeps more bits.
    """
    steps = widen(x) - params.input_zero_point
    squares = integer_row_sum(steps * steps)
    if np.any(squares > INT32_MAX):
        raise OutsideModelError("the sum of a row's squares overflows 32 bits")
    inverse = Multiplier.of(*inverse_sqrt_multiplier(squares), params.rounding)
    codes = inverse.times_power_of_two(7)(steps) if x.dtype.kind == "i" else inverse(steps << 7) + 128
    output[...] = Clamp.spanning(output.dtype)(codes)
    return Status.OK
