"""Fault simulation of a model with state or control flow: each fault runs the sequence until an output differs."""

from collections.abc import Sequence

import numpy as np

from micro_kernels.primitives.arrays import Array
from micro_rt.bits import differing
from micro_rt.errors import MicroRtError
from micro_rt.runtime.cost import cost_of
from micro_rt.runtime.machine import Machine, Values
from micro_rt.runtime.program import Program
from micro_rt.stimuli.aiming.budget import Budget
from micro_rt.stimuli.aiming.layer_faults import LayerFault
from micro_rt.stimuli.aiming.simulation import CAUGHT, MISSED, UNTRIED
from micro_rt.stimuli.vector_set import VectorSet
from micro_rt.targets.verdict import Step

_FIRST_VECTORS = 4
"""All faults get this many vectors before any gets the rest."""


class _OutOfBudgetError(Exception):
    """An exit from within a run, since a fault can keep a loop from ending."""


def simulate_sequence(program: Program, faults: Sequence[LayerFault], vectors: VectorSet, budget: Budget) -> Array:
    """A verdict per fault."""

    def metered(machine: Machine, step: Step, values: Values) -> None:
        budget.spent += cost_of(step).of(machine.count)
        if not budget.left:
            raise _OutOfBudgetError
        machine.run_step(step, values)

    verdicts = np.full(len(faults), UNTRIED, np.int8)
    for length in sorted({min(_FIRST_VECTORS, len(vectors)), len(vectors)}):
        for number in np.flatnonzero(verdicts == UNTRIED).tolist():
            if not budget.left:
                return verdicts
            machine = Machine(program.with_calls({faults[number].step: faults[number].call}), on_step=metered)
            try:
                if any(_differs(machine, vectors, row) for row in range(length)):
                    verdicts[number] = CAUGHT
                elif length == len(vectors):
                    verdicts[number] = MISSED
            except MicroRtError:
                verdicts[number] = MISSED  # the faulty firmware's result is not known, so it may be the right one
            except _OutOfBudgetError:
                return verdicts
    return verdicts


def _differs(machine: Machine, vectors: VectorSet, row: int) -> bool:
    outputs = machine.invoke([array[row : row + 1] for array in vectors.inputs])
    pairs = zip(outputs, vectors.outputs, strict=True)
    return any(differing(ours, theirs[row : row + 1]).any() for ours, theirs in pairs)
