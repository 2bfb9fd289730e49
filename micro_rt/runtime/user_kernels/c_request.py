"""A layer and its vectors as the bytes that ``host.c`` reads, in the order in which it reads them."""

import math
import struct
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import ArrayLike

from micro_kernels.primitives.arrays import Array
from micro_kernels.primitives.fixed_point import INT32_MAX, INT32_MIN
from micro_rt.model.tensor_types import TYPE_CODES, byte_count, pack
from micro_rt.runtime.user_kernels.layer import Layer, LayerTensor

_ABSENT = -1


def request(layer: Layer, inputs: Sequence[Array | None], count: int) -> Iterator[bytes]:
    """Constants are sent with the first vector only."""
    yield from _layer(layer)
    yield _integers(count)
    for vector in range(count):
        for tensor, array in zip(layer.inputs, inputs, strict=True):
            if tensor and array is not None and not (vector and tensor.is_constant):
                yield pack(tensor.dtype.name, array[vector, ...])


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
    yield from map(_array, (layer.output_multipliers, layer.output_shifts))
    yield from map(_tensor, (*layer.inputs, *layer.outputs))
    for name, value in options.items():
        yield _text(name) + (_text(value) + _reals(0) if isinstance(value, str) else _text("") + _reals(value))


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
    return _integers(len(data)) + data


def _array(values: ArrayLike | None) -> bytes:
    return _block(b"" if values is None else np.asarray(values).astype(np.int32).tobytes())


def _text(text: str) -> bytes:
    return _block(text.encode("utf-8") + b"\0")
