"""CONV_2D, DEPTHWISE_CONV_2D and FULLY_CONNECTED: three layouts of one grouped convolution."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum
from typing import NamedTuple

import numpy as np

from micro_kernels.primitives.arrays import Array, Floats
from micro_kernels.primitives.clamp import Clamp
from micro_kernels.primitives.cpu import HOST, Cpu
from micro_kernels.primitives.dot_products import exact_matmul, exact_type, sequential_matmul, wrapped
from micro_kernels.primitives.requantize import OutputStage
from micro_kernels.primitives.window import Tap, Window
from micro_kernels.status import Status

_PATCH_ELEMENTS = 2**23
"""The most input values that are gathered at a time."""


class Convolution(NamedTuple):
    """A grouped convolution: images in NHWC, and filters ``(outputs, height, width, channels of a group)``."""

    images: Array
    filters: Array
    shape: tuple[int, ...]
    """The result's shape, in NHWC."""

    @property
    def groups(self) -> int:
        return int(self.images.shape[-1] // self.filters.shape[-1])


class Layout(Enum):
    """The axes of the weights: output channel, height, width, input channel."""

    CONV = "OHWI"
    DEPTHWISE = "1HWO"
    DENSE = "OI"

    def arrange(self, x: Array, weights: Array, output_shape: tuple[int, ...]) -> Convolution:
        """Depthwise has a group per input channel, and a dense layer sees each row as an image of one pixel."""
        if self is Layout.DENSE:
            outputs, depth = weights.shape[-2:]
            rows = x.reshape(-1, 1, 1, depth)
            return Convolution(rows, weights.reshape(outputs, 1, 1, depth), (len(rows), 1, 1, outputs))
        images = x.reshape(-1, *x.shape[-3:])
        filters = weights.swapaxes(0, 3) if self is Layout.DEPTHWISE else weights
        return Convolution(images, filters, (len(images), *output_shape[-3:]))


@dataclass(frozen=True, eq=False)
class WeightedParams:
    """Parameters of a quantized convolution or FULLY_CONNECTED. The offsets are the negated zero points.

    With ``columns_read``, the input's further columns count as padding.
    """

    layout: Layout
    window: Window
    input_offset: int
    weights_offset: int
    accumulator_bits: int
    output_stage: OutputStage
    columns_read: int | None = None


@dataclass(frozen=True)
class FloatWeightedParams:
    layout: Layout
    window: Window
    clamp: Clamp


def weighted(params: WeightedParams, x: Array, weights: Array, bias: Array | None, output: Array) -> Status:
    """The output stage of `accumulate` (``ConvPerChannel``, ``DepthwiseConvPerChannel``, ``FullyConnected``)."""
    params.output_stage.write(accumulate(params, x, weights, bias, output.shape), output)
    return Status.OK


def accumulate(params: WeightedParams, x: Array, weights: Array, bias: Array | None, shape: tuple[int, ...]) -> Array:
    """``bias + sum((x + input_offset) * (weight + weights_offset))`` over the taps inside the image.

    The result has the output's ``shape``, and wraps in ``accumulator_bits``.
    """
    dtype = np.dtype(f"int{params.accumulator_bits}")
    if params.columns_read is not None:
        x = x[..., : params.columns_read, :]
    convolution = params.layout.arrange(x, weights.astype(dtype) + params.weights_offset, shape)
    (_, filters, (_, _, width, outputs)), groups = convolution, convolution.groups
    sums, start = None, np.zeros(outputs, dtype) if bias is None else bias.reshape(-1).astype(dtype)
    for patches, taps in _patches(convolution, params.window, -params.input_offset):
        chosen = filters[:, [tap.row for tap in taps], [tap.column for tap in taps]]
        products = (_by_channel if groups > 1 and filters.shape[-1] == 1 else _by_matmul)(patches, chosen)
        sums = products if sums is None else sums + products
        start += params.input_offset * chosen.sum(axis=(1, 2), dtype=dtype)  # So the inputs can stay narrow.
    rows: Array = (np.zeros(shape, dtype) if sums is None else sums).reshape(-1, width * outputs)
    rows += np.tile(start, width)
    return rows.reshape(shape)


def float_weighted(
    params: FloatWeightedParams, x: Floats, weights: Floats, bias: Floats | None, output: Floats, *, cpu: Cpu = HOST
) -> Status:
    """Sums from +0 by filter row, filter column and input channel, skipping the padding; the bias comes last.

    FMA applies to each product.
    """
    convolution = params.layout.arrange(x, weights, output.shape)
    images, filters, shape = convolution
    by_group = filters.reshape(convolution.groups, -1, *filters.shape[1:]).transpose(2, 3, 0, 4, 1)
    sums = np.zeros(shape, np.float32)
    for tap in params.window.taps(images.shape, shape):
        partial_sums = tap.of_output(sums)
        values, start = (
            each.reshape(*each.shape[:3], convolution.groups, 1, -1) for each in (tap.of_input(images), partial_sums)
        )
        partial_sums[...] = sequential_matmul(values, by_group[tap.row, tap.column], cpu, start).reshape(
            partial_sums.shape
        )
    return write_float_sums(params, sums, bias, output)


def write_float_sums(params: FloatWeightedParams, sums: Floats, bias: Floats | None, output: Floats) -> Status:
    """Add the bias, or +0 if there is none, and clamp."""
    output[...] = params.clamp(sums + (np.float32(0) if bias is None else bias.reshape(-1))).reshape(output.shape)
    return Status.OK


def _patches(convolution: Convolution, window: Window, padding: int) -> Iterator[tuple[Array, list[Tap]]]:
    """For a few taps at a time, the inputs that each output pixel reads: ``(tap, count, height, width, channels)``."""
    images, _, shape = convolution
    limits, patch_shape = np.iinfo(images.dtype), (*shape[:3], images.shape[-1])
    dtype = images.dtype if limits.min <= padding <= limits.max else np.dtype(np.int64)
    taps, at_a_time = list(window.taps(images.shape, shape)), max(1, _PATCH_ELEMENTS // max(1, math.prod(patch_shape)))
    for some in (taps[start : start + at_a_time] for start in range(0, len(taps), at_a_time)):
        patches = np.full((len(some), *patch_shape), padding, dtype)
        for patch, tap in zip(patches, some, strict=True):
            tap.of_output(patch)[...] = tap.of_input(images)
        yield patches, some


def _by_matmul(patches: Array, filters: Array) -> Array:
    """One matrix product per group, with filters ``(outputs, tap, channels of a group)``."""
    (outputs, taps, depth), groups = filters.shape, patches.shape[-1] // filters.shape[-1]
    left = patches.reshape(taps, -1, groups, depth).transpose(2, 1, 0, 3).reshape(groups, -1, taps * depth)
    right = filters.reshape(groups, -1, taps * depth).swapaxes(1, 2)
    return exact_matmul(left, right, filters.dtype).swapaxes(0, 1).reshape(-1, outputs)


def _by_channel(patches: Array, filters: Array) -> Array:
    """For groups of one channel. The weights are repeated along a row of the image, to make NumPy's passes long."""
    (outputs, taps, _), (*_, width, channels) = filters.shape, patches.shape
    exact = exact_type(patches, filters[..., 0].T)
    values = patches if outputs == channels else patches.repeat(outputs // channels, axis=-1)
    weights = np.tile(filters[..., 0].T.astype(exact, order="C"), width)
    sums = np.einsum("trk,tk->rk", values.reshape(taps, -1, width * outputs).astype(exact), weights)
    return wrapped(sums, filters.dtype)
