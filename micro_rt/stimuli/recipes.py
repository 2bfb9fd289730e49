"""Inputs that a board can make again from a few numbers, with 32-bit integer arithmetic and no tables.

The C in ``bundles/templates/selftest_generator.c.j2`` must give the same bits.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import count
from typing import NamedTuple

import numpy as np

from micro_kernels.primitives.arrays import Array
from micro_rt.model.graph import Model, Tensor
from micro_rt.stimuli.domains import Domain, domain_of
from micro_rt.stimuli.seeded import RandomStream, Stimulus

GENERATED = "generated"
"""The origin of a vector that is made from recipes."""

_TYPES = ("bool", "int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "float32")
_LEVELS = 2**16
_SIXTEENTHS = 16
_NOISES = (0, 1, 2, 4, 8, _SIXTEENTHS)
_CONTRASTS = (1, 1, 1, 1 / 2, 1 / 4, 1 / 16)
"""Shares of an input's range, around its real zero."""


class Recipe(NamedTuple):
    """One input of one vector: a mosaic of random tiles, mixed with ``noise`` sixteenths of noise.

    A tile has ``2**tile_shift`` rows and columns, and a level per channel. The codes are ``low`` and the next
    ``codes - 1``, or only those two ends if it ``is_extreme``. A float is its code times ``2**exponent``.
    """

    key: int
    low: int
    codes: int
    tile_shift: int
    noise: int
    is_extreme: int
    exponent: int

    @property
    def is_sound(self) -> bool:
        """Whether C's types hold every number on the way."""
        ranges = (0, 2**32), (-(2**23), 2**23), (1, _LEVELS + 1), (0, 32), (0, _SIXTEENTHS + 1), (0, 2), (-100, 100)
        return all(type(each) is int and low <= each < end for each, (low, end) in zip(self, ranges, strict=True))

    def values(self, tensor: Tensor) -> Array:
        columns, channels = grid_of(tensor)
        index = np.arange(tensor.size, dtype=np.uint32)
        row, column = np.divmod(index // channels, columns)
        tile = ((row >> self.tile_shift) * columns + (column >> self.tile_shift)) * channels + index % channels
        tiles, noise = _random(self.key ^ 0xFFFFFFFF, tile), _random(self.key, index)
        level = (tiles * (_SIXTEENTHS - self.noise) + noise * self.noise) // _SIXTEENTHS
        if self.is_extreme:
            level = level // (_LEVELS // 2) * (_LEVELS - 1)
        codes = (self.low + level.astype(np.int64) * self.codes // _LEVELS).reshape(tensor.shape)
        return np.asarray(np.ldexp(codes, self.exponent) if tensor.type == "float32" else codes).astype(tensor.dtype)


def grid_of(tensor: Tensor) -> tuple[int, int]:
    """The columns and the channels. Two last axes with nothing before them are rows and columns."""
    *before, second_last, last = (1, 1, *tensor.shape)
    return (second_last, last) if math.prod(before) > 1 else (last, 1)


def can_generate(model: Model) -> bool:
    return bool(model.inputs) and all(tensor.type in _TYPES and tensor.size for tensor in model.inputs)


def generated(model: Model, recipes: Sequence[Recipe]) -> Stimulus:
    return Stimulus(GENERATED, [each.values(tensor) for each, tensor in zip(recipes, model.inputs, strict=True)])


def seeded_recipes(model: Model, seed: int) -> Iterator[tuple[Recipe, ...]]:
    """For vector after vector, a recipe per input. The first is plain noise, and the second has only extremes."""
    domains = [domain_of(model.main, tensor) for tensor in model.inputs]
    for number in count():
        random = RandomStream(seed, f"{GENERATED}/{number}")
        yield tuple(_recipe(domain, number, random) for domain in domains)


def _recipe(domain: Domain, number: int, random: RandomStream) -> Recipe:
    exponent = 0 if domain.is_whole else math.frexp(max(-domain.low, domain.high))[1] - 15
    low, rest, high = (math.ldexp(each, -exponent) for each in (domain.low, domain.rest, domain.high))
    low = math.ceil(max(low, min(rest - _LEVELS // 2, high - _LEVELS + 1)))
    high = math.floor(min(high, low + _LEVELS - 1))
    key, tile_shift = int(random.below(2**31)), int(random.below(6))
    noise, contrast = (each[int(random.below(len(each)))] for each in (_NOISES, _CONTRASTS))
    if number < 2:
        return Recipe(key, low, high - low + 1, 0, _SIXTEENTHS, number, exponent)
    low, high = math.floor(rest + (low - rest) * contrast), math.ceil(rest + (high - rest) * contrast)
    return Recipe(key, low, high - low + 1, tile_shift, int(noise), int(number % 8 == 7), exponent)


def _random(key: int, numbers: Array) -> Array:
    """16 bits for each number, by the multipliers of MurmurHash3's final mix."""
    bits = numbers * np.uint32(0x9E3779B9) + np.uint32(key)
    bits = (bits ^ bits >> 16) * np.uint32(0x85EBCA6B)
    return np.asarray((bits ^ bits >> 13) * np.uint32(0xC2B2AE35) >> 16)
