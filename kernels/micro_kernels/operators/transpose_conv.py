"""TRANSPOSE_CONV: each input pixel, times the filters, is added to a window of the output.

The window is that of the convolution from the output back to the input, so a `Tap` has the two the other way round.
Filters are ``(outputs, height, width, inputs)``.
"""

from dataclasses import dataclass

import numpy as np

from micro_kernels.primitives.arrays import Array, Floats
from micro_kernels.primitives.clamp import Clamp
from micro_kernels.primitives.cpu import HOST, Cpu
from micro_kernels.primitives.dot_products import exact_matmul, sequential_matmul
from micro_kernels.primitives.requantize import OutputStage
from micro_kernels.primitives.window import Window
from micro_kernels.status import Status


@dataclass(frozen=True, eq=False)
class TransposeConvParams:
    window: Window
    input_offset: int
    output_stage: OutputStage


@dataclass(frozen=True)
class FloatTransposeConvParams:
    window: Window
    clamp: Clamp


def transpose_conv(params: TransposeConvParams, x: Array, filters: Array, bias: Array | None, output: Array) -> Status:
    """``output_stage(bias + sum((x + input_offset) * weight))``, with a sum that wraps in the stage's width."""
    sums = np.zeros(output.shape, f"int{params.output_stage.multiplier.rounding.accumulator_bits}")
    centred = x.astype(np.int32) + params.input_offset
    for tap in params.window.taps(output.shape, x.shape):
        partial_sums, pixels = tap.of_input(sums), tap.of_output(centred).reshape(-1, x.shape[-1])
        partial_sums += exact_matmul(pixels, filters[:, tap.row, tap.column].T, sums.dtype).reshape(partial_sums.shape)
    if bias is not None:
        sums += bias.reshape(-1)
    params.output_stage.write(sums, output)
    return Status.OK


def float_transpose_conv(
    params: FloatTransposeConvParams,
    x: Floats,
    filters: Floats,
    bias: Floats | None,
    output: Floats,
    *,
    cpu: Cpu = HOST,
) -> Status:
    """Sums from +0 by input row, input column and input channel, which is in reverse tap order; the bias comes last.

    FMA applies to each product.
    """
    sums = np.zeros(output.shape, np.float32)
    for tap in reversed(list(params.window.taps(output.shape, x.shape))):
        partial_sums = tap.of_input(sums)
        partial_sums[...] = sequential_matmul(tap.of_output(x), filters[:, tap.row, tap.column].T, cpu, partial_sums)
    output[...] = params.clamp(sums if bias is None else sums + bias.reshape(-1))
    return Status.OK
