"""CSV, TSV and columns of numbers: find the data among titles, headers and labels."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain, compress, pairwise, takewhile
from typing import IO

from micro_rt.errors import InputError
from micro_rt.files.numbers import INTEGER, parsed_array
from micro_rt.files.reading import chunks_of
from micro_rt.files.text import decode_lines, excerpt, listed
from micro_rt.model.graph import Tensor
from micro_rt.readers.inputs.options import InputOptions
from micro_rt.readers.inputs.shapes import vectors_held
from micro_rt.readers.inputs.sources import Source, SourceKind
from micro_rt.readers.inputs.table_cells import cell_value, decimal_mark, delimiter_of, split_rows
from micro_rt.readers.inputs.table_columns import feature_columns
from micro_rt.readers.inputs.table_rows import RowBlock, Rows, TableRow

_SUMMARY = re.compile(r"(?:grand |sub)?total:?|sum:?|mean:?|average:?", re.IGNORECASE)
_ONE_NUMBER = re.compile(r"[-+]?[0-9]+(?:,[0-9]+(?:[eE][-+]?[0-9]+)?)?")
_LISTED = 6


@dataclass(frozen=True)
class Table:
    """The rows of data under a header, which may be empty. ``notes`` say what else the file held."""

    header: list[str]
    rows: Rows
    delimiter: str = ","
    notes: tuple[str, ...] = ()

    def read(self, tensor: Tensor, options: InputOptions) -> Source:
        """The numbers as (rows, columns), or flat if they are one vector wrapped over lines."""
        rows, notes = self.rows, list(self.notes)
        width, total, last = rows.width, rows.cell_count, len(rows.blocks[-1].numeric)
        wrapped = last < width and total == (len(rows) - 1) * width + last
        wrapped &= tensor.size in (total, 3 * total) and not options.columns  # a pixel may be one number
        columns = list(range(width)) if wrapped else options.chosen_columns(width)
        if columns is None:
            columns, doubts = feature_columns(self.header, rows, tensor, is_series=bool(options.hop))
            notes += doubts
        parts = [(block, columns[: len(block.numeric)] if wrapped else columns) for block in rows.blocks]
        for block, chosen in parts:
            _require_numbers(block, chosen)
        marked = (block.cells(chosen) for block, chosen in parts)
        mark = decimal_mark(chain.from_iterable(map(dict.fromkeys, marked)), self.delimiter, options.values)
        cells = (block.cells(chosen) for block, chosen in parts)
        values = parsed_array(cells, total if wrapped else len(rows) * len(columns), partial(cell_value, mark=mark))
        if left_out := [each + 1 for each in sorted(set(range(width)) - set(columns))]:
            notes.append(f"column{'s' * (len(left_out) > 1)} {listed(left_out, _LISTED)} left out")
        notes += ["decimal commas"] * (mark == "," and values.dtype.kind == "f")

        def locate(index: int) -> str:
            row, column = divmod(index, len(columns))
            return f"row {rows[row].line}, column {columns[column] + 1}"

        return Source(SourceKind.TABLE, values if wrapped else values.reshape(len(rows), -1), tuple(notes), locate)


def read_table(file: IO[bytes], tensor: Tensor, options: InputOptions) -> Source:
    def lines() -> Iterator[str]:
        return decode_lines(chunks_of(file))

    delimiter = delimiter_of(lines())
    header, rows, notes = _body(split_rows(lines(), delimiter))
    if delimiter == "," and _is_one_column(header, rows, lines(), tensor, options):
        del rows  # before as many are made again
        delimiter = ";"
        header, rows, notes = _body(split_rows(lines(), delimiter))
    if not header and _has_series_header(rows, tensor, options):
        notes, rows = [*notes, f"row {rows[0].line} skipped as pandas' header"], rows.part(1)
    elif not header and len(rows) > 1 and rows[0].cells == list(map(str, range(len(rows[0].cells)))):
        notes.append(f"row {rows[0].line} looks like pandas' header and was read as data, so remove it if it is one")
    return Table(header, rows, delimiter, tuple(notes)).read(tensor, options)


def _body(rows: Rows) -> tuple[list[str], Rows, list[str]]:
    """The header's cells, the rows of data, and a note on the rest. A row with a typing error stays data."""
    counts = Counter[int]()
    for mask in filter(any, rows.masks):
        counts[sum(mask)] += rows.masks[mask]
    if not counts:
        raise InputError("it holds no numbers" + (f"; it starts with {excerpt(rows[0].cells[0])}" if rows else ""))
    usual = max(counts, key=lambda count: count * counts[count])
    start = next(index for index, row in enumerate(rows) if 2 * sum(row.numeric) >= usual or all(row.numeric))
    start = _below_header(rows) or start
    start += _is_numeric_header(rows.part(start, start + 2))
    footers = takewhile(partial(_is_footer, data=rows[start]), reversed(rows.part(start + 1)))
    end = len(rows) - sum(1 for _ in footers)
    header = rows[start - 1].cells if start else []
    if start > 1 and not any(rows[start - 2].numeric) and len(rows[start - 2].cells) == len(rows[start].cells) > 2:
        header = rows[start - 2].cells  # the row below it has units
    body, repeated = rows.part(start, end).without(header)
    skipped = [*(row.line for row in rows.part(0, start)), *repeated, *(row.line for row in rows.part(end))]
    notes = []
    if skipped:
        notes.append(f"row{'s' * (len(skipped) > 1)} {listed(skipped, _LISTED)} skipped as title, header or footer")
    if not body:
        raise InputError("it holds a header and no data")
    return header, body, notes


