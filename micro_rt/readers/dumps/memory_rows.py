"""Split the lines of a memory view into address, cells and text column, and gather them into blocks."""

import re
from dataclasses import dataclass, field

from micro_rt.files.c_source import unescape
from micro_rt.files.numbers import REAL
from micro_rt.readers.dumps.labels import role_of
from micro_rt.readers.dumps.records import HEX_DIGITS, is_ascii_column
from micro_rt.readers.dumps.terminal import heading_above

_ROW = re.compile(
    r"""\s*+(?P<tag>[A-Za-z][\w.-]*+:\ ++(?=0x[0-9a-f]{8}|[0-9a-f]{4,8}:))?
        (?P<address>(?:0x)?[0-9a-f]{2,16})(?:\ <(?P<symbol>.{1,200}?)(?:\+\d+)?>(?=:))?
        (?:\ ?(?P<mark>[:=])|(?=\s)|$)(?P<rest>.*)""",
    re.VERBOSE | re.IGNORECASE,
)
_CELL = re.compile(
    rf"(\s*+)((?:0x)?[0-9a-f]{{1,64}}|{REAL})(?:\(0x\w+\)|\ '(?:[^'\\]|\\.\d*)')?(?=\s|$)", re.IGNORECASE
)
_CHARACTER_CELLS = re.compile(r"(?:   .|  \\[0abfnrtv]| [0-3][0-7]{2})+ *")


@dataclass
class MemoryRow:
    """A line of a memory view. ``gap`` is the narrowest space between cells. A ``folded`` row is followed by ``*``."""

    line: int
    address: str
    mark: str
    label: str
    rest: str
    cells: list[str] = field(default_factory=list)
    gap: int = 0
    text: str = ""
    folded: bool = False


@dataclass
class Block:
    """The rows of one memory view, under the line that may hold the command."""

    heading: str
    rows: list[MemoryRow]


def hex_memory(cells: list[str], swapped: bool) -> bytes | None:
    """The bytes of hexadecimal cells, each in memory order or ``swapped``; None if a cell is not whole bytes."""
    digits = [cell.removeprefix("0x") for cell in cells]
    if any(len(cell) % 2 or not HEX_DIGITS.fullmatch(cell) for cell in digits):
        return None
    return b"".join(bytes.fromhex(cell)[:: -1 if swapped else 1] for cell in digits)


def memory_blocks(lines: list[str]) -> list[Block]:
    """Every memory view among ``lines``. The lines that they take are blanked."""
    blocks: list[Block] = []
    rows: list[MemoryRow] = []
    for index, line in enumerate(lines):
        if not line.strip():
            continue
        row = _row(index + 1, line)
        if rows and line.strip() == "*":
            rows[-1].folded = True
        elif rows and row and _follows(rows, row):
            rows.append(row)
        elif row and _starts_with_address(row):
            heading = heading_above(lines, index)
            if not (blocks and _resumes(blocks[-1], row, heading)):
                blocks.append(Block(heading, []))
            rows = blocks[-1].rows
            rows.append(row)
        else:
            rows = []
            continue
        lines[index] = ""
    for block in blocks:
        _read_character_cells(block.rows)
    return blocks


def _row(number: int, line: str) -> MemoryRow | None:
    match = _ROW.match(line)
    if not match:
        return None
    rest = match["rest"]
    row = MemoryRow(number, match["address"].lower(), match["mark"] or "", match["symbol"] or match["tag"] or "", rest)
    cells, position = [], 0
    while cell := _CELL.match(rest, position):
        cells.append(cell)
        position = cell.end()
    texts = [cell[2].lower() for cell in cells]
    count = _cells_before_text(rest, cells, texts)
    row.cells = texts[:count]
    row.text = rest[cells[count - 1].end() if count else 0 :].rstrip()
    row.gap = min((len(cell[1].expandtabs()) for cell in cells[1:count] or cells[:1]), default=0)
    return row


