"""Cambricon mlu-ops' number formats (``bangc-ops/core/tool.h`` and ``tool.cpp`` at efbe68bd).

A fixed-point value q stands for ``(q - offset) * 2**position / scale``. Note that the scale divides; it lies between
about 1 and 2. A row, the last axis, is one upstream call and must not be empty: parameters are found per row, and are
given per row or as scalars. Positions and offsets are int32, scales float32. FMA does not apply.
"""

import numpy as np
from numpy.typing import ArrayLike

from micro_kernels.primitives.arrays import Array, Doubles, Floats, Ints
from micro_kernels.primitives.fixed_point import divide_toward_zero, round_half_away, rounding_shift_right, widen
from micro_kernels.stacks._checks import Shape, check_input, check_integers, check_output, check_scale, require
from micro_kernels.status import Status

__all__ = [
    "cast_fixed_to_float32",
    "cast_float32_to_fixed",
    "cast_float32_to_half",
    "cast_float32_to_int31",
    "cast_half_to_float32",
    "cast_int31_to_float32",
    "get_position",
    "get_position_and_scale",
    "get_position_scale_and_offset",
]

_LN_2 = 0.6931471805599453
_INT31_HIGH_UNIT = 1 << 15
_LARGEST_HALF = 65504
_LARGEST_HALF_BITS = 0x7BFF
_QUIET_NAN_HALF_BITS = 0x7E00


def _floor_log2f(v: Floats) -> Ints:
    """``floorf(log2f(v))`` for a positive, finite v.

    This is not the exponent field: just below 2**k the logarithm rounds up to k. For ``v = (1 - d) * 2**k`` it falls
    short of k by d / ln 2, and it rounds up if that is less than half the gap from k to the float32 below. No float32
    comes near enough to that border for the next term of the series to matter.
    """
    fraction, k = np.frexp(v)
    whole = k.astype(np.float32)
    step = (whole - np.nextafter(whole, np.float32(-np.inf))).astype(np.float64)
    return widen(np.where(1 - fraction < _LN_2 * step / 2, k, k - 1))


def _position(extent: Floats, top_bit: int) -> Ints:
    """The position that makes bit ``top_bit`` the leading bit of ``extent``; 0 for an extent of 0."""
    return np.where(extent == 0, 0, _floor_log2f(extent) - top_bit)


def _power_of_two(position: ArrayLike) -> Doubles:
    return np.asarray(np.ldexp(1.0, np.asarray(position, np.int32)))


def _largest_magnitude(x: Floats) -> Floats:
    """Upstream's search skips a NaN, except in the first item, from which it starts."""
    return np.where(np.isnan(x[..., 0]), np.nan, np.max(np.abs(x), axis=-1, where=~np.isnan(x), initial=0))


def _check_rows(x: Array, *dtypes: type[np.generic]) -> Status:
    return check_input(x, *dtypes, min_rank=1) or require(x.shape[-1] > 0)


def _check_calibration(bit_width: int, x: Floats, position: Array) -> Status:
    return (
        check_integers(bit_width, ())
        or (Status.OK if bit_width in (8, 16) else Status.UNSUPPORTED_TYPE)
        or _check_rows(x, np.float32)
        or check_output(position, x.shape[:-1], np.int32)
    )


def _check_format(position: ArrayLike, scale: ArrayLike, offset: ArrayLike, rows: Shape) -> Status:
    return check_integers(position, rows) or check_scale(scale, rows) or check_integers(offset, rows)


def _float32_column(per_row: ArrayLike) -> Floats:
    return np.asarray(per_row, np.float32)[..., None]


@np.errstate(all="ignore")
def get_position(bit_width: int, x: Floats, position: Array) -> Status:
    """``floorf(log2f(max(abs(x)))) - (bit_width - 2)`` for 8 or 16 bits; 0 for a row of zeros (``getPosition``).

    NaN is skipped. An infinity, or a NaN in the first item, leaves upstream's result undefined and is refused.
    """
    if status := _check_calibration(bit_width, x, position):
        return status
    largest = _largest_magnitude(x)
    if status := require(np.isfinite(largest)):
        return status
    position[...] = _position(largest, int(bit_width) - 2)
    return Status.OK


