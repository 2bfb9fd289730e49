"""New vectors from old ones, for the layers that no construction reaches."""

from collections.abc import Sequence

import numpy as np

from micro_kernels.primitives.arrays import Array, Doubles
from micro_rt.model.graph import Tensor
from micro_rt.model.tensor_types import QUANTIZED_TYPES
from micro_rt.runtime.program import Program
from micro_rt.stimuli.aiming.simulation import Trace
from micro_rt.stimuli.domains import Domain, domain_of
from micro_rt.stimuli.seeded import RandomStream, Stimulus, stacked

SEARCHED = "searched"
COST_PER_ELEMENT = 30

_MOST_KEPT, _MOST_BLENDED = 48, 4


class VectorMixer:
    """A source of new vectors, mixed from the most sensitive ones seen.

    Those are the ones whose last quantized tensor is farthest from its limits: a saturated softmax hides every earlier
    mistake, and one that is undecided between classes shows most of them.
    """

    def __init__(self, program: Program, originals: Sequence[Stimulus], seed: int) -> None:
        self._tensors, self._random = program.model.inputs, RandomStream(seed, "breeding")
        self._domains = [domain_of(program.model.main, tensor) for tensor in self._tensors]
        written = [tensor for step in program.steps if step.call for tensor in step.call.outputs]
        quantized = [each for each in written if each.scales.size and each.type in QUANTIZED_TYPES]
        self._last_quantized = quantized[-1] if quantized else None
        self.originals = list(originals)
        self._kept: dict[bytes, tuple[int, Stimulus]] = {}

    @property
    def most_sensitive(self) -> list[Stimulus]:
        return [stimulus for _, stimulus in self._kept.values()]

    def ranked(self, trace: Trace, origins: Sequence[str]) -> Trace:
        """The trace with its most sensitive vectors first. These are remembered."""
        if self._last_quantized is None or not len(trace):
            return trace
        limits = np.iinfo(self._last_quantized.dtype)
        codes = trace.values[self._last_quantized.index].reshape(len(trace), self._last_quantized.size).astype(np.int64)
        scores = ((codes - limits.min) * (limits.max - codes)).sum(axis=1)
        trace = trace.take(order := np.argsort(-scores, kind="stable"))
        for row, score in enumerate(scores[order[:_MOST_KEPT]].tolist()):
            stimulus = self.stimulus(trace, row, origins)
            self._kept.setdefault(stimulus.digest, (score, stimulus))
        self._kept = dict(sorted(self._kept.items(), key=lambda item: -item[1][0])[:_MOST_KEPT])
        return trace

    def stimulus(self, trace: Trace, row: int, origins: Sequence[str]) -> Stimulus:
        return Stimulus(origins[trace.rows[row]], [trace.values[each.index][row, ...].copy() for each in self._tensors])

    def mixed(self, count: int, near_misses: Sequence[Stimulus] = ()) -> list[Array]:
        """Blends of two vectors under noise of any strength, and ``near_misses`` with a few elements nudged."""
        random, best = self._random, self.most_sensitive[:_MOST_BLENDED]
        pool = [*best, *self.originals]
        nudged = count // 2 if near_misses and count >= 32 else 0
        blended = count - nudged
        from_best = random.below(4, blended) > 0
        first = np.where(from_best, random.below(len(best), blended), random.below(len(pool), blended))
        second = random.below(len(pool), blended)
        share = np.ldexp(random.uniform(blended), -random.below(3, blended).astype(np.int32))
        strength = np.ldexp(1.0, -random.below(8, blended).astype(np.int32))
        nearest = random.below(len(near_misses), nudged)
        reach = np.ldexp(1.0, -random.below(7, nudged).astype(np.int32))
        arrays = []
        for position, (tensor, domain) in enumerate(zip(self._tensors, self._domains, strict=True)):
            a, b = (_numbers(stacked(pool)[position][rows], tensor.size) for rows in (first, second))
            values = a + (b - a) * share[:, None] + self._noise(domain, strength, tensor.size)
            if nudged and tensor.size:
                near = _numbers(stacked(near_misses)[position][nearest], tensor.size)
                near[np.arange(nudged)[:, None], random.below(tensor.size, nudged, 1)] += self._noise(domain, reach, 1)
                values = np.concatenate([values, near])
            arrays.append(_typed(values, domain, tensor))
        return arrays

    def varied(self, sequence: Sequence[Array], start: int) -> list[Array]:
        """The sequence with a span from ``start`` on drawn toward an original or toward other vectors of its own."""
        random, count = self._random, len(sequence[0])
        length = 1 + random.below((count - start) >> random.below(3).item()).item()
        first, source = start + random.below(count - start - length + 1).item(), random.below(count - length + 1).item()
        share, strength = np.ldexp(random.uniform(2), -random.below(4, 2).astype(np.int32))
        arrays, original = [array.copy() for array in sequence], random.below(2 * len(self.originals)).item()
        for position, (tensor, domain, array) in enumerate(zip(self._tensors, self._domains, arrays, strict=True)):
            own = _numbers(array, tensor.size)
            goal = own[source : source + length]
            if original < len(self.originals):
                goal = _numbers(self.originals[original].arrays[position][None], tensor.size)
            values = own[first : first + length]
            values += (goal - values) * share + self._noise(domain, np.full(1, strength), tensor.size)
            array[first : first + length] = _typed(values, domain, tensor)
        return arrays

    def _noise(self, domain: Domain, strength: Doubles, size: int) -> Doubles:
        offsets = self._random.bytes(len(strength), size) - 127.5
        return np.asarray(offsets * (strength[:, None] * ((domain.high - domain.low) / 255)))


def _numbers(vectors: Array, size: int) -> Doubles:
    values = vectors.reshape(len(vectors), size).real.astype(np.float64)
    return np.where(np.isfinite(values), values, 0) if vectors.dtype.kind not in "biu" else values


def _typed(numbers: Doubles, domain: Domain, tensor: Tensor) -> Array:
    numbers = np.clip(np.floor(numbers + 0.5) if domain.is_whole else numbers, domain.low, domain.high)
    return domain.typed(numbers.reshape(len(numbers), *tensor.shape), tensor)
