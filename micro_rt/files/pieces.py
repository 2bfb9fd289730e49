"""Large arrays and texts a piece at a time, so that a file costs its own size in memory and no multiple of that."""

import math
from collections.abc import Iterable, Iterator
from itertools import chain

from micro_kernels.primitives.arrays import Array

PIECE_SIZE = 2**18
"""In elements or characters."""
_MOST_PARTS = 4096


def pieces(array: Array) -> Iterator[Array]:
    """Views of whole rows along the first axis, in order."""
    rows = max(1, PIECE_SIZE // max(1, math.prod(array.shape[1:])))
    return (array[start : start + rows] for start in range(0, len(array), rows))


def text_pieces(text: str, separator: str) -> Iterator[str]:
    """The text cut at some of its separators, which are left out as `str.split` leaves them out."""
    start = 0
    while (end := text.find(separator, start + PIECE_SIZE)) >= 0:
        yield text[start:end]
        start = end + len(separator)
    yield text[start:]


def edited(text: str, edits: Iterable[tuple[int, int, str]]) -> str:
    """The text with the stretch from each start to its end replaced. `re.sub` would hold it a third time meanwhile."""
    result, position = "", 0
    parts: list[str] = []
    for start, end, replacement in chain(edits, [(len(text), len(text), "")]):
        while start - position > PIECE_SIZE:
            result += "".join([*parts, text[position : position + PIECE_SIZE]])  # CPython grows it in place
            parts, position = [], position + PIECE_SIZE
        parts += text[position:start], replacement
        position = end
        if len(parts) > _MOST_PARTS:
            result += "".join(parts)
            parts = []
    result += "".join(parts)
    return result