@np.errstate(all="ignore")
def get_position_and_scale(bit_width: int, x: Floats, position: Array, scale: Floats) -> Status:
    """``get_position``, and the scale that takes the largest magnitude to the largest code (``getPositionAndScale``).

    The scale is worked out in double and rounded once. A row of zeros gets scale 1.
    """
    if status := (
        _check_rows(x, np.float32)
        or check_output(scale, x.shape[:-1], np.float32)
        or get_position(bit_width, x, position)
    ):
        return status
    largest = _largest_magnitude(x)
    largest_code = (1 << (int(bit_width) - 1)) - 1
    scale[...] = np.where(largest == 0, 1, _power_of_two(position) * largest_code / largest)
    return Status.OK


@np.errstate(all="ignore")
def get_position_scale_and_offset(bit_width: int, x: Floats, position: Array, scale: Floats, offset: Array) -> Status:
    """Parameters that spread a row's range, widened to hold 0, over all codes (``getPositionScaleAndOffset``).

    All arithmetic is float32 and the offset's tie goes away from zero. A row of zeros gives (0, 1, 0). A row so wide
    that its range or its offset overflows is refused.

    Upstream bugs, kept: a NaN discards every item before it, so [-5, NaN, 1, 2] acts as [1, 2]; and a position below
    -149 gives scale 0, because ``2**position`` underflows.
    """
    if status := (
        _check_calibration(bit_width, x, position)
        or check_output(scale, position.shape, np.float32)
        or check_output(offset, position.shape, np.int32)
    ):
        return status
    after_last_nan = ~np.logical_or.accumulate(np.isnan(x)[..., ::-1], axis=-1)[..., ::-1]
    low = np.min(x, axis=-1, where=after_last_nan, initial=0)
    extent = np.max(x, axis=-1, where=after_last_nan, initial=0) - low
    codes = 1 << int(bit_width)
    zero_code = np.where(extent == 0, 0, round_half_away(-codes / 2 - low * (codes - 1) / extent))
    if status := require(np.isfinite(extent) & np.isfinite(zero_code)):
        return status
    position[...] = _position(extent, int(bit_width) - 1)
    scale[...] = np.where(extent == 0, 1, _power_of_two(position).astype(np.float32) * (codes - 1) / extent)
    offset[...] = zero_code
    return Status.OK


@np.errstate(all="ignore")
def cast_float32_to_fixed(position: ArrayLike, scale: ArrayLike, offset: ArrayLike, x: Floats, output: Array) -> Status:
    """``x * scale / 2**position + offset`` as int8 or int16, saturating (``castFloat32ToFixed``). NaN is refused.

    The product is float32; the rest is double, narrowed to float32 and then rounded with ties away from zero. As the
    offset is added before the rounding, it decides which way a tie goes.
    """
    if status := (
        _check_rows(x, np.float32)
        or check_output(output, x.shape, np.int8, np.int16)
        or _check_format(position, scale, offset, x.shape[:-1])
    ):
        return status
    code = x * _float32_column(scale) / _power_of_two(position)[..., None] + widen(offset)[..., None]
    if status := require(~np.isnan(code)):
        return status
    limits = np.iinfo(output.dtype)
    output[...] = round_half_away(np.clip(code.astype(np.float32), limits.min, limits.max))
    return Status.OK


@np.errstate(all="ignore")
def cast_fixed_to_float32(position: ArrayLike, scale: ArrayLike, offset: ArrayLike, q: Array, output: Floats) -> Status:
    """``(q - offset) * 2**position / scale`` from int8 or int16 (``castFixedToFloat32``).

    The difference is float32; the rest is double, rounded once.
    """
    if status := (
        _check_rows(q, np.int8, np.int16)
        or check_output(output, q.shape, np.float32)
        or _check_format(position, scale, offset, q.shape[:-1])
    ):
        return status
    output[...] = (q - _float32_column(offset)) * _power_of_two(position)[..., None] / _float32_column(scale)
    return Status.OK


