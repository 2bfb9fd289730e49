"""Records, which the reader of each dump format returns: groups of numbers, with their possible readings."""

import enum
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from micro_rt.files.numbers import INTEGER
from micro_rt.files.text import excerpt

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
HEX_DIGITS = re.compile(r"(?:0x)?([0-9a-f]+)")


@dataclass(frozen=True)
class Request:
    """A request for a tensor: its type, count and quantization, and the options for an ambiguous dump."""

    dtype: np.dtype[np.generic]
    count: int | None
    scale: float | None
    zero_point: int
    label: str | None
    occurrence: int | None
    offset: int | None
    notation: str | None


class LabelRole(enum.Enum):
    """The role of the numbers after a label. The value is the pattern of the labels that indicate it."""

    OUTPUT = r"out(?:puts?|buf\w*|data)?|results?|pred(?:s|ictions?|icted)?|scores?|logits?|prob(?:s|abilit\w+)?|got"
    INPUT = r"in(?:puts?|buf\w*)|in(?=[\[:=_])|features?|expected|golden|ref(?:erence)?"
    REMARK = (
        r"shapes?|dims?|size|len(?:gth)?|count|type|scale|zero.?point|zp|time|took|latency|ticks?|cycles|arena|heap"
        r"|crc|checksum|version|status|top|argmax|best|max|min|i|idx|index|mac|addr(?:ess)?|t(?= ?=)"
    )


_ROLES = re.compile("(?<![a-z])(?:" + "|".join(f"(?P<{role.name}>{role.value})" for role in LabelRole) + ")(?![a-z])")


def role_of(label: str) -> LabelRole | None:
    """The role of the last keyword outside parentheses."""
    words = [word.lastgroup for word in _ROLES.finditer(re.sub(r"\([^()]*\)", "", label.lower()))]
    return LabelRole[str(words[-1])] if words else None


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


@dataclass(frozen=True)
class Record:
    """A group of numbers. ``heading`` is the text above them; ``damage`` says why they are incomplete, if they are."""

    form: str
    line: int
    readings: Sequence[Reading]
    label: str = ""
    heading: str = ""
    damage: str | None = None
    note: str | None = None

    def __str__(self) -> str:
        title = (self.label if re.search("[a-zA-Z]", self.label) else self.heading).strip(" \t:=[{(,")
        return self.form + (f" at line {self.line}" if self.line else "") + (f" ({excerpt(title)})" if title else "")

    @cached_property
    def role(self) -> LabelRole | None:
        above = role_of(self.heading)
        has_its_number = above is LabelRole.REMARK and re.search("[0-9]", self.heading)  # as in "Invoke took 12 ms"
        return role_of(self.label) or (None if has_its_number else above)


def number_readings(literals: Sequence[str]) -> list[Reading]:
    """Decimal numbers are codes or dequantized values; whole numbers without a point are taken for codes."""
    whole = all(map(INTEGER.fullmatch, literals))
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
