"""From a graph back to a flatbuffer that the real runtimes load."""

from collections.abc import Mapping
from typing import Any

import flatbuffers
import numpy as np

from micro_rt.model import schema
from micro_rt.model.compression import COMPRESSION_METADATA, Entry, write_entries
from micro_rt.model.custom_options import encode_options
from micro_rt.model.graph import OFFLINE_PLAN, Model, Operator, Subgraph, Tensor
from micro_rt.model.schema import new_table
from micro_rt.model.tensor_types import CIRCLE_TYPE_CODES, TYPE_CODES, pack

_SCHEMA_VERSION = 3
_BUFFER_ALIGNMENT = 16
_LAST_NARROW_CODE = 127


def serialize(model: Model) -> bytes:
    """The graph as a file in its format. Signatures are not kept."""
    writer = _Writer(model)
    subgraphs = [writer.subgraph(subgraph) for subgraph in model.subgraphs]
    stored, compressed = dict(model.metadata), [writer.compressed(subgraph) for subgraph in model.subgraphs]
    if any(compressed):
        stored[COMPRESSION_METADATA] = write_entries(compressed)
    entries = *((OFFLINE_PLAN, each) for each in model.earlier_plans if OFFLINE_PLAN in stored), *stored.items()
    metadata = [new_table("Metadata", name=name, buffer=writer.buffer(data)) for name, data in entries]
    root = new_table(
        "Model",
        version=_SCHEMA_VERSION,
        operatorCodes=[_operator_code(*key) for key in writer.codes],
        subgraphs=subgraphs,
        buffers=writer.buffers,
        metadata=metadata or None,
    )
    builder = flatbuffers.Builder()
    builder.Finish(root.Pack(builder), schema.IDENTIFIERS[model.format])
    return bytes(builder.Output())


def _operator_code(name: str, version: int, custom_code: str | None) -> Any:
    number = schema.OPERATOR_CODES[name]
    narrow = min(number, _LAST_NARROW_CODE)
    return new_table(
        "OperatorCode", builtinCode=number, deprecatedBuiltinCode=narrow, version=version, customCode=custom_code
    )


class _AlignedBuffer:
    """A buffer that starts on a 16-byte boundary. The schema asks for that, but the generated code ignores it."""

    def __init__(self, data: bytes) -> None:
        self.data = data

    def Pack(self, builder: Any) -> Any:  # noqa: N802 - the name that the generated code calls
        builder.Prep(_BUFFER_ALIGNMENT, len(self.data))
        return new_table("Buffer", data=np.frombuffer(self.data, np.uint8)).Pack(builder)


class _Writer:
    def __init__(self, model: Model) -> None:
        self.types: Mapping[str, int] = TYPE_CODES | CIRCLE_TYPE_CODES if model.format == "circle" else TYPE_CODES
        self.buffers: list[Any] = [new_table("Buffer")]
        self.codes: dict[tuple[str, int, str | None], int] = {}

    def buffer(self, data: bytes) -> int:
        self.buffers.append(_AlignedBuffer(data))
        return len(self.buffers) - 1

    def subgraph(self, subgraph: Subgraph) -> Any:
        return new_table(
            "SubGraph",
            name=subgraph.name,
            tensors=[self.tensor(tensor) for tensor in subgraph.tensors],
            operators=[self.operator(operator) for operator in subgraph.operators],
            inputs=list(subgraph.inputs),
            outputs=list(subgraph.outputs),
        )

    def compressed(self, subgraph: Subgraph) -> list[Entry]:
        packed = ((index, tensor.compression) for index, tensor in enumerate(subgraph.tensors))
        return [Entry(index, self.buffer(each.tables.tobytes()), each.width) for index, each in packed if each]

    def contents(self, tensor: Tensor) -> int:
        if tensor.compression:
            return self.buffer(tensor.compression.indexes.tobytes())
        return 0 if tensor.data is None else self.buffer(pack(tensor.type, tensor.data))

    def tensor(self, tensor: Tensor) -> Any:
        quantization = tensor.quantization and new_table(
            "QuantizationParameters",
            scale=tensor.scales if tensor.scales.size else None,
            zeroPoint=tensor.zero_points if tensor.zero_points.size else None,
            quantizedDimension=tensor.quantization.axis,
        )
        shape = [-1 if axis in tensor.open_axes else extent for axis, extent in enumerate(tensor.shape)]
        return new_table(
            "Tensor",
            name=tensor.name,
            type=self.types[tensor.type],
            shape=shape if tensor.has_shape or shape else None,
            buffer=self.contents(tensor),
            quantization=quantization,
            isVariable=tensor.is_variable,
        )

    def operator(self, operator: Operator) -> Any:
        key = (operator.name, operator.version, operator.custom_code)
        kind = schema.options_table(operator.name) if operator.has_options else None
        custom = operator.custom_options
        if custom is None and operator.name == "CUSTOM":
            custom = encode_options(operator.options)
        return new_table(
            "Operator",
            opcodeIndex=self.codes.setdefault(key, len(self.codes)),
            inputs=list(operator.inputs),
            outputs=list(operator.outputs),
            intermediates=list(operator.intermediates) or None,
            builtinOptionsType=schema.OPTIONS_CODES[kind or "NONE"],
            builtinOptions=kind and schema.options_to_object(kind, operator.options),
            customOptions=np.frombuffer(custom, np.uint8) if custom else None,
        )
