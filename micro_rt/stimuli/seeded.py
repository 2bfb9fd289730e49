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
from micro_rt.model.graph import Model
from micro_rt.stimuli.domains import Domain, domain_of
from micro_rt.stimuli.patterns import FLOAT_PATTERNS, PATTERNS

_OPENING = ("uniform", "smooth", "extremes", "zero-point", "minimum", "maximum")
_CYCLE = ("faint", "uniform", "smooth", "uniform", "faint", "smooth", "extremes")
_POSITIVE_SHARES = (1, 1 / 4, 1 / 16, 1 / 64, 0)
_SPARES = 4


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

    def of_kind(self, kind: str, number: int = 0) -> Stimulus:
        """A vector of one of the patterns, or ``every-code``. A pattern of floats leaves other inputs uniform."""
        key = f"{kind}/{number}"
        return self._every_code(key) if kind == "every-code" else self._make(kind, kind, self._domains, key)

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
        arrays = []
        for tensor, domain in zip(self._tensors, domains, strict=True):
            pattern = PATTERNS.get(kind) or (FLOAT_PATTERNS[kind] if tensor.type == "float32" else PATTERNS["uniform"])
            arrays.append(domain.typed(pattern(tensor.shape, domain, random), tensor))
        return Stimulus(origin, arrays)

    def _every_code(self, key: str) -> Stimulus:
        """Every combination of the inputs' codes, element by element, if they have room for that."""
        size = max(tensor.size for tensor in self._tensors)
        counts = [int(domain.high - domain.low) + 1 for domain in self._domains]
        if math.prod(counts) > max(size, 256):
            return self._make("uniform", "uniform", self._domains, key)
        digits = np.unravel_index(RandomStream(self._seed, key).order(math.prod(counts)), counts)
        inputs = zip(self._tensors, self._domains, digits, strict=True)
        return Stimulus("every-code", [each.typed(each.low + np.resize(at, x.shape), x) for x, each, at in inputs])


def stacked(stimuli: Sequence[Stimulus]) -> list[Array]:
    """As a model's inputs, with the axis of vectors."""
    return [np.stack(arrays) for arrays in zip(*(stimulus.arrays for stimulus in stimuli), strict=True)]
