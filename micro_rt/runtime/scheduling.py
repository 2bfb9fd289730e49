"""How a batch is run: on which engine, in chunks of what length, on how many threads. None of it changes a result."""

import os
import threading
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple
from weakref import WeakKeyDictionary

from micro_rt.model.graph import Tensor
from micro_rt.operators.call import Role
from micro_rt.runtime.cost import GENERATED_OPERATION, total_cost
from micro_rt.runtime.machine import Task
from micro_rt.runtime.program import Program
from micro_rt.targets.verdict import Step

_CHUNK_ELEMENTS = 2**19
"""In a NumPy kernel's largest tensor: enough to hide Python's overhead, few enough to stay near the cache."""
_CHUNK_COST = 250_000_000
"""On the NumPy kernels: a quarter of a second, for which Ctrl-C may have to wait on another thread."""
_CHUNK_PORT_BYTES = 2**23
"""That generated code takes in and hands out."""
_CHUNK_OPERATIONS = 2**31
"""Generated code does this many in a few hundredths of a second, during which Ctrl-C has to wait."""
_LARGEST_GENERATED_TENSOR = 2**21
"""In elements. Generated code holds a whole group of vectors even where NumPy would hold one."""
_OPERATIONS_FOR_THREADS = 2**27
"""Fewer are done before threads have started."""
_MOST_THREADS = 256
_PLANS_KEPT = 8

# In the units of the cost model.
_STEP_PLANNING_COST = 500_000
_LLVM_LOADING_COST = 100_000_000
_ROUTINE_COMPILING_COST = 30_000_000


class Schedule(NamedTuple):
    """The way to run one batch."""

    tasks: Sequence[Task]
    chunk_length: int
    threads: int


class _Plan:
    """A program's tasks with generated code, and what its generated steps would cost on NumPy."""

    def __init__(self, program: Program, keep: Collection[int]) -> None:
        from micro_rt.jit.language import LANES
        from micro_rt.jit.planner import plan

        self.tasks, self.group = plan(program.steps, keep), LANES
        self.segments = [each for each in self.tasks if not isinstance(each, Step)]
        generated = [step for segment in self.segments for step in segment.steps]
        others = [each for steps in (self.tasks, *program.subgraphs[1:]) for each in steps if isinstance(each, Step)]
        self.numpy_cost = total_cost(generated)
        port_bytes = max((each.port_bytes for each in self.segments), default=1)
        self.longest_chunk = min(
            _longest_chunk(others),
            _CHUNK_PORT_BYTES // port_bytes,
            _CHUNK_OPERATIONS // max(1, self.numpy_cost.operations),
        )

    def saving(self, count: int, chunks: int) -> float:
        """Empty lanes cost as much as full ones."""
        lanes = self.group * max(chunks, -(-count // self.group))
        return self.numpy_cost.of(count, chunks) - lanes * self.numpy_cost.operations * GENERATED_OPERATION

    def compiling_cost(self) -> int:
        from micro_rt.jit import compiler

        missing = compiler.missing(routine for segment in self.segments for routine in segment.routines)
        return _ROUTINE_COMPILING_COST * len(missing) + _LLVM_LOADING_COST * (not compiler.has_started())


@dataclass
class _History:
    """The runs of one program so far: their plans by the tensors that they keep, and their cost on NumPy."""

    can_generate: bool
    longest_chunk: int
    plans: dict[frozenset[int], _Plan] = field(default_factory=dict)
    spent: int = 0


_histories: WeakKeyDictionary[Program, _History] = WeakKeyDictionary()
_lock = threading.Lock()


def schedule(program: Program, count: int, keep: Collection[int], engine: str, threads: int | None) -> Schedule:
    """``threads=None`` is one thread per usable core where generated code runs, and otherwise one."""
    with _lock:
        if (history := _histories.get(program)) is None:
            can_generate = _largest(program.all_steps) <= _LARGEST_GENERATED_TENSOR
            history = _histories[program] = _History(can_generate, _longest_chunk(program.all_steps))
        plan = None
        if engine != "reference" and count and history.can_generate:
            plan = _plan_to_run(program, history, count, frozenset(keep), only_if_it_pays=engine == "auto")
    if program.keeps_state:
        return Schedule(plan.tasks if plan else program.steps, 1, 1)
    if plan is None:
        return _divided(program.steps, count, history.longest_chunk, 1, threads or 1)
    threads = threads or (_usable_cores() if count * plan.numpy_cost.operations >= _OPERATIONS_FOR_THREADS else 1)
    return _divided(plan.tasks, count, plan.longest_chunk, plan.group, threads)


def _divided(tasks: Sequence[Task], count: int, longest: int, group: int, threads: int) -> Schedule:
    """Chunks of whole groups, equally many for each thread."""
    groups = max(1, -(-count // group))
    threads = min(threads, groups, _MOST_THREADS)
    rounds = -(-groups // (threads * max(1, longest // group)))
    return Schedule(tasks, group * -(-groups // (threads * rounds)), threads)


def _plan_to_run(
    program: Program, history: _History, count: int, keep: frozenset[int], *, only_if_it_pays: bool
) -> _Plan | None:
    """Planning and compiling pay once this run and the earlier ones together would have saved their cost.

    So a program that is run often on few vectors is compiled too. A run of a single vector counts only afterwards.
    """
    chunks, plans = count if program.keeps_state else 1, history.plans
    cost = program.cost.of(count, chunks)
    budget = history.spent + cost * (count > 1)
    history.spent += cost
    if only_if_it_pays and keep not in plans and budget <= _STEP_PLANNING_COST * len(program.steps):
        return None
    plans[keep] = plan = plans.pop(keep, None) or _Plan(program, keep)
    if len(plans) > _PLANS_KEPT:
        del plans[next(iter(plans))]  # The least recently used.
    if not plan.segments:
        return None
    if only_if_it_pays and budget * plan.saving(count, chunks) / cost <= plan.compiling_cost():
        return None
    from micro_rt.jit import compiler

    return plan if compiler.is_available() else None


def _longest_chunk(steps: Sequence[Step]) -> int:
    """For these steps on the NumPy kernels."""
    return min(_CHUNK_ELEMENTS // _largest(steps), _CHUNK_COST // max(1, total_cost(steps).per_vector))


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
