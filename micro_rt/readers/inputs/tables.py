"""CSV, TSV and columns of numbers: find the data among titles, headers and labels."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import compress, pairwise

from micro_rt.errors import InputError
from micro_rt.files.numbers import INTEGER, number_array
from micro_rt.files.text import excerpt, listed
from micro_rt.model.graph import Tensor
from micro_rt.readers.inputs.options import InputOptions
from micro_rt.readers.inputs.shapes import vectors_held
from micro_rt.readers.inputs.sources import Source, SourceKind
from micro_rt.readers.inputs.table_cells import TableRow, cell_value, decimal_mark, delimiter_of, split_rows
from micro_rt.readers.inputs.table_columns import feature_columns

_SUMMARY = re.compile(r"(?:grand |sub)?total:?|sum:?|mean:?|average:?", re.IGNORECASE)
_LISTED = 6


@dataclass(frozen=True)
class Table:
    """The rows of data under a header, which may be empty. ``notes`` say what else the file held."""

    header: list[str]
    rows: list[TableRow]
    delimiter: str = ","
    notes: tuple[str, ...] = ()

    def read(self, tensor: Tensor, options: InputOptions) -> Source:
        """The numbers as (rows, columns), or flat if they are one vector wrapped over lines."""
        rows, notes = self.rows, list(self.notes)
        width, total = max(len(row.cells) for row in rows), sum(len(row.cells) for row in rows)
        wrapped = all(len(row.cells) == width for row in rows[:-1]) and len(rows[-1].cells) < width
        wrapped &= tensor.size in (total, 3 * total) and not options.columns  # a pixel may be one number
        columns = list(range(width)) if wrapped else options.chosen_columns(width)
        if columns is None:
            columns, doubts = feature_columns(self.header, rows, tensor, is_series=bool(options.hop))
            notes += doubts
        cells = [cell for row in rows for cell in _numbers(row, columns[: len(row.cells)] if wrapped else columns)]
        distinct = dict.fromkeys(cells)
        mark = decimal_mark(distinct, self.delimiter, options.values)
        numbers = {cell: cell_value(cell, mark) for cell in distinct}
        values = number_array([numbers[cell] for cell in cells])
        if left_out := [each + 1 for each in sorted(set(range(width)) - set(columns))]:
            notes.append(f"column{'s' * (len(left_out) > 1)} {listed(left_out, _LISTED)} left out")
        notes += ["decimal commas"] * (mark == "," and values.dtype.kind == "f")

        def locate(index: int) -> str:
            row, column = divmod(index, len(columns))
            return f"row {rows[row].line}, column {columns[column] + 1}"

        return Source(SourceKind.TABLE, values if wrapped else values.reshape(len(rows), -1), tuple(notes), locate)


def read_table(text: str, tensor: Tensor, options: InputOptions) -> Source:
    lines = text.split("\n")
    delimiter = delimiter_of(lines)
    header, rows, notes = _body(split_rows(lines, delimiter))
    if delimiter == "," and _is_one_column(header, rows, lines, tensor, options):
        delimiter = ";"
        header, rows, notes = _body(split_rows(lines, delimiter))
    if not header and _has_series_header(rows, tensor, options):
        notes, rows = [*notes, f"row {rows[0].line} skipped as pandas' header"], rows[1:]
    elif not header and len(rows) > 1 and rows[0].cells == list(map(str, range(len(rows[0].cells)))):
        notes.append(f"row {rows[0].line} looks like pandas' header and was read as data, so remove it if it is one")
    return Table(header, rows, delimiter, tuple(notes)).read(tensor, options)


def _body(rows: list[TableRow]) -> tuple[list[str], list[TableRow], list[str]]:
    """The header's cells, the rows of data, and a note on the rest. A row with a typing error stays data."""
    counts = Counter(sum(row.numeric) for row in rows if any(row.numeric))
    if not counts:
        raise InputError("it holds no numbers" + (f"; it starts with {excerpt(rows[0].cells[0])}" if rows else ""))
    usual = max(counts, key=lambda count: count * counts[count])
    start = next(index for index, row in enumerate(rows) if 2 * sum(row.numeric) >= usual or all(row.numeric))
    start = _below_header(rows) or start
    start += _is_numeric_header(rows[start:])
    end = len(rows)
    while end > start + 1 and _is_footer(rows[end - 1], rows[start]):
        end -= 1
    header = rows[start - 1].cells if start else []
    if start > 1 and not any(rows[start - 2].numeric) and len(rows[start - 2].cells) == len(rows[start].cells) > 2:
        header = rows[start - 2].cells  # the row below it has units
    body = [row for row in rows[start:end] if row.cells != header]
    kept = {row.line for row in body}
    skipped = [row.line for row in rows if row.line not in kept]
    notes = []
    if skipped:
        notes.append(f"row{'s' * (len(skipped) > 1)} {listed(skipped, _LISTED)} skipped as title, header or footer")
    if not body:
        raise InputError("it holds a header and no data")
    return header, body, notes


