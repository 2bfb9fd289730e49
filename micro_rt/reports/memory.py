"""A memory plan, for people and as JSON."""

from collections.abc import Iterator

from micro_rt.reports.charts.memory_chart import memory_chart
from micro_rt.reports.report import Block, Chart, Heading, Table, Text
from micro_rt.runtime.memory import ArenaSize, Buffer, MemoryPlan
from micro_rt.runtime.program import Program
from micro_rt.targets.table import ARENA_ALIGNMENT


def memory_record(plan: MemoryPlan) -> dict[str, object]:
    """``exact`` and ``left_out`` speak of ``activations_bytes``. A buffer's ``overwrites`` index ``buffers``."""
    arena = plan.arena
    positions = {buffer: position for position, buffer in enumerate(plan.buffers)}
    return {
        "allocator": plan.allocator,
        "arena_bytes": arena and arena.size,
        "arena_exact": arena and not arena.doubts,
        "arena_estimated_because": arena.doubts if arena else (),
        "persistent_bytes": arena and arena.persistent,
        "activations_bytes": plan.activations_bytes,
        "exact": plan.exact,
        "estimated_because": plan.doubts,
        "left_out": plan.left_out,
        "buffers": [
            {
                "subgraph": buffer.writer.subgraph_index if buffer.writer else buffer.subgraph,
                "tensor": buffer.tensor and buffer.tensor.index,
                "layer": buffer.writer and buffer.writer.operator.index,
                "bytes": buffer.size,
                "offset": buffer.offset,
                "alive": [buffer.first, buffer.last],
                "overwrites": [positions[each] for each in buffer.overwrites if each in positions],
            }
            for buffer in plan.buffers
        ],
    }


def memory_summary(plan: MemoryPlan) -> Iterator[Text]:
    """The one figure that a firmware needs. A desktop runtime has none."""
    if arena := plan.arena:
        kind = "an estimate that errs upward" if arena.doubts else "the least that works"
        yield Text(f"Arena: {arena.size:,} bytes, {kind}.", indent=2, hang=2)
    elif plan.allocator == "heap":
        yield Text(f"Heap: {plan.activations_bytes:,} bytes of tensors, besides the runtime's own.", indent=2, hang=2)


def memory_blocks(program: Program, plan: MemoryPlan) -> Iterator[Block]:
    yield Heading("Memory")
    lines = _arena_parts(plan.arena, plan.activations_bytes) if plan.arena else _tensors_alone(plan)
    yield from (Text(line, indent=2, hang=2) for line in lines)
    rows = [
        (each.offset, each.size, _name(each), each.writer or "the caller", ", ".join(map(_name, each.overwrites)))
        for each in plan.buffers
        if each.first >= 0
    ]
    columns = ["offset", "bytes", "buffer", "written by", "overwrites"]
    table = Table(columns, rows) if plan.allocator == "arena" else Table(columns[1:], [row[1:] for row in rows])
    yield Chart(lambda: memory_chart(program, plan), table)


def _arena_parts(arena: ArenaSize, activations: int) -> Iterator[str]:
    yield (
        f"The arena, aligned to 16 bytes, holds {activations:,} bytes of activations and scratch, "
        f"and {arena.persistent:,} of records, kernels' data and variables."
    )
    used = activations + arena.persistent
    if arena.doubts:
        yield f"Its size is an estimate with a margin: {'; '.join(arena.doubts)}."
    elif arena.size - used >= ARENA_ALIGNMENT:
        yield f"Loading takes {arena.size - used:,} more, so the {used:,} of arena_used_bytes() are too few."


def _tensors_alone(plan: MemoryPlan) -> Iterator[str]:
    what = "of arena for" if plan.allocator == "arena" else "of heap at the peak of"
    estimated = f" (estimated: {'; '.join(plan.doubts)})" if plan.doubts else ""
    yield f"{plan.activations_bytes:,} bytes {what} activations and scratch{estimated}."
    yield f"Left out: {'; '.join(plan.left_out)}."


def _name(buffer: Buffer) -> str:
    return str(buffer) if buffer.tensor else "scratch"
