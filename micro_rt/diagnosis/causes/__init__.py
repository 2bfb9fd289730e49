"""Tries what else a board may have computed, and keeps what gives exactly all that it has shown, on every vector."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial

import numpy as np

from micro_kernels.primitives.arrays import Array, Floats
from micro_rt.bits import differing, digest
from micro_rt.bundles.layers import Place, places_of
from micro_rt.diagnosis.causes import arena, builds, dumped_inputs, inputs, outputs, sequence, unknown_reals
from micro_rt.diagnosis.causes.case import Case, Guess, Prediction
from micro_rt.diagnosis.causes.chance import NEGLIGIBLE
from micro_rt.diagnosis.causes.order import rank
from micro_rt.diagnosis.causes.trial import Families, Trial
from micro_rt.diagnosis.evidence import Evidence, ShownValues
from micro_rt.diagnosis.patterns import Pattern, patterns_in
from micro_rt.diagnosis.proof import group_targets
from micro_rt.diagnosis.runner import Runner
from micro_rt.runtime.program import Program

__all__ = ["PossibleCause", "Search", "find_causes"]

FAMILIES: Families = (
    {"targets": builds.other_targets},
    {"mistakes with the input": inputs.input_mistakes, "scales of the input": dumped_inputs.measured_mistakes},
    {"mistakes with the output": outputs.output_mistakes},
    {"other vectors": sequence.other_vectors, "stale buffers": sequence.stale_data},
    {"mistakes with the arena": arena.arena_mistakes},
    {"mistakes with the state": sequence.state_mistakes, "states left by other runs": sequence.other_histories},
    {
        "wrong channel scales": builds.known_faults,
        "kernel faults in many layers": builds.faults_in_many_layers,
        "kernel faults in single layers": builds.faults_in_one_layer,
    },
)
"""The generators of guesses, each with what the report calls them. Those in one mapping are screened on one budget."""
_LAST_RESORT = ({"real values behind the input": unknown_reals.floats_in_the_input},)


@dataclass(frozen=True)
class PossibleCause:
    """One computation that reproduces the dump, with the ``names`` of all causes that lead to it, likeliest first.

    ``mistakes`` has a sentence for each name that is no target. ``first_difference`` is the first tensor that is not
    as expected. ``groups`` has all the targets once more, with those together that are provably the same for the model.
    """

    names: tuple[str, ...]
    mistakes: Mapping[str, str]
    first_difference: Place | None
    groups: tuple[tuple[str, ...], ...] = ()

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
    engine: str = "auto",
) -> Search:
    """The arguments are those of `Case`, and some vector must differ. The ``engine`` changes only the time."""
    return search(Case(program, inputs, evidence, predicted, reals or {}, Runner(engine)), FAMILIES, _LAST_RESORT)


def search(case: Case, families: Families, last_resort: Families = ()) -> Search:
    """The ``last_resort`` is tried only if nothing else fits."""
    trial = Trial(case)
    fitting = sorted(trial.fitting(families) or trial.fitting(last_resort), key=partial(rank, own=case.program.target))
    doubts = []
    if fitting:
        least_fitted = min(fitting, key=lambda guess: guess.any_order or guess.choices > 1)
        if (odds := trial.chance.of(least_fitted)) >= NEGLIGIBLE:
            doubts.append(_doubt(odds, trial.tried))
    for name, count in {
        guess.name: trial.confirmed_on[guess.predict] for guess in fitting if guess.predict in trial.confirmed_on
    }.items():
        doubts.append(f"It takes too long to try {name} on more than {count:,} of the vectors.")
    causes, explanations = tuple(dict.fromkeys(guess.name for guess in fitting)), _explanations(case, fitting)
    return Search(causes, explanations, trial.tried, tuple(doubts), tuple(trial.unfinished), _patterns(case))


def _explanations(case: Case, guesses: Sequence[Guess]) -> tuple[PossibleCause, ...]:
    """Guesses are one computation if they agree in every layer of the first vector that differs."""
    places = places_of(case.program.model)
    groups: dict[bytes, tuple[Place | None, list[Guess]]] = {}

    @cache
    def group_of(predict: Prediction, vector: int) -> list[Guess]:
        values, expected = predict(np.array([vector])) or {}, case.run(np.array([vector])) or {}
        known = {place: index for place in places if (index := place.tensor.index) in values and index in expected}
        if (key := digest(values[index] for place, index in known.items() if place.operator)) not in groups:
            changed = (place for place, index in known.items() if not _is_same(values[index], expected[index]))
            groups[key] = next(changed, None), []
        return groups[key][1]

    for guess in guesses:
        group_of(guess.predict, case.first_differing(guess.first_vector)).append(guess)
    return tuple(_explanation(case, members, place) for place, members in groups.values())


def _is_same(actual: Array, expected: Array) -> bool:
    return actual.dtype == expected.dtype and not differing(actual, expected).any()


def _explanation(case: Case, guesses: Sequence[Guess], first_difference: Place | None) -> PossibleCause:
    mistakes: dict[str, str] = {}
    for guess in guesses:
        if guess.target is None:
            mistakes.setdefault(guess.name, guess.sentence)
    names = tuple(dict.fromkeys(guess.name for guess in guesses))
    found = group_targets(case.programs, [guess.target for guess in guesses if guess.target])
    groups = [tuple(target.name for target in group) for group in (*found.groups, *zip(found.unproved))]
    return PossibleCause(
        names, mistakes, first_difference, tuple(sorted(groups, key=lambda each: names.index(each[0])))
    )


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
