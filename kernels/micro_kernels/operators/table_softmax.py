"""The int16 softmax in TensorFlow Lite and CMSIS-NN, which interpolates in two tables."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from micro_kernels.primitives import fixed_point
from micro_kernels.primitives.arrays import Array, Ints
from micro_kernels.primitives.cpu import Cpu
from micro_kernels.primitives.lookup_tables import Encoding, interpolate, segment_table
from micro_kernels.primitives.requantize import Multiplier
from micro_kernels.primitives.rows import integer_row_sum, row_max
from micro_kernels.status import OutsideModelError, Status

EXPONENT_STEP = 10 / 65535
"""The int16 range covers the exponents from -10 to 0."""

_TOP = 2**15 - 1


@dataclass(frozen=True, eq=False)
class TableSoftmaxParams:
    """Parameters of the int16 softmax. ``input_multiplier`` rescales a difference to units of `EXPONENT_STEP`."""

    input_multiplier: Multiplier
    exp_lut: Ints
    one_over_one_plus_x_lut: Ints
    saturates: bool = True
    """Whether the normalised sum and the result saturate to int16. Otherwise they wrap."""


class TableStages(NamedTuple):
    """The softmax's intermediate arrays, in order. A per-row value has a last axis of size 1."""

    maximum: Array
    differences: Ints
    exponents: Ints
    """Quantized, with 32767 for 0."""
    exponentials: Ints
    """Q0.15."""
    total: Ints
    normalised_total: Ints
    """The total brought into [1, 2), quantized with -32768 for 1."""
    reciprocal: Ints
    """Q0.15."""
    right_shift: Ints
    output: Ints


@lru_cache(maxsize=16)
def softmax_tables(dtype: np.dtype[Any], cpu: Cpu) -> tuple[Ints, Ints]:
    """``exp(x)`` on [-10, 0] and ``1 / (1 + x)`` on [0, 1] in Q0.15, computed in float32 or in float64."""
    precision = dtype.type
    exp = cpu.libm.expf if precision is np.float32 else cpu.libm.exp
    result = Encoding(precision(2) / 65535, 0)
    return (
        segment_table(exp, Encoding(precision(10) / 65535, _TOP), result, cpu),
        segment_table(lambda x: 1 / (1 + x), Encoding(precision(1) / 65535, -_TOP - 1), result, cpu),
    )


def table_softmax(params: TableSoftmaxParams, x: Array, output: Array) -> Status:
    """int16 to Q0.15 (``reference_ops::SoftmaxInt16``, ``arm_softmax_s16``). After the multiplier, ties go upward."""
    output[...] = table_stages(params, x).output
    return Status.OK


def table_stages(params: TableSoftmaxParams, rows: Array) -> TableStages:
    narrow = fixed_point.saturate if params.saturates else fixed_point.wrap
    maximum = row_max(rows)
    differences = fixed_point.widen(rows) - maximum
    exponents = fixed_point.saturate(fixed_point.wrap(params.input_multiplier(differences) + _TOP), 16)
    exponentials = interpolate(params.exp_lut, exponents)
    total = integer_row_sum(exponentials)
    if np.any(total > fixed_point.INT32_MAX):
        raise OutsideModelError("the exponentials of a row sum to 65536 or more, which overflows")

    zeros = fixed_point.count_leading_zeros(total)
    normalised = narrow(fixed_point.rounding_shift_right(total << (zeros - 1), 14) - (3 << 15), 16)
    inverse = interpolate(params.one_over_one_plus_x_lut, normalised)
    right_shift = 31 - zeros
    output = narrow(fixed_point.rounding_shift_right(exponentials * inverse, right_shift), 16)
    return TableStages(maximum, differences, exponents, exponentials, total, normalised, inverse, right_shift, output)
