"""The search for vectors that catch mutants, and the choice among those that it finds."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from micro_kernels.primitives.arrays import Array
from micro_rt.stimuli.aiming import breeding
from micro_rt.stimuli.aiming.breeding import SEARCHED, Breeder
from micro_rt.stimuli.aiming.budget import DEFAULT_WORK
from micro_rt.stimuli.aiming.construction import Constructor
from micro_rt.stimuli.aiming.trials import CAUGHT, UNTRIED, Trace, Trials
from micro_rt.stimuli.seeded import Stimulus, stacked

_ROUND = DEFAULT_WORK // 16
"""The work that one round gives to the mutants. A third as much goes into new vectors."""
_FIRST_BATCH, _LARGEST_BATCH = 32, 4096
_SCOUTING_ROUNDS = 4
_CONSTRUCTION = _ROUND // 12
"""The work per round that goes into building vectors for one mutant."""
_PATIENCE = 12_000
"""At the default effort, the search ends after so many vectors without a catch."""


@dataclass(eq=False)
class Entry:
    """A vector with its verdict on each mutant."""

    stimulus: Stimulus
    verdicts: Array

    @property
    def catches(self) -> Array:
        return np.asarray(self.verdicts == CAUGHT)


def caught_by(entries: Sequence[Entry], mutants: int) -> Array:
    return np.asarray(np.any([np.zeros(mutants, bool), *(entry.catches for entry in entries)], axis=0))


def batch_length(trials: Trials) -> int:
    """How many vectors a round can afford to make and to trace."""
    making = breeding.PER_ELEMENT * sum(tensor.size for tensor in trials.program.model.inputs)
    return max(2, min(_LARGEST_BATCH, _ROUND // 3 // (trials.program.cost.per_vector + making)))


def cover(entries: Sequence[Entry], wanted: Array, most: int | None = None) -> list[Entry]:
    """Few entries that catch all the wanted mutants that any does, or ``most`` that catch many. It is greedy."""
    catches = np.array([entry.catches & wanted for entry in entries], bool).reshape(len(entries), len(wanted))
    chosen: list[int] = []
    while (gains := (catches & ~catches[chosen].any(axis=0)).sum(axis=1)).any():
        chosen.append(int(gains.argmax()))
    for number in chosen[::-1]:
        if catches[chosen][:, catches[number]].sum(axis=0).min() > 1:
            chosen.remove(number)
    return [entries[number] for number in chosen[:most]]


def settle(trials: Trials, entries: Sequence[Entry]) -> None:
    """Try the entries, in order, on the mutants that none of them is known to catch."""
    missed, start, length = ~caught_by(entries, len(trials.mutants)), 0, 1
    waiting = [entry for entry in entries if np.any(entry.verdicts[missed] == UNTRIED)]
    while (
        (some := waiting[start : start + length])
        and missed.any()
        and trials.budget.left > trials.program.cost.of(length)
    ):
        _fill_in(trials, some, trials.trace(stacked([entry.stimulus for entry in some])), missed)
        missed &= ~caught_by(some, len(missed))
        start, length = start + length, min(4 * length, batch_length(trials))
        trials.budget.report()


def compare(trials: Trials, entries: Sequence[Entry]) -> None:
    """Try the entries on each other's catches, first on those of the entries that could most easily be spared."""
    if len(entries) > 1 and trials.budget.left > trials.program.cost.of(len(entries)):
        trace = trials.trace(stacked([entry.stimulus for entry in entries]))
        for catches in sorted((entry.catches for entry in entries), key=np.count_nonzero):
            _fill_in(trials, entries, trace, catches)


def _fill_in(trials: Trials, entries: Sequence[Entry], trace: Trace, mutants: Array) -> None:
    known = np.array([entry.verdicts for entry in entries])[trace.rows]
    orders = {number: np.flatnonzero(known[:, number] == UNTRIED) for number in np.flatnonzero(mutants).tolist()}
    for row, verdicts in zip(trace.rows, np.maximum(known, trials.judge(trace, orders).verdicts), strict=True):
        entries[row].verdicts = verdicts


