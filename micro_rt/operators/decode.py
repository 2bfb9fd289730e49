"""TFLM_DECODE, which expands compressed constants into the arena for the layer after it."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from micro_kernels.operators import decompression
from micro_kernels.primitives.arrays import Array, Ints
from micro_rt.model.graph import Tensor
from micro_rt.model.tensor_types import pack, whole_elements
from micro_rt.operators.call import Call
from micro_rt.operators.node import Node
from micro_rt.operators.outcomes import modelled_only_if, undefined_unless

_HEADER_BYTES = 16


class Method(IntEnum):
    """A way to compress, by its number in the header."""

    LOOKUP = 0
    HUFFMAN = 1
    PRUNING = 2


@dataclass(frozen=True)
class Encoded:
    """One output, with the bytes of its two inputs: the stream, and a header followed by a table.

    The header has the method in byte 0, versions in bytes 1 and 4, and the method's settings from byte 5 on.
    """

    stream: Array
    header: bytes
    table: Array
    output: Tensor

    @property
    def method(self) -> int:
        return self.header[0]

    @property
    def has_wide_entries(self) -> bool:
        """Whether a Huffman table has 32 bits per entry, and not 16."""
        return bool(self.header[5] & 1)


def encoded_outputs(node: Node) -> list[Encoded]:
    stored = [
        np.frombuffer(pack(tensor.type, node.constant(position)), np.uint8)
        for position, tensor in enumerate(node.all_inputs())
    ]
    modelled_only_if(all(each.size >= _HEADER_BYTES for each in stored[1::2]), "a header is cut short")
    return [
        Encoded(stream, ancillary[:_HEADER_BYTES].tobytes(), ancillary[_HEADER_BYTES:], output)
        for stream, ancillary, output in zip(stored[::2], stored[1::2], node.outputs, strict=True)
    ]


def configure_decode(node: Node) -> Call:
    outputs = encoded_outputs(node)
    for each in outputs:
        outcome = modelled_only_if if each.method == Method.HUFFMAN else undefined_unless
        outcome(each.output.size <= 8 * each.stream.size, f"{each.stream.size} bytes are too few for {each.output}")
    expanded = tuple(_EXPAND[Method(each.method)](each) for each in outputs)
    return node.call(decompression.decode, decompression.DecodeParams(expanded))


def _channels(y: Tensor) -> Ints:
    last_axis = y.quantization is not None and y.quantization.axis != 0
    return decompression.channel_of_elements(y.size, max(1, y.scales.size), last_axis=last_axis)


def _look_up(encoded: Encoded) -> Array:
    y, width, stride = encoded.output, encoded.header[5] & 7, encoded.header[6]
    modelled_only_if(width, "its indexes have a width of 0 bits")
    table = whole_elements(y.type, encoded.table)
    return decompression.expand_indexes(encoded.stream, width, table, stride * _channels(y))


def _huffman(encoded: Encoded) -> Array:
    y, first_width = encoded.output, (encoded.header[5] >> 4) + 1
    table = whole_elements("uint32" if encoded.has_wide_entries else "uint16", encoded.table)
    return decompression.expand_huffman(encoded.stream, table, first_width, y.size).astype(y.dtype)


def _fill_in(encoded: Encoded) -> Array:
    y = encoded.output
    undefined_unless(not y.scales.size or y.zero_points.size >= y.scales.size, f"{y.name!r} lacks some zero points")
    per_channel = y.scales.size > 1 and y.zero_points.any()
    zero_points = y.zero_points[_channels(y)] if per_channel else np.full(y.size, y.zero_point if y.scales.size else 0)
    return decompression.expand_pruned(encoded.stream, whole_elements(y.type, encoded.table), zero_points)


_EXPAND = {Method.LOOKUP: _look_up, Method.HUFFMAN: _huffman, Method.PRUNING: _fill_in}
