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
_CHUNK_PORT_BYTES = 2**22
"""That generated code takes in and hands out."""
_CHUNK_WORK = 2**30
"""Generated code does this much in a few hundredths of a second, during which Ctrl-C has to wait."""
_LARGEST_GENERATED_TENSOR = 2**21
"""In elements. Generated code holds a whole group of vectors even where NumPy would hold one."""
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


@dataclass
class _History:
    """Of one program: its plans by the tensors that they keep, and the seconds that NumPy needs for all runs so far."""

    plans: dict[frozenset[int], Sequence[Stage]] = field(default_factory=dict)
    seconds: float = 0.0

    def plan(self, program: Program, keep: frozenset[int]) -> Sequence[Stage]:
        from micro_rt.jit.planner import plan

        self.plans[keep] = stages = self.plans.pop(keep, None) or plan(program.steps, keep)
        if len(self.plans) > _PLANS_KEPT:
            del self.plans[next(iter(self.plans))]  # The least recently used.
        return stages


_histories: WeakKeyDictionary[Program, _History] = WeakKeyDictionary()
_lock = threading.Lock()


def schedule(program: Program, count: int, keep: Collection[int], engine: str, threads: int | None) -> Schedule:
    """``threads=None`` is one thread per usable core where generated code runs, and otherwise one."""
    stages = None
    if engine != "reference" and count and _largest(program.all_steps) <= _LARGEST_GENERATED_TENSOR:
        with _lock:
            stages = _generated(program, count, frozenset(keep), only_if_it_pays=engine == "auto")
    if program.keeps_state:
        return Schedule(stages or program.steps, 1, 1)
    if stages is None:
        return _shared_out(program.steps, count, _numpy_chunk(program.all_steps), 1, threads or 1)
    from micro_rt.jit.language import LANES

    by_numpy = [each for steps in (stages, *program.subgraphs[1:]) for each in steps if isinstance(each, Step)]
    ports = max(each.port_bytes for each in stages if not isinstance(each, Step))
    longest = min(_numpy_chunk(by_numpy), _CHUNK_PORT_BYTES // ports, _CHUNK_WORK // program.work)
    is_brief = count * program.work < _CHUNK_WORK // 8  # Threads would take as long to start.
    return _shared_out(stages, count, longest, LANES, threads or (1 if is_brief else _usable_cores()))


def _numpy_chunk(steps: Sequence[Step]) -> int:
    return min(_CHUNK_ELEMENTS // _largest(steps), int(_CHUNK_SECONDS / max(1e-9, _numpy_seconds(steps, 1, calls=0))))


def _shared_out(stages: Sequence[Stage], count: int, longest: int, group: int, threads: int) -> Schedule:
    """Chunks of whole groups, equally many for each thread."""
    groups = max(1, -(-count // group))
    threads = min(threads, groups, _MOST_THREADS)
    rounds = -(-groups // (threads * max(1, longest // group)))
    return Schedule(stages, group * -(-groups // (threads * rounds)), threads)


def _generated(program: Program, count: int, keep: frozenset[int], *, only_if_it_pays: bool) -> Sequence[Stage] | None:
    """The program's stages if generated code is to run.

    Planning and compiling pay once this run and the earlier ones together would have saved their cost, so a program
    that is run often on few vectors is compiled too. A run of a single vector counts only afterwards.
    """
    history, calls = _histories.setdefault(program, _History()), count if program.keeps_state else 1
    seconds = _numpy_seconds(program.steps, count, calls)
    budget = history.seconds + seconds * (count > 1)
    history.seconds += seconds
    if only_if_it_pays and keep not in history.plans and budget <= _TO_PLAN_A_STEP * len(program.steps):
        return None
    from micro_rt.jit import compiler
    from micro_rt.jit.language import LANES

    stages = history.plan(program, keep)
    if not (segments := [each for each in stages if not isinstance(each, Step)]):
        return None
    if only_if_it_pays:
        steps = [step for segment in segments for step in segment.steps]
        lanes = LANES * max(calls, -(-count // LANES))
        work = sum(work_of(step.call) for step in steps if step.call)
        saved = _numpy_seconds(steps, count, calls) - lanes * work * _TO_DO_GENERATED_WORK
        missing = compiler.missing(routine for segment in segments for routine in segment.routines)
        cost = _TO_COMPILE_A_ROUTINE * len(missing) + _TO_LOAD_LLVM * (not compiler.has_started())
        if budget * saved / seconds <= cost:
            return None
    return stages if compiler.is_available() else None


def _numpy_seconds(steps: Iterable[Step], count: int, calls: int) -> float:
    """For so many vectors, in so many calls of each kernel."""
    return sum(calls * _TO_CALL_A_KERNEL + count * _seconds_per_vector(step.call) for step in steps if step.call)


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
