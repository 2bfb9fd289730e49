"""Seeded inputs.

The same seed gives the same bits everywhere: the random numbers are SHAKE-128 of the seed and the vector's number,
and only correctly rounded arithmetic shapes them. So a vector does not depend on how many others are made.
"""

import hashlib
import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from micro_kernels.primitives.arrays import Array, Doubles, Ints
from micro_rt.bits import digest
from micro_rt.model.graph import Model, Tensor
from micro_rt.stimuli.domains import Domain, domain_of

_OPENING = ("uniform", "smooth", "extremes", "zero-point", "minimum", "maximum")
_CYCLE = ("faint", "uniform", "smooth", "uniform", "faint", "smooth", "extremes")
_POSITIVE_SHARES = (1, 1 / 4, 1 / 16, 1 / 64, 0)
_SPARES = 4
_KNOT_SPACING = 8


@dataclass(frozen=True)
class Stimulus:
    """One vector: an array per model input, without the axis of vectors. ``origin`` names its kind."""

    origin: str
    arrays: list[Array]

    @property
    def digest(self) -> bytes:
        """Equal for equal vectors."""
        return digest(self.arrays)


class RandomStream:
    """A stream of random numbers, named by a seed and a key. Nothing in micro-rt draws from any other source."""

    def __init__(self, seed: int, key: str) -> None:
        self._stream = hashlib.shake_128(f"micro-rt/{seed}/{key}".encode("ascii"))

    def uniform(self, *shape: int) -> Doubles:
        """In [0, 1)."""
        return np.asarray(self._words("<u4", shape) / 2**32)

    def bytes(self, *shape: int) -> Array:
        return self._words("u1", shape)

    def below(self, bound: int, *shape: int) -> Ints:
        return np.asarray(self._words("<u4", shape).astype(np.int64) * bound >> 32)

    def order(self, length: int) -> Ints:
        """A permutation."""
        return np.argsort(self._words("<u4", (length,)), kind="stable")

    def _words(self, dtype: str, shape: tuple[int, ...]) -> Array:
        self._stream.update(b"/")
        return np.frombuffer(self._stream.digest(np.dtype(dtype).itemsize * math.prod(shape)), dtype).reshape(shape)


class Stimuli:
    """The seeded vectors of one model."""

    def __init__(self, model: Model, seed: int) -> None:
        self._tensors = model.inputs
        self._domains = [domain_of(model.main, tensor) for tensor in model.inputs]
        self._seed = seed

    def candidates(self, number: int) -> Iterator[Stimulus]:
        """Vector ``number``, and then ever narrower ones to take its place if the target has no result for it."""
        kind = _OPENING[number] if number < len(_OPENING) else _CYCLE[(number - len(_OPENING)) % len(_CYCLE)]
        yield self._make(kind, kind, self._domains, f"{number}")
        for spare in range(_SPARES):
            yield self._make("uniform", "uniform", self._domains, f"{number}/{spare}")
        for share in _POSITIVE_SHARES:
            yield self._make("positive", "uniform", [each.positive(share) for each in self._domains], f"{number}/+")
        yield self._make("zero-point", "zero-point", self._domains, f"{number}")

    def every(self) -> Iterator[Stimulus]:
        """All vectors that there are, by counting. Only the first elements of a large input ever move."""
        if not all(domain.is_whole for domain in self._domains):
            return
        pairs = list(zip(self._tensors, self._domains, strict=True))
        for number in itertools.count():
            arrays, rest = [], number
            for tensor, domain in pairs:
                values = np.full(tensor.size, domain.low)
                for position in range(min(tensor.size, number.bit_length())):
                    rest, digit = divmod(rest, int(domain.high - domain.low) + 1)
                    values[position] += digit
                arrays.append(domain.typed(values.reshape(tensor.shape), tensor))
            if rest:
                return
            yield Stimulus("counted", arrays)

    def _make(self, origin: str, kind: str, domains: list[Domain], key: str) -> Stimulus:
        random = RandomStream(self._seed, key)
        pairs = zip(self._tensors, domains, strict=True)
        return Stimulus(origin, [_values(kind, tensor, domain, random) for tensor, domain in pairs])


def _values(kind: str, tensor: Tensor, domain: Domain, random: RandomStream) -> Array:
    low, high = domain.low, domain.high
    if kind == "faint":
        share = 1 / (4 << int(4 * random.uniform()))
        low, high = domain.rest + (low - domain.rest) * share, domain.rest + (high - domain.rest) * share
        low, high = (math.floor(low), math.ceil(high)) if domain.is_whole else (low, high)
    elif kind in (constants := {"zero-point": domain.rest, "minimum": low, "maximum": high}):
        low = high = constants[kind]
    levels = _smooth(tensor.shape, random) if kind == "smooth" and tensor.size else random.uniform(*tensor.shape)
    if kind == "extremes":
        values = np.where(levels < 0.5, low, high)
    elif domain.is_whole:
        values = np.minimum(low + np.floor(levels * (high - low + 1)), high)
    else:
        values = low + levels * (high - low)
    return domain.typed(values, tensor)


def _smooth(shape: tuple[int, ...], random: RandomStream) -> Doubles:
    """Random knots, joined by straight lines along every axis."""
    knots = [min(extent, 2 + extent // _KNOT_SPACING) for extent in shape]
    levels = random.uniform(*knots)
    for axis, (extent, count) in enumerate(zip(shape, knots, strict=True)):
        left, remainder = np.divmod(np.arange(extent) * (count - 1), max(1, extent - 1))
        weights = (remainder / max(1, extent - 1)).reshape(-1, *[1] * (len(shape) - axis - 1))
        before, after = levels.take(left, axis), levels.take(left + 1, axis, mode="clip")
        levels = before + (after - before) * weights
    return levels


def stacked(stimuli: Sequence[Stimulus]) -> list[Array]:
    """As a model's inputs, with the axis of vectors."""
    return [np.stack(arrays) for arrays in zip(*(stimulus.arrays for stimulus in stimuli), strict=True)]
