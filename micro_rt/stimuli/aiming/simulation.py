"""Fault simulation of a model that has neither state nor control flow.

A fault costs only what it changes. Its layer starts from the tensors of the fault-free run. The vectors on which that
layer differs go through the later layers in one batch with those of all other faults, until they agree again.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate

import numpy as np

from micro_kernels.primitives.arrays import Array, Ints
from micro_kernels.primitives.requantize import OutputStage
from micro_rt.bits import differing
from micro_rt.errors import MicroRtError
from micro_rt.runtime.cost import cost_of
from micro_rt.runtime.machine import Values, run_layer
from micro_rt.runtime.program import Program
from micro_rt.stimuli.aiming.budget import Budget
from micro_rt.stimuli.aiming.layer_faults import LayerFault
from micro_rt.stimuli.aiming.ties import distances, near_ties
from micro_rt.targets.verdict import Step

UNTRIED, MISSED, CAUGHT = range(3)

_CHUNK_ELEMENTS = 2**17
_SMALL_LAYER = 512
"""With more outputs than this, chance meets the ties often enough."""
_TIE_CHECK_COST, _COST_PER_ACCUMULATOR = 60_000, 50


@dataclass(frozen=True)
class Trace:
    """All tensors of the fault-free run. ``rows`` numbers its vectors among those offered; others had no result."""

    values: Values
    rows: Ints

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, chosen: Array) -> "Trace":
        return Trace({index: array[chosen] for index, array in self.values.items()}, self.rows[chosen])


@dataclass
class Simulation:
    """A verdict for each vector (row) and fault (column). The other fields are by fault, and guide the search."""

    verdicts: Array
    activated: dict[int, int] = field(default_factory=dict)
    """On how many vectors the faulty layer itself differs."""
    closest: dict[int, int] = field(default_factory=dict)
    """The vector that comes closest to an accumulator that shows the fault."""


class FaultSimulator:
    """A simulator of these faults in one program. It charges its work to the budget.

    ``with_layers``, a fault is caught as soon as its own layer differs.
    """

    def __init__(
        self, program: Program, faults: Sequence[LayerFault], budget: Budget, *, with_layers: bool = False
    ) -> None:
        self.program, self.faults, self.budget, self._with_layers = program, faults, budget, with_layers
        done = accumulate(cost_of(step).per_vector for step in program.steps)
        self._after = [program.cost.per_vector - cost for cost in done]
        """For each layer, what a vector costs in the layers after it."""
        self._last_use = {index: at for at, step in enumerate(program.steps) for index in step.node.operator.inputs}
        self._last_use.update(dict.fromkeys(program.model.main.outputs, len(program.steps)))

    def can_trace(self, count: int, times: int = 1) -> bool:
        return self.budget.left > times * self.program.cost.of(count)

    def trace(self, inputs: Sequence[Array]) -> Trace:
        trace = Trace(dict(zip(self.program.model.main.inputs, inputs, strict=True)), np.arange(len(inputs[0])))
        for step in self.program.steps:
            outputs, has_result = self._run(step, trace.values, len(trace))
            trace.values.update(outputs)
            trace = trace if has_result.all() else trace.take(has_result)
        return trace

    def simulate(self, trace: Trace, orders: Mapping[int, Ints], allowance: int | None = None) -> Simulation:
        """Try each fault on its rows of the trace, in order, as far as its ``allowance`` and the budget go."""
        simulation = Simulation(np.full((len(trace), len(self.faults)), UNTRIED, np.int8))
        allowance = self.budget.total if allowance is None else allowance
        by_layer: dict[int, dict[int, Ints]] = {}
        for number, rows in orders.items():
            if len(rows):
                by_layer.setdefault(self.faults[number].step.node.operator.index, {})[number] = rows
        deviations = _Deviations(trace)
        for position, step in enumerate(self.program.steps):
            self._advance(deviations, position, step)
            after, joining = max(1, self._after[position]), []
            reserved = len(deviations) * after
            for number, rows, outputs in self._inject(step, trace, by_layer.get(position, {}), allowance, simulation):
                if self._with_layers:
                    simulation.verdicts[rows, number] = CAUGHT
                    continue
                room = min(len(rows), max(1, allowance // after), max(0, self.budget.left - reserved) // after)
                room = room if self._after[position] else len(rows)
                simulation.activated[number], reserved = len(rows), reserved + room * after
                simulation.verdicts[rows[room:], number] = UNTRIED
                kept = {index: array[:room] for index, array in outputs.items()}
                joining.append(_Deviations(trace, np.full(room, number), rows[:room], kept))
            deviations = deviations.joined(joining)
        deviations.keep_differing(self.program.model.main.outputs)
        simulation.verdicts[deviations.rows, deviations.faults] = CAUGHT
        return simulation

    def _advance(self, deviations: "_Deviations", position: int, step: Step) -> None:
        read = [index for index in step.node.operator.inputs if index in deviations.trace.values]
        if len(deviations) and any(index in deviations.values for index in read):
            outputs, has_result = self._run(step, {index: deviations.tensor(index) for index in read}, len(deviations))
            deviations.values.update(outputs)
            still_read = [index for index in deviations.values if self._last_use.get(index, -1) > position]
            deviations.keep_differing(still_read, has_result)

    def _inject(
        self, step: Step, trace: Trace, orders: Mapping[int, Ints], allowance: int, simulation: Simulation
    ) -> Iterator[tuple[int, Ints, Values]]:
        """For each fault of a layer: the rows on which that layer differs, and its outputs there."""
        sums = None
        for number, order in orders.items():
            if not self.budget.left:
                return
            fault = self.faults[number]
            correct = {tensor.index: trace.values[tensor.index] for tensor in fault.call.outputs}
            if fault.kind.at_ties and fault.stage and fault.stage.multiplier.rounding.accumulator_bits == 32:
                sums = sums or _Accumulators(fault, trace, self.budget)
                rows, (index, right) = order, *correct.items()
                activated, wrong = sums.under(fault.stage, right, rows)
                outputs = {index: wrong}
                if right[0].size <= _SMALL_LAYER and fault.revealing_sums.low.size:
                    self.budget.spent += _COST_PER_ACCUMULATOR * right.size
                    simulation.closest[number] = int(distances(fault.revealing_sums, sums.values).argmin())
            else:
                rows = order[: max(1, min(allowance, self.budget.left) // cost_of(fault.faulty_step).per_vector)]
                inputs = {index: trace.values[index][rows] for index in trace.values.keys() & step.node.operator.inputs}
                outputs, has_result = self._run(fault.faulty_step, inputs, len(rows))
                differs = has_result & _differ(outputs, correct, rows)
                activated, outputs = rows[differs], {index: array[differs] for index, array in outputs.items()}
            simulation.verdicts[rows, number] = MISSED
            yield number, activated, outputs

    def _run(self, step: Step, values: Values, count: int) -> tuple[Values, Array]:
        """A layer's outputs, and which vectors have any. A chunk that fails is halved while the budget lasts."""
        assert step.call is not None
        outputs = {tensor.index: np.zeros((count, *tensor.shape), tensor.dtype) for tensor in step.call.outputs}
        has_result, cost = np.zeros(count, bool), cost_of(step)
        read, tensors = values.keys() & step.node.operator.inputs, (*step.node.inputs, *step.call.outputs)
        length = max(1, _CHUNK_ELEMENTS // max([1, *(each.size for each in tensors if each and not each.is_constant)]))
        waiting = [(start, min(start + length, count)) for start in range(0, count, length)]
        while waiting:
            start, stop = waiting.pop()
            chunk = {index: values[index][start:stop] for index in read}
            self.budget.spent += cost.of(stop - start)
            try:
                results = run_layer(self.program, step, chunk, stop - start)
            except MicroRtError:
                if stop - start > 1 and self.budget.left:
                    waiting += [(start, (start + stop) // 2), ((start + stop) // 2, stop)]
                continue
            has_result[start:stop] = True
            for index, array in outputs.items():
                array[start:stop] = results[index]
        return outputs, has_result


class _Accumulators:
    """A layer's accumulators, and the few of them that lie near a tie."""

    def __init__(self, fault: LayerFault, trace: Trace, budget: Budget) -> None:
        assert fault.ties is not None
        self.values = fault.ties.sums(trace.values[fault.ties.x.index])
        self._near, self._budget = near_ties(fault.ties.stage, self.values), budget
        budget.spent += cost_of(fault.faulty_step).of(len(trace))

    def under(self, stage: OutputStage, right: Array, rows: Ints) -> tuple[Ints, Array]:
        """Those of the rows on which a stage differs from the right output, and what it gives there."""
        self._budget.spent += _TIE_CHECK_COST + _COST_PER_ACCUMULATOR * len(self._near)
        multiplier, channel = stage.multiplier, self._near % self.values.shape[-1]
        if multiplier.real.size > 1:
            stage = replace(stage, multiplier=multiplier.rearranged(lambda channels: channels[channel]))
        codes = stage(self.values.reshape(-1)[self._near]).astype(right.dtype)
        differs = codes != right.reshape(-1)[self._near]
        activated = rows[np.isin(rows, self._near[differs] // right[0].size)]
        wrong = right.copy() if len(activated) else right
        if len(activated):
            wrong.reshape(-1)[self._near] = codes
        return activated, wrong[activated]


@dataclass
class _Deviations:
    """Vectors that differ from the fault-free run, each under one fault, with the tensors that may differ."""

    trace: Trace
    faults: Ints = field(default_factory=lambda: np.zeros(0, np.int64))
    rows: Ints = field(default_factory=lambda: np.zeros(0, np.int64))
    values: Values = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.rows)

    def tensor(self, index: int) -> Array:
        return self.values[index] if index in self.values else self.trace.values[index][self.rows]

    def joined(self, others: Sequence["_Deviations"]) -> "_Deviations":
        if len(groups := [each for each in (self, *others) if len(each)]) < 2:
            return groups[0] if groups else _Deviations(self.trace)
        indexes = dict.fromkeys(index for each in groups for index in each.values)
        return _Deviations(
            self.trace,
            np.concatenate([each.faults for each in groups]),
            np.concatenate([each.rows for each in groups]),
            {index: np.concatenate([each.tensor(index) for each in groups]) for index in indexes},
        )

    def keep_differing(self, indexes: Sequence[int], eligible: Array | bool = True) -> None:
        """Forget all tensors but these, and all vectors that equal the fault-free run in them."""
        values = {index: self.values[index] for index in indexes if index in self.values}
        kept = eligible & _differ(values, self.trace.values, self.rows)
        self.faults, self.rows = self.faults[kept], self.rows[kept]
        self.values = {index: array[kept] for index, array in values.items()}


def _differ(values: Values, correct: Values, rows: Ints) -> Array:
    """Per vector, as the self-test compares: by bits, but that any NaN equals any NaN."""
    differs = np.zeros(len(rows), bool)
    for index, array in values.items():
        differs |= differing(array, correct[index][rows]).any(axis=tuple(range(1, array.ndim)))
    return differs
