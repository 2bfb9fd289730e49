"""Values as gdb's ``print`` shows them, and Python's ``bytes``: braces, C strings and ``<repeats N times>``."""

import re
from dataclasses import dataclass, field

from micro_rt import limits
from micro_rt.errors import InputError
from micro_rt.files.c_source import unescape
from micro_rt.files.numbers import BOOLEANS, HEX, REAL
from micro_rt.files.text import excerpt
from micro_rt.readers.dumps.records import BYTES_PER_LITERAL, Reading, Record, Request, number_readings, packed
from micro_rt.readers.dumps.terminal import heading_above

_START = re.compile(
    r"""(?: (?:\([^()]{1,80}\)\ )?\$\d+\ =\ (?=[-{"'(\d])
          | (?:\d+:\ (?:/\w\ )?)?[\w.*@>\[\]-]{1,80}\ =\ (?=\{*["'](?:[^"]*\\|[^"]*",?\ )|\{.*<repeats)
          | (?=\{.*<repeats|(?:"[^"]*|')\\[0-7]{3}|["'].*<repeats)
        )(?P<pointer>(?:\([^()]{1,80}\)\ )?0x[0-9a-f]+\ (?:<[^<>]*>\ )?(?=["'])|\(.{1,80}\)\ 0x.*)?
      | [\w :=]{0,80}?(?:bytearray\()?\bb(?=["'])(?P<python>)""",
    re.VERBOSE,
)
_TOKEN = re.compile(
    rf"""[\s,]*+(?:\[\w+\]\ =\ )?(?:
        (?P<open>\{{) | (?P<close>\}})
      | "(?P<string>[^"\\]*+(?:\\.[^"\\]*+)*)" | <incomplete\ sequence\ (?P<tail>(?:\\[0-7]{{3}})+)>
      | '(?P<chars>[^'\\]*+(?:\\.[^'\\]*+)*)'
      | (?P<number>{HEX}|{REAL}|true|false)(?<!\.)(?!\w)(?:\(0x[0-9a-f]+\)|\ '(?:[^'\\]|\\.\d*)')?
      | <repeats\ (?P<repeats>\d{{1,12}})\ times> | (?P<cut>\.\.\.)
    )""",
    re.VERBOSE,
)


@dataclass
class _Value:
    """A printed value, token by token. ``last`` is where the latest element or group starts, for a repeat."""

    items: list[str] = field(default_factory=list)
    opened: list[int] = field(default_factory=list)
    last: int = 0
    is_text: bool = False
    nested_text: bool = False
    cut: bool = False
    has_tail: bool = False

    def add(self, kind: str, text: str) -> None:
        if kind == "open":
            self.opened.append(len(self.items))
        elif kind == "close":
            self.last = self.opened.pop() if self.opened else 0
        elif kind == "repeats":
            run = self.items[self.last :]
            size = (len(self.items) + len(run) * int(text)) * BYTES_PER_LITERAL
            limits.TENSOR_BYTES.enforce(size, "the repeats in the dump", InputError)
            self.items += run * (int(text) - 1)
            self.last = len(self.items)
        elif kind == "cut":
            self.cut = True
        else:
            self.last = len(self.items)
            self.is_text |= kind != "number"
            self.has_tail |= kind == "tail"
            self.nested_text |= kind != "number" and bool(self.opened)
            self.items += [BOOLEANS.get(text, text)] if kind == "number" else map(str, unescape(text))


def expression_records(lines: list[str], request: Request) -> list[Record]:
    """One record for each printed value. The lines that they take are blanked."""
    records, index, total = [], 0, 0
    while index < len(lines):
        first, start = index, _START.match(lines[index].lstrip())
        index += 1
        if not start:
            continue
        value = _Value()
        rest = _scan(start.string[start.end() :], value)
        while value.opened and not rest and index < len(lines):
            rest = _scan(lines[index], value)
            index += 1
        total += len(value.items) * BYTES_PER_LITERAL
        limits.TENSOR_BYTES.enforce(total, "the values in the dump", InputError)
        if value.items or value.is_text or start["pointer"]:
            heading = heading_above(lines, first)
            records.append(_record(value, start, rest, first + 1, heading, request))
            lines[first:index] = [""] * (index - first)
    return records


def _scan(text: str, value: _Value) -> str:
    """Feed the tokens of one line to ``value``, and return what is left of the line."""
    position = 0
    while token := _TOKEN.match(text, position):
        kind, position = str(token.lastgroup), token.end()
        value.add(kind, token[kind])
    return text[position:].strip(" \t,)")


def _record(value: _Value, start: re.Match[str], rest: str, line: int, heading: str, request: Request) -> Record:
    from_gdb = start["python"] is None
    form = ("gdb string" if value.is_text else "gdb print") if from_gdb else "Python bytes"
    damage = note = None
    if value.cut:
        damage = "gdb stopped at its limit of elements; enter 'set print elements 0' and print again"
    elif value.opened or rest:
        damage = f"it cannot be parsed from {excerpt(rest)}" if rest else "it ends before its closing brace"
    if start["pointer"] and not value.is_text:
        return Record(form, line, [], start[0], heading, "it is an address; use print/d *pointer@count")
    if not value.is_text:
        return Record(form, line, _number_readings(value.items, heading, request), start[0], heading, damage)
    memory = packed([int(item) if item.isdigit() and len(item) < 4 else -999 for item in value.items], 1) or b""
    wanted = None if request.count is None else request.count * request.dtype.itemsize
    if value.nested_text:
        damage = damage or "gdb drops the final zero of each row that it shows as a string; use print/d"
    elif value.has_tail and len(memory) != wanted:
        damage = damage or "gdb can lose the byte before an '<incomplete sequence>'; use print/d"
    elif from_gdb and not damage and (memory.endswith(b"\0") or len(memory) + 1 == wanted):
        memory, note = memory + b"\0", "gdb does not show a string's final zero, so it was added"
    elif start["pointer"] and len(memory) != wanted:
        damage = damage or "gdb stops at the first zero behind a pointer; use print/d *pointer@count"
    elif from_gdb and wanted is None:
        note = "gdb does not show a string's final zero; a count would tell whether one is missing"
    return Record(form, line, [Reading("bytes", memory)], start[0], heading, damage, note)


def _number_readings(items: list[str], command: str, request: Request) -> list[Reading]:
    """``print/x`` does not pad, so its numbers are elements, or bytes of them, or words of several."""
    if all(item.startswith("0x") for item in items):
        numbers, width = [int(item, 16) for item in items], request.dtype.itemsize
        words = [packed(numbers, wide) for wide in (2, 4) if wide > width and max(numbers) >> 4 * wide]
        as_bytes = packed(numbers, 1) if width > 1 else None
        return [
            Reading("hex", items),
            *([Reading("bytes", as_bytes)] if as_bytes else []),
            *(Reading("words", memory) for memory in words if memory),
        ]
    if any(item.startswith("0x") for item in items):
        return []
    if all(re.fullmatch("0[0-7]*", item) for item in items) and any(len(item) > 1 for item in items):
        return [Reading("octal", [str(int(item, 8)) for item in items])]
    if all(re.fullmatch("[01]+", item) for item in items):
        binary = Reading("binary", [str(int(item, 2)) for item in items])
        if re.search(r"/t\b", command):
            return [binary]
        if any(len(item) > 3 for item in items):
            return [binary, *number_readings(items)]
    return number_readings(items)
