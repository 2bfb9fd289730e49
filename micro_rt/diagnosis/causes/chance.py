"""How often an unrelated mismatch would have fitted one of the guesses.

Counting bytes cannot tell: a softmax of two classes holds one number, and coarse logits reach few of its codes. So
thousands of unrelated results are simulated at the last layer that mixes its inputs, taken through the layers after
it, and compared with the dump as any guess is. They are of two kinds, of which the likelier counts: the model's
results for other inputs, and the right result with errors as large as those that the guesses make.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from micro_kernels.primitives.arrays import Doubles
from micro_rt.bits import differing, digest
from micro_rt.diagnosis.causes.case import Case, Guess, agreeing
from micro_rt.diagnosis.causes.outputs import read_as_floats
from micro_rt.diagnosis.evidence import Shown, ShownValues
from micro_rt.errors import MicroRtError
from micro_rt.model.graph import Tensor
from micro_rt.runtime.machine import Values, run_layer
from micro_rt.stimuli.seeded import RandomStream, Stimuli, stacked
from micro_rt.targets.verdict import Step

NEGLIGIBLE = 0.005
"""Half of the 1% that is promised, since the chance is itself an estimate."""
_SAMPLES = 2**14
_SAMPLED_ELEMENTS = 2**18
_FEWEST_SAMPLES = 16
CHANCE_PER_MISS = 1 / 4
"""Where no sample fits, each element that even the nearest one misses makes a fit this much rarer."""
_MOST_VECTORS = 16
_MOST_TENSORS = 3
_OTHER_INPUTS = 24
_SENSITIVE_SHARE = 1 / 4
"""Of the vectors that agree, the share that is taken to be as easily upset as those that differ."""
_LARGEST_TAIL = 4096
"""In elements of a layer's input."""


@dataclass(frozen=True)
class _Tail:
    """The layers that only map a tensor's values to those that were shown, such as a softmax and a DEQUANTIZE."""

    source: Tensor
    steps: tuple[Step, ...]


