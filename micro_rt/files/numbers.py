"""The grammar of numbers that C source, tables and logs share. Patterns are in lower case and of bounded length."""

import re
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from micro_kernels.primitives.arrays import Array


def decimal(point: str = r"\.") -> str:
    """The pattern of an unsigned decimal number, whose ``point`` and exponent are optional."""
    return rf"(?:[0-9]{{1,48}}(?:{point}[0-9]{{0,160}})?|{point}[0-9]{{1,160}})(?:e[-+]?[0-9]{{1,3}})?"


HEX = r"0x[0-9a-f]{1,16}"
HEX_FLOAT = HEX + r"(?:\.[0-9a-f]{0,16})?p[-+]?[01]?[0-9]{1,2}"
NON_FINITE = r"nan|inf(?:inity)?"
REAL = rf"[-+]?(?:{decimal()}|{NON_FINITE})"
INTEGER = re.compile(r"[-+]?[0-9]{1,48}")
BOOLEANS = {"true": "1", "false": "0"}


def number_value(literal: str) -> int | float:
    """The value of a `REAL`, or of a signed `HEX` or `HEX_FLOAT`. It is an int if it is written as one."""
    if "x" in literal:
        return float.fromhex(literal) if "p" in literal else int(literal, 16)
    return int(literal) if INTEGER.fullmatch(literal) else float(literal)


def number_array(numbers: Sequence[int | float]) -> Array:
    """The numbers as float64, unless all are ints that one integer type holds.

    That is never a type of one byte, since the readers give those a meaning: codes, or pixels.
    """
    if all(isinstance(number, int) for number in numbers):
        low, high = min(numbers, default=0), max(numbers, default=0)
        for dtype in (np.int16, np.int32, np.int64, np.uint64):
            if np.iinfo(dtype).min <= low and high <= np.iinfo(dtype).max:
                return np.array(numbers, dtype)
    return np.array(numbers, np.float64)


def parsed_array(parts: Iterable[Sequence[str]], count: int, parse: Callable[[str], int | float]) -> Array:
    """The `number_array` of ``count`` literals, which come in parts."""
    values, end = np.empty(count, np.int16), 0
    for literals in parts:
        numbers = {literal: parse(literal) for literal in dict.fromkeys(literals)}
        part = number_array(list(map(numbers.__getitem__, literals)))
        dtype = np.result_type(values, part)
        if {values.dtype.kind, part.dtype.kind} == {"i", "u"} and (values[:end] >= 0).all() and (part >= 0).all():
            dtype = np.dtype(np.uint64)
        if dtype != values.dtype:
            values, narrower = np.empty(count, dtype), values
            values[:end] = narrower[:end]
            del narrower
        values[end : end + len(part)] = part
        end += len(part)
    return values
