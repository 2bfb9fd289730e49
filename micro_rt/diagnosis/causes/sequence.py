"""Mistakes in what runs when: another vector, an input from before, state that is kept or lost."""

from collections.abc import Iterator

from micro_rt.diagnosis.causes.case import Case, Guess

_MOST_VECTORS = 8
"""Of the other vectors that give the dump, this many are named."""
_MOST_REPEATS = 3


def other_vectors(case: Case) -> Iterator[Guess]:
    agreeing = (each for each in range(case.count) if case.is_reproduced_by(case.predicted, each))
    for _, other in zip(range(_MOST_VECTORS), agreeing, strict=False):
        yield Guess("other-vector", f"This is the result of vector {other}.", case.run(case.leading_to(other)))


def stale_data(case: Case) -> Iterator[Guess]:
    if not (vector := case.vector):
        return
    earlier = range(vector) if case.program.keeps_state else ()
    sentence = f"The input still held vector {vector - 1}."
    yield Guess("input-not-rewritten", sentence, case.run(case.rows([*earlier, vector - 1])))
    if len(earlier) > 1:
        sentence = "The input held vector 0 in every inference."
        yield Guess("input-not-rewritten", sentence, case.run(case.rows([0] * (vector + 1))))
    if before := case.run(case.leading_to(vector - 1)):
        written = {index: case.expected[index] for index in case.program.model.main.inputs}
        sentence = f"The output is still that of vector {vector - 1}: it was read too early, or the run failed."
        yield Guess("stale-output", sentence, before)
        yield Guess("stale-output", sentence, before | written)


def state_mistakes(case: Case) -> Iterator[Guess]:
    if not case.program.keeps_state:
        return
    vector, sequence, whole = case.vector, list(range(case.vector + 1)), list(range(case.count))
    yield Guess("state-lost", "The state was reset before every vector.", case.run(case.rows([vector])))
    for times in range(1, _MOST_REPEATS + 1):
        again = "an earlier run" if times == 1 else f"{times} earlier runs"
        yield _after(case, whole * times, f"{again} of all vectors")
        yield _after(case, sequence * times, f"{again} up to vector {vector}")
        sentence = f"Vector {vector} ran {times + 1} times in a row, and the state went on."
        yield Guess("state-not-reset", sentence, case.run(case.rows(sequence + [vector] * times)))
    zeros = [array.copy() for array in case.rows([0, *sequence])]
    for array in zeros:
        array[0] = 0
    yield Guess("state-not-reset", "The state was left over from a warm-up on zeros.", case.run(zeros))


def other_histories(case: Case) -> Iterator[Guess]:
    """The many further runs that may have left their state behind."""
    for last in range(case.count) if case.program.keeps_state else ():
        yield _after(case, list(range(last + 1)), f"an earlier run up to vector {last}")
        yield _after(case, [last], f"an earlier run of vector {last} alone")


def _after(case: Case, history: list[int], what: str) -> Guess:
    inputs = case.rows([*history, *range(case.vector + 1)])
    return Guess("state-not-reset", f"The state was left over from {what}.", case.run(inputs))
