"""Runs the steps of a program on the NumPy kernels, and holds the state of one sequence of vectors."""

from collections.abc import Callable, Collection, Hashable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import pairwise
from typing import TYPE_CHECKING, Protocol, TypeAlias

import numpy as np

from micro_kernels.primitives.arrays import Array, Ints
from micro_kernels.status import Status
from micro_rt import limits
from micro_rt.bits import is_masked, masked
from micro_rt.errors import InputError, MicroRtError, ModelError, StatusError, UndefinedResultError
from micro_rt.model.graph import Tensor
from micro_rt.operators.call import Call, Operand, Role, initial_state
from micro_rt.runtime import unwritten
from micro_rt.runtime.program import Program
from micro_rt.runtime.validation import vector_count
from micro_rt.targets.hazard import Harm
from micro_rt.targets.verdict import Failure, Finding, Phase, Step, kernel_errors

if TYPE_CHECKING:
    from micro_rt.jit.serial.stream import Workspace

Task: TypeAlias = "Step | Steps"
Values: TypeAlias = dict[int, Array]
"""The computed tensors of one subgraph by index, each with the leading axis of vectors."""
State: TypeAlias = dict[Hashable, Array]
"""What outlives a vector: variable tensors and resource variables."""
OnStep: TypeAlias = Callable[["Machine", Step, Values], None]
"""Called in place of `Machine.run_step` for each step of any subgraph. It calls that, or adds the outputs itself."""

_LIMIT_DIVISOR = 100
"""After one endless loop, a search gives up on a vector this many times sooner."""


class Steps(Protocol):
    """Several steps that run together, as `micro_rt.runtime.tasks` has them."""

    @property
    def steps(self) -> tuple[Step, ...]: ...

    def run(self, machine: "Machine", values: Values, into: Values) -> None:
        """Add their outputs to ``values``."""


