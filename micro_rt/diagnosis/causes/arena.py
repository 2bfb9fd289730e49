"""Mistakes that come from TFLM's arena, in which a later tensor takes the bytes of one that is no longer needed."""

from collections.abc import Iterator, Sequence

import numpy as np

from micro_kernels.primitives.arrays import Array
from micro_rt.diagnosis.causes.case import Case, Guess
from micro_rt.model.graph import Tensor
from micro_rt.model.tensor_types import pack, unpack
from micro_rt.runtime.machine import Values
from micro_rt.runtime.memory import MemoryPlan, plan_memory

_MOST_REPEATS = 3
_LONGEST_CHAIN = 32


def arena_mistakes(case: Case) -> Iterator[Guess]:
    if case.program.target.runtime.allocator == "heap":
        return
    plan, vector, model = plan_memory(case.program), case.vector, case.program.model
    for times, values in zip(range(2, 2 + _MOST_REPEATS), _reruns(case, plan, vector), strict=False):
        sentence = f"The input was written once, but the model ran {times} times: each run overwrites it in the arena."
        yield Guess("input-not-rewritten", sentence, values)
    for last in dict.fromkeys([vector - 1, 0] if vector <= _LONGEST_CHAIN else [vector - 1]) if vector else ():
        chain = [values for _, values in zip(range(vector - last), _reruns(case, plan, last), strict=False)]
        sentence = f"The input was last written for vector {last}; the model ran on what that left in the arena."
        yield Guess("input-not-rewritten", sentence, chain[-1] if chain else None)
    shown = [each.place.tensor for each in case.evidence]
    sentence = "It was read after the run, when later tensors had taken its place in the arena. Preserve all tensors."
    yield Guess("tensor-overwritten", sentence, case.expected | _arena_contents(plan, case.expected, shown))
    inputs = {index: case.expected[index] for index in model.main.inputs}
    sentence = "The model never ran: the output shows the input, with which it shares bytes of the arena."
    yield Guess("output-not-written", sentence, case.expected | _arena_contents(plan, inputs, model.outputs))


def _reruns(case: Case, plan: MemoryPlan, vector: int) -> Iterator[Values]:
    """The results of invoking again and again after ``vector``, without writing an input."""
    inputs = case.leading_to(vector)
    values = case.run(inputs)
    while values:
        left = _arena_contents(plan, values, case.program.model.inputs)
        pairs = zip(inputs, case.program.model.main.inputs, strict=True)
        inputs = [np.concatenate([array, left.get(index, array[-1:])]) for array, index in pairs]
        if values := case.run(inputs):
            yield values


def _arena_contents(plan: MemoryPlan, values: Values, tensors: Sequence[Tensor]) -> dict[int, Array]:
    """What the tensors' places hold once ``values`` have been written in their turns, into an arena of zeros."""
    arena = np.zeros(plan.activations_bytes, np.uint8)
    offsets = {each.tensor: each.offset or 0 for each in plan.buffers if each.tensor and each.subgraph == 0}
    for tensor, offset in offsets.items():
        if tensor.index in values:
            arena[offset : offset + tensor.nbytes] = np.frombuffer(pack(tensor.type, values[tensor.index]), np.uint8)
    return {
        tensor.index: unpack(tensor.type, arena[offsets[tensor] :], tensor.size).reshape(1, *tensor.shape)
        for tensor in tensors
        if tensor in offsets
    }
