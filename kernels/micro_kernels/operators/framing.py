"""The signal library's operators on samples and frames: cutting, weighting, scaling, delaying and joining them.

They ignore scales and zero points. State comes after the inputs, starts as zeros and is updated in place. Each fills
its output from the start, and leaves alone what lies beyond.
"""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from micro_kernels.primitives.arrays import Array, Ints
from micro_kernels.primitives.fixed_point import count_leading_zeros, saturate, widen
from micro_kernels.status import Status

_INT16_MIN, _INT16_MAX = -(2**15), 2**15 - 1


@dataclass(frozen=True)
class ApplyWindowParams:
    shift: int


@dataclass(frozen=True)
class FramerParams:
    """``frames_to_wait`` is the number of steps that give no frame yet."""

    frame_size: int
    frame_step: int
    frames_to_wait: int


@dataclass(frozen=True)
class StackerParams:
    num_channels: int
    right_context: int
    step: int


@dataclass(frozen=True)
class OverlapAddParams:
    frame_step: int


def _fill(output: Array, values: Array) -> None:
    output.reshape(len(output), -1)[:, : values[0].size] = values.reshape(len(values), -1)


def _after_history(history: Array, x: Array) -> Array:
    """Each row of ``history`` followed by its new samples. ``history`` becomes the end of that."""
    stream = np.concatenate([history, x.reshape(*history.shape[:-1], -1)], axis=-1)
    history[...] = stream[..., stream.shape[-1] - history.shape[-1] :]
    return stream


def apply_window(params: ApplyWindowParams, x: Array, weights: Array, output: Array) -> Status:
    """``x * weights >> shift``, floored and saturated. The weights repeat along the flattened input."""
    products = x.astype(np.int32).reshape(len(x), -1, weights.size)
    products *= weights.astype(np.int32)
    products >>= params.shift
    _fill(output, products.clip(_INT16_MIN, _INT16_MAX, out=products))
    return Status.OK


def peak_as_found(x: Array) -> Ints:
    """The largest magnitude in each row, as ``MaxAbs16`` finds it. 0 stands for a negative result too.

    The magnitude of -32768 wraps to -32768, so all before it is forgotten. While the running peak is negative, a higher
    sample replaces it, sign and all. The search starts anew at the first sample that is not such a negative one.
    """
    counts, places = x.copy(), np.arange(x.shape[1], dtype=np.int32)
    if len(clipped := np.flatnonzero(x.min(axis=1, initial=0) == _INT16_MIN)):
        rows = x[clipped]
        is_forgotten = places <= places[::-1][(rows[:, ::-1] == _INT16_MIN).argmax(axis=1), None]
        starts = ~is_forgotten & ((rows >= 0) | (rows <= np.roll(rows, 1, axis=1)))
        counts[clipped] *= starts.any(axis=1, keepdims=True) & (places >= starts.argmax(axis=1, keepdims=True))
    return widen(np.abs(counts, out=counts).max(axis=1, initial=0))


def headroom(x: Array) -> Ints:
    """The bits by which each row's peak can grow within int16. Silence gets 0."""
    peak = peak_as_found(x)
    return np.where(peak > 0, count_leading_zeros(peak) - 17, 0)


def fft_auto_scale(x: Array, output: Array, scale_bits: Array) -> Status:
    """``x << headroom``, which wraps where the peak was missed. It reads as many samples as the output has."""
    x = x[:, : output.shape[1]]
    scale_bits[...] = bits = headroom(x)
    output[...] = x * (1 << bits[:, None]).astype(x.dtype)
    return Status.OK


def framer(params: FramerParams, x: Array, history: Array, waited: Array, output: Array, valid: Array) -> Status:
    """Each ``frame_step`` samples of a row complete one frame. ``valid`` says that all frames were written."""
    size, step = params.frame_size, params.frame_step
    count = x.shape[-1] // step
    frames = sliding_window_view(_after_history(history, x), size, axis=-1)[:, :, : count * step : step]
    missing = min(count, params.frames_to_wait - int(waited[0]))
    waited += missing
    rows = output.reshape(len(output), -1)[:, : frames[0].size].reshape(frames.shape)
    rows[:, :, missing:] = frames[:, :, missing:]
    valid[...] = missing == 0
    return Status.OK


def stacker(params: StackerParams, x: Array, history: Array, missing: Array, output: Array, valid: Array) -> Status:
    """The latest frames side by side, written once in ``step`` calls. The first frame stands in for those before it.

    ``missing`` counts the frames until the next result, and is 0 only before the first call.
    """
    frame = x[:, : params.num_channels]
    if not missing[0]:
        history[...] = np.tile(frame, history.shape[1] // params.num_channels)
        missing[...] = params.right_context + 1
    stack = _after_history(history, frame)
    missing -= 1
    valid[...] = missing == 0
    if valid[0]:
        _fill(output, stack)
        missing[...] = params.step
    return Status.OK


def delay(x: Array, history: Array, output: Array) -> Status:
    """Each row, later by the length of its history."""
    _fill(output, _after_history(history, x)[..., : x.shape[-1]])
    return Status.OK


def overlap_add(params: OverlapAddParams, x: Array, pending: Array, output: Array) -> Status:
    """Adds each frame to ``pending``, and moves ``frame_step`` sums out after each. int16 saturates each time."""
    step, frames = params.frame_step, x.reshape(*pending.shape[:2], *x.shape[-2:])
    count, size = x.shape[-2:]
    sums = np.concatenate([pending, np.zeros((*pending.shape[:2], count * step), x.dtype)], axis=-1)
    for index in range(count):
        part, frame = sums[..., index * step : index * step + size], frames[:, :, index]
        part[...] = part + frame if x.dtype.kind == "f" else saturate(widen(part) + frame, 16)
    _fill(output, sums[..., : count * step])
    pending[...] = sums[..., count * step :]
    return Status.OK
