"""GATHER, GATHER_ND and EMBEDDING_LOOKUP."""

import math
from dataclasses import dataclass

import numpy as np

from micro_kernels.primitives.arrays import Array, Ints
from micro_kernels.primitives.fixed_point import wrap
from micro_kernels.status import Status, UndefinedBehaviourError


@dataclass(frozen=True)
class GatherParams:
    """Parameters of GATHER. Axes exclude the vector axis. With ``checked``, a bad index returns an error status."""

    axis: int = 0
    batch_dims: int = 0
    checked: bool = False


@dataclass(frozen=True)
class GatherNdParams:
    """The bounds checks of GATHER_ND: ``checked`` tests a slice's offset, the others each index against its axis."""

    checked: bool = True
    refuses_negative: bool = False
    refuses_large: bool = False


@dataclass(frozen=True)
class LookupParams:
    scales: tuple[float, ...]
    """One for each row of the table, or one for all."""


def gather(params: GatherParams, x: Array, indexes: Array, output: Array) -> Status:
    """``np.take`` along the axis, separately for each index of the first ``batch_dims`` axes."""
    shape, axis = x.shape[1:], params.axis
    batches, outer = math.prod(shape[: params.batch_dims]), math.prod(shape[params.batch_dims : axis])
    if (outside := indexes[(indexes < 0) | (indexes >= shape[axis])]).size:
        if params.checked:
            return Status.FAILED_CHECK_CONDITION
        raise UndefinedBehaviourError(f"index {outside[0]} is out of range for an axis of size {shape[axis]}")
    if output.size:
        vector, batch, row, _ = np.indices((len(x), batches, outer, 1), sparse=True)
        slices = x.reshape(len(x), batches, outer, shape[axis], -1)
        output[...] = slices[vector, batch, row, indexes.reshape(len(x), batches, 1, -1)].reshape(output.shape)
    return Status.OK


def _slice_offsets(shape: tuple[int, ...], indexes: Array) -> Ints:
    """The element offset of each slice that the last axis of ``indexes`` selects. The sum wraps as C's does."""
    strides = np.array([math.prod(shape[axis + 1 :]) for axis in range(indexes.shape[-1])], np.int64)
    offsets: Ints = indexes.astype(np.int64) @ strides
    return offsets if indexes.dtype == np.int64 else wrap(offsets)


def gather_nd(params: GatherNdParams, x: Array, indexes: Array, output: Array) -> Status:
    """Where only a slice's offset is checked, an index beyond its own axis spills into the axis before it."""
    shape, depth = x.shape[1:], indexes.shape[-1]
    length = math.prod(shape[depth:])
    offsets = _slice_offsets(shape, indexes).reshape(len(x), -1)
    if (params.refuses_negative and np.any(indexes < 0)) or (params.refuses_large and np.any(indexes >= shape[:depth])):
        return Status.FAILED_CHECK_CONDITION
    if np.any((offsets < 0) | (offsets > math.prod(shape) - length)):
        if params.checked:
            return Status.FAILED_CHECK_CONDITION
        raise UndefinedBehaviourError(f"an index points outside the shape {list(shape)}")
    return gather(GatherParams(), x.reshape(len(x), -1, length), offsets // length, output)


def dequantizing_lookup(params: LookupParams, table: Array, indexes: Array, output: Array) -> Status:
    """Rows of integers times their scale, in float32. An index outside the table returns an error status."""
    codes = np.empty(output.shape, table.dtype)
    if (status := gather(GatherParams(checked=True), table, indexes, codes)) is Status.OK:
        scales = np.broadcast_to(np.array(params.scales, np.float32), table.shape[1])[indexes]
        output[...] = codes.astype(np.float32) * np.expand_dims(scales, tuple(range(2, output.ndim)))
    return status
