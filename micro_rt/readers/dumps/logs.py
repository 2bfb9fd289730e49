"""Serial logs and printed lists: gather runs of numbers into records, across wrapped, indexed and repeated lines."""

import re
from dataclasses import dataclass, field, replace
from itertools import pairwise

from micro_rt.files.numbers import REAL
from micro_rt.readers.dumps.log_runs import NumberRun, bracket_balance, line_runs
from micro_rt.readers.dumps.memory_rows import hex_memory
from micro_rt.readers.dumps.records import HEX_DIGITS, LabelRole, Reading, Record, Request, number_readings, role_of

_INDEX = re.compile(r"0x[0-9a-fA-F]{1,16}|[0-9]{1,18}")
_NUMBER_MARK = "\0"
"""Stands for a number in a template. No printed line holds it."""
_REAL = re.compile(REAL + r"|.*\*2\^.*|.*p.*")
_LETTER = re.compile("[a-zA-Z]")


@dataclass
class _Group:
    """Runs that make one record. ``heads`` are those with a label of their own; the rest are wrapped lines."""

    heading: str
    runs: list[NumberRun] = field(default_factory=list)
    heads: list[NumberRun] = field(default_factory=list)
    size: int = 0
    depth: int = 0
    damage: str | None = None
    is_column: bool = False

    def add(self, run: NumberRun, *, head: bool) -> None:
        self.runs.append(run)
        self.heads += [run] * head
        self.size += len(run.cells)
        self.depth += run.depth


def template(label: str) -> str:
    """A label without its numbers, brackets and spacing: what the lines of one record have in common."""
    return re.sub(r"[\s,;|\[\](){}]", "", _INDEX.sub(_NUMBER_MARK, label)).lower()


def log_records(lines: list[str], request: Request) -> list[Record]:
    """Every record among ``lines``, including unrelated numbers."""
    groups = _groups(lines, request)
    groups = [column for group in groups for column in _columns(group, request)]
    records = [_record(group, request, ends_file=group.runs[-1].line == len(lines)) for group in groups]
    roles = [(group.size, record.role) for group, record in zip(groups, records, strict=True)]
    answered = request.count == 1 and (1, LabelRole.OUTPUT) in roles
    if not answered and all(size == 1 or role in (LabelRole.INPUT, LabelRole.REMARK) for size, role in roles):
        named = _named_values(groups, lines)
        taken = {run.line for group in named for run in group.runs}
        records = [record for record in records if record.line not in taken or request.label]
        records += [_record(group, request, ends_file=False) for group in named]
    return records


def _groups(lines: list[str], request: Request) -> list[_Group]:
    groups: list[_Group] = []
    by_template: dict[str, _Group] = {}
    latest: _Group | None = None
    heading, opened, previous = "", 0, 0
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        runs = line_runs(number, line)
        if not runs and not _LETTER.search(line) and latest and (latest.depth > 0 or line.strip() in ("*", "...")):
            latest.depth += bracket_balance(line)
            latest.damage = latest.damage or _omitted_values(line)
            continue
        key = ""
        for run in runs:
            key = template(run.label) if run.first else f"{key[-200:]} {template(run.label)}"
            own = template(run.label) if _NUMBER_MARK in template(run.label) else key
            if latest and latest.runs[-1].line == previous and _wraps(latest, run):
                latest.add(run, head=False)
                continue
            if not (own in by_template and _extends(by_template[own], run, previous, request)):
                by_template[own] = _Group(heading, depth=opened * run.first)
                groups.append(by_template[own])
            latest = by_template[own]
            latest.add(run, head=True)
        titles = not runs or line.rstrip().endswith((":", "=", "[", "{"))
        heading = (line.strip()[-200:] if _LETTER.search(line) else heading) if titles else ""
        opened = int(line.rstrip().endswith(("[", "{")))
        previous, latest = number, latest if runs else None
    return groups


def _omitted_values(text: str) -> str | None:
    if text.strip() == "*":
        return "a '*' stands for repeated lines and no offsets say how many; dump again with -v"
    if re.match(r"[\s,\]]*(?:\.\.\.|\u2026)", text):
        return "it leaves values out with '...'; print them all (NumPy: array.tolist())"
    return None


