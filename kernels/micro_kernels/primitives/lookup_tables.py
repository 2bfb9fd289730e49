"""Lookup tables for functions of one quantized value, as TensorFlow Lite fills (``LUTPopulate``) and reads them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from micro_kernels.primitives.arrays import Array, Floats, Ints
from micro_kernels.primitives.clamp import Clamp
from micro_kernels.primitives.cpu import Cpu
from micro_kernels.primitives.fixed_point import round_half_away, rounding_shift_right, saturate, widen, wrap
from micro_kernels.primitives.floats import unfused_multiply_add_double
from micro_kernels.status import Status

_SEGMENTS = 512
_SEGMENT_BITS = 7


class Encoding(NamedTuple):
    """A per-tensor quantization: ``real = scale * (q - zero_point)``, in the precision of ``scale``."""

    scale: np.floating[Any]
    zero_point: int

    def decode(self, codes: Array) -> Array:
        return np.asarray((widen(codes) - self.zero_point).astype(self.scale.dtype) * self.scale)


@dataclass(frozen=True, eq=False)
class TableParams:
    """A lookup table: for 8 bits, entries in the order of `all_values`; for 16, the ends of 512 linear segments."""

    table: Array


def all_values(dtype: np.dtype[Any]) -> Array:
    """All values of an integer type, in the order of their bit patterns."""
    return np.arange(1 << 8 * dtype.itemsize).astype(dtype)


def map_quantized(function: Callable[[Ints], Array], x: Array, output: Array) -> None:
    """``output[...] = function(x)``, wrapping, for 8 or 16 bits. With many elements, each value is computed once."""
    if x.size <= 2 << 8 * x.itemsize:
        output[...] = function(widen(x)).reshape(output.shape)
    else:
        output[...] = entries_for(function(widen(all_values(x.dtype))).astype(output.dtype), x).reshape(output.shape)


def look_up(params: TableParams, x: Array, output: Array) -> Status:
    """The table's entry for 8 bits, and `interpolate` for 16."""
    if x.itemsize == 1:
        output[...] = entries_for(params.table, x).reshape(output.shape)
    else:
        map_quantized(lambda codes: interpolate(params.table, codes), x, output)
    return Status.OK


def entries_for(table: Array, x: Array) -> Array:
    """The entries for ``x`` of a table in the order of `all_values`."""
    return np.asarray(table.take(x.view(f"u{x.itemsize}")))


def interpolate(table: Ints, x: Ints) -> Ints:
    """The upper 9 bits of an int16 pick a segment, and the rest a point on it, with ties upward (``LUTLookup``)."""
    segment, offset = (x >> _SEGMENT_BITS) + _SEGMENTS // 2, x & ((1 << _SEGMENT_BITS) - 1)
    slopes = wrap(np.diff(table), 16)
    return wrap(table.take(segment) + rounding_shift_right(slopes.take(segment) * offset, _SEGMENT_BITS), 16)


@np.errstate(all="ignore")
def byte_table(
    function: Callable[[Floats], Floats],
    source: Encoding,
    target: Encoding,
    dtype: np.dtype[Any],
    cpu: Cpu,
    *,
    clamps_first: bool,
) -> Array:
    """``round(f(x) * (1 / scale)) + zero_point`` in float32, with ties away from zero.

    Unless it ``clamps_first``, the CPU's cast decides what becomes of a result beyond int32.
    """
    steps = round_half_away(function(source.decode(all_values(dtype))) * (1 / target.scale))
    codes, clamp = steps + np.float32(target.zero_point), Clamp.spanning(dtype)
    return clamp(cpu.to_int(clamp(codes) if clamps_first else codes, np.int32)).astype(dtype)


@np.errstate(all="ignore")
def segment_table(function: Callable[[Array], Array], source: Encoding, target: Encoding, cpu: Cpu) -> Ints:
    """513 samples of ``function`` for `interpolate`, in the precision of the scales, with ties away from zero.

    Each sample is moved by half the error that a straight line makes at the middle of the segment that it starts.
    FMA applies to each sample's position, and to the sum of a segment's two ends.
    """
    multiply_add = cpu.multiply_add if source.scale.dtype == np.float32 else unfused_multiply_add_double
    ends = np.array([-(2**15), 2**15 - 1])
    (first, last), (lowest, highest) = source.decode(ends), target.decode(ends)
    step, gain = (last - first) / _SEGMENTS, 2**16 / (highest - lowest)

    positions = multiply_add(np.arange(_SEGMENTS + 1), step, first)
    values = function(positions)
    starts = round_half_away(values[:-1] * gain)
    on_line = round_half_away(multiply_add(values[1:], gain, starts) / 2)
    on_curve = round_half_away(function(positions[:-1] + step / 2) * gain)
    samples = np.append(starts - round_half_away((on_line - on_curve) / 2), round_half_away(function(last) * gain))
    return saturate(cpu.to_int(Clamp(*ends)(samples), np.int16), 16)
