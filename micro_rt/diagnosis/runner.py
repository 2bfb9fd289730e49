"""Runs hundreds of variants of one model, and computes what they have in common once."""

from collections import OrderedDict
from collections.abc import Collection, Hashable, Sequence

import numpy as np

from micro_kernels.primitives.arrays import Array, Ints
from micro_rt.bits import digest
from micro_rt.diagnosis.fingerprints import step_fingerprint
from micro_rt.errors import MicroRtError
from micro_rt.runtime.batch import computed_tensors, execute
from micro_rt.runtime.cost import cost_of
from micro_rt.runtime.machine import Machine, State, Values
from micro_rt.runtime.plans import sequence_cost
from micro_rt.runtime.program import Program
from micro_rt.targets.verdict import Step

FEW = 8
"""Up to this many vectors run one by one, which shares the layers between programs. More run as a batch."""
_LONGEST_WALK = 32
"""More vectors of a sequence than this, of which only the state is wanted, are left to serial code."""
_LOOKUP_COST = 50_000
"""What it costs to look up a layer or an inference."""
_MOST_BYTES = 2**27


class Runner:
    """A cache of layers, inferences and batches.

    ``work`` is the cost so far of all but batches, which ends a search alike on every machine.
    """

    def __init__(self) -> None:
        self.work = 0
        self._numbers: dict[Hashable, int] = {}
        self._steps: dict[Hashable, int] = {}
        self._programs: dict[Hashable, Program | None] = {}
        self._results: OrderedDict[Hashable, tuple[Values, State]] = OrderedDict()
        self._bytes = 0

    def run(self, program: Program, inputs: Sequence[Array], rows: Ints, keep: Collection[int]) -> Values | None:
        """The tensors of some ascending ``rows`` of a run from fresh state. None if the target has no result.

        A few rows have every tensor, and more have those in ``keep``.
        """
        if (equal := self._first_equal(program)) is None:
            return None
        try:
            return self._one_by_one(equal, inputs, rows) if len(rows) <= FEW else self._batch(equal, inputs, rows, keep)
        except MicroRtError:
            return None

    def _first_equal(self, program: Program) -> Program | None:
        """None for a program that cannot run."""
        key = program.target.runtime.model_checks, *map(self._number, program.all_steps)
        if key not in self._programs:
            try:
                program.require_runnable()
                self._programs[key] = program
            except MicroRtError:
                self._programs[key] = None
        return self._programs[key]

    def _batch(self, program: Program, inputs: Sequence[Array], rows: Ints, keep: Collection[int]) -> Values:
        key = program, frozenset(keep), digest([*inputs, rows])
        if result := self._recall(key):
            return result[0]
        tensors = execute(program, inputs, keep=keep).tensors
        return self._remember(key, {index: array[rows] for index, array in tensors.items()}, {})[0]

    def _one_by_one(self, program: Program, inputs: Sequence[Array], rows: Ints) -> Values:
        results, done = [], 0
        state: State = {}
        for wanted in rows.tolist():
            if not program.keeps_state:
                done = wanted
            elif wanted - done > _LONGEST_WALK:
                state, done = self._state_after(program, [array[:wanted] for array in inputs], wanted), wanted
            for vector in range(done, done := wanted + 1):
                values, state = self._infer(program, [array[vector : vector + 1] for array in inputs], state)
            results.append(values)
        return joined(results)

    def _state_after(self, program: Program, inputs: list[Array], count: int) -> State:
        key = program, count, digest(inputs)
        if result := self._recall(key):
            return result[1]
        self.work += sequence_cost(program, count)
        state = execute(program, inputs, engine="jit").state
        return self._remember(key, {}, {name: array.copy() for name, array in state.items()})[1]

    def _infer(self, program: Program, inputs: list[Array], state: State) -> tuple[Values, State]:
        key = (program, tuple(state), digest([*inputs, *state.values()]))
        if result := self._recall(key):
            return result
        machine = Machine(program, on_step=self._run_or_reuse)
        machine.variables = {name: array.copy() for name, array in state.items()}
        values = machine.evaluate(inputs, {*computed_tensors(program), *program.model.main.outputs})
        return self._remember(key, values, machine.variables)

    def _run_or_reuse(self, machine: Machine, step: Step, values: Values) -> None:
        call, key = step.call, None
        if call and not (call.keeps_state or "machine" in call.keywords):
            read = [each for each in (*step.node.inputs, *(operand.tensor for operand in call.operands)) if each]
            if not any(tensor.is_variable for tensor in read):
                indexes = sorted({tensor.index for tensor in read} & values.keys())
                key = self._number(step), digest(values[index] for index in indexes)
        if result := self._recall(key):
            values.update(result[0])
            return
        machine.run_step(step, values)
        self.work += cost_of(step).of(1)
        if call and key:
            self._remember(key, {tensor.index: values[tensor.index] for tensor in call.outputs}, {})

    def _number(self, step: Step) -> int:
        """The same for steps that compute the same."""
        if (identity := step.call or step.node) not in self._steps:
            self._steps[identity] = self._numbers.setdefault(step_fingerprint(step), len(self._numbers))
        return self._steps[identity]

    def _recall(self, key: Hashable) -> tuple[Values, State] | None:
        self.work += _LOOKUP_COST
        if key in self._results:
            self._results.move_to_end(key)
        return self._results.get(key)

    def _remember(self, key: Hashable, values: Values, state: State) -> tuple[Values, State]:
        """Those that were not asked for longest make room."""
        self._results[key] = values, state
        self._bytes += _size(values, state)
        while self._bytes > _MOST_BYTES:
            self._bytes -= _size(*self._results.popitem(last=False)[1])
        return values, state


def joined(parts: Sequence[Values]) -> Values:
    """The rows of several results, one after the other."""
    return parts[0] if len(parts) == 1 else {at: np.concatenate([each[at] for each in parts]) for at in parts[0]}


def _size(values: Values, state: State) -> int:
    return sum(array.nbytes for array in (*values.values(), *state.values()))
