"""How a tensor lies in the arena, and the routines that bring it there, rearrange it and take it out.

A tensor is a sequence of 32-bit words, each repeated for the `LANES` vectors of a group. So a routine is the scalar
loop nest of C with vectors for numbers: it needs no sums across lanes, and it keeps the order of float operations.

A word holds one float32, or two consecutive codes as int16. Codes are centred on the zero point, so that the padding of
a convolution contributes nothing. Where a routine wants rows of odd length, each row ends in half a word of garbage.
"""

from collections.abc import Sequence
from enum import Enum
from typing import Any

import numpy as np

from micro_kernels.primitives.arrays import Array, Ints
from micro_rt.jit.language import LANES, Code, Value
from micro_rt.jit.lowered import require
from micro_rt.model.graph import Tensor
from micro_rt.model.tensor_types import round_up

TYPES = ("int8", "uint8", "int16", "float32")
BLOCK = 16
"""The bytes of each vector that are transposed at a time. The rows of a port are padded to a multiple of it."""
SLACK = 8
"""The spare words behind each tensor, into which the last block or tile may reach."""

_SOURCE = np.dtype([("word", np.int32), ("shift", np.int32)])


class Word(Enum):
    """What a 32-bit word of the arena holds. The value is its number of elements."""

    FLOAT = 1
    PAIR = 2
    BYTES = 4
    """Four 8-bit codes, counted up from their type's lowest. Only `narrow` writes them, for the sums that follow."""

    @classmethod
    def of(cls, *tensors: Tensor) -> "Word":
        """The one kind of word that all these tensors use."""
        kinds = {cls.FLOAT if tensor.type == "float32" else cls.PAIR for tensor in tensors}
        require(len(kinds) == 1)
        return kinds.pop()

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(np.float32 if self is Word.FLOAT else np.int32)

    def count(self, elements: int, row: int = 0) -> int:
        """The words that so many elements take, in rows of this length or in one."""
        row = row or elements
        return elements // row * -(-row // self.value)

    def padded_row(self, elements: int, row: int) -> int:
        """``row`` if it changes how the elements lie, otherwise 0."""
        return row if row % self.value and row < elements else 0

    def split(self, word: Value) -> list[Value]:
        """The elements, as float32 or int32."""
        return [word] if self is Word.FLOAT else [word << 16 >> 16, word >> 16]

    def join(self, elements: Sequence[Value]) -> Value:
        return elements[0] if self is Word.FLOAT else (elements[0] & 0xFFFF) | (elements[1] << 16)


def centre(tensor: Tensor) -> int:
    """What is subtracted from the tensor's codes. They then still fit int16."""
    return tensor.zero_point if tensor.type in ("int8", "uint8") and abs(tensor.zero_point) < 256 else 0


def port_bytes(tensor: Tensor) -> int:
    return round_up(tensor.nbytes, BLOCK)


