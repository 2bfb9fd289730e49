"""The fast way through a long log: where a block of lines comes again and again, one pattern reads all its turns.

The pattern is made from what the line-by-line reader has found, and is used only if it finds the same.
"""

import re
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count
from typing import NamedTuple

from micro_rt.readers.dumps.labels import VECTOR_NAME, LabelRole
from micro_rt.readers.dumps.log_groups import LONG_STREAM
from micro_rt.readers.dumps.log_runs import Layout
from micro_rt.readers.dumps.records import NumberRun, Record, Request, VectorNumber

_LONGEST_BLOCK = 256
_LONGEST_WAIT = 4096
_NUMBER = r"(?:-?\d{1,48}+(?:\.\d{1,160}+|)(?:e[-+]\d{1,3}+|)|0x[0-9a-fA-F]{1,16}+)"
_VARYING = re.compile(r"(0x[0-9a-fA-F]+|\d+|[ \t]+)")


class _Line(NamedTuple):
    number: int
    text: str
    layout: Layout | None
    runs: list[NumberRun]


@dataclass(frozen=True)
class Block:
    """The pattern of the ``length`` lines from ``start``. Each of its records comes with the groups of its cells."""

    start: int
    length: int
    pattern: re.Pattern[str]
    records: Sequence[tuple[Record, Sequence[str]]]

    def records_of(self, turns: Sequence[re.Match[str]], start: int) -> Iterator[Record]:
        """Those of the turns that follow each other from the line ``start``."""
        records = [(model, groups, f"before_{groups[0]}") for model, groups in self.records]
        for lines, turn in zip(count(start - self.start, self.length), turns):
            for model, groups, before in records:
                text = turn[groups[0]] if len(groups) == 1 else " ".join(turn.group(*groups))
                label = model.label
                if (vector := model.vector) is None:
                    label = turn[before]
                elif vector.line >= self.start:
                    number = int(turn[f"vector{vector.line - self.start}"])
                    vector = VectorNumber(number, vector.kind, vector.line + lines)
                yield Record(
                    model.form, model.line + lines, (), label, model.heading, None, None,
                    model.role, model.name, model.named, vector, text.lower().replace(",", " ").split(), model.runs,
                )  # fmt: skip


class Rhythm:
    """A memory of the last lines and records, in which to find a block. After a miss it waits ever longer."""

    def __init__(self, request: Request) -> None:
        self._request = request
        self._lines: deque[_Line] = deque(maxlen=4 * _LONGEST_BLOCK)
        self._records: deque[Record] = deque(maxlen=8 * _LONGEST_BLOCK)
        self._starts: dict[tuple[str, Request | None], deque[int]] = {}
        self._wait, self._next_try = 1, 64

    def note_line(self, number: int, text: str, layout: Layout | None, runs: list[NumberRun]) -> None:
        self._lines.append(_Line(number, text, layout, runs))

    def note_record(self, record: Record) -> Block | None:
        """The block that ended with this record's forerunner, if the same distance lies between three of them."""
        if len(record.runs) > 1 and sum(len(run.cells) for run in record.runs) >= LONG_STREAM:
            self._records.clear()  # hundreds of these would fill the memory, and a block that lacks one is not taken
        self._records.append(record)
        if len(record.cells) != (record.named or self._request).count or record.role is LabelRole.REMARK:
            return None
        if len(self._starts) > _LONGEST_BLOCK:
            self._starts.clear()
        ends = self._starts.setdefault((record.name, record.named), deque(maxlen=3))
        ends.append(record.runs[-1].line)
        if (
            ends[-1] < self._next_try
            or len(ends) < 3
            or not 0 < ends[1] - ends[0] == ends[2] - ends[1] <= _LONGEST_BLOCK
        ):
            return None
        self._wait = min(2 * self._wait + 1, _LONGEST_WAIT)
        self._next_try = ends[-1] + self._wait
        return self._block(ends[0] + 1, ends[1])

    def reward(self) -> None:
        self._wait = 1

    def _block(self, first: int, last: int) -> Block | None:
        lines = [line for line in self._lines if first <= line.number <= last]
        records = [each for each in self._records if each.line <= last and each.runs[-1].line >= first]
        names_vectors = any(line.layout and line.layout.vector for line in lines)
        if len(lines) != last - first + 1 or any(map(_may_hold_message, lines)):
            return None
        for each in records:
            if each.damage or each.line < first or each.runs[-1].line > last:
                return None
            if names_vectors and not (each.vector and each.vector.line >= first):
                return None
        groups = {id(run): f"run{index}" for index, run in enumerate(run for line in lines for run in line.runs)}
        taken = {id(run) for each in records for run in each.runs}
        if any(id(run) not in taken and run.wording.role is not LabelRole.REMARK for at in lines for run in at.runs):
            return None
        wanted = [each for each in records if self._is_wanted(each)]
        indexed = {run.line for each in wanted if len(each.runs) > 1 or len(each.cells) == 1 for run in each.runs}
        is_named = any(each.named for each in wanted) or bool(self._request.label)
        parts = (_line_pattern(at, first, groups, is_literal=is_named or at.number in indexed) for at in lines)
        pattern = re.compile("".join(parts))
        block = Block(first, len(lines), pattern, [(each, [groups[id(run)] for run in each.runs]) for each in wanted])
        named = {f"vector{each.vector.line - first}" for each in wanted if each.vector and names_vectors}
        turn = pattern.fullmatch("".join(f"{line.text}\n" for line in lines))
        return (
            block
            if turn and named <= pattern.groupindex.keys() and list(block.records_of([turn], first)) == wanted
            else None
        )

    def _is_wanted(self, record: Record) -> bool:
        if len(record.cells) > 1 or self._request.label or record.role is LabelRole.OUTPUT:
            return True
        return record.role is not LabelRole.REMARK and (record.named or self._request).count in (1, None)


def _may_hold_message(line: _Line) -> bool:
    return line.layout.may_hold_message if line.layout else bool(line.text.strip())


def _line_pattern(line: _Line, first: int, groups: dict[int, str], *, is_literal: bool) -> str:
    """With ``is_literal``, the numbers in the text are indices or names, and only that of the vector may change."""
    vector = f"vector{line.number - first}" if line.layout and line.layout.vector else ""
    pattern = ""
    texts = [*(run.label for run in line.runs), line.runs[-1].tail] if line.runs else [line.text]
    for text, run in zip(texts, [*line.runs, None], strict=True):
        pattern += f"(?P<before_{groups[id(run)]}>" if run else ""
        if vector and len(names := list(VECTOR_NAME.finditer(text))) == 1:
            start, end = names[0].span(names[0].lastgroup or 0)
            pattern += _text_pattern(text[:start], is_literal=is_literal) + rf"(?P<{vector}>\d{{1,18}}+)"
            text, vector = text[end:], ""
        pattern += _text_pattern(text, is_literal=is_literal)
        if run:
            pattern += rf")(?P<{groups[id(run)]}>{_NUMBER}(?:[ ,\t]++{_NUMBER}){{{len(run.cells) - 1}}})"
    return pattern + "\n"


def _text_pattern(text: str, *, is_literal: bool) -> str:
    def varying(part: str) -> str:
        if part.isspace():
            return r"[ \t]++"
        return part if is_literal else "0x[0-9a-fA-F]++" if "x" in part else r"\d++"

    return "".join(varying(part) if at % 2 else re.escape(part) for at, part in enumerate(_VARYING.split(text)))