class Chance:
    """The results of the guesses on the first vector that differs, and the estimate that rests on them."""

    def __init__(self, case: Case) -> None:
        self._case = case
        self._random = RandomStream(0, "chance")
        self._tails = {tensor: _tail_of(case, tensor) for tensor in case.tensors}
        self._sources = {tail.source.index for tail in self._tails.values()}
        self._results: set[bytes] = set()
        self._rivals: dict[bytes, Values] = {}

    def note(self, values: Values, *, fits: bool) -> None:
        """Guesses that give one result are one try."""
        shown = [values[tensor.index] for tensor in self._case.tensors if tensor.index in values]
        self._results.add(digest(map(np.asarray, shown)))
        sources = {index: values[index] for index in self._sources if index in values}
        if not fits and len(sources) == len(self._sources) and sum(each.size for each in sources.values()) <= 2**16:
            self._rivals.setdefault(digest(map(np.asarray, sources.values())), sources)

    def of(self, guess: Guess) -> float:
        """The expected number of guesses that fit an unrelated mismatch as this one fits the dump, up to 1.

        Each further vector that differs must be hit again, unless it shows what an earlier one did.
        """
        if guess.is_hint:
            return 1
        chance, seen = max(1, len(self._results)) / self._placements(), set[bytes]()
        for vector, values in self._results_of(guess):
            if (key := digest(np.asarray(values[each.index]) for each in self._case.tensors)) not in seen:
                hit = min(
                    (self._hit(guess, each, values, is_first=not seen) for each in self._wrong(vector)), default=1
                )
                chance *= min(1, hit * guess.choices)
                seen.add(key)
            if chance < NEGLIGIBLE:
                break
        return min(1, chance)

    def _results_of(self, guess: Guess) -> Iterator[tuple[int, Values]]:
        vectors = self._case.differing[self._case.differing >= guess.first_vector]
        for vector in vectors[np.unique(np.linspace(0, len(vectors) - 1, _MOST_VECTORS, dtype=int))].tolist():
            if values := guess.predict(np.array([vector])):
                yield vector, values

    def _wrong(self, vector: int) -> list[Shown]:
        """The first few tensors that differ. Later ones follow from them, so only the rarest counts."""
        return self._case.wrong_in(vector)[:_MOST_TENSORS]

    def _placements(self) -> float:
        """In how many ways as many differences could have fallen among the vectors. Equal results count once."""
        case = self._case
        right = np.setdiff1d(case.evidence.vectors, case.differing)[:4096]
        distinct = {digest(array[at] for array in case.predicted.values()) for at in right}
        return math.comb(int(len(distinct) * _SENSITIVE_SHARE) + (wrong := min(len(case.differing), 2)), wrong)

    @np.errstate(all="ignore")
    def _hit(self, guess: Guess, shown: Shown, values: Values, *, is_first: bool) -> float:
        """The chance that one unrelated result gives ``shown``, as the ``values`` of the guess do.

        A guess that has fitted one vector by chance is known to make errors of the right size.
        """
        source, expected = self._tails[shown.place.tensor].source, self._case.run(shown.vectors[:1])
        if not expected or source.dtype.kind not in "iuf":
            return 1 / 2
        right, count = _flat([expected], source), max(_FEWEST_SAMPLES, min(_SAMPLES, _SAMPLED_ELEMENTS // source.size))
        others = _flat([self._other_results], source)
        if isinstance(shown, ShownValues) and shown.is_foreign and len(others):  # No small error gives such numbers.
            return self._share_fitting(guess, shown, values, self._among(others, others, count))
        errors = _flat([values], source) - right
        if is_first or not errors.any():
            errors = np.concatenate(
                [errors, _flat(list(self._rivals.values()), source) - _flat([self._case.expected], source)]
            )
        kinds = [right + self._like(errors, count)]
        if len(results := np.concatenate([_flat(list(self._rivals.values()), source), others])):
            kinds.append(self._among(results, others, count))
        return max(self._share_fitting(guess, shown, values, each) for each in kinds)

    def _like(self, errors: Doubles, count: int) -> Doubles:
        """Errors of about these sizes, with other signs and in other elements."""
        random, size = self._random, errors.shape[1]
        chosen = np.take_along_axis(errors[random.below(len(errors), count)], random.uniform(count, size).argsort(), 1)
        return np.asarray(chosen * (2 * random.below(2, count, size) - 1) * (0.5 + random.uniform(count, size)))

    def _among(self, results: Doubles, unchanged: Doubles, count: int) -> Doubles:
        """Each is a result plus a part of the difference of two more, which keeps what relates the elements.

        Some stay ``unchanged``, since a model can have one very result for many inputs.
        """
        first, second, third = results[self._random.below(len(results), 3, count)]
        between = first + self._random.uniform(count, 1) / 2 * (second - third)
        repeated = unchanged.repeat(count // 4 // max(1, len(unchanged)) or 1, axis=0)
        return np.concatenate([between, repeated])

    def _share_fitting(self, guess: Guess, shown: Shown, values: Values, samples: Doubles) -> float:
        tensor = shown.place.tensor
        tail = self._tails[tensor]
        if tail.source.dtype.kind != "f":
            limits = np.iinfo(tail.source.dtype)
            samples = np.clip(np.rint(samples), limits.min, limits.max)
        tensors = {tail.source.index: samples.astype(tail.source.dtype).reshape(-1, *tail.source.shape)}
        try:
            for step in tail.steps:
                tensors = run_layer(self._case.program, step, tensors)
        except MicroRtError:
            return 1
        results = tensors[tensor.index].reshape(len(samples), -1)
        right = np.broadcast_to(self._case.predicted[tensor.index][shown.vectors[0]].ravel(), results.shape)
        is_mismatch, shown = differing(results, right).any(axis=1), shown.rows(np.array([0]))
        if isinstance(shown, ShownValues) and shown.is_foreign:
            results = read_as_floats(results)
        if guess.any_order and isinstance(shown, ShownValues):
            ascending = shown.dump.at(np.array(0)).at(shown.dump.values.argsort())
            results, shown = np.sort(results), replace(shown, dump=ascending)
        shown = shown.rows(np.zeros(len(samples), np.int64))
        if hits := int((agreeing(shown, results) & is_mismatch).sum()):
            return hits / len(samples)
        if isinstance(shown, ShownValues):
            misses = shown.differing(np.asarray(results)) & ~np.ma.getmaskarray(results)[:, : shown.width]
        else:
            misses = differing(results, np.broadcast_to(values[tensor.index].reshape(1, -1), results.shape))
        return float(CHANCE_PER_MISS ** int(misses.sum(axis=1).min()) / _SAMPLES)

    @cached_property
    def _other_results(self) -> Values:
        """Of seeded inputs that are not constant, as a sensor's are not."""
        case, stimuli = self._case, Stimuli(self._case.program.model, 0)
        seeded = [next(stimuli.candidates(number)) for number in range(_OTHER_INPUTS)]
        inputs = stacked([each for each in seeded if each.origin in ("uniform", "smooth", "faint", "extremes")])
        return (inputs and case.run_on(inputs, np.arange(len(inputs[0])), keep=self._sources)) or {}


def _flat(results: Sequence[Values], tensor: Tensor) -> Doubles:
    """A row of finite numbers for each vector. A mistake in reading may have left another type, which is no result."""
    arrays = [np.asarray(each[tensor.index]) for each in results if tensor.index in each]
    rows = [each.reshape(-1, tensor.size) for each in arrays if each.dtype == tensor.dtype]
    return np.asarray(np.nan_to_num(np.concatenate([np.empty((0, tensor.size)), *rows]), posinf=0, neginf=0))


def _tail_of(case: Case, tensor: Tensor) -> _Tail:
    """Goes back through the small layers that have one input and no weights."""
    steps: list[Step] = []
    while (step := case.program.writers.get(tensor)) and (call := step.call) and not call.keeps_state:
        read = [each.tensor for each in call.operands if each.tensor]
        if len(read) != 1 or read[0].is_constant or read[0].is_variable or "machine" in call.keywords:
            break
        if not 0 < read[0].size <= _LARGEST_TAIL or (tensor.dtype.kind == "f" and read[0].size > tensor.size):
            break
        steps.insert(0, step)
        tensor = read[0]
    return _Tail(tensor, tuple(steps))
