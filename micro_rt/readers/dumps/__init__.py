"""Read a tensor from what an engineer already has: a serial log, debugger output, a hex dump or a binary file.

``entries`` hands over all that a file holds: records of numbers, checksums and messages. ``choice`` tells which records
and readings fit a request. `read_dump` wants one of them, and ``series`` gathers those of a whole run.
"""

import math
import os

import numpy as np
from numpy.typing import DTypeLike

from micro_kernels.primitives.arrays import Array
from micro_rt.errors import InputError
from micro_rt.files.reading import read_file
from micro_rt.files.text import excerpt
from micro_rt.readers.dumps.choice import choose, raw_hint
from micro_rt.readers.dumps.entries import read_entries
from micro_rt.readers.dumps.records import NOTATIONS, Record, Request
from micro_rt.readers.dumps.values import Dump

__all__ = ["NOTATIONS", "Dump", "parse_dump", "read_dump"]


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
        return choose([each for each in read_entries([data], name, request) if isinstance(each, Record)], request)
    except InputError as error:
        raise InputError(f"{name}: {error}{raw_hint(len(data), request, error)}") from None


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
