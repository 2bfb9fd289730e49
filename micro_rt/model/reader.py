"""From a ``.tflite`` or ``.circle`` file to a graph whose indexes and buffers are valid.

Whether an operator's types and shapes make sense is not checked here, but by each target.
"""

import os
import struct
import warnings
from collections.abc import Iterator, Mapping
from dataclasses import replace
from types import MappingProxyType
from typing import Any

import numpy as np
from circle_schema.v0_10 import circle

from micro_kernels.primitives.arrays import Array
from micro_rt import limits
from micro_rt.errors import FileWarning, ModelError, NotModelledError
from micro_rt.files.reading import read_file
from micro_rt.model import compression, graph, schema
from micro_rt.model.containers import find_model, split_choice
from micro_rt.model.custom_options import decode_options
from micro_rt.model.graph_size import GraphSize
from micro_rt.model.tensor_types import OPAQUE_TYPES, TYPE_NAMES, unpack

_OUT_OF_BOUNDS = (struct.error, IndexError, TypeError, ValueError, OverflowError)
"""What the bindings raise when an offset or a length points outside the file."""


def load(source: str | os.PathLike[str] | bytes | bytearray | memoryview) -> graph.Model:
    """Read a model from a path or from bytes: a ``.tflite``, a ``.circle``, or C source or firmware that holds one.

    ``FILE:NAME`` chooses among several, by the array's name or its address.
    """
    if isinstance(source, bytes | bytearray | memoryview):
        name, choice, data = "the model", None, bytes(source)
    else:
        name, choice = split_choice(os.fspath(source))
        data = read_file(name if choice else source, ModelError)
    data, wrong_length = find_model(data, name, choice)
    hint = f"; {wrong_length}" if wrong_length else ""
    try:
        model = _Reader(data).model()
    except _OUT_OF_BOUNDS as error:
        outside = f"an offset points outside its {len(data):,} bytes"
        raise ModelError(f"{name} is cut short or damaged: {outside}{hint}") from error
    except ModelError as error:
        raise ModelError(f"{name} cannot be loaded: {error}{hint}") from None
    if wrong_length:
        message = f"{name}: {wrong_length}. The elements hold a whole model, so the length seems stale and is ignored"
        warnings.warn(message, FileWarning, stacklevel=2)
    return model


def _vector(values: Array | int, dtype: type[np.generic]) -> Array:
    """The bindings give 0 for a vector that the file leaves out."""
    return np.zeros(0, dtype) if isinstance(values, int) else values