@np.errstate(all="ignore")
def cast_float32_to_int31(x: Floats, output: Array, position: Array) -> Status:
    """Write each value as ``(high * 2**15 + low) * 2**position`` (``castFloat32ToInt31``). All must be finite.

    A row of n values becomes int16 of shape (2, n), the lows first; both parts carry the sign. The position, which
    upstream does not return, is ``floorf(log2f(max(abs(x)))) - 29``, or 0 for a row of zeros.

    Upstream bug, kept: it rounds by adding 0.5 in float32 and truncating, so 8388609 units become 8388610 and
    0.49999997 becomes 1.
    """
    if status := (
        _check_rows(x, np.float32)
        or check_output(output, (*x.shape[:-1], 2, x.shape[-1]), np.int16)
        or check_output(position, x.shape[:-1], np.int32)
        or require(np.isfinite(x))
    ):
        return status
    position[...] = _position(_largest_magnitude(x), 29)
    units = (x / _power_of_two(position)[..., None]).astype(np.float32)
    whole = widen(np.trunc(units + np.copysign(np.float32(0.5), units)))
    high = divide_toward_zero(whole, _INT31_HIGH_UNIT)
    output[...] = np.stack([whole - high * _INT31_HIGH_UNIT, high], axis=-2)
    return Status.OK


@np.errstate(all="ignore")
def cast_int31_to_float32(position: ArrayLike, q: Array, output: Floats) -> Status:
    """The inverse of ``cast_float32_to_int31`` (``castInt31ToFloat32``).

    The integer is rounded to float32 before it is scaled, so a subnormal result is rounded twice.
    """
    if status := (
        _check_rows(q, np.int16)
        or require(q.shape[-2:-1] == (2,))
        or check_output(output, (*q.shape[:-2], q.shape[-1]), np.float32)
        or check_integers(position, q.shape[:-2])
    ):
        return status
    whole = widen(q[..., 1, :]) * _INT31_HIGH_UNIT + q[..., 0, :]
    output[...] = whole.astype(np.float32) * _power_of_two(position)[..., None]
    return Status.OK


def cast_float32_to_half(x: Floats, output: Array, *, as_of_2026: bool = False) -> Status:
    """To half precision, as float16 or as its bits in uint16 (``castFloat32ToHalf``). Ties go away from zero.

    Upstream bugs, kept, each with the sign of the input: magnitudes from 65536 up, infinity and NaN give 65504,
    although those from 65520 up to 65536 give infinity; and nothing but +0 gives zero, so that even -0 becomes the
    smallest subnormal. ``as_of_2026`` follows commit 73adc65d, in which NaN stays NaN and -0 stays -0.
    """
    if status := check_input(x, np.float32) or check_output(output, x.shape, np.float16, np.uint16):
        return status
    bits = widen(x.view(np.uint32))
    sign, magnitude = bits >> 31, bits & 0x7FFFFFFF
    exponent = (magnitude >> 23) - 127
    normal = rounding_shift_right(magnitude - ((127 - 15) << 23), 13)  # a carry runs on into the exponent
    subnormal = rounding_shift_right(magnitude & 0x7FFFFF | 0x800000, np.clip(-1 - exponent, 14, 23))
    half = np.select(
        [exponent > 15, exponent >= -14, exponent >= -24], [_LARGEST_HALF_BITS, normal, subnormal], bits > 0
    )
    if as_of_2026:
        half = np.select([np.isnan(x), magnitude == 0], [_QUIET_NAN_HALF_BITS, 0], half)
    output.view(np.uint16)[...] = sign << 15 | half
    return Status.OK


@np.errstate(invalid="ignore")
def cast_half_to_float32(x: Array, output: Floats) -> Status:
    """From float16, or from its bits in uint16, exactly (``castHalfToFloat32``).

    Upstream bugs, kept: an infinity becomes 65504 with its sign; a NaN changes sign and has all its other bits set.
    """
    if status := check_input(x, np.float16, np.uint16) or check_output(output, x.shape, np.float32):
        return status
    half = x.view(np.float16)
    finite = np.clip(half.astype(np.float32), -_LARGEST_HALF, _LARGEST_HALF)
    nan_bits = np.where(np.signbit(half), 0x7FFFFFFF, 0xFFFFFFFF)
    output.view(np.uint32)[...] = np.where(np.isnan(half), nan_bits, finite.view(np.uint32))
    return Status.OK
