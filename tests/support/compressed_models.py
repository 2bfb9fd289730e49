"""Constants in TFLM's compressed forms, and layers that read them."""

import heapq
from collections import Counter
from dataclasses import replace

import numpy as np

from micro_rt.model.builder import build, constant, layer, tensor
from micro_rt.model.graph import Compression


def bit_stream(text):
    """The bytes of a string of 0 and 1, in whole words."""
    return np.packbits(np.array([*map(int, text)] + [0] * (-len(text) % 32), np.uint8))


def packed_indexes(indexes, width):
    return bit_stream("".join(f"{each:0{width}b}" for each in np.ravel(indexes)))


def with_metadata(blank, indexes, width, tables):
    """A constant like ``blank`` that the compression metadata lists. Its values come with writing and reading."""
    tables = np.asarray(tables, blank.dtype).ravel().view(np.uint8)
    compression = Compression(width, packed_indexes(indexes, width), tables)
    return replace(blank, data=np.zeros(blank.shape, blank.dtype), compression=compression)


def decode_inputs(method, stream, table, *settings):
    header = bytes([method, 1, 0, 0, 1, *settings]).ljust(16, b"\0")
    return [constant("uint8", stream), constant("uint8", np.frombuffer(header + table.tobytes(), np.uint8))]


def huffman_inputs(values, width, entry_type):
    """Every level of the table takes ``width`` bits."""
    heap = [(count, [(symbol, "")]) for symbol, count in Counter(values.ravel().tolist()).items()]
    heapq.heapify(heap)
    while len(heap) > 1:
        pair = heapq.heappop(heap), heapq.heappop(heap)
        merged = [(symbol, f"{bit}{code}") for bit, (_, codes) in enumerate(pair) for symbol, code in codes]
        heapq.heappush(heap, (pair[0][0] + pair[1][0], merged))
    codes = {symbol: code or "0" for symbol, code in heap[0][1]}
    shift, table = 8 * np.dtype(entry_type).itemsize - 5, []

    def add_level(prefix):
        start = len(table)
        table.extend([0] * 2**width)
        for index in range(2**width):
            bits = f"{prefix}{index:0{width}b}"
            if found := [(symbol, code) for symbol, code in codes.items() if bits.startswith(code)]:
                ((symbol, code),) = found
                table[start + index] = (16 + len(code) - len(prefix)) << shift | symbol % 256**values.itemsize
            elif any(code.startswith(bits) for code in codes.values()):
                table[start + index] = width - 1 << shift | len(table) - start - index
                add_level(bits)

    add_level("")
    stream = bit_stream("".join(codes[each] for each in values.ravel().tolist()))
    return decode_inputs(1, stream, np.array(table, entry_type), width - 1 << 4 | (entry_type == "uint32"))


def compressed_sum():
    """An ADD, which expands nothing, of 16 compressed ones."""
    x, ones, y = (tensor("float32", (16,)) for _ in range(3))
    return build(layer("ADD", [x, with_metadata(ones, [1] * 16, 1, [0, 1])], y))


def compressed_dense():
    """The weights [[1, 2, 1, 2], [2, 2, 1, 1]]."""
    weights = with_metadata(tensor("float32", (2, 4)), [0, 1, 0, 1, 1, 1, 0, 0], 1, [1, 2])
    inputs = [tensor("float32", (1, 4)), weights, constant("float32", [0, 0])]
    return build(layer("FULLY_CONNECTED", inputs, tensor("float32", (1, 2))))
