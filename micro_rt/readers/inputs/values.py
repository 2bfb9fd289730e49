"""Turn the numbers of a file into a tensor's type, and say how they were understood."""

import re
from collections.abc import Callable
from functools import partial

import numpy as np

from micro_kernels.primitives.arrays import Array
from micro_rt.errors import InputError
from micro_rt.files.pieces import pieces
from micro_rt.model.graph import Tensor
from micro_rt.readers.inputs.options import InputOptions
from micro_rt.readers.inputs.sources import Source, SourceKind

Quantize = Callable[[Tensor, Array], Array]

_UINT8_ADVICE = "--uint8 pixels (subtract 128) or --uint8 bytes (the same bits as int8)"


@np.errstate(invalid="ignore")
def has_fractions(source: Source) -> bool:
    return _has_floats(source) and bool(source.first(_is_fraction))


@np.errstate(all="ignore")
def converted(
    source: Source, tensor: Tensor, quantize: Quantize, options: InputOptions, among_reals: bool
) -> tuple[Array, str]:
    """The vectors in the tensor's type, and the reading. ``among_reals``: another file of this input has fractions.

    The source is used up: its memory may hold the result.
    """
    source, prefix, reading = _unscaled(source, tensor, options)
    if _code_range(tensor) is None:
        _refuse_too_large(source, tensor.dtype)
        return _stored(source, tensor), prefix + f"{tensor.type} values"
    if (reading or _reading(source, tensor, among_reals)) == "real" and tensor.scale:
        codes, note = _quantized(source, tensor, quantize)
        return codes, prefix + note
    return _codes(source, tensor), prefix + ("quantized codes" if tensor.scale else f"{tensor.type} values")


def _has_floats(source: Source) -> bool:
    return source.scaling(np.zeros(0, source.values.dtype)).dtype.kind == "f"


def _is_fraction(numbers: Array) -> Array:
    return np.asarray(numbers != np.trunc(numbers))


def _is_not_finite(numbers: Array) -> Array:
    return np.asarray(~np.isfinite(numbers))


def _stored(source: Source, tensor: Tensor) -> Array:
    """The numbers in the tensor's type: in place of the source's values, if they take as much room."""
    values = source.values
    in_place = values.itemsize == tensor.dtype.itemsize and values.flags.writeable
    result = values.view(tensor.dtype) if in_place else np.empty(values.shape, tensor.dtype)
    for given, stored in zip(pieces(values), pieces(result), strict=True):
        stored[...] = source.scaling(given)
    return result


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
        reals = source.scaled(lambda pixels: pixels.astype(np.float64) * (white - black) / 255 + black)
        return reals, f"pixels scaled to {black:g} to {white:g}, ", "real"
    if tensor.type == "int8" and options.uint8 and values.dtype != np.int8:
        _check_bytes(source)
        if options.uint8 == "pixels":
            return source.scaled(lambda pixels: pixels.astype(np.int16) - 128), "pixels less 128, giving ", "codes"
        return source.scaled(lambda pixels: pixels.astype(np.uint8).view(np.int8)), "the bytes of ", "codes"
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
    def is_no_byte(numbers: Array) -> Array:
        numbers = numbers.astype(np.float64)
        return np.asarray((numbers < 0) | (numbers > 255) | _is_fraction(numbers))

    if source.values.dtype != np.uint8:
        source.refuse(is_no_byte, "not a whole number from 0 to 255")


def _reading(source: Source, tensor: Tensor, among_reals: bool) -> str:
    """Integers are codes and fractions are real. Whole numbers such as 3.0 are whichever they can be."""
    if has_fractions(source):
        return "real"
    ambiguous = _has_floats(source) or (among_reals and source.kind in (SourceKind.TEXT, SourceKind.TABLE))
    if not (ambiguous and tensor.scale) or (tensor.scale == 1 and not tensor.zero_point):
        return "codes"
    if source.first(partial(_saturates, tensor)):
        return "codes"
    if source.first(partial(_outside, tensor)):
        return "real"
    raise InputError("its whole numbers may be real values or quantized codes. Give --values real or --values codes")


def _outside(tensor: Tensor, values: Array) -> Array:
    low, high = _code_range(tensor) or (0, 0)
    numbers = values if values.dtype.kind in "iu" else values.astype(np.float64)
    return np.asarray((numbers < low) | (numbers >= high + 1))


def _saturates(tensor: Tensor, reals: Array) -> Array:
    """Values more than a step beyond the range, so that 1.0 still suits an input that ends at 255/256."""
    low, high = _code_range(tensor) or (0, 0)
    steps = reals.astype(np.float64) / float(tensor.scale) + tensor.zero_point
    return np.asarray((steps < low - 1.5) | (steps > high + 1.5))


def _refuse_too_large(source: Source, dtype: np.dtype[np.generic]) -> None:
    source.refuse(lambda numbers: np.isfinite(numbers) & ~np.isfinite(numbers.astype(dtype)), f"too large for {dtype}")


def _quantized(source: Source, tensor: Tensor, quantize: Quantize) -> tuple[Array, str]:
    reals = source.scaled(lambda numbers: numbers.astype(np.float32))
    if reals.first(_is_not_finite):
        _refuse_too_large(source, np.dtype(np.float32))
        source.refuse(_is_not_finite, "which cannot be quantized")
    note = f"real values, quantized with scale {tensor.scale:.7g} and zero point {tensor.zero_point}"
    if first := reals.first(partial(_saturates, tensor)):
        count = sum(np.count_nonzero(_saturates(tensor, numbers)) for numbers in reals.numbers())
        note += f"; {count:,} out of range and saturated, first {first[1]:g} at {source.place(first[0])}"
    return _stored(reals.scaled(partial(quantize, tensor)), tensor), note


def _codes(source: Source, tensor: Tensor) -> Array:
    if _has_floats(source):
        source.refuse(_is_fraction, "not a whole number" + ", and the input has no scale" * (not tensor.scale))
    if source.first(partial(_outside, tensor)):
        low, high = _code_range(tensor) or (0, 0)
        are_bytes = tensor.type == "int8" and all(each.min() >= 0 and each.max() <= 255 for each in source.numbers())
        advice = f". If the values are uint8, give {_UINT8_ADVICE}" * are_bytes
        advice += ". If they are real values, give --values real" * bool(tensor.scale)
        source.refuse(partial(_outside, tensor), f"outside the range of {tensor.type}, {low} to {high}{advice}")
    return _stored(source, tensor)
