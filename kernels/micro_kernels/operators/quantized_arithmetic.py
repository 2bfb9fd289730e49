"""Element-wise arithmetic on quantized tensors. Inputs broadcast, and all intermediate values wrap in 32 bits."""

from dataclasses import dataclass, replace

import numpy as np

from micro_kernels.primitives.arrays import Array, Ints
from micro_kernels.primitives.broadcasting import aligned
from micro_kernels.primitives.clamp import Clamp
from micro_kernels.primitives.fixed_point import count_leading_zeros, rounding_divide_by_pot, widen, wrap
from micro_kernels.primitives.fixed_point_math import reciprocal
from micro_kernels.primitives.pair_tables import tabulated
from micro_kernels.primitives.requantize import Multiplier, OutputStage
from micro_kernels.primitives.rescale import UNCHECKED_ROUNDING, InputStage
from micro_kernels.status import Status, UndefinedBehaviourError


@dataclass(frozen=True)
class AddParams:
    """Parameters of ADD, SUB and SQUARED_DIFFERENCE. The input stages bring both inputs to one scale."""

    input1: InputStage
    input2: InputStage
    output_stage: OutputStage


@dataclass(frozen=True)
class AddNParams:
    input_stage: InputStage
    output_stage: OutputStage


@dataclass(frozen=True)
class ShiftParams:
    """Parameters of int16 ADD and SUB where all scales are powers of two."""

    input1_right_shift: int
    input2_right_shift: int
    clamp: Clamp


@dataclass(frozen=True)
class MulParams:
    input1_offset: int
    input2_offset: int
    output_stage: OutputStage


@dataclass(frozen=True)
class DivParams:
    """Parameters of a quantized DIV. With ``refuses_zero``, a divisor at its zero point fails a check."""

    input1_offset: int
    input2_offset: int
    multiplier: Multiplier
    output_offset: int
    clamp: Clamp
    refuses_zero: bool = False


@dataclass(frozen=True)
class PreluParams:
    input_offset: int
    alpha_offset: int
    positive_stage: OutputStage
    negative_stage: OutputStage


@tabulated
def quantized_add(params: AddParams, a: Array, b: Array, output: Array) -> Status:
    """``output_stage(input1(a) + input2(b))``. No input multiplier is above 1/2, so the sum cannot overflow."""
    a, b = aligned(output, a, b)
    params.output_stage.write(params.input1(a) + params.input2(b), output)
    return Status.OK


@tabulated
def quantized_subtract(params: AddParams, a: Array, b: Array, output: Array) -> Status:
    a, b = aligned(output, a, b)
    params.output_stage.write(params.input1(a) - params.input2(b), output)
    return Status.OK


@tabulated
def quantized_squared_difference(params: AddParams, a: Array, b: Array, output: Array) -> Status:
    a, b = aligned(output, a, b)
    params.output_stage.write(wrap(np.square(params.input1(a) - params.input2(b))), output)
    return Status.OK


def quantized_add_n(params: AddNParams, *arrays: Array) -> Status:
    """All arrays but the last are summed into it. Upstream bug, kept: the sum starts from quantized 0, not real 0."""
    *terms, output = arrays
    start = params.input_stage(np.zeros(1, output.dtype))
    params.output_stage.write(wrap(sum(map(params.input_stage, aligned(output, *terms)), start)), output)
    return Status.OK


def shifted_add(params: ShiftParams, a: Array, b: Array, output: Array) -> Status:
    """Each input is shifted to the output's scale first, with ties away from zero."""
    output[...] = params.clamp(np.add(*_shifted(params, *aligned(output, a, b))))
    return Status.OK


def shifted_subtract(params: ShiftParams, a: Array, b: Array, output: Array) -> Status:
    output[...] = params.clamp(np.subtract(*_shifted(params, *aligned(output, a, b))))
    return Status.OK


def _shifted(params: ShiftParams, a: Array, b: Array) -> tuple[Ints, Ints]:
    return rounding_divide_by_pot(a, params.input1_right_shift), rounding_divide_by_pot(b, params.input2_right_shift)


@tabulated
def quantized_multiply(params: MulParams, a: Array, b: Array, output: Array) -> Status:
    """``output_stage((a + input1_offset) * (b + input2_offset))``."""
    a, b = aligned(output, a, b)
    product = np.add(a, params.input1_offset, dtype=np.int32) * np.add(b, params.input2_offset, dtype=np.int32)
    params.output_stage.write(widen(product), output)
    return Status.OK


@tabulated
def quantized_prelu(params: PreluParams, x: Array, alpha: Array, output: Array) -> Status:
    """Values from 0 up go through one stage, and the others, times alpha, through the other."""
    x, alpha = aligned(output, x, alpha)
    value, slope = widen(x) + params.input_offset, widen(alpha) + params.alpha_offset
    output[...] = np.where(value >= 0, params.positive_stage(value), params.negative_stage(wrap(value * slope)))
    return Status.OK


def quantized_divide(params: DivParams, a: Array, b: Array, output: Array) -> Status:
    """The dividend, shifted up as far as it goes, times the divisor's reciprocal (TFLite's ``DivElementwise``).

    The multiplier then undoes both shifts. That is undefined unless it shifts right by 0 to 31 bits, or its rounding
    is the unchecked one.
    """
    if params.refuses_zero and (b == -params.input2_offset).any():
        return Status.FAILED_CHECK_CONDITION
    quotient, multiplier = unscaled_quotient(params, *aligned(output, a, b))
    if multiplier.rounding is not UNCHECKED_ROUNDING and not shifts_are_defined(multiplier):
        raise UndefinedBehaviourError("a quotient needs a right shift outside 0 to 31 bits")
    output[...] = OutputStage(multiplier, params.output_offset, params.clamp)(quotient)
    return Status.OK


def unscaled_quotient(params: DivParams, a: Array, b: Array) -> tuple[Ints, Multiplier]:
    """``a / b`` with as many fraction bits as fit, and the multiplier, one per element, to the output's scale."""
    divisor = widen(b) + params.input2_offset
    if not divisor.all():
        raise UndefinedBehaviourError("division by zero: a divisor equals its zero point")
    dividend = (widen(a) + params.input1_offset) * np.sign(divisor)
    inverse, inverse_shift = reciprocal(np.abs(divisor), 31)
    headroom = count_leading_zeros(dividend ^ (dividend >> 63)) - 1
    multiplier = params.multiplier
    if np.any(headroom > multiplier.rounding.largest_exponent):
        raise UndefinedBehaviourError("a dividend of 0 or -1 needs a left shift that this rounding mode cannot apply")
    quotient = replace(multiplier, mantissa=inverse, exponent=np.zeros((), np.int64))(dividend << headroom)
    return quotient, replace(multiplier, exponent=multiplier.exponent - inverse_shift - headroom)


def shifts_are_defined(multiplier: Multiplier) -> bool:
    return bool(np.all((multiplier.exponent >= -31) & (multiplier.exponent <= 0)))
