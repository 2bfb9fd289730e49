"""The signal library's operators from a spectrum to features. All are integer, and ignore scales and zero points.

Unsigned values are held in uint64, and ``& _WORD`` is where C narrows one to 32 bits. ``>>`` floors.
"""

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from micro_kernels.primitives.arrays import Array, Ints
from micro_kernels.primitives.cpu import HOST, Cpu
from micro_kernels.primitives.dot_products import exact_matmul
from micro_kernels.primitives.fixed_point import count_leading_zeros, widen
from micro_kernels.status import Status, UndefinedBehaviourError

_WORD = 2**32 - 1
_CHANNELS_PER_MATRIX = 16
"""A filter bank is sparse, so neighbouring channels get a matrix of the few bins that they read."""
_LN_2 = 45426
"""In Q16."""
_SEGMENTS = np.arange(129) / 128
_LOG2_CORRECTIONS = widen(np.rint(2**16 * (np.log2(1 + _SEGMENTS) - _SEGMENTS)))
"""What ``log2(1 + f)`` exceeds ``f`` by, in Q16. None is near a tie, so any float64 logarithm gives this table."""


@dataclass(frozen=True)
class EnergyParams:
    start_index: int
    end_index: int


@dataclass(frozen=True)
class SpectralSubtractionParams:
    """The two arrays hold a uint32 coefficient for each channel. They and the floor have ``fraction_bits``."""

    smoothing: Array
    one_minus_smoothing: Array
    min_signal_remaining: int
    smoothing_bits: int
    fraction_bits: int
    clamping: bool


@dataclass(frozen=True)
class PcanParams:
    snr_shift: int


@dataclass(frozen=True)
class FilterBankLogParams:
    input_correction_bits: int
    output_scale: int


class Taps(NamedTuple):
    """The terms of a filter bank whose weight is not zero, in the order of their channels."""

    channels: Ints
    bins: Ints
    weights: Ints


def _unsigned(x: Array) -> Array:
    return x.astype(np.uint64)


def energy(params: EnergyParams, x: Array, output: Array) -> Status:
    """``real**2 + imaginary**2`` of the bins from ``start_index`` up to ``end_index``. No other bin is written."""
    squares = x[:, 2 * params.start_index : 2 * params.end_index].astype(np.uint32)
    squares *= squares
    output[:, params.start_index : params.end_index] = squares[:, ::2] + squares[:, 1::2]
    return Status.OK


