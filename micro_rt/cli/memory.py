"""A memory plan, for people and as JSON."""

from micro_rt.cli import terminal
from micro_rt.runtime.memory import Buffer, MemoryPlan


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


def show_memory(plan: MemoryPlan) -> None:
    terminal.heading("Memory")
    what = "of arena for" if plan.allocator == "arena" else "of heap at the peak of"
    certainty = "exact" if plan.exact else f"estimated: {'; '.join(plan.doubts)}"
    terminal.say(f"{plan.activations_bytes:,} bytes {what} activations and scratch ({certainty}).", indent=2, hang=2)
    terminal.say(f"Left out: {'; '.join(plan.left_out)}.", indent=2, hang=2)
    used = [buffer for buffer in plan.buffers if buffer.first >= 0]
    if plan.allocator == "arena":
        terminal.table(["offset", *_COLUMNS], ([buffer.offset, *_row(buffer)] for buffer in used))
    else:
        terminal.table(_COLUMNS, map(_row, used))


_COLUMNS = ["bytes", "buffer", "written by", "overwrites"]


def _row(buffer: Buffer) -> list[object]:
    overwritten = ", ".join(_name(each) for each in buffer.overwrites)
    return [buffer.size, _name(buffer), buffer.writer or "the caller", overwritten]


def _name(buffer: Buffer) -> str:
    return str(buffer) if buffer.tensor else "scratch"
