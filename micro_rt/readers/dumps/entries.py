"""Everything that a dump holds, entry by entry. A log is read in sections, so its length costs no memory."""

import re
from collections.abc import Generator, Iterable, Iterator
from itertools import accumulate, chain
from pathlib import PurePath

from micro_rt import limits
from micro_rt.errors import InputError
from micro_rt.files.c_source import decode_source
from micro_rt.files.signatures import FileType, refusal
from micro_rt.files.text import decode_stream, decode_text
from micro_rt.readers.dumps.expressions import expression_records
from micro_rt.readers.dumps.firmware_files import c_array_records, hex_file_records
from micro_rt.readers.dumps.labels import LabelRole, heading_role, role_of, wording_of
from micro_rt.readers.dumps.log_runs import Layout, read_line, shape_of
from micro_rt.readers.dumps.logs import LogReader
from micro_rt.readers.dumps.memory import memory_records
from micro_rt.readers.dumps.messages import Checksum, Message, Trouble, messages, own_checksum, plain_checksum
from micro_rt.readers.dumps.records import NamedRequest, NumberRun, Reading, Record, Request
from micro_rt.readers.dumps.rhythm import Block, Rhythm
from micro_rt.readers.dumps.sealed_lines import SealedLine, SealReader
from micro_rt.readers.dumps.terminal import printed_lines

Entry = Record | Checksum | Message | SealedLine

_BINARY_SUFFIXES = (".bin", ".raw")
_SHORT_LOG = 256
_MOST_CHATTER = 2**14
_LONGEST_CHATTER = 400
_ADVICE = {
    FileType.NPY: ", not a dump; save its bytes with array.tofile()",
    FileType.GIT_LFS: ", not a dump; fetch the file with 'git lfs pull'",
}
_NOT_TEXT = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1a\x1c-\x1f\x7f\u0800-\u1fff\u2800-\uffff]")
_PROMPT = re.compile(r"^[ \t]*(?:\(gdb\) |J-Link>).*", re.MULTILINE)
_LIST = re.compile(r"[\w :=\[{]{0,20}?[-\d\s.,\]}]++")
_PHRASE = re.compile(r"[\t -~]{16}")
_EXPRESSION_SIGNS = re.compile(r"""\$\d+ = |<repeats|\\|= \{*["']|b["']""")
_MEMORY_SIGNS = re.compile(r"\n[ \t]*+(?:[\w.-]++: ++)?(?:0x|0[0-9a-f]|[0-9a-f]{8})", re.IGNORECASE)
_COMMA_NUMBER = re.compile(r"(?<![\d,.])(\d+),(?=\d+(?![\d.]|,-?\d))")
_DECIMAL_COMMA_SIGNS = re.compile(
    r"(?<![\d,.])(?:0,(?:0\d|\d{4})|\d+,\d{6}|\d,\d\d+(?=[;\t ]+-?\d+,\d\d)|\d+; ?-?\d+,\d\d"
    r"|\d,\d+(?=[eE][-+]\d\d[;\t ]+-?\d,)|\d+,\d+(?= ?%[;\t ]))\d*(?![\d.]|,-?\d)"
)
_ODD_COMMA = re.compile(r",\d(?:\d{3}|(?<=0)\d|\d*+[eE%;\t ])")
"""Each of those signs has this or a semicolon, which are found six times as fast."""


def read_entries(
    chunks: Iterable[bytes], name: str, request: Request, named_request: NamedRequest = lambda *_: None
) -> Iterator[Entry]:
    """The first chunk tells the format. ``request`` is for the records that name no tensor."""
    rest = iter(chunks)
    head = next(rest, b"")
    if request.notation == "raw" or _is_raw(head, name, request):
        yield Record("binary file", 0, [Reading("raw", _whole(chain([head], rest)))])
    elif records := _source_records(head, request):
        data = _whole(chain([head], rest))
        records = records if len(data) == len(head) else _source_records(data, request)
        yield from (_with_label_read(record, named_request) for record in records)
        if request.is_for_verdict:
            yield from (each for each in _log_entries([data], request, named_request) if not isinstance(each, Record))
    else:
        yield from _log_entries(chain([head], rest), request, named_request)


