"""JSON and JSON Lines: nested lists, objects of them, and the tables that pandas writes."""

import json
from functools import partial
from typing import Any

import numpy as np

from micro_rt.errors import InputError
from micro_rt.files.numbers import number_array
from micro_rt.files.text import excerpt, listed
from micro_rt.model.graph import Tensor
from micro_rt.readers.inputs.options import InputOptions
from micro_rt.readers.inputs.sources import Member, Source, SourceKind, decoding
from micro_rt.readers.inputs.table_rows import Rows, TableRow
from micro_rt.readers.inputs.tables import Table

_LISTED = 6


def json_members(text: str, file: str) -> list[Member]:
    """A member for each key. Records of single values are also a table, which is the member without a key."""
    document, tables = parse_json(text), []
    if records := records_of(document):
        document = {key: [record.get(key) for record in records] for key in records[0]}
        if not any(isinstance(value, list | dict) for value in records[0].values()):
            tables = [Member(file, None, _table(records).read)]
    if not isinstance(document, dict):
        return [Member(file, None, partial(_nested_lists, document))]
    if not document:
        raise InputError("it holds no arrays")
    lists = {key: value for key, value in document.items() if isinstance(value, list) and key != "shape"}
    return [Member(file, key, partial(_nested_lists, value)) for key, value in (lists or document).items()] + tables


def parse_json(text: str) -> Any:
    """Each line of JSON Lines is an item of a list."""
    with decoding("JSON"):
        try:
            return json.loads(text)
        except json.JSONDecodeError as error:
            if error.msg != "Extra data" or error.lineno == 1:
                raise
            return [json.loads(line) for line in text.split("\n") if line.strip()]


def records_of(document: Any) -> list[dict[str, Any]]:
    """The rows, if this is a list of objects or another ``orient`` of pandas' ``to_json``. An index is left out."""
    match document:
        case {"schema": {"fields": list()}, "data": list(rows)}:
            return records_of(rows)
        case {"columns": list(names), "data": list(rows)} if all(_is_row(row, len(names)) for row in rows):
            return [dict(zip(map(str, names), row, strict=True)) for row in rows]
        case list() if all(isinstance(row, dict) for row in document):
            return document
        case dict() if document and all(isinstance(each, dict) and each for each in document.values()):
            inner = dict.fromkeys(key for each in document.values() for key in each)
            by_row, by_column = (all(key.isdecimal() for key in keys) for keys in (document, inner))
            if by_row == by_column:
                raise InputError('its outer keys may name rows or columns; save the table with orient="records"')
            rows = [{name: column.get(key) for name, column in document.items()} for key in inner]
            return list(document.values()) if by_row else rows
        case dict() if len(document) > 1 and not any(isinstance(each, list | dict) for each in document.values()):
            return [document]
    return []


def _is_row(row: object, width: int) -> bool:
    return isinstance(row, list) and len(row) == width


def _is_number(value: object) -> bool:
    return isinstance(value, float) or (isinstance(value, int) and abs(value) < 2**64)


def _table(records: list[dict[str, Any]]) -> Table:
    header = list(dict.fromkeys(key for record in records for key in record))
    rows = []
    for number, record in enumerate(records, 1):
        values = [record.get(key) for key in header]
        cells = [json.dumps(int(value) if isinstance(value, bool) else value).lower() for value in values]
        rows.append(TableRow(number, cells, tuple(map(_is_number, values))))
    return Table(header, Rows.of(rows), notes=(f"keys in the order {listed([*map(excerpt, header)], _LISTED)}",))


def _nested_lists(lists: object, _tensor: Tensor, _options: InputOptions) -> Source:
    with decoding("nested lists"):
        cells = np.array(lists, object)
        flat = cells.ravel().tolist()
    for index, cell in enumerate(flat):
        if isinstance(cell, list):
            raise InputError("its lists are not all of one length")
        if not _is_number(cell):
            raise InputError(
                f"{Source(SourceKind.TEXT, cells).place(index)} is {excerpt(json.dumps(cell))}, not a number"
            )
    return Source(SourceKind.TEXT, number_array(flat).reshape(cells.shape))
