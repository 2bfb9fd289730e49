"""A fused activation is a clamp on the output."""

import math

import numpy as np

from micro_kernels.primitives.clamp import Clamp
from micro_kernels.primitives.fixed_point import round_half_away
from micro_rt.model.graph import Tensor
from micro_rt.model.tensor_types import QUANTIZED_TYPES
from micro_rt.operators.node import Node
from micro_rt.operators.outcomes import modelled_only_if

BOUNDS = {"NONE": (-math.inf, math.inf), "RELU": (0, math.inf), "RELU_N1_TO_1": (-1, 1), "RELU6": (0, 6)}
"""The activations that are clamps. TFLite treats the others (TANH, SIGN_BIT) as NONE."""


def activation_of(node: Node) -> str:
    return str(node.options.get("fused_activation_function", "NONE"))


def plain_clamp(activation: str, output: Tensor) -> Clamp:
    """The range for an output that is float, or an integer without quantization."""
    whole = Clamp.spanning(output.dtype)
    low, high = BOUNDS.get(activation, BOUNDS["NONE"])
    return Clamp(max(whole.low, low), min(whole.high, high))


def quantized_clamp(activation: str, output: Tensor) -> Clamp:
    """The quantized range: a bound ``v`` becomes ``zero_point + round(v / scale)``, divided in float32."""

    def code(bound: float) -> float:
        if math.isinf(bound):
            return bound
        steps = round_half_away(np.float32(bound) / output.scale)
        modelled_only_if(
            abs(steps) < 2**30, f"the output scale {output.scale} cannot express the bounds of {activation}"
        )
        return output.zero_point + int(steps)

    whole = Clamp.spanning(output.dtype)
    low, high = map(code, BOUNDS.get(activation, BOUNDS["NONE"]))
    clamp = Clamp(max(whole.low, low), min(whole.high, high))
    modelled_only_if(clamp.low <= clamp.high, f"the output zero point {output.zero_point} is outside {output.type}")
    return clamp


def output_clamp(node: Node, *, zero_if_unknown: bool = False) -> Clamp:
    """The range of the node's output under its fused activation.

    With ``zero_if_unknown``, an activation that is not a clamp leaves the range at its initial [0, 0];
    only TANH on a quantized output counts as NONE then.
    """
    activation, output = activation_of(node), node.output
    is_quantized = output.type in QUANTIZED_TYPES
    if zero_if_unknown and activation not in BOUNDS and not (is_quantized and activation == "TANH"):
        return Clamp(0, 0)
    return quantized_clamp(activation, output) if is_quantized else plain_clamp(activation, output)
