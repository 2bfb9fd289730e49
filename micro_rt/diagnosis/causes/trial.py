"""Tests every guess on one vector that differs, and the few that pass on ever more, until no vector is left."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache
from typing import TypeAlias

import numpy as np

from micro_rt.diagnosis.causes.case import Case, Guess, Prediction
from micro_rt.diagnosis.causes.chance import Chance
from micro_rt.diagnosis.evidence import Numbers
from micro_rt.diagnosis.runner import FEW

Family: TypeAlias = Callable[[Case], Iterable[Guess]]
Families: TypeAlias = Sequence[Mapping[str, Family]]

_BUDGET = 10**10
"""About ten seconds of work: to screen a group of families, or to confirm one guess vector by vector."""
_GROWTH = 8
"""Each round of a confirmation has this many times the vectors of the one before."""
_LONGEST_PRELUDE = 32
"""With state, a guess is tried on the first vector before it is run up to a difference that comes later than this."""


class Trial:
    """One search. ``unfinished`` are the families that the budget cut short.

    ``confirmed_on`` has the predictions that it left before the last vector, with the number of those that they fit.
    """

    def __init__(self, case: Case) -> None:
        self._case = case
        self._vectors = case.evidence.vectors
        self._shown_of = cache(lambda vector: case.evidence.of([vector]))
        self._passes = cache(self._screen)
        self.chance = Chance(case)
        self.tried = 0
        self.unfinished: list[str] = []
        self.confirmed_on: dict[Prediction, int] = {}

    def fitting(self, families: Families) -> list[Guess]:
        """Guesses that share a prediction are tested as one."""
        guesses = (guess for group in families for guess in self._guesses(group))
        passing = [guess for guess in guesses if self._passes(guess.predict, guess.first_vector)]
        confirmed = {each.predict for each in self._confirmed([*{each.predict: each for each in passing}.values()])}
        return [guess for guess in passing if guess.predict in confirmed]

    def _guesses(self, families: Mapping[str, Family]) -> Iterator[Guess]:
        limit = self._case.runner.work + _BUDGET
        for description, family in families.items():
            for guess in family(self._case):
                if self._case.runner.work > limit:
                    self.unfinished.append(description)
                    break
                self.tried += 1
                yield guess

    def _screen(self, predict: Prediction, first_vector: int) -> bool:
        case, earliest = self._case, max(int(self._vectors[0]), first_vector)
        if (first := case.first_differing(first_vector)) is None:
            return False
        for vector in (
            (earliest, first) if case.program.keeps_state and first > earliest + _LONGEST_PRELUDE else (first,)
        ):
            values = predict(np.array([vector]))
            fits = values is not None and case.fits(np.array([vector]), values, self._shown_of(vector))
            if values and vector == case.vector:
                self.chance.note(values, fits=fits)
            if not fits:
                return False
        return True

    def _confirmed(self, guesses: list[Guess]) -> list[Guess]:
        """Every guess meets a round before the next begins, so that they share what they compute alike."""
        case, spent, done = self._case, Counter[Guess](), 0
        for vectors in self._rounds() if len(self._vectors) > 1 else ():
            tested = {first: vectors[vectors >= first] for first in {guess.first_vector for guess in guesses}}
            evidence = {first: case.evidence.of(each) for first, each in tested.items()}
            for guess in list(guesses):
                if spent[guess] > _BUDGET:
                    self.confirmed_on.setdefault(guess.predict, done)
                elif (some := tested[guess.first_vector]).size:
                    before, values = case.runner.work, guess.predict(some)
                    spent[guess] += case.runner.work - before
                    if values is None or not case.fits(some, values, evidence[guess.first_vector]):
                        guesses.remove(guess)
            done += len(vectors)
        return guesses

    def _rounds(self) -> Iterator[Numbers]:
        """Those that differ rule out most, so they come first. With state, the earliest cost least."""
        vectors = self._vectors
        if not self._case.program.keeps_state:
            vectors = vectors[np.argsort(~np.isin(vectors, self._case.differing), kind="stable")]
        start, length = 0, 2
        while start < len(vectors):
            yield np.sort(vectors[start : start + length])
            start, length = start + length, FEW if length < FEW else length * _GROWTH