class Machine:
    """The executor of one sequence of vectors. Those of a program with state come one at a time, or in a `Stretch`.

    ``tasks`` stand in for the steps of the main subgraph. They give only the tensors that they were planned to keep.
    A machine that is ``searching`` for vectors with a result waits for only one endless loop in full.
    """

    _rows: Ints
    """The vectors that are running, as rows of ``_spent``."""
    _spent: Ints

    def __init__(
        self,
        program: Program,
        tasks: Sequence[Task] | None = None,
        *,
        on_step: OnStep | None = None,
        searching: bool = False,
    ) -> None:
        self._on_step = on_step or Machine.run_step
        self.program = program
        self.tasks: Sequence[Task] = program.steps if tasks is None else tasks
        self.workspaces: dict[Steps, Workspace] = {}
        self.variables: State = {}
        self.triggered: dict[Finding, None] = {}
        """The value-dependent hazards that the vectors so far have met."""
        self._error: MicroRtError | None = None
        """The last error that was given its layer, which the layers that called it pass on as it is."""
        self._left_by: dict[Tensor | None, Step] = {}
        """The step that left the unwritten elements of each tensor, and under None the last one that left any."""
        self._most_operators, self._most_work = limits.LOOP_STEPS.value, limits.WORK.value
        self._searching = searching
        self._limit_message: str | None = None
        self.start(1)

    @property
    def count(self) -> int:
        """The number of vectors that are running, which control flow may narrow."""
        return len(self._rows)

    def findings(self) -> tuple[Finding, ...]:
        """The hazards that the vectors so far have met, in the order of the layers."""
        findings = self.program.findings
        return tuple(each for each in findings if each in self.triggered or not each.hazard.depends_on_values)

    def invoke(self, inputs: Sequence[Array], subgraph: int = 0) -> list[Array]:
        outputs = self.program.model.subgraphs[subgraph].outputs
        values = self.evaluate(inputs, outputs, subgraph=subgraph)
        return [values[index] for index in outputs]

    def call(self, subgraph: int, inputs: Sequence[Array], rows: Ints) -> list[Array]:
        """Run a subgraph on behalf of control flow, charged to the vectors that take this way."""
        with self.narrowed(rows):
            self._spent[self._rows] += self.program.charges[subgraph]
            operators, work = self._spent[self._rows].max(axis=0).tolist()
            if operators > self._most_operators or work > self._most_work:
                raise ModelError(self._limit_message or self._limit_exceeded(subgraph, operators, work))
            return self.invoke(inputs, subgraph)

    @contextmanager
    def narrowed(self, rows: Ints | slice) -> Iterator[None]:
        """Meanwhile only these of the running vectors run."""
        callers, self._rows = self._rows, self._rows[rows]
        try:
            yield
        finally:
            self._rows = callers

    def evaluate(
        self, inputs: Sequence[Array], keep: Collection[int], into: Values | None = None, subgraph: int = 0
    ) -> Values:
        """Run a subgraph and return the tensors in ``keep``. The others are dropped after their last use.

        ``into`` offers arrays for those tensors, which generated code fills where that spares a copy.
        """
        graph = self.program.model.subgraphs[subgraph]
        if subgraph == 0:
            self.start(vector_count(inputs))
        values = dict(zip(graph.inputs, inputs, strict=True))
        ended_by = None
        for task in self.program.subgraphs[subgraph] if subgraph else self.tasks:
            self.run_task(task, values, into or {})
            if isinstance(task, Step) and self._ends_invocation(task):
                self._skip_after(ended_by := task, values)
                break
            operator = (task if isinstance(task, Step) else task.steps[-1]).node.operator
            for index in (*operator.inputs, *operator.outputs) if isinstance(task, Step) else tuple(values):
                if index not in keep and graph.readers.get(index, (operator,))[-1].index <= operator.index:
                    values.pop(index, None)
        if subgraph == 0 and self.program.leaves_unwritten:
            self._require_written(values, ended_by)
        return {index: self.read(graph.tensors[index], values) for index in keep}

    def run_task(self, task: Task, values: Values, into: Values) -> None:
        if isinstance(task, Step):
            self._on_step(self, task, values)
        else:
            task.run(self, values, into)

    def run_step(self, step: Step, values: Values) -> None:
        """Run one step, and add its outputs to ``values``."""
        if step.call is None:
            assert step.failure is not None
            raise self._error_for(step.failure)
        self.check_hazards(step, values)
        inputs = [self.argument(operand, values) for operand in step.call.operands]
        try:
            with kernel_errors():
                if self.program.leaves_unwritten and unwritten.concerns(step.node, step.call, inputs):
                    outputs = self._follow_unwritten(step, step.call, inputs)
                else:
                    outputs = [np.zeros((self.count, *tensor.shape), tensor.dtype) for tensor in step.call.outputs]
                    self._call(step.call, inputs, outputs)
        except MicroRtError as error:
            if error is self._error or isinstance(error, ModelError | InputError):
                raise
            fatal = (each.hazard for each in step.findings if each.hazard.harm is Harm.FATAL_INPUTS)
            hazard = next(fatal, None) if isinstance(error, UndefinedResultError) else None
            raise self._error_for(Failure(step.node, Phase.RUN, error, hazard)) from error.__cause__
        values.update(zip((tensor.index for tensor in step.call.outputs), outputs, strict=True))

    def read(self, tensor: Tensor, values: Values) -> Array:
        """The values of any tensor, with the axis of vectors. They must not be written to."""
        count = self.count
        if tensor.data is not None:
            return tensor.data[None] if count == 1 else np.broadcast_to(tensor.data, (count, *tensor.shape))
        if tensor.index in values:
            return values[tensor.index]
        if tensor in self.variables:
            return self.variables[tensor].copy()
        if not (tensor.is_variable or tensor.size == 0):
            raise UndefinedResultError(f"nothing writes tensor {tensor.name!r}")
        return initial_state(tensor, count)

    def copy_of_state(self) -> State:
        return {key: array.copy() for key, array in self.variables.items()}

    def start(self, count: int) -> None:
        """Begin to count the operators and the work that control flow spends on each of ``count`` vectors."""
        self._spent = np.zeros((count, 2), np.int64)
        self._rows = np.arange(count)

    def _limit_exceeded(self, subgraph: int, operators: int, work: int) -> str:
        limit, amount = (limits.LOOP_STEPS, operators) if operators > self._most_operators else (limits.WORK, work)
        message = limit.message(amount, f"control flow has not come to an end in subgraph {subgraph}")
        if self._searching:
            self._limit_message = message
            self._most_operators //= _LIMIT_DIVISOR
            self._most_work //= _LIMIT_DIVISOR
        return message

    def _error_for(self, failure: Failure) -> MicroRtError:
        self._error = failure.error(self.program.target)
        return self._error

    def _follow_unwritten(self, step: Step, call: Call, inputs: Sequence[Array | None]) -> list[Array]:
        results = unwritten.follow(step.node, call, inputs, partial(self._call, call), self.count)
        states = [operand.tensor for operand in call.operands if operand.role is Role.STATE]
        self.variables.update(zip(states, results[len(call.outputs) :], strict=True))
        read = (operand.tensor for operand, array in zip(call.operands, inputs, strict=True) if is_masked(array))
        inherited = (self._left_by[tensor] for tensor in read if tensor in self._left_by)
        origin = next(inherited, step if call.leaves_unwritten else self._left_by.get(None, step))
        for tensor, array in zip((*call.outputs, *states), results, strict=True):
            if is_masked(array):
                self._left_by[tensor] = self._left_by[None] = origin
        return results[: len(call.outputs)]

    def _ends_invocation(self, step: Step) -> bool:
        """Count a call of a layer that lets the later ones run only now and then."""
        if step.call is None or step.call.period == 1:
            return False
        calls = (self.variables.get(step.node.operator, 0) + 1) % step.call.period
        self.variables[step.node.operator] = np.asarray(calls)
        return bool(calls)

    def _skip_after(self, last: Step, values: Values) -> None:
        """Of what the later layers would write, only variable tensors hold values."""
        graph = last.node.subgraph
        for operator in graph.operators[last.node.operator.index + 1 :]:
            for tensor in (graph.tensors[index] for index in operator.outputs):
                if not tensor.is_variable:
                    values[tensor.index] = masked(np.zeros((self.count, *tensor.shape), tensor.dtype), True)

    def _require_written(self, values: Values, ended_by: Step | None) -> None:
        for tensor in self.program.model.outputs:
            if is_masked(array := self.variables.get(tensor, values.get(tensor.index))):
                if ended_by and tensor not in self._left_by:
                    cause = UndefinedResultError(
                        f"it ends the invocation early, with status 15, before the model's output {tensor.name!r} is "
                        "written. End the model with a CIRCULAR_BUFFER of one slot and cycles_max 1, to keep its result"
                    )
                    raise self._error_for(Failure(ended_by.node, Phase.RUN, cause))
                element = int(np.ma.getmaskarray(array).argmax()) % tensor.size
                cause = UndefinedResultError(
                    f"it leaves part of its output unwritten, and element {element} of the model's output "
                    f"{tensor.name!r} depends on that. Slice that part away, or replace it with SELECT_V2"
                )
                raise self._error_for(Failure(self._left_by.get(tensor, self._left_by[None]).node, Phase.RUN, cause))

    def _call(self, call: Call, inputs: Sequence[Array | None], outputs: Sequence[Array]) -> None:
        is_shared = [operand.role is Role.SHARED for operand in call.operands]
        computed = [
            array
            for array, each in zip(inputs, call.operands, strict=True)
            if array is not None and each.role is Role.SHARED and each.tensor and not each.tensor.is_constant
        ]
        for rows in _constant_ranges(computed, self.count):
            arguments = [
                None if array is None else array[rows.start, ...] if shared else array[rows]
                for array, shared in zip(inputs, is_shared, strict=True)
            ]
            status = call.execute(arguments, [array[rows] for array in outputs], self)
            if status is not Status.OK:
                raise StatusError("its kernel fails on these values", status)

    def argument(self, operand: Operand, values: Values) -> Array | None:
        """What a kernel is given for an operand, with the axis of vectors. State is not copied."""
        if (tensor := operand.tensor) is None:
            return None
        if operand.role is Role.STATE:
            if tensor not in self.variables:
                self.variables[tensor] = initial_state(tensor, self.count)
            return self.variables[tensor]
        if operand.role is Role.FRESH_STATE:
            return initial_state(tensor, self.count)
        return self.read(tensor, values)

    def check_hazards(self, step: Step, values: Values) -> None:
        """Note those that the step's inputs trigger, or raise if one leaves the result undefined."""
        for finding in step.findings:
            hazard = finding.hazard
            if hazard.trigger is None or finding in self.triggered:
                continue
            inputs = [None if each is None else np.asarray(self.read(each, values)) for each in step.node.inputs]
            with kernel_errors():
                met = hazard.trigger(step.node, inputs)
            if met and hazard.harm is not Harm.REPEATABLE:
                cause = UndefinedResultError(f"{hazard.condition} {hazard.effect}")
                raise self._error_for(Failure(step.node, Phase.RUN, cause, hazard))
            if met:
                self.triggered[finding] = None


