"""The real FFT of TFLM's signal library and its inverse, with the roundings of KISS FFT in int16, int32 and float32.

N real samples are taken as N/2 complex ones, transformed by decimation in time, and then separated. Complex numbers
have a first axis of two, for the real and the imaginary part. They stay in the samples' type, so integer sums wrap.
The rows that are transformed are on the last axis, which gives NumPy long loops in every stage.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from micro_kernels.primitives.arrays import Array
from micro_kernels.primitives.cpu import HOST, Cpu
from micro_kernels.primitives.twiddles import twiddles
from micro_kernels.status import Status

_BLOCK_SIZE = 2**17
"""So many complex numbers are transformed together, and stay in the cache from stage to stage."""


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
        """In place, and so still in the wide type."""
        product += 1 << (self._bits - 1)
        product >>= self._bits
        return product

    def times(self, x: Array, factor: Array) -> Array:
        return self._rounded(x.astype(self._wide) * factor).astype(self._dtype)

    def plus_product(self, total: Array, x: Array, factor: Array) -> Array:
        return np.asarray(total + self.times(x, factor))

    def minus_product(self, total: Array, x: Array, factor: Array) -> Array:
        return np.asarray(total - self.times(x, factor))

    def minus_half(self, total: Array, x: Array) -> Array:
        return np.asarray(total - (x >> 1))

    def mean(self, a: Array, b: Array, sign: int) -> Array:
        """``(a + sign * b) / 2``, floored. The sum is a C ``int``, so only that of two int32 wraps."""
        return np.asarray((np.add if sign > 0 else np.subtract)(a, b, dtype=np.int32) >> 1).astype(self._dtype)

    def with_headroom(self, z: Array, terms: int) -> Array:
        """Divided by the number of terms that will be added, as a product with ``floor(largest / terms)``.

        The result has the wide type, for `rotated`. Neither it nor a sum of two exceeds the samples' type.
        """
        product = z.astype(self._wide)
        product *= ((1 << self._bits) - 1) // terms
        return self._rounded(product)

    def rotated(self, z: Array, twiddle: Array) -> Array:
        """It overwrites ``z``, which has the wide type."""
        cosine, sine = twiddle.astype(self._wide)
        crossed = z * sine
        z *= cosine
        z[0] -= crossed[1]
        z[1] += crossed[0]
        return self._rounded(z).astype(self._dtype)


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
    size = params.fft_length // 2
    output[..., : 2 * size + 2] = _of_rows(_spectrum, x, size, size + 1, cpu)
    return Status.OK


def irfft(params: FftParams, x: Array, output: Array, *, cpu: Cpu = HOST) -> Status:
    """Each row of N/2 + 1 bins gives N samples. Integers are scaled by 1/N stage by stage; floats divide at the end."""
    size = params.fft_length // 2
    samples = _of_rows(_samples, x, size + 1, size, cpu)
    output[..., : 2 * size] = samples / np.float32(2 * size) if x.dtype.kind == "f" else samples
    return Status.OK


def _of_rows(function: Callable[[_Arithmetic, Array], Array], x: Array, taken: int, given: int, cpu: Cpu) -> Array:
    """For each row, a function from ``taken`` complex numbers to ``given`` ones. A row interleaves their parts."""
    arithmetic = _FloatingPoint(cpu) if x.dtype.kind == "f" else _FixedPoint(x.dtype)
    rows = x.reshape(-1, x.shape[-1])[:, : 2 * taken]
    results, blocks = np.empty((len(rows), 2 * given), x.dtype), min(len(rows), 1 + len(rows) * taken // _BLOCK_SIZE)
    for block, result in zip(np.array_split(rows, blocks), np.array_split(results, blocks), strict=True):
        z, real, imaginary = np.zeros((2, taken, len(block)), x.dtype), block.T[::2], block.T[1::2]
        z[0, : len(real)], z[1, : len(imaginary)] = real, imaginary
        result.T[::2], result.T[1::2] = function(arithmetic, z)
    return results.reshape(*x.shape[:-1], -1)


def _spectrum(arithmetic: _Arithmetic, samples: Array) -> Array:
    z, (_, size, rows) = _transform(arithmetic, samples, inverse=False), samples.shape
    bins = np.zeros((2, size + 1, rows), z.dtype)
    even_samples, odd_samples = arithmetic.with_headroom(z[:, 0], 2)
    bins[0, 0], bins[0, size] = even_samples + odd_samples, even_samples - odd_samples
    lower, upper = _halves(size)
    even, odd = _separated(arithmetic, z, size, inverse=False)
    bins[:, lower] = arithmetic.mean(even, odd, 1)
    bins[0, upper], bins[1, upper] = arithmetic.mean(even[0], odd[0], -1), arithmetic.mean(odd[1], even[1], -1)
    return bins


def _samples(arithmetic: _Arithmetic, bins: Array) -> Array:
    z = np.zeros_like(bins[:, 1:])
    size, first, last = z.shape[1], bins[0, 0], bins[0, -1]
    z[:, 0] = arithmetic.with_headroom(np.stack([first + last, first - last]), 2)
    lower, upper = _halves(size)
    even, odd = _separated(arithmetic, bins, size, inverse=True)
    z[:, lower] = even + odd
    z[:, upper] = _conjugate(even - odd)
    return _transform(arithmetic, z, inverse=True)


def _conjugate(z: Array) -> Array:
    return np.asarray(z * np.array([[[1]], [[-1]]], z.dtype))


def _times_i(z: Array) -> Array:
    return _conjugate(z)[::-1]


@lru_cache(maxsize=16)
def _tables(size: int, dtype: np.dtype[np.generic], inverse: bool) -> tuple[Array, Array]:
    """The twiddles of the complex FFT, and those that separate its bins."""
    half_turn = np.pi if inverse else -np.pi
    separating = half_turn * (np.arange(1, size // 2 + 1) / size + 0.5)
    return twiddles(2 * half_turn * np.arange(size) / size, dtype), twiddles(separating, dtype)


def _halves(size: int) -> tuple[slice, slice]:
    """The bins from 1 to ``size / 2``, and their mirror images. A bin in the middle is in both."""
    return slice(1, size // 2 + 1), slice(size - 1, size - 1 - size // 2, -1)


def _separated(arithmetic: _Arithmetic, z: Array, size: int, *, inverse: bool) -> tuple[Array, Array]:
    """In the lower half of the bins, the spectra of the even and, rotated, of the odd samples."""
    (lower, upper), twiddle = _halves(size), _tables(size, z.dtype, inverse)[1][..., None]
    own, mirrored = (arithmetic.with_headroom(each, 2) for each in (z[:, lower], _conjugate(z[:, upper])))
    return (own + mirrored).astype(z.dtype), arithmetic.rotated(own - mirrored, twiddle)


def _transform(arithmetic: _Arithmetic, z: Array, *, inverse: bool) -> Array:
    """The complex FFT of each row. A stage joins ``radix`` interleaved transforms of ``length`` bins into one."""
    _, size, rows = z.shape
    table, length = _tables(size, z.dtype, inverse)[0], 1
    for radix in reversed(radices(size)):
        turns = size // (radix * length) * np.arange(length).reshape(-1, 1)
        scaled = (arithmetic.with_headroom(z.reshape(2, length, radix, -1)[:, :, n], radix) for n in range(radix))
        terms = [
            arithmetic.rotated(each, table[:, n * turns]) if n else each.astype(z.dtype)
            for n, each in enumerate(scaled)
        ]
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
        z, length = np.stack(results, axis=1), radix * length
    return z.reshape(2, size, rows)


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
