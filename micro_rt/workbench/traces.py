"""A target's intermediate tensors, a few vectors at a time."""

from collections.abc import Collection, Iterator, Sequence

from micro_kernels.primitives.arrays import Array
from micro_rt.runtime.program import Program
from micro_rt.runtime.validation import vector_count

_ELEMENTS = 2**23
"""The most that one trace holds."""


def batches(program: Program, inputs: Sequence[Array], keep: Collection[int]) -> Iterator[list[Array]]:
    """The inputs in parts whose ``keep`` tensors fit in memory. Those of a model with state stay one sequence."""
    count = vector_count(inputs)
    size = sum(program.model.main.tensors[index].size for index in keep)
    length = count if program.keeps_state else max(1, _ELEMENTS // max(1, size))
    for start in range(0, count, length):
        yield [array[start : start + length] for array in inputs]
