"""Fixed-point multipliers from tensor scales, and the input and output stages that apply them."""

from dataclasses import replace
from typing import TypeAlias

import numpy as np

from micro_kernels.primitives import requantize
from micro_kernels.primitives.arrays import Doubles, Floats
from micro_kernels.primitives.clamp import Clamp
from micro_kernels.primitives.cpu import Cpu
from micro_kernels.primitives.fixed_point import round_half_away
from micro_kernels.primitives.rescale import UNCHECKED_ROUNDING, InputStage
from micro_rt.model.graph import Tensor
from micro_rt.operators.fused_activation import output_clamp
from micro_rt.operators.node import Node
from micro_rt.operators.outcomes import undefined_unless

Precision: TypeAlias = type[np.floating]
"""The type in which a runtime multiplies and divides scales."""


def is_between_0_and_1(real: float) -> bool:
    """Whether a multiplier lies between 0 and 1, also once it is rounded to 31 bits."""
    return bool(0 < real < 1 and requantize.split_multiplier(real)[1] <= 0)


def models_invalid_shifts(node: Node) -> bool:
    """Whether this build's result is known for a right shift by less than 0 or more than 31 bits."""
    return node.cpu.masks_shifts and node.rounding is requantize.DOUBLE_ROUNDING


def multiplier_below_one(node: Node, real: float, *, unchecked: bool = False) -> requantize.Multiplier:
    """``QuantizeMultiplierSmallerThanOneExp``. With ``unchecked``, the runtime accepts any multiplier."""
    if is_between_0_and_1(real):
        return node.multiplier(real)
    undefined_unless(unchecked and models_invalid_shifts(node), f"multiplier {real:g} must lie between 0 and 1")
    return replace(node.multiplier(real), rounding=UNCHECKED_ROUNDING)


def input_stage(node: Node, x: Tensor, left_shift: int, real: float, *, unchecked: bool = False) -> InputStage:
    return InputStage(-x.zero_point, left_shift, multiplier_below_one(node, real, unchecked=unchecked))


def real_multipliers(x: Tensor, weight_scales: Floats, y: Tensor, product: Precision = np.float64) -> Doubles:
    """``s_in * s_w / s_out``, 0-d for one scale. The product is formed in ``product``, the quotient in float64."""
    real = (product(x.scale) * weight_scales.astype(product)).astype(np.float64) / np.float64(y.scale)
    return real.reshape(()) if real.size == 1 else real


def output_stage(
    node: Node, real: Doubles, accumulator_bits: int = 32, rounding: requantize.Rounding | None = None
) -> requantize.OutputStage:
    """Requantization to the node's output. By default 64-bit sums use `WIDE_ROUNDING`, and others the build's."""
    rounding = rounding or (requantize.WIDE_ROUNDING if accumulator_bits == 64 else node.rounding)
    return requantize.OutputStage(
        requantize.quantize_multiplier(real, rounding), node.output.zero_point, output_clamp(node)
    )


def unclamped_stage(multiplier: requantize.Multiplier, output: Tensor) -> requantize.OutputStage:
    """Requantization without an activation, so that only the output's type bounds the result."""
    return requantize.OutputStage(multiplier, output.zero_point, Clamp.spanning(output.dtype))


def power_of_two_near(scale: np.float32, cpu: Cpu) -> int | None:
    """The whole number within 0.001 of the binary logarithm, if there is one (``CheckedLog2``)."""
    logarithm = cpu.libm.logf(scale) * (1 / np.float32(np.log(2)))
    nearest = round_half_away(logarithm)
    return int(nearest) if abs(logarithm - nearest) < np.float32(0.001) else None
