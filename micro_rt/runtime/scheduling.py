"""How a batch is run: on which engine, in chunks of what length, on how many threads. None of it changes a result."""

import os
import threading
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple
from weakref import WeakKeyDictionary

from micro_rt.model.graph import Tensor
from micro_rt.operators.call import Call, Role
from micro_rt.runtime.machine import Stage
from micro_rt.runtime.program import Program, work_of
from micro_rt.targets.verdict import Step

_CHUNK_ELEMENTS = 2**19
"""In a NumPy kernel's largest tensor: enough to hide Python's overhead, few enough to stay near the cache."""
_CHUNK_SECONDS = 0.25
"""Of NumPy's time, for which Ctrl-C may have to wait on another thread."""
_CHUNK_PORT_BYTES = 2**23
"""That generated code takes in and hands out."""
_CHUNK_WORK = 2**31
"""Generated code does this much in a few hundredths of a second, during which Ctrl-C has to wait."""
_LARGEST_GENERATED_TENSOR = 2**21
"""In elements. Generated code holds a whole group of vectors even where NumPy would hold one."""
_WORK_FOR_THREADS = 2**27
"""Less is done before threads have started."""
_MOST_THREADS = 256
_PLANS_KEPT = 8

# Rough costs in seconds, from which "auto" decides.
_TO_PLAN_A_STEP = 5e-4
_TO_LOAD_LLVM = 0.1
_TO_COMPILE_A_ROUTINE = 0.03
_TO_CALL_A_KERNEL = 1e-4
_TO_DO_GENERATED_WORK = 2.5e-11


class Schedule(NamedTuple):
    stages: Sequence[Stage]
    chunk_length: int
    threads: int


