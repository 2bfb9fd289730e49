"""One inference at a time, with the life cycle and the statuses of onert-micro's ``OMInterpreter``."""

import os
import warnings
from collections.abc import Callable, Sequence

import numpy as np

from micro_kernels.primitives.arrays import Array
from micro_kernels.status import Status
from micro_rt.errors import InputError, StatusError, UndefinedResultError
from micro_rt.model.graph import Model, Tensor
from micro_rt.model.reader import load
from micro_rt.runtime.batch import require_engine
from micro_rt.runtime.hazard_messages import warn_caller
from micro_rt.runtime.machine import Machine
from micro_rt.runtime.program import Program, prepare
from micro_rt.runtime.scheduling import schedule
from micro_rt.targets.names import parse_target
from micro_rt.targets.verdict import Phase


class Interpreter:
    """An interpreter that is used as onert-micro's is.

    Import once; then, per inference: `allocate_inputs`, fill `input_data`, `run`, read `output_data`, `reset`.
    A refusal is returned as a status, with its explanation in ``reason``. What has no status in C is raised: bytes
    that are no model, an undefined result, and what is not modelled. On a target that keeps state, it carries from
    `run` to `run` until `reset`. ``engine`` is that of `micro_rt.run`.
    """

    def __init__(self, target: str = "onert-micro", *, engine: str = "auto") -> None:
        require_engine(engine)
        self._engine = engine
        self._target = parse_target(target)
        self._machine: Machine | None = None
        self._invoke: Callable[[Sequence[Array]], list[Array]] | None = None
        self._inputs: list[Array] | None = None
        self._outputs: list[Array] | None = None
        self._is_current: dict[int, bool] = {}
        """For each input that was handed out, whether that array is the one which `run` reads."""
        self.reason = ""

    def import_model(self, data: Model | bytes | bytearray | memoryview | str | os.PathLike[str]) -> Status:
        self._machine = self._invoke = self._inputs = self._outputs = None
        self._is_current, self.reason = {}, ""
        program = prepare(data if isinstance(data, Model) else load(data), self._target)
        if failure := next((each for each in program.failures if each.phase is Phase.LOAD), None):
            error = failure.error(self._target)
            if not isinstance(error, StatusError):
                raise error
            return self._refuse(error)
        self._machine = Machine(program)
        return Status.OK

    def allocate_inputs(self) -> Status:
        if self._machine is None:
            return Status.MODEL_NOT_IMPORT
        tensors = self._program.model.inputs
        if not all(tensor.size for tensor in tensors):
            return self._refuse(StatusError("an input has no elements", Status.UNKNOWN_ERROR))
        self._inputs = [np.zeros(tensor.shape, tensor.dtype) for tensor in tensors]
        self._is_current = dict.fromkeys(self._is_current, False)
        return Status.OK

    def input_data(self, position: int) -> Array:
        """The buffer to fill. As in C, asking for an input that `run` has freed allocates all inputs anew."""
        _at(self._program.model.inputs, position, "input")
        if self._inputs is None and self.allocate_inputs() is not Status.OK:
            raise InputError(self.reason)
        assert self._inputs is not None
        self._is_current[position] = True
        return self._inputs[position]

    def run(self) -> Status:
        """Run one inference, which frees the inputs."""
        if self._machine is None:
            return Status.MODEL_NOT_IMPORT
        program, inputs = self._program, self._inputs
        self._inputs = self._outputs = None
        self._machine.triggered.clear()
        try:
            invoke = self._invoke or self._choose_engine(self._machine)
            if inputs is None and program.model.inputs:
                raise UndefinedResultError("the inputs are not allocated: run frees them, so fill them before each run")
            outputs = invoke([array[None] for array in inputs or ()])
        except StatusError as error:
            return self._refuse(error)
        self._outputs = [array[0, ...].copy() for array in outputs]
        for position, is_current in self._is_current.items():
            if not is_current:
                advice = f"an array that you kept has been freed, so call input_data({position}) before each run"
                warnings.warn(f"input {position} was all zeros: {advice}", stacklevel=2)
        if program.findings:
            warn_caller(self._machine.findings(), self._target)
        return Status.OK

    def output_data(self, position: int) -> Array:
        _at(self._program.model.outputs, position, "output")
        if self._outputs is None:
            raise InputError("there are no outputs: they exist from a successful run until reset")
        return self._outputs[position]

    def reset(self) -> Status:
        """Free inputs and outputs, and forget all state."""
        if self._machine is None:
            return Status.MODEL_NOT_IMPORT
        self._machine.variables.clear()
        self._inputs = self._outputs = None
        return Status.OK

    def number_of_inputs(self) -> int:
        return len(self._program.model.inputs)

    def number_of_outputs(self) -> int:
        return len(self._program.model.outputs)

    def input_size(self, position: int) -> int:
        """In elements, not bytes."""
        return _at(self._program.model.inputs, position, "input").size

    def output_size(self, position: int) -> int:
        """In elements, not bytes."""
        return _at(self._program.model.outputs, position, "output").size

    @property
    def _program(self) -> Program:
        if self._machine is None:
            raise StatusError("no model is imported", Status.MODEL_NOT_IMPORT)
        return self._machine.program

    def _choose_engine(self, machine: Machine) -> Callable[[Sequence[Array]], list[Array]]:
        """Asked before each run, until generated code pays."""
        program = machine.program
        program.require_runnable()
        machine.tasks = schedule(program, 1, program.model.main.outputs, self._engine, 1).tasks
        if machine.tasks == program.steps:
            return machine.invoke
        from micro_rt.runtime.tasks import invoker

        self._invoke = invoker(machine)
        return self._invoke

    def _refuse(self, error: StatusError) -> Status:
        self.reason = str(error)
        return error.status


def _at(tensors: tuple[Tensor, ...], position: int, kind: str) -> Tensor:
    if not 0 <= position < len(tensors):
        raise InputError(f"there is no {kind} {position}: the model has {len(tensors)}")
    return tensors[position]
