"""Tries what else a board may have computed, and keeps what gives exactly the tensors that it has shown."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from micro_kernels.primitives.arrays import Array
from micro_rt.bits import differing, digest
from micro_rt.bundles.layers import Place, places_of
from micro_rt.diagnosis.causes import arena, buffers, builds, sequence
from micro_rt.diagnosis.causes.case import Case, Guess
from micro_rt.runtime.machine import Values

__all__ = ["Case", "PossibleCause", "Search", "find_causes"]

_CHEAP_GUESSES = (
    builds.other_targets,
    buffers.input_mistakes,
    sequence.other_vectors,
    sequence.stale_data,
    sequence.state_mistakes,
    arena.arena_mistakes,
    buffers.output_mistakes,
    builds.first_channel_scale,
)
_COSTLY_GUESSES = {
    "kernel faults in many layers": builds.faults_in_many_layers,
    "states left by other runs": sequence.other_histories,
    "kernel faults in single layers": builds.faults_in_one_layer,
}
_BUDGET = 10**10
"""The work, about ten seconds of it, for the guesses whose number grows with the model or the bundle."""
_SPARE_BITS = 7
"""A dump must hold this many bits more than it takes to count the guesses, or one in 100 would fit by chance."""


@dataclass(frozen=True)
class PossibleCause:
    """One computation that reproduces the dump, with all causes that lead to it on this vector.

    ``mistakes`` has a sentence for each name. ``first_difference`` is the first tensor that is not as expected.
    """

    targets: tuple[str, ...]
    mistakes: Mapping[str, str]
    first_difference: Place | None


@dataclass(frozen=True)
class Search:
    """The result of trying causes. ``doubts`` say why it is weak evidence; ``unfinished``, what the budget cut."""

    explanations: tuple[PossibleCause, ...] = ()
    tried: int = 0
    doubts: tuple[str, ...] = ()
    unfinished: tuple[str, ...] = ()

    @property
    def causes(self) -> list[str]:
        return list(dict.fromkeys(name for each in self.explanations for name in (*each.targets, *each.mistakes)))


def find_causes(case: Case) -> Search:
    unfinished: list[str] = []
    found: dict[bytes, tuple[Values, list[Guess]]] = {}
    tried = 0
    layers = [place.tensor.index for place in places_of(case.program.model) if place.operator]
    for guess in _guesses(case, unfinished):
        tried += 1
        if (values := guess.values) and case.is_reproduced_by(values):
            found.setdefault(digest(values[index] for index in layers), (values, []))[1].append(guess)
    explanations = tuple(_explanation(case, values, guesses) for values, guesses in found.values())
    doubts = _doubts(case, [values for values, _ in found.values()], tried) if found else ()
    return Search(explanations, tried, tuple(doubts), tuple(unfinished))


def _guesses(case: Case, unfinished: list[str]) -> Iterator[Guess]:
    for family in _CHEAP_GUESSES:
        yield from family(case)
    limit = case.runner.work + _BUDGET
    for description, family in _COSTLY_GUESSES.items():
        for guess in family(case):
            yield guess
            if case.runner.work > limit:
                unfinished.append(description)
                break


def _explanation(case: Case, values: Values, guesses: Sequence[Guess]) -> PossibleCause:
    mistakes: dict[str, str] = {}
    for guess in guesses:
        if guess.sentence:
            mistakes.setdefault(guess.name, guess.sentence)
    places = places_of(case.program.model)
    changed = (each for each in places if differing(*(at[each.tensor.index] for at in (values, case.expected))).any())
    return PossibleCause(tuple(guess.name for guess in guesses if not guess.sentence), mistakes, next(changed, None))


def _doubts(case: Case, results: Sequence[Values], tried: int) -> Iterator[str]:
    shown = [results[0][each.place.tensor.index] for each in case.evidence]
    free = [int(np.count_nonzero(~_is_saturated(array))) for array in shown]
    bits = sum(8 * array.itemsize * count + array.size - count for array, count in zip(shown, free, strict=True))
    if not any(free):
        yield "Every value is at an end of its range, and many inputs give such a result."
    elif bits < math.log2(tried) + _SPARE_BITS:
        yield f"The dump holds so little that one of {tried:,} guesses can fit it by chance."
    if len(results) > 1:
        yield f"{len(results):,} computations that differ inside the model give this same dump."


def _is_saturated(values: Array) -> Array:
    """For floats, the ends are those of a probability."""
    if values.dtype.kind in "iu":
        return np.isin(values, (np.iinfo(values.dtype).min, np.iinfo(values.dtype).max))
    return np.asarray((values == 0) | (values == 1))
