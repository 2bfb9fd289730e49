"""Tries what else a board may have computed, and keeps what gives exactly all that it has shown, on every vector."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial

import numpy as np

from micro_kernels.primitives.arrays import Array, Floats
from micro_rt.bits import differing, digest
from micro_rt.bundles.layers import Place, places_of
from micro_rt.diagnosis.causes import arena, builds, dumped_inputs, inputs, outputs, sequence
from micro_rt.diagnosis.causes.case import Case, Guess
from micro_rt.diagnosis.causes.chance import NEGLIGIBLE, Chance
from micro_rt.diagnosis.causes.order import rank
from micro_rt.diagnosis.evidence import Evidence, Numbers, ShownValues
from micro_rt.diagnosis.patterns import Pattern, patterns_in
from micro_rt.diagnosis.runner import FEW
from micro_rt.runtime.program import Program

__all__ = ["PossibleCause", "Search", "find_causes"]

_FAMILIES = {
    "targets": builds.other_targets,
    "mistakes with the input": inputs.input_mistakes,
    "mistakes with the dumped input": dumped_inputs.measured_mistakes,
    "other vectors": sequence.other_vectors,
    "stale buffers": sequence.stale_data,
    "mistakes with the state": sequence.state_mistakes,
    "mistakes with the arena": arena.arena_mistakes,
    "mistakes with the output": outputs.output_mistakes,
    "wrong channel scales": builds.first_channel_scale,
}
_LARGE_FAMILIES = {
    "kernel faults in many layers": builds.faults_in_many_layers,
    "states left by other runs": sequence.other_histories,
    "kernel faults in single layers": builds.faults_in_one_layer,
}
"""Their number grows with the model or the run, and they share one budget. Each of the others has one of its own."""
_BUDGET = 10**10
"""About ten seconds of work."""
_GROWTH = 8
"""Each round of a confirmation has this many times the vectors of the one before."""
_LONGEST_PRELUDE = 32
"""With state, a guess is tried on the first vector before it is run up to a difference that comes later than this."""


@dataclass(frozen=True)
class PossibleCause:
    """One computation that reproduces the dump, with the ``names`` of all causes that lead to it, likeliest first.

    ``mistakes`` has a sentence for each name that is no target. ``first_difference`` is the first tensor that is not
    as expected.
    """

    names: tuple[str, ...]
    mistakes: Mapping[str, str]
    first_difference: Place | None

    @property
    def targets(self) -> tuple[str, ...]:
        return tuple(name for name in self.names if name not in self.mistakes)


@dataclass(frozen=True)
class Search:
    """The result of trying causes. ``doubts`` say why it is weak evidence; ``unfinished``, what the budget cut.

    ``patterns`` describe the first tensor whose values differ.
    """

    causes: tuple[str, ...] = ()
    explanations: tuple[PossibleCause, ...] = ()
    tried: int = 0
    doubts: tuple[str, ...] = ()
    unfinished: tuple[str, ...] = ()
    patterns: tuple[Pattern, ...] = ()


def find_causes(
    program: Program,
    inputs: Sequence[Array],
    evidence: Evidence,
    predicted: Mapping[int, Array],
    reals: Mapping[int, Floats] | None = None,
) -> Search:
    """The arguments are those of `Case`, and some vector must differ."""
    case, unfinished = Case(program, inputs, evidence, predicted, reals or {}), list[str]()
    chance, trial = Chance(case), _Trial(case)
    fitting, tried = [], 0
    for guess in _guesses(case, unfinished):
        tried += 1
        if trial.passes_screening(guess, chance):
            fitting.append(guess)
    fitting = sorted(trial.confirmed(fitting, unfinished), key=partial(rank, own=program.target))
    doubts = []
    if fitting:
        likeliest = min(fitting, key=lambda guess: guess.any_order or guess.choices > 1)
        if (odds := chance.of(likeliest)) >= NEGLIGIBLE:
            doubts.append(_doubt(odds, tried))
    causes = tuple(dict.fromkeys(guess.name for guess in fitting))
    return Search(causes, _explanations(case, fitting), tried, tuple(doubts), tuple(unfinished), _patterns(case))


def _guesses(case: Case, unfinished: list[str]) -> Iterator[Guess]:
    for families in (*({name: family} for name, family in _FAMILIES.items()), _LARGE_FAMILIES):
        limit = case.runner.work + _BUDGET
        for description, family in families.items():
            for guess in family(case):
                if case.runner.work > limit:
                    unfinished.append(description)
                    break
                yield guess


class _Trial:
    """Tests guesses on one vector that differs, and the few that pass on ever more, until no vector is left."""

    def __init__(self, case: Case) -> None:
        self._case = case
        self._shown_of = cache(lambda vector: case.evidence.of([vector]))
        self._earliest = int(case.evidence.vectors[0])

    def passes_screening(self, guess: Guess, chance: Chance) -> bool:
        case = self._case
        if (vector := _first_tested(case, guess)) is None:
            return False
        is_late = case.program.keeps_state and vector > self._earliest + _LONGEST_PRELUDE
        for each in [max(self._earliest, guess.first_vector)] * is_late + [vector]:
            values = guess.predict(np.array([each]))
            fits = values is not None and case.fits(np.array([each]), values, self._shown_of(each))
            if values and each == case.vector:
                chance.note(values, fits=fits)
            if not fits:
                return False
        return True

    def confirmed(self, guesses: list[Guess], unfinished: list[str]) -> list[Guess]:
        """Every guess meets a round before the next begins, so that they share what they compute alike."""
        case = self._case
        for vectors in self._rounds():
            evidence = cache(lambda first, vectors=vectors: case.evidence.of(vectors[vectors >= first]))
            guesses = [each for each in guesses if self._fits(each, vectors, evidence(each.first_vector))]
        return guesses

    def _fits(self, guess: Guess, vectors: Numbers, evidence: Evidence) -> bool:
        if not (vectors := vectors[vectors >= guess.first_vector]).size:
            return True
        return (values := guess.predict(vectors)) is not None and self._case.fits(vectors, values, evidence)

    def _rounds(self) -> Iterator[Numbers]:
        """Those that differ rule out most, so they come first. With state, the earliest cost least."""
        case = self._case
        vectors = case.evidence.vectors
        if not case.program.keeps_state:
            vectors = vectors[np.argsort(~np.isin(vectors, case.differing), kind="stable")]
        start, length = 0, 2
        while start < len(vectors):
            yield np.sort(vectors[start : start + length])
            start, length = start + length, FEW if length < FEW else length * _GROWTH


def _first_tested(case: Case, guess: Guess) -> int | None:
    """The first vector that differs, of those that the guess speaks of."""
    return next((int(each) for each in case.differing if each >= guess.first_vector), None)


def _explanations(case: Case, guesses: Sequence[Guess]) -> tuple[PossibleCause, ...]:
    """Guesses are one computation if they agree in every layer of the first vector that differs."""
    places = places_of(case.program.model)
    groups: dict[bytes, tuple[Place | None, list[Guess]]] = {}
    for guess in guesses:
        vector = np.array([_first_tested(case, guess)])
        values, expected = guess.predict(vector) or {}, case.run(vector) or {}
        pairs = [
            (at, np.asarray(values[at.tensor.index]), expected[at.tensor.index])
            for at in places
            if at.tensor.index in values and at.tensor.index in expected
        ]
        if (key := digest(actual for place, actual, _ in pairs if place.operator)) not in groups:
            changed = (
                place for place, actual, right in pairs if actual.dtype != right.dtype or differing(actual, right).any()
            )
            groups[key] = next(changed, None), []
        groups[key][1].append(guess)
    return tuple(_explanation(members, place) for place, members in groups.values())


def _explanation(guesses: Sequence[Guess], first_difference: Place | None) -> PossibleCause:
    mistakes: dict[str, str] = {}
    for guess in guesses:
        if guess.target is None:
            mistakes.setdefault(guess.name, guess.sentence)
    return PossibleCause(tuple(dict.fromkeys(guess.name for guess in guesses)), mistakes, first_difference)


def _doubt(odds: float, tried: int) -> str:
    often = "most of the time" if odds > 1 / 2 else f"about once in {float(f'{1 / odds:.1g}'):.0f} times"
    return f"One of {tried:,} guesses fits so little by chance {often}: many inputs and faults give this same dump."


def _patterns(case: Case) -> tuple[Pattern, ...]:
    for shown in case.evidence.shown:
        if isinstance(shown, ShownValues) and not shown.is_foreign:
            expected = case.predicted[shown.place.tensor.index][shown.vectors]
            if (wrong := shown.differing(expected)).any():
                right = expected.reshape(len(expected), -1)[:, : shown.width]
                return tuple(patterns_in(shown.place, shown.vectors, np.where(wrong, shown.dump.values, right), right))
    return ()