class Search:
    """Rounds of new vectors against the mutants that are still at large."""

    def __init__(self, trials: Trials, constructor: Constructor, breeder: Breeder, at_large: Array) -> None:
        self._trials, self._breeder, self._at_large = trials, breeder, at_large.copy()
        self._aimed = [constructor.aimed_at(mutant) for mutant in trials.mutants]
        self._rare: list[int] = []
        """The mutants whose layer seldom differed in the last round."""
        self._leads: list[Stimulus] = []

    def run(self, openers: Sequence[Stimulus]) -> list[Entry]:
        """The vectors that were the first to catch a mutant. The ``openers`` get their turn before bred ones."""
        budget, longest = self._trials.budget, batch_length(self._trials)
        length, queue, fruitless = min(_FIRST_BATCH, longest), iter(openers), 0
        found: list[Entry] = []
        if self._at_large.any():
            self._scout(length)
        while self._at_large.any() and fruitless * DEFAULT_WORK < _PATIENCE * budget.total:
            if budget.left < 2 * self._trials.program.cost.of(length):
                break
            waiting = list(islice(queue, 2 * length if length >= _FIRST_BATCH else length // 4))
            catchers = self._round(length, waiting if found else [*self._breeder.elite[:1], *waiting])
            found += catchers
            fruitless, length = 0 if catchers else fruitless + length, min(4 * length, longest)
            budget.report()
        return found

    def _scout(self, length: int) -> None:
        """Look for sensitive vectors before any work goes into mutants."""
        trials, breeder = self._trials, self._breeder
        if trials.budget.left > 4 * trials.program.cost.of(len(breeder.founders)):
            self._traced(breeder.founders, 0)
            for _ in range(_SCOUTING_ROUNDS if breeder.elite and len(trials.program.steps) > 1 else 0):
                self._traced([], length)

    def _round(self, length: int, stimuli: list[Stimulus]) -> list[Entry]:
        owners = [-1] * len(stimuli)
        for number, stimulus in self._constructed(length):
            owners.append(number)
            stimuli.append(stimulus)
        trace, origins = self._traced(stimuli, length)
        if not len(trace):
            return []
        owner, rows = np.array(owners + [-1] * length)[trace.rows], np.arange(len(trace))
        numbers = np.flatnonzero(self._at_large).tolist()
        orders = {number: np.argsort((owner != number) & (rows > 0), kind="stable") for number in numbers}
        outcome = self._trials.judge(trace, orders, _ROUND // len(numbers))
        catchers = [
            Entry(self._breeder.stimulus(trace, row, origins), outcome.verdicts[row].copy())
            for row in np.flatnonzero((outcome.verdicts == CAUGHT).any(axis=1)).tolist()
        ]
        catchers = cover(catchers, self._at_large)
        self._at_large &= ~caught_by(catchers, len(self._at_large))
        self._rare = [n for n, fired in outcome.fired.items() if self._at_large[n] and 2 * fired <= len(trace)]
        closest = (row for number, row in outcome.closest.items() if self._at_large[number])
        self._leads = [self._breeder.stimulus(trace, row, origins) for row in closest]
        return catchers

    def _constructed(self, length: int) -> Iterator[tuple[int, Stimulus]]:
        budget = self._trials.budget
        for number in self._rare:
            enough = budget.spent + _CONSTRUCTION
            for stimulus in islice(self._aimed[number], max(1, length // 16)):
                yield number, stimulus
                if budget.spent > enough:
                    break

    def _traced(self, stimuli: Sequence[Stimulus], children: int) -> tuple[Trace, list[str]]:
        """These vectors and so many new ones, the most sensitive first."""
        parts = [stacked(stimuli)] if stimuli else []
        if children:
            parts.append(self._breeder.children(children, self._leads))
            self._trials.budget.spent += breeding.PER_ELEMENT * sum(array.size for array in parts[-1])
        origins = [stimulus.origin for stimulus in stimuli] + [SEARCHED] * children
        trace = self._trials.trace([np.concatenate(arrays) for arrays in zip(*parts, strict=True)])
        return self._breeder.ranked(trace, origins), origins
