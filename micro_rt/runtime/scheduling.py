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
    """A program's tasks with generated code, for vectors that come in chunks or ``one_at_a_time``."""

    def __init__(self, program: Program, keep: Collection[int], *, one_at_a_time: bool) -> None:
        from micro_rt.jit.language import LANES
        from micro_rt.jit.segment import Segment
        from micro_rt.runtime.plans import Planner
        from micro_rt.runtime.tasks import Generated, Stretch

        planner, self.group = Planner(program.steps, keep), LANES
        in_chunks = planner.for_a_sequence if program.keeps_state else planner.for_a_batch
        self.tasks = tuple((planner.for_one_vector if one_at_a_time else in_chunks)(program.steps))
        tasks = [task for each in self.tasks for task in (each.tasks if isinstance(each, Stretch) else (each,))]
        self.generated = [each.code for each in tasks if isinstance(each, Generated)]
        self.numpy_cost = total_cost(step for each in self.generated for step in each.steps)
        self._batched_cost = total_cost(each for each in self.tasks if isinstance(each, Step) and not one_at_a_time)
        self._lanes_cost = total_cost(x for each in self.generated if isinstance(each, Segment) for x in each.steps)
        others = [each for steps in (tasks, *program.subgraphs[1:]) for each in steps if isinstance(each, Step)]
        watched = [step for each in self.generated for step in each.steps if step.has_trigger]
        self.longest_chunk = min(
            _longest_chunk(others + watched),
            _CHUNK_PORT_BYTES // max([1, *(each.port_bytes for each in self.generated)]),
            _CHUNK_OPERATIONS // max(1, self.numpy_cost.operations),
        )

    def saving(self, count: int, chunks: int) -> float:
        """Against NumPy in so many chunks. Empty lanes cost as much as full ones."""
        operations = count * self.numpy_cost.operations + -count % self.group * self._lanes_cost.operations
        return (
            self.numpy_cost.of(count, chunks) + self._batched_cost.of(0, chunks - 1) - operations * GENERATED_OPERATION
        )

    def compiling_cost(self) -> int:
        from micro_rt.jit import compiler

        missing = compiler.missing(routine for each in self.generated for routine in each.routines)
        return _ROUTINE_COMPILING_COST * len(missing) + _LLVM_LOADING_COST * bool(
            missing and not compiler.has_started()
        )


@dataclass
class _History:
    """The runs of one program so far: their plans by the tensors that they keep, and their cost on NumPy."""

    can_generate: bool
    longest_chunk: int
    plans: dict[tuple[frozenset[int], bool], _Plan] = field(default_factory=dict)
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
        length = max(1, plan.longest_chunk) if plan and not _one_at_a_time(program, count, keep) else 1
        return Schedule(plan.tasks if plan else program.steps, length, 1)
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
    key = keep, _one_at_a_time(program, count, keep)
    if only_if_it_pays and key not in plans and not _planning_pays(program, budget):
        return None
    plans[key] = plan = plans.pop(key, None) or _Plan(program, keep, one_at_a_time=key[1])
    if len(plans) > _PLANS_KEPT:
        del plans[next(iter(plans))]  # The least recently used.
    if not (plan.generated or program.keeps_state):
        return None
    if only_if_it_pays and budget * plan.saving(count, chunks) <= cost * plan.compiling_cost():
        return None
    from micro_rt.jit import compiler

    return plan if not plan.generated or compiler.is_available() else None


def _planning_pays(program: Program, budget: int) -> bool:
    """Planning a batch may load LLVM, to ask about the processor. A sequence gains from a plan even without code."""
    if (spare := budget - _STEP_PLANNING_COST * len(program.steps)) <= 0:
        return False
    from micro_rt.jit import compiler

    return program.keeps_state or compiler.has_started() or spare > _LLVM_LOADING_COST


def _one_at_a_time(program: Program, count: int, keep: Collection[int]) -> bool:
    """Whether there is one vector, or each must have passed all layers before the next starts."""
    shows_state = program.keeps_state and any(program.model.main.tensors[index].is_variable for index in keep)
    return count == 1 or program.ends_early or shows_state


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
