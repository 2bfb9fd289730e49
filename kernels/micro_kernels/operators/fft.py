"""The real FFT of TFLM's signal library and its inverse, with the roundings of KISS FFT in int16, int32 and float32.

N real samples are taken as N/2 complex ones, transformed by decimation in time, and then separated. Complex numbers
have a first axis of two, for the real and the imaginary part. They stay in the samples' type, so integer sums wrap.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from micro_kernels.primitives.arrays import Array
from micro_kernels.primitives.cpu import HOST, Cpu
from micro_kernels.primitives.twiddles import twiddles
from micro_kernels.status import Status


@dataclass(frozen=True)
class FftParams:
    fft_length: int


def radices(size: int) -> list[int]:
    """The factors of a complex FFT from its last stage to its first. Empty if ``size`` has a prime factor above 5."""
    found = []
    for radix in (4, 2, 3, 5):
        while size > 1 and size % radix == 0:
            found.append(radix)
            size //= radix
    return found if size == 1 else []


class _FixedPoint:
    """Arithmetic in Q0.15 or Q0.31. A product is rounded once, with ties upward."""

    def __init__(self, dtype: np.dtype[np.generic]) -> None:
        self._dtype, self._bits = dtype, 8 * dtype.itemsize - 1
        self._wide = np.dtype(f"i{2 * dtype.itemsize}")

    def _rounded(self, product: Array) -> Array:
        return np.asarray((product + (1 << (self._bits - 1))) >> self._bits).astype(self._dtype)

    def times(self, x: Array, factor: Array | int) -> Array:
        return self._rounded(x.astype(self._wide) * factor)

    def plus_product(self, total: Array, x: Array, factor: Array) -> Array:
        return np.asarray(total + self.times(x, factor))

    def minus_product(self, total: Array, x: Array, factor: Array) -> Array:
        return np.asarray(total - self.times(x, factor))

    def minus_half(self, total: Array, x: Array) -> Array:
        return np.asarray(total - (x >> 1))

    def mean(self, a: Array, b: Array, sign: int) -> Array:
        """``(a + sign * b) / 2``, floored. The sum is a C ``int``, so only that of two int32 wraps."""
        return np.asarray((a.astype(np.int32) + sign * b.astype(np.int32)) >> 1).astype(self._dtype)

    def with_headroom(self, z: Array, terms: int) -> Array:
        """Divided by the number of terms that will be added, as a product with ``floor(largest / terms)``."""
        return self.times(z, ((1 << self._bits) - 1) // terms)

    def rotated(self, z: Array, twiddle: Array) -> Array:
        (real, imaginary), (cosine, sine) = z.astype(self._wide), twiddle
        return self._rounded(np.stack([real * cosine - imaginary * sine, real * sine + imaginary * cosine]))


class _FloatingPoint:
    """The same in float32. FMA applies to every product that is added or subtracted; of two, to the one named here."""

    def __init__(self, cpu: Cpu) -> None:
        self._multiply_add = cpu.multiply_add

    def times(self, x: Array, factor: Array) -> Array:
        return np.asarray(x * factor)

    def plus_product(self, total: Array, x: Array, factor: Array) -> Array:
        return self._multiply_add(x, factor, total)

    def minus_product(self, total: Array, x: Array, factor: Array) -> Array:
        return self._multiply_add(-x, factor, total)

    def minus_half(self, total: Array, x: Array) -> Array:
        return self._multiply_add(x, np.float32(-0.5), total)

    def mean(self, a: Array, b: Array, sign: int) -> Array:
        return np.asarray((a + sign * b) * np.float32(0.5))

    def with_headroom(self, z: Array, terms: int) -> Array:
        return z

    def rotated(self, z: Array, twiddle: Array) -> Array:
        """Both products of the real part of ``z`` are fused."""
        (real, imaginary), (cosine, sine) = z, twiddle
        return np.stack(
            [self.plus_product(-(imaginary * sine), real, cosine), self.plus_product(imaginary * cosine, real, sine)]
        )


_Arithmetic = _FixedPoint | _FloatingPoint


def rfft(params: FftParams, x: Array, output: Array, *, cpu: Cpu = HOST) -> Status:
    """Each row, padded with zeros to N samples, gives N/2 + 1 interleaved complex bins. Integers are scaled by 1/N."""
    size, arithmetic = params.fft_length // 2, _arithmetic(x, cpu)
    padded = np.zeros((*x.shape[:-1], 2 * size), x.dtype)
    padded[..., : x.shape[-1]] = x
    z = _transform(arithmetic, _complex(padded), inverse=False)
    bins = np.zeros((*z.shape[:2], size + 1), x.dtype)
    even_samples, odd_samples = arithmetic.with_headroom(z[..., 0], 2)
    bins[0, :, 0], bins[0, :, size] = even_samples + odd_samples, even_samples - odd_samples
    lower, even, odd = _separated(arithmetic, z, size, inverse=False)
    bins[..., lower] = arithmetic.mean(even, odd, 1)
    bins[..., size - lower] = arithmetic.mean(even[0], odd[0], -1), arithmetic.mean(odd[1], even[1], -1)
    output[..., : 2 * size + 2] = _interleaved(bins, x.shape)
    return Status.OK


def irfft(params: FftParams, x: Array, output: Array, *, cpu: Cpu = HOST) -> Status:
    """Each row of N/2 + 1 bins gives N samples. Integers are scaled by 1/N stage by stage; floats divide at the end."""
    size, arithmetic = params.fft_length // 2, _arithmetic(x, cpu)
    bins = _complex(x[..., : 2 * size + 2])
    z = np.zeros((*bins.shape[:2], size), x.dtype)
    first, last = bins[0, :, 0], bins[0, :, size]
    z[..., 0] = arithmetic.with_headroom(np.stack([first + last, first - last]), 2)
    lower, even, odd = _separated(arithmetic, bins, size, inverse=True)
    z[..., lower] = even + odd
    z[..., size - lower] = _conjugate(even - odd)
    samples = _interleaved(_transform(arithmetic, z, inverse=True), x.shape)
    output[..., : 2 * size] = samples / np.float32(2 * size) if x.dtype.kind == "f" else samples
    return Status.OK


def _arithmetic(x: Array, cpu: Cpu) -> _Arithmetic:
    return _FloatingPoint(cpu) if x.dtype.kind == "f" else _FixedPoint(x.dtype)


def _complex(rows: Array) -> Array:
    return rows.reshape(-1, rows.shape[-1] // 2, 2).transpose(2, 0, 1)


def _interleaved(z: Array, shape: tuple[int, ...]) -> Array:
    return z.transpose(1, 2, 0).reshape(*shape[:-1], -1)


def _conjugate(z: Array) -> Array:
    return np.stack([z[0], -z[1]])


def _times_i(z: Array) -> Array:
    return np.stack([-z[1], z[0]])


@lru_cache(maxsize=16)
def _tables(size: int, dtype: np.dtype[np.generic], inverse: bool) -> tuple[Array, Array]:
    """The twiddles of the complex FFT, and those that separate its bins."""
    half_turn = np.pi if inverse else -np.pi
    separating = half_turn * (np.arange(1, size // 2 + 1) / size + 0.5)
    return twiddles(2 * half_turn * np.arange(size) / size, dtype), twiddles(separating, dtype)


def _separated(arithmetic: _Arithmetic, z: Array, size: int, *, inverse: bool) -> tuple[Array, Array, Array]:
    """The indexes from 1 to ``size / 2``, and there the spectra of the even and, rotated, of the odd samples."""
    lower = np.arange(1, size // 2 + 1)
    own, mirrored = (arithmetic.with_headroom(each, 2) for each in (z[..., lower], _conjugate(z[..., size - lower])))
    return lower, own + mirrored, arithmetic.rotated(own - mirrored, _tables(size, z.dtype, inverse)[1])


def _transform(arithmetic: _Arithmetic, z: Array, *, inverse: bool) -> Array:
    """The complex FFT of each row. A stage joins ``radix`` interleaved transforms of ``length`` bins into one."""
    _, rows, size = z.shape
    table, length = _tables(size, z.dtype, inverse)[0], 1
    for radix in reversed(radices(size)):
        stride = size // (radix * length)
        z = arithmetic.with_headroom(z, radix).reshape(2, rows, radix, stride, length)
        turns = stride * np.arange(1, radix).reshape(-1, 1, 1) * np.arange(length)
        terms = [z[:, :, 0], *np.moveaxis(arithmetic.rotated(z[:, :, 1:], table[:, turns]), 2, 0)]
        roots = table[:, :: size // radix]
        match radix:
            case 2:
                results = [terms[0] + terms[1], terms[0] - terms[1]]
            case 3:
                results = _three_points(arithmetic, terms, sine=roots[1, 1])
            case 4:
                results = _four_points(terms, inverse=inverse)
            case _:
                results = _five_points(arithmetic, terms, roots)
        z, length = np.stack(results, axis=3), radix * length
    return z.reshape(2, rows, size)


def _four_points(terms: Sequence[Array], *, inverse: bool) -> list[Array]:
    a, b, c, d = terms
    even, odd, difference, turned = a + c, b + d, a - c, _times_i(b - d)
    ahead, behind = difference + turned, difference - turned
    return [even + odd, ahead, even - odd, behind] if inverse else [even + odd, behind, even - odd, ahead]


def _three_points(arithmetic: _Arithmetic, terms: Sequence[Array], sine: Array) -> list[Array]:
    a, b, c = terms
    total, swapped = b + c, (b - c)[::-1]
    middle = arithmetic.minus_half(a, total)
    above, below = arithmetic.plus_product(middle, swapped, sine), arithmetic.minus_product(middle, swapped, sine)
    return [a + total, np.stack([below[0], above[1]]), np.stack([above[0], below[1]])]


def _five_points(arithmetic: _Arithmetic, terms: Sequence[Array], roots: Array) -> list[Array]:
    """Bins 1 and 4 share a part made with cosines and one made with sines, and so do bins 2 and 3."""
    a, b, c, d, e = terms
    (_, cos1, cos2, *_), (_, sin1, sin2, *_) = roots
    plus, minus, times = arithmetic.plus_product, arithmetic.minus_product, arithmetic.times
    outer, inner, (outer_real, outer_imaginary), (inner_real, inner_imaginary) = b + e, c + d, b - e, c - d
    cosines1, cosines2 = plus(plus(a, outer, cos1), inner, cos2), plus(plus(a, outer, cos2), inner, cos1)
    sines1 = np.stack(
        [plus(times(inner_imaginary, sin2), outer_imaginary, sin1), minus(-times(inner_real, sin2), outer_real, sin1)]
    )
    sines2 = np.stack(
        [plus(-times(outer_imaginary, sin2), inner_imaginary, sin1), plus(-times(inner_real, sin1), outer_real, sin2)]
    )
    return [a + (outer + inner), cosines1 - sines1, cosines2 + sines2, cosines2 - sines2, cosines1 + sines1]
