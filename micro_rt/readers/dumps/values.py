"""From a reading to elements of the requested type."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from micro_kernels.primitives.arrays import Array, Doubles
from micro_rt.bits import differing
from micro_rt.errors import InputError
from micro_rt.files.numbers import number_value
from micro_rt.files.text import excerpt
from micro_rt.readers.dumps.precision import parse_reals
from micro_rt.readers.dumps.records import Reading, Request

_FLOAT32_ERROR = 2.0**-22
"""Relative room for a dequantization in float32: the rounding of the scale and of the product."""
_STEP_ERROR = 0.05
"""Room, in quantization steps, for a scale that was itself copied from a printout."""

T = TypeVar("T")


@dataclass(frozen=True)
class Dump:
    """The elements of a dump, the form in which they were found, and notes on how they were read.

    Printed reals stand for every value that prints the same: from ``low`` to ``high``, in codes or as floats.
    """

    values: Array
    form: str = ""
    notes: tuple[str, ...] = ()
    low: Doubles | None = None
    high: Doubles | None = None

    def differs_from(self, expected: Array) -> Array:
        """A flat mask of the elements of ``expected`` that the dump rules out. Any NaN equals any NaN."""
        flat = np.asanyarray(expected).astype(self.values.dtype, copy=False).ravel()
        if flat.size != self.values.size:
            raise InputError(f"the dump has {self.values.size} values, expected {flat.size}")
        same = ~differing(flat, self.values.ravel())
        if self.low is not None and self.high is not None:
            with np.errstate(invalid="ignore"):
                same |= np.asarray((self.low.ravel() <= flat) & (flat <= self.high.ravel()))
        return np.asarray(~same)

    def in_rows(self, count: int) -> "Dump":
        low, high = (None if bound is None else bound.reshape(count, -1) for bound in (self.low, self.high))
        return replace(self, values=self.values.reshape(count, -1), low=low, high=high)

    def at(self, index: slice | Array) -> "Dump":
        """Some of the elements, or of the rows if it has several."""
        low, high = (None if bound is None else bound[index] for bound in (self.low, self.high))
        return replace(self, values=self.values[index], low=low, high=high)

    def part(self, start: int, count: int | None) -> "Dump":
        """``count`` elements from ``start``, or all the rest."""
        return self.at(slice(start, None if count is None else start + count))


def decode(reading: Reading, request: Request) -> Dump:
    """The elements that ``reading`` stands for. Raises InputError if they cannot be of the requested type."""
    content, dtype = reading.content, request.dtype
    if isinstance(content, bytes):
        whole = len(content) // dtype.itemsize
        if dtype.kind == "b":
            return _integers(content, int, dtype)
        return Dump(np.frombuffer(content, dtype.newbyteorder("<"), whole).astype(dtype))
    if reading.notation == "hex":
        return _integers(content, lambda literal: int(literal, 16), dtype)
    if dtype.kind == "f":
        return _floats(content, dtype)
    if reading.notation == "real":
        return _dequantized(content, request)
    return _integers(content, _whole_number, dtype)


def _whole_number(literal: str) -> int:
    if any(mark in literal for mark in "*p%") or (value := number_value(literal)) % 1 != 0:
        raise InputError(f"{excerpt(literal)} is not a whole number")
    return int(value)


def _integers(literals: Sequence[T], parse: Callable[[T], int], dtype: np.dtype[np.generic]) -> Dump:
    """Bit patterns printed as signed, as unsigned, or sign-extended and then as unsigned."""
    bits = 8 * dtype.itemsize
    half = 1 << bits - 1
    numbers = {literal: parse(literal) for literal in dict.fromkeys(literals)}
    numbers |= {
        literal: number - (1 << wide)
        for literal, number in numbers.items()
        for wide in (16, 32, 64)
        if wide > bits and -half <= number - (1 << wide) < 0
    }
    low, high = min(numbers.values(), default=0), max(numbers.values(), default=0)
    if dtype.kind == "b" and not 0 <= low <= high <= 1:
        raise InputError(f"values from {low} to {high} are not bool")
    if low < -half or high >= 2 * half:
        outside = low if low < -half else high
        index = [numbers[literal] for literal in literals].index(outside)
        raise InputError(f"element {index} is {outside}, which does not fit {dtype}")
    if low < 0 and high >= half:
        raise InputError(f"it has both {low} and {high}, which no {bits}-bit type holds")
    patterns = {literal: number % (2 * half) for literal, number in numbers.items()}
    values = np.fromiter(map(patterns.__getitem__, literals), f"u{dtype.itemsize}", len(literals)).view(dtype)
    if dtype.kind == "i" and high >= half:
        return Dump(values, notes=(f"printed as unsigned: {high} is read as {high - 2 * half}",))
    if dtype.kind == "u" and low < 0:
        return Dump(values, notes=(f"printed as signed: {low} is read as {low + 2 * half}",))
    return Dump(values)


def _floats(literals: Sequence[str], dtype: np.dtype[np.generic]) -> Dump:
    reals, margins = parse_reals(literals)
    with np.errstate(over="ignore"):
        values = reals.astype(dtype)
    overflows = np.flatnonzero(np.isinf(values) & (margins > 0))
    if overflows.size:
        raise InputError(f"element {overflows[0]} is {excerpt(literals[overflows[0]])}, which does not fit {dtype}")
    margins = margins * (1 + _FLOAT32_ERROR)
    return Dump(values, notes=("compared at the printed precision",), low=reals - margins, high=reals + margins)


@np.errstate(all="ignore")
def _dequantized(literals: Sequence[str], request: Request) -> Dump:
    """Invert ``real = (code - zero_point) * scale``, checking that each real is one that a code gives."""
    if request.scale is None or request.dtype.kind == "b":
        raise InputError(f"it holds real numbers; to read them as {request.dtype}, the scale and zero point are needed")
    reals, margins = parse_reals(literals)
    limits = np.iinfo(request.dtype.str)
    steps, margins = reals / request.scale + request.zero_point, margins / request.scale
    codes = np.clip(np.rint(steps), limits.min, min(limits.max, 2**53))
    distance, slack = np.abs(steps - codes), np.abs(reals / request.scale) * _FLOAT32_ERROR
    truncation = np.where(margins < 0.25, margins, 0)
    off_grid = np.flatnonzero(~(distance <= margins + truncation + slack + _STEP_ERROR) | np.isinf(steps))
    if off_grid.size:
        raise InputError(
            f"element {off_grid[0]} is {excerpt(literals[off_grid[0]])}, which no {request.dtype} code gives"
            f" with scale {request.scale:.9g} and zero point {request.zero_point}"
        )
    is_short = not request.is_for_verdict and all(len(literal.partition(".")[2]) <= 1 for literal in literals)
    if is_short and (distance <= slack).all():
        margins = np.zeros_like(margins)
    low = np.clip(np.ceil(steps - margins - slack), limits.min, codes)
    high = np.clip(np.floor(steps + margins + slack), codes, limits.max)
    note = "dequantized values, quantized again and compared at the printed precision"
    return Dump(codes.astype(request.dtype), notes=(note,), low=low, high=high)
