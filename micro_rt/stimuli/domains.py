"""The values that make sense for a model's input, judged by its type and by what reads it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from micro_kernels.primitives.arrays import Array
from micro_rt.model.graph import Operator, Subgraph, Tensor
from micro_rt.model.tensor_types import QUANTIZED_TYPES, byte_count

_PASS_VALUES_ON = frozenset({"CAST", "EXPAND_DIMS", "RESHAPE", "SQUEEZE", "TRANSPOSE"})
_NEED_POSITIVE = frozenset({"LOG", "RSQRT", "SQRT"})
_PLAIN_INTEGERS = 100
"""The bound on wide integers without a scale: counts and sizes, whose sums and products must not overflow."""


@dataclass(frozen=True)
class Domain:
    """The values from ``low`` to ``high``, both included. ``rest`` stands for a real zero.

    ``step`` is the scale of the QUANTIZE that reads these floats, or 0.
    """

    low: float
    high: float
    rest: float
    is_whole: bool
    step: float = 0

    def positive(self, share: float = 1) -> Self:
        """This share of the values above ``rest``."""
        low = min(self.high, self.rest + (1 if self.is_whole else (self.high - self.rest) / 1024))
        span = (self.high - low) * share
        return replace(self, low=low, high=low + (int(span) if self.is_whole else span), rest=low)

    @np.errstate(over="ignore")
    def typed(self, values: ArrayLike, tensor: Tensor) -> Array:
        """Numbers of this domain, in the tensor's type."""
        return np.asarray(values).astype(np.int64 if self.is_whole else np.float32).astype(tensor.dtype)


def domain_of(graph: Subgraph, tensor: Tensor) -> Domain:
    uses = list(_uses(graph, tensor.index))
    if extents := [extent for operator, position in uses if (extent := _indexed_extent(graph, operator, position))]:
        return Domain(0, min(min(extents) - 1, _integer_range(tensor)[1] if _is_whole(tensor) else 2**24), 0, True)
    if _is_whole(tensor):
        low, high = _integer_range(tensor)
        if tensor.dtype.itemsize > 2:
            bound = 2**16 if tensor.scales.size else _PLAIN_INTEGERS
            low, high = max(low, -bound), bound
        domain = Domain(low, high, min(max(tensor.zero_point, low), high), True)
    else:
        quantized = (graph.tensors[each.outputs[0]] for each, _ in uses if each.name == "QUANTIZE" and each.outputs)
        domain = next(map(_real_range, filter(_has_real_range, quantized)), Domain(-1, 1, 0, False))
    return domain.positive() if any(operator.name in _NEED_POSITIVE for operator, _ in uses) else domain


def _is_whole(tensor: Tensor) -> bool:
    return "float" not in tensor.type and "complex" not in tensor.type


def _integer_range(tensor: Tensor) -> tuple[int, int]:
    if tensor.type == "bool":
        return 0, 1
    codes = 2 ** byte_count(tensor.type, 8)
    return (0, codes - 1) if tensor.type.startswith("uint") else (-codes // 2, codes // 2 - 1)


def _has_real_range(tensor: Tensor) -> bool:
    is_sane = 0 < float(tensor.scale) < 2**64 and abs(tensor.zero_point) < 2**16
    return is_sane and tensor.type in QUANTIZED_TYPES


def _real_range(tensor: Tensor) -> Domain:
    """What a quantized tensor can hold, and two quantization steps more on each side, so that its clamp is met."""
    low, high = _integer_range(tensor)
    scale = float(tensor.scale)
    return Domain((low - 2 - tensor.zero_point) * scale, (high + 2 - tensor.zero_point) * scale, 0, False, scale)


def _uses(graph: Subgraph, index: int) -> Iterator[tuple[Operator, int]]:
    """The operators that compute with a tensor's values, each with the position at which it takes them."""
    waiting, seen = [index], {index}
    while waiting:
        index = waiting.pop()
        for operator in graph.readers.get(index, ()):
            if operator.name in _PASS_VALUES_ON and operator.inputs[0] == index:
                waiting += [each for each in operator.outputs if each not in seen]
                seen.update(operator.outputs)
            else:
                yield from ((operator, position) for position, each in enumerate(operator.inputs) if each == index)


def _indexed_extent(graph: Subgraph, operator: Operator, position: int) -> int:
    """The length of the shortest axis that this input indexes, or 0 if it is no index."""
    if len(operator.inputs) != 2:
        return 0
    first, second = (graph.tensors[index].shape for index in operator.inputs)
    match operator.name, position:
        case "GATHER", 1 if first:
            return first[int(operator.options["axis"]) % len(first)]
        case "GATHER_ND", 1 if second:
            return min(first[: second[-1]], default=0)
        case "EMBEDDING_LOOKUP", 0 if second:
            return second[0]
    return 0
