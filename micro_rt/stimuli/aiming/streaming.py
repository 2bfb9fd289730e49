"""Scoring and search for a model with state but no control flow, whose faulty runs serial code makes cheap."""

from collections.abc import Callable, Sequence

import numpy as np

from micro_kernels.primitives.arrays import Array, Ints
from micro_rt.bits import differing
from micro_rt.errors import MicroRtError
from micro_rt.runtime.batch import execute
from micro_rt.runtime.plans import sequence_cost
from micro_rt.runtime.program import Program
from micro_rt.stimuli.aiming.budget import Budget
from micro_rt.stimuli.aiming.layer_faults import LayerFault
from micro_rt.stimuli.aiming.sequences import checksummed, verdict_alone
from micro_rt.stimuli.aiming.simulation import CAUGHT, MISSED, UNTRIED
from micro_rt.stimuli.seeded import Stimuli, Stimulus
from micro_rt.stimuli.vector_set import VectorSet

_FIRST_VECTORS = 64
"""All faults get this many vectors before any gets the rest."""
_ROUNDS = 9
_MOST_TRACED = 2**26
"""In bytes."""


def is_streaming(program: Program, count: int) -> bool:
    """Whether each layer runs once per vector, gives defined values, and all of them fit in memory."""
    branches = any(step.node.name in ("IF", "WHILE") for step in program.all_steps)
    traced = count * sum(program.model.main.tensors[index].nbytes for index in checksummed(program))
    is_plain = bool(program.model.inputs) and not (branches or program.leaves_unwritten)
    return program.keeps_state and is_plain and traced <= _MOST_TRACED


class SequenceSimulator:
    """Runs faults on whole sequences. The budget is charged the same whichever ``engine`` runs them."""

    def __init__(self, program: Program, budget: Budget, engine: str = "auto", *, with_layers: bool = False) -> None:
        self._program, self._budget, self._with_layers = program, budget, with_layers
        self._engine = "jit" if engine == "auto" else engine  # No single faulty program would pay for compiling.

    def score(self, faults: Sequence[LayerFault], vectors: VectorSet) -> tuple[Array, Ints]:
        """A verdict per fault, and the vector by which it is caught at the latest."""
        program, count = self._program, len(vectors)
        self._budget.spent += sequence_cost(program, count)
        traced = execute(program, vectors.inputs, keep=checksummed(program), engine=self._engine).tensors
        verdicts = np.array([verdict_alone(program, fault, traced, self._budget) for fault in faults], np.int8)
        if not self._with_layers:
            verdicts[verdicts == CAUGHT] = UNTRIED
        shown = traced if self._with_layers else dict(zip(program.model.main.outputs, vectors.outputs, strict=True))
        caught_by = np.full(len(faults), count - 1)
        for length in sorted({min(_FIRST_VECTORS, count), count}):
            for number in np.flatnonzero(verdicts == UNTRIED).tolist():
                if not self._budget.left:
                    break
                faulty = program.with_calls({faults[number].step: faults[number].call})
                if (first := self._first_difference(faulty, vectors.inputs, shown, length)) is not None:
                    verdicts[number], caught_by[number] = CAUGHT, first
                elif length == count:
                    verdicts[number] = MISSED
                self._budget.report()
        return verdicts, caught_by

    def search(
        self, faults: Sequence[LayerFault], vectors: VectorSet, own: int, seed: int, make: Callable[..., VectorSet]
    ) -> tuple[VectorSet, Array]:
        """Keeps the start of the best sequence so far, and tries another end. The first ``own`` vectors always stay.

        A fault that the start catches need not run again.
        """
        count, stimuli = len(vectors), Stimuli(self._program.model, seed)
        verdicts, caught_by = self.score(faults, vectors)
        for turn in range(_ROUNDS):
            if own == count or not self._budget.left or np.all(verdicts == CAUGHT):
                break
            kept = own + (count - own) * (1 + turn % 3) // 4
            start = [Stimulus(vectors.origins[row], [x[row, ...] for x in vectors.inputs]) for row in range(own, kept)]
            end = [next(stimuli.candidates((2 + turn) * count + row)) for row in range(kept, count)]
            other = make(count, chosen=start + end)
            same = _first_row(other.inputs, vectors.inputs)
            again = np.flatnonzero((verdicts != CAUGHT) | (caught_by >= (count if same is None else same)))
            new_verdicts, new_caught_by = self.score([faults[each] for each in again.tolist()], other)
            if UNTRIED not in new_verdicts and np.sum(new_verdicts == CAUGHT) > np.sum(verdicts[again] == CAUGHT):
                vectors, verdicts[again], caught_by[again] = other, new_verdicts, new_caught_by
        return vectors, verdicts

    def _first_difference(
        self, faulty: Program, inputs: Sequence[Array], shown: dict[int, Array], length: int
    ) -> int | None:
        """Among the first ``length`` vectors. From one without a result on, the faulty firmware may well be right."""
        self._budget.spent += sequence_cost(faulty, length)
        done, tried, first = 0, length, None
        while done < length and first is None:  # After a failure, this bisects for the last vector with a result.
            try:
                tensors = execute(faulty, [x[:tried] for x in inputs], keep=shown, engine=self._engine).tensors
                done, first = tried, _first_row([tensors[at] for at in shown], [x[:tried] for x in shown.values()])
            except MicroRtError:
                length = tried - 1
            tried = (done + length + 1) // 2
        return first


def _first_row(ours: Sequence[Array], theirs: Sequence[Array]) -> int | None:
    """The first vector in which they differ."""
    rows = np.any(
        [differing(a, b).any(axis=tuple(range(1, a.ndim))) for a, b in zip(ours, theirs, strict=True)], axis=0
    )
    return int(rows.argmax()) if rows.any() else None
