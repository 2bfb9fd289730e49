"""ADD, SUB, MUL, DIV, SQUARED_DIFFERENCE, MAXIMUM, MINIMUM, FLOOR_DIV, FLOOR_MOD, ADD_N and PRELU.

``zero_if_unknown`` is passed to `output_clamp`.
"""

from dataclasses import replace

import numpy as np

from micro_kernels.operators import arithmetic as plain
from micro_kernels.operators import quantized_arithmetic as quantized
from micro_kernels.primitives.clamp import Clamp
from micro_kernels.primitives.requantize import OutputStage
from micro_kernels.primitives.rescale import UNCHECKED_ROUNDING, InputStage
from micro_rt.model.tensor_types import QUANTIZED_TYPES
from micro_rt.operators import rescaling
from micro_rt.operators.call import Call
from micro_rt.operators.fused_activation import output_clamp
from micro_rt.operators.node import Node
from micro_rt.operators.operands import binary_operands, broadcasts, require_broadcast, require_same_type
from micro_rt.operators.outcomes import modelled_only_if, refused_unless, undefined_unless


def configure_add(
    node: Node,
    *,
    precision: rescaling.Precision = np.float64,
    zero_if_unknown: bool = False,
    clamps_int32: bool = True,
    unchecked: bool = False,
    shifts_powers_of_two: bool = False,
) -> Call:
    """ADD and SUB. ``unchecked`` allows an output multiplier above 1.

    With ``shifts_powers_of_two``, int16 tensors whose scales are powers of two are shifted instead of multiplied.
    """
    a, b, y = binary_operands(node)
    adds, clamp = node.name == "ADD", output_clamp(node, zero_if_unknown=zero_if_unknown)
    if y.type not in QUANTIZED_TYPES:
        params = plain.ArithmeticParams(clamp if clamps_int32 or y.type != "int32" else None)
        return node.call(plain.add if adds else plain.subtract, params, a, b)
    if shifts_powers_of_two and (shifts := _power_of_two_shifts(node)):
        undefined_unless(not (adds and broadcasts(node)), "the kernel for power-of-two scales cannot broadcast")
        shifted = quantized.shifted_add if adds else quantized.shifted_subtract
        return node.call(shifted, quantized.ShiftParams(*shifts, clamp), a, b)
    stages = _input_stages(node, _sum_shift(node), precision)
    multiplier = rescaling.multiplier_below_one(node, sum_multiplier(node, precision), unchecked=unchecked)
    kernel = quantized.quantized_add if adds else quantized.quantized_subtract
    return node.call(kernel, quantized.AddParams(*stages, OutputStage(multiplier, y.zero_point, clamp)), a, b)


def sum_multiplier(node: Node, precision: rescaling.Precision = np.float64) -> float:
    """The real multiplier from the scale in which ADD, SUB and ADD_N sum to that of the output."""
    return float(_common_scale(node, precision) / (precision(node.output.scale) * 2 ** _sum_shift(node)))


def _sum_shift(node: Node) -> int:
    return 15 if node.output.type == "int16" else 20


def _common_scale(node: Node, precision: rescaling.Precision) -> np.floating:
    return precision(2 * max(node.input(0).scale, node.input(1).scale))


def _input_stages(
    node: Node, left_shift: int, precision: rescaling.Precision = np.float64
) -> tuple[InputStage, InputStage]:
    common = _common_scale(node, precision)
    first, second = (
        rescaling.input_stage(node, x, left_shift, float(x.scale / common)) for x in (node.input(0), node.input(1))
    )
    return first, second


def _power_of_two_shifts(node: Node) -> tuple[int, int] | None:
    """The right shifts of both inputs, if the logarithm of every scale is within 0.001 of a whole number."""
    if node.output.type != "int16" or not (node.operator.has_options and node.options["pot_scale_int16"]):
        return None
    first, second, output = (
        rescaling.power_of_two_near(x.scale, node.cpu) for x in (node.input(0), node.input(1), node.output)
    )
    if first is None or second is None or output is None:
        return None
    refused_unless(max(first, second) == output, "a power-of-two output scale must equal the larger input scale")
    modelled_only_if(abs(first - second) < 16, "an input is shifted by 16 bits or more")
    return output - first, output - second


def configure_mul(
    node: Node,
    *,
    precision: rescaling.Precision = np.float64,
    zero_if_unknown: bool = False,
    adds_zero_points: bool = False,
) -> Call:
    a, b, y = binary_operands(node)
    clamp = output_clamp(node, zero_if_unknown=zero_if_unknown)
    if y.type not in QUANTIZED_TYPES:
        return node.call(plain.multiply, plain.ArithmeticParams(clamp), a, b)
    sign = 1 if adds_zero_points else -1
    stage = OutputStage(node.multiplier(precision(a.scale) * b.scale / y.scale), y.zero_point, clamp)
    params = quantized.MulParams(sign * a.zero_point, sign * b.zero_point, stage)
    return node.call(quantized.quantized_multiply, params, a, b)


