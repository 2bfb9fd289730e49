"""Which elements of its operands a kernel reads for one output, as flat indexes and in the order of its loops."""

from collections.abc import Iterator
from typing import TypeAlias

import numpy as np

from micro_kernels.primitives.arrays import Array
from micro_kernels.primitives.window import Tap, Window
from micro_rt.operators.description import LayerDescription
from micro_rt.workbench.explanation.stages import Explanation, Index, index_in, positions_of

Pairs: TypeAlias = Iterator[tuple[int, int]]
"""For each product, an element of the first operand and one of the second."""


def window_pixels(window: Window, images: Array, shape: Index, index: Index) -> Iterator[tuple[Tap, Array]]:
    """The taps that fall inside the image for the output pixel at ``index``, each with the pixel under it."""
    for tap in window.taps(images.shape, shape):
        if place := _place(tap.output_region, shape, index):
            yield tap, tap.of_input(images)[(*index[:-3], *place)]


def convolution_pairs(calc: Explanation) -> Pairs:
    x = positions_of(calc.operand(0))
    if (columns := LayerDescription(calc.call).columns_read) is not None:
        x = x[..., :columns, :]
    convolution = calc.params.layout.arrange(x, positions_of(calc.operand(1)), calc.output.shape)
    images, filters, shape = convolution
    index = index_in(shape, calc.flat_index)
    group = index[-1] // (shape[-1] // convolution.groups)
    for tap, pixel in window_pixels(calc.params.window, images, shape, index):
        yield from zip(
            pixel.reshape(convolution.groups, -1)[group], filters[index[-1], tap.row, tap.column], strict=True
        )


def transpose_conv_pairs(calc: Explanation) -> Pairs:
    x, filters = positions_of(calc.operand(0)), positions_of(calc.operand(1))
    shape, index = calc.output.shape, (0, *calc.index)
    for tap in reversed(list(calc.params.window.taps(shape, x.shape))):
        if place := _place(tap.input_region, shape, index):
            pixel = tap.of_output(x)[(*index[:-3], *place)]
            yield from zip(pixel, filters[index[-1], tap.row, tap.column], strict=True)


def matmul_pairs(calc: Explanation) -> Pairs:
    a, b = positions_of(calc.operand(0)[0]), positions_of(calc.operand(1)[0])
    rows = a.swapaxes(-1, -2) if calc.params.adjoint_lhs else a
    columns = b if calc.params.adjoint_rhs else b.swapaxes(-1, -2)
    left, right = np.broadcast_arrays(rows[..., :, None, :], columns[..., None, :, :])
    index = index_in(left.shape[:-1], calc.flat_index)
    return zip(left[index], right[index], strict=True)


def _place(region: tuple[slice, slice], shape: Index, index: Index) -> Index | None:
    """The row and the column of a pixel within a region of its image, if it lies there."""
    spans = [(range(extent)[part], at) for part, extent, at in zip(region, shape[-3:-1], index[-3:-1], strict=True)]
    return tuple(span.index(at) for span, at in spans) if all(at in span for span, at in spans) else None
