"""CONV_2D, DEPTHWISE_CONV_2D and FULLY_CONNECTED: three layouts of one grouped convolution."""

from dataclasses import dataclass
from enum import Enum
from typing import NamedTuple

import numpy as np

from micro_kernels.arrays import Array, Floats
from micro_kernels.clamp import Clamp
from micro_kernels.cpu import HOST, Cpu
from micro_kernels.dot_products import exact_matmul, sequential_matmul
from micro_kernels.requantize import OutputStage
from micro_kernels.status import Status
from micro_kernels.window import Window

_PATCH_ELEMENTS = 2**23
"""The most input values that are gathered for one matrix product."""


class Convolution(NamedTuple):
    """Images ``(count, height, width, channels)`` under filters ``(outputs, height, width, channels of a group)``."""

    images: Array
    filters: Array
    shape: tuple[int, ...]
    """Of the result, as images."""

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
    """The offsets are added to the codes: they are the zero points, negated.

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
    is_depthwise = convolution.groups > 1 and convolution.filters.shape[-1] == 1
    sums = (_sum_by_channel if is_depthwise else _sum_by_matmul)(convolution, params.window, params.input_offset)
    if bias is not None:
        sums += bias.reshape(-1).astype(dtype)
    return sums.reshape(shape)


def float_weighted(
    params: FloatWeightedParams, x: Floats, weights: Floats, bias: Floats | None, output: Floats, *, cpu: Cpu = HOST
) -> Status:
    """Sums from +0 by filter row, filter column and input channel, skipping the padding; the bias comes last.

    Fused: each product with its addition.
    """
    convolution = params.layout.arrange(x, weights, output.shape)
    images, filters, shape = convolution
    by_group = filters.reshape(convolution.groups, -1, *filters.shape[1:]).transpose(2, 3, 0, 4, 1)
    sums = np.zeros(shape, np.float32)
    for tap in params.window.taps(images.shape, shape):
        so_far = tap.of_output(sums)
        values, start = (
            each.reshape(*each.shape[:3], convolution.groups, 1, -1) for each in (tap.of_input(images), so_far)
        )
        so_far[...] = sequential_matmul(values, by_group[tap.row, tap.column], cpu, start).reshape(so_far.shape)
    output[...] = params.clamp(sums + (np.float32(0) if bias is None else bias.reshape(-1))).reshape(output.shape)
    return Status.OK


def _sum_by_matmul(convolution: Convolution, window: Window, offset: int) -> Array:
    """Gathers each output's inputs into a row (im2col). The codes stay narrow: the offset is applied to the sums."""
    images, filters, shape = convolution
    if not np.iinfo(images.dtype).min <= -offset <= np.iinfo(images.dtype).max:
        images = images.astype(np.int64)  # the padding holds the zero point
    groups, depth = convolution.groups, filters.shape[-1]
    taps, rows = list(window.taps(images.shape, shape)), shape[0] * shape[1] * shape[2]
    at_a_time = max(1, _PATCH_ELEMENTS // max(1, rows * images.shape[-1]))
    sums = np.zeros((groups, rows, shape[-1] // groups), filters.dtype)
    for some in (taps[start : start + at_a_time] for start in range(0, len(taps), at_a_time)):
        patches = np.full((len(some), *shape[:3], groups * depth), -offset, images.dtype)
        for patch, tap in zip(patches, some, strict=True):
            tap.of_output(patch)[...] = tap.of_input(images)
        left = patches.reshape(len(some), rows, groups, depth).transpose(2, 1, 0, 3).reshape(groups, rows, -1)
        chosen = filters[:, [tap.row for tap in some], [tap.column for tap in some]]
        right = chosen.reshape(groups, shape[-1] // groups, -1).swapaxes(1, 2)
        sums += exact_matmul(left, right, sums.dtype)
        sums += offset * right.sum(axis=1, keepdims=True, dtype=sums.dtype)
    return sums.swapaxes(0, 1).reshape(shape)


def _sum_by_channel(convolution: Convolution, window: Window, offset: int) -> Array:
    """One multiplication and one addition per tap, with the weights repeated along a row to make the passes long."""
    images, filters, shape = convolution
    copies = shape[-1] // images.shape[-1]
    centred = np.add(images if copies == 1 else images.repeat(copies, axis=-1), offset, dtype=filters.dtype)
    sums = np.zeros(shape, filters.dtype)
    for tap in window.taps(images.shape, shape):
        values = tap.of_input(centred)
        tap.of_output(sums)[...] += values * np.tile(filters[:, tap.row, tap.column, 0], (values.shape[-2], 1))
    return sums
