"""Serial logs and printed lists: gather runs of numbers into records, across wrapped, indexed and repeated lines."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import pairwise

from micro_rt.readers.dumps.labels import INDEX, LabelRole, heading_role, wording_of
from micro_rt.readers.dumps.log_readings import is_hex
from micro_rt.readers.dumps.log_runs import Layout, bracket_balance
from micro_rt.readers.dumps.records import NAMED_VALUES, NamedRequest, NumberRun, Record, Request, VectorNumber

_LETTER = re.compile("[a-zA-Z]")
_CLOSING = re.compile(r"[\]}]")
_OMISSION = re.compile(r"[\s,\]]*(?:\.\.\.|\u2026)")
_EXPECTED_TAIL = re.compile(r"\W*(?:expected|golden|reference)\W*", re.IGNORECASE)
_LONG_STREAM = 4096
"""Values after which a record of many inferences ends with the next whole one, so that memory stays flat."""
_LONGEST_PAUSE = 1000
"""Lines of other text after which a record cannot go on."""


@dataclass(slots=True)
class _Group:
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


class LogReader:
    """A reader that takes a log line by line, and finishes each record once it cannot go on.

    ``vector`` is the last that the log has named. A long log that prints its outputs as lists has its chatter skipped.
    """

    def __init__(self, request: Request, named_request: NamedRequest) -> None:
        self._finished: list[Record] = []
        self.vector: VectorNumber | None = None
        self._request, self._named_request = request, named_request
        self._open: dict[str, _Group] = {}
        self._latest: _Group | None = None
        self._names: _Group | None = None
        self._names_layout = (0, False)
        self._names_have_one_group = True
        self._names_seen: set[str] = set()
        self._expected_labels: set[str] = set()
        self._heading, self._opened, self._previous = "", False, 0
        self._has_listed_outputs = False

    def read(self, number: int, line: str, layout: Layout, runs: list[NumberRun]) -> None:
        if self._has_listed_outputs and layout.is_chatter and not layout.is_title and number > _LONG_STREAM:
            self.pass_over(number)
            return
        latest = self._latest
        if not runs and not layout.has_letter and latest and (latest.depth > 0 or line.strip() in ("*", "...")):
            latest.depth += bracket_balance(line)
            latest.damage = latest.damage or _omitted_values(line)
            return
        key, before = "", None
        for run in runs:
            template = run.wording.template
            key = template if run.first else f"{key[-200:]} {template}"
            if run.first and latest and latest.runs[-1].line == self._previous and self._wraps(latest, run):
                latest = self._wrap(latest, run)
            else:
                latest = self._place(run, template if run.wording.has_number else key, before, run is runs[-1])
                if len(run.cells) == 1 and run.wording.has_letter:
                    self._add_named_value(run, latest, layout.indentation)
            before = latest
        if not layout.is_title:
            self._heading = ""
        elif layout.has_letter:
            self._heading = line.strip()[-200:]
            if not layout.vector:
                self._expected_labels.clear()
        self._opened, self._previous, self._latest = layout.opens_bracket, number, latest if runs else None

    def pass_over(self, number: int) -> None:
        """In place of `read`, for a line that has no values and is no title."""
        self._heading, self._opened, self._previous, self._latest = "", False, number, None

    def close(self, line: int | None, last_line: int = 0) -> None:
        """Finishes the records that cannot go on after ``line``, or with None all. ``last_line`` is the file's."""
        for key, group in list(self._open.items()):
            if line is None or (group.runs[-1].line < line - _LONGEST_PAUSE and group is not self._latest):
                self._finish(self._open.pop(key), ends_file=group.runs[-1].line == last_line)
        if line is None:
            self._finish_named_values()
            self._latest = self._names = None

    def take_finished(self) -> list[Record]:
        finished, self._finished = self._finished, []
        return finished

    def _place(self, run: NumberRun, key: str, before: _Group | None, is_last: bool) -> _Group:
        """Adds a run that has a label of its own to its group. ``before`` is that of the run to its left."""
        wording = run.wording
        named = self._named_request(run.label, len(run.cells)) if wording.names_tensor else None
        if group := self._open.get(key):
            is_same = _same_number(group.vector, self.vector) and (named is None or named is group.named)
            if is_same and self._extends(group, run):
                group.heads.append(run)
                group.add(run)
                return group
            self._finish(group)
        role = self._role(run, before, is_last)
        if named is None and (wording.role in (None, LabelRole.EXPECTED) or wording.names_the_board):
            named = before.named if before else self._named_request(self._heading, 0) if self._heading else None
        if role is LabelRole.OUTPUT and not self._request.label and 1 < len(run.cells) == self._request.count:
            self._has_listed_outputs = True
        depth = run.depth + (self._opened and run.first)
        group = self._open[key] = _Group(self._heading, role, named, self.vector, [run], [run], len(run.cells), depth)
        return group

    def _wrap(self, group: _Group, run: NumberRun) -> _Group:
        """Adds a run without a label. A long stream goes on in a new record of the same name."""
        if self._is_long_stream(group):
            self._finish(replace(group, depth=0))
            run = replace(run, label=group.runs[0].label, wording=group.runs[0].wording)
            group.runs, group.heads, group.size = [], [run], 0
        group.add(run)
        return group

    def _role(self, run: NumberRun, before: _Group | None, is_last: bool) -> LabelRole | None:
        """What is called expected stays so along its line, and under its title for the lines that look alike."""
        wording, above = run.wording, heading_role(self._heading) if self._heading else None
        if wording.names_the_board:
            return wording.role or LabelRole.OUTPUT
        if above is LabelRole.EXPECTED:
            self._expected_labels.add(wording.template)
        beside = before.runs[0].wording.template if before and before.role is LabelRole.EXPECTED else None
        if beside is not None and (wording.role is None or beside.endswith(wording.template)):
            return LabelRole.EXPECTED
        if wording.template in self._expected_labels or (is_last and run.tail and _EXPECTED_TAIL.fullmatch(run.tail)):
            return LabelRole.EXPECTED
        return wording.role or above

    def _wraps(self, group: _Group, run: NumberRun) -> bool:
        """Whether ``run`` is the rest of the line before: it has no label, or only the logger's tag."""
        last, first = group.runs[-1], group.runs[0]
        own, begun = run.wording.template, first.wording.template
        if (own and (own == begun or not begun.startswith(own))) or _LETTER.search(last.tail):
            return False
        if group.vector != self.vector:
            return False
        if group.depth > 0 or last.tail.strip() == ",":
            return True
        if _CLOSING.search(last.tail) or run.label.rstrip().endswith("["):
            return False
        if own != begun and len(group.runs) == 1:
            role = first.wording.role
            is_other_kind = role in (LabelRole.EXPECTED, LabelRole.INPUT) and group.size == self._count(group)
            return not (role is LabelRole.REMARK or is_other_kind) and (
                2 * len(last.cells) >= len(run.cells) > 1
                or len(last.cells) > 1
                or (role is LabelRole.OUTPUT and len(run.cells) == 1)
            )
        return len(group.heads) == 1

    def _extends(self, group: _Group, run: NumberRun) -> bool:
        """Whether ``run``, whose label is like the group's, continues the group instead of starting a new one."""
        last, request = group.heads[-1], group.named or self._request
        if (run.first and not run.wording.template) or self._is_long_stream(group):
            return False
        if request.label and (request.label.lower() in last.label.lower()) != (
            request.label.lower() in run.label.lower()
        ):
            return False  # the user's label includes the number, so that is not an index
        is_whole = group.size == request.count
        if is_whole and len(group.heads) == 1 and min(len(last.cells), len(run.cells)) > 1:
            return False
        group.indices = group.indices or [_indices(last)]
        before, now = group.indices[-1], _indices(run)
        if now != before and len(last.cells) == 1:
            goes_on = now > before and not (is_whole and now[-1] == 0 and len(group.heads) > 1)
        elif now != before and now[-1] != before[-1]:
            goes_on = now[-1] > before[-1]
        elif group.runs[-1].line != self._previous or last is not group.runs[-1] or _CLOSING.search(last.tail):
            goes_on = False
        elif len(last.cells) == 1:
            goes_on = request.count != 1
        else:
            is_wrapped = request.count is not None or len(run.cells) < len(last.cells) or len(group.heads) > 1
            goes_on = (
                is_wrapped and not request.partial and len(run.cells) <= len(last.cells) == len(group.heads[0].cells)
            )
        if goes_on:
            group.indices.append(now)
        return goes_on

    def _count(self, group: _Group) -> int | None:
        return (group.named or self._request).count

    def _is_long_stream(self, group: _Group) -> bool:
        if group.size < _LONG_STREAM or self._request.offset is not None or not (count := self._count(group)):
            return False
        return group.size % count == 0

    def _add_named_value(self, run: NumberRun, group: _Group, indentation: int) -> None:
        """Lone values on adjacent lines with the same indentation are also a list, until a name comes again."""
        if run.wording.role in (LabelRole.REMARK, LabelRole.INPUT) or self._request.count == 1 or "[" in run.label:
            return
        names, layout, name = self._names, (indentation, "." in run.cells[0]), run.label.strip(" \t,;|")
        is_expected = group.role is LabelRole.EXPECTED
        if is_expected and not run.first and names and names.role is not LabelRole.EXPECTED:
            return
        is_next = names and layout == self._names_layout and run.line <= names.runs[-1].line + 1
        is_new = name not in self._names_seen and len(self._names_seen) < _LONG_STREAM
        if names and is_next and is_new and _same_number(names.vector, self.vector):
            self._names_have_one_group &= len(group.runs) > 1
            self._names_seen.add(name)
            names.add(run)
            return
        self._finish_named_values()
        role = group.role if is_expected else heading_role(group.heading)
        self._names = _Group(group.heading, role, None, self.vector, [run], [run], 1, 0)
        self._names_layout, self._names_have_one_group, self._names_seen = layout, True, {name}

    def _finish_named_values(self) -> None:
        if (names := self._names) and not self._names_have_one_group:
            self._finished.append(_record(names, NAMED_VALUES, [run.cells[0] for run in names.runs]))

    def _finish(self, group: _Group, *, ends_file: bool = False) -> None:
        runs, request = group.runs, group.named or self._request
        if (len(runs) > 1 or not runs[0].wording.template) and (columns := list(_columns(group, request))):
            self._finished += columns
            return
        cells = runs[0].cells if len(runs) == 1 else [cell for run in runs for cell in run.cells]
        is_indexed = len(group.heads) > 1 and group.indices[0] != group.indices[1]
        record = _record(group, "indexed log" if is_indexed else "log", cells)
        if group.size > 1:
            record.damage = _lost_line(group) if len(group.heads) > 1 else None
            if not request.partial:
                record.damage = group.damage or record.damage or _unfinished(group, cells, ends_file=ends_file)
        self._finished.append(record)


