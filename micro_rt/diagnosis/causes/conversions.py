"""Mistakes on the way from real values to an input: their scale, their quantization, the type they are stored as."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import TypeAlias

import numpy as np

from micro_kernels.primitives.arrays import Array, Floats, Ints
from micro_kernels.primitives.fixed_point import round_half_away
from micro_rt.diagnosis.causes.buffers import Change, reinterpreted
from micro_rt.model.graph import Tensor
from micro_rt.runtime.quantization import dequantize

_Conversion: TypeAlias = Callable[[Array], Array]

_PIXEL_RANGES: dict[str, _Conversion] = {
    "0 to 1": lambda pixels: pixels / 255,
    "-1 to 1": lambda pixels: pixels / 127.5 - 1,
    "0 to 255": lambda pixels: pixels,
    "-128 to 127": lambda pixels: pixels - 128,
}
"""What preprocessing makes of pixels from 0 to 255, in float32."""
_FACTORS = (255, 256, 127.5, 128, 32768)
"""By which pixels and 16-bit samples are divided."""


def of_reals(tensor: Tensor) -> Iterator[Change]:
    """What can go wrong with the float32 values that belong in the tensor, or that it is quantized from."""
    for sentence, rescale in _scalings():
        for how, store in _stores(tensor).items():
            yield Change("input-scale", f"{sentence}{how}", _chained(rescale, store))
    if is_quantized(tensor):
        yield Change("input-not-quantized", "holds real values that were cast to integers, not quantized", _whole)
        sentence = f"is {tensor.type}, but real values were written to it as floats (data.f)"
        yield Change("wrong-element-type", sentence, partial(_written_as, np.float32, tensor))
        yield from _truncations(tensor)


def of_stored_values(tensor: Tensor) -> Iterator[Change]:
    """What can be told from the tensor's own values, which are all that a bundle keeps."""
    if tensor.dtype.kind == "f":
        yield from of_reals(tensor)
    elif is_quantized(tensor):
        for recover in _recoveries(tensor):
            yield from (change._replace(apply=_chained(recover, change.apply)) for change in of_reals(tensor))
        if tensor.zero_point:
            sentence = "was quantized without adding the zero point"
            steps = partial(np.subtract, dtype=np.int64)
            for how, limit in _limitings(tensor).items():
                without = _chained(lambda codes: steps(codes, tensor.zero_point), limit)
                yield Change("input-zero-point-ignored", f"{sentence}{how}", without)
    for name, member in (("float32", "f"), ("int16", "i16"), ("int8", "int8")):
        if np.dtype(name).itemsize != tensor.dtype.itemsize:
            sentence = f"is {tensor.type}, but its values were written to it as {name} (data.{member})"
            yield Change("wrong-element-type", sentence, partial(_written_as, np.dtype(name), tensor))
    if tensor.dtype.kind == "f":
        for name, shift in (("uint8", 0), ("int8", 128)):
            sentence = f"is {tensor.type}, but pixels were written to it as {name} (data.{name})"
            pixels = _chained(partial(_pixels_of, _PIXEL_RANGES["0 to 1"]), partial(np.add, -shift))
            yield Change("wrong-element-type", sentence, _chained(pixels, partial(_written_as, np.uint8, tensor)))


def is_quantized(tensor: Tensor) -> bool:
    return tensor.dtype.kind in "iu" and tensor.scales.size == 1 and bool(tensor.scale > 0)


def _recoveries(tensor: Tensor) -> Iterator[_Conversion]:
    """The reals behind codes: the nearest ones, or pixels where the codes span just their range."""

    def nearest(codes: Array) -> Floats:
        return np.asarray(dequantize(tensor, codes))

    yield nearest
    limits = np.iinfo(tensor.dtype)
    for scaled in _PIXEL_RANGES.values():
        if np.abs(_pixels_of(scaled, nearest(np.array([limits.min, limits.max]))) - (0, 255)).max() <= 2:
            yield _chained(nearest, partial(_pixels_of, scaled), scaled)


def _scalings() -> Iterator[tuple[str, _Conversion]]:
    for wanted in ("0 to 1", "-1 to 1", "0 to 255"):
        for given in (each for each in _PIXEL_RANGES if each != wanted):
            rescale = _chained(partial(_pixels_of, _PIXEL_RANGES[wanted]), _PIXEL_RANGES[given])
            yield f"holds pixels from {given}, where they should be from {wanted}", rescale
    for factor in _FACTORS:
        yield f"is {factor:g} times too large: it was not divided by that", partial(np.multiply, np.float32(factor))
        yield f"is {factor:g} times too small", partial(lambda divisor, reals: reals / divisor, np.float32(factor))
    yield "is -1 to 1 where it should be 0 to 1", lambda reals: reals * 2 - 1
    yield "is 0 to 1 where it should be -1 to 1", lambda reals: (reals + 1) / 2


def _pixels_of(scaled: _Conversion, reals: Array) -> Floats:
    black, white = scaled(np.array([0, 255], np.float32))
    return np.asarray(np.rint((reals - black) / (white - black) * 255), np.float32)


def _stores(tensor: Tensor) -> dict[str, _Conversion]:
    """The ways in which a real value that may be out of range gets into the tensor."""
    if not is_quantized(tensor):
        return {"": np.asarray}

    def steps(reals: Array) -> Ints:
        return _whole(round_half_away(reals / tensor.scale)) + tensor.zero_point

    return {how: _chained(steps, limit) for how, limit in _limitings(tensor).items()}


def _limitings(tensor: Tensor) -> dict[str, _Conversion]:
    limits = np.iinfo(tensor.dtype)
    return {"": lambda codes: np.clip(codes, limits.min, limits.max), ", and wraps around": np.asarray}


def _truncations(tensor: Tensor) -> Iterator[Change]:
    """C rounds toward zero, so it matters whether the zero point is added before the cast."""
    scale, zero_point = np.float32(tensor.scale), tensor.zero_point
    ways: dict[str, _Conversion] = {
        "x / scale + zero_point was cast": lambda reals: _whole(reals / scale + np.float32(zero_point)),
        "x / scale was cast": lambda reals: _whole(reals / scale) + zero_point,
        "x / scale was rounded down": lambda reals: _whole(np.floor(reals / scale)) + zero_point,
        "x / scale + zero_point + 0.5 was cast": lambda reals: _whole(reals / scale + np.float32(zero_point + 0.5)),
    }
    for way, truncate in ways.items():
        for how, limit in _limitings(tensor).items():
            yield Change("input-truncated", f"was quantized by truncation{how}: {way}", _chained(truncate, limit))


def _whole(reals: Array) -> Ints:
    return np.asarray(np.clip(np.trunc(np.nan_to_num(reals)), -(2**31), 2**31 - 128), np.int64)


def _written_as(dtype: np.dtype[np.generic] | type[np.generic], tensor: Tensor, values: Array) -> Array:
    """What goes beyond the tensor is lost, and what is not reached stays zero."""
    elements = values if np.dtype(dtype).kind == "f" else _whole(values)
    return reinterpreted(elements.astype(dtype), tensor.dtype, tensor.size)


def _chained(*conversions: _Conversion) -> _Conversion:
    def convert(values: Array) -> Array:
        for conversion in conversions:
            values = conversion(values)
        return values

    return convert
