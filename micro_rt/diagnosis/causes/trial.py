"""Tests every guess on one vector that differs, and the few that pass on ever more, until no vector is left."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from functools import cache
from typing import TypeAlias

import numpy as np

from micro_rt.diagnosis.causes.case import Case, Guess, Prediction
from micro_rt.diagnosis.causes.chance import Chance
from micro_rt.diagnosis.evidence import Numbers
from micro_rt.diagnosis.runner import FEW, OutOfWorkError
from micro_rt.runtime.plans import sequence_cost

Family: TypeAlias = Callable[[Case], Iterable[Guess]]
Families: TypeAlias = Sequence[Mapping[str, Family]]

_BUDGET = 10**10
"""About ten seconds of work: to screen a group of families, or to confirm one guess vector by vector. With state,
hundreds of histories may fit a constant output, so the guesses of a family share the work of confirming."""
_WHOLE_RUNS = 8
"""However long a sequence is, a confirmation may also run it this many times."""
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
        """Guesses that share a prediction are tested as one.

        Those that the budget left unconfirmed are named only if none is confirmed.
        """
        guesses = (each for group in families for each in self._guesses(group))
        passing = {guess: family for guess, family in guesses if self._passes(guess.predict, guess.first_vector)}
        distinct = {each.predict: each for each in passing}.values()
        accounts = {each: passing[each] if self._case.program.keeps_state else each for each in distinct}
        left = {each.predict for each in self._confirmed(accounts)}
        if sure := left - self.confirmed_on.keys():
            cut = (family for guess, family in passing.items() if guess.predict in left - sure)
            self.unfinished = list(dict.fromkeys([*self.unfinished, *cut]))
        return [guess for guess in passing if guess.predict in (sure or left)]

    def _guesses(self, families: Mapping[str, Family]) -> Iterator[tuple[Guess, str]]:
        limit = self._case.runner.work + _BUDGET
        for description, family in families.items():
            for guess in family(self._case):
                if self._case.runner.work > limit:
                    self.unfinished.append(description)
                    break
                self.tried += 1
                yield guess, description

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

    def _confirmed(self, accounts: Mapping[Guess, Hashable]) -> list[Guess]:
        """Every guess meets a round before the next begins, so that they share what they compute alike.

        Those of one account share a budget. Until a guess is the last of them, it gets only half of what is left.
        """
        case, runner, spent, done = self._case, self._case.runner, Counter[Hashable](), 0
        guesses, running = list(accounts), Counter(accounts.values())
        budget = _BUDGET + (_WHOLE_RUNS * sequence_cost(case.program).of(case.count) if case.program.keeps_state else 0)
        for vectors in self._rounds() if len(self._vectors) > 1 else ():
            tested = {first: vectors[vectors >= first] for first in {guess.first_vector for guess in guesses}}
            evidence = {first: case.evidence.of(each) for first, each in tested.items()}
            for guess in list(guesses):
                if guess.predict in self.confirmed_on or not (some := tested[guess.first_vector]).size:
                    continue
                account, before = accounts[guess], runner.work
                try:
                    with runner.limited_to((budget - spent[account]) // min(2, running[account])):
                        values = guess.predict(some)
                    if values is None or not case.fits(some, values, evidence[guess.first_vector]):
                        guesses.remove(guess)
                        running[account] -= 1
                except OutOfWorkError:
                    self.confirmed_on[guess.predict] = max(1, done)
                    running[account] -= 1
                spent[account] += runner.work - before
            done += len(vectors)
        return guesses

    def _rounds(self) -> Iterator[Numbers]:
        """Those that differ rule out most, so they come first. With state, the earliest cost least.

        There a round has more than a `FEW`, so that it is one call of serial code.
        """
        vectors, start, length = self._vectors, 0, 2 * FEW
        if not self._case.program.keeps_state:
            vectors, length = vectors[np.argsort(~np.isin(vectors, self._case.differing), kind="stable")], 2
        while start < len(vectors):
            yield np.sort(vectors[start : start + length])
            start, length = start + length, FEW if length < FEW else length * _GROWTH