def filter_taps(
    bins: int, channels: int, weights: Array, unweights: Array, bin_starts: Array, weight_starts: Array, widths: Array
) -> Taps:
    """Channel c is run c of the bins times its unweights, which rise, plus run c + 1 times its weights, which fall."""
    runs = np.arange(1, 2 * channels + 1) // 2
    lengths = np.maximum(widen(widths[runs]), 0)
    slopes = np.repeat(np.arange(runs.size), lengths)
    offsets = np.arange(slopes.size) - np.repeat(np.cumsum(lengths) - lengths, lengths)
    places, falls = weight_starts[runs[slopes]] + offsets, slopes % 2 == 1
    if np.any((places < 0) | (places >= np.where(falls, weights.size, unweights.size))):
        raise UndefinedBehaviourError("a channel reaches beyond the weights")
    values = widen(np.concatenate([unweights, weights])[places + falls * unweights.size])
    taps = Taps(*(each[values != 0] for each in (slopes // 2, bin_starts[runs[slopes]] + offsets, values)))
    if np.any((taps.bins < 0) | (taps.bins >= bins)):
        raise UndefinedBehaviourError(f"a channel reaches beyond the {bins} bins of the input")
    return taps


def filter_bank(
    x: Array, weights: Array, unweights: Array, bin_starts: Array, weight_starts: Array, widths: Array, output: Array
) -> Status:
    """The sum of each channel's `filter_taps`, modulo 2**64."""
    tables = (widen(each).tobytes() for each in (weights, unweights, bin_starts, weight_starts, widths))
    for channels, bins, matrix in _matrices(x.shape[1], output.shape[1], *tables):
        output[:, channels] = exact_matmul(x.take(bins, axis=1), matrix)
    return Status.OK


@lru_cache(maxsize=4)
def _matrices(bins: int, channels: int, *tables: bytes) -> list[tuple[slice, Ints, Ints]]:
    """Neighbouring channels, the bins that they read, and their weights. The tables may be computed by a layer."""
    taps, matrices = filter_taps(bins, channels, *(np.frombuffer(each, np.int64) for each in tables)), []
    for first in range(0, channels, _CHANNELS_PER_MATRIX):
        end = min(first + _CHANNELS_PER_MATRIX, channels)
        own = slice(*np.searchsorted(taps.channels, [first, end]))
        read, rows = np.unique(taps.bins[own], return_inverse=True)
        matrix = np.zeros((read.size, end - first), np.int64)
        np.add.at(matrix, (rows, taps.channels[own] - first), taps.weights[own])
        matrices.append((slice(first, end), read, matrix))
    return matrices


def nearest_root(x: Array) -> Array:
    """The integer nearest to the square root of a uint64, but one that fits half of the 32 or 64 bits that x needs."""
    root = _unsigned(np.minimum(np.sqrt(x.astype(np.float64)), _WORD))
    root -= root * root > x  # The conversion to float64 may have rounded up to the next square.
    root += x - root * root > root
    return np.asarray(root - ((root == 2**32) | ((root == 2**16) & (x <= _WORD))))


def shift_count(bits: Array, cpu: Cpu) -> Array:
    """What a 32-bit shift makes of its count. C defines only 0 to 31; Arm takes the lowest byte."""
    return _unsigned(bits & 31 if cpu.masks_shifts else np.minimum(bits & 255, 32))


def filter_bank_square_root(x: Array, scale_bits: Array, output: Array, *, cpu: Cpu = HOST) -> Status:
    """``nearest_root(x) >> scale_bits``."""
    output[:, : x.shape[1]] = nearest_root(x) >> shift_count(scale_bits, cpu)[:, None]
    return Status.OK


def spectral_subtraction(
    params: SpectralSubtractionParams, x: Array, noise: Array, output: Array, noise_output: Array
) -> Status:
    channels = noise.shape[1]
    output[:, :channels], noise[...] = subtract_noise(params, x[:, :channels], noise)
    noise_output[...] = noise[:, : noise_output.shape[1]]
    return Status.OK


def subtract_noise(params: SpectralSubtractionParams, x: Array, noise: Array) -> tuple[Array, Array]:
    """Subtracts ``noise``, a running mean with ``smoothing_bits`` more bits, but leaves a fraction of the signal.

    Returns what is left, and the next ``noise``.
    """
    x = _unsigned(x)
    signal = x << params.smoothing_bits & _WORD
    mean = (signal * params.smoothing + _unsigned(noise) * params.one_minus_smoothing) >> params.fraction_bits & _WORD
    subtracted = np.minimum(mean, signal)
    floor = x * params.min_signal_remaining >> params.fraction_bits & _WORD
    return np.maximum((signal - subtracted) >> params.smoothing_bits, floor), subtracted if params.clamping else mean


def pcan_gain(noise: Array, table: Array) -> Ints:
    """The int16 gain for a noise level. The table has it for 0, 1 and 2, and then one parabola for each bit length.

    A parabola takes four entries, of which three are its coefficients. Its variable is the ten bits after the highest.
    """
    noise, table = widen(noise), table.astype(np.int32)
    length = 32 - count_leading_zeros(noise)
    places = np.maximum(4 * length - 6, length)
    if places.max(initial=0) + 2 * (noise.max(initial=0) > 2) >= table.size:
        raise UndefinedBehaviourError(f"a noise estimate lies beyond the {table.size} entries of the gain table")
    constant, linear, square = (table.take(places + power, mode="wrap") for power in range(3))
    fraction = (noise << 11 >> length).astype(np.int32) & 0x3FF  # It is 0 for the three that are listed.
    rise = (((square * fraction >> 5) + (linear << 5)) * fraction + (1 << 14)) >> 15
    return widen((constant + rise).astype(np.int16))


def shrink(ratio: Ints) -> Ints:
    """A signal-to-noise ratio r in Q12 becomes r²/4 below 2, and r - 1 from there on, in Q6."""
    return np.where(ratio < 2 << 12, ratio * ratio >> 20, (ratio >> 6) - 64)


def pcan(params: PcanParams, x: Array, noise: Array, table: Array, output: Array) -> Status:
    """Per-channel gain control: ``shrink(x * gain >> snr_shift)``. A negative gain counts as a uint32."""
    gain = _unsigned(pcan_gain(noise[:, : x.shape[1]], table) & _WORD)
    output[:, : x.shape[1]] = shrink(widen(x * gain >> params.snr_shift & _WORD))
    return Status.OK


def natural_log(x: Ints) -> Ints:
    """``ln x`` in Q16, for x from 1 to 2**32 - 1.

    Upstream divides the slope within a segment by 2**16 where the segment is 2**9 long, so it all but steps.
    """
    exponent = 31 - count_leading_zeros(x)
    fraction = (x << 16 >> exponent) & 0xFFFF
    segment = fraction >> 9
    low, slope = _LOG2_CORRECTIONS.take(segment), np.diff(_LOG2_CORRECTIONS).take(segment)
    log2 = (exponent << 16) + fraction + low + (slope * (fraction & 511) >> 16)
    return widen((_LN_2 * log2 + (1 << 15)) >> 16)


def filter_bank_log(params: FilterBankLogParams, x: Array, output: Array) -> Status:
    """``output_scale * ln(x << input_correction_bits)``, at most 32767, and 0 for 0. Shift and product wrap."""
    logarithm = natural_log(np.maximum(widen(x) << params.input_correction_bits & _WORD, 1))
    output[:, : x.shape[1]] = np.minimum(((params.output_scale * logarithm + (1 << 15)) & _WORD) >> 16, 2**15 - 1)
    return Status.OK