def _below_header(rows: list[TableRow]) -> int | None:
    """The row after a header, even if a title above that holds numbers, as "Run,7" does."""
    usual = Counter(row.numeric for row in reversed(rows) if any(row.numeric)).most_common(1)[0][0]
    first = next(index for index, row in enumerate(rows) if row.numeric == usual)
    return first if first and rows[first - 1].numeric == (False,) * len(usual) else None


def _is_footer(row: TableRow, data: TableRow) -> bool:
    """Text as wide as the data is a row of bad cells, unless it is a sentence."""
    remark = not any(row.numeric) and (len(row.cells) != len(data.cells) or " " in row.cells[0])
    return remark or bool(_SUMMARY.fullmatch(row.cells[0]))


def _is_numeric_header(rows: list[TableRow]) -> bool:
    """Whether the first row is pandas' header 0, 1, 2: beside an index or a name, or above real numbers."""
    if len(rows) < 2 or len(rows[0].cells) < 2:
        return False
    numbers, below = (list(compress(row.cells, row.numeric)) for row in rows[:2])
    if not numbers or numbers != list(map(str, range(len(numbers)))):
        return False
    has_names = len(rows[0].cells) == len(rows[1].cells) and len(below) > len(numbers)
    return not rows[0].cells[0] or has_names or 2 * sum(not INTEGER.fullmatch(cell) for cell in below) > len(below) > 1


def _has_series_header(rows: list[TableRow], tensor: Tensor, options: InputOptions) -> bool:
    """Whether a lone 0 above one column of real numbers is pandas' header, which would write the value as 0.0."""
    first, *below = (row.cells for row in rows)
    if first != ["0"] or not below or any(len(cells) > 1 or INTEGER.fullmatch(cells[0]) for cells in below):
        return False
    as_data, as_header = (options.hop or vectors_held((len(each),), tensor.shape) for each in (rows, below))
    if as_data and as_header and not any(re.search("[.,]0$", cells[0]) for cells in below):
        raise InputError(f"the 0 in row {rows[0].line} may be pandas' header or a value. Remove it, or write 0.0")
    return bool(as_header)


def _is_one_column(
    header: list[str], rows: list[TableRow], lines: list[str], tensor: Tensor, options: InputOptions
) -> bool:
    """Whether lines such as ``0,25`` are one number each, with a decimal comma."""
    single = all(
        re.fullmatch(r"[-+]?[0-9]+(?:,[0-9]+(?:[eE][-+]?[0-9]+)?)?", lines[row.line - 1].strip()) for row in rows
    )
    if not single or options.columns or len(header) > 1 or all(len(row.cells) == 1 for row in rows):
        return False
    if header or options.values == "real" or any(len(row.cells) == 1 for row in rows[:-1]):
        return not vectors_held((len(rows), 2), tensor.shape, wraps=True) or len(rows) == tensor.size
    if tensor.size == len(rows) == 1 and options.values is None:
        raise InputError(
            "its comma may be a decimal comma or separate two vectors. Give --values real or --values codes"
        )
    counts_up = all(float(above.cells[0][:40]) < float(below.cells[0][:40]) for above, below in pairwise(rows))
    return len(rows) == tensor.size > 2 and not counts_up


def _numbers(row: TableRow, columns: list[int]) -> list[str]:
    for column in columns:
        if column >= len(row.cells) or not row.numeric[column]:
            cell = row.cells[column] if column < len(row.cells) else ""
            raise InputError(
                f"row {row.line}, column {column + 1} is " + (f"{excerpt(cell)}, not a number" if cell else "empty")
            )
    return [row.cells[column] for column in columns]
