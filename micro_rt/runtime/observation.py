"""What the kernel of one layer is given, and what it writes, while the whole model runs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from micro_kernels.primitives.arrays import Array
from micro_rt.errors import InputError
from micro_rt.operators.call import Call, Role
from micro_rt.runtime.batch import execute
from micro_rt.runtime.machine import Machine, Values
from micro_rt.runtime.program import Program
from micro_rt.runtime.validation import checked_inputs
from micro_rt.targets.verdict import Finding, Step


@dataclass(frozen=True)
class Observation:
    """The arrays of `Call.execute` for one vector. State is as it was before the call."""

    call: Call
    inputs: Sequence[Array | None]
    outputs: Sequence[Array]
    findings: tuple[Finding, ...] = ()


def step_at(program: Program, layer: int | None) -> Step:
    """A layer of the main subgraph. ``None`` stands for its only one."""
    steps = program.steps
    if not steps:
        raise InputError("the model has no layers")
    if layer is None and len(steps) > 1:
        raise InputError(f"choose a layer with --layer N, from 0 to {len(steps) - 1}; micro-rt inspect lists them")
    if layer is not None and not 0 <= layer < len(steps):
        raise InputError(f"the model has no layer {layer}: its layers are 0 to {len(steps) - 1}")
    return steps[layer or 0]


def observe(program: Program, layer: int, inputs: Sequence[Array], vector: int = 0) -> Observation:
    """Run one of the model's input vectors; if the model keeps state, the whole sequence up to that one."""
    step = step_at(program, layer)
    program.require_runnable()
    inputs, count = checked_inputs(program.model, inputs)
    if not 0 <= vector < count:
        raise InputError(f"there is no vector {vector}: the vectors are 0 to {count - 1}")
    if (vector + 1) % (period := program.vectors_reaching(layer).step):
        raise InputError(
            f"{step.node} does not run for vector {vector}, as a CIRCULAR_BUFFER ends that invocation early. "
            f"It runs for the vectors {period - 1}, {2 * period - 1} and so on"
        )
    call, seen = step.call, list[Observation]()
    assert call is not None

    def record(machine: Machine, current: Step, values: Values) -> None:
        if current is not step:
            machine.run_step(current, values)
            return
        given = ((machine.argument(operand, values), operand.role is Role.SHARED) for operand in call.operands)
        before = [None if array is None else (array[0, ...] if shared else array).copy() for array, shared in given]
        machine.run_step(step, values)
        seen[:] = [Observation(call, before, [values[tensor.index] for tensor in call.outputs])]

    result = execute(program, [array[program.leading_to(vector)] for array in inputs], on_step=record)
    return replace(seen[0], findings=result.findings)
