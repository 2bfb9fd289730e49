"""Fault simulation layer by layer, which suits any control flow: each fault runs until an output differs."""

import contextlib
from collections.abc import Mapping, Sequence

import numpy as np

from micro_kernels.primitives.arrays import Array
from micro_rt.bits import differing
from micro_rt.errors import MicroRtError
from micro_rt.model.tensor_types import OPAQUE_TYPES
from micro_rt.runtime.batch import execute
from micro_rt.runtime.cost import cost_of
from micro_rt.runtime.machine import Machine, Values, run_layer
from micro_rt.runtime.program import Program
from micro_rt.runtime.user_kernels.replacement import stands_alone
from micro_rt.stimuli.aiming.budget import Budget
from micro_rt.stimuli.aiming.layer_faults import LayerFault
from micro_rt.stimuli.aiming.simulation import CAUGHT, MISSED, UNTRIED
from micro_rt.stimuli.vector_set import VectorSet
from micro_rt.targets.verdict import Step

_FIRST_VECTORS = 4
"""All faults get this many vectors before any gets the rest."""


class _VerdictError(Exception):
    """An exit from within a run: at a layer that differs, or since a fault can keep a loop from ending."""


def simulate_sequence(
    program: Program, faults: Sequence[LayerFault], vectors: VectorSet, budget: Budget, *, with_layers: bool = False
) -> Array:
    """A verdict per fault."""
    traced = execute(program, vectors.inputs, keep=checksummed(program)).tensors if with_layers else {}
    verdicts = np.array([verdict_alone(program, fault, traced, budget) for fault in faults], np.int8)
    for length in sorted({min(_FIRST_VECTORS, len(vectors)), len(vectors)}):
        for number in np.flatnonzero(verdicts == UNTRIED).tolist():
            if budget.left:
                verdicts[number] = _verdict_in_model(program, faults[number], vectors, length, traced, budget)
    return verdicts


def checksummed(program: Program) -> list[int]:
    """The tensors that a self-test with layers compares."""
    tensors = [*program.model.inputs, *(each for step in program.steps for each in step.node.outputs)]
    return [each.index for each in tensors if each.size and each.type not in {"resource", *OPAQUE_TYPES}]


def _verdict_in_model(
    program: Program, fault: LayerFault, vectors: VectorSet, length: int, traced: Mapping[int, Array], budget: Budget
) -> int:
    """Run the first ``length`` vectors, and compare the outputs and the ``traced`` tensors."""

    def metered(machine: Machine, step: Step, values: Values) -> None:
        budget.spent += cost_of(step).of(machine.count)
        if not budget.left:
            raise _VerdictError(UNTRIED)
        machine.run_step(step, values)
        compared = () if step.node.subgraph_index else traced.keys() & step.node.operator.outputs
        if any(differing(values[index], traced[index][row : row + 1]).any() for index in compared):
            raise _VerdictError(CAUGHT)

    machine = Machine(program.with_calls({fault.step: fault.call}), on_step=metered)
    try:
        for row in range(length):
            if _differs(machine, vectors, row):
                return CAUGHT
    except MicroRtError:
        return MISSED  # the faulty firmware's result is not known, so it may be the right one
    except _VerdictError as verdict:
        return int(verdict.args[0])
    return MISSED if length == len(vectors) else UNTRIED


def verdict_alone(program: Program, fault: LayerFault, traced: Mapping[int, Array], budget: Budget) -> int:
    """A layer without state is the first to differ, so it can be tried alone, on the tensors of the fault-free run."""
    node = fault.step.node
    computed = {each.index for each in (*node.inputs, *node.outputs) if each and not each.is_constant}
    if node.subgraph_index or not stands_alone(fault.step) or not computed <= traced.keys():
        return UNTRIED
    for rows in filter(len, np.split(np.arange(len(traced[node.output.index])), [_FIRST_VECTORS])):
        if not budget.left:
            return UNTRIED
        values = {index: traced[index][rows] for index in computed}
        budget.spent += cost_of(fault.faulty_step).of(len(rows))
        with contextlib.suppress(MicroRtError):
            outputs = run_layer(program, fault.faulty_step, dict(values))
            if any(differing(array, values[index]).any() for index, array in outputs.items()):
                return CAUGHT
    return MISSED


def _differs(machine: Machine, vectors: VectorSet, row: int) -> bool:
    outputs = machine.invoke([array[row : row + 1] for array in vectors.inputs])
    pairs = zip(outputs, vectors.outputs, strict=True)
    return any(differing(ours, theirs[row : row + 1]).any() for ours, theirs in pairs)