def port_arguments(tensor: Tensor, port: int) -> dict[str, int | Array]:
    return {"port": port, "blocks": port_bytes(tensor) // BLOCK, "centre": centre(tensor)}


def copy_in(code: Code, dtype: np.dtype[Any]) -> None:
    """From a port, which has a row for each vector, to the buffer ``y``."""
    y, blocks, centre_code = code.buffer("y", np.int32), code.number("blocks"), code.number("centre").to(np.int16)
    unit, words = _unit(dtype)
    rows = code.port("port").view(unit, words) + code.group * blocks * LANES
    for block in code.loop(blocks):
        pieces = [rows[blocks * lane + block] for lane in range(LANES)]
        for i, word in enumerate(_transposed([_concatenated(pieces[first::words]) for first in range(words)])):
            y[block * words + i] = (
                word if dtype.itemsize > 1 else (word.view(dtype).to(np.int16) - centre_code).view(np.int32)
            )


def copy_out(code: Code, dtype: np.dtype[Any]) -> None:
    """From the buffer ``x`` to a port."""
    x, blocks, centre_code = code.buffer("x", np.int32), code.number("blocks"), code.number("centre").to(np.int16)
    unit, words = _unit(dtype)
    rows = code.port("port").view(unit, words) + code.group * blocks * LANES
    for block in code.loop(blocks):
        units = [x[block * words + i] for i in range(words)]
        if dtype.itemsize == 1:
            units = [(word.view(np.int16) + centre_code).to(dtype).view(unit) for word in units]
        for first, pieces in enumerate(_transposed(units)):
            for start in range(0, LANES, words):
                rows[blocks * (first + start) + block] = pieces.shuffle(range(start, start + words))


def _unit(dtype: np.dtype[Any]) -> tuple[np.dtype[Any], int]:
    """The type that holds a word's elements in a port, and the words in a block."""
    unit = np.dtype(np.int16 if dtype.itemsize == 1 else np.int32)
    return unit, BLOCK // unit.itemsize


def _concatenated(pieces: list[Value]) -> Value:
    while len(pieces) > 1:
        pieces = [a.shuffle(range(2 * a.lanes), b) for a, b in zip(pieces[::2], pieces[1::2], strict=True)]
    return pieces[0]


def _transposed(rows: list[Value]) -> list[Value]:
    """Transposes each square of lanes by perfect shuffles, which never leave a block and so are single instructions."""
    size, half = len(rows), len(rows) // 2
    low = [start + i // 2 + LANES * (i % 2) for start in range(0, LANES, size) for i in range(size)]
    high = [lane + half for lane in low]
    for _ in range(half.bit_length()):
        rows = [rows[i].shuffle(lanes, rows[i + half]) for i in range(half) for lanes in (low, high)]
    return rows


def zero_byte(tensor: Tensor) -> int:
    """What `narrow` adds to the centred codes of an 8-bit tensor."""
    return centre(tensor) - np.iinfo(tensor.dtype).min


def narrow_arguments(tensor: Tensor, row: int) -> dict[str, int | Array]:
    row = Word.BYTES.padded_row(tensor.size, row) or tensor.size
    words = {"pairs": Word.PAIR.count(row), "words": Word.BYTES.count(row)}
    return {"rows": tensor.size // row, "zero_byte": zero_byte(tensor), **words}


def narrow(code: Code) -> None:
    """Fills the buffer ``y`` with the rows of ``x`` as `Word.BYTES`. A row may end in bytes of garbage."""
    x, y, zero = code.buffer("x", np.int32), code.buffer("y", np.int32), code.number("zero_byte").to(np.uint8)
    pairs, words = code.number("pairs"), code.number("words")
    low_bytes = [4 * (lane + LANES * part) + byte for lane in range(LANES) for part in (0, 1) for byte in (0, 2)]
    for row in code.loop(code.number("rows")):
        for i in code.loop(words):
            first, second = (x[row * pairs + 2 * i + part].view(np.uint8) for part in (0, 1))
            y[row * words + i] = (first.shuffle(low_bytes, second) + zero).view(np.int32)


def gather_arguments(word: Word, elements: Ints, source_row: int, row: int) -> dict[str, int | Array]:
    """For `gather` to lay these elements out in rows of length ``row``, from a buffer with rows of ``source_row``."""
    places = elements + elements // source_row if source_row else elements
    places = places.reshape(-1, row or places.size)
    if places.shape[1] % word.value:
        places = np.hstack([places, places[:, -1:]])
    sources = np.empty(places.shape, _SOURCE)
    sources["word"], sources["shift"] = places // word.value, 16 - 16 * (places % word.value)
    return {"sources": sources, "words": sources.size // word.value}


def gather(code: Code, word: Word) -> None:
    """Fills the buffer ``y`` with chosen elements of ``x``."""
    x, y, sources = code.buffer("x", np.int32), code.buffer("y", np.int32), code.table("sources", _SOURCE)
    for i in code.loop(code.number("words")):
        chosen = [sources + (i * word.value + half) for half in range(word.value)]
        if word is Word.FLOAT:
            y[i] = x[chosen[0]["word"]]
        else:
            y[i] = word.join([x[source["word"]] << source["shift"] >> 16 for source in chosen])
