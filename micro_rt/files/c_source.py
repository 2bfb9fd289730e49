"""Array definitions in C and C++ source, as firmware holds models, inputs and outputs.

This is not a compiler. It finds definitions whose initialisers are literals, and reports an error where it would
need a preprocessor. An array's elements are read on demand, so that the rest of the file may be anything.
"""

import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice

import numpy as np

from micro_kernels.primitives.arrays import Array
from micro_rt.errors import InputError
from micro_rt.files.numbers import BOOLEANS, HEX, HEX_FLOAT, NON_FINITE, decimal, number_value, parsed_array
from micro_rt.files.pieces import edited, text_pieces
from micro_rt.files.text import decode_text, excerpt

_LEXEME = re.compile(
    r"""(?P<comment>/\*.*?(?:\*/|\Z)|//[^\n]*)
      | "(?P<string>[^"\\\n]*+(?:\\.[^"\\\n]*+)*)"?
      | (?<!\w)'(?P<char>[^'\\\n]|\\.[0-9a-fA-F]{0,2})'""",
    re.VERBOSE | re.DOTALL,
)
_ESCAPE = re.compile(rb"\\(?:([0-7]{1,3})|x([0-9a-fA-F]{1,2})|(u[0-9a-fA-F]{4}|U000[0-9a-fA-F]{5})|(.))", re.DOTALL)
_NAMED_ESCAPES = dict(zip(b"abefnrtv", b"\a\b\x1b\f\n\r\t\v", strict=True))
_DIRECTIVE = re.compile(r"^[ \t]*+#[ \t]*+(\w*+)(.*+(?:(?<=\\)\n.*+)*)", re.MULTILINE)
_CONSTANT = re.compile(r"\b(\w++)\s*+=\s*+(\d\w{0,20})\s*+;")
_STRUCTURE = re.compile(r'[{};"]')
_STRINGS = re.compile(r'(?:"[0-9a-f]*+"[\s#]*+)+')
_ARRAY_HEAD = re.compile(r"\b(?P<name>\w++)\s*+(?P<axes>(?:\[[^\[\]]*+\]\s*+)+)(?:[^=]*+=\s*+)?\Z")
_CONTAINER_HEAD = re.compile(r"\b(?:array|vector)\s*<[^<>,]*+(?:,(?P<axes>[^<>]*+))?>\s*(?P<name>\w++)\s*+=?\s*+\Z")
_CAST = re.compile(r"\(\s*+[A-Za-z_][\w\s:]*+\)|\w++<[\w\s:]*+>|\bU?INT\d+_C\b")
_LITERAL = re.compile(
    rf"""(?P<sign>[-+]?)(?:
        (?P<integer>{HEX}|0b[01]{{1,64}}|0[0-7]{{0,22}}|[1-9][0-9]{{0,19}})[ul]{{0,3}}
      | (?P<real>(?=[0-9]*+[.e]){decimal()}|{HEX_FLOAT})[fl]?
      | (?P<word>{NON_FINITE}|true|false))""",
    re.VERBOSE | re.IGNORECASE,
)
_ELEMENT_TYPES = {
    r"float|float32_t": "<f4",
    r"double|float64_t": "<f8",
    r"uint8_t|u8|byte|unsigned\b.*\bchar": "u1",
    r"int8_t|q7_t|s8|char": "i1",
    r"uint16_t|u16|unsigned\b.*\bshort": "<u2",
    r"int16_t|q15_t|s16|short": "<i2",
    r"uint64_t|u64": "<u8",
    r"int64_t|long long": "<i8",
    r"uint32_t|u32|unsigned": "<u4",
    r"int32_t|q31_t|s32|int|long": "<i4",
}
_LONGEST_HEAD = 400
_HEX_BYTES = tuple(map(hex, range(256)))


