"""The constants of a generated convolution or FULLY_CONNECTED.

They are fitted to each other, so that most results lie inside the output's clamp, where a mistake shows. No sum can
overflow, even after its left shift: C leaves that undefined, and right kernels differ there.
"""

import math

import numpy as np

from micro_kernels.primitives.arrays import Doubles
from micro_kernels.primitives.clamp import Clamp
from micro_rt.model import builder
from micro_rt.model.graph import Tensor
from micro_rt.operators.fused_activation import quantized_clamp
from micro_rt.workbench.generation.sampler import FEWEST_STEPS, Sampler

_TOP_MANTISSA = 1 - 2**-24
"""It carries when it is rounded to 16 bits."""


def weighted_operands(draw: Sampler, x: Tensor, y: Tensor, activation: str, terms: int) -> tuple[Tensor, Tensor | None]:
    """Weights as ``(channels, terms)``, and a bias."""
    channels, has_bias = y.shape[-1], draw.fixed("bias", draw.is_large or draw.chance(7 / 8))
    if draw.is_float:
        weights, bias = (_floats(draw, shape) for shape in ((channels, terms), (channels,)))
        return weights, bias if has_bias else None
    codes, is_wide = np.iinfo(draw.type), draw.type == "int16"
    span, weights_zero_point = codes.max - codes.min, draw.integer(100, 156) if draw.type == "uint8" else 0
    clamp = quantized_clamp(activation, y)
    steps = max(clamp.high - clamp.low, FEWEST_STEPS)
    values = _pattern(draw, channels, terms)
    is_uniform = draw.fixed("weights", "random") == "random"
    typical_sum = span * (160 * math.sqrt(terms) if is_uniform else 256 * terms)
    per_channel = draw.type != "uint8" and draw.fixed("per_channel", draw.chance(2 / 3))
    reals = _multipliers(draw, steps / typical_sum, channels if per_channel else 1)
    scales = (reals * float(y.scale) / float(x.scale)).astype(np.float32)
    reals = scales.astype(np.float64) * float(x.scale) / float(y.scale)

    if not draw.fixed("saturating", False):  # A larger multiplier gets smaller weights.
        values = np.round(values * np.clip(4 * steps / typical_sum / reals, 1 / 100, 1)[:, None])
    if weights_zero_point:
        values = np.clip(values, -weights_zero_point, 255 - weights_zero_point)
    left_shifts = np.frexp(reals)[1]
    # The largest sum whose scaled value, with a zero point, still fits 32 bits. Weights that could pass it become 0.
    room = np.ldexp(1.0, np.minimum(31 - left_shifts, 46 if is_wide else 31)) - 2**8 * (left_shifts < 8) - 1
    reach = np.cumsum(np.abs(values), axis=1) * span
    values *= reach <= room[:, None]
    room = room - np.abs(values).sum(axis=1) * span

    weights_type = "int8" if is_wide else draw.type
    weights = builder.constant(weights_type, values + weights_zero_point, scales, weights_zero_point)
    biases = np.clip(_biases(draw, y, clamp, reals, room), -room, room)
    bias = builder.constant("int64" if is_wide else "int32", biases, x.scale * scales)
    return weights, bias if has_bias else None


def _floats(draw: Sampler, shape: tuple[int, ...]) -> Tensor:
    octaves = draw.fixed("octaves", 0)
    exponents = draw.random.below(2 * octaves + 1, *shape) - octaves
    return builder.constant("float32", np.ldexp(draw.array(shape, -1, 1), exponents.astype(np.int32)))


def _pattern(draw: Sampler, channels: int, terms: int) -> Doubles:
    values = np.floor(draw.array((channels, terms), -128, 128))
    match draw.fixed("weights", "random"):
        case "extreme":  # The channels take turns: all lowest, all highest, both mixed, and all 0.
            turn = np.arange(channels)[:, None] % 4
            return np.select([turn == 0, turn == 1, turn == 2], [-128.0, 127.0, np.where(values < 0, -128, 127)])
        case "one-sided":
            return np.where(np.arange(channels)[:, None] % 2, values % 128, values % 128 - 128)
    return values


def _multipliers(draw: Sampler, fitting: float, count: int) -> Doubles:
    """Around the one that fits the sums, unless the corner fixes the shift, or spreads it over the channels."""
    shifts = math.frexp(fitting)[1] + draw.random.below(3, count) - 1 + draw.fixed("saturating", 0)
    if spread := draw.fixed("shifts", range(0)):
        shifts = spread.start + draw.random.order(max(count, len(spread)))[:count] % len(spread)
    mantissas = draw.array((count,), 0.5, 1)
    if draw.has_plain_scales:
        mantissas = np.array([0.5, 0.5, 0.75, _TOP_MANTISSA])[draw.random.below(4, count)]
    return np.ldexp(draw.fixed("mantissa", mantissas), shifts.astype(np.int32))


def _biases(draw: Sampler, y: Tensor, clamp: Clamp, reals: Doubles, room: Doubles) -> Doubles:
    """Each is on or beside a sum at which the output steps to its next code, inside the clamp.

    An input of zero points has the biases as its sums, so it meets the ties in every path through a kernel.
    """
    count = len(room)
    if draw.fixed("largest_bias", False):
        return room * np.where(np.arange(count) % 2, 1, -1)
    margin = (clamp.high - clamp.low) / 8 * draw.is_large
    low = np.maximum(clamp.low + margin - y.zero_point, -room * reals)
    high = np.minimum(clamp.high - margin - y.zero_point, room * reals)
    ties = np.floor(low + (high - low) * draw.random.uniform(count)) + 0.5
    return np.asarray(np.floor(ties / reals) + draw.random.below(3, count) - np.where(ties > 0, 1, 0))
