"""Hashable keys that are equal only where two computations are bound to give the same bits."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import fields, is_dataclass
from enum import Enum
from functools import partial

import numpy as np

from micro_kernels.operators.fixed_point_softmax import fixed_point_softmax
from micro_rt.bits import digest
from micro_rt.model.graph import Model, Operator, Subgraph, Tensor
from micro_rt.operators.call import Call
from micro_rt.operators.node import Node
from micro_rt.targets.verdict import Step


def step_fingerprint(step: Step) -> Hashable:
    """Covers the kernel, its KernelData and operands, the CPU if the kernel asks for it, and what can stop a run."""
    if (call := step.call) is None:
        return step.node
    watched = [finding.hazard.id for finding in step.findings if finding.hazard.trigger]
    parts = step.node.operator, call.kernel, call.params, call.operands, _asked_of_the_cpu(call), watched
    return fingerprint(parts, step.node.subgraph)


def _asked_of_the_cpu(call: Call) -> Hashable:
    """Most classifiers end in the integer softmax, which would otherwise set apart all maths libraries."""
    if call.kernel is fixed_point_softmax:
        return call.cpu.masks_shifts
    return call.cpu.arithmetic if "cpu" in call.keywords else None


def fingerprint(value: object, graph: Subgraph | None = None) -> Hashable:
    """What cannot be taken apart, such as a function or a tensor of ``graph``, stands for itself."""
    if isinstance(value, np.ndarray | np.generic):
        return value.dtype, value.shape, digest([np.asarray(value)])
    if isinstance(value, int | float | slice) and not isinstance(value, Enum):
        return repr(value)
    if isinstance(value, Model | Subgraph | Operator | Node):
        return value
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