@dataclass(frozen=True)
class CArray:
    """One array definition. ``dtype`` is its element type on a 32-bit core, or None for an unknown typedef."""

    name: str
    line: int
    dtype: np.dtype[np.generic] | None
    axes: tuple[int | None, ...]
    stated_length: int | None
    initialiser: str
    closed: bool

    def __str__(self) -> str:
        return f"{self.name} (line {self.line})"

    def literals(self) -> list[str]:
        """The elements, each as ``0x..``, a decimal integer or a real number, checked against every stated length."""
        self._check()
        items = list(chain.from_iterable(self._items()))
        plain = {item: self._plain(item) for item in dict.fromkeys(items)}
        return [plain[item] for item in items]

    def values(self, first: int | None = None) -> Array:
        """The same as a flat `number_array`. With ``first``, only so many, unchecked: enough to tell what it holds."""
        if first is None:
            self._check()
            return parsed_array(self._items(), self._count, self._value)
        items = list(islice(chain.from_iterable(self._items()), first))
        return parsed_array([items], len(items), self._value)

    def tobytes(self, first: int | None = None) -> bytes:
        return self.memory_of(self.values(first))

    def memory_of(self, values: Array) -> bytes:
        """The memory of its integer ``values`` on a little-endian core. An unknown element type counts as a byte."""
        width = self._width
        if values.dtype.kind == "f" or (self.dtype is not None and self.dtype.kind == "f"):
            raise InputError(f"array {self} holds real numbers, not bytes")
        outside = np.flatnonzero((values < -(2 ** (8 * width - 1))) | (values >= 2 ** (8 * width)))
        if outside.size:
            raise InputError(f"array {self}: element {outside[0]} is {values[outside[0]]}, beyond {8 * width} bits")
        return values.astype(f"<u{width}").tobytes()

    def wrong_length(self) -> str | None:
        """What is amiss, if the constant beside the array counts neither its elements nor its bytes."""
        if self.stated_length is None or len(self.axes) > 1:
            return None
        count = self._count
        if self.stated_length in (count, count + ('"' in self.initialiser), count * self._width):
            return None
        return f"array {self} has {count:,} elements but its length is {self.stated_length:,}"

    @property
    def _width(self) -> int:
        return 1 if self.dtype is None else self.dtype.itemsize

    @cached_property
    def _count(self) -> int:
        return sum(map(len, self._items()))

    def _items(self) -> Iterator[list[str]]:
        """The text of each element, in parts."""
        if '"' in self.initialiser and _STRINGS.fullmatch(flat := _without_braces(self.initialiser).strip()):
            yield [_HEX_BYTES[byte] for byte in bytes.fromhex(re.sub('["#]', " ", flat))]
            return
        last: list[str] = []
        for piece in text_pieces(self.initialiser, ","):
            *items, final = last + _without_braces(piece).split(",")
            last = [final]
            yield items
        yield last if final.strip() else []

    def _check(self) -> None:
        count = self._count
        if not self.closed:
            raise InputError(f"array {self} is cut short: the file ends after {count:,} elements, before its '}}'")
        if "#" in self.initialiser:
            raise InputError(f"array {self} has a preprocessor line among its elements; keep only those that apply")
        allowed = {count, count + ('"' in self.initialiser)}
        row = math.prod(axis or 1 for axis in self.axes)
        if None not in self.axes and row not in allowed:
            raise InputError(f"array {self} is declared with {row:,} elements but has {count:,}")
        if None in self.axes and count % row:
            raise InputError(f"array {self} has {count:,} elements, which do not fill rows of {row:,}")
        if wrong_length := self.wrong_length():
            raise InputError(wrong_length)

    def _value(self, item: str) -> int | float:
        return number_value(self._plain(item))

    def _plain(self, item: str) -> str:
        literal = _plain_literal(item)
        if literal is None:
            raise InputError(f"array {self}: {excerpt(item.strip())} is not a number")
        return literal


def _without_braces(text: str) -> str:
    return text.replace("{", " ").replace("}", " ")


def decode_source(data: bytes) -> str:
    """C source as text. A byte that is not UTF-8 is data in a string, so it becomes the C escape for that byte."""
    return decode_text(data, errors="backslashreplace")


def find_arrays(source: str) -> list[CArray]:
    """Every array that ``source`` defines with an initialiser, in order, outside comments and ``#if 0``."""
    source = edited(source, ((*each.span(), _simplify_lexeme(each)) for each in _LEXEME.finditer(source)))
    code, constants = _without_directives(source)
    del source  # it may be large
    constants |= dict(_CONSTANT.findall(code))
    arrays, line, counted = [], 1, 0
    for head, start, end in _definitions(code):
        line, counted = line + code.count("\n", counted, start), start
        name = head["name"]
        lengths = (_integer(name + suffix, constants) for suffix in ("_len", "_length", "_size"))
        axes = re.findall(r"\[(.*?)\]", head["axes"] or "", re.DOTALL) or [head["axes"] or ""]
        arrays.append(
            CArray(
                name=name,
                line=line,
                dtype=_element_type(head.string[: head.start("name")]),
                axes=tuple(_integer(axis, constants) for axis in axes),
                stated_length=next((length for length in lengths if length is not None), None),
                initialiser=code[start:end],
                closed=end is not None,
            )
        )
    return arrays


