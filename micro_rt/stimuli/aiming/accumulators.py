"""Inputs of a weighted layer, built backwards from the accumulator that one of its outputs shall have."""

from collections.abc import Iterator
from functools import cached_property
from itertools import islice
from typing import NamedTuple

import numpy as np

from micro_kernels.primitives.arrays import Array, Ints
from micro_rt.stimuli.aiming.budget import Budget
from micro_rt.stimuli.aiming.dot_product import DotProduct
from micro_rt.stimuli.aiming.ties import Spans, Ties
from micro_rt.stimuli.seeded import RandomStream

_ATTEMPT_COST, _COST_PER_ELEMENT = 700_000, 40
_MOST_WINDOW_TAPS = 2**22
_MOST_SHAPES = 16
_EDGE_TRIES = 24
_EDGE_ROUNDS = 5


class _Output(NamedTuple):
    """One output: the flat indexes of the inputs that it reads, their weights, and its sum where all codes are 0."""

    elements: Ints
    weights: Ints
    base: int


class AccumulatorSolver:
    """A solver for flat inputs that give one output a wanted accumulator. Codes that it does not read are random."""

    def __init__(self, ties: Ties, random: RandomStream, budget: Budget) -> None:
        self._ties, self._random, self._budget = ties, random, budget

    def hitting(self, spans: Spans) -> Iterator[Ints]:
        """One input for each stretch that an accumulator can be in, in random order."""
        for channel, low, high in self._shuffled(spans):
            for output in self._outputs(channel):
                if (codes := self._solved(output, low, high, self._background())) is not None:
                    yield codes
                    break

    def showing_last_tap(self) -> Iterator[Ints]:
        """Inputs on which the last product, at its largest, carries the sum across a threshold."""
        ties, offset = self._ties, self._ties.params.input_offset
        for code in sorted(ties.codes, key=lambda code: -abs(code + offset)):
            products = ties.convolution.filters[:, -1, -1, -1] * (code + offset)
            spans = ties.spans(ties.thresholds + np.minimum(products, 0), ties.thresholds + np.maximum(products, 0) - 1)
            for channel, low, high in self._shuffled(spans):
                for elements, weights, base in self._outputs(channel, with_last_tap=True):
                    start = self._background()
                    start[elements[-1]] = code
                    others = _Output(elements[:-1], weights[:-1], base + int(weights[-1]) * code)
                    if (codes := self._solved(others, low, high, start)) is not None:
                        yield codes
                        break

    def edges(self) -> Iterator[tuple[str, Ints]]:
        """Pairs on and beside ties of both signs, the accumulator's extremes, pairs at the clamp, and more ties."""
        ties = self._ties
        above = ties.levels > ties.stage.offset
        for turn in range(_EDGE_ROUNDS):
            for chosen in (above, ~above):
                yield from (("tie", codes) for codes in self._pair(chosen))
            if turn == 0:
                yield from (("accumulator", codes) for codes in self._extremes())
                for level in (ties.stage.clamp.high, ties.stage.clamp.low + 1):
                    yield from (("clamp", codes) for codes in self._pair(ties.levels == level))

    def _pair(self, chosen: Array) -> list[Ints]:
        """Two like inputs whose sums are a threshold and one less, so that any error in the sum shows in one."""
        thresholds = self._ties.thresholds
        spans = self._ties.spans(thresholds, np.where(chosen, thresholds, thresholds - 1))
        for channel, threshold, _ in islice(self._shuffled(spans), _EDGE_TRIES):
            for output in islice(self._outputs(channel), 1):
                if (on := self._solved(output, threshold, threshold, self._background())) is not None:
                    beside = self._solved(output, threshold - 1, threshold - 1, on.copy())
                    return [on] if beside is None else [on, beside]
        return []

    def _extremes(self) -> Iterator[Ints]:
        ties = self._ties
        for sign, ends in zip((-1, 1), ties.reach * ties.stage.multiplier.real, strict=True):
            for output in islice(self._outputs(int((sign * ends).argmax())), 1):
                codes = self._background()
                codes[output.elements] = DotProduct(output.weights, *ties.codes).extreme(sign, codes[output.elements])
                yield codes

    def _solved(self, output: _Output, low: int, high: int, codes: Ints) -> Ints | None:
        self._budget.spent += _ATTEMPT_COST if len(output.weights) > 3 else _ATTEMPT_COST // 4
        product = DotProduct(output.weights, *self._ties.codes)
        if (solution := product.solve(low - output.base, high - output.base, codes[output.elements])) is None:
            return None
        codes[output.elements] = solution
        return codes

    def _shuffled(self, spans: Spans) -> Iterator[tuple[int, int, int]]:
        """Where each output reads only a part of the filter, the layer's reach overstates its own."""
        low, high = self._reaches[:, :, spans.channel]
        spans = spans.where(((low <= spans.high) & (spans.low <= high)).any(axis=0))
        for at in self._random.order(len(spans.low)):
            if not self._budget.left:
                return
            yield int(spans.channel[at]), int(spans.low[at]), int(spans.high[at])

    def _background(self) -> Ints:
        low, high = self._ties.codes
        self._budget.spent += _COST_PER_ELEMENT * self._ties.x.size
        return low + self._random.below(high - low + 1, self._ties.x.size)

    def _outputs(self, channel: int, *, with_last_tap: bool = False) -> Iterator[_Output]:
        """An output of this channel for each shape of window."""
        ties, (images, filters, _) = self._ties, self._ties.convolution
        depth, group = filters.shape[-1], channel * ties.convolution.groups // ties.channels
        for windows in self._windows:
            pixels = windows[self._random.below(len(windows))]
            if pixels[-1] >= 0 or not with_last_tap:
                elements = pixels[pixels >= 0, None] * images.shape[-1] + group * depth + np.arange(depth)
                weights = filters[channel].reshape(-1, depth)[pixels >= 0].reshape(-1)
                base = int(ties.bias[channel]) + ties.params.input_offset * int(weights.sum())
                yield _Output(elements.reshape(-1), weights, base)

    @cached_property
    def _reaches(self) -> Ints:
        """The least and the greatest sum, as ``(2, shapes of window, channels)``."""
        ties, filters = self._ties, self._ties.convolution.filters
        ends = [code + ties.params.input_offset for code in ties.codes]
        products = np.multiply.outer(ends, filters.reshape(ties.channels, -1, filters.shape[-1]))
        by_tap = np.stack([products.min(0).sum(-1), products.max(0).sum(-1)])
        inside = np.array([windows[0] >= 0 for windows in self._windows], np.int64).reshape(-1, by_tap.shape[-1])
        return np.asarray(inside @ by_tap.swapaxes(1, 2) + ties.bias)

    @cached_property
    def _windows(self) -> list[Ints]:
        """The pixel under each tap of each output, or -1 in the padding, grouped by which taps are inside.

        A shape that is part of another is left out: with zero points in the rest, that one has the same sums.
        """
        params, (images, filters, shape) = self._ties.params, self._ties.convolution
        if shape[0] * shape[1] * shape[2] * filters.shape[1] * filters.shape[2] > _MOST_WINDOW_TAPS:
            return []
        numbers = np.arange(images[..., 0].size).reshape(*images.shape[:3], 1)[..., : params.columns_read, :]
        under = np.full((*shape[:3], *filters.shape[1:3]), -1)
        for tap in params.window.taps(numbers.shape, shape):
            tap.of_output(under[..., tap.row, tap.column, None])[...] = tap.of_input(numbers)
        under = under.reshape(-1, filters.shape[1] * filters.shape[2])
        groups: list[Ints] = []
        while len(under) and len(groups) < _MOST_SHAPES:
            inside = under >= 0
            largest = inside[inside.sum(axis=1).argmax()]
            groups.append(under[(inside == largest).all(axis=1)])
            under = under[(inside > largest).any(axis=1)]
        return groups
