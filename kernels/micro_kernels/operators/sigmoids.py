"""LOGISTIC and TANH: in floating point, on gemmlowp's fixed point for int8, and from one shared table for int16."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import ArrayLike

from micro_kernels.operators.activations import cast_to_int8
from micro_kernels.primitives import fixed_point, fixed_point_math
from micro_kernels.primitives.arrays import Array, Floats, Ints
from micro_kernels.primitives.cpu import HOST, Cpu
from micro_kernels.primitives.floats import first_match, from_bits
from micro_kernels.primitives.lookup_tables import Encoding, all_values, entries_for, map_quantized
from micro_kernels.primitives.requantize import Multiplier
from micro_kernels.status import Status

INT8_INTEGER_BITS = 4

_ROUNDS_TO_ONE = from_bits(0x4184F3CF)
"""About 16.619."""


@dataclass(frozen=True, eq=False)
class Int8SigmoidParams:
    """Parameters of an int8 sigmoid. The input is rescaled to Q4.27, and saturates from ``input_range_radius`` on."""

    input_zero_point: int
    input_multiplier: Multiplier
    input_range_radius: int


@dataclass(frozen=True)
class Int16SigmoidParams:
    """An int16 sigmoid's input scaling: ``x * input_multiplier / 2**input_right_shift`` has scale 2**-12 / 3."""

    input_multiplier: int
    input_right_shift: int = 0

    def rescale(self, x: ArrayLike) -> Ints:
        """With ties upward, wrapping in 32 bits."""
        return (
            fixed_point.wrap(fixed_point.widen(x) * self.input_multiplier + ((1 << self.input_right_shift) >> 1))
            >> self.input_right_shift
        )


Q3_12 = Int16SigmoidParams(3)
"""For an input scale of 2**-12, as the gates of an LSTM have."""


@np.errstate(all="ignore")
def float_logistic(x: Floats, cpu: Cpu = HOST) -> Floats:
    """``1 / (1 + expf(-x))``; but ``expf(x)`` below -9, and 1 above 16.619 (``reference_ops::Logistic``).

    FMA does not apply.
    """
    in_tail = x < -9
    exponential = cpu.libm.expf(np.where(in_tail, x, -x))
    return first_match((x > _ROUNDS_TO_ONE, np.float32(1)), (in_tail, exponential), otherwise=1 / (1 + exponential))


def dequantized_logistic(params: Encoding, x: Array, output: Array, *, cpu: Cpu = HOST) -> Status:
    """onert-micro's int8 ``pal::Logistic``: dequantize, `float_logistic`, quantize with the same scale, no clamp."""
    steps = fixed_point.round_half_away(float_logistic(params.decode(all_values(x.dtype)), cpu) / params.scale)
    output[...] = cast_to_int8(entries_for(steps + np.float32(params.zero_point), x)).reshape(output.shape)
    return Status.OK


def int8_logistic(params: Int8SigmoidParams, x: Ints) -> Ints:
    """To scale 1/256 and zero point -128, with ties upward (``reference_integer_ops::Logistic``)."""
    argument, beyond = _int8_argument(params, x)
    result = first_match(
        (beyond < 0, 0),
        (beyond > 0, fixed_point.INT32_MAX),
        otherwise=fixed_point_math.logistic(argument, INT8_INTEGER_BITS),
    )
    return fixed_point.saturate(fixed_point.rounding_shift_right(result, 23) - 128, 8)


def int8_tanh(params: Int8SigmoidParams, x: Ints) -> Ints:
    """To scale 1/128 and zero point 0, with ties away from zero (``reference_integer_ops::Tanh``)."""
    argument, beyond = _int8_argument(params, x)
    result = np.where(beyond, beyond * fixed_point.INT32_MAX, fixed_point_math.tanh(argument, INT8_INTEGER_BITS))
    return fixed_point.saturate(fixed_point.rounding_divide_by_pot(result, 24), 8)


def _int8_argument(params: Int8SigmoidParams, x: Ints) -> tuple[Ints, Ints]:
    """The input in Q4.27, and -1 or 1 where it is beyond the radius. With a radius of 0, zero counts as below."""
    steps, radius = fixed_point.widen(x) - params.input_zero_point, params.input_range_radius
    return params.input_multiplier(steps), np.select([steps <= -radius, steps >= radius], [-1, 1], 0)


def int16_logistic(params: Int16SigmoidParams, x: ArrayLike) -> Ints:
    """To Q0.15, with ties away from 1/2 (``reference_integer_ops::Logistic``)."""
    argument = params.rescale(x)
    upper_half = fixed_point.rounding_shift_right(_interpolate(np.abs(argument), 9, beyond=0xFFFE), 10)
    return fixed_point.wrap(np.where(argument >= 0, upper_half, (1 << 15) - upper_half), 16)


def int16_tanh(params: Int16SigmoidParams, x: ArrayLike) -> Ints:
    """``2 * logistic(2 * x) - 1`` in Q0.15, with ties away from zero (``reference_integer_ops::Tanh``)."""
    argument = params.rescale(x)
    magnitude = fixed_point.rounding_shift_right(_interpolate(np.abs(argument), 8, beyond=0xFFFF), 8) - (1 << 15)
    return fixed_point.widen(np.where(argument >= 0, magnitude, -magnitude))


def _interpolate(position: Ints, fraction_bits: int, beyond: int) -> Ints:
    """A point between two entries of the table, unrounded: it has ``16 + fraction_bits`` fraction bits."""
    table = _sigmoid_table()
    index, fraction = position >> fraction_bits, position & ((1 << fraction_bits) - 1)
    start, end = table.take(index, mode="clip"), table.take(index + 1, mode="clip")
    return np.where(index < 255, (start << fraction_bits) + fraction * (end - start), beyond << fraction_bits)


@cache
def _sigmoid_table() -> Ints:
    """``sigmoid_table_uint16``: ``logistic(i / 24)`` in Q0.16, raised by half the next segment's midpoint error.

    No entry is near enough to a tie for the last bits of ``exp`` to matter. The last one is the largest uint16.
    """
    curve = 2**16 / (1 + np.exp(-np.arange(511) / 48))
    starts, middles, ends = curve[:-1:2], curve[1::2], curve[2::2]
    return fixed_point.widen(np.append(np.rint(starts + (middles - (starts + ends) / 2) / 2), 0xFFFF))


def logistic(params: Int8SigmoidParams | Int16SigmoidParams, x: Array, output: Array) -> Status:
    if isinstance(params, Int8SigmoidParams):
        map_quantized(lambda codes: int8_logistic(params, codes), x, output)
    else:
        map_quantized(lambda codes: int16_logistic(params, codes), x, output)
    return Status.OK


def tanh(params: Int8SigmoidParams | Int16SigmoidParams, x: Array, output: Array) -> Status:
    if isinstance(params, Int8SigmoidParams):
        map_quantized(lambda codes: int8_tanh(params, codes), x, output)
    else:
        map_quantized(lambda codes: int16_tanh(params, codes), x, output)
    return Status.OK
