"""RELU, RELU6, LEAKY_RELU and HARD_SWISH."""

import math
from dataclasses import replace

import numpy as np

from micro_kernels.operators import activations
from micro_kernels.operators.activations import HardSwishParams, LeakyReluParams, ShortMultiplier, SlopeParams
from micro_kernels.primitives.clamp import Clamp
from micro_kernels.primitives.fixed_point import rounding_shift_right, saturate
from micro_rt.operators.call import Call
from micro_rt.operators.fused_activation import BOUNDS, quantized_clamp
from micro_rt.operators.node import Node
from micro_rt.operators.operands import elementwise_input
from micro_rt.operators.outcomes import modelled_only_if
from micro_rt.operators.rescaling import Precision
from micro_rt.operators.unary import configure_unquantized, rescale_params, scale_ratio


def configure_relu(
    node: Node, *, precision: Precision = np.float64, rescales: bool = True, float_function: str | None = None
) -> Call:
    """Without ``rescales``, quantized values are clamped in the input's quantization and not requantized."""
    x = elementwise_input(node)
    if x.type == "float32" and float_function:
        return configure_unquantized(node, function=float_function)
    if x.type == "float32":
        return node.call(activations.clamp, Clamp(*BOUNDS[node.name]), x)
    if not rescales:
        return node.call(activations.clamp, quantized_clamp(node.name, x), x)
    params = rescale_params(node, scale_ratio(node, precision), quantized_clamp(node.name, node.output))
    return node.call(activations.quantized_relu, params, x)


def configure_sloped_relu(node: Node) -> Call:
    """RELU, RELU6 or LEAKY_RELU on the raw values, ignoring any quantization."""
    params = SlopeParams(node.options.get("alpha", 0.0), 6 if node.name == "RELU6" else math.inf)
    return node.call(activations.sloped_relu, params, elementwise_input(node))


def configure_leaky_relu(node: Node, *, precision: Precision = np.float64, signed_mantissa: bool = False) -> Call:
    """A negative alpha negates the rounded product, or with ``signed_mantissa`` the multiplier. Only ties differ."""
    x = elementwise_input(node)
    if x.type == "float32":
        return configure_sloped_relu(node)
    real = scale_ratio(node, precision, node.options["alpha"])
    multiplier, sign = node.multiplier(abs(real)), -1 if real < 0 else 1
    if signed_mantissa:
        multiplier, sign = replace(multiplier, mantissa=sign * multiplier.mantissa, real=sign * multiplier.real), 1
    params = LeakyReluParams(
        x.zero_point, rescale_params(node, scale_ratio(node, precision)).output_stage, multiplier, sign
    )
    return node.call(activations.quantized_leaky_relu, params, x)


def configure_hard_swish(node: Node, *, precision: Precision = np.float64) -> Call:
    x, y = elementwise_input(node), node.output
    if x.type == "float32":
        return configure_unquantized(node)
    fine_scale = precision(x.scale) / 2**activations.HARD_SWISH_EXTRA_BITS
    reluish, to_output = (_short_multiplier(node, fine_scale / scale) for scale in (np.float32(3 / 2**15), y.scale))
    params = HardSwishParams(x.zero_point, y.zero_point, reluish, to_output)
    return node.call(activations.quantized_hard_swish, params, x)


def _short_multiplier(node: Node, real: np.floating) -> ShortMultiplier:
    """``DownScaleInt32ToInt16Multiplier``."""
    multiplier = node.multiplier(real)
    modelled_only_if(multiplier.exponent > -16, f"multiplier {real:g} shifts an int16 by more than 15 bits")
    return ShortMultiplier(int(saturate(rounding_shift_right(multiplier.mantissa, 16), 16)), int(multiplier.exponent))