def _wraps(group: _Group, run: NumberRun) -> bool:
    """Whether ``run`` is the rest of the line before: it has no label, or only the logger's tag."""
    last, first = group.runs[-1], group.runs[0]
    own, begun = template(run.label), template(first.label)
    if not run.first or _LETTER.search(last.tail) or (own and (own == begun or not begun.startswith(own))):
        return False
    if group.depth > 0 or last.tail.strip() == ",":
        return True
    if re.search(r"[\]}]", last.tail) or run.label.rstrip().endswith("["):
        return False
    if own != begun and len(group.runs) == 1:
        role = role_of(first.label)
        return role is not LabelRole.REMARK and (
            2 * len(last.cells) >= len(run.cells) > 1
            or len(last.cells) > 1
            or (role is LabelRole.OUTPUT and len(run.cells) == 1)
        )
    return len(group.heads) == 1


def _indices(run: NumberRun) -> list[int]:
    return [int(index, 16 if "x" in index else 10) for index in _INDEX.findall(run.label)]


def _extends(group: _Group, run: NumberRun, previous: int, request: Request) -> bool:
    """Whether ``run``, whose label is like the group's, continues the group instead of starting a new one."""
    last = group.heads[-1]
    if not template(run.label) and run.first:
        return False
    if request.label and len({request.label.lower() in each.label.lower() for each in (last, run)}) > 1:
        return False  # the user's label includes the number, so that is not an index
    if min(len(last.cells), len(run.cells)) > 1 and len(group.heads) == 1 and group.size == request.count:
        return False
    before, now = _indices(last), _indices(run)
    if now != before and len(last.cells) == 1:
        return now > before and not (now[-1] == 0 and len(group.heads) > 1 and group.size == request.count)
    if now != before and now[-1] != before[-1]:
        return now[-1] > before[-1]
    if group.runs[-1].line != previous or last is not group.runs[-1] or re.search(r"[\]}]", last.tail):
        return False
    if len(last.cells) == 1:
        return request.count != 1
    return len(run.cells) <= len(last.cells) == len(group.heads[0].cells) and (
        request.count is not None or len(run.cells) < len(last.cells) or len(group.heads) > 1
    )


def _lost_line(heads: list[NumberRun]) -> str | None:
    """Where the last number of the labels counts elements or rows, it must not skip."""
    pairs = [(a, b, _indices(a), _indices(b)) for a, b in pairwise(heads)]
    steps = [(b, now[-1] - before[-1]) for _, b, before, now in pairs if now and before and now[-1] > before[-1]]
    if not steps:
        return None
    usual = min(step for _, step in steps)
    skips = [run for run, step in steps if step != usual]
    skips += [b for _, b, before, now in pairs if now == before and len(b.cells) == 1]
    counts = 2 * len(skips) <= len(steps) and (usual == 1 or usual == len(heads[0].cells))
    return f"its index jumps at line {skips[0].line}; a line is lost or repeated" if skips and counts else None


def _named_values(groups: list[_Group], lines: list[str]) -> list[_Group]:
    """Lists such as ``yes: 0.5`` and ``no: 0.25``: lone values on adjacent lines with the same indentation."""
    lists: list[_Group] = []
    layout, line = None, -1
    for group in groups:
        run = group.runs[0]
        if group.size > 1 or role_of(run.label) in (LabelRole.REMARK, LabelRole.INPUT) or not _LETTER.search(run.label):
            continue
        text = lines[run.line - 1]
        own = (len(text) - len(text.lstrip()), "." in run.cells[0])
        if own != layout or run.line > line + 1:
            lists.append(_Group(group.heading))
        lists[-1].add(run, head=False)
        layout, line = own, run.line
    return [group for group in lists if group.size > 1]


