"""Equality and distance of arrays, by their bits. Any NaN equals any NaN, and -0 is not 0."""

import hashlib
from collections.abc import Iterable
from typing import TypeGuard

import numpy as np
from numpy.typing import NDArray

from micro_kernels.primitives.arrays import Array


def is_masked(array: object) -> TypeGuard[Array]:
    """Whether some elements have no defined value, as a kernel left them unwritten. This does not load ``numpy.ma``."""
    return hasattr(array, "mask") and bool(array.mask.any())


def masked(array: Array, mask: Array | bool = False) -> Array:
    """The array with these elements undefined too, and zeros under the mask. A plain array if all are defined."""
    mask = np.broadcast_to(mask, array.shape).copy()
    if hasattr(array, "mask"):
        mask |= array.mask
    if not mask.any():
        return np.asarray(array)
    values, zero = np.array(array), array.dtype.type(0)
    np.copyto(values, zero, where=mask)
    return np.ma.MaskedArray(values, mask, fill_value=zero)


def differing(actual: Array, expected: Array) -> NDArray[np.bool_]:
    """Which elements differ, of two arrays with one dtype and shape. One that is masked in either does not."""
    if hasattr(actual, "mask") or hasattr(expected, "mask"):
        is_defined = ~(np.ma.getmaskarray(actual) | np.ma.getmaskarray(expected))
        return differing(np.asarray(actual), np.asarray(expected)) & is_defined
    if expected.dtype.kind == "c":
        return np.asarray(differing(actual.real, expected.real) | differing(actual.imag, expected.imag))
    if "float" not in expected.dtype.name:
        return np.asarray(actual != expected)
    words = f"u{expected.itemsize}"
    with np.errstate(invalid="ignore"):
        return np.asarray((actual.view(words) != expected.view(words)) & ~(np.isnan(actual) & np.isnan(expected)))


def steps_between(actual: Array, expected: Array) -> NDArray[np.uint64]:
    """The distance between elements in steps: codes for integers, units in the last place for floats."""
    if expected.dtype.kind == "c":
        return np.maximum(steps_between(actual.real, expected.real), steps_between(actual.imag, expected.imag))
    ours, theirs = _ranks(actual), _ranks(expected)
    return np.where(differing(actual, expected), np.maximum(ours, theirs) - np.minimum(ours, theirs), np.uint64(0))


def is_above(actual: Array, expected: Array) -> NDArray[np.bool_]:
    """Which actual elements are greater than the expected ones. Complex numbers compare by their real parts."""
    if expected.dtype.kind == "c":
        return is_above(actual.real, expected.real)
    return _ranks(actual) > _ranks(expected)


def number_text(value: np.generic) -> str:
    """The value as text, followed by its bits if it is a float."""
    if value.dtype.kind == "f":
        return f"{value!s} (0x{int(value.view(f'u{value.itemsize}')):0{2 * value.itemsize}x})"
    return str(value)


def with_plain_nans(array: Array) -> Array:
    """The array with one bit pattern for all NaNs, whose sign and payload depend on the computer."""
    return np.where(np.isnan(array), array.dtype.type(np.nan), array) if array.dtype.kind == "f" else array


def digest(arrays: Iterable[Array]) -> bytes:
    """A SHA-256 of the bits alone, so the arrays that are compared must agree in number, types and shapes."""
    summed = hashlib.sha256()
    for array in arrays:
        summed.update(array.tobytes())
    return summed.digest()


def _ranks(values: Array) -> NDArray[np.uint64]:
    """Unsigned numbers in the order of the values, with neighbours one apart."""
    middle = np.uint64(2**63)
    if "float" in values.dtype.name:
        sign = np.uint64(1 << (8 * values.itemsize - 1))
        bits = values.view(f"u{values.itemsize}").astype(np.uint64)
        return np.where(bits & sign, middle - np.uint64(1) - (bits & ~sign), middle + (bits & ~sign))
    return values if values.dtype == np.uint64 else values.astype(np.int64).view(np.uint64) ^ middle
