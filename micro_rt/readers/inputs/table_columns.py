"""Which columns of a table are features. An index or a label never becomes one without a word."""

import re

from micro_rt.errors import InputError
from micro_rt.files.numbers import INTEGER
from micro_rt.files.text import excerpt
from micro_rt.model.graph import Tensor
from micro_rt.readers.inputs.shapes import vectors_held
from micro_rt.readers.inputs.table_rows import Rows

INDEX = re.compile(r"|#|unnamed: ?[0-9.]+|level_[0-9]|(?:(?:sample|row)[ _]?)?(?:index|idx|id)|row|no\.?", re.I)
LABEL = re.compile(
    r"(?:(?:true|test|train|val|class)[ _]?)?(?:labels?|class(?:es)?|targets?|category|outcome|species)"
    r"(?:[ _]?(?:id|index|idx|name|test|train|val))?|y_(?:true|test|train|val)|(?:test|train|val)_y|ground[ _]?truth",
    re.I,
)
_TIME = re.compile(r"time(?:[ _]?stamp)?(?:[ _]?\(?[mun]?s(?:ec)?\)?)?", re.I)
_UNNAMED = "?"
"""The heading of a last column that the header does not reach."""
_DOUBTFUL = re.compile(r"\?|(?:index|idx|id|row|no|labels?|class(?:es)?|target|category|time(?:stamp)?)[ _(].*", re.I)
"""Headings such as ``target_speed``, which a feature may have too."""
_COUNTING_ROWS = 8
"""Among whole numbers, fewer rows may count up by chance."""


def feature_columns(header: list[str], rows: Rows, tensor: Tensor, is_series: bool) -> tuple[list[int], list[str]]:
    """The columns of numbers that are no index, time or label, and a note on each that may be one after all.

    A table that ``is_series`` is yet to be cut into frames, so its number of rows says nothing.
    """
    width = rows.width
    if len(header) == width - 1 > 0 and counts_up(rows):  # as R writes row names
        header = ["", *header]
    names = [*header, _UNNAMED][:width] if len(header) >= max(width - 1, min(width, 3)) else []
    numeric = sorted({at for mask in rows.masks for at, is_number in enumerate(mask) if is_number})
    features = [at for at in numeric if not (names and _is_no_feature(names, at, rows))]
    certain = [at for at in features if not (names and _DOUBTFUL.fullmatch(names[at]))]

    def fits(columns: list[int]) -> bool:
        if is_series:
            return bool(columns) and tensor.size % len(columns) == 0
        return vectors_held((len(rows), len(columns)), tensor.shape, wraps=True) > 0

    for choice in [features] if len(features) == tensor.size else [certain, features]:
        if fits(choice):
            return choice, _doubts(names, rows, choice)
    if features != numeric and (fits(numeric) or not features):
        at = next(at for at in numeric if at not in features)
        raise InputError(
            f"column {at + 1} {_heading(names[at])}, so it is taken for an index, a time or a label. The other"
            f" {len(features)} do not fit an input of {tensor.size:,} values. If it is a feature, choose the columns"
            " with --columns"
        )
    return features if numeric and (len(rows) > 1 or features != numeric) else list(range(width)), []


def _heading(name: str) -> str:
    return "has no heading" if name in ("", _UNNAMED) else f"is headed {excerpt(name)}"


def counts_up(rows: Rows) -> bool:
    """Whether the first column numbers the rows, from 0 or from 1."""
    return any(all(cell == str(at) for at, cell in enumerate(rows.column(0), first)) for first in (0, 1))


def _is_no_feature(names: list[str], at: int, rows: Rows) -> bool:
    """A last column ``y`` of whole numbers is a label, unless it is the partner of a column ``x``."""
    if names[at].lower() == "y":
        return 0 < at == len(names) - 1 and "x" not in map(str.lower, names) and bool(_whole_columns(rows, [at]))
    return any(pattern.fullmatch(names[at]) for pattern in (INDEX, LABEL, _TIME))


def _whole_columns(rows: Rows, columns: list[int]) -> list[int]:
    """Those of the columns that hold only whole numbers."""
    for block in rows.blocks:
        cells, width = block.text.split("\n"), len(block.numeric)
        if others := {cell for cell in set(cells) if not INTEGER.fullmatch(cell)}:
            columns = [at for at in columns if at >= width or others.isdisjoint(cells[at::width])]
        if not columns:
            break
    return columns


def _doubts(names: list[str], rows: Rows, columns: list[int]) -> list[str]:
    """Without a telling header, an index or a label shows only in its values."""
    if len(columns) < 2:
        return []
    whole = _whole_columns(rows, columns)
    alone = whole if len(whole) == 1 and whole[0] in (columns[0], columns[-1]) and len(rows) > 1 else []
    if not names and columns[0] == 0 and counts_up(rows) and len(rows) >= (3 if alone else _COUNTING_ROWS):
        raise InputError(
            "column 1 counts the rows, like an index, and the table fits the input only with it."
            " If it is a feature, give --columns 1-"
        )
    reasons = dict.fromkeys(alone, "alone holds whole numbers")
    reasons |= {at: _heading(names[at]) for at in columns if names and _DOUBTFUL.fullmatch(names[at])}
    return [
        f"column {at + 1} {reason}, as an index or a label may, and was read as a feature"
        for at, reason in reasons.items()
    ]
