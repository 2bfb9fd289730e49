"""Runs hundreds of variants of one model on a few vectors, and computes what they have in common once."""

from collections.abc import Hashable, Sequence

from micro_kernels.primitives.arrays import Array
from micro_rt.bits import digest
from micro_rt.diagnosis.fingerprints import step_fingerprint
from micro_rt.errors import MicroRtError
from micro_rt.runtime.batch import computed_tensors
from micro_rt.runtime.cost import cost_of
from micro_rt.runtime.machine import Machine, State, Values
from micro_rt.runtime.program import Program
from micro_rt.runtime.validation import vector_count
from micro_rt.targets.verdict import Step

_LOOKUP_COST = 50_000
"""What it costs to look up a layer or an inference."""
_MOST_BYTES = 2**27


class Runner:
    """A cache of layers and inferences. ``work`` is their cost so far, which ends a search alike on every machine."""

    def __init__(self) -> None:
        self.work = 0
        self._bytes = 0
        self._numbers: dict[Hashable, int] = {}
        self._steps: dict[Hashable, int] = {}
        self._programs: dict[tuple[int, ...], Program] = {}
        self._layers: dict[tuple[int, bytes], Values] = {}
        self._inferences: dict[Hashable, tuple[Values, State]] = {}

    def run(self, program: Program, inputs: Sequence[Array]) -> Values | None:
        """As `require`, but None if the target has no result."""
        try:
            return self.require(program, inputs)
        except MicroRtError:
            return None

    def require(self, program: Program, inputs: Sequence[Array]) -> Values:
        """Every tensor of the last vector, after a run of all from fresh state."""
        program.require_runnable()
        program = self._programs.setdefault(tuple(map(self._number, program.all_steps)), program)
        count = vector_count(inputs)
        state: State = {}
        for vector in range(0 if program.keeps_state else count - 1, count):
            values, state = self._infer(program, [array[vector : vector + 1] for array in inputs], state)
        return values

    def _infer(self, program: Program, inputs: list[Array], state: State) -> tuple[Values, State]:
        key = (program, tuple(state), digest([*inputs, *state.values()]))
        self.work += _LOOKUP_COST
        if result := self._inferences.get(key):
            return result
        machine = Machine(program, on_step=self._run_or_reuse)
        machine.variables = {name: array.copy() for name, array in state.items()}
        values = machine.evaluate(inputs, {*computed_tensors(program), *program.model.main.outputs})
        if self._has_room([*values.values(), *machine.variables.values()]):
            self._inferences[key] = values, machine.variables
        return values, machine.variables

    def _run_or_reuse(self, machine: Machine, step: Step, values: Values) -> None:
        call, key = step.call, None
        if call and not (call.keeps_state or "machine" in call.keywords):
            read = [each for each in (*step.node.inputs, *(operand.tensor for operand in call.operands)) if each]
            if not any(tensor.is_variable for tensor in read):
                indexes = sorted({tensor.index for tensor in read} & values.keys())
                key = self._number(step), digest(values[index] for index in indexes)
        if key in self._layers:
            self.work += _LOOKUP_COST
            values.update(self._layers[key])
            return
        machine.run_step(step, values)
        self.work += cost_of(step).of(1)
        if call and key and self._has_room([values[tensor.index] for tensor in call.outputs]):
            self._layers[key] = {tensor.index: values[tensor.index] for tensor in call.outputs}

    def _number(self, step: Step) -> int:
        """The same for steps that compute the same."""
        if (identity := step.call or step.node) not in self._steps:
            self._steps[identity] = self._numbers.setdefault(step_fingerprint(step), len(self._numbers))
        return self._steps[identity]

    def _has_room(self, arrays: Sequence[Array]) -> bool:
        self._bytes += sum(array.nbytes for array in arrays)
        return self._bytes <= _MOST_BYTES
