"""A target's intermediate tensors, a few vectors at a time, and single layers run on them."""

from collections.abc import Collection, Iterator, Mapping, Sequence

from micro_kernels.primitives.arrays import Array
from micro_rt.runtime.batch import Result, execute
from micro_rt.runtime.machine import Machine
from micro_rt.runtime.program import Program
from micro_rt.runtime.validation import vector_count

_ELEMENTS = 2**23
"""The most that one trace holds."""


def batches(program: Program, inputs: Sequence[Array], keep: Collection[int]) -> Iterator[tuple[list[Array], int]]:
    """The inputs in parts, each with its number of vectors. Those of a model with state stay one sequence."""
    count = vector_count(inputs)
    size = sum(program.model.main.tensors[index].size for index in keep)
    length = count if program.keeps_state else max(1, _ELEMENTS // max(1, size))
    for start in range(0, count, length):
        yield [array[start : start + length] for array in inputs], min(length, count - start)


def traced(program: Program, inputs: Sequence[Array], keep: Collection[int]) -> Result:
    return execute(program, inputs, keep=keep, engine="reference")


def run_alone(program: Program, layer: int, trace: Mapping[int, Array], count: int) -> list[Array]:
    """The outputs of one layer that reads its inputs from another program's trace."""
    step, values = program.steps[layer], dict(trace)
    Machine(program).execute(step, values, count)
    return [values[tensor.index] for tensor in step.node.outputs]
