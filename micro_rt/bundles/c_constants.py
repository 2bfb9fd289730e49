"""Numbers and arrays as C constants."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import Enum

import numpy as np

from micro_kernels.primitives.arrays import Array
from micro_kernels.primitives.fixed_point import INT32_MIN, wrap
from micro_rt.bundles.c_export import in_lines
from micro_rt.model.graph import Tensor
from micro_rt.model.tensor_types import pack
from micro_rt.operators.description import Constant


@dataclass(frozen=True)
class Macro:
    """A ``#define``."""

    name: str
    text: str
    remark: str = ""


@dataclass(frozen=True)
class ConstantArray:
    """A ``static const`` array."""

    name: str
    values: Array
    remark: str = ""

    @property
    def type(self) -> str:
        return {"float32": "float", "float64": "double"}.get(self.values.dtype.name, f"{self.values.dtype}_t")

    @property
    def lines(self) -> Iterator[str]:
        return in_lines([literal(each) for each in self.values.flat])


def literal(value: object) -> str:
    """Floats have the fewest digits that give their bits back."""
    if isinstance(value, float | np.floating):
        if not math.isfinite(value):
            return "NAN" if math.isnan(value) else "INFINITY" if value > 0 else "-INFINITY"
        return f"{value!s}f" if isinstance(value, np.float32) else repr(float(value))
    assert isinstance(value, int | np.integer | np.bool_)
    number = int(value)
    return {INT32_MIN: "INT32_MIN", -(2**63): "INT64_MIN"}.get(number, f"{number}{'u' * (number >= 2**63)}")


def scalar(name: str, value: object, remark: str = "") -> Macro:
    text = literal(value)
    return Macro(name, f"({text})" if text.startswith("-") else text, remark)


def tensor_array(name: str, tensor: Tensor) -> ConstantArray:
    """A constant. Of a type that C lacks, such as int4, its bytes as the model stores them."""
    assert tensor.data is not None
    if tensor.type == tensor.dtype.name and (tensor.dtype.kind in "iu" or tensor.type in ("float32", "float64")):
        return ConstantArray(name, tensor.data, str(tensor))
    return ConstantArray(name, np.frombuffer(pack(tensor.type, tensor.data), np.int8), f"{tensor}, as bytes")


def c_constants(constants: Iterable[Constant]) -> Iterator[Macro | ConstantArray]:
    for name, value, remark in constants:
        if isinstance(value, Enum):
            yield Macro(name, f'"{value.name.lower()}"')
        elif (array := _narrowed(np.asarray(value))).size:
            yield ConstantArray(name, array, remark) if array.ndim else scalar(name, array[()], remark)


def _narrowed(array: Array) -> Array:
    """The kernels hold C's floats in Python's, and its int32 in int64."""
    with np.errstate(over="ignore"):
        if array.dtype.kind == "f" and np.array_equal(array.astype(np.float32), array, equal_nan=True):
            return array.astype(np.float32)
    if array.dtype == np.bool_ or (array.dtype == np.int64 and np.array_equal(wrap(array), array)):
        return array.astype(np.int32)
    return array