def _cells_before_text(rest: str, cells: list[re.Match[str]], texts: list[str]) -> int:
    """A text column can look like cells. It starts at a wide gap and shows the bytes before it."""
    for count in [index for index, cell in enumerate(cells) if index and len(cell[1]) > 1][:3]:
        memories = [hex_memory(texts[:count], swapped) for swapped in (False, True)]
        if all(re.fullmatch("[01]{8}", text) for text in texts[:count]):
            memories.append(bytes(int(text, 2) for text in texts[:count]))
        if any(memory and is_ascii_column(rest[cells[count].start() :], memory) for memory in memories):
            return count
    return len(cells)


def _starts_with_address(row: MemoryRow) -> bool:
    """Whether the first number of a line is an address, and not a value or an index."""
    digits = row.address.removeprefix("0x")
    if len(digits) in (6, 7) and digits.startswith("000") and _CHARACTER_CELLS.fullmatch(row.rest):
        return True
    if not row.cells or (row.text and not re.match(r"\s\s|\s?\|", row.text)):
        return False
    if row.mark:
        offset = digits.startswith("0") and len(row.cells) > 3
        return len(digits) >= 8 or offset or (len(digits) >= 4 and row.address.startswith(("0x", "000000")))
    widths = {len(cell.removeprefix("0x")) for cell in row.cells}
    set_apart = widths != {len(digits)} or (len(row.cells) > 1 and row.gap == 1 and row.rest.startswith("  "))
    aligned = len(digits) in (8, 16) and not digits.startswith("ff") and widths in ({2}, {4}, {8}) and row.cells[2:]
    padded = len(digits) >= 4 and digits.startswith("000") and not row.address.startswith("0x")
    return set_apart and (padded or (bool(aligned) and row.gap == 1) or (len(digits) >= 8 and "|" in row.text))


def _follows(rows: list[MemoryRow], row: MemoryRow) -> bool:
    first = rows[0]
    if row.mark != first.mark or not rows[-1].rest.strip() or row.address == first.address:
        return False
    return len(row.address) == len(first.address) or (bool(row.mark) and bool(row.cells))


def _resumes(block: Block, row: MemoryRow, heading: str) -> bool:
    """Whether ``row`` carries on where ``block`` stopped, after a prompt or another task's message."""
    last = block.rows[-1]
    step = int(row.address, 16) - int(last.address, 16)
    same = (row.mark, row.label) == (last.mark, last.label) and role_of(heading) in (None, role_of(block.heading))
    memory = hex_memory(last.cells, swapped=False) if last.gap == 1 or last.rest.lstrip().startswith("0x") else None
    return same and step > 0 and step in ([len(memory)] if memory else [len(last.cells) * width for width in (1, 2, 4)])


def _read_character_cells(rows: list[MemoryRow]) -> None:
    """``od -c`` and ``hexdump -c`` give each byte four columns: a character, an escape or three octal digits."""
    filled = [row for row in rows if row.rest]
    if not all(not row.mark and _CHARACTER_CELLS.fullmatch(row.rest) for row in filled):
        return
    if not any(re.search(r"[^\d ]", row.rest) for row in filled):
        return
    for row in filled:
        columns = [row.rest[start : start + 4].strip() for start in range(0, len(row.rest), 4)]
        row.cells = ["0x" + unescape("\\" * (len(cell) == 3) + (cell or " "))[:1].hex() for cell in columns]
        row.text = ""
    end = rows[-1]
    if (
        not end.rest and filled
    ):  # hexdump fills its last line with blanks, which only the closing offset tells from spaces
        last = filled[-1]
        sizes = (int(end.address, radix) - int(last.address, radix) for radix in (8, 16) if _in_radix(rows, radix))
        fitting = [size for size in sizes if size > 0 and set(last.cells[size:]) == {"0x20"}]
        last.cells = last.cells[: fitting[-1]] if fitting else last.cells


def _in_radix(rows: list[MemoryRow], radix: int) -> bool:
    return all(set(row.address) <= set("0123456789abcdef"[:radix]) for row in rows)


def address_readings(rows: list[MemoryRow]) -> list[list[int]]:
    """The addresses in each radix that they may have: od counts in octal, and it and xxd can count in decimal."""
    radixes = [16, *(radix for radix in (8, 10) if _in_radix(rows, radix))]
    return [[int(row.address, radix) for row in rows] for radix in radixes]
