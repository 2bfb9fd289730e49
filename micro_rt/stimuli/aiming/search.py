"""The search for vectors that catch faults, and the choice among those that it finds."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice

import numpy as np

from micro_kernels.primitives.arrays import Array
from micro_rt.stimuli.aiming import mixing
from micro_rt.stimuli.aiming.budget import DEFAULT_WORK
from micro_rt.stimuli.aiming.construction import VectorBuilder
from micro_rt.stimuli.aiming.mixing import SEARCHED, VectorMixer
from micro_rt.stimuli.aiming.simulation import CAUGHT, UNTRIED, FaultSimulator, Trace
from micro_rt.stimuli.seeded import Stimulus, stacked

_ROUND_COST = DEFAULT_WORK // 16
"""The work that one round gives to the faults. A third as much goes into new vectors."""
_FIRST_BATCH, _LARGEST_BATCH = 32, 4096
_SENSITIVITY_ROUNDS = 4
_BUILDING_COST = _ROUND_COST // 12
"""The work per round that goes into building vectors for one fault."""
_MOST_VECTORS_WITHOUT_CATCH = 12_000
"""At the default effort, the search ends after so many vectors without a catch."""


@dataclass(eq=False)
class ScoredVector:
    """A vector with its verdict on each fault."""

    stimulus: Stimulus
    verdicts: Array

    @property
    def catches(self) -> Array:
        return np.asarray(self.verdicts == CAUGHT)


def caught_by(scored: Sequence[ScoredVector], faults: int) -> Array:
    return np.asarray(np.any([np.zeros(faults, bool), *(vector.catches for vector in scored)], axis=0))


def batch_length(simulator: FaultSimulator) -> int:
    """How many vectors a round can afford to make and to trace."""
    mixing_cost = mixing.COST_PER_ELEMENT * sum(tensor.size for tensor in simulator.program.model.inputs)
    return max(2, min(_LARGEST_BATCH, _ROUND_COST // 3 // (simulator.program.cost.per_vector + mixing_cost)))


def cover(scored: Sequence[ScoredVector], wanted: Array, most: int | None = None) -> list[ScoredVector]:
    """Few vectors that catch all the wanted faults that any does, or ``most`` that catch many. It is greedy."""
    catches = np.array([vector.catches & wanted for vector in scored], bool).reshape(len(scored), len(wanted))
    chosen: list[int] = []
    while (gains := (catches & ~catches[chosen].any(axis=0)).sum(axis=1)).any():
        chosen.append(int(gains.argmax()))
    for number in chosen[::-1]:
        if catches[chosen][:, catches[number]].sum(axis=0).min() > 1:
            chosen.remove(number)
    return [scored[number] for number in chosen[:most]]


def score_uncaught(simulator: FaultSimulator, scored: Sequence[ScoredVector]) -> None:
    """Try the vectors, in order, on the faults that none of them is known to catch."""
    missed, start, length = ~caught_by(scored, len(simulator.faults)), 0, 1
    waiting = [vector for vector in scored if np.any(vector.verdicts[missed] == UNTRIED)]
    while (some := waiting[start : start + length]) and missed.any() and simulator.can_trace(length):
        _fill_in(simulator, some, simulator.trace(stacked([vector.stimulus for vector in some])), missed)
        missed &= ~caught_by(some, len(missed))
        start, length = start + length, min(4 * length, batch_length(simulator))
        simulator.budget.report()


def cross_score(simulator: FaultSimulator, scored: Sequence[ScoredVector]) -> None:
    """Try the vectors on each other's catches, first on those of the vectors that could most easily be spared."""
    if len(scored) > 1 and simulator.can_trace(len(scored)):
        trace = simulator.trace(stacked([vector.stimulus for vector in scored]))
        for catches in sorted((vector.catches for vector in scored), key=np.count_nonzero):
            _fill_in(simulator, scored, trace, catches)


def _fill_in(simulator: FaultSimulator, scored: Sequence[ScoredVector], trace: Trace, faults: Array) -> None:
    known = np.array([vector.verdicts for vector in scored])[trace.rows]
    orders = {number: np.flatnonzero(known[:, number] == UNTRIED) for number in np.flatnonzero(faults).tolist()}
    for row, verdicts in zip(trace.rows, np.maximum(known, simulator.simulate(trace, orders).verdicts), strict=True):
        scored[row].verdicts = verdicts


