"""Where the output of a CONV_2D, DEPTHWISE_CONV_2D or FULLY_CONNECTED changes from one code to the next."""

from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from micro_kernels.operators.weighted import WeightedParams, accumulate, weighted
from micro_kernels.primitives.arrays import Array, Ints
from micro_kernels.primitives.fixed_point import widen
from micro_kernels.primitives.requantize import OutputStage, thresholds
from micro_rt.model.graph import Tensor
from micro_rt.operators.call import Call

_MOST_LEVELS = 256
_MOST_THRESHOLDS = 2**16
_MOST_THRESHOLDS_TO_PROVE = 2**13
_FAR = 2**10
"""A tie this far out of reach needs no exact place."""
_MARGIN = 4
"""No rounding moves a threshold further than this from where real arithmetic has it, apart from relative errors."""


class Spans(NamedTuple):
    """Stretches of accumulators, both ends included, each in one output channel."""

    channel: Ints
    low: Ints
    high: Ints

    def where(self, chosen: Array) -> "Spans":
        return Spans(*(each[chosen] for each in self))


class Ties:
    """The thresholds of one layer, for the codes that each channel can reach, or for an even sample of them."""

    def __init__(self, params: WeightedParams, x: Tensor, weights: Array, bias: Array | None, y: Tensor) -> None:
        self.params, self.x, self.y, self.stage = params, x, y, params.output_stage
        self._weights, self._bias = weights, bias
        centred = widen(weights) + params.weights_offset
        self.convolution = params.layout.arrange(np.empty(x.shape, bool), centred, y.shape)
        self.channels = len(self.convolution.filters)
        self.bias = np.zeros(self.channels, np.int64) if bias is None else widen(bias).reshape(-1)
        self.codes = int(np.iinfo(x.dtype).min), int(np.iinfo(x.dtype).max)

    @classmethod
    def of(cls, call: Call) -> Self | None:
        """None unless the call is such a layer, with constant weights."""
        if call.kernel is not weighted or not isinstance(call.params, WeightedParams):
            return None
        x, weights, bias = (operand.tensor for operand in call.operands)
        if not (x and weights and weights.data is not None and x.dtype.kind in "iu" and x.dtype.itemsize <= 2):
            return None
        if x.is_constant or x.is_variable or (bias and not bias.is_constant):
            return None
        return cls(call.params, x, weights.data, bias.data if bias else None, call.outputs[0])

    def sums(self, x: Array) -> Array:
        """The accumulators for vectors of the layer's input."""
        return accumulate(self.params, x, self._weights, self._bias, (len(x), *self.y.shape))

    @cached_property
    def reach(self) -> Ints:
        """The least and the greatest accumulator of each channel. Padding adds 0."""
        ends = [code + self.params.input_offset for code in self.codes]
        products = np.multiply.outer([*ends, 0], self.convolution.filters.reshape(self.channels, -1))
        bound = 2 ** (31 if self.params.accumulator_bits == 32 else 46)
        return widen(np.clip(self.bias + np.stack([products.min(0), products.max(0)]).sum(-1), -bound, bound - 1))

    @cached_property
    def levels(self) -> Ints:
        """Output codes, as ``(levels, channels)``. They go one beyond the reach, where a wrong rounding may get."""
        clamp, (least, greatest) = self.stage.clamp, self.stage(self.reach)
        first, last = np.maximum(least, int(clamp.low) + 1), np.minimum(greatest + 1, int(clamp.high))
        width = np.maximum(last - first, 0)
        count = min(int(width.max()) + 1, _MOST_LEVELS, max(2, _MOST_THRESHOLDS // self.channels))
        return widen(first + np.arange(count)[:, None] * width // max(1, count - 1))

    @cached_property
    def thresholds(self) -> Ints:
        """The least accumulator that gives each of the `levels`."""
        return self._thresholds(self.stage)

    def revealing_sums(self, wrong: OutputStage) -> Spans:
        """Accumulators within reach, next to the thresholds, at which another stage gives another code."""
        theirs = self._thresholds(wrong)
        return self.spans(np.minimum(self.thresholds, theirs), np.maximum(self.thresholds, theirs) - 1)

    def spans(self, low: Ints, high: Ints) -> Spans:
        """What is within reach of these stretches, which have the channels along their last axis."""
        low, high = np.maximum(low, self.reach[0]), np.minimum(high, self.reach[1])
        can_change = self.stage.clamp.low < self.stage.clamp.high
        return Spans(np.broadcast_to(np.arange(self.channels), low.shape), low, high).where((low <= high) & can_change)

    def is_same_as(self, wrong: OutputStage) -> bool:
        """Whether few thresholds prove that another stage agrees on every accumulator. Both are monotonic."""
        if (
            not np.array_equal(self.stage(self.reach), wrong(self.reach))
            or self.levels.size > _MOST_THRESHOLDS_TO_PROVE
        ):
            return False
        is_sample = np.any(np.diff(self.levels, axis=0) > 1)
        return not is_sample and not self.revealing_sums(wrong).low.size

    def _thresholds(self, stage: OutputStage) -> Ints:
        """By bisection, close to the real ties of the layer's own stage."""
        real = np.maximum(self.stage.multiplier.real, 2.0**-40)
        least, greatest = self.reach
        centre = widen(np.clip((self.levels - self.stage.offset - 0.5) / real, least - _FAR, greatest + _FAR))
        margin = _MARGIN + (np.abs(centre) >> (22 if self.params.accumulator_bits == 32 else 13))
        return thresholds(stage, self.levels, centre - margin, centre + margin)


def near_ties(stage: OutputStage, sums: Array) -> Ints:
    """The flat indexes of all 32-bit accumulators that a fault at the ties might round differently."""
    real = stage.multiplier.real
    scaled = sums * real
    scaled -= np.floor(scaled)
    scaled -= 0.5
    radius = _MARGIN * real + (stage.clamp.high - stage.clamp.low + abs(stage.offset)) * 2.0**-21
    return np.flatnonzero(np.abs(scaled, out=scaled) <= radius)


def distances(spans: Spans, sums: Array) -> Ints:
    """For each vector, how close any of its accumulators comes to the start of a stretch in its channel."""
    apart = 2**40
    keys = np.sort(spans.channel * apart + spans.low)
    ours = (np.arange(sums.shape[-1]) * apart + sums).reshape(len(sums), -1)
    after = np.searchsorted(keys, ours)
    return widen(np.minimum(*(np.abs(keys.take(at, mode="clip") - ours) for at in (after - 1, after))).min(axis=1))
