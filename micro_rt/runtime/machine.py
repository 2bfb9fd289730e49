"""Runs the steps of a program on the NumPy kernels, and holds the state of one sequence of vectors."""

from collections.abc import Collection, Hashable, Sequence
from functools import partial
from itertools import pairwise
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from micro_kernels.primitives.arrays import Array, Ints
from micro_kernels.status import Status
from micro_rt import limits
from micro_rt.errors import InputError, MicroRtError, ModelError, StatusError, UndefinedResultError
from micro_rt.model.graph import Tensor
from micro_rt.operators.call import Call, Operand, Role
from micro_rt.runtime.program import Program
from micro_rt.targets.hazard import Harm
from micro_rt.targets.verdict import Failure, Finding, Phase, Step, kernel_errors

if TYPE_CHECKING:
    from micro_rt.jit.segment import Segment

Stage: TypeAlias = "Step | Segment"
"""A step for its NumPy kernel, or several as generated code."""
Values: TypeAlias = dict[int, Array]
"""The computed tensors of one subgraph by index, each with the leading axis of vectors."""

_IMPATIENCE = 100
"""After one endless loop, a search gives up on a vector this many times sooner."""


class Machine:
    """A program that keeps state must be given its vectors one at a time.

    ``stages`` stand in for the steps of the main subgraph. They give only the tensors that they were planned to keep.
    """

    _rows: Ints
    """The vectors that are running, as rows of ``_spent``."""
    _spent: Ints

    def __init__(self, program: Program, stages: Sequence[Stage] | None = None, *, searching: bool = False) -> None:
        """A machine that is ``searching`` for vectors with a result waits for only one endless loop in full."""
        self.program = program
        self._stages = (program.steps if stages is None else stages, *program.subgraphs[1:])
        self.variables: dict[Hashable, Array] = {}
        self.triggered: dict[Finding, None] = {}
        """The value-dependent hazards that the vectors so far have met."""
        self._error: MicroRtError | None = None
        """The last error that was given its layer, which the layers that called it pass on as it is."""
        self._most_steps, self._most_work = limits.LOOP_STEPS.value, limits.WORK.value
        self._searching = searching
        self._overrun: str | None = None
        self.start(1)

    def findings(self) -> tuple[Finding, ...]:
        """The hazards that the vectors so far have met, in the order of the layers."""
        findings = self.program.findings
        return tuple(each for each in findings if each in self.triggered or not each.hazard.depends_on_values)

    def invoke(self, subgraph: int, inputs: Sequence[Array], count: int) -> list[Array]:
        """The outputs of a subgraph for ``count`` vectors."""
        graph = self.program.model.subgraphs[subgraph]
        values = self.evaluate(subgraph, inputs, count, keep=graph.outputs)
        return [values[index] for index in graph.outputs]

    def call(self, subgraph: int, inputs: Sequence[Array], rows: Ints) -> list[Array]:
        """`invoke` on behalf of control flow, charged to the vectors that take this way."""
        callers, self._rows = self._rows, self._rows[rows]
        try:
            self._spent[self._rows] += self.program.costs[subgraph]
            steps, work = self._spent[self._rows].max(axis=0).tolist()
            if steps > self._most_steps or work > self._most_work:
                raise ModelError(self._overrun or self._first_overrun(subgraph, steps, work))
            return self.invoke(subgraph, inputs, len(rows))
        finally:
            self._rows = callers

    def evaluate(
        self, subgraph: int, inputs: Sequence[Array], count: int, keep: Collection[int], into: Values | None = None
    ) -> Values:
        """Run a subgraph and return the tensors in ``keep``. The others are dropped after their last use.

        ``into`` offers arrays for those tensors, which generated code fills where that spares a copy.
        """
        graph = self.program.model.subgraphs[subgraph]
        if subgraph == 0:
            self.start(count)
        values = dict(zip(graph.inputs, inputs, strict=True))
        for stage in self._stages[subgraph]:
            if isinstance(stage, Step):
                self.execute(stage, values, count)
            else:
                values |= stage.run(partial(self.read, values=values, count=count), count, into or {})
            for step in (stage,) if isinstance(stage, Step) else stage.steps:
                operator = step.node.operator
                for index in (*operator.inputs, *operator.outputs):
                    if index not in keep and graph.readers.get(index, (operator,))[-1] is operator:
                        values.pop(index, None)
        return {index: self.read(graph.tensors[index], values, count) for index in keep}

    def execute(self, step: Step, values: Values, count: int) -> None:
        """Run one step, and add its outputs to ``values``."""
        if step.call is None:
            assert step.failure is not None
            raise self._located(step.failure)
        self._watch(step, values, count)
        outputs = [np.zeros((count, *tensor.shape), tensor.dtype) for tensor in step.call.outputs]
        try:
            with kernel_errors():
                status = self._call(step.call, values, outputs, count)
            if status is not Status.OK:
                raise StatusError("its kernel fails on these values", status)
        except MicroRtError as error:
            if error is self._error or isinstance(error, ModelError | InputError):
                raise
            fatal = (each.hazard for each in step.findings if each.hazard.harm is Harm.FATAL_INPUTS)
            hazard = next(fatal, None) if isinstance(error, UndefinedResultError) else None
            raise self._located(Failure(step.node, Phase.RUN, error, hazard)) from error.__cause__
        values.update(zip((tensor.index for tensor in step.call.outputs), outputs, strict=True))

    def read(self, tensor: Tensor, values: Values, count: int) -> Array:
        """The values of any tensor, with the axis of vectors. They must not be written to."""
        if tensor.data is not None:
            return tensor.data[None] if count == 1 else np.broadcast_to(tensor.data, (count, *tensor.shape))
        if tensor.index in values:
            return values[tensor.index]
        if tensor in self.variables:
            return self.variables[tensor].copy()
        if not (tensor.is_variable or tensor.size == 0):
            raise UndefinedResultError(f"nothing writes tensor {tensor.name!r}")
        return _initial_state(tensor, count)

    def copy_of_state(self) -> dict[Hashable, Array]:
        """What to assign to ``variables`` in order to undo the vectors from here on."""
        return {key: array.copy() for key, array in self.variables.items()}

    def start(self, count: int) -> None:
        """Begin to count the operators and the work that control flow spends on each of ``count`` vectors."""
        self._rows = np.arange(count)
        self._spent = np.zeros((count, 2), np.int64)

    def _first_overrun(self, subgraph: int, steps: int, work: int) -> str:
        limit, amount = (limits.LOOP_STEPS, steps) if steps > self._most_steps else (limits.WORK, work)
        message = limit.complaint(amount, f"control flow has not come to an end in subgraph {subgraph}")
        if self._searching:
            self._overrun = message
            self._most_steps, self._most_work = self._most_steps // _IMPATIENCE, self._most_work // _IMPATIENCE
        return message

    def _located(self, failure: Failure) -> MicroRtError:
        self._error = failure.error(self.program.target)
        return self._error

    def _call(self, call: Call, values: Values, outputs: list[Array], count: int) -> Status:
        inputs = [self._argument(operand, values, count) for operand in call.operands]
        is_shared = [operand.role is Role.SHARED for operand in call.operands]
        computed = [
            array
            for operand, array in zip(call.operands, inputs, strict=True)
            if operand.role is Role.SHARED and array is not None and operand.tensor and not operand.tensor.is_constant
        ]
        for rows in _runs(computed, count):
            arguments = [
                None if array is None else array[rows.start, ...] if shared else array[rows]
                for array, shared in zip(inputs, is_shared, strict=True)
            ]
            status = call.execute(arguments, [array[rows] for array in outputs], self)
            if status is not Status.OK:
                return status
        return Status.OK

    def _argument(self, operand: Operand, values: Values, count: int) -> Array | None:
        if (tensor := operand.tensor) is None:
            return None
        if operand.role is Role.STATE:
            if tensor not in self.variables:
                self.variables[tensor] = _initial_state(tensor, count)
            return self.variables[tensor]
        if operand.role is Role.FRESH_STATE:
            return _initial_state(tensor, count)
        return self.read(tensor, values, count)

    def _watch(self, step: Step, values: Values, count: int) -> None:
        for finding in step.findings:
            hazard = finding.hazard
            if hazard.trigger is None or finding in self.triggered:
                continue
            inputs = [None if each is None else self.read(each, values, count) for each in step.node.inputs]
            with kernel_errors():
                met = hazard.trigger(step.node, inputs)
            if met and hazard.harm is not Harm.REPEATABLE:
                cause = UndefinedResultError(f"{hazard.condition} {hazard.effect}")
                raise self._located(Failure(step.node, Phase.RUN, cause, hazard))
            if met:
                self.triggered[finding] = None


def _runs(arrays: Sequence[Array], count: int) -> list[slice]:
    """The stretches of vectors over which these arrays keep their bits."""
    starts = {0, count}
    for array in arrays:
        bits = np.ascontiguousarray(array).reshape(count, -1).view(np.uint8)
        starts.update((1 + np.flatnonzero((bits[1:] != bits[:-1]).any(axis=1))).tolist())
    return [slice(start, stop) for start, stop in pairwise(sorted(starts))]


def _initial_state(tensor: Tensor, count: int) -> Array:
    """The runtimes reset a variable with ``memset``: to its zero point if it is int8, otherwise to 0."""
    return np.full((count, *tensor.shape), tensor.zero_point if tensor.type == "int8" else 0).astype(tensor.dtype)