class VectorSearch:
    """A search in rounds, each of which tries new vectors on the faults that are not caught yet."""

    def __init__(self, simulator: FaultSimulator, builder: VectorBuilder, mixer: VectorMixer, uncaught: Array) -> None:
        self._simulator, self._mixer, self._uncaught = simulator, mixer, uncaught.copy()
        self._aimed = [builder.aimed_at(fault) for fault in simulator.faults]
        self._rare: list[int] = []
        """The faults whose layer seldom differed in the last round."""
        self._near_misses: list[Stimulus] = []

    def run(self, candidates: Sequence[Stimulus]) -> list[ScoredVector]:
        """The vectors that were the first to catch a fault. The ``candidates`` are tried before mixed ones."""
        budget, longest = self._simulator.budget, batch_length(self._simulator)
        length, since_catch = min(_FIRST_BATCH, longest), 0
        found: list[ScoredVector] = []
        queue = chain(self._find_sensitive(length) if self._uncaught.any() else [], candidates)
        while self._uncaught.any() and since_catch * DEFAULT_WORK < _MOST_VECTORS_WITHOUT_CATCH * budget.total:
            if not self._simulator.can_trace(length, times=2):
                break
            waiting = list(islice(queue, 2 * length if length >= _FIRST_BATCH else length // 4))
            found_now = self._round(length, waiting if found else [*self._mixer.most_sensitive[:1], *waiting])
            found += found_now
            since_catch, length = 0 if found_now else since_catch + length, min(4 * length, longest)
            budget.report()
        return found

    def _find_sensitive(self, length: int) -> list[Stimulus]:
        """Look for sensitive vectors before any work goes into faults. Returns the most saturated one, for clamps."""
        simulator, mixer = self._simulator, self._mixer
        if not simulator.can_trace(len(mixer.originals), times=4):
            return []
        trace, origins = self._traced(mixer.originals, 0)
        if not mixer.most_sensitive or len(simulator.program.steps) == 1:
            return []
        for _ in range(_SENSITIVITY_ROUNDS):
            self._traced([], length)
        return [mixer.stimulus(trace, len(trace) - 1, origins)]

    def _round(self, length: int, stimuli: list[Stimulus]) -> list[ScoredVector]:
        aimed_faults = [-1] * len(stimuli)
        for number, stimulus in self._constructed(length):
            aimed_faults.append(number)
            stimuli.append(stimulus)
        trace, origins = self._traced(stimuli, length)
        if not len(trace):
            return []
        aims, rows = np.array(aimed_faults + [-1] * length)[trace.rows], np.arange(len(trace))
        numbers = np.flatnonzero(self._uncaught).tolist()
        orders = {number: np.argsort((aims != number) & (rows > 0), kind="stable") for number in numbers}
        simulation = self._simulator.simulate(trace, orders, _ROUND_COST // len(numbers))
        found_now = [
            ScoredVector(self._mixer.stimulus(trace, row, origins), simulation.verdicts[row].copy())
            for row in np.flatnonzero((simulation.verdicts == CAUGHT).any(axis=1)).tolist()
        ]
        found_now = cover(found_now, self._uncaught)
        self._uncaught &= ~caught_by(found_now, len(self._uncaught))
        self._rare = [n for n, times in simulation.activated.items() if self._uncaught[n] and 2 * times <= len(trace)]
        closest = (row for number, row in simulation.closest.items() if self._uncaught[number])
        self._near_misses = [self._mixer.stimulus(trace, row, origins) for row in closest]
        return found_now

    def _constructed(self, length: int) -> Iterator[tuple[int, Stimulus]]:
        budget = self._simulator.budget
        for number in self._rare:
            enough = budget.spent + _BUILDING_COST
            for stimulus in islice(self._aimed[number], max(1, length // 16)):
                yield number, stimulus
                if budget.spent > enough:
                    break

    def _traced(self, stimuli: Sequence[Stimulus], mixed: int) -> tuple[Trace, list[str]]:
        """These vectors and so many new ones, the most sensitive first."""
        parts = [stacked(stimuli)] if stimuli else []
        if mixed:
            parts.append(self._mixer.mixed(mixed, self._near_misses))
            self._simulator.budget.spent += mixing.COST_PER_ELEMENT * sum(array.size for array in parts[-1])
        origins = [stimulus.origin for stimulus in stimuli] + [SEARCHED] * mixed
        trace = self._simulator.trace([np.concatenate(arrays) for arrays in zip(*parts, strict=True)])
        return self._mixer.ranked(trace, origins), origins
