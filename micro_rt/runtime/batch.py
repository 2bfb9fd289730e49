"""Many vectors through a program, a chunk at a time, so that working memory does not grow with their number."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

import numpy as np

from micro_kernels.arrays import Array
from micro_rt.errors import InputError
from micro_rt.runtime.machine import Machine, Values
from micro_rt.runtime.program import Program
from micro_rt.runtime.validation import checked_inputs
from micro_rt.targets.verdict import Finding

ENGINES = ("auto", "reference", "jit")
_CHUNK_ELEMENTS = 2**18
"""Elements in a chunk's largest tensor: enough to hide Python's overhead, few enough to stay near the cache."""


@dataclass(frozen=True)
class Result:
    """``outputs`` are in the model's order, ``tensors`` by index, and ``findings`` are the hazards that were met."""

    outputs: list[Array]
    tensors: Values
    findings: tuple[Finding, ...]


def execute(
    program: Program,
    inputs: Sequence[Array],
    *,
    keep: Collection[int] = (),
    engine: str = "auto",
    threads: int | None = None,
    progress: Callable[[int], object] | None = None,
) -> Result:
    """Run vectors from fresh state, without issuing warnings.

    ``keep`` names tensors of the main subgraph to return beside the outputs. ``progress`` is told the number of
    vectors in each finished chunk.
    """
    if engine not in ENGINES:
        raise InputError(f"the engine must be one of {', '.join(ENGINES)}, not {engine!r}")
    if threads is not None and threads < 1:
        raise InputError(f"the number of threads must be 1 or more, not {threads}")
    program.require_runnable()
    inputs, count = checked_inputs(program.model, inputs)
    graph = program.model.main
    kept = {
        index: np.empty((count, *graph.tensors[index].shape), graph.tensors[index].dtype)
        for index in {*graph.outputs, *keep}
    }
    machine, length = Machine(program), _chunk_length(program)
    for start in range(0, count, length):
        rows = slice(start, min(start + length, count))
        values = machine.evaluate(0, [array[rows] for array in inputs], rows.stop - start, kept)
        for index, array in kept.items():
            array[rows] = values[index]
        if progress:
            progress(rows.stop - start)
    return Result([kept[index] for index in graph.outputs], kept, machine.findings())


def computed_tensors(program: Program) -> list[int]:
    """The main subgraph's inputs and all that its layers write, in the order in which they come to be."""
    written = (tensor.index for step in program.steps if step.call for tensor in step.call.outputs)
    return [*program.model.main.inputs, *written]


def _chunk_length(program: Program) -> int:
    if program.keeps_state:
        return 1
    sizes = (tensor.size for graph in program.model.subgraphs for tensor in graph.tensors if not tensor.is_constant)
    return max(1, _CHUNK_ELEMENTS // max(1, max(sizes, default=1)))
