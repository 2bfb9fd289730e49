"""Pooling. Padding is skipped, not counted, and scales and zero points are ignored."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from micro_kernels.primitives.arrays import Array, Ints
from micro_kernels.primitives.clamp import Clamp
from micro_kernels.primitives.cpu import HOST, Cpu
from micro_kernels.primitives.fixed_point import divide_half_away, wrap
from micro_kernels.primitives.window import Window
from micro_kernels.status import Status


@dataclass(frozen=True)
class PoolParams:
    window: Window
    clamp: Clamp


def tap_counts(window: Window, input_shape: tuple[int, ...], output_shape: tuple[int, ...]) -> Ints:
    """How many taps fall inside the image, as ``(output height, output width, 1)``."""
    counts = np.zeros((*output_shape[-3:-1], 1), np.int64)
    for tap in window.taps(input_shape, output_shape):
        tap.of_output(counts)[...] += 1
    return counts


def average_pool(
    params: PoolParams, x: Array, output: Array, *, divide: Callable[[Ints, Ints], Ints] = divide_half_away
) -> Status:
    """Floats are summed tap by tap, then divided; FMA does not apply. Integers ``divide`` with ties away from zero."""
    is_float = x.dtype.kind == "f"
    total = np.zeros(output.shape, np.float32 if is_float else np.int64)
    for tap in params.window.taps(x.shape, output.shape):
        tap.of_output(total)[...] += tap.of_input(x)
    counts = tap_counts(params.window, x.shape, output.shape)
    output[...] = params.clamp(total / counts.astype(np.float32) if is_float else divide(wrap(total), counts))
    return Status.OK


def max_pool(params: PoolParams, x: Array, output: Array) -> Status:
    """``std::max`` from the lowest finite value: NaN is skipped, and of equal zeros the first one stays."""
    largest = np.full(output.shape, Clamp.spanning(x.dtype).low, x.dtype)
    for tap in params.window.taps(x.shape, output.shape):
        best, candidate = tap.of_output(largest), tap.of_input(x)
        best[...] = np.where(candidate > best, candidate, best) if x.dtype.kind == "f" else np.maximum(best, candidate)
    output[...] = params.clamp(largest)
    return Status.OK


def l2_pool(params: PoolParams, x: Array, output: Array, *, cpu: Cpu = HOST) -> Status:
    """The root of the mean square. FMA applies to each square."""
    total = np.zeros(output.shape, np.float32)
    for tap in params.window.taps(x.shape, output.shape):
        squares, value = tap.of_output(total), tap.of_input(x)
        squares[...] = cpu.multiply_add(value, value, squares)
    counts = tap_counts(params.window, x.shape, output.shape)
    output[...] = params.clamp(cpu.libm.sqrtf(total / counts.astype(np.float32)))
    return Status.OK
