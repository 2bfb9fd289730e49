"""RELU, its variants and the quantized HARD_SWISH. The float kernels have no sum, so FMA does not apply."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from micro_kernels.primitives.arrays import Array, Floats, Ints
from micro_kernels.primitives.clamp import Clamp
from micro_kernels.primitives.fixed_point import (
    divide_toward_zero,
    rounding_divide_by_pot,
    saturate,
    saturating_rounding_doubling_high_mul,
    wrap,
)
from micro_kernels.primitives.lookup_tables import map_quantized
from micro_kernels.primitives.requantize import Multiplier, OutputStage
from micro_kernels.status import Status, UndefinedBehaviourError

HARD_SWISH_EXTRA_BITS = 7


@dataclass(frozen=True)
class SlopeParams:
    """Parameters of `sloped_relu`. ``alpha`` is rounded to float32."""

    alpha: float
    ceiling: float = np.inf


@dataclass(frozen=True, eq=False)
class RescaleParams:
    input_zero_point: int
    output_stage: OutputStage


@dataclass(frozen=True, eq=False)
class LeakyReluParams:
    """Parameters of a quantized LEAKY_RELU. Negative inputs use ``alpha_multiplier``, then ``alpha_sign``."""

    input_zero_point: int
    output_stage: OutputStage
    alpha_multiplier: Multiplier
    alpha_sign: int = 1


class ShortMultiplier(NamedTuple):
    """A 16-bit fixed-point multiplier: ``mantissa * 2**(exponent - 15)``."""

    mantissa: int
    exponent: int


@dataclass(frozen=True)
class HardSwishParams:
    """Parameters of HARD_SWISH. Both multipliers apply to ``input << 7``; the first maps [-3, 3] to all of int16."""

    input_zero_point: int
    output_zero_point: int
    reluish_multiplier: ShortMultiplier
    output_multiplier: ShortMultiplier


def clamp(params: Clamp, x: Array, output: Array) -> Status:
    """A RELU on floats, or on quantized values without requantization."""
    output[...] = params(x).reshape(output.shape)
    return Status.OK


def sloped_relu(params: SlopeParams, x: Array, output: Array) -> Status:
    """``min(x > 0 ? x : x * alpha, ceiling)`` in float32 (onert-micro's ``ReLUCommon``, TFLM's ``LeakyRelu``).

    With an alpha of 0, a negative float gives -0 and -inf gives NaN. An int8 is used raw, and the result truncated.
    """
    sloped = np.where(x > 0, x, x * np.float32(params.alpha))
    capped = np.minimum(sloped, np.float32(params.ceiling))
    output[...] = (capped if x.dtype.kind == "f" else cast_to_int8(capped)).reshape(output.shape)
    return Status.OK


def cast_to_int8(x: Floats) -> Array:
    """C's cast, toward zero, where C defines it."""
    if not np.all(fits := (x > -129) & (x < 128)):
        raise UndefinedBehaviourError(f"the cast of {x[~fits][0]:g} to int8 is out of range")
    return x.astype(np.int8)


def quantized_relu(params: RescaleParams, x: Array, output: Array) -> Status:
    """Requantize. The output stage's clamp applies the RELU (``ReluQuantized``, ``ReluX``)."""
    map_quantized(lambda codes: params.output_stage(codes - params.input_zero_point), x, output)
    return Status.OK


def quantized_leaky_relu(params: LeakyReluParams, x: Array, output: Array) -> Status:
    """Requantize, with one multiplier for each side of zero (``QuantizeLeakyRelu``)."""
    stage = params.output_stage

    def leaky_relu(codes: Ints) -> Array:
        steps = codes - params.input_zero_point
        scaled = np.where(steps >= 0, stage.multiplier(steps), params.alpha_sign * params.alpha_multiplier(steps))
        return stage.clamp(wrap(scaled + stage.offset))

    map_quantized(leaky_relu, x, output)
    return Status.OK


def quantized_hard_swish(params: HardSwishParams, x: Array, output: Array) -> Status:
    """``x * clamp((x + 3) / 6, 0, 1)`` in 16 bits (``reference_ops::HardSwish``).

    A multiplier's product rounds ties upward, and its shift rounds them away from zero. The product of the two
    factors is truncated.
    """

    def hard_swish(codes: Ints) -> Array:
        fine = wrap((codes - params.input_zero_point) << HARD_SWISH_EXTRA_BITS, 16)
        gate = (_saturating_multiply(fine, params.reluish_multiplier) + 2**15) >> 1
        ungated = saturating_rounding_doubling_high_mul(fine, params.output_multiplier.mantissa, 16)
        steps = rounding_divide_by_pot(divide_toward_zero(gate * ungated, 2**15), -params.output_multiplier.exponent)
        return Clamp.spanning(output.dtype)(wrap(steps + params.output_zero_point, 16))

    map_quantized(hard_swish, x, output)
    return Status.OK


def _saturating_multiply(x: Ints, multiplier: ShortMultiplier) -> Ints:
    """The last bit of a left shift comes after the product. So whatever saturated before it saturates again."""
    mantissa, exponent = multiplier
    product = saturating_rounding_doubling_high_mul(saturate(x << max(exponent - 1, 0), 16), mantissa, 16)
    return saturate(product << 1, 16) if exponent > 0 else rounding_divide_by_pot(product, -exponent)
