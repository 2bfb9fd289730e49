"""The ways in which a machine runs several steps at once. Each falls back on their NumPy kernels where it must."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from micro_kernels.primitives.arrays import Array
from micro_rt.bits import is_masked, masked
from micro_rt.errors import UndefinedResultError
from micro_rt.jit.lowered import tensors_read
from micro_rt.jit.segment import Segment
from micro_rt.jit.serial.stream import Stream, Workspace
from micro_rt.operators.control_flow import call_once
from micro_rt.runtime.machine import Machine, Task, Values
from micro_rt.targets.hazard import Harm
from micro_rt.targets.verdict import Step


@dataclass(frozen=True, eq=False)
class Generated:
    """Steps as generated code, for batches or serial. It hands out what the triggers of their hazards must see."""

    code: Segment | Stream

    @property
    def steps(self) -> tuple[Step, ...]:
        return self.code.steps

    @cached_property
    def watched(self) -> list[Step]:
        return [step for step in self.steps if step.has_trigger]

    def can_run(self, machine: Machine, values: Values) -> bool:
        """Generated code knows no masks. A stream that can run is handed the state."""
        if machine.program.leaves_unwritten and any(is_masked(values.get(index)) for index in _read_by(self.steps)):
            return False
        if isinstance(self.code, Segment):
            return True
        if self not in machine.workspaces:
            machine.workspaces[self] = Workspace(self.code)
        return machine.workspaces[self].take_state(machine.variables)

    def run(self, machine: Machine, values: Values, into: Values) -> None:
        if not self.can_run(machine, values):
            self._run_on_numpy(machine, values)
            return
        before = machine.copy_of_state() if self._may_stop and machine.count == 1 else None
        if isinstance(self.code, Segment):
            values |= self.code.run(partial(machine.read, values=values), machine.count, into)
        else:
            values |= machine.workspaces[self].run(partial(machine.read, values=values), machine.count)
        try:
            for step in self.watched:
                machine.check_hazards(step, values)
        except UndefinedResultError:
            if before is not None:  # An interpreter may go on, and the later layers' state must not have moved.
                machine.variables = before
                self._run_on_numpy(machine, values)
            raise

    def _run_on_numpy(self, machine: Machine, values: Values) -> None:
        for step in self.steps:
            machine.run_step(step, values)

    @cached_property
    def _may_stop(self) -> bool:
        return any(each.hazard.harm is Harm.UNDEFINED for step in self.watched for each in step.findings)


@dataclass(frozen=True, eq=False)
class Stretch:
    """Steps that share state, whose ``tasks`` take one vector after the other and give the tensors in ``outputs``."""

    steps: tuple[Step, ...]
    tasks: tuple[Task, ...]
    outputs: Sequence[int]

    def run(self, machine: Machine, values: Values, into: Values) -> None:
        """A stream that is the only task takes all the remaining vectors, as soon as it can run."""
        start, count, parts = 0, machine.count, []
        while start < count:
            takes_all = self._stream is not None and self._stream.can_run(machine, values)
            rows = slice(start, start := count if takes_all else start + 1)
            own = {index: _rows_of(values[index], rows) for index in self._inputs if index in values}
            with machine.narrowed(rows):
                for task in self.tasks:
                    machine.run_task(task, own, {})
            parts.append([own[index] for index in self.outputs])
        values.update(zip(self.outputs, map(_concatenated, zip(*parts, strict=True)), strict=True))

    @cached_property
    def _inputs(self) -> set[int]:
        return _read_by(self.steps)

    @cached_property
    def _stream(self) -> Generated | None:
        first, *others = self.tasks
        return first if isinstance(first, Generated) and isinstance(first.code, Stream) and not others else None


def invoker(machine: Machine) -> Callable[[Sequence[Array]], list[Array]]:
    """`Machine.invoke` for one vector. Once CALL_ONCE has run, a stream that is the whole model runs by itself."""
    (*others, task), model = machine.tasks, machine.program.model
    initializers = [x.call.params for x in others if isinstance(x, Step) and x.call and x.call.kernel is call_once]
    if len(initializers) < len(others) or not (isinstance(task, Generated) and isinstance(stream := task.code, Stream)):
        return machine.invoke
    if task.watched or not (set(stream.inputs) <= set(model.inputs) and set(model.outputs) <= set(stream.outputs)):
        return machine.invoke
    workspace = machine.workspaces[task] = Workspace(stream)
    positions, outputs = {x: at for at, x in enumerate(model.inputs)}, model.main.outputs

    def invoke(inputs: Sequence[Array]) -> list[Array]:
        if not (all(each in machine.variables for each in initializers) and workspace.take_state(machine.variables)):
            return machine.invoke(inputs)
        values = workspace.run(lambda x: inputs[positions[x]], 1)
        return [values[index] for index in outputs]

    return invoke


def _read_by(steps: Sequence[Step]) -> set[int]:
    return {tensor.index for step in steps for tensor in tensors_read(step)}


def _rows_of(array: Array, rows: slice) -> Array:
    return masked(array[rows]) if hasattr(array, "mask") else array[rows]


def _concatenated(parts: Sequence[Array]) -> Array:
    if len(parts) == 1:
        return parts[0]
    values = np.concatenate([np.asarray(part) for part in parts])
    return (
        masked(values, np.concatenate(list(map(np.ma.getmaskarray, parts)))) if any(map(is_masked, parts)) else values
    )
