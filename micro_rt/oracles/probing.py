"""Makes a runtime show intermediate tensors, by listing them as outputs.

The runtimes' own switches will not do: LiteRT's turns the XNNPACK delegate off, and so changes the arithmetic.
"""

import struct

from circle_schema.v0_10.circle.Model import Model
from circle_schema.v0_10.circle.TensorType import TensorType

_OUTPUTS_SLOT = 8  # Of SubGraph.outputs in its table's vtable.
_READABLE_TYPES = frozenset(
    getattr(TensorType, name)
    for name in ("BOOL", "INT8", "INT16", "INT32", "INT64", "UINT8", "UINT16", "UINT32", "UINT64", "FLOAT32", "FLOAT64")
)


def expose_intermediates(model: bytes) -> tuple[bytes, list[int]]:
    """A copy of the model, and the tensor indices of its outputs: the original ones, then every other operator result.

    The longer list is appended to the file and one offset is redirected to it. No other byte changes, so the copy
    keeps even what micro-rt cannot read.
    """
    graph = Model.GetRootAs(model, 0).Subgraphs(0)
    indices = [graph.Outputs(i) for i in range(graph.OutputsLength())]
    for operator in map(graph.Operators, range(graph.OperatorsLength())):
        for index in map(operator.Outputs, range(operator.OutputsLength())):
            if index >= 0 and index not in indices and graph.Tensors(index).Type() in _READABLE_TYPES:
                indices.append(index)
    if graph.OutputsIsNone():
        return model, []
    copy = bytearray(model) + bytes(-len(model) % 4)
    field = graph._tab.Pos + graph._tab.Offset(_OUTPUTS_SLOT)
    struct.pack_into("<I", copy, field, len(copy) - field)
    return bytes(copy) + struct.pack(f"<I{len(indices)}i", len(indices), *indices), indices
