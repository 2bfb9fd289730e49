"""Runs hundreds of variants of one model, and computes what they have in common once."""

import math
from collections import OrderedDict
from collections.abc import Collection, Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from micro_kernels.primitives.arrays import Array, Ints
from micro_rt.bits import digest, is_masked
from micro_rt.diagnosis.fingerprints import step_fingerprint
from micro_rt.errors import MicroRtError
from micro_rt.jit import compiler
from micro_rt.jit.lowered import tensors_read
from micro_rt.jit.serial.stream import Workspace
from micro_rt.runtime.batch import Result, computed_tensors, execute
from micro_rt.runtime.cost import cost_of
from micro_rt.runtime.machine import Machine, State, Steps, Task, Values
from micro_rt.runtime.plans import Planner, sequence_cost
from micro_rt.runtime.program import Program
from micro_rt.runtime.validation import vector_count
from micro_rt.targets.verdict import Step

FEW = 8
"""Up to this many vectors run one by one, which shares the layers between programs. More run as a batch."""
_LONGEST_WALKS = {False: 32, True: 3}
"""More vectors of a sequence than this, of which only the state is wanted, are left to serial code. That is fewer in a
search that is worth compiling."""
_RUNS_TO_COME, _COMPILING_PAYS = 100, 300_000_000
"""A search is worth the start of the compiler if its work so far and so many more inferences cost this much."""
_PLANNING_COST = 1_500_000
"""A layer's code is generated once the NumPy kernel would have cost it more than this."""
_LOOKUP_COST = 50_000
"""What it costs to look up a layer or an inference."""
_MOST_BYTES = 2**27


class OutOfWorkError(Exception):
    """The end of what `Runner.limited_to` allows."""


@dataclass(eq=False)
class _Layer:
    """The steps that compute the same, as the first of them. ``spent`` is the cost of all their runs on NumPy."""

    step: Step
    spent: int = 0

    @cached_property
    def inputs(self) -> list[int] | None:
        """The tensors that decide its result. None if more does."""
        call, read = self.step.call, list(tensors_read(self.step))
        if not call or call.keeps_state or "machine" in call.keywords or any(each.is_variable for each in read):
            return None
        return sorted({tensor.index for tensor in read})

    @cached_property
    def fastest(self) -> Task:
        """Its generated code, if it has any."""
        if self.step.node.subgraph_index or not compiler.is_available():
            return self.step
        (task,) = Planner([self.step], self.step.node.operator.outputs).for_one_vector([self.step])
        return task


