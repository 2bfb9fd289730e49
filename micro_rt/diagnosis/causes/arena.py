"""Mistakes that come from TFLM's arena, in which a later tensor takes the bytes of one that is no longer needed."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice

import numpy as np

from micro_kernels.primitives.arrays import Array
from micro_rt.diagnosis.causes.case import Case, Guess, one_by_one
from micro_rt.diagnosis.evidence import Numbers
from micro_rt.diagnosis.runner import joined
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

    def rerun(times: int, vector: int) -> Values | None:
        return next(islice(_runs_on_leftovers(case, plan, vector), times - 1, None), None)

    def read_late(vector: int) -> Values | None:
        values = case.run(np.array([vector]))
        return values and values | _arena_contents(plan, values, case.tensors)

    def never_run(vector: int) -> Values | None:
        values = case.run(np.array([vector]))
        return values and values | _arena_contents(plan, {at: values[at] for at in model.main.inputs}, model.outputs)

    for times in range(2, 2 + _MOST_REPEATS):
        sentence = f"The input was written once, but the model ran {times} times: each run overwrites it in the arena."
        yield Guess("input-not-rewritten", sentence, one_by_one(partial(rerun, times)))
    for last in dict.fromkeys([vector - 1, 0] if vector <= _LONGEST_CHAIN else [vector - 1]) if vector else ():
        sentence = f"The input was last written for vector {last}; the model ran on what that left in the arena."
        yield Guess("input-not-rewritten", sentence, partial(_last_written_for, last, case, plan))
    sentence = "It was read after the run, when later tensors had taken its place in the arena. Preserve all tensors."
    yield Guess("tensor-overwritten", sentence, one_by_one(read_late))
    spans = {tensor: (offset, offset + tensor.nbytes) for tensor, offset in _offsets(plan).items()}
    inputs, outputs = ([spans[each] for each in side if each in spans] for side in (model.inputs, model.outputs))
    if any(start < other_end and other_start < end for start, end in inputs for other_start, other_end in outputs):
        sentence = "The model never ran: the output shows the input, with which it shares bytes of the arena."
        yield Guess("output-not-written", sentence, one_by_one(never_run))


def _last_written_for(last: int, case: Case, plan: MemoryPlan, vectors: Numbers) -> Values | None:
    wanted = set(vectors.tolist())
    earlier = (case.run(np.array([each])) for each in sorted(wanted) if each < last)
    later = zip(range(last, vectors[-1] + 1), _runs_on_leftovers(case, plan, last), strict=False)
    results = [*filter(None, earlier), *(values for each, values in later if each in wanted)]
    return joined(results) if len(results) == len(vectors) else None


def _runs_on_leftovers(case: Case, plan: MemoryPlan, vector: int) -> Iterator[Values]:
    """The result of ``vector``, and then those of invoking again and again without writing an input."""
    program = case.program
    inputs = [array[program.leading_to(vector)] for array in case.inputs]
    while inputs and (values := case.run_on(inputs, np.array([len(inputs[0]) - 1]))):
        yield values
        left = _arena_contents(plan, values, program.model.inputs)
        pairs = zip(inputs, program.model.main.inputs, strict=True)
        inputs = [np.concatenate([array, left.get(index, array[-1:])]) for array, index in pairs]
        inputs = [array[program.leading_to(len(array) - 1)] for array in inputs]


def _arena_contents(plan: MemoryPlan, values: Values, tensors: Sequence[Tensor]) -> dict[int, Array]:
    """What the tensors' places hold once ``values`` have been written in their turns, into an arena of zeros."""
    arena, offsets = np.zeros(plan.activations_bytes, np.uint8), _offsets(plan)
    for tensor, offset in offsets.items():
        if tensor.index in values:
            arena[offset : offset + tensor.nbytes] = np.frombuffer(pack(tensor.type, values[tensor.index]), np.uint8)
    return {
        tensor.index: unpack(tensor.type, arena[offsets[tensor] :], tensor.size).reshape(1, *tensor.shape)
        for tensor in tensors
        if tensor in offsets
    }


def _offsets(plan: MemoryPlan) -> dict[Tensor, int]:
    return {each.tensor: each.offset or 0 for each in plan.buffers if each.tensor and each.subgraph == 0}
