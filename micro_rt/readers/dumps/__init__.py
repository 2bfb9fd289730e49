"""Read a tensor from what an engineer already has: a serial log, debugger output, a hex dump or a binary file.

Each format's reader turns lines into records, with every reading that the digits allow. ``choice`` then keeps the
record and reading that fit the request, and refuses when none does or when several disagree.
"""

import math
import os
import re
from pathlib import PurePath

import numpy as np
from numpy.typing import DTypeLike

from micro_kernels.primitives.arrays import Array
from micro_rt.errors import InputError
from micro_rt.files.c_source import decode_source
from micro_rt.files.reading import read_file
from micro_rt.files.signatures import FileType, refusal
from micro_rt.files.text import decode_text, excerpt
from micro_rt.readers.dumps.choice import choose
from micro_rt.readers.dumps.expressions import expression_records
from micro_rt.readers.dumps.firmware_files import c_array_records, hex_file_records
from micro_rt.readers.dumps.logs import log_records
from micro_rt.readers.dumps.memory import memory_records
from micro_rt.readers.dumps.records import NOTATIONS, LabelRole, Reading, Record, Request, role_of
from micro_rt.readers.dumps.terminal import printed_lines
from micro_rt.readers.dumps.values import Dump

__all__ = ["NOTATIONS", "Dump", "parse_dump", "read_dump"]

_BINARY_SUFFIXES = (".bin", ".raw")
_ADVICE = {
    FileType.NPY: ", not a dump; save its bytes with array.tofile()",
    FileType.GIT_LFS: ", not a dump; fetch the file with 'git lfs pull'",
}
_NOT_TEXT = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1a\x1c-\x1f\x7f\u0800-\u1fff\u2800-\uffff]")
_PROMPT = re.compile(r"^\s*(?:\(gdb\) |J-Link>).*")
_LIST = re.compile(r"[\w :=\[{]{0,20}?[-\d\s.,\]}]++")
_PHRASE = re.compile(r"[\t -~]{16}")


def read_dump(
    path: str | os.PathLike[str],
    dtype: DTypeLike = "int8",
    count: int | None = None,
    scale: float | None = None,
    zero_point: int | None = None,
    *,
    label: str | None = None,
    occurrence: int | None = None,
    offset: int | None = None,
    notation: str | None = None,
) -> Array:
    """The tensor in the dump at ``path`` (``-`` is standard input), as a 1-D array of ``dtype``.

    ``count`` is the number of elements expected. ``scale`` and ``zero_point`` turn dequantized values back into codes.
    A dump that is cut short, too long or ambiguous raises InputError, which names the option to give:

    - ``label``: text in front of the values or above them, where a log holds several tensors;
    - ``occurrence``: which of several inferences, from 0, or -1 for the last;
    - ``offset``: the position of the first element in a longer dump;
    - ``notation``: "decimal", "hex", "octal", "binary", "real", "bytes", "words" or "raw".
    """
    dump = parse_dump(
        read_file(path), dtype, count, scale, zero_point,
        label=label, occurrence=occurrence, offset=offset, notation=notation, name=str(path),
    )  # fmt: skip
    if dump.values.dtype.kind != "f" and dump.low is not None and dump.high is not None:
        for index in np.flatnonzero(dump.low < dump.high)[:1]:
            raise InputError(
                f"{path}: too few decimals to recover the codes: element {index} is any of"
                f" {dump.low[index]:.0f} to {dump.high[index]:.0f}. Print more decimals, or read it as float32"
            )
    return dump.values


def parse_dump(
    data: bytes,
    dtype: DTypeLike = "int8",
    count: int | None = None,
    scale: float | None = None,
    zero_point: int | None = None,
    *,
    label: str | None = None,
    occurrence: int | None = None,
    offset: int | None = None,
    notation: str | None = None,
    name: str = "the dump",
) -> Dump:
    """As ``read_dump``, from bytes, keeping the form and the printed precision. ``name`` is the file's name."""
    request = Request(_element_type(dtype), count, scale, zero_point or 0, label, occurrence, offset, notation)
    _check(request)
    try:
        if notation == "raw" or _is_raw(data, name, request):
            return choose([Record("binary file", 0, [Reading("raw", data)])], request)
        return choose(_text_records(data, request), request)
    except InputError as error:
        raw = count is not None and len(data) == count * request.dtype.itemsize and "--notation raw" not in str(error)
        hint = f". As raw bytes the file has exactly {count} values; if it is binary, use --notation raw" if raw else ""
        raise InputError(f"{name}: {error}{hint}") from None


def _element_type(dtype: DTypeLike) -> np.dtype[np.generic]:
    try:
        element = np.dtype(dtype)
    except (TypeError, ValueError):
        raise InputError(f"{excerpt(str(dtype))} is not a type; use one such as int8, int16 or float32") from None
    if element.kind not in "biuf" or element.itemsize > 8:
        raise InputError(f"a dump cannot be read as {element}; use an integer or floating-point type")
    return element.newbyteorder("=")


def _check(request: Request) -> None:
    if request.notation not in (None, *NOTATIONS):
        raise InputError(f"--notation must be one of {', '.join(NOTATIONS)}, not {request.notation!r}")
    if request.count is not None and request.count < 1:
        raise InputError(f"the count must be at least 1, not {request.count}")
    if request.offset is not None and request.offset < 0:
        raise InputError(f"--offset must not be negative, but is {request.offset}")
    if request.scale is not None and not (math.isfinite(request.scale) and request.scale > 0):
        raise InputError(f"the scale must be positive, not {request.scale}")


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
        return not (phrases and "\n" in text)
    return binary and not phrases and not re.fullmatch(r"[-\w\s.,:]+\n", text.replace("\0", ""), re.ASCII)


def _text_records(data: bytes, request: Request) -> list[Record]:
    lines = printed_lines(data)
    if records := hex_file_records(lines):
        return records
    records = expression_records(lines, request) + memory_records(lines, request)
    if arrays := c_array_records(printed_lines(data, decode_source), request):
        return records + arrays
    from_logs = log_records([_PROMPT.sub("", line) for line in lines], request)
    if any(_can_be_the_tensor(record, request) for record in records):
        # Beside a tool's own output, numbers without an input or output label are commands and their addresses.
        from_logs = [record for record in from_logs if role_of(record.label) in (LabelRole.INPUT, LabelRole.OUTPUT)]
        from_logs = [record for record in from_logs if re.search("[:=]", record.label)]
    return records + from_logs


def _can_be_the_tensor(record: Record, request: Request) -> bool:
    return request.count == 1 or any(record.damage or reading.size(request.dtype) > 1 for reading in record.readings)
