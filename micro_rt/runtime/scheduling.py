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
from micro_rt.runtime.program import Program
from micro_rt.targets.verdict import Step

_CHUNK_ELEMENTS = 2**18
"""In a NumPy kernel's largest tensor: enough to hide Python's overhead, few enough to stay near the cache."""
_CHUNK_PORT_BYTES = 2**22
"""That generated code takes in and hands out."""
_CHUNK_WORK = 2**30
"""Generated code does this much in a few hundredths of a second, during which Ctrl-C has to wait."""
_LARGEST_GENERATED_TENSOR = 2**21
"""In elements. Generated code holds a whole group of vectors even where NumPy would hold one."""
_PLANS_KEPT = 8

# Rough costs in seconds, from which "auto" decides.
_TO_PLAN_A_STEP = 5e-4
_TO_LOAD_LLVM = 0.1
_TO_COMPILE_A_ROUTINE = 0.03
_GENERATED_WORK = 3e-11


class Schedule(NamedTuple):
    stages: Sequence[Stage]
    chunk_length: int
    threads: int


@dataclass
class _History:
    """Of one program: its plans by the tensors that they keep, and the seconds that NumPy needs for all runs so far."""

    plans: dict[frozenset[int], Sequence[Stage]] = field(default_factory=dict)
    seconds: float = 0.0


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
        return _shared_out(program.steps, count, _CHUNK_ELEMENTS // _largest(program.all_steps), 1, threads or 1)
    from micro_rt.jit.language import LANES

    by_numpy = [each for steps in (stages, *program.subgraphs[1:]) for each in steps if isinstance(each, Step)]
    ports = max(each.port_bytes for each in stages if not isinstance(each, Step))
    longest = min(_CHUNK_ELEMENTS // _largest(by_numpy), _CHUNK_PORT_BYTES // ports, _CHUNK_WORK // program.work)
    is_brief = count * program.work < _CHUNK_WORK // 8  # Threads would take as long to start.
    return _shared_out(stages, count, longest, LANES, threads or (1 if is_brief else _usable_cores()))


def _shared_out(stages: Sequence[Stage], count: int, longest: int, group: int, threads: int) -> Schedule:
    """Chunks of whole groups, equally many for each thread."""
    groups = max(1, -(-count // group))
    threads = min(threads, groups)
    rounds = -(-groups // (threads * max(1, longest // group)))
    return Schedule(stages, group * -(-groups // (threads * rounds)), threads)


def _generated(program: Program, count: int, keep: frozenset[int], *, only_if_it_pays: bool) -> Sequence[Stage] | None:
    """The program's stages if generated code is to run.

    Planning and compiling pay once NumPy would have taken as long for this run and the earlier ones together, so a
    program that is run often on few vectors is compiled too. A single vector never counts towards that.
    """
    history = _histories.setdefault(program, _History())
    history.seconds += count * _numpy_seconds(program.steps) * (count > 1)
    if only_if_it_pays and keep not in history.plans and history.seconds <= _TO_PLAN_A_STEP * len(program.steps):
        return None
    from micro_rt.jit import compiler
    from micro_rt.jit.language import LANES
    from micro_rt.jit.planner import plan

    history.plans[keep] = stages = history.plans.pop(keep, None) or plan(program.steps, keep)
    if len(history.plans) > _PLANS_KEPT:
        del history.plans[next(iter(history.plans))]
    if not (segments := [each for each in stages if not isinstance(each, Step)]):
        return None
    if only_if_it_pays:
        steps = [step for segment in segments for step in segment.steps]
        seconds, lanes_filled = _numpy_seconds(steps), 1 if program.keeps_state else min(count, LANES)
        if lanes_filled * seconds < LANES * _GENERATED_WORK * sum(step.call.work for step in steps if step.call):
            return None
        missing = compiler.missing(routine for segment in segments for routine in segment.routines)
        cost = _TO_COMPILE_A_ROUTINE * len(missing) + _TO_LOAD_LLVM * (not compiler.has_started())
        if history.seconds * seconds < cost * _numpy_seconds(program.steps):
            return None
    return stages if compiler.is_available() else None


def _numpy_seconds(steps: Iterable[Step]) -> float:
    """Per vector, in a long batch."""
    return sum(_seconds_of(step.call) for step in steps if step.call)


def _seconds_of(call: Call) -> float:
    """Integer products go through BLAS. Float ones keep their order, and fusing them has to be emulated."""
    is_float = any(tensor.type == "float32" for tensor in call.outputs)
    per_product = (8e-9 if call.cpu.contracts else 1e-9) if is_float else 5e-11
    return call.work * per_product + 8e-9 * sum(tensor.size for tensor in call.outputs)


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
