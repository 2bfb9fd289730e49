"""Comparisons, logic and selection. Inputs broadcast. NaN is unequal to everything, and the two zeros are equal."""

from dataclasses import dataclass

import numpy as np

from micro_kernels.primitives.arrays import Array
from micro_kernels.primitives.broadcasting import aligned
from micro_kernels.primitives.rescale import InputStage
from micro_kernels.status import Status

RELATIONS: dict[str, np.ufunc] = {
    "==": np.equal,
    "!=": np.not_equal,
    ">": np.greater,
    ">=": np.greater_equal,
    "<": np.less,
    "<=": np.less_equal,
    "&&": np.logical_and,
    "||": np.logical_or,
}


@dataclass(frozen=True)
class ComparisonParams:
    """Parameters of a comparison. ``relation`` is a key of `RELATIONS`; the stages bring both inputs to one scale."""

    relation: str
    input1: InputStage | None = None
    input2: InputStage | None = None


def compare(params: ComparisonParams, a: Array, b: Array, output: Array) -> Status:
    a, b = aligned(output, a, b)
    if params.input1 and params.input2:
        a, b = params.input1(a), params.input2(b)
    output[...] = RELATIONS[params.relation](a, b)
    return Status.OK


def logical_not(x: Array, output: Array) -> Status:
    output[...] = np.logical_not(x).reshape(output.shape)
    return Status.OK


def select(condition: Array, if_true: Array, if_false: Array, output: Array) -> Status:
    """Scales and zero points are ignored."""
    condition, if_true, if_false = aligned(output, condition, if_true, if_false)
    output[...] = np.where(condition, if_true, if_false)
    return Status.OK
