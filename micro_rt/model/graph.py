"""A model as an immutable graph. Tensors and operators compare by identity."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from functools import cached_property
from types import MappingProxyType
from typing import Any, Literal

import numpy as np

from micro_kernels.primitives.arrays import Array, Floats, Ints
from micro_rt.model.schema import OPERATOR_CODES
from micro_rt.model.tensor_types import byte_count, dtype_of

ABSENT = -1
"""The tensor index of an optional input that is left out."""

OFFLINE_PLAN = "OfflineMemoryAllocation"
"""The one entry of a file's metadata that `Model.metadata` keeps."""

CUSTOM_PREFIX = "CUSTOM:"
NO_OPTIONS: Mapping[str, Any] = MappingProxyType({})


def mutable(value: Any) -> Any:
    """``value`` with a dict for each read-only mapping in it."""
    if isinstance(value, Mapping):
        return {key: mutable(each) for key, each in value.items()}
    return tuple(map(mutable, value)) if isinstance(value, tuple) else value


def read_only(value: Any) -> Any:
    """``value`` with a read-only view of each dict and array in it."""
    if isinstance(value, dict):
        return MappingProxyType({key: read_only(each) for key, each in value.items()})
    if isinstance(value, np.ndarray):
        value = value.view()
        value.flags.writeable = False
    return tuple(map(read_only, value)) if isinstance(value, tuple) else value


def _unpickled(kind: type, values: tuple[Any, ...]) -> Any:
    return kind(*read_only(values))


@dataclass(frozen=True, eq=False)
class _Picklable:
    """A part of a graph that is still read-only after pickle or copy. Neither takes a mapping proxy as it is."""

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickled, (type(self), tuple(mutable(getattr(self, each.name)) for each in fields(self)))


@dataclass(frozen=True, eq=False)
class Quantization(_Picklable):
    """Scales and zero points: ``real = scale * (code - zero_point)``, per tensor or per index along ``axis``."""

    scales: Floats
    zero_points: Ints
    axis: int = 0


@dataclass(frozen=True, eq=False)
class Compression(_Picklable):
    """A constant as a file with TFLM's compression metadata has it: bytes of ``width``-bit indexes, and of tables."""

    width: int
    indexes: Array
    tables: Array


@dataclass(frozen=True, eq=False)
class Tensor(_Picklable):
    """A tensor. ``type`` is the schema's name in lower case. A constant's ``data`` is read-only and unpacked."""

    index: int
    name: str
    type: str
    shape: tuple[int, ...]
    quantization: Quantization | None = None
    data: Array | None = field(default=None, repr=False)
    is_variable: bool = False
    open_axes: tuple[int, ...] = field(default=(), repr=False)
    """The axes for which the file's shape has -1. ``shape`` has 1 there."""
    has_shape: bool = field(default=True, repr=False)
    """False for a scalar whose empty shape the file leaves out."""
    compression: Compression | None = field(default=None, repr=False)
    """If given, this is what the file holds, and ``data`` is expanded from it."""

    @property
    def dtype(self) -> np.dtype[Any]:
        return dtype_of(self.type)

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        """Bytes on the device."""
        return byte_count(self.type, self.size)

    @property
    def is_constant(self) -> bool:
        return self.data is not None

    @property
    def scales(self) -> Floats:
        return self.quantization.scales if self.quantization else np.zeros(0, np.float32)

    @property
    def zero_points(self) -> Ints:
        return self.quantization.zero_points if self.quantization else np.zeros(0, np.int64)

    @property
    def scale(self) -> np.float32:
        """The first scale, or 0 without one. It is a float32, so its arithmetic is C's unless it is widened."""
        return np.float32(self.scales[0] if self.scales.size else 0)

    @property
    def zero_point(self) -> int:
        """The first zero point, or 0 without one."""
        return int(self.zero_points[0]) if self.zero_points.size else 0

    def __str__(self) -> str:
        return f"{self.type}[{','.join(map(str, self.shape))}]"


@dataclass(frozen=True, eq=False)
class Operator(_Picklable):
    """An operator. ``options`` has the schema's fields in snake case, with paddings and activations by name.

    Where the file has no options table of the right kind, ``has_options`` is false and they are the schema's defaults.
    A custom operator has the ``name`` CUSTOM, and the entries of its FlexBuffer map as ``options``.
    """

    index: int
    name: str
    inputs: tuple[int, ...]
    outputs: tuple[int, ...]
    options: Mapping[str, Any] = field(default_factory=lambda: NO_OPTIONS)
    has_options: bool = True
    intermediates: tuple[int, ...] = ()
    version: int = 1
    custom_code: str | None = None
    custom_options: bytes | None = field(default=None, repr=False)
    """The custom options as the file has them. Only if this is None does the writer encode ``options``."""

    @property
    def key(self) -> str:
        """Its key in a runtime's table: the builtin's name or the custom code. A custom ADD is ``CUSTOM:ADD``."""
        if not self.custom_code:
            return self.name
        return CUSTOM_PREFIX + self.custom_code if self.custom_code in OPERATOR_CODES else self.custom_code


@dataclass(frozen=True, eq=False)
class Subgraph(_Picklable):
    """A subgraph, with its operators in the order in which they run."""

    name: str
    tensors: tuple[Tensor, ...]
    operators: tuple[Operator, ...]
    inputs: tuple[int, ...]
    outputs: tuple[int, ...]

    @cached_property
    def input_tensors(self) -> tuple[Tensor, ...]:
        return tuple(self.tensors[index] for index in self.inputs)

    @cached_property
    def output_tensors(self) -> tuple[Tensor, ...]:
        return tuple(self.tensors[index] for index in self.outputs)

    @cached_property
    def readers(self) -> Mapping[int, tuple[Operator, ...]]:
        """For each tensor that is read, the operators that read it, once per use."""
        readers: dict[int, list[Operator]] = {}
        for operator in self.operators:
            for index in operator.inputs:
                if index != ABSENT:
                    readers.setdefault(index, []).append(operator)
        return MappingProxyType({index: tuple(operators) for index, operators in readers.items()})


@dataclass(frozen=True, eq=False)
class Model(_Picklable):
    """A loaded model. ``source`` is the flatbuffer that it was read from."""

    subgraphs: tuple[Subgraph, ...] = field(repr=False)
    format: Literal["tflite", "circle"] = "tflite"
    metadata: Mapping[str, bytes] = field(default_factory=lambda: MappingProxyType({}), repr=False)
    source: bytes = field(default=b"", repr=False)
    earlier_plans: tuple[bytes, ...] = field(default=(), repr=False)
    """The offline plans that the file has before the one in ``metadata``."""

    @property
    def main(self) -> Subgraph:
        return self.subgraphs[0]

    @property
    def inputs(self) -> tuple[Tensor, ...]:
        return self.main.input_tensors

    @property
    def outputs(self) -> tuple[Tensor, ...]:
        return self.main.output_tensors
