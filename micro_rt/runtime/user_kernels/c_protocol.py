"""The bytes between micro-rt and ``harness/harness.c``: a layer with its vectors, and the records that come back."""

import math
import struct
from collections.abc import Iterator, Sequence
from enum import IntEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from micro_kernels.primitives.arrays import Array
from micro_kernels.primitives.fixed_point import INT32_MAX, INT32_MIN
from micro_rt.model.tensor_types import TYPE_CODES, byte_count, pack
from micro_rt.runtime.user_kernels.layer import Layer, LayerTensor

RECORD = struct.Struct("=iiqQ")
OK, DECLINED = 0, -1000

_ABSENT = -1
_GUARDED_ARRAYS = ("output_multipliers", "output_shifts", "exp_lut", "one_over_one_plus_x_lut")


class Event(IntEnum):
    """What a record tells. After any but the first two, the program ends."""

    RETURNED = 0
    """``value`` is the kernel's status, and ``measured`` its instructions. If it is `OK`, the outputs follow."""
    FINISHED = 1
    """The program is ready for a request. ``measured`` is the stack that the one before took."""
    READ = 2
    """``value`` is an offset into ``buffer``, which has ``measured`` bytes. Outside all buffers it is an address."""
    WROTE = 3
    ACCESSED = 4
    UNALIGNED = 5
    STACK_OVERFLOW = 6
    BAD_INSTRUCTION = 7
    OUT_OF_MEMORY = 8


class Record(NamedTuple):
    event: int
    buffer: int
    value: int
    measured: int


class Position(IntEnum):
    """Where a buffer lies. In the middle it touches no guard, and is aligned as at the start."""

    START = 0
    MIDDLE = 1
    END = 2


class Placement(NamedTuple):
    """The memory of one run: the byte in all that is not an input, and where a buffer lies between its guards."""

    fill: int
    position: Position


def request(layer: Layer, inputs: Sequence[Array | None], count: int, placement: Placement) -> Iterator[bytes]:
    """In the order in which the harness reads: the description, the constants, and then each vector."""
    arrays = [b"" if (array := getattr(layer, name)) is None else array.tobytes() for name in _GUARDED_ARRAYS]
    description = b"".join(_layer(layer)) + _integers(*map(len, arrays))
    yield _integers(*placement, len(description), count) + description
    pairs = zip(layer.inputs, inputs, strict=True)
    given = [(tensor, array) for tensor, array in pairs if tensor and array is not None]
    yield from (pack(tensor.dtype.name, array[0, ...]) for tensor, array in given if tensor.is_constant)
    yield from arrays
    for vector in range(count):
        yield from (pack(tensor.dtype.name, array[vector, ...]) for tensor, array in given if not tensor.is_constant)


def buffer_name(layer: Layer, number: int) -> str:
    names = [f"input {i}" for i in range(len(layer.inputs))] + [f"output {i}" for i in range(len(layer.outputs))]
    names += _GUARDED_ARRAYS
    return names[number] if number < len(names) else "its scratch"


def bytes_of(tensor: LayerTensor) -> int:
    return byte_count(tensor.dtype.name, math.prod(tensor.shape))


def _layer(layer: Layer) -> Iterator[bytes]:
    options = {name: value for name, value in layer.options.items() if isinstance(value, str | int | float)}
    yield _text(layer.operator) + _text(layer.rounding or "")
    yield _integers(layer.index, len(layer.inputs), len(layer.outputs), len(options))
    for pair in (layer.window, layer.stride, layer.dilation, layer.padding):
        yield _integers(*(pair or (0, 0)))
    yield _integers(layer.left_shift or 0, layer.diff_min or 0, layer.output_offset) + _clamps(layer)
    yield from map(_array, (layer.input_offsets, layer.input_multipliers, layer.input_shifts))
    for name, value in options.items():
        yield _text(name) + (_text(value) + _reals(0) if isinstance(value, str) else _text("") + _reals(value))
    yield from map(_tensor, (*layer.inputs, *layer.outputs))


def _clamps(layer: Layer) -> bytes:
    dtype = layer.outputs[0].dtype
    if dtype.kind not in "iu":
        return _integers(0, 0) + _reals(*(layer.clamp or (-math.inf, math.inf)))
    low, high = layer.clamp or (np.iinfo(dtype).min, np.iinfo(dtype).max)
    return _integers(max(int(low), INT32_MIN), min(int(high), INT32_MAX)) + _reals(-math.inf, math.inf)


def _tensor(tensor: LayerTensor | None) -> bytes:
    if tensor is None:
        return _integers(0, _ABSENT, 0, 0, 0, 0, 0, 0) + _reals(0) + 3 * _array(None)
    shape, scales = tensor.shape, tensor.scales
    zero_points = np.resize(tensor.zero_points, scales.size)  # a file may hold fewer zero points than scales
    layout = _integers(
        bytes_of(tensor), TYPE_CODES[tensor.dtype.name], tensor.is_constant, math.prod(shape), len(shape)
    )
    quantization = _integers(tensor.zero_point, scales.size, tensor.axis) + _reals(float(tensor.scale))
    return layout + quantization + _array(shape) + _block(scales.tobytes()) + _array(zero_points)


def _integers(*values: int) -> bytes:
    return np.array(values, np.int64).astype(np.int32).tobytes()


def _reals(*values: float) -> bytes:
    return struct.pack(f"={len(values)}d", *values)


def _block(data: bytes) -> bytes:
    return _integers(len(data)) + data + bytes(-len(data) % 4)


def _array(values: ArrayLike | None) -> bytes:
    return _block(b"" if values is None else np.asarray(values).astype(np.int32).tobytes())


def _text(text: str) -> bytes:
    return _block(text.encode("utf-8") + b"\0")
