"""Serial logs and printed lists: gather runs of numbers into records, across wrapped, indexed and repeated lines."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from itertools import takewhile

from micro_rt.readers.dumps.labels import LabelRole, heading_role
from micro_rt.readers.dumps.log_groups import LONG_STREAM, Group, indices_in, omitted_values, record_of, records_of
from micro_rt.readers.dumps.log_runs import Layout, bracket_balance
from micro_rt.readers.dumps.records import NAMED_VALUES, NamedRequest, NumberRun, Record, Request, VectorNumber

_LETTER = re.compile("[a-zA-Z]")
_CLOSING = re.compile(r"[\]}]")
_DECIMAL = r"-?\d{1,48}+(?:\.\d{1,60}+|)(?:e[-+]\d{1,3}+|)"  # An empty alternative is matched faster than "?".
_BARE_ROW = re.compile(rf"[ \t]*+({_DECIMAL}(?:[ ,;\t]++{_DECIMAL})*)(,? *)", re.ASCII)
_EXPECTED_TAIL = re.compile(r"\W*(?:expected|golden|reference)\W*", re.IGNORECASE)
_LONGEST_PAUSE = 1000
"""Lines of other text after which a record cannot go on."""


class LogReader:
    """A reader that takes a log line by line, and finishes each record once it cannot go on.

    ``vector`` is the last that the log has named. A long log that prints its outputs as lists has its chatter skipped.
    """

    def __init__(self, request: Request, named_request: NamedRequest) -> None:
        self._finished: list[Record] = []
        self.vector: VectorNumber | None = None
        self._request, self._named_request = request, named_request
        self._open: dict[str, Group] = {}
        self._latest: Group | None = None
        self._names: Group | None = None
        self._names_layout = (0, False)
        self._only_group_of_names: Group | None = None
        self._names_seen: set[str] = set()
        self._expected_labels: set[str] = set()
        self._heading, self._opened, self._previous = "", False, 0
        self._has_listed_outputs = False

    def read(self, number: int, line: str, layout: Layout, runs: list[NumberRun]) -> None:
        if self.skips(number, layout):
            self.pass_over(number)
            return
        latest = self._latest
        if not runs and not layout.has_letter and latest and (latest.depth > 0 or line.strip() in ("*", "...")):
            latest.depth += bracket_balance(line)
            latest.damage = latest.damage or omitted_values(line)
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

    def skips(self, number: int, layout: Layout) -> bool:
        return self._has_listed_outputs and layout.is_chatter and not layout.is_title and number > LONG_STREAM

    def read_rows(self, number: int, lines: list[str], start: int) -> Iterator[int]:
        """The quick way through a table of bare numbers, of which line ``number`` was a row.

        The others begin at ``lines[start]``. It yields the number of the last line read: whenever a part of a long
        stream is finished, so that they do not pile up, and at the end.
        """
        if (group := self._latest) and self._is_table(group, number):
            wording, bare_row = group.runs[-1].wording, cache(_bare_row)  # a firmware's loop repeats its rows
            for cells, tail in takewhile(any, map(bare_row, map(lines.__getitem__, range(start, len(lines))))):
                number += 1
                run = NumberRun(number, "", cells, tail, True, 0, wording)
                if group.size < LONG_STREAM:
                    group.add(run)
                else:
                    self._wrap(group, run)
                    yield number
            self._previous = number
        yield number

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

    def _is_table(self, group: Group, line: int) -> bool:
        last = group.runs[-1]
        is_bare = last.line == line and not (last.wording.template or last.tail.strip(" ,"))
        return is_bare and len(group.runs) > 1 and len(group.heads) == 1 and group.vector == self.vector

    def _place(self, run: NumberRun, key: str, before: Group | None, is_last: bool) -> Group:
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
        group = self._open[key] = Group(self._heading, role, named, self.vector, [run], [run], len(run.cells), depth)
        return group

    def _wrap(self, group: Group, run: NumberRun) -> Group:
        """Adds a run without a label. A long stream goes on in a new record of the same name."""
        if self._is_long_stream(group):
            self._finish(replace(group, depth=0))
            run = replace(run, label=group.runs[0].label, wording=group.runs[0].wording)
            group.runs, group.heads, group.size = [], [run], 0
        group.add(run)
        return group

    def _role(self, run: NumberRun, before: Group | None, is_last: bool) -> LabelRole | None:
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

    def _wraps(self, group: Group, run: NumberRun) -> bool:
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

    def _extends(self, group: Group, run: NumberRun) -> bool:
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
        group.indices = group.indices or [indices_in(last)]
        before, now = group.indices[-1], indices_in(run)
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

    def _count(self, group: Group) -> int | None:
        return (group.named or self._request).count

    def _is_long_stream(self, group: Group) -> bool:
        if group.size < LONG_STREAM or self._request.offset is not None or not (count := self._count(group)):
            return False
        return group.size % count == 0

    def _add_named_value(self, run: NumberRun, group: Group, indentation: int) -> None:
        """Lone values on adjacent lines with the same indentation are also a list, until a name comes again."""
        if run.wording.role in (LabelRole.REMARK, LabelRole.INPUT) or self._request.count == 1 or "[" in run.label:
            return
        names, layout, name = self._names, (indentation, "." in run.cells[0]), run.label.strip(" \t,;|")
        is_expected = group.role is LabelRole.EXPECTED
        if is_expected and not run.first and names and names.role is not LabelRole.EXPECTED:
            return
        is_next = names and layout == self._names_layout and run.line <= names.runs[-1].line + 1
        is_new = name not in self._names_seen and len(self._names_seen) < LONG_STREAM
        if names and is_next and is_new and _same_number(names.vector, self.vector):
            self._only_group_of_names = group if group is self._only_group_of_names else None
            self._names_seen.add(name)
            names.add(run)
            return
        self._finish_named_values()
        role = group.role if is_expected else heading_role(group.heading)
        self._names = Group(group.heading, role, None, self.vector, [run], [run], 1, 0)
        self._names_layout, self._only_group_of_names, self._names_seen = layout, group, {name}

    def _finish_named_values(self) -> None:
        if (names := self._names) and not self._only_group_of_names:
            self._finished.append(record_of(names, NAMED_VALUES, [run.cells[0] for run in names.runs]))

    def _finish(self, group: Group, *, ends_file: bool = False) -> None:
        self._finished += records_of(group, group.named or self._request, ends_file=ends_file)


def _bare_row(line: str) -> tuple[list[str], str]:
    """Its cells and what follows them. Both are empty for any other line."""
    row = _BARE_ROW.fullmatch(line)
    return (row[1].replace(",", " ").replace(";", " ").split(), row[2]) if row else ([], "")


def _same_number(one: VectorNumber | None, other: VectorNumber | None) -> bool:
    return (one and one.number) == (other and other.number)
