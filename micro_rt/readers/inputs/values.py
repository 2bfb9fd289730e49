"""Turn the numbers of a file into a tensor's type, and say how they were understood."""

import re
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from micro_kernels.primitives.arrays import Array
from micro_rt.errors import InputError
from micro_rt.model.graph import Tensor
from micro_rt.readers.inputs.options import InputOptions
from micro_rt.readers.inputs.sources import Source, SourceKind

Quantize = Callable[[Tensor, Array], Array]

_UINT8_ADVICE = "--uint8 pixels (subtract 128) or --uint8 bytes (the same bits as int8)"


@np.errstate(invalid="ignore")
def has_fractions(values: Array) -> bool:
    return values.dtype.kind == "f" and bool((values != np.trunc(values)).any())


@np.errstate(all="ignore")
def converted(
    source: Source, tensor: Tensor, quantize: Quantize, options: InputOptions, among_reals: bool
) -> tuple[Array, str]:
    """The vectors in the tensor's type, and the reading. ``among_reals``: another file of this input has fractions."""
    source, prefix, reading = _unscaled(source, tensor, options)
    if _code_range(tensor) is None:
        return _floats(source, tensor.dtype), prefix + f"{tensor.type} values"
    if (reading or _reading(source, tensor, among_reals)) == "real" and tensor.scale:
        codes, note = _quantized(source, tensor, quantize)
        return codes, prefix + note
    return _codes(source, tensor), prefix + ("quantized codes" if tensor.scale else f"{tensor.type} values")


def _code_range(tensor: Tensor) -> tuple[int, int] | None:
    """The least and the greatest value of an integer type."""
    integer = re.fullmatch(r"(u?)int(\d+)", {"bool": "uint1"}.get(tensor.type, tensor.type))
    if not integer:
        return None
    span = 1 << int(integer[2])
    return (0, span - 1) if integer[1] else (-span // 2, span // 2 - 1)


def _unscaled(source: Source, tensor: Tensor, options: InputOptions) -> tuple[Source, str, str | None]:
    """Apply what is particular to sound and to pixels: the new source, a note, and "real" or "codes" if known."""
    values = source.values
    if source.reading:
        return source, "samples from -1 to 1, " if source.reading == "real" else "samples, taken as ", source.reading
    if ends := options.pixel_bounds():
        _check_bytes(source)
        black, white = ends
        reals = values.astype(np.float64) * (white - black) / 255 + black
        return replace(source, values=reals), f"pixels scaled to {black:g} to {white:g}, ", "real"
    if tensor.type == "int8" and options.uint8 and values.dtype != np.int8:
        _check_bytes(source)
        if options.uint8 == "pixels":
            return replace(source, values=values.astype(np.int16) - 128), "pixels less 128, giving ", "codes"
        return replace(source, values=values.astype(np.uint8).view(np.int8)), "the bytes of ", "codes"
    if options.values is None:
        _refuse_unscaled_pixels(source, tensor)
    return source, "", options.values


def _refuse_unscaled_pixels(source: Source, tensor: Tensor) -> None:
    scaling = "--pixel-range with the real values of black and white, such as 0,1 or -1,1 or 0,255"
    if tensor.type == "int8" and source.values.dtype == np.uint8:
        raise InputError(f"it holds uint8 values, and the input is int8. Give {_UINT8_ADVICE}, or {scaling}")
    if source.kind in (SourceKind.IMAGE, SourceKind.PIXELS) and tensor.type != "uint8":
        raise InputError(f"the model does not say how its pixels are scaled. Give {scaling}")


def _check_bytes(source: Source) -> None:
    values = source.values.astype(np.float64)
    source.refuse(~((values >= 0) & (values <= 255) & (values == np.trunc(values))), "not a whole number from 0 to 255")


def _reading(source: Source, tensor: Tensor, among_reals: bool) -> str:
    """Integers are codes and fractions are real. Whole numbers such as 3.0 are whichever they can be."""
    values = source.values
    if has_fractions(values):
        return "real"
    ambiguous = values.dtype.kind == "f" or (among_reals and source.kind in (SourceKind.TEXT, SourceKind.TABLE))
    if not (ambiguous and tensor.scale) or (tensor.scale == 1 and not tensor.zero_point):
        return "codes"
    if _saturates(values, tensor).any():
        return "codes"
    if _outside(values, tensor).any():
        return "real"
    raise InputError("its whole numbers may be real values or quantized codes. Give --values real or --values codes")


def _outside(values: Array, tensor: Tensor) -> Array:
    low, high = _code_range(tensor) or (0, 0)
    numbers = values if values.dtype.kind in "iu" else values.astype(np.float64)
    return np.asarray((numbers < low) | (numbers >= high + 1))


def _saturates(reals: Array, tensor: Tensor) -> Array:
    """Values more than a step beyond the range, so that 1.0 still suits an input that ends at 255/256."""
    low, high = _code_range(tensor) or (0, 0)
    steps = reals.astype(np.float64) / float(tensor.scale) + tensor.zero_point
    return np.asarray((steps < low - 1.5) | (steps > high + 1.5))


def _floats(source: Source, dtype: np.dtype[np.generic]) -> Array:
    values = source.values.astype(dtype)
    source.refuse(np.isfinite(source.values) & ~np.isfinite(values), f"too large for {dtype}")
    return values


def _quantized(source: Source, tensor: Tensor, quantize: Quantize) -> tuple[Array, str]:
    reals = _floats(source, np.dtype(np.float32))
    source.refuse(~np.isfinite(reals), "which cannot be quantized")
    note = f"real values, quantized with scale {tensor.scale:.7g} and zero point {tensor.zero_point}"
    clipped = _saturates(reals, tensor)
    if clipped.any():
        first = int(clipped.argmax())
        note += f"; {clipped.sum():,} out of range and saturated, first {reals.flat[first]:g} at {source.place(first)}"
    return np.asarray(quantize(tensor, reals), tensor.dtype), note


def _codes(source: Source, tensor: Tensor) -> Array:
    values = source.values
    if values.dtype.kind == "f":
        source.refuse(
            values != np.trunc(values), "not a whole number" + ", and the input has no scale" * (not tensor.scale)
        )
    low, high = _code_range(tensor) or (0, 0)
    outside, advice = _outside(values, tensor), ""
    if outside.any() and tensor.type == "int8" and values.min() >= 0 and values.max() <= 255:
        advice = f". If the values are uint8, give {_UINT8_ADVICE}"
    if tensor.scale:
        advice += ". If they are real values, give --values real"
    source.refuse(outside, f"outside the range of {tensor.type}, {low} to {high}{advice}")
    return values.astype(tensor.dtype)