def run_layer(
    program: Program, step: Step, values: Values, count: int | None = None, *, state: State | None = None
) -> Values:
    """The outputs of one step by itself, on tensors from anywhere: another target's run, or a board's dump.

    ``count`` is the number of vectors, which only a layer without computed inputs needs to be told. ``state`` is
    updated in place, and is fresh by default.
    """
    machine, values = Machine(program), dict(values)
    machine.variables = {} if state is None else state
    machine.start(vector_count(list(values.values())) if count is None else count)
    machine.run_step(step, values)
    assert step.call is not None
    return {tensor.index: values[tensor.index] for tensor in step.call.outputs}


def try_vector(machines: Sequence[Machine], inputs: Sequence[Array]) -> MicroRtError | None:
    """Run a vector on each machine. If it fails on one, return that error and undo it on all."""
    before = [machine.copy_of_state() for machine in machines]
    try:
        for machine in machines:
            machine.invoke(inputs)
    except MicroRtError as error:
        for machine, variables in zip(machines, before, strict=True):
            machine.variables = variables
        return error
    return None


def _constant_ranges(arrays: Sequence[Array], count: int) -> list[slice]:
    """The ranges of vectors over which these arrays keep their bits."""
    if count == 1:
        return [slice(0, 1)]
    starts = {0, count}
    for array in arrays:
        bits = np.ascontiguousarray(array).reshape(count, -1).view(np.uint8)
        starts.update((1 + np.flatnonzero((bits[1:] != bits[:-1]).any(axis=1))).tolist())
    return [slice(start, stop) for start, stop in pairwise(sorted(starts))]
