"""Records, which the reader of each dump format returns: groups of numbers, with their possible readings."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from micro_rt.files.numbers import INTEGER
from micro_rt.files.text import excerpt
from micro_rt.readers.dumps.labels import LabelRole, NumberKind, Wording

NOTATIONS = {
    "decimal": "one decimal number per element",
    "hex": "one hexadecimal number per element",
    "octal": "octal numbers",
    "binary": "binary numbers",
    "real": "dequantized real values",
    "bytes": "bytes in memory order",
    "words": "little-endian words",
    "raw": "the file's own bytes",
}
BYTES_PER_LITERAL = 32
"""What a repeated value counts towards the limit: it is held as text, and parsed by itself."""
NAMED_VALUES = "named values"
"""The form of a list such as ``yes: 0.5`` and ``no: 0.25``."""
HEX_DIGITS = re.compile(r"(?:0x)?([0-9a-f]+)")


@dataclass(frozen=True, eq=False)
class Request:
    """A request for a tensor: its type, count and quantization, and the options for an ambiguous dump.

    One ``is_for_verdict`` if nothing may be assumed in the board's favour. ``input_size`` is then the number of
    columns that the model's input takes in a table, and ``vectors`` the number of inferences in a whole run.
    """

    dtype: np.dtype[np.generic]
    count: int | None
    scale: float | None = None
    zero_point: int = 0
    label: str | None = None
    occurrence: int | None = None
    offset: int | None = None
    notation: str | None = None
    partial: bool = False
    is_for_verdict: bool = False
    input_size: int = 0
    vectors: int = 1


NamedRequest = Callable[[str, int], Request | None]
"""The request for the tensor that a label names, if it names one. It is told how many numbers follow, or 0."""


class VectorNumber(NamedTuple):
    """The number that a log gives to an inference."""

    number: int
    kind: NumberKind
    line: int

    @property
    def is_counter(self) -> bool:
        """Whether it may go beyond the number of vectors."""
        return self.kind is NumberKind.COUNTER or self.kind is NumberKind.MARK


@dataclass(frozen=True)
class Reading:
    """One way to read a record: as memory, or as one literal per element (``0x..``, decimal or real).

    A reading that is not ``likely`` is taken only when its notation is asked for.
    """

    notation: str
    content: bytes | Sequence[str]
    likely: bool = True

    def size(self, dtype: np.dtype[np.generic]) -> float:
        """The number of elements; not whole if memory ends inside one."""
        return len(self.content) / (dtype.itemsize if isinstance(self.content, bytes) else 1)


@dataclass(slots=True)
class NumberRun:
    """Numbers in a line with nothing but separators between them. ``depth`` counts the brackets that it leaves open."""

    line: int
    label: str
    cells: list[str]
    tail: str
    first: bool
    depth: int
    wording: Wording


@dataclass(slots=True)
class Record:
    """A group of numbers. ``heading`` is the text above them; ``damage`` says why they are incomplete, if they are.

    A record of a log has the ``cells`` of its ``runs``, and gets its ``readings`` only if it may be wanted.
    ``name`` is what the records that one statement of the firmware prints have in common. ``named`` is the request for
    a tensor that it names.
    """

    form: str
    line: int
    readings: Sequence[Reading]
    label: str = ""
    heading: str = ""
    damage: str | None = None
    note: str | None = None
    role: LabelRole | None = None
    name: str = ""
    named: Request | None = None
    vector: VectorNumber | None = None
    cells: Sequence[str] = ()
    runs: Sequence[NumberRun] = ()

    def __str__(self) -> str:
        title = (self.label if re.search("[a-zA-Z]", self.label) else self.heading).strip(" \t:=[{(,")
        return self.form + (f" at line {self.line}" if self.line else "") + (f" ({excerpt(title)})" if title else "")


def number_readings(literals: Sequence[str]) -> list[Reading]:
    """Decimal numbers are codes or dequantized values; whole numbers without a point are taken for codes."""
    whole = all(map(INTEGER.fullmatch, set(literals)))
    return [Reading("real", literals, likely=not whole), Reading("decimal", literals)]


def packed(numbers: Sequence[int], width: int) -> bytes | None:
    """Little-endian memory of signed or unsigned numbers of ``width`` bytes; None if one does not fit."""
    limit = 1 << 8 * width
    if numbers and not -limit // 2 <= min(numbers) <= max(numbers) < limit:
        return None
    return b"".join((number % limit).to_bytes(width, "little") for number in numbers)


def is_ascii_column(text_column: str, memory: bytes) -> bool:
    """Whether ``text_column`` is what a hex viewer prints beside ``memory``."""
    seen = text_column.replace(" ", "")
    text = "".join(chr(byte) if 32 <= byte < 127 else "." for byte in memory).replace(" ", "")
    return seen in (text, f"|{text}", f"|{text}|", f">{text}<")
