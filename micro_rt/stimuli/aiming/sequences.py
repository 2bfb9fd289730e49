"""Fault simulation of a model with state or control flow: each fault runs the whole model on the sequence."""

from collections.abc import Collection, Sequence

import numpy as np

from micro_kernels.primitives.arrays import Array, Ints
from micro_rt.bits import differing, is_masked
from micro_rt.errors import MicroRtError, ModelError
from micro_rt.model.tensor_types import OPAQUE_TYPES
from micro_rt.runtime.batch import execute
from micro_rt.runtime.cost import Cost, cost_of
from micro_rt.runtime.machine import Machine, Values, run_layer
from micro_rt.runtime.plans import sequence_cost
from micro_rt.runtime.program import Program
from micro_rt.runtime.user_kernels.replacement import stands_alone
from micro_rt.runtime.validation import vector_count
from micro_rt.stimuli.aiming.budget import Budget
from micro_rt.stimuli.aiming.layer_faults import LayerFault
from micro_rt.stimuli.aiming.simulation import CAUGHT, MISSED, UNTRIED
from micro_rt.targets.verdict import Step

_FIRST_LENGTHS = (4, 64, 1024)
"""All faults get so many vectors before any gets more."""
_FEWEST_RUNS = 8
_MOST_TRACED = 2**26
"""In bytes."""
_RERUN_COST = 20_000
"""For each layer of a program that is planned already."""
_PATIENCE = 8
"""A fault can keep a loop from ending, so its run is given up at this many times the cost of the fault-free one."""


class _GivenUpError(ModelError):
    """The end of a run that takes too long."""


