"""Storage formats, each as a round trip from float32.

Only correctly rounded arithmetic is used, so the results are the same on every machine.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial

import ml_dtypes
import numpy as np
from numpy.typing import ArrayLike

from micro_kernels.primitives.arrays import Floats
from micro_kernels.stacks import cambricon
from micro_kernels.status import Status
from micro_rt.errors import InputError
from micro_rt.files.text import suggestion


@dataclass(frozen=True)
class Format:
    """A storage format. ``round_trip`` takes rows. If ``is_scaled``, each row gets a scale and must be finite."""

    bits: int
    round_trip: Callable[[Floats], Floats]
    is_scaled: bool = False


def _small_float(dtype: type[np.generic], rows: Floats) -> Floats:
    """Ties go to even. A finite value saturates, where a plain cast would make infinity or NaN of it."""
    largest = np.float32(ml_dtypes.finfo(dtype).max)
    return np.where(np.isinf(rows), rows, np.clip(rows, -largest, largest)).astype(dtype).astype(np.float32)


def _scaled_float(dtype: type[np.generic], rows: Floats) -> Floats:
    """The largest power of two under which the row still fits brings it to the top of the range."""
    fraction, exponent = np.frexp(np.abs(rows).max(axis=1, keepdims=True))
    top_fraction, top_exponent = np.frexp(np.float32(ml_dtypes.finfo(dtype).max))
    shift = top_exponent - exponent - (fraction > top_fraction)
    return np.asarray(np.ldexp(_small_float(dtype, np.ldexp(rows, shift)), -shift))


def _symmetric(dtype: type[np.generic], rows: Floats) -> Floats:
    """The largest magnitude becomes the largest code. Ties go to even."""
    extent = np.abs(rows).max(axis=1, keepdims=True).astype(np.float64)
    extent[extent == 0] = 1
    top = int(ml_dtypes.iinfo(dtype).max)
    codes = np.rint(rows.astype(np.float64) * top / extent).astype(np.int8).astype(dtype)
    return np.asarray(codes.astype(np.float64) * extent / top, np.float32)


def _cambricon_fixed(bits: int, fields: int, rows: Floats) -> Floats:
    """``fields`` counts how many of position, scale and offset are used."""
    position, scale, offset = (
        np.zeros(len(rows), np.int32),
        np.ones(len(rows), np.float32),
        np.zeros(len(rows), np.int32),
    )
    codes, result = np.empty(rows.shape, f"int{bits}"), np.empty_like(rows)
    calibrations: tuple[Callable[..., Status], ...] = (
        cambricon.get_position,
        cambricon.get_position_and_scale,
        cambricon.get_position_scale_and_offset,
    )
    _require(
        calibrations[fields - 1](bits, rows, *(position, scale, offset)[:fields])
        or cambricon.cast_float32_to_fixed(position, scale, offset, rows, codes)
        or cambricon.cast_fixed_to_float32(position, scale, offset, codes, result)
    )
    return result


def _cambricon_int31(rows: Floats) -> Floats:
    position, result = np.zeros(len(rows), np.int32), np.empty_like(rows)
    halves = np.empty((len(rows), 2, rows.shape[1]), np.int16)
    _require(
        cambricon.cast_float32_to_int31(rows, halves, position)
        or cambricon.cast_int31_to_float32(position, halves, result)
    )
    return result


def _cambricon_half(rows: Floats) -> Floats:
    halves, result = np.empty(rows.shape, np.float16), np.empty_like(rows)
    _require(cambricon.cast_float32_to_half(rows, halves) or cambricon.cast_half_to_float32(halves, result))
    return result


def _require(status: Status) -> None:
    if status is not Status.OK:
        raise InputError(f"the range of the values is beyond Cambricon's format ({status.name})")


_FLOAT8 = {"float8_e4m3fn": ml_dtypes.float8_e4m3fn, "float8_e5m2": ml_dtypes.float8_e5m2}

FORMATS: Mapping[str, Format] = {
    "bfloat16": Format(16, partial(_small_float, ml_dtypes.bfloat16)),
    "float16": Format(16, partial(_small_float, np.float16)),
    **{name: Format(8, partial(_small_float, dtype)) for name, dtype in _FLOAT8.items()},
    **{f"{name}-scaled": Format(8, partial(_scaled_float, dtype), True) for name, dtype in _FLOAT8.items()},
    "int8": Format(8, partial(_symmetric, np.int8), True),
    "int4": Format(4, partial(_symmetric, ml_dtypes.int4), True),
    **{
        f"cambricon-int{bits}{suffix}": Format(bits, partial(_cambricon_fixed, bits, fields), True)
        for bits in (8, 16)
        for fields, suffix in enumerate(("", "-scaled", "-offset"), start=1)
    },
    "cambricon-int31": Format(32, _cambricon_int31, True),
    "cambricon-half": Format(16, _cambricon_half),
}


def format_named(name: str) -> Format:
    if not isinstance(name, str) or name not in FORMATS:
        hint = suggestion(str(name), FORMATS)
        raise InputError(f"unknown storage format {name!r}. Choose from: {', '.join(FORMATS)}.{hint}")
    return FORMATS[name]


def stored_as(values: ArrayLike, format: str, axis: int | None = None) -> Floats:
    """What real numbers, taken as float32, become when they are stored in ``format`` and read back.

    A format with a scale finds one for all values, or one per index along ``axis``.
    """
    chosen, array = format_named(format), np.asarray(values)
    if not np.can_cast(array.dtype, np.float64):
        raise InputError(f"only real numbers can be stored, not {array.dtype}")
    if axis is not None and not (isinstance(axis, int | np.integer) and -array.ndim <= axis < array.ndim):
        raise InputError(f"there is no axis {axis!r} among {array.ndim}")
    with np.errstate(all="ignore"):
        reals = array.astype(np.float32)
        if not reals.size:
            return reals
        if chosen.is_scaled and not np.isfinite(reals).all():
            raise InputError(f"{format} needs a scale, which an infinity or a NaN among the values does not allow")
        groups = reals[None] if axis is None else np.moveaxis(reals, axis, 0)
        result = chosen.round_trip(np.ascontiguousarray(groups).reshape(len(groups), -1)).reshape(groups.shape)
    return result[0, ...] if axis is None else np.moveaxis(result, 0, axis)
