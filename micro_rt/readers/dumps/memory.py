"""Memory views: gdb's ``x``, J-Link, OpenOCD, xxd, hexdump, od and similar tools.

Rather than guess the tool, try each radix of the addresses with each kind of cell that the digits allow, and keep
the combinations in which every row ends where the next begins.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from micro_rt import limits
from micro_rt.errors import InputError
from micro_rt.files.numbers import INTEGER, REAL
from micro_rt.files.text import excerpt
from micro_rt.readers.dumps.memory_rows import Block, MemoryRow, address_readings, hex_memory, memory_blocks
from micro_rt.readers.dumps.records import (
    BYTES_PER_LITERAL,
    Reading,
    Record,
    Request,
    is_ascii_column,
    number_readings,
    packed,
)

_OCTAL_WIDTHS = {3: 1, 6: 2, 11: 4, 22: 8}
_GDB_UNITS = {"b": 1, "c": 1, "h": 2, "w": 4, "g": 8}
_RADIXES = {"binary": 2, "octal": 8, "decimal": 10}


@dataclass(frozen=True)
class _Cells:
    """A kind of cell: its notation and the bytes that one covers."""

    notation: str
    width: int
    likely: bool = True


def memory_records(lines: list[str], request_for: Callable[[str], Request]) -> list[Record]:
    """One record for each memory view. ``request_for`` takes its heading. Its lines are blanked."""
    records, total = [], 0
    for block in memory_blocks(lines):
        readings = list(_readings(block, request_for(block.heading)))
        total += max((len(reading.content) for reading in readings), default=0)
        limits.TENSOR_BYTES.enforce(total, "the memory in the dump", InputError)
        first, damage = block.rows[0], None
        if not readings:
            damage = _damage(block.rows)
            cells = [cell for row in block.rows for cell in row.cells]
            readings = [Reading("bytes", hex_memory(cells, swapped=False) or cells)]
        records.append(Record(_form(block), first.line, readings, first.label, block.heading, damage))
    return records


def _form(block: Block) -> str:
    first = block.rows[0]
    if first.mark == "=":
        return "J-Link memory view"
    if not first.mark:
        return "hexdump or od"
    if first.address.startswith("0x"):
        return "gdb x" if _from_gdb(block) else "debugger memory view"
    return "xxd" if first.text else "memory view"


def _from_gdb(block: Block) -> bool:
    first = block.rows[0]
    return first.mark == ":" and first.address.startswith("0x") and ("\t" in first.rest or first.gap > 1)


def _damage(rows: list[MemoryRow]) -> str:
    if rows[-1].folded:
        return "it ends at a '*', so the number of repeated lines is unknown"
    last = rows[-1]
    return f"it has fewer values than its addresses imply, up to {excerpt(last.address)}; a line is lost or cut short"


def _readings(block: Block, request: Request) -> Iterator[Reading]:
    rows = [row for row in block.rows if row.cells]
    cells = [cell for row in rows for cell in row.cells]
    if not cells or block.rows[-1].folded or any(not row.cells for row in block.rows[:-1]):
        return
    for kind in _kinds(block, rows, cells, request):
        for addresses in address_readings(block.rows):
            unfolded = _unfolded(block.rows, addresses, kind.width)
            if unfolded:
                yield from _contents(*unfolded, kind, block, request)


def _kinds(block: Block, rows: list[MemoryRow], cells: list[str], request: Request) -> Iterator[_Cells]:
    """The kinds of cell that digits and spacing allow. Padding with zeros and single spaces make decimal unlikely."""
    gdb, gap = _from_gdb(block), rows[0].gap
    digits = len(cells[0].removeprefix("0x"))
    uniform = all(len(cell) == len(cells[0]) for cell in cells[:-1])
    padded = any(re.match(r"0\w", cell) for cell in cells)
    stated = _stated_width(block)
    widths = [stated] if stated else [1, 2, 4, 8] if len(block.rows) > 1 else [request.dtype.itemsize]
    if (
        uniform
        and digits in (8, 16, 32, 64)
        and (gdb or rows[0].text)
        and all(set(cell) <= set("01") for cell in cells)
    ):
        yield _Cells("binary", digits // 8)
        if gdb:
            return
    whole = uniform and (len(cells[-1]) == len(cells[0]) or (len(cells[-1]) < len(cells[0]) and bool(rows[-1].text)))
    if whole and digits in (2, 4, 8, 16, 32) and hex_memory(cells, swapped=False):
        marked = cells[0].startswith("0x") or (not gdb and any(re.search("[a-f]", cell) for cell in cells))
        if marked or (not gdb and (padded or gap == 1 or rows[0].text or (gap, digits) == (4, 4))):
            yield from _byte_orders(block, rows, digits // 2, request)
            return
    if all(re.fullmatch("[0-7]+", cell) for cell in cells):
        if gdb and padded and all(cell.startswith("0") for cell in cells):
            yield from (_Cells("octal", width) for width in widths)
        elif not rows[0].mark and whole and digits in _OCTAL_WIDTHS and gap <= 1 + (digits > 3):
            yield _Cells("octal", _OCTAL_WIDTHS[digits])
    if (not padded or (whole and digits == 5)) and all(re.fullmatch(REAL, cell) for cell in cells):
        yield from (_Cells("decimal", width) for width in widths)


def _stated_width(block: Block) -> int | None:
    command = re.search(r"\bx ?/\d*[a-z]??([bhwg]|c\b)[a-z]?\b", block.heading)
    return _GDB_UNITS[command[1]] if command else None


def _byte_orders(block: Block, rows: list[MemoryRow], width: int, request: Request) -> list[_Cells]:
    """Groups of digits are little-endian words everywhere but in xxd, where the text column or the command tells."""
    if width == 1:
        return [_Cells("bytes", 1)]
    as_bytes, as_words = (
        all(row.text and is_ascii_column(row.text, hex_memory(row.cells, swapped) or b"") for row in rows)
        for swapped in (False, True)
    )
    first = rows[0]
    if first.mark != ":" or first.address.startswith("0x") or first.cells[0].startswith("0x") or "|" in first.text[:3]:
        as_bytes, as_words = as_bytes and not as_words, as_words or not as_bytes
    elif len(first.cells) == 1 and first.gap > 2:  # xxd -e aligns a short word to the right
        as_bytes, as_words = False, True
    elif as_bytes == as_words and re.search(r"\bxxd\b", block.heading):
        as_words = " -e" in block.heading
        as_bytes = not as_words
    elif as_bytes == as_words:
        as_bytes = width == 2 or bool(first.text)
        as_words = width > 2 or (not first.text and request.dtype.itemsize == 2)
    return [_Cells("bytes", width, as_bytes), _Cells("words", width, as_words)]


def _unfolded(rows: list[MemoryRow], addresses: list[int], width: int) -> tuple[list[str], int | None] | None:
    """All cells with the folded rows restored, and the size that a closing offset states; None if rows do not abut."""
    cells: list[str] = []
    for row, address, following in zip(rows, addresses, addresses[1:], strict=False):
        size, step = len(row.cells) * width, following - address
        closes = following == addresses[-1] and not rows[-1].cells
        copies = -(-step // size)
        if copies < 1 or (copies > 1) != row.folded or copies * size - step >= (width if closes else 1):
            return None
        needed = (len(cells) + copies * len(row.cells)) * BYTES_PER_LITERAL
        limits.TENSOR_BYTES.enforce(needed, "the folded lines of the dump", InputError)
        cells += row.cells * copies
    return cells + rows[-1].cells, None if rows[-1].cells else addresses[-1] - addresses[0]


def _contents(cells: list[str], size: int | None, kind: _Cells, block: Block, request: Request) -> list[Reading]:
    if kind.notation in ("bytes", "words"):
        memory = hex_memory(cells, swapped=kind.notation == "words")
    elif kind.notation == "decimal" and _are_elements(cells, kind, block, request):
        return number_readings(cells)
    else:
        memory = packed([int(cell, _RADIXES[kind.notation]) for cell in cells], kind.width)
    return [Reading(kind.notation, memory[:size], kind.likely)] if memory else []


def _are_elements(cells: list[str], kind: _Cells, block: Block, request: Request) -> bool:
    """Whether decimal cells are the values themselves, and not their bits printed as integers."""
    if not all(map(INTEGER.fullmatch, cells)):
        return True
    if request.dtype.kind == "f" and kind.width == request.dtype.itemsize:
        return all(abs(int(cell)) < 2**23 for cell in cells)
    own_printout = bool(block.rows[0].mark) and not block.rows[0].address.startswith("0x")
    return own_printout or (kind.width == request.dtype.itemsize and len(block.rows) == 1)
