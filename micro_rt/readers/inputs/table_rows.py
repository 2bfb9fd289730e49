"""The rows of a table, kept as text: an object for each cell would take many times the size of the file."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from micro_rt.files.pieces import PIECE_SIZE

Mask = tuple[bool, ...]
"""Which cells of a row are numbers."""


class TableRow(NamedTuple):
    """A row of a table: its cells without the empty ones at its end, and which of them are numbers."""

    line: int
    cells: list[str]
    numeric: Mask


class RowBlock(NamedTuple):
    """Rows on adjacent ``lines`` that have their numbers in the same columns. ``text`` has a line for each cell."""

    lines: range
    numeric: Mask
    text: str

    def rows(self) -> Iterator[TableRow]:
        cells, width = self.text.split("\n"), len(self.numeric)
        return (
            TableRow(line, cells[at * width : (at + 1) * width], self.numeric) for at, line in enumerate(self.lines)
        )

    def cells(self, columns: list[int]) -> list[str]:
        """Those of these columns, row by row."""
        cells, width = self.text.split("\n"), len(self.numeric)
        if columns == list(range(width)):
            return cells
        return [cells[start + column] for start in range(0, len(cells), width) for column in columns]


@dataclass(frozen=True)
class Rows:
    """A sequence of rows. Taking one by its index is slow, so go through them in order or by ``blocks``."""

    blocks: list[RowBlock]

    @classmethod
    def of(cls, rows: Iterable[TableRow]) -> "Rows":
        return cls(list(_blocks(rows)))

    def __len__(self) -> int:
        return self.masks.total()

    def __iter__(self) -> Iterator[TableRow]:
        return (row for block in self.blocks for row in block.rows())

    def __reversed__(self) -> Iterator[TableRow]:
        return (row for block in reversed(self.blocks) for row in reversed(list(block.rows())))

    def __getitem__(self, index: int) -> TableRow:
        (row,) = self.part(index, index + 1 or None)
        return row

    @cached_property
    def masks(self) -> Counter[Mask]:
        """The number of rows of each kind, in the order of their first."""
        masks = Counter[Mask]()
        for block in self.blocks:
            masks[block.numeric] += len(block.lines)
        return masks

    @property
    def width(self) -> int:
        return max(map(len, self.masks), default=1)

    @property
    def cell_count(self) -> int:
        return sum(len(mask) * count for mask, count in self.masks.items())

    def column(self, at: int) -> Iterator[str]:
        """A row that is too short has an empty cell."""
        for block in self.blocks:
            yield from block.cells([at]) if at < len(block.numeric) else [""] * len(block.lines)

    def part(self, start: int, stop: int | None = None) -> "Rows":
        """As ``rows[start:stop]`` of a list."""
        start, stop, _ = slice(start, stop).indices(len(self))
        blocks = []
        for block in self.blocks:
            first, width = max(start, 0), len(block.numeric)
            if (lines := block.lines[first : max(stop, 0)]) == block.lines:
                blocks.append(block)
            elif lines:
                cells = block.text.split("\n")[first * width : (first + len(lines)) * width]
                blocks.append(RowBlock(lines, block.numeric, "\n".join(cells)))
            start, stop = start - len(block.lines), stop - len(block.lines)
        return Rows(blocks)

    def without(self, cells: list[str]) -> tuple["Rows", list[int]]:
        """The rows that have other cells than these, and the lines of the rest."""
        text, blocks, lines = "\n".join(cells), list[RowBlock](), list[int]()
        for block in self.blocks:
            if len(block.numeric) == len(cells) and text in block.text:
                blocks += _blocks(row for row in block.rows() if row.cells != cells)
                lines += (row.line for row in block.rows() if row.cells == cells)
            else:
                blocks.append(block)
        return Rows(blocks), lines


def _blocks(rows: Iterable[TableRow]) -> Iterator[RowBlock]:
    masks: dict[Mask, Mask] = {}
    texts: list[str] = []
    mask: Mask = ()
    end = size = 0
    for line, cells, numeric in rows:
        if line != end or size > PIECE_SIZE or numeric != mask:
            if texts:
                yield RowBlock(range(end - len(texts), end), mask, "\n".join(texts))
            texts, size, mask = [], 0, masks.setdefault(numeric, numeric)
        texts.append("\n".join(cells))
        end, size = line + 1, size + len(texts[-1]) + 1
    if texts:
        yield RowBlock(range(end - len(texts), end), mask, "\n".join(texts))
