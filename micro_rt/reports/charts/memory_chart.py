"""A memory plan over time: bytes upwards, layers to the right."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import ClassVar

from micro_rt.reports.charts.bars import named
from micro_rt.reports.report import Figure
from micro_rt.runtime.memory import Buffer, MemoryPlan
from micro_rt.runtime.memory.plan import bytes_in_use
from micro_rt.runtime.program import Program

_MOST_BLOCKS = 1200
_PROFILE_COLUMNS = 300
_MOST_TICKS = 32
_KINDS = {
    "input": "model input",
    "inner": "activation",
    "output": "model output",
    "scratch": "scratch",
    "profile": "bytes in use",
}


@dataclass(frozen=True)
class Rectangle:
    """The bytes from ``offset`` that are held from time ``first`` to ``last``. ``colour`` is a key of the legend."""

    first: int
    last: int
    offset: int
    size: int
    colour: str
    tooltip: str
    tensor: int | None = None


@dataclass(frozen=True)
class MemoryChart(Figure):
    """A chart of buffers over time. ``busiest`` is the first of the ``times`` at which the most bytes are alive."""

    kind: ClassVar[str] = "memory_chart"
    size: int
    times: int
    busiest: int
    blocks: Sequence[Rectangle]
    time_labels: dict[int, str]
    byte_labels: Sequence[int]
    legend: dict[str, str]


def memory_chart(program: Program, plan: MemoryPlan) -> MemoryChart | None:
    buffers = [buffer for buffer in plan.buffers if buffer.first >= 0 and buffer.size]
    if not buffers:
        return None
    times = 1 + max(buffer.last for buffer in buffers)
    in_use = bytes_in_use(buffers, times)
    blocks = _blocks(program, plan, buffers, times)
    if blocks is None:
        blocks, text = list(_profile(in_use)), "There are too many buffers to draw, so this is their sum."
    elif plan.allocator == "arena":
        text = "Each block is a buffer at its offset in the arena, for as long as it lives."
    else:
        text = "The heap's live blocks, stacked by age and not by address: one sinks when another below it is freed."
    if plan.doubts:
        text += f" It is an estimate: {'; '.join(plan.doubts)}."
    layers = _layers_by_time(program, buffers, times)
    size = plan.activations_bytes
    return MemoryChart(
        "Memory over time",
        f"{text} Left out: {'; '.join(plan.left_out)}.",
        size,
        times,
        in_use.index(max(in_use)),
        blocks,
        time_labels=dict(list(layers.items())[:: -(-len(layers) // _MOST_TICKS)]),
        byte_labels=[*range(0, size - size // 12, 1 << (size // 6).bit_length()), size],
        legend={colour: text for colour, text in _KINDS.items() if any(each.colour == colour for each in blocks)},
    )


def _layers_by_time(program: Program, buffers: Sequence[Buffer], times: int) -> dict[int, str]:
    """Called subgraphs take time too, and then only the buffers tell when a layer runs."""
    if times == 1 + len(program.steps):
        return dict(enumerate(["in", *map(str, range(len(program.steps)))]))
    writers = ((buffer.first, buffer.writer) for buffer in buffers)
    return {0: "in"} | {time: str(node.operator.index) for time, node in writers if node and not node.subgraph_index}


def _blocks(program: Program, plan: MemoryPlan, buffers: Sequence[Buffer], times: int) -> list[Rectangle] | None:
    """None if they are too many."""
    if len(buffers) > _MOST_BLOCKS:
        return None
    if plan.allocator == "arena":
        pieces = [(buffer, buffer.first, buffer.last, buffer.offset or 0) for buffer in buffers]
    else:
        pieces = list(_stacked(buffers, times))
    return [_block(program, *piece) for piece in pieces] if len(pieces) <= _MOST_BLOCKS else None


def _stacked(buffers: Sequence[Buffer], times: int) -> Iterator[tuple[Buffer, int, int, int]]:
    """Each block rests on the older ones, so it comes in pieces: it sinks whenever one of those is freed."""
    tops = [0] * times
    for buffer in buffers:
        for base, run in groupby(range(buffer.first, buffer.last + 1), key=tops.__getitem__):
            stretch = list(run)
            yield buffer, stretch[0], stretch[-1], base
        for time in range(buffer.first, buffer.last + 1):
            tops[time] += buffer.size


def _block(program: Program, buffer: Buffer, first: int, last: int, offset: int) -> Rectangle:
    tensor, model = buffer.tensor, program.model
    place = "" if buffer.offset is None else f" at offset {buffer.offset:,}"
    if tensor is None:
        return Rectangle(first, last, offset, buffer.size, "scratch", f"{buffer}: {buffer.size:,} bytes{place}")
    colour = "input" if tensor in model.inputs else "output" if tensor in model.outputs else "inner"
    tooltip = f"{buffer}, {named(tensor)}: {buffer.size:,} bytes{place}"
    if buffer.writer:
        tooltip += f", written by {buffer.writer}"
    if buffer.overwrites:
        tooltip += f", over {', '.join(map(str, buffer.overwrites[:4]))}{', ...' * (len(buffer.overwrites) > 4)}"
    return Rectangle(first, last, offset, buffer.size, colour, tooltip, tensor.index)


def _profile(in_use: Sequence[int]) -> Iterator[Rectangle]:
    width = -(-len(in_use) // _PROFILE_COLUMNS)
    for first in range(0, len(in_use), width):
        stretch = in_use[first : first + width]
        yield Rectangle(first, first + len(stretch) - 1, 0, max(stretch), "profile", f"up to {max(stretch):,} bytes")
