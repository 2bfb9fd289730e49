"""The schema's tensor types: their numbers, their NumPy dtypes and how they are stored."""

from functools import cache
from typing import Any

import numpy as np

from micro_kernels.primitives.arrays import Array

TYPE_CODES = {
    "float32": 0, "float16": 1, "int32": 2, "uint8": 3, "int64": 4, "string": 5, "bool": 6, "int16": 7,
    "complex64": 8, "int8": 9, "float64": 10, "complex128": 11, "uint64": 12, "resource": 13, "variant": 14,
    "uint32": 15, "uint16": 16, "int4": 17, "bfloat16": 18, "int2": 19, "uint4": 20, "float8_e4m3fn": 21,
    "float8_e5m2": 22,
}  # fmt: skip
CIRCLE_TYPE_CODES = {
    "uint4": -1, "ggml_q4_0": -2, "ggml_q4_1": -3, "ggml_q8_0": -4, "ggml_q8_1": -5, "mxfp4": -6, "mxint8": -7,
}  # fmt: skip
TYPE_NAMES = {code: name for codes in (TYPE_CODES, CIRCLE_TYPE_CODES) for name, code in codes.items()}

QUANTIZED_TYPES = ("int8", "uint8", "int16")
"""The types whose values are quantized codes. Wider integers are plain numbers."""

OPAQUE_TYPES = frozenset({"string", "variant", *CIRCLE_TYPE_CODES} - {"uint4"})
"""Types whose contents are not an array of numbers. A model that has them loads, but their data is not read."""

_PACKED_BITS = {"int4": 4, "uint4": 4, "int2": 2}
_FROM_ML_DTYPES = {*_PACKED_BITS, "bfloat16", "float8_e4m3fn", "float8_e5m2"}


@cache
def dtype_of(type_name: str) -> np.dtype[Any]:
    """The dtype in which values of this type are computed. A resource is an int32 handle."""
    if type_name in _FROM_ML_DTYPES:
        import ml_dtypes  # few models need it, and it is slow to import

        dtype: np.dtype[Any] = np.dtype(getattr(ml_dtypes, type_name))
        return dtype
    if type_name in OPAQUE_TYPES:
        return np.dtype(np.uint8)
    return np.dtype("int32" if type_name == "resource" else type_name)


def byte_count(type_name: str, size: int) -> int:
    """Bytes that ``size`` elements take in a file and on the device."""
    bits = _PACKED_BITS.get(type_name) or 8 * dtype_of(type_name).itemsize
    return (size * bits + 7) // 8


def round_up(size: int, alignment: int) -> int:
    """The least multiple of ``alignment`` that holds ``size``."""
    return -(-size // alignment) * alignment


def unpack(type_name: str, stored: Array, size: int) -> Array:
    """The first ``size`` elements in the bytes ``stored``. Packed types fill each byte from its low bits."""
    stored = stored[: byte_count(type_name, size)]
    if bits := _PACKED_BITS.get(type_name):
        fields = (stored[:, None] >> np.arange(0, 8, bits, dtype=np.uint8)) & ((1 << bits) - 1)
        stored = fields.reshape(-1)[:size]
    if type_name == "bool":
        return np.not_equal(stored, 0)
    return np.require(stored.view(dtype_of(type_name)), requirements="A")


def whole_elements(type_name: str, stored: Array) -> Array:
    """All the elements that these bytes hold in full, of a type that is not packed."""
    return unpack(type_name, stored, stored.size // dtype_of(type_name).itemsize)


def pack(type_name: str, values: Array) -> bytes:
    """The inverse of `unpack`."""
    if not (bits := _PACKED_BITS.get(type_name)):
        return values.tobytes()
    fields = values.reshape(-1).view(np.uint8) & ((1 << bits) - 1)
    fields = np.pad(fields, (0, -fields.size % (8 // bits))).reshape(-1, 8 // bits)
    return bytes(np.bitwise_or.reduce(fields << np.arange(0, 8, bits, dtype=np.uint8), axis=1).tobytes())
