"""Split delimited text into cells, and read numbers as spreadsheets in any locale write them."""

import csv
import re
from collections import deque
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import chain

from micro_rt.errors import InputError
from micro_rt.files.numbers import BOOLEANS, HEX, HEX_FLOAT, NON_FINITE, decimal, number_value
from micro_rt.files.text import excerpt
from micro_rt.readers.inputs.sources import decoding
from micro_rt.readers.inputs.table_rows import Rows, TableRow

_THOUSANDS = r"[1-9][0-9]{0,2}(?:(?:,[0-9]{3}){1,5}(?:\.[0-9]{1,80})?|(?:\.[0-9]{3}){1,5}(?:,[0-9]{1,80})?)"
_NUMBER = re.compile(rf"[-+]?(?:{decimal('[.,]')}|{_THOUSANDS}|{HEX}|{HEX_FLOAT}|{NON_FINITE})")
_GROUPED = re.compile(r"[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}")
_SPACED = re.compile(r"[-+]?[1-9][0-9]{0,2}(?:[ '\u2019\u00a0\u202f][0-9]{3})+(?:[.,][0-9]+)?")
_PLAIN_CELL = rf"[-+]?{decimal('[.,]')}"
_NO_PLAIN_CELL = re.compile(rf"\n(?!{_PLAIN_CELL}\n|\Z)")
_COMMENT = re.compile(r'\s*(?:#(?![A-Z/]{3})|//|```|"?sep=)')
_BRACKETS = str.maketrans("[]{}", "    ")


def delimiter_of(lines: Iterator[str]) -> str:
    """The first of tab, semicolon, bar, comma and space that separates numbers in the last lines that have any."""
    stated = re.fullmatch(r'"?sep=([^\w"\r\n])"?\s*', first := next(lines))
    if stated:
        return stated[1]
    last = deque(chain([first], lines), 50)
    sample = [line[:2000].strip() for line in last if re.search("[0-9]", line) and not _COMMENT.match(line)]

    def share(delimiter: str) -> float:
        """At spaces, a heading such as ``axis 1`` is half numbers too, so half counts only if it holds throughout."""
        rows = split_rows(sample, delimiter)
        excess = [2 * sum(row.numeric) - len(row.cells) if len(row.cells) > 1 else -1 for row in rows]
        least = delimiter == " " and any(excess)
        return sum(each >= least for each in excess) / max(len(rows), 1)

    shares = {delimiter: share(delimiter) for delimiter in "\t;|, "}
    if shares[","] and not any(re.search(r",\s|\s,|,\S*,", line) for line in sample):
        shares[","] *= not shares[" "] or not all(all(row.numeric) for row in split_rows(sample, " "))
    best = max(shares, key=shares.__getitem__)
    return best if shares[best] else next((mark for mark in "\t;|" if any(mark in line for line in sample)), ",")


def split_rows(lines: Iterable[str], delimiter: str) -> Rows:
    """Every row that is neither empty nor a comment."""
    lines = ("" if _COMMENT.match(line) else line.translate(_BRACKETS) for line in lines)
    if delimiter == " ":
        lines = (line.replace("\t", " ").strip() for line in lines)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    rows = (_row(reader.line_num, cells) for cells in reader)
    with decoding("a table"):
        return Rows.of(row for row in rows if row.cells)


def _row(line: int, cells: list[str]) -> TableRow:
    if not _NO_PLAIN_CELL.search("\n".join(["", *cells, ""])):
        return TableRow(line, cells, (True,) * len(cells))
    pairs = list(map(_plain, cells))
    while pairs and not pairs[-1][0]:
        pairs.pop()
    return TableRow(line, [text for text, _ in pairs], tuple(is_number for _, is_number in pairs))


@lru_cache(maxsize=2**14)
def _plain(cell: str) -> tuple[str, bool]:
    """A cell in its plainest spelling, and whether it is a number."""
    cell = cell.strip().strip("\u200b\ufeff\x1a")
    text = cell.lower().removeprefix("=").strip("\"'").replace("\u2212", "-").replace("\u2013", "-")
    text = BOOLEANS.get(text, text)
    if _SPACED.fullmatch(text):
        text = re.sub("[^-+.,0-9]", "", text)
    return (text, True) if _NUMBER.fullmatch(text) else (cell, False)


def decimal_mark(cells: Iterable[str], delimiter: str, values: str | None) -> str:
    """Point or comma. A cell such as ``1,234`` proves nothing, so the other cells or ``--values`` must tell."""
    proofs: dict[str, str] = {}
    ambiguous: dict[str, str] = {}
    whole = False
    for cell in cells:
        marks = re.findall("[.,]", cell)
        if _GROUPED.fullmatch(cell):
            ambiguous.setdefault(marks[0], cell)
        elif marks:
            proofs.setdefault(marks[-1] if marks.count(marks[-1]) == 1 else _other(marks[-1]), cell)
        whole |= not marks
    if len(proofs) > 1:
        raise InputError(
            f"it has both decimal points and decimal commas: {' and '.join(map(excerpt, proofs.values()))}"
        )
    if proofs:
        return next(iter(proofs))
    mark = "," if "," in ambiguous else "."
    if mark not in ambiguous or (mark == "." and not (delimiter == ";" and whole)) or values == "real":
        return mark
    if values == "codes":
        return _other(mark)
    raise InputError(
        f"the {excerpt(mark)} in {excerpt(ambiguous[mark])} may mark decimals or thousands."
        " Give --values real for decimals or --values codes for thousands"
    )


def _other(mark: str) -> str:
    return "." if mark == "," else ","


def cell_value(cell: str, mark: str) -> int | float:
    """The number in a numeric cell: an int if it is written as one."""
    return number_value(cell.replace(_other(mark), "").replace(mark, "."))
