"""The multipliers that element-wise operators apply with a right shift alone."""

from dataclasses import replace

from micro_kernels.cpu import Casts
from micro_kernels.requantize import DOUBLE_ROUNDING, Multiplier, split_multiplier
from micro_kernels.rescale import UNCHECKED_ROUNDING, InputStage
from micro_rt.model.graph import Tensor
from micro_rt.operators.node import Node
from micro_rt.operators.outcomes import undefined_unless

QUANTIZED_TYPES = ("int8", "uint8", "int16")


def is_fraction(real: float) -> bool:
    """Whether a multiplier lies between 0 and 1, also once it is rounded to 31 bits."""
    return bool(0 < real < 1 and split_multiplier(real)[1] <= 0)


def survives_any_shift(node: Node) -> bool:
    """Whether it is known what this build makes of a right shift by less than 0 or more than 31 bits."""
    return node.cpu.casts is Casts.X86 and node.rounding is DOUBLE_ROUNDING


def fraction(node: Node, real: float, *, unchecked: bool = False) -> Multiplier:
    """``QuantizeMultiplierSmallerThanOneExp``. A runtime that leaves it ``unchecked`` goes on with any multiplier."""
    if is_fraction(real):
        return node.multiplier(real)
    undefined_unless(unchecked and survives_any_shift(node), f"its multiplier {real:g} must lie between 0 and 1")
    return replace(node.multiplier(real), rounding=UNCHECKED_ROUNDING)


def input_stage(node: Node, x: Tensor, left_shift: int, real: float, *, unchecked: bool = False) -> InputStage:
    return InputStage(-x.zero_point, left_shift, fraction(node, real, unchecked=unchecked))
