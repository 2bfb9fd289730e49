"""A group of runs in a log, and the records that it makes once it is complete: a list, or the columns of a table."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import pairwise

from micro_rt.files.numbers import INTEGER
from micro_rt.readers.dumps.labels import INDEX, LabelRole, wording_of
from micro_rt.readers.dumps.log_readings import is_hex
from micro_rt.readers.dumps.records import NumberRun, Record, Request, VectorNumber

_OMISSION = re.compile(r"[\s,\]]*(?:\.\.\.|\u2026)")
LONG_STREAM = 4096
"""Values after which a record of many inferences ends with the next whole one, so that memory stays flat."""


@dataclass(slots=True)
class Group:
    """Runs that make one record. ``heads`` are those with a label of their own; the rest are wrapped lines."""

    heading: str
    role: LabelRole | None
    named: Request | None
    vector: VectorNumber | None
    runs: list[NumberRun]
    heads: list[NumberRun]
    size: int
    depth: int
    damage: str | None = None
    indices: list[list[int]] = field(default_factory=list)

    def add(self, run: NumberRun) -> None:
        self.runs.append(run)
        self.size += len(run.cells)
        self.depth += run.depth


def records_of(group: Group, request: Request, *, ends_file: bool) -> list[Record]:
    runs = group.runs
    if (len(runs) > 1 or not runs[0].wording.template) and (columns := list(_columns(group, request))):
        return columns
    cells = runs[0].cells if len(runs) == 1 else [cell for run in runs for cell in run.cells]
    is_indexed = len(group.heads) > 1 and group.indices[0] != group.indices[1]
    record = record_of(group, "indexed log" if is_indexed else "log", cells)
    if group.size > 1:
        record.damage = _lost_line(group) if len(group.heads) > 1 else None
        if not request.partial:
            record.damage = group.damage or record.damage or _unfinished(group, cells, ends_file=ends_file)
    return [record]


def record_of(group: Group, form: str, cells: list[str]) -> Record:
    first = group.runs[0]
    name = first.wording.template or wording_of(group.heading).template * (group.role is not None)
    return Record(
        form, first.line, (), first.label, group.heading, None, None,
        group.role, name, group.named, group.vector, cells, group.runs,
    )  # fmt: skip


def indices_in(run: NumberRun) -> list[int]:
    if not run.wording.has_number:
        return []
    return [int(index, 16 if "x" in index else 10) for index in INDEX.findall(run.label)]


def omitted_values(text: str) -> str | None:
    if text.strip() == "*":
        return "a '*' stands for repeated lines and no offsets say how many; dump again with -v"
    if _OMISSION.match(text):
        return "it leaves values out with '...'; print them all (NumPy: array.tolist())"
    return None


def _unfinished(group: Group, cells: list[str], *, ends_file: bool) -> str | None:
    tail = group.runs[-1].tail
    if tail and (omission := omitted_values(tail)):
        return omission
    if group.depth > 0:
        return "it ends before its closing bracket"
    if ends_file and not tail and len(cells) > 4 and {len(cell) for cell in cells[:-1]} == {len(cells[-1]) + 1}:
        return "the file ends inside its last value" if is_hex(cells) else None
    return None


def _lost_line(group: Group) -> str | None:
    """Where the last number of the labels counts elements or rows, it must not skip."""
    pairs = [(run, *pair) for run, pair in zip(group.heads[1:], pairwise(group.indices), strict=True)]
    steps = [(run, now[-1] - before[-1]) for run, before, now in pairs if now and before and now[-1] > before[-1]]
    if not steps:
        return None
    usual = min(step for _, step in steps)
    skips = [run for run, step in steps if step != usual]
    skips += [run for run, before, now in pairs if now == before and len(run.cells) == 1]
    counts = 2 * len(skips) <= len(steps) and (usual == 1 or usual == len(group.heads[0].cells))
    return f"its index jumps at line {skips[0].line}; a line is lost or repeated" if skips and counts else None


def _columns(group: Group, request: Request) -> Iterator[Record]:
    """The values in a table whose first column counts the rows, or whose first columns are the model's input."""
    runs, count, width = group.runs, request.count, len(group.runs[0].cells)
    if width < 2 or any(len(run.cells) != width for run in runs):
        return
    firsts = [run.cells[0].removesuffix(".") for run in runs]
    is_later_part = request.is_for_verdict and INTEGER.fullmatch(firsts[0]) and int(firsts[0]) * width >= LONG_STREAM
    starts = [int(firsts[0])] if is_later_part else [0, 1]
    counts = len(runs) > 1 and any(firsts == list(map(str, range(at, at + len(runs)))) for at in starts)
    could_be_data = len(runs) == 2 or "[" in runs[0].label or width > 2
    is_bare = bool(request.is_for_verdict and request.offset is None and not runs[0].wording.template)
    is_one_tensor = counts and count == len(runs)
    if request.is_for_verdict and count and 2 < count < len(runs) and width == 2:
        counts = is_one_tensor = any(firsts == [str(at + row % count) for row in range(len(runs))] for at in (0, 1))
    if is_bare and count and not is_one_tensor and 0 < width - count == (1 if counts else request.input_size):
        record = record_of(group, "table", [cell for run in runs for cell in run.cells[-count:]])
        note = None if counts else "each row begins with the input, which is not compared"
        yield replace(record, role=LabelRole.EXPECTED if group.role is LabelRole.EXPECTED else None, note=note)
    elif counts and width <= 4 and not (could_be_data and count in (group.size, None)):
        titles = re.split(r"\s*[,;\t]\s*|\s+", group.heading)
        for column in range(1, width):
            record = record_of(group, "indexed log", [run.cells[column] for run in runs])
            role = wording_of(titles[column]).role if len(titles) == width else record.role
            yield replace(record, role=role, name=f"{record.name} column {column}")