def configure_div(
    node: Node,
    *,
    precision: rescaling.Precision = np.float64,
    zero_if_unknown: bool = False,
    refuses_zero_in: tuple[str, ...] = (),
    unchecked: bool = False,
) -> Call:
    """``refuses_zero_in`` are the types in which a divisor of zero ends the run with an error.

    ``unchecked`` allows a quotient whose final shift is undefined in C.
    """
    a, b, y = binary_operands(node)
    clamp = output_clamp(node, zero_if_unknown=zero_if_unknown)
    refuses_zero = y.type in refuses_zero_in
    if y.type not in QUANTIZED_TYPES:
        return node.call(plain.divide, plain.ArithmeticParams(clamp, refuses_zero), a, b)
    multiplier = node.multiplier(a.scale / (precision(b.scale) * y.scale))
    if unchecked and rescaling.models_invalid_shifts(node):
        multiplier = replace(multiplier, rounding=UNCHECKED_ROUNDING)
    params = quantized.DivParams(-a.zero_point, -b.zero_point, multiplier, y.zero_point, clamp, refuses_zero)
    return node.call(quantized.quantized_divide, params, a, b)


def configure_squared_difference(node: Node, *, clamps_infinity: bool = False) -> Call:
    a, b, y = binary_operands(node)
    if y.type not in QUANTIZED_TYPES:
        params = plain.ArithmeticParams(Clamp.spanning(y.dtype) if clamps_infinity else None)
        return node.call(plain.squared_difference, params, a, b)
    stage = rescaling.unclamped_stage(node.multiplier(squared_difference_multiplier(node)), y)
    quantized_params = quantized.AddParams(*_input_stages(node, _squared_difference_shift(node)), stage)
    return node.call(quantized.quantized_squared_difference, quantized_params, a, b)


def squared_difference_multiplier(node: Node) -> float:
    return float(_common_scale(node, np.float64) ** 2 / (node.output.scale * 4 ** _squared_difference_shift(node)))


def _squared_difference_shift(node: Node) -> int:
    return 0 if node.output.type == "int16" else 7


def configure_min_max(node: Node, *, first_wins: bool = False) -> Call:
    a, b, _ = binary_operands(node)
    return node.call(plain.maximum if node.name == "MAXIMUM" else plain.minimum, plain.MinMaxParams(first_wins), a, b)


def configure_floor(node: Node, *, refuses_float_zero: bool = True) -> Call:
    """FLOOR_DIV and FLOOR_MOD. Every runtime that takes integers refuses an integer divisor of zero."""
    a, b, y = binary_operands(node)
    params = plain.ArithmeticParams(refuses_zero=refuses_float_zero or y.type != "float32")
    return node.call(plain.floor_divide if node.name == "FLOOR_DIV" else plain.floor_mod, params, a, b)


def configure_add_n(node: Node, *, clamps_infinity: bool = False) -> Call:
    terms, y = node.all_inputs(), node.output
    require_same_type(*terms, y)
    undefined_unless(all(x.size == y.size for x in terms), f"every input must have the size of the output {y}")
    require_broadcast(node, *terms)
    if clamps_infinity:
        return node.call(plain.clamped_add_n, plain.ArithmeticParams(Clamp.spanning(y.dtype)), *terms)
    if y.type not in QUANTIZED_TYPES:
        return node.call(plain.add_n, None, *terms)
    stage = rescaling.unclamped_stage(rescaling.multiplier_below_one(node, sum_multiplier(node)), y)
    params = quantized.AddNParams(rescaling.input_stage(node, terms[0], _sum_shift(node), 0.5), stage)
    return node.call(quantized.quantized_add_n, params, *terms)


def configure_prelu(node: Node, *, precision: rescaling.Precision = np.float64) -> Call:
    x, alpha, y = node.input(0), node.input(1), node.output
    require_same_type(x, y)
    alpha_type = "int8" if x.type == "int16" else x.type
    undefined_unless(alpha.type == alpha_type, f"alpha must be {alpha_type}, not {alpha}")
    require_broadcast(node, x, alpha)
    if y.type not in QUANTIZED_TYPES:
        return node.call(plain.prelu, None, x, alpha)
    positive, negative = (
        rescaling.unclamped_stage(node.multiplier(precision(x.scale) * slope / y.scale), y)
        for slope in (1, alpha.scale)
    )
    params = quantized.PreluParams(-x.zero_point, -alpha.zero_point, positive, negative)
    return node.call(quantized.quantized_prelu, params, x, alpha)
