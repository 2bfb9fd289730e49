"""New vectors from old ones, for the layers that no construction reaches."""

from collections.abc import Sequence

import numpy as np

from micro_kernels.primitives.arrays import Array, Doubles, Ints
from micro_rt.model.tensor_types import QUANTIZED_TYPES
from micro_rt.runtime.program import Program
from micro_rt.stimuli.aiming.trials import Trace
from micro_rt.stimuli.domains import Domain, domain_of
from micro_rt.stimuli.seeded import RandomStream, Stimulus

SEARCHED = "searched"
PER_ELEMENT = 30

_ELITE, _PARENTS = 48, 4


class Breeder:
    """Keeps the most sensitive vectors seen: those whose last quantized tensor is farthest from its limits.

    A saturated softmax hides every earlier mistake, and one that is torn between classes shows most of them.
    """

    def __init__(self, program: Program, founders: Sequence[Stimulus], seed: int) -> None:
        self._tensors, self._random = program.model.inputs, RandomStream(seed, "breeding")
        self._domains = [domain_of(program.model.main, tensor) for tensor in self._tensors]
        written = [tensor for step in program.steps if step.call for tensor in step.call.outputs]
        quantized = [each for each in written if each.scales.size and each.type in QUANTIZED_TYPES]
        self._gauge = quantized[-1] if quantized else None
        self.founders = list(founders)
        self._elite: dict[bytes, tuple[int, Stimulus]] = {}

    @property
    def elite(self) -> list[Stimulus]:
        """The most sensitive first."""
        return [stimulus for _, stimulus in self._elite.values()]

    def ranked(self, trace: Trace, origins: Sequence[str]) -> Trace:
        """The trace with its most sensitive vectors first. These are remembered."""
        if self._gauge is None or not len(trace):
            return trace
        limits = np.iinfo(self._gauge.dtype)
        codes = trace.values[self._gauge.index].reshape(len(trace), self._gauge.size).astype(np.int64)
        scores = ((codes - limits.min) * (limits.max - codes)).sum(axis=1)
        trace = trace.take(order := np.argsort(-scores, kind="stable"))
        for row, score in enumerate(scores[order[:_ELITE]].tolist()):
            stimulus = self.stimulus(trace, row, origins)
            self._elite.setdefault(stimulus.digest, (score, stimulus))
        self._elite = dict(sorted(self._elite.items(), key=lambda item: -item[1][0])[:_ELITE])
        return trace

    def stimulus(self, trace: Trace, row: int, origins: Sequence[str]) -> Stimulus:
        return Stimulus(origins[trace.rows[row]], [trace.values[each.index][row, ...].copy() for each in self._tensors])

    def children(self, count: int, leads: Sequence[Stimulus] = ()) -> list[Array]:
        """Blends of two vectors under noise of any strength, and ``leads`` with a few elements nudged."""
        random, best = self._random, self.elite[:_PARENTS]
        pool = [*best, *self.founders]
        nudged = count // 2 if leads and count >= 32 else 0
        bred = count - nudged
        is_elite = random.below(4, bred) > 0
        first = np.where(is_elite, random.below(len(best), bred), random.below(len(pool), bred))
        second = random.below(len(pool), bred)
        share = np.ldexp(random.uniform(bred), -random.below(3, bred).astype(np.int32))
        strength = np.ldexp(1.0, -random.below(8, bred).astype(np.int32))
        lead, reach = random.below(len(leads), nudged), np.ldexp(1.0, -random.below(7, nudged).astype(np.int32))
        arrays = []
        for position, (tensor, domain) in enumerate(zip(self._tensors, self._domains, strict=True)):
            a, b = _numbers(pool, position, first, tensor.size), _numbers(pool, position, second, tensor.size)
            values = a + (b - a) * share[:, None] + self._noise(domain, strength, tensor.size)
            if nudged and tensor.size:
                near = _numbers(leads, position, lead, tensor.size)
                near[np.arange(nudged)[:, None], random.below(tensor.size, nudged, 1)] += self._noise(domain, reach, 1)
                values = np.concatenate([values, near])
            values = np.clip(np.floor(values + 0.5) if domain.is_whole else values, domain.low, domain.high)
            arrays.append(domain.typed(values.reshape(count, *tensor.shape), tensor))
        return arrays

    def _noise(self, domain: Domain, strength: Doubles, size: int) -> Doubles:
        steps = self._random.bytes(len(strength), size) - 127.5
        return np.asarray(steps * (strength[:, None] * ((domain.high - domain.low) / 255)))


def _numbers(stimuli: Sequence[Stimulus], position: int, chosen: Ints, size: int) -> Doubles:
    stacked = np.stack([stimulus.arrays[position] for stimulus in stimuli]).reshape(len(stimuli), size)
    values = stacked[chosen].real.astype(np.float64)
    return np.where(np.isfinite(values), values, 0) if stacked.dtype.kind not in "biu" else values
