"""The true classes of a test set: numbers, one-hot rows or names, in an array, a list or a table's column."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path, PurePosixPath
from typing import IO

import numpy as np

from micro_kernels.primitives.arrays import Array, Ints
from micro_rt.errors import InputError
from micro_rt.files.numbers import REAL
from micro_rt.files.pieces import pieces
from micro_rt.files.reading import chunks_of, head_of, open_file, read_file, rewound
from micro_rt.files.signatures import FileType
from micro_rt.files.text import counted, decode_lines, decode_text, excerpt, listed
from micro_rt.readers.inputs.formats import is_text, require_readable
from micro_rt.readers.inputs.json_files import parse_json, records_of
from micro_rt.readers.inputs.numpy_files import load_npy, npz_entries
from micro_rt.readers.inputs.sources import decoding, errors_prefixed
from micro_rt.readers.inputs.table_cells import delimiter_of, split_rows
from micro_rt.readers.inputs.table_columns import INDEX, LABEL, counts_up
from micro_rt.readers.inputs.table_rows import Rows, TableRow

_LISTED = 12


def read_labels(
    argument: str, count: int, classes: int, names: Sequence[str] = (), files: Sequence[Path] = ()
) -> tuple[Ints, str]:
    """The class of each of ``count`` vectors, and how ``FILE`` or ``FILE:KEY`` was read.

    ``names`` are those of the classes, and ``files`` those that the vectors came from.
    """
    file, colon, key = argument.rpartition(":")
    if Path(argument).exists() or not (colon and Path(file).is_file()):
        file, key = argument, ""
    data = open_file(file)
    with errors_prefixed(f"{file}, for the labels"):
        require_readable(head_of(data), Path(file).suffix.lower())
        values, origin = _values(data, Path(file).suffix.lower(), key, count, names, files)
        values = values.reshape([axis for at, axis in enumerate(values.shape) if axis != 1 or (not at and count == 1)])
        if values.ndim > 2 or len(values := np.atleast_1d(values)) != count:
            found = counted(len(values), "label") if values.ndim == 1 else f"the shape {values.shape}"
            hint = ". If it names the classes, give it as --classes" * (values.shape == (classes,))
            raise InputError(f"it has {found}, and the inputs are {counted(count, 'vector')}{hint}")
        labels = _from_one_hot(values, classes) if values.ndim == 2 else _numbered(values, classes, names)
    kind = "one-hot label" if values.ndim == 2 else "label"
    return labels, f"{counted(count, kind)} from {file}{origin}"


def read_class_names(argument: str, classes: int) -> list[str]:
    """Names between commas, or a file with one on each line."""
    text = decode_text(read_file(argument)) if "," not in argument else argument
    lines = [line for line in text.split("\n") if line.strip()]
    names = [name.strip().strip('"') for name in (lines[0].split(",") if len(lines) == 1 else lines)]
    if len(names) != classes or len(set(names)) != classes:
        raise InputError(
            f"--classes needs {classes} different names, in the output's order, not {listed(names, _LISTED)}"
        )
    return names


def _values(
    data: IO[bytes], suffix: str, key: str, count: int, names: Sequence[str], files: Sequence[Path]
) -> tuple[Array, str]:
    """The labels as numbers or strings, and what the note adds to the file's name."""
    if FileType.NPY.matches(head := head_of(data)):
        return load_npy(data), ""
    if FileType.ZIP.matches(head):
        entries = npz_entries(data)
        key = _chosen(list(entries), key)
        return entries[key](), f":{key}"
    if suffix in (".bin", ".raw") and not is_text(head):
        if len(raw := rewound(data).read()) != count:
            raise InputError(f"it has {len(raw):,} raw bytes, and not one for each of {counted(count, 'vector')}")
        return np.frombuffer(raw, np.uint8), ", a raw byte each"
    if suffix not in (".json", ".jsonl"):
        delimiter = delimiter_of(decode_lines(chunks_of(data)))
        return _from_table(split_rows(decode_lines(chunks_of(data)), delimiter), key, count, names, files)
    document, origin = parse_json(decode_text(rewound(data).read())), ""
    if records := records_of(document):
        document = {name: [record.get(name) for record in records] for name in records[0]}
    if isinstance(document, dict):
        key = _chosen(list(document), key)
        document, origin = document[key], f":{key}"
    with decoding("a list of labels"):
        return np.array(document), origin


def _is_label(name: str) -> bool:
    return bool(LABEL.fullmatch(name))


def _chosen(keys: list[str], key: str) -> str:
    """The one that the user names, or the only one, or the only one that is called a label."""
    likely = [key] if key else keys if len(keys) == 1 else [*filter(_is_label, keys)] or ["y"]
    if len(likely) != 1 or likely[0] not in keys:
        raise InputError(f"it holds {listed([*map(excerpt, keys)], _LISTED)}. Choose the labels with FILE:KEY")
    return likely[0]


def _from_table(rows: Rows, key: str, count: int, names: Sequence[str], files: Sequence[Path]) -> tuple[Array, str]:
    header, rows = _below_header(rows, key, count, names)
    is_wrapped = len(rows) == 1 or (bool(rows) and len(rows[-1].cells) < len(rows[0].cells))
    if len(rows) != count == rows.cell_count and not key and is_wrapped:
        return np.array([cell for row in rows for cell in row.cells]), ""  # one line, or a list that wraps
    width = rows.width
    columns = _label_columns(header if len(header) == width else [], rows, key, width)
    grid = np.stack([np.array(list(rows.column(at)), str) for at in columns], axis=1)
    origin = f", column {columns[0] + 1}" * (len(columns) == 1 < width)
    for at in sorted(set(range(width)) - set(columns)) if len(files) == count else ():
        if not any(mask[at : at + 1] == (True,) for mask in rows.masks) and (order := _rows_of(files, rows.column(at))):
            return grid[order], f"{origin}, paired with the inputs by the file names in column {at + 1}"
    return grid, origin + ", in the order of its rows" * (width > 1)


