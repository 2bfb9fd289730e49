"""The 8-bit softmax in TensorFlow Lite and CMSIS-NN, on gemmlowp's fixed-point exponential."""

from dataclasses import dataclass
from enum import Enum
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from micro_kernels.primitives.arrays import Array, Ints
from micro_kernels.primitives.cpu import HOST, Cpu
from micro_kernels.primitives.fixed_point import (
    INT32_MAX,
    rounding_shift_right,
    saturating_rounding_doubling_high_mul,
    widen,
)
from micro_kernels.primitives.fixed_point_math import exp_on_negative_values, reciprocal
from micro_kernels.primitives.requantize import Multiplier, Rounding, quantize_multiplier
from micro_kernels.primitives.rows import integer_row_sum, row_max
from micro_kernels.status import OutsideModelError, Status, UndefinedBehaviourError

EXPONENT_INTEGER_BITS = 5
SUM_INTEGER_BITS = 12

LONG_SHIFT_SUM = 512
"""From this sum of exponentials on, the last shift toward an 8-bit output is by more than 31 bits."""


class LongShift(Enum):
    """The behaviour of a rounding right shift by 32 or more, which C leaves undefined."""

    ABORTS = "aborts"
    MASK_IN_32_BITS = "32-bit mask"
    """CMSIS-NN's ``arm_nn_divide_by_power_of_two``."""
    MASK_IN_64_BITS = "64-bit mask"
    """gemmlowp's ``RoundingDivideByPOT``."""


@dataclass(frozen=True, eq=False)
class Exponential:
    """A table of ``exp(beta * scale * difference)`` for the 256 possible differences from a row's maximum.

    ``input_multiplier`` rescales a difference to Q5.26. Below ``diff_min`` that might overflow, and the result is 0.
    The tables are indexed by the distance, which is the negated difference.
    """

    input_multiplier: Multiplier
    diff_min: int

    @cached_property
    def exponents(self) -> Ints:
        """Q5.26."""
        return self.input_multiplier(np.maximum(-np.arange(256), self.diff_min))

    @cached_property
    def values(self) -> Ints:
        """Q0.31."""
        counted = -np.arange(256) >= self.diff_min
        return widen(exp_on_negative_values(self.exponents, EXPONENT_INTEGER_BITS) * counted)

    @cached_property
    def terms(self) -> Ints:
        """Rounded to Q12.19."""
        return rounding_shift_right(self.values, SUM_INTEGER_BITS)

    def total(self, distances: Array) -> Ints:
        """The sum of each row's `terms`."""
        return integer_row_sum(self.terms.take(distances))


@dataclass(frozen=True)
class FixedPointSoftmaxParams:
    exponential: Exponential
    long_shift: LongShift = LongShift.ABORTS


class FixedPointStages(NamedTuple):
    """The softmax's intermediate arrays, in order. A per-row value has a last axis of size 1."""

    maximum: Array
    distances: Array
    exponents: Ints
    """Q5.26."""
    exponentials: Ints
    """Q0.31."""
    total: Ints
    """Q12.19."""
    reciprocal: Ints
    """Q0.31, of the total brought into [1, 2)."""
    products: Ints
    """Q0.31."""
    right_shift: Ints
    output: Ints


def input_radius(integer_bits: int, exponent: Ints) -> int:
    """A magnitude that a multiplier of this exponent keeps within ``integer_bits`` (``CalculateInputRadius``)."""
    return ((1 << integer_bits) - 1) << (31 - integer_bits) >> int(exponent)


def exponential_of(beta_times_scale: float, rounding: Rounding) -> Exponential:
    """``PreprocessSoftmaxScaling``. The multiplier is capped just below what the rounding can shift by."""
    real = min(beta_times_scale * 2 ** (31 - EXPONENT_INTEGER_BITS), 2**rounding.largest_exponent - 1)
    if not real > 1:
        raise UndefinedBehaviourError(
            f"the kernel aborts: beta * input scale must exceed 2**-26, not {beta_times_scale:g}"
        )
    multiplier = quantize_multiplier(real, rounding)
    return Exponential(multiplier, -input_radius(EXPONENT_INTEGER_BITS, multiplier.exponent))


def distances_below(maximum: Array, rows: Array) -> Array:
    """``maximum - rows`` as indices. It wraps in the rows' own type, and is right again when read as unsigned."""
    return np.asarray(maximum - rows).view(f"u{rows.itemsize}").astype(np.intp)


def require_no_overflow(total: Ints) -> None:
    if np.any(total > INT32_MAX):
        raise OutsideModelError(f"the exponentials of a row sum to {1 << SUM_INTEGER_BITS} or more, which overflows")


def fixed_point_softmax(params: FixedPointSoftmaxParams, x: Array, output: Array, *, cpu: Cpu = HOST) -> Status:
    """int8 or uint8 to 8 or 16 bits (``reference_ops::Softmax``, ``arm_softmax_s8``). All ties go upward.

    The output type's full range represents [0, 1), whatever the output's scale and zero point are.
    """
    output[...] = fixed_point_stages(params, x, output.dtype, cpu).output
    return Status.OK


def fixed_point_stages(
    params: FixedPointSoftmaxParams, rows: Array, dtype: np.dtype[Any], cpu: Cpu = HOST
) -> FixedPointStages:
    exponential = params.exponential
    maximum = row_max(rows)
    distances = distances_below(maximum, rows)
    exponentials, total = exponential.values.take(distances), exponential.total(distances)
    inverse, right_shift = row_factor(total, dtype)
    products, output = probabilities(exponentials, inverse, right_shift, dtype)

    if np.any(is_long := right_shift > 31):
        counted = -distances >= exponential.diff_min
        steps = _shift_too_far(products, right_shift, params.long_shift, cpu)
        output = np.where(is_long & counted, _codes(steps, dtype), output)
    require_no_overflow(total)

    exponents = exponential.exponents.take(distances)
    return FixedPointStages(maximum, distances, exponents, exponentials, total, inverse, products, right_shift, output)


def row_factor(total: Ints, dtype: np.dtype[Any]) -> tuple[Ints, Ints]:
    """The reciprocal of a row's total, and the right shift that takes a product with it to steps of ``dtype``."""
    inverse, bits_over_one = reciprocal(np.minimum(total, INT32_MAX), SUM_INTEGER_BITS)
    return inverse, bits_over_one + (31 - 8 * dtype.itemsize)


def probabilities(exponentials: Ints, inverse: Ints, right_shift: Ints, dtype: np.dtype[Any]) -> tuple[Ints, Ints]:
    """The products with a `row_factor`, before its shift and as codes."""
    products = saturating_rounding_doubling_high_mul(inverse, exponentials)
    return products, _codes(rounding_shift_right(products, right_shift), dtype)


def _codes(steps: Ints, dtype: np.dtype[Any]) -> Ints:
    limits = np.iinfo(dtype)
    return np.minimum(steps + limits.min, limits.max)


def _shift_too_far(x: Ints, shift: Ints, rule: LongShift, cpu: Cpu) -> Ints:
    """The CPU takes the shift modulo 32, or shifts all bits out. A mask that becomes all ones always rounds up."""
    if rule is LongShift.ABORTS:
        raise UndefinedBehaviourError(
            f"the exponentials of a row sum to {LONG_SHIFT_SUM} or more, and the kernel aborts"
        )
    if not cpu.masks_shifts:
        return np.ones_like(x)
    return rounding_shift_right(x, shift % 32) if rule is LongShift.MASK_IN_32_BITS else (x >> shift % 32) + 1
