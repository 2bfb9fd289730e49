"""Hashable keys that are equal only where two computations are bound to give the same bits."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import fields, is_dataclass
from enum import Enum
from functools import partial
from types import FunctionType
from weakref import WeakKeyDictionary

import numpy as np

from micro_kernels.operators import conversions, float_softmax, unary, weighted
from micro_kernels.operators.fixed_point_softmax import LONG_SHIFT_SUM, FixedPointSoftmaxParams, fixed_point_softmax
from micro_rt.bits import digest
from micro_rt.model.graph import Model, Operator, Subgraph, Tensor
from micro_rt.operators.call import Call, Kernel
from micro_rt.operators.node import Node
from micro_rt.targets.verdict import Step

CPU_PROPERTIES: Mapping[Kernel, tuple[str, ...]] = {
    conversions.quantize: ("casts",),
    conversions.cast: ("casts",),
    fixed_point_softmax: ("masks_shifts",),
    float_softmax.unchecked_softmax: ("libm",),
    unary.apply_function: ("libm",),
    weighted.float_weighted: ("contracts", "floats_are_modelled"),
}
"""All that some common kernels ask of their CPU. Any other that takes one may ask for all its arithmetic."""

_THEMSELVES = Enum | FunctionType | Model | Subgraph | Operator | Node
_ARRAYS = np.ndarray | np.generic
_NUMBERS = int | float | slice
_of_call: WeakKeyDictionary[Call, Hashable] = WeakKeyDictionary()


def step_fingerprint(step: Step) -> Hashable:
    """Covers the call, and what can stop a run: the triggers of hazards, which may compute as the CPU does."""
    if step.call is None:
        return step.node
    watched = tuple(finding.hazard.id for finding in step.findings if finding.hazard.trigger)
    call = call_fingerprint(step.call, step.node.subgraph)
    return step.node.operator, call, watched and (watched, step.node.cpu.arithmetic)


def call_fingerprint(call: Call, graph: Subgraph) -> Hashable:
    """Covers the kernel, its KernelData, tensors and period, and what it asks of the CPU."""
    if call not in _of_call:
        params = call.params
        if isinstance(params, FixedPointSoftmaxParams) and _has_short_rows(call):
            params = params.exponential.values
        parts = call.kernel, params, call.operands, call.outputs, call.period, asked_of_the_cpu(call)
        _of_call[call] = fingerprint(parts, graph)
    return _of_call[call]


def asked_of_the_cpu(call: Call) -> Hashable:
    if "cpu" not in call.keywords or (call.kernel is fixed_point_softmax and _has_short_rows(call)):
        return None
    return tuple(getattr(call.cpu, name) for name in CPU_PROPERTIES.get(call.kernel, ("arithmetic",)))


def _has_short_rows(call: Call) -> bool:
    """Such a softmax never shifts too far. Most classifiers end in one, which would otherwise set apart all builds."""
    x = call.operands[0].tensor
    return x is not None and max(x.shape[-1:], default=1) < LONG_SHIFT_SUM


def fingerprint(value: object, graph: Subgraph | None = None) -> Hashable:
    """What cannot be taken apart, such as a function or a tensor of ``graph``, stands for itself."""
    if value is None or isinstance(value, _THEMSELVES):
        return value
    if isinstance(value, _ARRAYS):
        return value.dtype, value.shape, digest([np.asarray(value)])
    if isinstance(value, _NUMBERS):
        return repr(value)
    if isinstance(value, Tensor) and graph and value in graph.tensors[value.index : value.index + 1]:
        return value
    if (parts := _parts(value)) is not None:
        return type(value), *(fingerprint(part, graph) for part in parts)
    return value if isinstance(value, Hashable) else id(value)


def _parts(value: object) -> Iterable[object] | None:
    if isinstance(value, tuple | list):
        return value
    if isinstance(value, Mapping):
        return value.items()
    if isinstance(value, partial):
        return value.func, value.args, value.keywords
    if is_dataclass(value) and not isinstance(value, type):
        return [getattr(value, each.name) for each in fields(value)]
    return None