def _record(group: _Group, request: Request, *, ends_file: bool) -> Record:
    rows, first = [run.cells for run in group.runs], group.runs[0]
    indexed = len(group.heads) > 1 and _indices(first) != _indices(group.heads[1])
    form = "indexed log" if indexed or group.is_column else "log"
    cells = [cell for row in rows for cell in row]
    damage = group.damage or _lost_line(group.heads) or _omitted_values(group.runs[-1].tail if group.size > 1 else "")
    if group.depth > 0 and group.size > 1:
        damage = damage or "it ends before its closing bracket"
    widths = {len(cell) for cell in cells[:-1]}
    if ends_file and not group.runs[-1].tail and len(cells) > 4 and widths == {len(cells[-1]) + 1} and _is_hex(cells):
        damage = damage or "the file ends inside its last value"
    says_hex = bool(re.search(r"(?i)(?<![a-z])hex", f"{group.heading} {first.label}"))
    readings = _readings(cells, len(rows), request, says_hex=says_hex)
    pairs = not says_hex and all(re.fullmatch("[1-9][0-9]", cell) for cell in cells)
    note = "every number has two digits; if they are hexadecimal, use --notation hex" if pairs else None
    return Record(form, first.line, readings, first.label, group.heading, damage, note)


def _columns(group: _Group, request: Request) -> list[_Group]:
    """The group itself, or its other columns if the first one counts the rows."""
    runs, width = group.runs, len(group.runs[0].cells)
    if len(runs) < 2 or not 2 <= width <= 4 or any(len(run.cells) != width for run in runs):
        return [group]
    could_be_data = len(runs) == 2 or "[" in runs[0].label or width > 2
    firsts = [run.cells[0].removesuffix(".") for run in runs]
    counts = any(firsts == list(map(str, range(start, start + len(runs)))) for start in (0, 1))
    if not counts or (could_be_data and request.count in (group.size, None)):
        return [group]
    columns = ([replace(run, cells=[run.cells[column]]) for run in runs] for column in range(1, width))
    return [replace(group, runs=column, size=len(runs), is_column=True) for column in columns]


def _is_hex(cells: list[str]) -> bool:
    return any(not _REAL.fullmatch(cell) for cell in cells)


def _readings(cells: list[str], rows: int, request: Request, *, says_hex: bool) -> list[Reading]:
    """Decimal unless a letter, a prefix or padding with zeros indicates hexadecimal."""
    numbers = [] if _is_hex(cells) else number_readings(cells)
    if not all(HEX_DIGITS.fullmatch(cell.removeprefix("-")) for cell in cells):
        return numbers
    prefixed = sum("x" in cell for cell in cells)
    if 0 < prefixed < sum(cell != "0" and cell.strip("0") != "" for cell in cells):
        return []
    digits = [cell.removeprefix("0x") for cell in cells]
    widths, itemsize = {len(cell) for cell in digits}, request.dtype.itemsize
    signed = any(cell.startswith("-") for cell in cells)
    padded = not signed and min(widths) % 2 == 0 and any(re.match(r"0\d", cell) for cell in cells)
    plain_hex = not numbers or (not signed and (says_hex or any(re.fullmatch(r"\d+e\d+", cell) for cell in cells)))
    if plain_hex or (padded and len(digits[0]) > 2 * itemsize):
        numbers = [Reading(reading.notation, cells, likely=False) for reading in numbers]
    floor = request.dtype == "int8" and widths == {2} and not signed and 2 * cells.count("80") > max(len(cells), 3)
    likely = plain_hex or padded or floor  # a softmax gives mostly -128, which is 80 in hexadecimal
    readings = list(numbers)
    if max(widths) <= 19:
        are_bytes = widths == {2} and itemsize > 1 and (len(cells) > 4 or itemsize > 2)
        readings.append(Reading("hex", cells, likely and not are_bytes and min(widths) <= 2 * max(itemsize, 4)))
    stream = len(cells) == rows and not prefixed and (len(digits[0]) > 2 * itemsize or len(cells) == 1)
    if max(widths) <= 2 and not signed:
        readings.append(Reading("bytes", bytes(int(cell, 16) for cell in digits), likely and itemsize > 1))
    elif (in_order := hex_memory(cells, swapped=False)) and len({len(cell) for cell in digits[:-1]}) <= 1:
        grouped = len(widths) == 1 and len(digits[0]) in (4, 8, 16) and len(digits[0]) != 2 * itemsize
        several = (
            grouped and likely and not (stream and len(cells) == 1) and not any(c.startswith("ffffff") for c in digits)
        )
        as_bytes = (
            stream and (likely or len(digits[0]) > 2 * itemsize + 1) and len(cells) + len(in_order) > 2
        ) or several
        readings.append(Reading("bytes", in_order, as_bytes and not prefixed))
        readings.append(Reading("words", hex_memory(cells, swapped=True) or b"", several))
    return readings