def _same_number(one: VectorNumber | None, other: VectorNumber | None) -> bool:
    return (one and one.number) == (other and other.number)


def _record(group: _Group, form: str, cells: list[str]) -> Record:
    first = group.runs[0]
    name = first.wording.template or wording_of(group.heading).template * (group.role is not None)
    return Record(
        form, first.line, (), first.label, group.heading, None, None,
        group.role, name, group.named, group.vector, cells, group.runs,
    )  # fmt: skip


def _indices(run: NumberRun) -> list[int]:
    if not run.wording.has_number:
        return []
    return [int(index, 16 if "x" in index else 10) for index in INDEX.findall(run.label)]


def _omitted_values(text: str) -> str | None:
    if text.strip() == "*":
        return "a '*' stands for repeated lines and no offsets say how many; dump again with -v"
    if _OMISSION.match(text):
        return "it leaves values out with '...'; print them all (NumPy: array.tolist())"
    return None


def _unfinished(group: _Group, cells: list[str], *, ends_file: bool) -> str | None:
    tail = group.runs[-1].tail
    if tail and (omission := _omitted_values(tail)):
        return omission
    if group.depth > 0:
        return "it ends before its closing bracket"
    if ends_file and not tail and len(cells) > 4 and {len(cell) for cell in cells[:-1]} == {len(cells[-1]) + 1}:
        return "the file ends inside its last value" if is_hex(cells) else None
    return None