def unescape(string: str) -> bytes:
    """The bytes of a string literal, given without its quotes."""

    def byte(escape: re.Match[bytes]) -> bytes:
        octal, hexadecimal, universal, other = escape.groups()
        if universal:
            return chr(int(universal[1:], 16)).encode(errors="surrogatepass")
        if other is not None:
            return b"" if other == b"\n" else bytes([_NAMED_ESCAPES.get(other[0], other[0])])
        return bytes([int(octal, 8) & 0xFF if octal else int(hexadecimal, 16)])

    return _ESCAPE.sub(byte, string.encode())


def _simplify_lexeme(lexeme: re.Match[str]) -> str:
    """Leave no punctuation inside a comment, string or character: a string's bytes become hex digits."""
    line_ends = "\n" * lexeme[0].count("\n")
    if lexeme["string"] is not None:
        return f'"{unescape(lexeme["string"]).hex()}"{line_ends}'
    if lexeme["char"] is not None:
        return "0x" + unescape(lexeme["char"]).hex()
    return " " + line_ends


def _without_directives(code: str) -> tuple[str, dict[str, str]]:
    """Put ``#`` for each preprocessor line and drop ``#if 0`` branches, keeping the lines; return the macros too."""
    edits, macros, position, dead_depth = [], {}, 0, 0
    for directive in _DIRECTIVE.finditer(code):
        start, position, mark = position if dead_depth else directive.start(), directive.end(), ""
        keyword, words = directive[1], directive[2].split()
        if keyword.startswith("if") and (dead_depth or words == ["0"]):
            dead_depth += 1
        elif dead_depth:
            dead_depth -= keyword == "endif" or (dead_depth == 1 and keyword.startswith("el"))
        else:
            mark = "#"
            if keyword == "define" and len(words) == 2:
                macros[words[0]] = words[1]
        edits.append((start, position, mark + "\n" * code.count("\n", start, position)))
    return edited(code, edits), macros


def _definitions(code: str) -> Iterator[tuple[re.Match[str], int, int | None]]:
    """Each definition's head, and where its initialiser starts and ends (None if it never does)."""
    statement = position = 0
    while mark := _STRUCTURE.search(code, position):
        start, position = mark.span()
        strings = _STRINGS.match(code, start)
        if strings:
            position = strings.end()
        before = code[max(statement, start - _LONGEST_HEAD) : start]
        opens = mark[0] == "{" or (strings and before.rstrip().endswith("="))
        head = opens and (_CONTAINER_HEAD.search(before) or _ARRAY_HEAD.search(before))
        if head:
            end = position if strings else _closing_brace(code, start)
            yield head, start, end
            position = end or len(code)
        if head or not strings:
            statement = position


def _closing_brace(code: str, start: int) -> int | None:
    depth = 0
    for mark in _STRUCTURE.finditer(code, start):
        depth += (mark[0] == "{") - (mark[0] == "}")
        if not depth:
            return mark.end()
    return None


def _element_type(words: str) -> np.dtype[np.generic] | None:
    words = " ".join(re.sub(r"\([^()]*\)", " ", words).split())
    return next((np.dtype(code) for names, code in _ELEMENT_TYPES.items() if re.search(rf"\b({names})\b", words)), None)


def _plain_literal(item: str) -> str | None:
    """A literal without casts, brackets and suffix; octal and binary become decimal."""
    match = _LITERAL.fullmatch(item.strip()) or _LITERAL.fullmatch(
        re.sub(r"\s*+[()]\s*+|(?<=[-+])\s++|'", "", _CAST.sub("", item[:_LONGEST_HEAD]).strip())
    )
    if not match:
        return None
    digits = (match["integer"] or match["real"] or match["word"]).lower()
    if match["integer"] and digits.startswith("0") and not digits.startswith("0x"):
        digits = str(int(digits, 2 if digits.startswith("0b") else 8))
    return match["sign"].lstrip("+") + BOOLEANS.get(digits, digits)


def _integer(expression: str, constants: Mapping[str, str]) -> int | None:
    """The value of a literal, a constant's name or a product of those; None for anything else."""
    factors = [_plain_literal(constants.get(factor.strip(), factor)) for factor in expression.split("*")]
    values = [number_value(factor) for factor in factors if factor is not None]
    whole = [value for value in values if isinstance(value, int)]
    return math.prod(whole) if len(whole) == len(factors) else None
