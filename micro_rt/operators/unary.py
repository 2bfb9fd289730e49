"""Unary element-wise operators: maths functions, ELU, and everything computed by lookup table."""

from collections.abc import Callable

import numpy as np

from micro_kernels.operators import unary
from micro_kernels.operators.activations import RescaleParams
from micro_kernels.primitives import lookup_tables
from micro_kernels.primitives.arrays import Floats
from micro_kernels.primitives.clamp import Clamp
from micro_kernels.primitives.lookup_tables import Encoding, TableParams
from micro_kernels.primitives.requantize import OutputStage
from micro_rt.model.graph import Tensor
from micro_rt.operators.call import Call
from micro_rt.operators.node import Node
from micro_rt.operators.operands import elementwise_input
from micro_rt.operators.outcomes import modelled_only_if, undefined_unless
from micro_rt.operators.rescaling import Precision


def encoding_of(tensor: Tensor) -> Encoding:
    return Encoding(tensor.scale, tensor.zero_point)


def changes_quantization(node: Node) -> bool:
    return encoding_of(node.input()) != encoding_of(node.output)


def rescale_params(node: Node, real: float, clamp: Clamp | None = None) -> RescaleParams:
    """By default the result is clamped to the output's type."""
    y = node.output
    stage = OutputStage(node.multiplier(real), y.zero_point, clamp or Clamp.spanning(y.dtype))
    return RescaleParams(node.input().zero_point, stage)


def scale_ratio(node: Node, precision: Precision, factor: float = 1) -> float:
    """``input scale * factor / output scale``, each operation rounded to ``precision``."""
    return float(precision(node.input().scale) * precision(factor) / precision(node.output.scale))


def table_params(node: Node, function: Callable[[Floats], Floats], *, clamps_first: bool = True) -> TableParams:
    x, y = node.input(), node.output
    source, target = encoding_of(x), encoding_of(y)
    if x.type == "int16":
        return TableParams(lookup_tables.segment_table(function, source, target, node.cpu))
    return TableParams(lookup_tables.byte_table(function, source, target, x.dtype, node.cpu, clamps_first=clamps_first))


def configure_function(node: Node, *, tabulated: str | None = None, clamps_first: bool = False) -> Call:
    """Floats use the operator's own function; quantized inputs use a table of it, or of the function ``tabulated``."""
    x, function = elementwise_input(node), unary.FUNCTIONS[tabulated or node.name.lower()]
    if x.type == "float32":
        return configure_unquantized(node)
    table = table_params(node, lambda real: function(real, node.cpu), clamps_first=clamps_first)
    return node.call(lookup_tables.look_up, table, x)


def configure_unquantized(node: Node, *, function: str | None = None) -> Call:
    return node.call(unary.apply_function, unary.FunctionParams(function or node.name.lower()), elementwise_input(node))


def configure_abs(node: Node, *, precision: Precision = np.float64) -> Call:
    x = elementwise_input(node)
    if x.type not in ("int8", "int16") or not x.scales.size:
        return configure_unquantized(node)
    real = 1.0 if x.scale == node.output.scale else scale_ratio(node, precision)
    return node.call(unary.quantized_abs, rescale_params(node, real), x)


def configure_log(node: Node) -> Call:
    """A quantized input of 0 or less gives the lowest output value."""
    x, y = elementwise_input(node), node.output
    if x.type == "float32":
        return configure_unquantized(node)
    lowest = encoding_of(y).decode(np.array(np.iinfo(y.dtype).min))
    table = table_params(node, lambda real: np.where(real <= 0, lowest, node.cpu.libm.logf(real)))
    return node.call(lookup_tables.look_up, table, x)


def configure_sqrt(node: Node) -> Call:
    x = elementwise_input(node)
    if x.type == "float32":
        return configure_unquantized(node)
    return node.call(unary.quantized_sqrt, unary.SqrtParams(encoding_of(x), encoding_of(node.output)), x)


def configure_rsqrt(node: Node, *, precision: Precision = np.float64, int16_table: bool = False) -> Call:
    x, y = elementwise_input(node), node.output
    if x.type == "float32":
        return configure_unquantized(node)
    undefined_unless(x.scales.size, f"{x} has no quantization, so the kernel's parameters are never set")
    if x.type == "int16" and int16_table:
        highest = np.iinfo(np.int16).max * y.scale
        table = table_params(node, lambda real: np.where(real <= 0, highest, unary.FUNCTIONS["rsqrt"](real, node.cpu)))
        return node.call(unary.look_up_non_negative, table, x)
    params = rescale_params(node, 1 / float(np.sqrt(precision(x.scale)) * precision(y.scale)))
    modelled_only_if(
        params.output_stage.multiplier.exponent - unary.RSQRT_FRACTION_BITS >= -31,
        f"the output scale {y.scale!s} is so large that it needs a shift of more than 31 bits",
    )
    return node.call(unary.quantized_rsqrt, params, x)