def _lost_line(group: _Group) -> str | None:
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


def _columns(group: _Group, request: Request) -> Iterator[Record]:
    """The values in a table whose first column counts the rows, or whose first columns are the model's input."""
    runs, count, width = group.runs, request.count, len(group.runs[0].cells)
    if width < 2 or any(len(run.cells) != width for run in runs):
        return
    firsts = [run.cells[0].removesuffix(".") for run in runs]
    is_later_part = request.is_for_verdict and firsts[0].isdecimal() and int(firsts[0]) * width >= _LONG_STREAM
    starts = [int(firsts[0])] if is_later_part else [0, 1]
    counts = len(runs) > 1 and any(firsts == list(map(str, range(at, at + len(runs)))) for at in starts)
    could_be_data = len(runs) == 2 or "[" in runs[0].label or width > 2
    is_bare = bool(request.is_for_verdict and request.offset is None and not runs[0].wording.template)
    is_one_tensor = counts and count == len(runs)
    if is_bare and count and not is_one_tensor and 0 < width - count == (1 if counts else request.input_size):
        record = _record(group, "table", [cell for run in runs for cell in run.cells[-count:]])
        note = None if counts else "each row begins with the input, which is not compared"
        yield replace(record, role=LabelRole.EXPECTED if group.role is LabelRole.EXPECTED else None, note=note)
    elif counts and width <= 4 and not (could_be_data and count in (group.size, None)):
        titles = re.split(r"\s*[,;\t]\s*|\s+", group.heading)
        for column in range(1, width):
            record = _record(group, "indexed log", [run.cells[column] for run in runs])
            role = wording_of(titles[column]).role if len(titles) == width else record.role
            yield replace(record, role=role, name=f"{record.name} column {column}")