def _below_header(rows: Rows) -> int | None:
    """The row after a header, even if a title above that holds numbers, as "Run,7" does."""
    usual = max(filter(any, (block.numeric for block in reversed(rows.blocks))), key=rows.masks.__getitem__)
    first = next(index for index, row in enumerate(rows) if row.numeric == usual)
    return first if first and rows[first - 1].numeric == (False,) * len(usual) else None


def _is_footer(row: TableRow, data: TableRow) -> bool:
    """Text as wide as the data is a row of bad cells, unless it is a sentence."""
    remark = not any(row.numeric) and (len(row.cells) != len(data.cells) or " " in row.cells[0])
    return remark or bool(_SUMMARY.fullmatch(row.cells[0]))


def _is_numeric_header(rows: Rows) -> bool:
    """Whether the first row is pandas' header 0, 1, 2: beside an index or a name, or above real numbers."""
    if len(rows) < 2 or len(rows[0].cells) < 2:
        return False
    numbers, below = (list(compress(row.cells, row.numeric)) for row in rows)
    if not numbers or numbers != list(map(str, range(len(numbers)))):
        return False
    has_names = len(rows[0].cells) == len(rows[1].cells) and len(below) > len(numbers)
    return not rows[0].cells[0] or has_names or 2 * sum(not INTEGER.fullmatch(cell) for cell in below) > len(below) > 1


def _has_series_header(rows: Rows, tensor: Tensor, options: InputOptions) -> bool:
    """Whether a lone 0 above one column of real numbers is pandas' header, which would write the value as 0.0."""
    if rows.width > 1 or rows[0].cells != ["0"]:
        return False
    if not (below := rows.part(1)) or any(map(INTEGER.fullmatch, below.column(0))):
        return False
    as_data, as_header = (options.hop or vectors_held((len(each),), tensor.shape) for each in (rows, below))
    if as_data and as_header and not any(re.search("[.,]0$", cell) for cell in below.column(0)):
        raise InputError(f"the 0 in row {rows[0].line} may be pandas' header or a value. Remove it, or write 0.0")
    return bool(as_header)


def _is_one_column(header: list[str], rows: Rows, lines: Iterator[str], tensor: Tensor, options: InputOptions) -> bool:
    """Whether lines such as ``0,25`` are one number each, with a decimal comma."""
    if options.columns or len(header) > 1 or rows.width == 1:
        return False
    numbered = enumerate(lines, 1)
    for row in rows:
        if not _ONE_NUMBER.fullmatch(next(line for number, line in numbered if number == row.line).strip()):
            return False
    if header or options.values == "real" or any(len(mask) == 1 for mask in rows.part(0, -1).masks):
        return not vectors_held((len(rows), 2), tensor.shape, wraps=True) or len(rows) == tensor.size
    if tensor.size == len(rows) == 1 and options.values is None:
        raise InputError(
            "its comma may be a decimal comma or separate two vectors. Give --values real or --values codes"
        )
    counts_up = all(float(above[:40]) < float(below[:40]) for above, below in pairwise(rows.column(0)))
    return len(rows) == tensor.size > 2 and not counts_up


def _require_numbers(block: RowBlock, columns: list[int]) -> None:
    for column in columns:
        if column >= len(block.numeric) or not block.numeric[column]:
            cell = block.cells([column])[0] if column < len(block.numeric) else ""
            fault = f"{excerpt(cell)}, not a number" if cell else "empty"
            raise InputError(f"row {block.lines[0]}, column {column + 1} is {fault}")
