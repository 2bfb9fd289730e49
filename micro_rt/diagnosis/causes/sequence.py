"""Mistakes in what runs when: another vector, an input from before, state that is kept or lost."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from micro_rt.diagnosis.causes.case import Case, Guess, one_by_one
from micro_rt.diagnosis.evidence import Numbers
from micro_rt.runtime.machine import Values

_MOST_NAMED = 8
"""Of the other vectors that give the dump, this many are named."""
_MOST_PAIRS = 2**20
"""Of a vector that differs and one whose result it may be."""
_MOST_REPEATS = 3


def other_vectors(case: Case) -> Iterator[Guess]:
    """The board numbers the vectors in another way, or takes them in another order."""
    vector, count, differing = case.vector, case.count, case.differing

    def guess(sentence: str, source: Callable[[Numbers], Numbers]) -> Guess:
        return Guess("other-vector", sentence, partial(_results_of, case, source), choices=count)

    is_alone = len(case.evidence.vectors) == 1
    for other in _sources_of(case, vector)[:_MOST_NAMED].tolist():
        sentence = "This is" if is_alone else "Every vector has"
        yield guess(f"{sentence} the result of vector {other}.", partial(np.full_like, fill_value=other))
        if not is_alone:
            sentence = f"The vectors are out of step: vector {vector} has the result of vector {other}, and so on."
            yield guess(sentence, partial(lambda shift, vectors: (vectors + shift) % count, other - vector))
    if not is_alone and len(differing) * count <= _MOST_PAIRS:
        sources = np.arange(count)
        for each in differing.tolist():
            if not (found := _sources_of(case, each)).size:
                return
            sources[each] = found[np.abs(found - each).argmin()]
        further = ", and each further one that differs has another's" * (len(differing) > 1)
        yield guess(f"Vector {vector} has the result of vector {sources[vector]}{further}.", sources.take)


def _sources_of(case: Case, vector: int) -> Numbers:
    """The vectors for which all that the board has shown of ``vector`` is right."""
    others = np.arange(case.count)
    for shown in case.evidence.of([vector]).shown:
        for row in range(min(len(shown.vectors), _MOST_REPEATS)):
            if others.size:
                results = case.predicted[shown.place.tensor.index][others]
                others = others[shown.rows(np.full(len(others), row)).agrees_with(results)]
    return others


def _results_of(case: Case, source: Callable[[Numbers], Numbers], vectors: Numbers) -> Values | None:
    distinct, rows = np.unique(source(vectors), return_inverse=True)
    values = case.run(distinct)
    return values and {index: array[rows] for index, array in values.items()}


def stale_data(case: Case) -> Iterator[Guess]:
    """Before vector 0, the buffers may have held anything."""
    vector = case.vector

    def fed(source: Callable[[Numbers], Numbers]) -> Callable[[Numbers], Values | None]:
        return partial(case.run, feed=lambda vectors: case.rows(source(vectors)))

    def read_early(vectors: Numbers) -> Values | None:
        values, inputs = case.run(vectors - 1), case.program.model.main.inputs
        return values and values | dict(zip(inputs, case.rows(vectors), strict=True))

    sentence = "The input still held the vector before."
    yield Guess("input-not-rewritten", sentence, fed(lambda vectors: np.maximum(vectors - 1, 0)), first_vector=1)
    for last in dict.fromkeys([vector - 1, 0]) if vector else ():
        sentence = f"The input was last written for vector {last}, and kept those values."
        yield Guess("input-not-rewritten", sentence, fed(partial(np.minimum, last)))
    sentence = "The output is still that of the vector before: it was read too early, or the run failed."
    yield Guess("stale-output", sentence, lambda vectors: case.run(vectors - 1), first_vector=1)
    yield Guess("stale-output", sentence, read_early, first_vector=1)
    if vector:
        sentence = f"The output is still that of vector {vector - 1}: no later run has written it."
        yield Guess("stale-output", sentence, partial(_results_of, case, partial(np.minimum, vector - 1)))


def state_mistakes(case: Case) -> Iterator[Guess]:
    if not case.program.keeps_state:
        return

    def last_of(history: Numbers) -> Values | None:
        return case.run_on(case.rows(history), np.array([len(history) - 1]))

    def repeating_last(times: int, vector: int) -> Values | None:
        return last_of(np.minimum(np.arange(vector + times), vector))

    def repeating_each(times: int, vectors: Numbers) -> Values | None:
        return case.run_on(case.rows(np.arange(vectors[-1] + 1).repeat(times)), (vectors + 1) * times - 1)

    def after_zeros(vectors: Numbers) -> Values | None:
        inputs = [np.concatenate([np.zeros_like(array[:1]), array[: vectors[-1] + 1]]) for array in case.inputs]
        return case.run_on(inputs, vectors + 1)

    yield Guess(
        "state-lost", "The state was reset before every vector.", one_by_one(lambda at: last_of(np.array([at])))
    )
    yield Guess("state-not-reset", "The state was left over from a warm-up on zeros.", after_zeros)
    last = int(case.evidence.vectors[-1])
    for times in range(2, 2 + _MOST_REPEATS):
        sentence = f"ran {times} times in a row, and the state went on."
        yield Guess("state-not-reset", f"Vector {case.vector} {sentence}", one_by_one(partial(repeating_last, times)))
        yield Guess("state-not-reset", f"Each vector {sentence}", partial(repeating_each, times))
        again = "an earlier run" if times == 2 else f"{times - 1} earlier runs"
        yield _after(case, np.tile(np.arange(case.count), times - 1), f"{again} of all vectors")
        yield _after(case, np.tile(np.arange(last + 1), times - 1), f"{again} up to vector {last}")


def other_histories(case: Case) -> Iterator[Guess]:
    """The many further runs that may have left their state behind."""
    for last in range(case.count) if case.program.keeps_state else ():
        yield _after(case, np.arange(last + 1), f"an earlier run up to vector {last}")
        yield _after(case, np.array([last]), f"an earlier run of vector {last} alone")


def _after(case: Case, history: Numbers, what: str) -> Guess:
    def predict(vectors: Numbers) -> Values | None:
        return case.run_on(case.rows(np.concatenate([history, np.arange(vectors[-1] + 1)])), vectors + len(history))

    return Guess("state-not-reset", f"The state was left over from {what}.", predict)