class _Reader:
    def __init__(self, data: bytes) -> None:
        self.data = data
        self.root = circle.Model.Model.GetRootAs(data)
        self.size = GraphSize()
        self.compressed: dict[tuple[int, int], compression.Entry] = {}
        """By subgraph and tensor, until that tensor is read."""
        self.expanded_bytes = limits.RunningTotal(limits.TENSOR_BYTES, "its compressed constants, once expanded")

    def text(self, value: bytes | None) -> str:
        self.size.parameters.add(len(value or b""))
        return (value or b"").decode("utf-8", "replace")

    def tables(self, parent: Any, field: str, total: limits.RunningTotal) -> Iterator[tuple[int, Any]]:
        count = getattr(parent, f"{field}Length")()
        if 4 * count > len(self.data):
            raise ModelError(f"it claims {count:,} {field.lower()}, more than the file can hold")
        total.add(count)
        return ((index, getattr(parent, field)(index)) for index in range(count))

    def model(self) -> graph.Model:
        others = limits.RunningTotal(limits.OPERATORS, "its subgraphs and metadata, each counted as an operator")
        named = [(self.text(entry.Name()), entry) for _, entry in self.tables(self.root, "Metadata", others)]
        plans = [self.buffer(entry.Buffer(), name) for name, entry in named if name == graph.OFFLINE_PLAN]
        self.size.parameters.add(sum(each.size for each in plans[:-1]))
        entries, earlier_plans = dict(named), tuple(each.tobytes() for each in plans[:-1])
        stored = {
            name: self.buffer(entries[name].Buffer(), name).tobytes()
            for name in entries.keys() & {graph.OFFLINE_PLAN, compression.COMPRESSION_METADATA}
        }
        if listing := stored.pop(compression.COMPRESSION_METADATA, None):
            self.list_compressed(listing)
        subgraphs = tuple(self.subgraph(*entry) for entry in self.tables(self.root, "Subgraphs", others))
        if not subgraphs:
            raise ModelError("it has no subgraph")
        for number, index in self.compressed:
            raise ModelError(f"its compression metadata lists tensor {index} of subgraph {number}, which it lacks")
        if any(tensor.compression for each in subgraphs for tensor in each.output_tensors):
            raise NotModelledError("a graph's output is a compressed constant, which nothing expands")
        is_circle, metadata = self.data[4:8] == schema.IDENTIFIERS["circle"], MappingProxyType(stored)
        return graph.Model(subgraphs, "circle" if is_circle else "tflite", metadata, self.data, earlier_plans)

    def list_compressed(self, listing: bytes) -> None:
        count = limits.RunningTotal(limits.TENSORS, "its compressed tensors")
        for number, entry in compression.read_entries(listing):
            count.add(1)
            if self.compressed.setdefault((number, entry.tensor), entry) is not entry:
                raise ModelError(f"its compression metadata lists tensor {entry.tensor} twice")

    def subgraph(self, number: int, table: Any) -> graph.Subgraph:
        operators = self.tables(table, "Operators", self.size.operators)
        tensors = tuple(self.tensor(number, *entry) for entry in self.tables(table, "Tensors", self.size.tensors))
        return graph.Subgraph(
            name=self.text(table.Name()),
            tensors=tensors,
            operators=tuple(self.operator(*entry, tensors) for entry in operators),
            inputs=self.indexes(table.InputsAsNumpy(), tensors, "the graph's input list"),
            outputs=self.indexes(table.OutputsAsNumpy(), tensors, "the graph's output list"),
        )

    def tensor(self, subgraph: int, index: int, table: Any) -> graph.Tensor:
        name = self.text(table.Name())
        label = f"tensor {index} ({name[:80]!r})"
        if (type_name := TYPE_NAMES.get(table.Type())) is None:
            raise ModelError(f"{label} has the unknown type number {table.Type()}")
        limits.RANK.enforce(table.ShapeLength(), label)
        extents = _vector(table.ShapeAsNumpy(), np.int32).tolist()
        shape = tuple(1 if extent == -1 else extent for extent in extents)
        if min(shape, default=0) < 0:
            raise ModelError(f"{label} has the negative shape {list(shape)}")
        tensor = graph.Tensor(
            index,
            name,
            type_name,
            shape,
            _quantization(table.Quantization()),
            is_variable=table.IsVariable(),
            open_axes=tuple(axis for axis, extent in enumerate(extents) if extent == -1),
            has_shape=not table.ShapeIsNone(),
        )
        self.size.declare(tensor, label)
        if table.Sparsity() is not None or table.CompressionType():
            raise NotModelledError(f"{label} is sparse or Huffman-coded, or lies in an external file; export it dense")
        stored = self.buffer(table.Buffer(), label)
        if entry := self.compressed.pop((subgraph, index), None):
            self.expanded_bytes.add(tensor.nbytes)
            packed = graph.Compression(entry.width, stored, self.buffer(entry.buffer, label))
            return compression.expanded(tensor, packed, label)
        if not stored.size or type_name in OPAQUE_TYPES:
            return tensor
        if stored.size < tensor.nbytes:
            raise ModelError(f"{label}, {tensor}, needs {tensor.nbytes:,} bytes, but its buffer has {stored.size:,}")
        data = graph.read_only(unpack(type_name, stored, tensor.size).reshape(shape))
        return replace(tensor, data=data)

    def buffer(self, index: int, label: str) -> Array:
        count = self.root.BuffersLength()
        if index == 0 and count == 0:
            return np.zeros(0, np.uint8)
        if index >= count:
            raise ModelError(f"{label} refers to buffer {index}, but there are {count}")
        table = self.root.Buffers(index)
        if table.Offset() > 1:
            raise NotModelledError(
                f"{label} has its weights stored outside the flatbuffer, where micro-controller runtimes do not look. "
                "Convert the model again without the buffer-offset option (_experimental_use_buffer_offset)."
            )
        return _vector(table.DataAsNumpy(), np.uint8)

    def operator(self, index: int, table: Any, tensors: tuple[graph.Tensor, ...]) -> graph.Operator:
        label = f"operator {index}"
        if table.OpcodeIndex() >= self.root.OperatorCodesLength():
            raise ModelError(f"{label} refers to operator code {table.OpcodeIndex()}, which the file lacks")
        code = self.root.OperatorCodes(table.OpcodeIndex())
        name = _operator_name(code)
        options, has_options = self.options(name, table)
        custom_code = custom_options = None
        if name == "CUSTOM" or not table.CustomOptionsIsNone():
            custom_options = _vector(table.CustomOptionsAsNumpy(), np.uint8).tobytes()
            self.size.parameters.add(len(custom_options))
        if name == "CUSTOM":
            custom_code = self.text(code.CustomCode())
            options = decode_options(custom_options or b"", self.size.parameters.add)
        return graph.Operator(
            index=index,
            name=name,
            inputs=self.indexes(table.InputsAsNumpy(), tensors, label, lowest=graph.ABSENT),
            outputs=self.indexes(table.OutputsAsNumpy(), tensors, label),
            options=options,
            has_options=has_options,
            intermediates=self.indexes(table.IntermediatesAsNumpy(), tensors, label),
            version=code.Version(),
            custom_code=custom_code,
            custom_options=custom_options,
        )

    def indexes(
        self, values: Array | int, tensors: tuple[graph.Tensor, ...], label: str, lowest: int = 0
    ) -> tuple[int, ...]:
        vector = _vector(values, np.int32)
        limits.OPERANDS.enforce(vector.size, label)
        self.size.connections.add(vector.size)
        indexes = tuple(vector.tolist())
        for index in indexes:
            if not lowest <= index < len(tensors):
                raise ModelError(f"{label} refers to tensor {index}, but there are {len(tensors)}")
        self.size.use(tensors[index] for index in indexes if index != graph.ABSENT)
        return indexes

    def options(self, operator_name: str, table: Any) -> tuple[Mapping[str, Any], bool]:
        if (kind := schema.options_table(operator_name)) is None:
            return graph.NO_OPTIONS, False
        stored = table.BuiltinOptions() if table.BuiltinOptionsType() == schema.OPTIONS_CODES[kind] else None
        options = schema.new_table(kind)
        if stored is not None:
            options = type(options).InitFromBuf(stored.Bytes, stored.Pos)
        vectors = (each for each in vars(options).values() if isinstance(each, bytes | np.ndarray))
        self.size.parameters.add(sum(len(each) if isinstance(each, bytes) else each.nbytes for each in vectors))
        return schema.options_from_object(options), stored is not None


def _quantization(table: Any) -> graph.Quantization | None:
    """The file has 64 bits for a zero point, of which the runtimes keep the low 32."""
    if table is None:
        return None
    scales, zero_points = _vector(table.ScaleAsNumpy(), np.float32), _vector(table.ZeroPointAsNumpy(), np.int64)
    zero_points = zero_points.astype(np.int32).astype(np.int64)
    return graph.Quantization(graph.read_only(scales), graph.read_only(zero_points), table.QuantizedDimension())


def _operator_name(code: Any) -> str:
    """Old files fill only the 8-bit code, new ones stop it at 127, and circle's own operators are negative."""
    wide, narrow = code.BuiltinCode(), code.DeprecatedBuiltinCode()
    number = wide if wide < 0 else max(wide, narrow) if narrow >= 0 else wide or narrow
    return schema.OPERATOR_NAMES.get(number, f"BUILTIN_{number}")
