"""Many vectors through a program, a chunk at a time, so that working memory does not grow with their number."""

from collections import deque
from collections.abc import Callable, Collection, Generator, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass

import numpy as np

from micro_kernels.primitives.arrays import Array
from micro_rt.bits import is_masked, masked
from micro_rt.errors import InputError, MicroRtError
from micro_rt.runtime.machine import Machine, OnStep, State, Values
from micro_rt.runtime.program import Program
from micro_rt.runtime.scheduling import schedule
from micro_rt.runtime.validation import checked_inputs, vector_count
from micro_rt.targets.verdict import Finding

ENGINES = ("auto", "reference", "jit")
_PART_ELEMENTS = 2**23


@dataclass(frozen=True)
class Result:
    """What a run gives: ``outputs`` in the model's order, ``tensors`` by index, and the hazards that it met.

    A tensor with unwritten elements is a masked array. An output never is.
    """

    outputs: list[Array]
    tensors: Values
    findings: tuple[Finding, ...]
    state: State
    """What the last vector of a sequence left."""


def execute(
    program: Program,
    inputs: Sequence[Array],
    *,
    keep: Collection[int] = (),
    engine: str = "auto",
    threads: int | None = None,
    progress: Callable[[int], object] | None = None,
    on_step: OnStep | None = None,
) -> Result:
    """Run vectors from fresh state, without issuing warnings.

    ``keep`` names tensors of the main subgraph to return beside the outputs. ``progress`` is told the number of
    vectors in each finished chunk, on the calling thread. An error is that of the first vector that has one.
    ``on_step`` sees every step of every chunk in order, so it implies the NumPy kernels and one thread.
    """
    if on_step:
        engine, threads = "reference", 1
    require_engine(engine)
    if threads is not None and not (isinstance(threads, int | np.integer) and threads >= 1):
        raise InputError(f"the number of threads must be a whole number from 1 up, not {threads!r}")
    program.require_runnable()
    inputs, count = checked_inputs(program.model, inputs)
    graph = program.model.main
    written = {tensor.index: tensor for step in program.steps if step.call for tensor in step.call.outputs}
    kept = {  # A target may give a tensor another shape than the file does.
        index: np.empty((count, *written.get(index, graph.tensors[index]).shape), graph.tensors[index].dtype)
        for index in {*graph.outputs, *keep}
    }
    masks = {index: np.zeros(array.shape, bool) for index, array in kept.items() if program.leaves_unwritten}
    tasks, length, threads = schedule(program, count, kept, engine, threads)
    machine = Machine(program, tasks, on_step=on_step)

    def run(rows: range) -> Machine:
        own = machine if program.keeps_state else Machine(program, tasks, on_step=on_step)
        part = slice(rows.start, rows.stop)
        results = {index: array[part] for index, array in kept.items()}
        before = own.copy_of_state() if len(rows) > 1 else {}
        try:
            values = own.evaluate([array[part] for array in inputs], kept, results)
        except MicroRtError:
            own.variables = before  # The chunk is run again, to find the vector.
            raise
        for index, array in results.items():
            array[...] = values[index]  # NumPy copies nothing onto itself.
            if is_masked(values[index]):
                masks[index][part] = np.ma.getmask(values[index])
        return own

    chunks = (range(start, min(start + length, count)) for start in range(0, count, length))
    with closing(_in_order(lambda rows: _run_chunk(run, rows), chunks, threads)) as finished:
        for rows, own in finished:
            machine.triggered |= own.triggered
            if progress:
                progress(len(rows))
    kept |= {index: masked(kept[index], mask) for index, mask in masks.items()}
    return Result([kept[index] for index in graph.outputs], kept, machine.findings(), machine.variables)


def require_engine(engine: str) -> None:
    if engine not in ENGINES:
        raise InputError(f"the engine must be one of {', '.join(ENGINES)}, not {engine!r}")


def computed_tensors(program: Program) -> list[int]:
    """The main subgraph's inputs and all that its layers write, in the order in which they come to be."""
    written = (tensor.index for step in program.steps if step.call for tensor in step.call.outputs)
    return [*program.model.main.inputs, *written]


def in_parts(program: Program, inputs: Sequence[Array], keep: Collection[int]) -> Iterator[list[Array]]:
    """The inputs in parts whose ``keep`` tensors fit in memory. Those of a model with state stay one sequence."""
    count, size = vector_count(inputs), sum(program.model.main.tensors[index].size for index in keep)
    length = count if program.keeps_state else max(1, _PART_ELEMENTS // max(1, size))
    return ([array[start : start + length] for array in inputs] for start in range(0, count, length))


def _run_chunk(run: Callable[[range], Machine], rows: range) -> Machine:
    """Run a chunk, or raise the error of its first vector that has one, however the chunks were cut."""
    try:
        return run(rows)
    except MicroRtError as error:
        if len(rows) == 1 or isinstance(error, InputError):  # That is the caller's mistake, and no vector's.
            raise
        failure = error
    start, length = 0, 1
    while start < len(rows):
        _run_chunk(run, rows[start : start + length])
        start, length = start + length, 2 * length
    raise failure


def _in_order(
    run: Callable[[range], Machine], chunks: Iterable[range], threads: int
) -> Generator[tuple[range, Machine], None, None]:
    """Each chunk with its result. Few are ever under way, so an error or Ctrl-C waits only for one per thread."""
    if threads == 1:
        yield from ((rows, run(rows)) for rows in chunks)
        return
    from concurrent.futures import Future, ThreadPoolExecutor

    pool, pending = ThreadPoolExecutor(threads, "micro-rt"), deque[Future[tuple[range, Machine]]]()
    try:
        for rows in chunks:
            pending.append(pool.submit(lambda rows: (rows, run(rows)), rows))
            if len(pending) > 2 * threads:
                yield pending.popleft().result()
        yield from (future.result() for future in pending)
    finally:
        pool.shutdown(cancel_futures=True)
