"""FunASR's float32 helpers (``runtime/onnxruntime/src/util.cpp``), at any width and on any CPU.

Every operation rounds to float32 and sums run left to right. A row is the last axis. ``cpu`` supplies ``expf``,
``logf``, ``sqrtf`` and the cast to int, and decides whether ``basic_norm``, the only function to add a product, fuses.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from micro_kernels.primitives.arrays import Array, Floats
from micro_kernels.primitives.cpu import HOST, Cpu
from micro_kernels.primitives.floats import sequential_sum
from micro_kernels.stacks._checks import (
    check_elementwise,
    check_input,
    check_integers,
    check_numbers,
    check_output,
    require,
)
from micro_kernels.status import Status

__all__ = [
    "basic_norm",
    "double_swish",
    "find_max",
    "glu",
    "log_softmax",
    "relu",
    "sigmoid",
    "softmax",
    "swish",
    "val_align",
]


@np.errstate(all="ignore")
def _apply(formula: Callable[[Floats], ArrayLike], x: Floats, output: Floats) -> Status:
    if status := check_elementwise(x, output):
        return status
    output[...] = formula(x)
    return Status.OK


def relu(x: Floats, output: Floats) -> Status:
    """``0 if x < 0 else x``, so -0 and NaN are unchanged."""
    return _apply(lambda x: np.where(x < 0, 0, x), x, output)


def sigmoid(x: Floats, output: Floats, *, cpu: Cpu = HOST) -> Status:
    """``1 / (1 + expf(-x))``. It drops to 0 where ``expf`` overflows, below about -88.72."""
    return _apply(lambda x: 1 / (1 + cpu.libm.expf(-x)), x, output)


def swish(x: Floats, output: Floats, *, cpu: Cpu = HOST) -> Status:
    """``x / (1 + expf(-x))``, which rounds once less than ``x * sigmoid(x)``. Upstream bug, kept: -inf gives NaN."""
    return _apply(lambda x: x / (1 + cpu.libm.expf(-x)), x, output)


def double_swish(x: Floats, output: Floats, *, cpu: Cpu = HOST) -> Status:
    """``x / (1 + expf(1 - x))`` (``doubleswish``). Upstream bug, kept: -inf gives NaN."""
    return _apply(lambda x: x / (1 + cpu.libm.expf(1 - x)), x, output)


@np.errstate(all="ignore")
def glu(x: Floats, output: Floats, *, cpu: Cpu = HOST) -> Status:
    """``a / (1 + expf(-b))``, where a and b are the halves of a row. Upstream's rows are always 1024 wide."""
    if status := (
        check_input(x, np.float32, min_rank=1)
        or require(x.shape[-1] % 2 == 0)
        or check_output(output, (*x.shape[:-1], x.shape[-1] // 2), np.float32)
    ):
        return status
    value, gate = np.split(x, 2, axis=-1)
    output[...] = value / (1 + cpu.libm.expf(-gate))
    return Status.OK


@np.errstate(all="ignore")
def basic_norm(norm: float, x: Floats, output: Floats, *, cpu: Cpu = HOST) -> Status:
    """RMS norm without a gain: ``x / sqrt(sum(x * x) / width + norm)``. Upstream's rows are always 512 wide.

    GCC fuses each square into the sum. It also turns a division by a constant power of two into a product, and fuses
    that with the addition of ``norm``; the width counts as a constant here, as it is upstream. The loop is taken to be
    scalar: for Cortex-M55 that needs ``-fno-tree-vectorize``, or GCC squares four items at a time without fusing.
    """
    if status := check_elementwise(x, output, min_rank=1) or require(x.shape[-1] > 0) or check_numbers(norm, ()):
        return status
    energy = np.zeros(x.shape[:-1], np.float32)
    for column in np.moveaxis(x, -1, 0):
        energy = cpu.multiply_add(column, column, energy)
    width = x.shape[-1]
    if width.bit_count() == 1:
        mean_square = cpu.multiply_add(energy, np.float32(1 / width), np.float32(norm))
    else:
        mean_square = energy / np.float32(width) + np.float32(norm)
    output[...] = x / cpu.libm.sqrtf(mean_square)[..., None]
    return Status.OK


@np.errstate(all="ignore")
def softmax(mask: ArrayLike, x: Floats, output: Floats, *, cpu: Cpu = HOST) -> Status:
    """Softmax of the first ``mask`` items of each row, and 0 for the rest. ``mask`` is a scalar or one count per row.

    All ``mask`` items become NaN if one of them is NaN or +inf, or if all are -inf.
    """
    if status := check_elementwise(x, output, min_rank=1) or check_integers(mask, x.shape[:-1], 0, x.shape[-1]):
        return status
    live = np.arange(x.shape[-1]) < np.asarray(mask)[..., None]
    peak = np.max(x, axis=-1, keepdims=True, where=live, initial=-np.inf)
    weights = np.where(live, cpu.libm.expf(x - peak), 0)
    output[...] = np.where(live, weights / sequential_sum(weights)[..., None], 0)
    return Status.OK


@np.errstate(all="ignore")
def log_softmax(x: Floats, output: Floats, *, cpu: Cpu = HOST) -> Status:
    """``logf(expf(x) / sum(expf(x)))`` along each row.

    Upstream bug, kept: the maximum is not subtracted first, so [89, 0] gives [NaN, -inf] and [-104, -104] two NaNs.
    """
    if status := check_elementwise(x, output, min_rank=1):
        return status
    weights = cpu.libm.expf(x)
    output[...] = cpu.libm.logf(weights / sequential_sum(weights)[..., None])
    return Status.OK


def find_max(x: Floats, value: Floats, index: Array) -> Status:
    """The first maximum of each row and its int32 index, ignoring NaN (``findmax``).

    Upstream bug, kept: a row with nothing above -inf gives the index -1.
    """
    if status := (
        check_input(x, np.float32, min_rank=1)
        or check_output(value, x.shape[:-1], np.float32)
        or check_output(index, x.shape[:-1], np.int32)
    ):
        return status
    candidates = np.insert(np.where(np.isnan(x), -np.inf, x), 0, -np.inf, axis=-1)  # the search starts from -inf at -1
    winner = np.argmax(candidates, axis=-1, keepdims=True)
    value[...] = np.take_along_axis(candidates, winner, axis=-1)[..., 0]
    index[...] = winner[..., 0] - 1
    return Status.OK


def val_align(value: ArrayLike, align: ArrayLike, output: Array, *, cpu: Cpu = HOST) -> Status:
    """Round int32 values up to a multiple of a positive ``align``: ``int(ceilf(value / align) * align)``.

    Upstream bug, kept: float32 drops low bits above 2**24, so (16777217, 16) gives 16777216, which is less than the
    value. A result of 2**31 or more is whatever the CPU's cast makes of it.
    """
    if status := (
        check_output(output, None, np.int32)
        or check_integers(value, output.shape)
        or check_integers(align, output.shape, low=1)
    ):
        return status
    step = np.asarray(align, np.float32)
    output[...] = cpu.to_int(np.ceil(np.asarray(value, np.float32) / step) * step, np.int32)
    return Status.OK
