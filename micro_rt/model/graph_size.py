"""How large a graph is, which the size of its file does not tell.

A flatbuffer stores a table, a name or a buffer once, however many others point at it, and a shape costs the same few
bytes whatever its extents. So everything is counted each time that it is reached.
"""

import math
from collections.abc import Iterable

from micro_rt import limits
from micro_rt.model.graph import Tensor

_INDEX_TYPES = ("int32", "int64")


class GraphSize:
    """The totals of a graph that is being read. Each raises ModelError as soon as it passes its limit."""

    def __init__(self) -> None:
        self.tensors = limits.RunningTotal(limits.TENSORS, "the graph")
        self.operators = limits.RunningTotal(limits.OPERATORS, "the graph")
        self.connections = limits.RunningTotal(limits.CONNECTIONS, "the graph")
        self.parameters = limits.RunningTotal(
            limits.PARAMETER_BYTES, "names, options, quantization and integer constants"
        )
        self._memory = limits.RunningTotal(limits.GRAPH_BYTES, "all tensors, each counted once more per use")

    def declare(self, tensor: Tensor, label: str) -> None:
        """Count a new tensor. An empty axis counts as 1, since a reduction or a loop may still run along the others."""
        label = f"{label}, {tensor}"
        limits.ELEMENTS.enforce(math.prod(max(1, extent) for extent in tensor.shape), label)
        limits.TENSOR_BYTES.enforce(tensor.nbytes, label)
        self.use([tensor])

    def use(self, tensors: Iterable[Tensor]) -> None:
        """Count uses of tensors. An integer constant may be a shape or a list of axes, so it counts as a parameter."""
        for tensor in tensors:
            size = tensor.size * tensor.dtype.itemsize
            indexes = size if tensor.is_constant and tensor.type in _INDEX_TYPES else 0
            self._memory.add(size)
            self.parameters.add(len(tensor.name) + tensor.scales.nbytes + tensor.zero_points.nbytes + indexes)
