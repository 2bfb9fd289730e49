"""Any KernelData struct as named C constants.

Offsets are added to codes, and a shift is to the left where it is positive: the kernels and CMSIS-NN agree on that.
"""

import dataclasses
import math
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum

import numpy as np

from micro_kernels.primitives.arrays import Array
from micro_kernels.primitives.clamp import Clamp
from micro_kernels.primitives.fixed_point import INT32_MIN, wrap
from micro_kernels.primitives.requantize import Multiplier, OutputStage
from micro_kernels.primitives.window import Window
from micro_rt.bundles.c_export import in_lines
from micro_rt.model.graph import Tensor
from micro_rt.model.tensor_types import pack

_UNNAMED = ("output_stage", "window", "clamp", "exponential")
"""Fields whose members are named as if they stood in their place."""


@dataclass(frozen=True)
class Macro:
    name: str
    text: str
    remark: str = ""


@dataclass(frozen=True)
class ConstantArray:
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


def constants_of(value: object, name: str = "") -> Iterator[Macro | ConstantArray]:
    """The numbers, arrays and choices in a struct, each named by the fields that lead to it."""
    if isinstance(value, Multiplier):
        yield from _multiplier(value, name.removesuffix("multiplier").rstrip("_"))
    elif isinstance(value, OutputStage):
        yield scalar(_joined(name, "output_offset"), value.offset)
        yield from _multiplier(value.multiplier, _joined(name, "output"))
        yield from constants_of(value.clamp, name)
    elif isinstance(value, Clamp):
        yield from constants_of(value.low, _joined(name, "activation_min"))
        yield from constants_of(value.high, _joined(name, "activation_max"))
    elif isinstance(value, Window):
        for field, (height, width) in vars(value).items():
            stem = _joined(name, "filter" if field == "size" else field)
            yield from (scalar(f"{stem}_h", height), scalar(f"{stem}_w", width))
    elif isinstance(value, Enum):
        yield Macro(name, f'"{value.name.lower()}"')
    elif isinstance(value, np.ndarray | np.generic | int | float):
        yield from _numbers(value, name or "value")
    else:
        for field, member in _members(value):
            yield from constants_of(member, name if field in _UNNAMED else _joined(name, field))


def _multiplier(multiplier: Multiplier, name: str) -> Iterator[Macro | ConstantArray]:
    real = "" if multiplier.real.ndim else f"for {float(multiplier.real):.9g}, "
    remark = f"{real}{multiplier.rounding.name} rounding"
    for constant in _numbers(multiplier.mantissa, _joined(name, "multiplier")):
        yield dataclasses.replace(constant, remark=remark)
    yield from _numbers(multiplier.exponent, _joined(name, "shift"))


def _numbers(value: Array | np.generic | float, name: str) -> Iterator[Macro | ConstantArray]:
    """The kernels hold C's floats in Python's, and its int32 in int64."""
    array = np.asarray(value)
    with np.errstate(over="ignore"):
        if array.dtype.kind == "f" and np.array_equal(array.astype(np.float32), array, equal_nan=True):
            array = array.astype(np.float32)
    if array.dtype == np.bool_ or (array.dtype == np.int64 and np.array_equal(wrap(array), array)):
        array = array.astype(np.int32)
    if array.size:
        yield ConstantArray(name, array) if array.ndim else scalar(name, array[()])


def _members(value: object) -> list[tuple[str, object]]:
    """A function, a tensor or a name is no constant, and has none."""
    if isinstance(value, range | slice):
        return [(field, getattr(value, field)) for field in ("start", "stop", "step")]
    if isinstance(value, tuple | list):
        return list(zip(getattr(value, "_fields", map(str, range(len(value)))), value, strict=True))
    if dataclasses.is_dataclass(value) and not isinstance(value, Tensor):
        return [(each.name, getattr(value, each.name)) for each in dataclasses.fields(value) if each.repr]
    return []


def _joined(stem: str, name: str) -> str:
    return f"{stem}_{name}" if stem else name
