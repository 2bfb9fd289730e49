"""TFLM's arena: lifetimes, then a greedy placement by falling size. No operator works in place."""

from collections.abc import Sequence

import numpy as np

from micro_rt import limits
from micro_rt.errors import MicroRtError
from micro_rt.model.graph import Model
from micro_rt.model.tensor_types import round_up
from micro_rt.operators.control_flow import called_subgraphs
from micro_rt.runtime.memory.loading import size_arena
from micro_rt.runtime.memory.plan import Buffer, MemoryPlan, Scratch
from micro_rt.runtime.program import Program
from micro_rt.targets.table import ARENA_ALIGNMENT
from micro_rt.targets.tflm.lifetimes import ENTRY, lifetimes
from micro_rt.targets.tflm.offline_plan import offline_offsets

_COST_PER_OVERLAP = 40


def plan_arena(program: Program, scratch: Scratch, doubts: list[str]) -> MemoryPlan:
    timeline = _Timeline(program, scratch)
    tensors = [buffer for graph in timeline.tensors for buffer in graph]
    for buffer, offset in zip(tensors, _offline_offsets(program.model), strict=False):
        buffer.offset = offset if offset >= 0 else None
    requested = [buffer for each in timeline.scratch.values() for buffer in each]
    planned = [*filter(_is_planned, tensors), *requested]
    buffers = [each for each in planned if each.size]
    _place(buffers)
    _trace_overwrites(buffers)
    variables = [
        each.tensor.nbytes for each in tensors if each.tensor and each.tensor.is_variable and each.offset is None
    ]
    state = sum(round_up(size, ARENA_ALIGNMENT) for size in variables)
    left_out = (
        "the arena's persistent part: tensor and operator records and per-channel multipliers"
        + (f", and {state:,} bytes of variable tensors" if state else ""),
        "resource variables, and what the planner itself takes while the model loads",
    )
    size = max(((each.offset or 0) + each.size for each in buffers), default=0)
    arena = None
    if program.target.runtime.allocator == "arena":
        requests = {node: len(each) for node, each in timeline.scratch.items()}
        arena = size_arena(program, size, len(planned), requests, variables, doubts)
    by_birth = tuple(sorted(buffers, key=lambda each: each.first))
    return MemoryPlan("arena", size, by_birth, left_out, tuple(doubts), arena)


def _is_planned(buffer: Buffer) -> bool:
    tensor = buffer.tensor
    assert tensor is not None
    if buffer.writer and buffer.writer.name == "VAR_HANDLE":  # it keeps the handle with its own data
        return False
    return bool(buffer.size) and not tensor.is_constant and (not tensor.is_variable or buffer.offset is not None)


def _offline_offsets(model: Model) -> list[int]:
    """None from a plan that does not fit the model. The target then does not run it, and the figure is an estimate."""
    try:
        return offline_offsets(model)
    except MicroRtError:
        return []


class _Timeline:
    """The buffers' lifetimes. As in the allocator, a subgraph runs within the time of the layer that calls it."""

    def __init__(self, program: Program, scratch: Scratch) -> None:
        self.program, self.now = program, 0
        self.tensors = [
            [Buffer(tensor, round_up(tensor.nbytes, ARENA_ALIGNMENT), subgraph=index) for tensor in graph.tensors]
            for index, graph in enumerate(program.model.subgraphs)
        ]
        self.scratch = {
            step.node: [Buffer(None, round_up(size, ARENA_ALIGNMENT), writer=step.node) for size in scratch(step)]
            for step in program.all_steps
        }
        self.lifetimes = [lifetimes(graph) for graph in program.model.subgraphs]
        self.walk(0, depth=0)

    def walk(self, index: int, depth: int) -> None:
        limits.SUBGRAPH_DEPTH.enforce(depth, "the model")
        limits.LOOP_STEPS.enforce(self.now, "planning the model's memory")
        steps, starts, ends = self.program.subgraphs[index], {ENTRY: self.now}, {ENTRY: self.now}
        for position, step in enumerate(steps):
            starts[position] = self.now = self.now + 1
            for called in called_subgraphs(step.node.operator) if step.call else ():
                self.now += 1
                self.walk(called, depth + 1)
            ends[position] = self.now
            for buffer in self.scratch[step.node]:
                _create(buffer, starts[position])
                buffer.last = self.now
        starts[len(steps)] = ends[len(steps)] = self.now
        tensors, (first, last) = self.tensors[index], self.lifetimes[index]
        for tensor, position in first.items():
            _create(tensors[tensor], starts[position])
            tensors[tensor].writer = steps[position].node if ENTRY < position < len(steps) else None
        for tensor, position in last.items():
            tensors[tensor].last = ends[position]


def _create(buffer: Buffer, time: int) -> None:
    """In a subgraph that is called twice, a buffer lives from the first call on."""
    if buffer.first < 0:
        buffer.first = time


def _place(buffers: Sequence[Buffer]) -> None:
    """Give each the lowest offset at which it fits among those alive with it. Of equal sizes, the later goes first."""
    latest_first = buffers[::-1]
    queue = sorted(latest_first, key=lambda each: (each.offset is None, -each.size))
    first, last, size = (
        np.array([getattr(each, name) for each in queue], np.int64) for name in ("first", "last", "size")
    )
    start, work = np.zeros(len(queue), np.int64), limits.RunningTotal(limits.WORK, "planning the model's memory")
    for position, buffer in enumerate(queue):
        if buffer.offset is None:
            alive = np.flatnonzero((first[:position] <= buffer.last) & (last[:position] >= buffer.first))
            work.add(position + _COST_PER_OVERLAP * alive.size)
            alive = alive[np.argsort(start[alive])]
            gap_starts = np.maximum.accumulate(np.append(0, start[alive] + size[alive]))
            fits = np.append(start[alive] - gap_starts[:-1] >= buffer.size, True)
            buffer.offset = int(gap_starts[fits.argmax()])
        start[position] = buffer.offset


def _trace_overwrites(buffers: Sequence[Buffer]) -> None:
    used = sorted((each for each in buffers if each.first >= 0), key=lambda each: each.first)
    spans = [(each.offset or 0, (each.offset or 0) + each.size) for each in used]
    edges = np.unique(spans)
    owners = np.full(edges.size, -1)
    for position, (buffer, span) in enumerate(zip(used, spans, strict=True)):
        stretch = owners[slice(*np.searchsorted(edges, span))]
        buffer.overwrites = tuple(used[owner] for owner in np.unique(stretch) if owner >= 0)
        stretch[...] = position