class SequenceSimulator:
    """A simulator of faults on whole sequences. The budget is charged the same whichever ``engine`` runs them.

    ``with_layers``, the tensors that a bundle has checksums of are compared too.
    """

    def __init__(self, program: Program, budget: Budget, engine: str = "auto", *, with_layers: bool = False) -> None:
        self.program, self.budget, self._with_layers = program, budget, with_layers
        self._engine = "jit" if engine == "auto" else engine  # No single faulty program would pay for compiling.
        self._is_metered = program.leaves_unwritten or any(x.node.name in ("IF", "WHILE") for x in program.all_steps)
        """Whether the cost depends on the values, so that the layers run on NumPy and are charged one by one."""
        written = (each for step in program.steps for each in step.node.outputs)
        self._layers = [each for each in written if each.size and each.type not in {"resource", *OPAQUE_TYPES}]

    def trace(self, inputs: Sequence[Array], keep: Collection[int]) -> Values | None:
        """The fault-free run. None if a vector has no result, or the budget ends first."""
        try:
            return self._run(self.program, inputs, keep, self.budget.left)
        except MicroRtError:
            return None

    def affordable(self) -> int:
        """The length of a sequence that the budget could run a few times."""
        return max(_FIRST_LENGTHS[1], self.budget.left // max(1, _FEWEST_RUNS * self._cost(self.program).per_vector))

    def verdicts(self, faults: Sequence[LayerFault], inputs: Sequence[Array]) -> Array:
        """One per fault, for a sequence of any length. Only its affordable start is tried."""
        count = self.affordable()
        verdicts = self.score(faults, [array[:count] for array in inputs])[0]
        verdicts[(verdicts == MISSED) & (count < vector_count(inputs))] = UNTRIED
        return verdicts

    def score(self, faults: Sequence[LayerFault], inputs: Sequence[Array]) -> tuple[Array, Ints]:
        """A verdict per fault, and the vector by which it is caught at the latest."""
        count, spent = vector_count(inputs), self.budget.spent
        verdicts, caught_by = np.full(len(faults), UNTRIED, np.int8), np.full(len(faults), count - 1)
        fits = self._with_layers or count * sum(each.nbytes for each in self._layers) <= _MOST_TRACED
        keep = [each.index for each in (*self.program.model.inputs, *self._layers) if fits]
        if not (faults and self.budget.left and (traced := self.trace(inputs, keep))):
            return verdicts, caught_by
        allowance = _PATIENCE * (self.budget.spent - spent)
        compared = traced if self._with_layers else self.program.model.main.outputs
        shown = {index: traced[index] for index in compared if not is_masked(traced[index])}
        verdicts[:] = [self._verdict_alone(fault, traced, shown) for fault in faults]
        programs = [self.program.with_calls({fault.step: fault.call}) for fault in faults]
        for length in (*(each for each in _FIRST_LENGTHS if each < count), count):
            for number in np.flatnonzero(verdicts == UNTRIED).tolist():
                if self.budget.left and self._pays(programs[number], length, count):
                    verdicts[number], caught_by[number] = self._try(programs[number], inputs, length, shown, allowance)
                    self.budget.report()
        return verdicts, caught_by

    def _pays(self, faulty: Program, length: int, count: int) -> bool:
        """Whether to run the first ``length`` vectors by themselves: not if that costs half as much as all."""
        return length == count or 2 * self._cost(faulty).of(length) < self._cost(faulty).of(count)

    def _verdict_alone(self, fault: LayerFault, traced: Values, shown: Collection[int]) -> int:
        """A layer without state is the first to differ, so it can be tried on the tensors of the fault-free run."""
        node = fault.step.node
        computed = {each.index for each in (*node.inputs, *node.outputs) if each and not each.is_constant}
        if node.subgraph_index or not stands_alone(fault.step) or not computed <= traced.keys():
            return UNTRIED
        for rows in filter(len, np.split(np.arange(len(traced[node.output.index])), _FIRST_LENGTHS)):
            if not self.budget.left:
                return UNTRIED
            values = {index: traced[index][rows] for index in computed}
            self.budget.spent += cost_of(fault.faulty_step).of(len(rows))
            try:
                outputs = run_layer(self.program, fault.faulty_step, values)
            except MicroRtError:
                return UNTRIED
            if changed := [index for index, array in outputs.items() if differing(array, values[index]).any()]:
                return CAUGHT if self._with_layers and any(index in shown for index in changed) else UNTRIED
        return MISSED

    def _try(
        self, faulty: Program, inputs: Sequence[Array], length: int, shown: Values, allowance: int
    ) -> tuple[int, int]:
        """The first ``length`` vectors. From one without a result on, the faulty firmware may well be right."""
        done, tried, verdict = 0, length, MISSED if length == vector_count(inputs) else UNTRIED
        while done < length:  # After a failure, this bisects for the last vector with a result.
            try:
                tensors = self._run(faulty, [array[:tried] for array in inputs], shown, allowance)
                done, differs = tried, differing_vectors([tensors[index] for index in shown], list(shown.values()))
                if differs.any():
                    return CAUGHT, int(differs.argmax())
            except MicroRtError as error:
                length, verdict = tried - 1, UNTRIED if isinstance(error, _GivenUpError) else MISSED
            tried = (done + length + 1) // 2
        return verdict, length

    def _run(self, program: Program, inputs: Sequence[Array], keep: Collection[int], allowance: int) -> Values:
        budget, start = self.budget, self.budget.spent

        def metered(machine: Machine, step: Step, values: Values) -> None:
            budget.spent += cost_of(step).of(machine.count)
            if budget.spent > start + allowance:
                raise _GivenUpError
            machine.run_step(step, values)

        if self._is_metered:
            return execute(program, inputs, keep=keep, on_step=metered).tensors
        cost = self._cost(program)
        if program is self.program:
            cost = cost._replace(fixed=_RERUN_COST * len(program.steps))
        budget.spent += cost.of(vector_count(inputs))
        return execute(program, inputs, keep=keep, engine=self._engine).tensors

    def _cost(self, program: Program) -> Cost:
        if self._is_metered:  # An estimate, in which each loop runs once.
            return Cost(per_vector=program.cost.of(1)) if program.keeps_state else program.cost
        return sequence_cost(program)


def differing_vectors(start: Sequence[Array], whole: Sequence[Array]) -> Array:
    """For each vector of ``start``, whether it differs from that of ``whole``."""
    pairs = zip(start, whole, strict=True)
    return np.asarray(np.any([differing(a, b[: len(a)]).any(axis=tuple(range(1, a.ndim))) for a, b in pairs], axis=0))
