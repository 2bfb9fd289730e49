"""Runs vectors through many mutants of a model that has neither state nor control flow.

A mutant costs only what it changes: its layer starts from the sound model's tensors, the vectors on which it differs
go through the later layers in one batch with those of all other mutants, and each leaves as soon as it agrees again.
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
from micro_rt.stimuli.aiming.mutants import Mutant
from micro_rt.stimuli.aiming.ties import distances, near_ties
from micro_rt.targets.verdict import Step

UNTRIED, MISSED, CAUGHT = range(3)

_CHUNK_ELEMENTS = 2**17
_SMALL_LAYER = 512
"""With more outputs than this, chance meets the ties often enough."""
_PER_GLANCE, _PER_DISTANCE = 60_000, 50


@dataclass(frozen=True)
class Trace:
    """All tensors of the sound model. ``rows`` tells which of the vectors offered these are: the rest had no result."""

    values: Values
    rows: Ints

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, chosen: Array) -> "Trace":
        return Trace({index: array[chosen] for index, array in self.values.items()}, self.rows[chosen])


@dataclass
class Outcome:
    """``verdicts`` has a row per vector and a column per mutant. The rest is by mutant, to guide the search."""

    verdicts: Array
    fired: dict[int, int] = field(default_factory=dict)
    """On how many vectors the faulty layer itself differs."""
    closest: dict[int, int] = field(default_factory=dict)
    """The vector that comes closest to an accumulator that shows the fault."""


class Trials:
    def __init__(self, program: Program, mutants: Sequence[Mutant], budget: Budget) -> None:
        self.program, self.mutants, self.budget = program, mutants, budget
        done = accumulate(cost_of(step).per_vector for step in program.steps)
        self._after = [program.cost.per_vector - cost for cost in done]
        """For each layer, what a vector costs in the layers after it."""
        self._last_use = {index: at for at, step in enumerate(program.steps) for index in _read_by(step)}
        self._last_use.update(dict.fromkeys(program.model.main.outputs, len(program.steps)))

    def trace(self, inputs: Sequence[Array]) -> Trace:
        trace = Trace(dict(zip(self.program.model.main.inputs, inputs, strict=True)), np.arange(len(inputs[0])))
        for step in self.program.steps:
            outputs, has_result = self._run(step, trace.values, len(trace))
            trace.values.update(outputs)
            trace = trace if has_result.all() else trace.take(has_result)
        return trace

    def judge(self, trace: Trace, orders: Mapping[int, Ints], allowance: int | None = None) -> Outcome:
        """Try each mutant on its rows of the trace, in order, as far as its ``allowance`` and the budget go."""
        outcome = Outcome(np.full((len(trace), len(self.mutants)), UNTRIED, np.int8))
        allowance = self.budget.total if allowance is None else allowance
        by_layer: dict[int, dict[int, Ints]] = {}
        for number, rows in orders.items():
            if len(rows):
                by_layer.setdefault(self.mutants[number].step.node.operator.index, {})[number] = rows
        strays = _Strays(trace)
        for position, step in enumerate(self.program.steps):
            self._advance(strays, position, step)
            after, joining = max(1, self._after[position]), []
            promised = len(strays) * after
            for number, rows, outputs in self._fire(step, trace, by_layer.get(position, {}), allowance, outcome):
                room = min(len(rows), max(1, allowance // after), max(0, self.budget.left - promised) // after)
                room = room if self._after[position] else len(rows)
                outcome.fired[number], promised = len(rows), promised + room * after
                outcome.verdicts[rows[room:], number] = UNTRIED
                kept = {index: array[:room] for index, array in outputs.items()}
                joining.append(_Strays(trace, np.full(room, number), rows[:room], kept))
            strays = strays.joined(joining)
        strays.keep_differing(self.program.model.main.outputs)
        outcome.verdicts[strays.rows, strays.mutants] = CAUGHT
        return outcome

    def _advance(self, strays: "_Strays", position: int, step: Step) -> None:
        read = [index for index in _read_by(step) if index in strays.trace.values]
        if len(strays) and any(index in strays.values for index in read):
            outputs, has_result = self._run(step, {index: strays.tensor(index) for index in read}, len(strays))
            strays.values.update(outputs)
            strays.keep_differing([i for i in strays.values if self._last_use.get(i, -1) > position], has_result)

    def _fire(
        self, step: Step, trace: Trace, orders: Mapping[int, Ints], allowance: int, outcome: Outcome
    ) -> Iterator[tuple[int, Ints, Values]]:
        """For each mutant of a layer: the rows on which that layer differs, and its outputs there."""
        sums = None
        for number, order in orders.items():
            if not self.budget.left:
                return
            mutant = self.mutants[number]
            sound = {tensor.index: trace.values[tensor.index] for tensor in mutant.call.outputs}
            if mutant.fault.at_ties and mutant.stage and mutant.stage.multiplier.rounding.accumulator_bits == 32:
                sums = sums or _Sums(mutant, trace, self.budget)
                rows, (index, right) = order, *sound.items()
                fired, wrong = sums.under(mutant.stage, right, rows)
                outputs = {index: wrong}
                if right[0].size <= _SMALL_LAYER and mutant.witnesses.low.size:
                    self.budget.spent += _PER_DISTANCE * right.size
                    outcome.closest[number] = int(distances(mutant.witnesses, sums.values).argmin())
            else:
                rows = order[: max(1, min(allowance, self.budget.left) // cost_of(mutant.faulty_step).per_vector)]
                inputs = {index: trace.values[index][rows] for index in _read_by(step) if index in trace.values}
                outputs, has_result = self._run(mutant.faulty_step, inputs, len(rows))
                differs = has_result & _differ(outputs, sound, rows)
                fired, outputs = rows[differs], {index: array[differs] for index, array in outputs.items()}
            outcome.verdicts[rows, number] = MISSED
            yield number, fired, outputs

    def _run(self, step: Step, values: Values, count: int) -> tuple[Values, Array]:
        """A layer's outputs, and which vectors have any. A chunk that fails is halved while the budget lasts."""
        assert step.call is not None
        outputs = {tensor.index: np.zeros((count, *tensor.shape), tensor.dtype) for tensor in step.call.outputs}
        has_result, cost = np.zeros(count, bool), cost_of(step)
        read = [index for index in _read_by(step) if index in values]
        largest = max(
            tensor.size for tensor in (*step.node.inputs, *step.call.outputs) if tensor and tensor.data is None
        )
        length = max(1, _CHUNK_ELEMENTS // max(1, largest))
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


class _Sums:
    """A layer's accumulators, and the few of them that lie near a tie."""

    def __init__(self, mutant: Mutant, trace: Trace, budget: Budget) -> None:
        assert mutant.ties is not None
        self.values = mutant.ties.sums(trace.values[mutant.ties.x.index])
        self._near, self._budget = near_ties(mutant.ties.stage, self.values), budget
        budget.spent += cost_of(mutant.faulty_step).of(len(trace))

    def under(self, stage: OutputStage, right: Array, rows: Ints) -> tuple[Ints, Array]:
        """Those of the rows on which a stage differs from the right output, and what it gives there."""
        self._budget.spent += _PER_GLANCE + _PER_DISTANCE * len(self._near)
        multiplier, channel = stage.multiplier, self._near % self.values.shape[-1]
        if multiplier.real.size > 1:
            stage = replace(stage, multiplier=multiplier.rearranged(lambda channels: channels[channel]))
        codes = stage(self.values.reshape(-1)[self._near]).astype(right.dtype)
        differs = codes != right.reshape(-1)[self._near]
        fired = rows[np.isin(rows, self._near[differs] // right[0].size)]
        wrong = right.copy() if len(fired) else right
        if len(fired):
            wrong.reshape(-1)[self._near] = codes
        return fired, wrong[fired]


@dataclass
class _Strays:
    """Vectors that a mutant has led off the sound model's way, with the tensors in which they may differ from it."""

    trace: Trace
    mutants: Ints = field(default_factory=lambda: np.zeros(0, np.int64))
    rows: Ints = field(default_factory=lambda: np.zeros(0, np.int64))
    values: Values = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.rows)

    def tensor(self, index: int) -> Array:
        return self.values[index] if index in self.values else self.trace.values[index][self.rows]

    def joined(self, others: Sequence["_Strays"]) -> "_Strays":
        if len(groups := [each for each in (self, *others) if len(each)]) < 2:
            return groups[0] if groups else _Strays(self.trace)
        indexes = dict.fromkeys(index for each in groups for index in each.values)
        return _Strays(
            self.trace,
            np.concatenate([each.mutants for each in groups]),
            np.concatenate([each.rows for each in groups]),
            {index: np.concatenate([each.tensor(index) for each in groups]) for index in indexes},
        )

    def keep_differing(self, indexes: Sequence[int], eligible: Array | bool = True) -> None:
        """Forget all tensors but these, and all vectors that are sound in them."""
        values = {index: self.values[index] for index in indexes if index in self.values}
        kept = eligible & _differ(values, self.trace.values, self.rows)
        self.mutants, self.rows = self.mutants[kept], self.rows[kept]
        self.values = {index: array[kept] for index, array in values.items()}


def rows_differ(ours: Array, theirs: Array) -> Array:
    """Per vector, as the self-test compares: by bits, but that any NaN equals any NaN."""
    return np.asarray(differing(ours, theirs).any(axis=tuple(range(1, ours.ndim))))


def _differ(values: Values, sound: Values, rows: Ints) -> Array:
    differs = np.zeros(len(rows), bool)
    for index, array in values.items():
        differs |= rows_differ(array, sound[index][rows])
    return differs


def _read_by(step: Step) -> tuple[int, ...]:
    return step.node.operator.inputs
