"""A memory plan, for people and as JSON."""

from collections.abc import Iterator

from micro_rt.reports.charts.memory_chart import memory_chart
from micro_rt.reports.report import Block, Chart, Heading, Table, Text
from micro_rt.runtime.memory import Buffer, MemoryPlan
from micro_rt.runtime.program import Program


def memory_record(plan: MemoryPlan) -> dict[str, object]:
    """A buffer's ``overwrites`` are positions in ``buffers``."""
    positions = {buffer: position for position, buffer in enumerate(plan.buffers)}
    return {
        "allocator": plan.allocator,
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


def memory_blocks(program: Program, plan: MemoryPlan) -> Iterator[Block]:
    yield Heading("Memory")
    what = "of arena for" if plan.allocator == "arena" else "of heap at the peak of"
    certainty = "exact" if plan.exact else f"estimated: {'; '.join(plan.doubts)}"
    yield Text(f"{plan.activations_bytes:,} bytes {what} activations and scratch ({certainty}).", indent=2, hang=2)
    yield Text(f"Left out: {'; '.join(plan.left_out)}.", indent=2, hang=2)
    rows = [
        (each.offset, each.size, _name(each), each.writer or "the caller", ", ".join(map(_name, each.overwrites)))
        for each in plan.buffers
        if each.first >= 0
    ]
    columns = ["offset", "bytes", "buffer", "written by", "overwrites"]
    table = Table(columns, rows) if plan.allocator == "arena" else Table(columns[1:], [row[1:] for row in rows])
    yield Chart(lambda: memory_chart(program, plan), table)


def _name(buffer: Buffer) -> str:
    return str(buffer) if buffer.tensor else "scratch"
