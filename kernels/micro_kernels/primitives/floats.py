"""Floating-point primitives whose roundings are those of C, in C's order, on every machine."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from micro_kernels.primitives.arrays import Array, Doubles, Floats

MultiplyAdd: TypeAlias = Callable[[ArrayLike, ArrayLike, ArrayLike], Array]
"""``a * b + c``, fused or not."""

FLT_MAX = np.finfo(np.float32).max


def from_bits(bits: int) -> np.float32:
    """The float32 with this IEEE bit pattern."""
    return np.uint32(bits).view(np.float32)


def magnitude_bits(x: Floats) -> Array:
    """The bit pattern of ``|x|``, which orders as ``|x|`` does and puts NaN last."""
    return x.view(np.int32) & 0x7FFFFFFF


@np.errstate(all="ignore")
def unfused_multiply_add(a: ArrayLike, b: ArrayLike, c: ArrayLike) -> Floats:
    """``a * b + c`` in float32 with two roundings."""
    return np.asarray(np.asarray(a, np.float32) * np.asarray(b, np.float32) + np.asarray(c, np.float32))


@np.errstate(all="ignore")
def fused_multiply_add(a: ArrayLike, b: ArrayLike, c: ArrayLike) -> Floats:
    """``a * b + c`` rounded once to float32, ties to even (``fmaf``, Arm's VFMA).

    The product is exact in a double. Rounding the sum to a double first does harm only if that lands it halfway
    between two floats, so just those sums, and the subnormal ones, are redone.
    """
    product = np.asarray(a, np.float32).astype(np.float64) * np.asarray(b, np.float32).astype(np.float64)
    addend = np.asarray(c, np.float32)
    total = np.asarray(product + addend, order="C")
    result = total.astype(np.float32)
    halfway = total.view(np.uint64).astype(np.uint32) << 3 == 1 << 31
    subnormal = (result.view(np.uint32) << 1) - 1 < 1 << 24
    redo = np.flatnonzero(halfway | subnormal)
    if redo.size:
        terms = (np.broadcast_to(term, total.shape).flat[redo].astype(np.float64) for term in (product, addend))
        result.flat[redo] = _add_to_odd(*terms)
    return result


def unfused_multiply_add_double(a: ArrayLike, b: ArrayLike, c: ArrayLike) -> Doubles:
    """``a * b + c`` in doubles with two roundings."""
    return np.asarray(np.multiply(a, b, dtype=np.float64) + c)


def fused_multiply_add_double(a: ArrayLike, b: ArrayLike, c: ArrayLike) -> Doubles:
    """``a * b + c`` rounded once to a double (Boldo and Melquiond, 2008), for a product far from the range's ends."""
    product, product_error = _two_product(np.asarray(a, np.float64), np.asarray(b, np.float64))
    total, total_error = _two_sum(np.asarray(c, np.float64), product)
    return total + _add_to_odd(total_error, product_error)


@np.errstate(all="ignore")
def sequential_sum(x: ArrayLike, axis: int = -1) -> Floats:
    """The float32 sum of a C loop: left to right from +0. ``np.sum`` adds pairwise instead."""
    terms = np.moveaxis(np.asarray(x, np.float32), axis, 0)
    total = np.zeros(terms.shape[1:], np.float32)
    if total.size >= 128 or not len(terms):  # Wide enough that one NumPy call per term is faster.
        for term in terms:
            total += term
    else:
        total += np.add.accumulate(terms)[-1]
    return total


def horner(multiply_add: MultiplyAdd, x: Array, *coefficients: ArrayLike) -> Array:
    """The polynomial in ``x`` with these coefficients, highest first, by Horner's rule."""
    value = np.asarray(coefficients[0])
    for coefficient in coefficients[1:]:
        value = multiply_add(value, x, coefficient)
    return value


def first_match(*cases: tuple[Array, ArrayLike], otherwise: Array) -> Array:
    """C's chain of ``if`` and ``else if``, element by element. Each case is a condition and its value."""
    for condition, value in reversed(cases):
        otherwise = np.where(condition, value, otherwise)
    return otherwise


def narrow_estimate(estimate: Doubles, exact: Callable[..., Doubles], *arguments: Array) -> Floats:
    """``exact(*arguments)`` rounded to float32, given a cheap estimate with a relative error below 2**-40.

    The estimate decides wherever all of that interval rounds to one float. ``exact`` sees only the other elements,
    about one in 50,000.
    """
    result = (estimate * (1 - 2.0**-40)).astype(np.float32)
    undecided = result != (estimate * (1 + 2.0**-40)).astype(np.float32)
    if undecided.any():
        result[undecided] = exact(*(argument[undecided] for argument in arguments))
    return result


def _two_sum(a: Doubles, b: Doubles) -> tuple[Doubles, Doubles]:
    """The rounded sum and its exact rounding error (Knuth)."""
    total = a + b
    b_share = total - a
    return total, (a - (total - b_share)) + (b - b_share)


def _two_product(a: Doubles, b: Doubles) -> tuple[Doubles, Doubles]:
    """The rounded product and its exact rounding error (Dekker)."""
    (a_high, a_low), (b_high, b_low) = split_double(a), split_double(b)
    product = a * b
    return product, a_high * b_high - product + a_high * b_low + a_low * b_high + a_low * b_low


def split_double(x: ArrayLike) -> tuple[Doubles, Doubles]:
    """Two doubles of 26 bits each whose sum is ``x`` (Veltkamp)."""
    whole = np.asarray(x, np.float64)
    spread = whole * (2.0**27 + 1)
    high = spread - (spread - whole)
    return high, whole - high


def _add_to_odd(a: Doubles, b: Doubles) -> Doubles:
    """``a + b`` if exact, else the neighbour whose last bit is set. A coarser rounding then sees no false tie."""
    total, error = _two_sum(a, b)
    inexact = np.abs(error) > 0
    toward_zero = total.view(np.int64) - (inexact & (np.signbit(error) != np.signbit(total)))
    return np.asarray(toward_zero | inexact).view(np.float64)
