"""The offsets in the arena that a model's metadata prescribes. TFLM follows them without looking for overlaps."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate, pairwise

import numpy as np

from micro_kernels.primitives.arrays import Array
from micro_rt import limits
from micro_rt.errors import MicroRtError
from micro_rt.model.graph import OFFLINE_PLAN, Model, Subgraph, Tensor
from micro_rt.operators.control_flow import called_subgraphs, subgraphs_reached
from micro_rt.operators.node import Node
from micro_rt.operators.outcomes import refused_unless, undefined_unless
from micro_rt.targets.hazard import Harm, Hazard
from micro_rt.targets.tflm.lifetimes import ENTRY, lifetimes

ONLINE = -1
"""The offset of a tensor that is left to the planner."""

_HEADER_WORDS = 3
COPIES = ("RESHAPE", "SQUEEZE", "EXPAND_DIMS")
IN_PLACE = frozenset({
    "ABS", "ADD", "CAST", "CEIL", "COS", "DEQUANTIZE", "DIV", "ELU", "EXP", "FLOOR", "FLOOR_DIV", "FLOOR_MOD",
    "HARD_SWISH", "L2_NORMALIZATION", "LEAKY_RELU", "LOG", "LOGICAL_AND", "LOGICAL_NOT", "LOGICAL_OR", "LOGISTIC",
    "LOG_SOFTMAX", "MAXIMUM", "MINIMUM", "MUL", "NEG", "PRELU", "QUANTIZE", "RELU", "RELU6", "ROUND", "RSQRT",
    "SELECT_V2", "SIN", "SOFTMAX", "SQRT", "SQUARE", "SQUARED_DIFFERENCE", "SUB", "TANH", "ZEROS_LIKE",
})  # fmt: skip
"""The operators that are done with an element of their input when they write that element of their output."""


def offline_offsets(model: Model) -> list[int]:
    """An offset for each tensor of each subgraph, or none at all. Of several plans, all are checked."""
    if (last := model.metadata.get(OFFLINE_PLAN)) is None:
        return []
    count = sum(len(subgraph.tensors) for subgraph in model.subgraphs)
    for earlier in model.earlier_plans:
        _offsets(earlier, count)
    return _offsets(last, count)


def _offsets(data: bytes, count: int) -> list[int]:
    """The metadata is int32: version, subgraph, count and offsets."""
    words: list[int] = np.frombuffer(data, "<i4", len(data) // 4).tolist()
    cut_short = f"its {OFFLINE_PLAN} is cut short, and is read past its end"
    undefined_unless(len(words) >= _HEADER_WORDS, cut_short)
    refused_unless(
        words[_HEADER_WORDS - 1] == count,
        f"its {OFFLINE_PLAN} has {words[_HEADER_WORDS - 1]} offsets for {count} tensors. Plan the model again",
    )
    undefined_unless(len(words) >= _HEADER_WORDS + count, cut_short)
    return words[_HEADER_WORDS : _HEADER_WORDS + count]


@dataclass(frozen=True)
class _Layout:
    """Per tensor of a subgraph: its bytes, which are none unless the plan places it, and the operators that need it.

    ``first`` and ``last`` are its `lifetimes`, but a variable is needed throughout.
    """

    start: Array
    end: Array
    first: Array
    last: Array

    def overlapping(self, start: Array | int, end: Array | int) -> Array:
        return np.asarray(np.maximum(self.start, start) < np.minimum(self.end, end))


def _layout(graph: Subgraph, offsets: Sequence[int]) -> _Layout:
    (created, used), end = lifetimes(graph), len(graph.operators)
    first = np.array([ENTRY if each.is_variable else created.get(each.index, end + 1) for each in graph.tensors])
    last = np.array([end if each.is_variable else used.get(each.index, ENTRY) for each in graph.tensors])
    start = np.array(offsets, np.int64)
    sizes = np.array([0 if each.is_constant else each.nbytes for each in graph.tensors], np.int64)
    return _Layout(start, start + sizes * (start != ONLINE), first, last)


@lru_cache(maxsize=8)
def _layouts(model: Model) -> tuple[_Layout, ...]:
    """None for a plan that does not fit the model, which `offline_offsets` reports."""
    try:
        offsets = offline_offsets(model)
    except MicroRtError:
        return ()
    limits.WORK.enforce(len(offsets) ** 2, "checking the model's offline plan")
    bounds = pairwise(accumulate((len(each.tensors) for each in model.subgraphs), initial=0))
    return tuple(_layout(graph, offsets[slice(*pair)]) for graph, pair in zip(model.subgraphs, bounds, strict=True))


def _overwrites_live_tensor(node: Node) -> bool:
    if OFFLINE_PLAN not in node.model.metadata or not (layouts := _layouts(node.model)):
        return False
    own, now = layouts[node.subgraph_index], node.operator.index
    alive = (own.first <= now) & (now <= own.last)
    written = np.flatnonzero((own.first == now) | (own.first == ENTRY) & (now == 0))
    for tensor in (node.subgraph.tensors[index] for index in written if own.start[index] < own.end[index]):
        others = np.flatnonzero(alive & own.overlapping(own.start[tensor.index], own.end[tensor.index]))
        victims = (node.subgraph.tensors[index] for index in others if index != tensor.index)
        if own.start[tensor.index] < 0 or not all(_may_share(node, own, tensor, each) for each in victims):
            return True
    kept = np.flatnonzero(alive & (own.first < now) & (now < own.last))
    called = {index for index in called_subgraphs(node.operator) if 0 <= index < len(layouts)}
    return any(
        layouts[callee].overlapping(own.start[index], own.end[index]).any()
        for callee in subgraphs_reached(node.model, called)
        for index in kept
    )


def _may_share(node: Node, layout: _Layout, *pair: Tensor) -> bool:
    """Whether an output may lie on an input: as a copy of it, or element for element on one that ends here."""
    x, y = sorted(pair, key=lambda each: layout.first[each.index])
    if y.index not in node.operator.outputs or x.index not in node.operator.inputs:
        return False
    if layout.start[x.index] != layout.start[y.index] or x.size != y.size or x.nbytes < y.nbytes:
        return False
    if node.name in COPIES:
        return x.index == node.operator.inputs[0]
    return node.name in IN_PLACE and bool(layout.last[x.index] == node.operator.index)


OVERLAP = Hazard(
    id="tflm-offline-plan",
    name="offline-plan-overwrites-live-tensor",
    condition=f"The model's {OFFLINE_PLAN} puts a tensor on one that is still needed, or outside the arena.",
    effect="The offsets are followed unchecked, so later layers read other values.",
    advice="Plan the model again after changing it, or remove that metadata.",
    applies=_overwrites_live_tensor,
    harm=Harm.UNDEFINED,
)
