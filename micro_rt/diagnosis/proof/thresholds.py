"""Two weighted layers with equal sums, whose requantizations step to each code at the same sum.

A requantization that does not wrap never falls as the sum rises. So if two agree at both ends of a range, and on both
sides of each step that one of them takes, they agree throughout.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from micro_kernels.operators.weighted import Layout, WeightedParams, weighted
from micro_kernels.primitives import requantize
from micro_kernels.primitives.arrays import Array, Ints
from micro_kernels.primitives.fixed_point import widen
from micro_kernels.primitives.requantize import OutputStage
from micro_rt.operators.call import Call

_MONOTONE = (
    requantize.DOUBLE_ROUNDING,
    requantize.SINGLE_ROUNDING,
    requantize.WIDE_ROUNDING,
    requantize.FLOAT64_ROUNDING,
)
_MOST_THRESHOLDS = 2**20
_BLOCK = 2**11
"""Thresholds that are found at a time. Requantizations that differ mostly show it in the first block."""


class _Sums(NamedTuple):
    """What a layer adds up. ``weights`` have their offset added, and a row for each channel."""

    weights: Ints
    bias: Ints
    lowest_input: int
    highest_input: int

    def equals(self, other: "_Sums") -> bool:
        """For layers with one input, and one offset for it."""
        return np.array_equal(self.weights, other.weights) and np.array_equal(self.bias, other.bias)

    def bounds(self) -> tuple[Ints, Ints]:
        """For each channel. No input goes beyond them, though few reach them."""
        positive, negative = np.maximum(self.weights, 0).sum(axis=1), np.minimum(self.weights, 0).sum(axis=1)
        return (
            self.bias + positive * self.lowest_input + negative * self.highest_input,
            self.bias + positive * self.highest_input + negative * self.lowest_input,
        )


def requantize_alike(first: Call, second: Call) -> bool:
    """Whether both are quantized convolutions or FULLY_CONNECTED layers that provably give the same codes."""
    if not (first.kernel is second.kernel is weighted) or _geometry(first) != _geometry(second):
        return False
    sums, others = _sums(first), _sums(second)
    if sums is None or others is None or not sums.equals(others):
        return False
    low, high = sums.bounds()
    ours, theirs = _params(first), _params(second)
    if not (_is_monotone(ours, low, high) and _is_monotone(theirs, low, high)):
        return False
    return stages_agree(ours.output_stage, theirs.output_stage, low, high)


def stages_agree(first: OutputStage, second: OutputStage, low: Ints, high: Ints) -> bool:
    """On every sum from ``low`` to ``high`` of each channel, where both stages must be monotone."""
    if _has_one_scale(first) and _has_one_scale(second) and low.max() <= high.min():  # The ranges join into one.
        first, second = (_of_channels(each, np.zeros(1, np.int64)) for each in (first, second))
        low, high = low.min(keepdims=True), high.max(keepdims=True)
    if (is_equal := _equal_channels(first, second)).all():
        return True
    lowest, highest = first(low), first(high)
    if (lowest != second(low)).any() or (highest != second(high)).any():
        return False
    steps = (highest - lowest) * ~is_equal
    if steps.sum() > _MOST_THRESHOLDS:
        return False
    channels = np.repeat(np.arange(len(low)), steps)
    codes = highest[channels] - (np.arange(len(channels)) - (np.cumsum(steps) - steps)[channels])
    for start in range(0, len(channels), _BLOCK):
        some = channels[start : start + _BLOCK]
        ours, theirs = _of_channels(first, some), _of_channels(second, some)
        sides = _around_thresholds(ours, codes[start : start + _BLOCK], low[some], high[some])
        if (ours(sides) != theirs(sides)).any():
            return False
    return True


def _around_thresholds(stage: OutputStage, codes: Ints, below: Ints, above: Ints) -> Ints:
    """The last sum that gives less than each code, and the next one, by bisection.

    The real multiplier tells nearly where that is, but the stage alone decides.
    """
    near = (codes - stage.offset - 0.5) / np.maximum(stage.multiplier.real, 2.0**-40)
    for margin in (-2, 2):
        probe = np.clip(widen(near) + margin, below, above)
        below, above = _narrowed(stage, codes, probe, below, above)
    while (above - below > 1).any():
        below, above = _narrowed(stage, codes, (below + above) >> 1, below, above)
    return np.stack([below, above])


def _narrowed(stage: OutputStage, codes: Ints, probe: Ints, below: Ints, above: Ints) -> tuple[Ints, Ints]:
    reaches = stage(probe) >= codes
    return np.where(reaches, below, probe), np.where(reaches, probe, above)


def _equal_channels(first: OutputStage, second: OutputStage) -> Array:
    """Where the stages are one and the same. Only the rounding in float64 reads the real multiplier."""
    ours, theirs = first.multiplier, second.multiplier
    equal = (ours.mantissa == theirs.mantissa) & (ours.exponent == theirs.exponent)
    if ours.rounding is requantize.FLOAT64_ROUNDING:
        equal &= ours.real == theirs.real
    return np.asarray(
        equal & ((ours.rounding, first.offset, first.clamp) == (theirs.rounding, second.offset, second.clamp))
    )


def _has_one_scale(stage: OutputStage) -> bool:
    multiplier = stage.multiplier
    return not any(np.ptp(each) for each in (multiplier.mantissa, multiplier.exponent, multiplier.real))


def _of_channels(stage: OutputStage, channels: Ints) -> OutputStage:
    return replace(stage, multiplier=stage.multiplier.rearranged(lambda each: each[channels] if each.ndim else each))


def _is_monotone(params: WeightedParams, low: Ints, high: Ints) -> bool:
    """Nothing may wrap: the sum, its product with the mantissa, the scaled sum, or that with the offset."""
    stage, reach = params.output_stage, np.maximum(-low, high)
    multiplier = stage.multiplier
    bits = min(params.accumulator_bits, multiplier.rounding.accumulator_bits, 48)
    if multiplier.rounding not in _MONOTONE or reach.max() >= 2 ** (bits - 1) or abs(stage.offset) > 2**16:
        return False
    largest_factor = np.maximum(2.0**multiplier.exponent * (multiplier.mantissa != 0), multiplier.real)
    return bool((multiplier.mantissa >= 0).all() and (reach * largest_factor < 2**30).all())


def _params(call: Call) -> WeightedParams:
    assert isinstance(call.params, WeightedParams)
    return call.params


def _geometry(call: Call) -> object:
    """All that decides which inputs meet which weights."""
    params, (x, weights, _) = _params(call), (each.tensor for each in call.operands)
    tensors = [each and (each.index, each.shape) for each in (x, weights, *call.outputs)]
    types = [each and each.type for each in (x, *call.outputs)]
    return params.layout, params.window, params.columns_read, params.input_offset, tensors, types


def _sums(call: Call) -> _Sums | None:
    """None unless weights and bias are constants. A tap in the padding adds nothing, like an input of 0."""
    params, (x, weights, bias) = _params(call), (each.tensor for each in call.operands)
    assert x is not None
    if weights is None or weights.data is None or (bias and bias.data is None):
        return None
    channels, filters = call.outputs[0].shape[-1], widen(weights.data) + params.weights_offset
    rows = filters.reshape(-1, channels).T if params.layout is Layout.DEPTHWISE else filters.reshape(channels, -1)
    biases = widen(bias.data).reshape(-1) if bias and bias.data is not None else np.zeros(channels, np.int64)
    if x.type not in ("int8", "uint8", "int16") or np.abs(biases.astype(np.float64)).max() >= 2**48:
        return None
    limits = np.iinfo(x.dtype)
    return _Sums(rows, biases, min(limits.min + params.input_offset, 0), max(limits.max + params.input_offset, 0))