def _whole(chunks: Iterable[bytes]) -> bytes:
    data = bytearray()
    for chunk in chunks:
        data += chunk
        limits.FILE_BYTES.enforce(len(data), "the dump", InputError)
    return bytes(data)


def _is_raw(data: bytes, name: str, request: Request) -> bool:
    """Memory can happen to be printable and a log can hold line noise, so the size and the name count too."""
    if not data:
        raise InputError("it is empty")
    if other := refusal(data, _ADVICE):
        raise InputError(f"it is {other}")
    if request.notation is not None:
        return False
    text = decode_text(data)
    binary, named = bool(_NOT_TEXT.search(text)), PurePath(name).suffix.lower() in _BINARY_SUFFIXES
    if request.count is not None and len(data) == request.count * request.dtype.itemsize:
        numbers = re.search(r"\d", text) and ("\n" in text or _LIST.fullmatch(text))
        return named or binary or not numbers
    phrases = any(len(set(phrase)) > 4 for phrase in _PHRASE.findall(text.replace("\0", "")))
    if named:
        return not (phrases and "\n" in text) or text.count("\ufffd") > len(text) // 5
    return binary and not phrases and not re.fullmatch(r"[-\w\s.,:]+\n", text.replace("\0", ""), re.ASCII)


def _source_records(data: bytes, request: Request) -> list[Record]:
    """The records of a HEX file, or of C source."""
    text = decode_source(data)
    lines = printed_lines(text)
    if records := hex_file_records(lines):
        return records
    arrays = c_array_records(lines, request) if "{" in text or '"' in text else []
    if not arrays:
        return []
    lines = printed_lines(decode_text(data))
    return expression_records(lines, request) + memory_records(lines, lambda _: request) + arrays


def _with_label_read(record: Record, named_request: NamedRequest) -> Record:
    record.role = role_of(record.label, record.heading)
    record.name = wording_of(record.label).template or wording_of(record.heading).template
    record.named = named_request(record.heading, 0)
    return record


class _Lines:
    """A reader of single lines, which yields their messages and hands their numbers on."""

    def __init__(self, reader: LogReader, *, wants_messages: bool) -> None:
        self._reader, self._wants_messages, self._title = reader, wants_messages, ""
        self._seals = SealReader()
        self._chatter: dict[str, Layout] = {}

    def read(self, number: int, line: str) -> Generator[Entry, None, tuple[Layout | None, list[NumberRun]]]:
        """The numbers in an error message are no values, and the checksums under "Expected:" not the board's."""
        reader = self._reader
        if not line or line.isspace():
            return None, []
        if sealed := self._seals.read(number, line):
            reader.pass_over(number)
            yield from sealed
            return None, []
        if ("0x" in line) and (checksum := own_checksum(number, line) or self._plain_checksum(number, line)):
            reader.vector = checksum.vector
            reader.pass_over(number)
            yield checksum
            return None, []
        if self._chatter and (known := self._chatter.get(shape_of(line))):
            self._title = line.strip()[-200:] if known.is_title else ""
            reader.read(number, line, known, [])
            return known, []
        layout, runs, vector = read_line(number, line)
        if (not runs or reader.skips(number, layout)) and not (vector or layout.may_hold_message):
            self._remember_chatter(number, line, layout)
        if vector and (runs or not vector.is_counter or not reader.vector or reader.vector.is_counter):
            reader.vector = vector
        if layout.may_hold_message and self._wants_messages:
            found = list(messages(number, line, reader.vector))
            is_expected = heading_role(self._title) is LabelRole.EXPECTED and not wording_of(line).names_the_board
            yield from (each for each in found if isinstance(each, Message) or not is_expected)
            if any(isinstance(each, Message) and each.trouble is not Trouble.FAILED_TEST for each in found):
                runs = []
        else:
            self._title = line.strip()[-200:] if layout.is_title else ""
        reader.read(number, line, layout, runs)
        return layout, runs

    def _plain_checksum(self, number: int, line: str) -> Checksum | None:
        is_boards = self._wants_messages and heading_role(self._title) is not LabelRole.EXPECTED
        return plain_checksum(number, line, self._reader.vector) if is_boards else None

    def _remember_chatter(self, number: int, line: str, layout: Layout) -> None:
        if number > _SHORT_LOG and len(self._chatter) < _MOST_CHATTER and len(line) < _LONGEST_CHATTER:
            self._chatter[shape_of(line)] = layout


