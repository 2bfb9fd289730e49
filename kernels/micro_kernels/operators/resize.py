"""Resizing of images ``(..., height, width, channels)``. Scales and zero points are ignored."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from micro_kernels.primitives.arrays import Array, Ints
from micro_kernels.primitives.cpu import HOST, Cpu
from micro_kernels.primitives.fixed_point import divide_half_away, round_half_away, rounding_shift_right, widen
from micro_kernels.status import Status

_FRACTION_BITS = 10
_ONE = 1 << _FRACTION_BITS


@dataclass(frozen=True)
class ResizeParams:
    """Parameters of a resize. Fixed-point interpolation rounds ties away from zero, unless ``ties_upward``."""

    align_corners: bool
    half_pixel_centers: bool
    ties_upward: bool = False


class Neighbours(NamedTuple):
    """The two input positions around each output position of one axis, and the distance from the first."""

    before: Ints
    after: Ints
    distance: Array


def resize_nearest_neighbor(params: ResizeParams, x: Array, output: Array) -> Status:
    """Each pixel is a copy of the one that `nearest_neighbours` names."""
    output[...] = _pixels(x, *(nearest_neighbours(params, x.shape[axis], output.shape[axis]) for axis in (-3, -2)))
    return Status.OK


def nearest_neighbours(params: ResizeParams, source: int, target: int) -> Ints:
    """Positions are found in float32: rounded half away from zero with ``align_corners``, otherwise down."""
    centres = np.arange(target, dtype=np.float32) + np.float32(0.5 * params.half_pixel_centers)
    position = centres * _float_ratio(params, source, target)
    return np.minimum(widen(round_half_away(position) if params.align_corners else position), source - 1)


def resize_bilinear(params: ResizeParams, x: Array, output: Array, *, cpu: Cpu = HOST) -> Status:
    """The float32 sum of ``(pixel * row weight) * column weight``, down the left column and then the right one.

    An integer output adds 1/2 and truncates. FMA applies to the half-pixel position and all terms but the first.
    """
    rows, columns = (float_neighbours(params, x.shape[axis], output.shape[axis], cpu) for axis in (-3, -2))
    (first, first_weight), *others = _corners(x, rows, columns, 1)
    total = first * first_weight
    for weighted, weight in others:
        total = cpu.multiply_add(weighted, weight, total)
    output[...] = total + 0 if x.dtype.kind == "f" else cpu.to_int(total + 0.5, x.dtype)  # -0 + 0 is +0
    return Status.OK


def resize_bilinear_integer(params: ResizeParams, x: Array, output: Array) -> Status:
    """The same sum with weights of 10 fraction bits, exact until its one rounding (``ResizeBilinearInteger``)."""
    rows, columns = (fixed_neighbours(params, x.shape[axis], output.shape[axis]) for axis in (-3, -2))
    total = sum(weighted * weight for weighted, weight in _corners(x, rows, columns, _ONE))
    bits = 2 * _FRACTION_BITS
    output[...] = rounding_shift_right(total, bits) if params.ties_upward else divide_half_away(total, 1 << bits)
    return Status.OK


def float_neighbours(params: ResizeParams, source: int, target: int, cpu: Cpu) -> Neighbours:
    index, ratio = np.arange(target, dtype=np.float32), _float_ratio(params, source, target)
    position = cpu.multiply_add(index + 0.5, ratio, -0.5) if params.half_pixel_centers else index * ratio
    before = np.maximum(np.floor(position), 0)
    return Neighbours(widen(before), np.minimum(widen(np.ceil(position)), source - 1), position - before)


def fixed_neighbours(params: ResizeParams, source: int, target: int) -> Neighbours:
    """The ratio is rounded to 10 fraction bits, and its error adds up: ``before`` may lie beyond the image."""
    numerator, denominator = _ratio(params, source, target)
    ratio = divide_half_away(numerator * _ONE, denominator)
    position = np.arange(target, dtype=np.int64) * ratio + params.half_pixel_centers * (ratio // 2 - _ONE // 2)
    before = np.maximum(position // _ONE, 0)
    return Neighbours(before, np.minimum(-(-position // _ONE), source - 1), position - before * _ONE)


def _ratio(params: ResizeParams, source: int, target: int) -> tuple[int, int]:
    """The distance between two outputs in input pixels, as a fraction."""
    return (source - 1, target - 1) if params.align_corners and target > 1 else (source, target)


def _float_ratio(params: ResizeParams, source: int, target: int) -> np.float32:
    numerator, denominator = _ratio(params, source, target)
    return np.float32(numerator) / np.float32(denominator)


def _corners(x: Array, rows: Neighbours, columns: Neighbours, one: int) -> list[tuple[Array, Array]]:
    """Each of the four pixels times its row weight, with its column weight."""
    down, across = rows.distance[:, None, None], columns.distance[:, None]
    return [
        (_pixels(x, row, column) * row_weight, column_weight)
        for column, column_weight in ((columns.before, one - across), (columns.after, across))
        for row, row_weight in ((rows.before, one - down), (rows.after, down))
    ]


def _pixels(x: Array, rows: Ints, columns: Ints) -> Array:
    return x.take(rows, -3).take(columns, -2)