class Runner:
    """A cache of layers, inferences and batches.

    ``work`` is the cost so far of all but batches without state, which ends a search alike on every machine. So it
    counts a single layer at NumPy's price, though one that is run often gets generated code, unless the ``engine``
    forbids it.
    """

    def __init__(self, engine: str = "auto") -> None:
        self.work, self._limit = 0, math.inf
        self._may_generate = engine != "reference"
        self._layers: dict[Hashable, _Layer] = {}
        self._layer_of = cache(lambda step: self._layers.setdefault(step_fingerprint(step), _Layer(step)))
        self._programs: dict[Hashable, Program | None] = {}
        self._workspaces: dict[Steps, Workspace] = {}
        self._results: OrderedDict[Hashable, tuple[Values, State]] = OrderedDict()
        self._bytes = 0

    def run(self, program: Program, inputs: Sequence[Array], rows: Ints, keep: Collection[int]) -> Values | None:
        """The tensors of some ascending ``rows`` of a run from fresh state. None if the target has no result.

        A few rows have every tensor, and more have those in ``keep``.
        """
        if (equal := self.first_equal(program)) is None:
            return None
        try:
            return self._one_by_one(equal, inputs, rows) if len(rows) <= FEW else self._batch(equal, inputs, rows, keep)
        except MicroRtError:
            return None

    @contextmanager
    def limited_to(self, work: int) -> Iterator[None]:
        """Meanwhile a model with state gets only so much more work. If there is none, no model does."""
        if work < 0:
            raise OutOfWorkError
        self._limit = self.work + work
        try:
            yield
        finally:
            self._limit = math.inf

    def first_equal(self, program: Program) -> Program | None:
        """Of the programs seen so far that compute the same. None for one that cannot run."""
        key = program.target.runtime.model_checks, *map(self._layer_of, program.all_steps)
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
        tensors = self._execute(program, inputs, keep).tensors
        return self._remember(key, {index: array[rows] for index, array in tensors.items()}, {})[0]

    def _one_by_one(self, program: Program, inputs: Sequence[Array], rows: Ints) -> Values:
        results, done = [], 0
        state: State = {}
        for wanted in rows.tolist():
            if not program.keeps_state:
                done = wanted
            elif wanted - done > _LONGEST_WALKS[self._is_worth_compiling(program)]:
                state, done = self._state_after(program, [array[:wanted] for array in inputs], wanted), wanted
            for vector in range(done, done := wanted + 1):
                values, state = self._infer(program, [array[vector : vector + 1] for array in inputs], state)
            results.append(values)
        return joined(results)

    def _state_after(self, program: Program, inputs: list[Array], count: int) -> State:
        key = program, count, digest(inputs)
        if result := self._recall(key):
            return result[1]
        state = self._execute(program, inputs).state
        return self._remember(key, {}, {name: array.copy() for name, array in state.items()})[1]

    def _execute(self, program: Program, inputs: Sequence[Array], keep: Collection[int] = ()) -> Result:
        """No single variant would pay for the serial code that they all share."""
        if program.keeps_state:
            self._spend(sequence_cost(program).of(vector_count(inputs)))
        engine = "jit" if program.keeps_state else "auto"
        return execute(program, inputs, keep=keep, engine=engine if self._may_generate else "reference")

    def _spend(self, cost: int) -> None:
        if self.work + cost > self._limit:
            raise OutOfWorkError
        self.work += cost

    def _infer(self, program: Program, inputs: list[Array], state: State) -> tuple[Values, State]:
        key = (program, tuple(state), digest([*inputs, *state.values()]))
        if result := self._recall(key):
            return result
        if program.keeps_state:
            self._spend(0)
        machine = Machine(program, on_step=self._run_or_reuse)
        machine.variables = {name: array.copy() for name, array in state.items()}
        machine.workspaces = self._workspaces
        values = machine.evaluate(inputs, {*computed_tensors(program), *program.model.main.outputs})
        return self._remember(key, values, machine.copy_of_state())

    def _run_or_reuse(self, machine: Machine, step: Step, values: Values) -> None:
        layer, key = self._layer_of(step), None
        if layer.inputs is not None:
            key = layer, *(_bytes_of(values[index]) for index in layer.inputs if index in values)
        if result := self._recall(key):
            values.update(result[0])
            return
        self.work += (cost := cost_of(step).of(1))
        layer.spent += cost
        pays = self._may_generate and layer.spent > _PLANNING_COST and self._is_worth_compiling(machine.program)
        if pays and not isinstance(layer.fastest, Step):
            layer.fastest.run(machine, values, {})
        else:
            machine.run_step(step, values)
        if step.call and key:
            values |= self._remember(key, {y.index: _frozen(values[y.index]) for y in step.call.outputs}, {})[0]

    def _is_worth_compiling(self, program: Program) -> bool:
        return self.work + _RUNS_TO_COME * program.cost.of(1) > _COMPILING_PAYS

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


def _frozen(array: Array) -> Array:
    """A copy that lies in ``bytes``. Those are its key for every layer that reads it, and are hashed only once."""
    return array if is_masked(array) else np.ndarray(array.shape, array.dtype, array.tobytes())


def _bytes_of(array: Array) -> bytes:
    base: object = array.base
    return base if isinstance(base, bytes) and len(base) == array.nbytes else array.tobytes()


def _size(values: Values, state: State) -> int:
    return sum(array.nbytes for array in (*values.values(), *state.values()))