def _log_entries(chunks: Iterable[bytes], request: Request, named_request: NamedRequest) -> Iterator[Entry]:
    reader, rhythm, before = LogReader(request, named_request), Rhythm(request), 0
    reader_of_lines = _Lines(reader, wants_messages=request.is_for_verdict)
    for lines, views in _sections(chunks, request, named_request):
        by_line, number = {before + record.line: record for record in views}, before
        text, lengths = "\n".join(lines), [0, *accumulate(map(len, lines))]
        block: Block | None = None
        while number < before + len(lines):
            line, number = lines[number - before], number + 1
            if view := by_line.get(number):
                view.line, view.vector = number, reader.vector
                news: list[Entry] = list(messages(number, view.label, reader.vector))
                yield from news or [_with_label_read(view, named_request)]  # a backtrace looks like memory
            layout, runs = yield from reader_of_lines.read(number, line)
            rhythm.note_line(number, line, layout, runs)
            is_row = runs and not (views or runs[0].wording.template)
            for last_read in reader.read_rows(number, lines, number - before) if is_row else (number,):
                number = last_read
                for record in reader.take_finished():
                    block = rhythm.note_record(record) or block
                    yield record
            if block and (number + 1 - block.start) % block.length == 0:
                start = number - block.length - before
                turns = _turns(block, text, lengths[start] + start)[1:-1] if start >= 0 and not views else []
                if turns:  # the first has been read, and the last may go on in the line after it
                    rhythm.reward()
                    reader.close(None)
                    yield from reader.take_finished()
                    yield from block.records_of(turns, number + 1)
                    number += len(turns) * block.length
                block = None
        before = number
        reader.close(number)
    reader.close(None, last_line=before)
    yield from reader.take_finished()


def _turns(block: Block, text: str, position: int) -> list[re.Match[str]]:
    turns = []
    while turn := block.pattern.match(text, position):
        turns.append(turn)
        position = turn.end()
    return turns


def _sections(
    chunks: Iterable[bytes], request: Request, named_request: NamedRequest
) -> Iterator[tuple[list[str], list[Record]]]:
    """Stretches of lines, with the records of debuggers and hex viewers taken out. No such record is cut in two."""
    held: list[str] = []
    unfinished, retry_at, has_decimal_commas = "", 0, False
    for text in chain(decode_stream(chunk.replace(b"\r\r\n", b"\n") for chunk in chunks), [None]):
        if text is None:
            held += printed_lines(unfinished)
        else:
            whole, line_end, unfinished = (unfinished + text).rpartition("\n")
            limits.FILE_BYTES.enforce(len(unfinished), "a line of the dump", InputError)
            held += printed_lines(whole) if line_end else []
            if len(held) <= retry_at:
                continue
        lines, views = list(held), []
        joined = "\n".join(["", *lines])
        if _EXPRESSION_SIGNS.search(joined):
            views += expression_records(lines, request)
        if _MEMORY_SIGNS.search(joined):
            views += memory_records(lines, lambda heading: named_request(heading, 0) or request)
        end = len(lines) - (text is not None and bool(lines[-1]))  # the last line may be the heading of a view
        if text is not None and views:
            last = max(views, key=lambda record: record.line)
            if not any(lines[last.line :][-3:]):
                end = last.line - 1 - (last.line > 1 and bool(lines[last.line - 2]))
                views.remove(last)
        held, lines = held[end:], lines[:end]
        retry_at = 2 * len(held)
        if "(gdb) " in joined or "J-Link>" in joined:
            lines = [_PROMPT.sub("", line) for line in lines]
        if not has_decimal_commas and "," in joined and (";" in joined or _ODD_COMMA.search(joined)):
            has_decimal_commas = bool(_DECIMAL_COMMA_SIGNS.search(joined))
        if has_decimal_commas:
            lines = [_COMMA_NUMBER.sub(r"\1.", line) for line in lines]
        yield lines, views