def _rows_of(files: Sequence[Path], cells: Iterable[str]) -> list[int]:
    """The row of each file, if the column names files. A folder's name counts where the files' own repeat."""
    paths = [PurePosixPath(cell.replace("\\", "/")) for cell in cells]
    if not {file.stem for file in files} & {path.stem for path in paths}:
        return []
    repeats = any(len({each.stem for each in side}) < len(side) for side in (files, paths))
    rows = {(path.parent.name * repeats, path.stem): row for row, path in enumerate(paths)}
    for file in files:
        if (file.parent.name * repeats, file.stem) not in rows:
            raise InputError(f"it lists files, and has no row for {file}")
    return [rows[file.parent.name * repeats, file.stem] for file in files]


def _below_header(rows: Rows, key: str, count: int, names: Sequence[str]) -> tuple[list[str], Rows]:
    """The header, if there is one, and the rows of labels without titles and footers."""
    numeric = sum(rows.masks[mask] for mask in filter(any, rows.masks))
    if 2 * numeric >= len(rows) > 0 or numeric >= count:
        rows = rows.part(0, len(rows) - next(at for at, row in enumerate(reversed(rows)) if any(row.numeric)))
    for at, row in enumerate(rows.part(0, max(1, len(rows) - count))):
        is_named = any(_is_label(cell) or (cell == key and not key.isdecimal()) for cell in {*row.cells} - {"", *names})
        if is_named or (not row.cells[0] and len(rows) - at == count + 1):
            return row.cells, rows.part(at + 1)
    above, below = rows.part(0, -count), rows.part(-count)
    if above and _is_header(above[-1], below, names):
        return above[-1].cells, below
    return [], rows


def _is_header(row: TableRow, below: Rows, names: Sequence[str]) -> bool:
    """Whether a row that is one too many cannot be a label. A lone 0 can, though pandas heads a series with it."""
    if names and row.cells[-1] not in names and not row.numeric[-1]:
        return True
    is_numbering = len(row.cells) > 2 and row.cells == list(map(str, range(len(row.cells))))
    return is_numbering or (not any(row.numeric) and all(map(any, below.masks)))


def _label_columns(header: list[str], rows: Rows, key: str, width: int) -> list[int]:
    """One column, or those of one-hot rows."""
    if key.isdecimal() and key not in header and 1 <= int(key[:9]) <= width:
        return [int(key) - 1]
    if key or any(map(_is_label, header)) or ("y" in header and "x" not in header):
        if not header:
            raise InputError(f"it has no column {excerpt(key)}; give a heading, or a number from 1 to {width}")
        return [header.index(_chosen(header, key))]
    is_indexed = width > 1 and (INDEX.fullmatch(header[0]) if header else len(rows) > 2 and counts_up(rows))
    columns = list(range(bool(is_indexed), width))
    numeric = [at for at in columns if all(mask[at : at + 1] == (True,) for mask in rows.masks)]
    return numeric if len(columns) > 1 and numeric else columns


def _as_numbers(values: Array) -> Array:
    """NaN stands for what is no number."""
    if values.dtype.kind in "biuf":
        return values.astype(np.float64)
    distinct, places = np.unique(values.astype(str), return_inverse=True)
    texts = (text.lower().replace(",", ".") for text in distinct)
    numbers = np.array([float(text) if re.fullmatch(REAL, text) else np.nan for text in texts])
    return np.asarray(numbers[places].reshape(values.shape))


def _from_one_hot(values: Array, classes: int) -> Ints:
    choose = "To take one column of a table, give FILE:COLUMN"
    if values.shape[1] != classes:
        raise InputError(
            f"its rows have {values.shape[1]} values, so they are not one-hot for {classes} classes. {choose}"
        )
    numbers = _as_numbers(values)
    bad = ((numbers == 1).sum(axis=1) != 1) | ((numbers == 0).sum(axis=1) != classes - 1)
    if bad.any():
        vector = int(bad.argmax())
        raise InputError(
            f"that of vector {vector} is not one-hot: {listed(values[vector].tolist(), _LISTED)}. {choose}"
        )
    return np.asarray(numbers.argmax(axis=1), np.int64)


def _numbered(values: Array, classes: int, names: Sequence[str]) -> Ints:
    """A label is a class's name if it can be, or else its position. Names such as 1, 2, 3 leave no room for that."""
    numbers, named = _as_numbers(values), _as_numbers(np.array(names, str))
    known = named if len(names) and not np.isnan(named).any() else np.arange(classes)
    labels = np.full(len(values), -1, np.int64)
    for position, number in enumerate(known):
        labels[numbers == number] = position
    for some, own in zip(pieces(values), pieces(labels), strict=True) if names else ():
        texts = some.astype(str)
        for position, name in enumerate(names):
            own[texts == name] = position
    if (labels >= 0).all():
        return labels
    vector, texts = int(labels.argmin()), values.astype(str)
    found = f"that of vector {vector} is {excerpt(str(texts[vector]))}"
    if names:
        raise InputError(f"{found}, which is not among --classes")
    if np.isnan(numbers).all():
        example = listed(sorted({*texts.tolist()}), _LISTED).replace(", ", ",")
        raise InputError(f"{found}. Give --classes with the names in the output's order, which is often {example}")
    raise InputError(
        f"{found}, and the classes are 0 to {classes - 1}. If yours are numbered otherwise, list them in --classes"
    )
