"""TFLM's three ways to compress a constant. Each has a stream of bytes, read from the highest bit down, and a table.

The functions return flat arrays. They raise where upstream would use what lies beyond the stream or the table.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from micro_kernels.primitives.arrays import Array, Ints
from micro_kernels.status import Status, UndefinedBehaviourError


@dataclass(frozen=True)
class DecodeParams:
    """What TFLM_DECODE writes to each output. Its inputs are constants, so that is worked out once."""

    expanded: Sequence[Array]


def decode(params: DecodeParams, *outputs: Array) -> Status:
    for output, values in zip(outputs, params.expanded, strict=True):
        output[...] = values.reshape(output.shape[1:])
    return Status.OK


def channel_of_elements(count: int, channels: int, *, last_axis: bool) -> Ints:
    """For a tensor whose channels lie along its first or its last axis."""
    if count % channels:
        raise UndefinedBehaviourError(f"{count} elements do not divide into {channels} channels")
    return np.arange(count) % channels if last_axis else np.arange(count) // max(1, count // channels)


def expand_indexes(stream: Array, width: int, table: Array, starts: Ints) -> Array:
    """Element ``i`` is ``table[starts[i] + index]``, with the ``i``-th index of ``width`` bits."""
    bits = _bits(stream, width * starts.size).reshape(starts.size, width)
    return _entries(table, starts + (np.packbits(bits, axis=1)[:, 0] >> (8 - width)))


def expand_pruned(stream: Array, table: Array, zero_points: Array) -> Array:
    """Element ``i`` is the table's next value if bit ``i`` is set, and otherwise ``zero_points[i]``."""
    kept = np.flatnonzero(_bits(stream, zero_points.size))
    values = zero_points.astype(table.dtype)
    values[kept] = _entries(table, np.arange(kept.size))
    return values


def expand_huffman(stream: Array, table: Array, first_width: int, count: int) -> Ints:
    """The symbols of ``count`` codes, by a table of uint16 or uint32 whose first level takes ``first_width`` bits.

    From its highest bit down, an entry has a flag, a length of 4 bits and a value. With the flag, the value is a symbol
    and the length is how many of the bits just read belong to it. Without, the next level starts so many entries
    further on, and takes one bit more than the length.
    """
    value_bits = 8 * table.itemsize - 5
    entries = [(each >> value_bits + 4, each >> value_bits & 15, each % 2**value_bits) for each in table.tolist()]
    data, end = stream.tobytes() + bytes(3), 8 * stream.size
    symbols, position = list[int](), 0
    offset, width = 0, first_width
    while len(symbols) < count:
        window = int.from_bytes(data[position // 8 : position // 8 + 3], "big")
        offset += (window >> 24 - position % 8 - width) % 2**width
        if offset >= len(entries):
            raise UndefinedBehaviourError(f"a code leads to entry {offset} of a table of {len(entries)}")
        is_symbol, length, value = entries[offset]
        position += min(length, width) if is_symbol else width
        if position > end:
            raise UndefinedBehaviourError(f"its codes end after {len(symbols)} of {count} values")
        if is_symbol:
            symbols.append(value)
        offset, width = (0, first_width) if is_symbol else (offset + value, length + 1)
    return np.array(symbols, np.int64)


def _bits(stream: Array, count: int) -> Array:
    if count > 8 * stream.size:
        raise UndefinedBehaviourError(f"it reads {count} bits from {stream.size} bytes")
    return np.unpackbits(stream, count=count)


def _entries(table: Array, places: Ints) -> Array:
    if places.size and places.max() >= table.size:
        raise UndefinedBehaviourError(f"it reads entry {places.max()} of a table of {table.size}")
    return table[places]
