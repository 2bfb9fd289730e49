"""TFLM's older way to compress: an entry of the metadata lists the constants whose buffers hold indexes into tables.

That entry is a flatbuffer of its own: a version and a list of subgraphs, each a list of `Entry`.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import flatbuffers
from flatbuffers import number_types
from flatbuffers.table import Table

from micro_kernels.operators.decompression import channel_of_elements, expand_indexes
from micro_kernels.status import UndefinedBehaviourError
from micro_rt.errors import ModelError, NotModelledError
from micro_rt.model.graph import Compression, Tensor, read_only
from micro_rt.model.tensor_types import whole_elements

COMPRESSION_METADATA = "COMPRESSION_METADATA"
EXPANDED_TYPES = ("bool", "int8", "int16", "int32", "int64", "float32")
_VERSION = 1
_WIDEST_INDEX = 7
_FIELD_TYPES = (number_types.Int32Flags, number_types.Uint32Flags, number_types.Uint8Flags)


class Entry(NamedTuple):
    """A compressed tensor by its index, the buffer that has its tables, and the bits of each index into them."""

    tensor: int
    buffer: int
    width: int


def read_entries(data: bytes) -> Iterator[tuple[int, Entry]]:
    """Each entry with the number of its subgraph."""
    root = Table(data, int.from_bytes(data[:4], "little"))
    if (version := root.GetSlot(_slot(0), _VERSION, number_types.Uint32Flags)) > _VERSION:
        raise NotModelledError(f"the model's compression metadata has version {version}, and TFLM reads {_VERSION}")
    for number, subgraph in enumerate(_tables(root, 1)):
        for table in _tables(subgraph, 0):
            yield number, Entry(*(table.GetSlot(_slot(field), 0, kind) for field, kind in enumerate(_FIELD_TYPES)))


def write_entries(subgraphs: Sequence[Sequence[Entry]]) -> bytes:
    """Subgraphs after the last that has an entry are left out, as TFLM refuses an empty list."""
    builder = flatbuffers.Builder()

    def holding(field: int, tables: list[int]) -> int:
        builder.StartVector(4, len(tables), 4)
        for each in reversed(tables):
            builder.PrependUOffsetTRelative(each)
        vector = builder.EndVector()
        builder.StartObject(field + 1)
        builder.PrependUOffsetTRelativeSlot(field, vector, 0)
        return int(builder.EndObject())

    def table(entry: Entry) -> int:
        builder.StartObject(len(entry))
        for field, (kind, value) in enumerate(zip(_FIELD_TYPES, entry, strict=True)):
            builder.PrependSlot(kind, field, value, 0)
        return int(builder.EndObject())

    used = max(number for number, entries in enumerate(subgraphs, 1) if entries)
    builder.Finish(holding(1, [holding(0, list(map(table, entries))) for entries in subgraphs[:used]]))
    return bytes(builder.Output())


def expanded(tensor: Tensor, compression: Compression, label: str) -> Tensor:
    """The constant with its values. Each channel of its quantization has an equal share of the tables."""
    channels = max(1, tensor.scales.size)
    axis = tensor.quantization.axis if tensor.quantization and channels > 1 else 0
    if not 1 <= compression.width <= _WIDEST_INDEX:
        raise ModelError(f"{label} is compressed to {compression.width} bits, not 1 to {_WIDEST_INDEX}")
    if tensor.type not in EXPANDED_TYPES or not tensor.has_shape:
        raise ModelError(f"{label} is compressed, which {tensor} cannot be")
    if axis not in (0, tensor.rank - 1) or (channels > 1 and tensor.shape[axis:][:1] != (channels,)):
        raise ModelError(f"{label} is compressed, so its {channels} scales must lie along its first or last axis")
    if (needed := -(-tensor.size * compression.width // 8)) > compression.indexes.size:
        raise ModelError(f"{label} needs {needed:,} bytes of indexes, but its buffer has {compression.indexes.size:,}")
    table = whole_elements(tensor.type, compression.tables)
    stride = table.size // channels % 256  # TFLM keeps it in a byte
    starts = stride * channel_of_elements(tensor.size, channels, last_axis=axis != 0)
    try:
        values = expand_indexes(compression.indexes, compression.width, table, starts)
    except UndefinedBehaviourError as error:
        raise ModelError(f"{label} cannot be expanded: {error}") from None
    return replace(tensor, data=read_only(values.reshape(tensor.shape)), compression=compression)


def _slot(field: int) -> int:
    return 4 + 2 * field


def _tables(parent: Any, field: int) -> Iterator[Any]:
    if not (offset := parent.Offset(_slot(field))) or not parent.VectorLen(offset):
        raise ModelError("its compression metadata has an empty list, which TFLM refuses")
    for number in range(parent.VectorLen(offset)):
        yield Table(parent.Bytes, parent.Indirect(parent.Vector(offset) + 4 * number))