class _NumpyLoad(NamedTuple):
    """What some steps ask of the NumPy kernels. ``largest`` is a tensor's number of elements."""

    kernels: int
    seconds_per_vector: float
    largest: int

    @classmethod
    def of(cls, steps: Sequence[Step]) -> "_NumpyLoad":
        return cls(len(steps), sum(_seconds_per_vector(step.call) for step in steps if step.call), _largest(steps))

    @property
    def longest_chunk(self) -> int:
        return min(_CHUNK_ELEMENTS // self.largest, int(_CHUNK_SECONDS / max(1e-9, self.seconds_per_vector)))

    def seconds(self, count: int, chunks: int) -> float:
        return chunks * self.kernels * _TO_CALL_A_KERNEL + count * self.seconds_per_vector


class _Plan:
    """A program's stages with generated code, and what they would spare NumPy."""

    def __init__(self, program: Program, keep: Collection[int]) -> None:
        from micro_rt.jit.language import LANES
        from micro_rt.jit.planner import plan

        self.stages, self.group = plan(program.steps, keep), LANES
        self.segments = [each for each in self.stages if not isinstance(each, Step)]
        generated = [step for segment in self.segments for step in segment.steps]
        others = [each for steps in (self.stages, *program.subgraphs[1:]) for each in steps if isinstance(each, Step)]
        self._spared, self.work = _NumpyLoad.of(generated), sum(work_of(step.call) for step in generated if step.call)
        port_bytes = max((each.port_bytes for each in self.segments), default=1)
        self.longest_chunk = min(
            _NumpyLoad.of(others).longest_chunk, _CHUNK_PORT_BYTES // port_bytes, _CHUNK_WORK // max(1, self.work)
        )

    def seconds_saved(self, count: int, chunks: int) -> float:
        """Empty lanes cost as much as full ones."""
        lanes = self.group * max(chunks, -(-count // self.group))
        return self._spared.seconds(count, chunks) - lanes * self.work * _TO_DO_GENERATED_WORK

    def seconds_to_compile(self) -> float:
        from micro_rt.jit import compiler

        missing = compiler.missing(routine for segment in self.segments for routine in segment.routines)
        return _TO_COMPILE_A_ROUTINE * len(missing) + _TO_LOAD_LLVM * (not compiler.has_started())


@dataclass
class _History:
    """Of one program: its plans by the tensors that they keep, and the seconds that NumPy needs for all runs so far."""

    load: _NumpyLoad
    plans: dict[frozenset[int], _Plan] = field(default_factory=dict)
    seconds: float = 0.0


_histories: WeakKeyDictionary[Program, _History] = WeakKeyDictionary()
_lock = threading.Lock()


def schedule(program: Program, count: int, keep: Collection[int], engine: str, threads: int | None) -> Schedule:
    """``threads=None`` is one thread per usable core where generated code runs, and otherwise one."""
    with _lock:
        if (history := _histories.get(program)) is None:
            history = _histories[program] = _History(_NumpyLoad.of(program.all_steps))
        plan = None
        if engine != "reference" and count and history.load.largest <= _LARGEST_GENERATED_TENSOR:
            plan = _plan_to_run(program, history, count, frozenset(keep), only_if_it_pays=engine == "auto")
    if program.keeps_state:
        return Schedule(plan.stages if plan else program.steps, 1, 1)
    if plan is None:
        return _shared_out(program.steps, count, history.load.longest_chunk, 1, threads or 1)
    threads = threads or (_usable_cores() if count * plan.work >= _WORK_FOR_THREADS else 1)
    return _shared_out(plan.stages, count, plan.longest_chunk, plan.group, threads)


def _shared_out(stages: Sequence[Stage], count: int, longest: int, group: int, threads: int) -> Schedule:
    """Chunks of whole groups, equally many for each thread."""
    groups = max(1, -(-count // group))
    threads = min(threads, groups, _MOST_THREADS)
    rounds = -(-groups // (threads * max(1, longest // group)))
    return Schedule(stages, group * -(-groups // (threads * rounds)), threads)


def _plan_to_run(
    program: Program, history: _History, count: int, keep: frozenset[int], *, only_if_it_pays: bool
) -> _Plan | None:
    """Planning and compiling pay once this run and the earlier ones together would have saved their cost.

    So a program that is run often on few vectors is compiled too. A run of a single vector counts only afterwards.
    """
    chunks, plans = count if program.keeps_state else 1, history.plans
    seconds = history.load.seconds(count, chunks)
    budget = history.seconds + seconds * (count > 1)
    history.seconds += seconds
    if only_if_it_pays and keep not in plans and budget <= _TO_PLAN_A_STEP * len(program.steps):
        return None
    plans[keep] = plan = plans.pop(keep, None) or _Plan(program, keep)
    if len(plans) > _PLANS_KEPT:
        del plans[next(iter(plans))]  # The least recently used.
    if not plan.segments:
        return None
    if only_if_it_pays and budget * plan.seconds_saved(count, chunks) / seconds <= plan.seconds_to_compile():
        return None
    from micro_rt.jit import compiler

    return plan if compiler.is_available() else None


def _seconds_per_vector(call: Call) -> float:
    """Integer products go through BLAS. Float ones keep their order, and fusing them has to be emulated."""
    is_float = any(tensor.type == "float32" for tensor in call.outputs)
    per_product = (8e-9 if call.cpu.contracts else 1e-9) if is_float else 5e-11
    return call.work * per_product + 1e-8 * sum(tensor.size for tensor in call.outputs)


def _largest(steps: Iterable[Step]) -> int:
    """The elements of the largest tensor that these steps read or write for each vector."""
    return max((tensor.size for step in steps for tensor in _held_per_vector(step) if tensor.size), default=1)


def _held_per_vector(step: Step) -> Iterator[Tensor]:
    """A constant that is not shared is repeated for each vector, and any kernel but a look-up may copy it so."""
    yield from (tensor for tensor in (*step.node.inputs, *step.node.outputs) if tensor and not tensor.is_constant)
    if step.call and step.node.name not in ("GATHER", "GATHER_ND", "EMBEDDING_LOOKUP"):
        yield from (each.tensor for each in step.call.operands if each.tensor and each.role is Role.PER_VECTOR)


def _usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
