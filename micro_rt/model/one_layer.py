"""The public builder of one-layer models: `builder`, with its arguments checked.

That module also builds invalid models on purpose. Whether a layer makes sense is still left to each target.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from micro_kernels.api import arguments
from micro_kernels.primitives.arrays import Ints
from micro_rt.errors import InputError
from micro_rt.files.text import suggestion
from micro_rt.model import builder, schema
from micro_rt.model.graph import Model, Tensor

_TYPES = ("int8", "uint8", "int16", "int32", "int64", "float32", "bool")
_DEFAULTS = {"stride_w": 1, "stride_h": 1, "depth_multiplier": 1, "beta": 1.0}
"""Options whose default in the schema is a useless 0."""


def tensor(
    dtype: DTypeLike, shape: Sequence[int], scale: ArrayLike | None = None, zero_point: ArrayLike = 0, *, axis: int = 0
) -> Tensor:
    """An input or an output for `one_layer_model`. Several scales quantize it per index along ``axis``."""
    with _as_input_error():
        name, extents = _type_name(dtype), arguments.integers("shape", shape, 1, 2**31 - 1).reshape(-1).tolist()
        _check_quantization(name, extents, scale, zero_point, axis)
    return builder.tensor(name, extents, scale, zero_point, axis=axis)


def constant(
    dtype: DTypeLike, values: ArrayLike, scale: ArrayLike | None = None, zero_point: ArrayLike = 0, *, axis: int = 0
) -> Tensor:
    """Weights, a bias or another stored input for `one_layer_model`. Integer ``values`` are codes, and must fit."""
    with _as_input_error():
        name = _type_name(dtype)
        data = _codes("values", values, name) if "int" in name else np.asarray(values, name)
        _check_quantization(name, data.shape, scale, zero_point, axis)
    return builder.constant(name, data, scale, zero_point, axis=axis)


def one_layer_model(
    operator: str, inputs: Tensor | Sequence[Tensor | None], outputs: Tensor | Sequence[Tensor], **options: Any
) -> Model:
    """A ``.tflite`` model of one builtin operator, whose ``source`` is the file's bytes.

    ``None`` is an absent input. Options have the schema's names and defaults, but strides, ``depth_multiplier`` and
    ``beta`` default to 1.
    """
    if operator not in schema.OPERATOR_CODES or operator == "CUSTOM":
        raise InputError(f"unknown operator {operator!r}.{suggestion(str(operator).upper(), schema.OPERATOR_CODES)}")
    sources: list[Any] = list(inputs) if isinstance(inputs, list | tuple) else [inputs]
    results: list[Any] = list(outputs) if isinstance(outputs, list | tuple) else [outputs]
    for each in [*(each for each in sources if each is not None), *results]:
        if not isinstance(each, Tensor):
            raise InputError(f"inputs and outputs come from tensor() or constant(), not {type(each).__name__}")
    if not results or any(each.is_constant or each in sources for each in results) or len({*results}) < len(results):
        raise InputError("each output must be a tensor() of its own, which is not an input too")
    return builder.build(builder.layer(operator, sources, results, **_checked_options(operator, options)))


@contextmanager
def _as_input_error() -> Iterator[None]:
    try:
        yield
    except (TypeError, ValueError) as error:
        raise InputError(str(error)) from None


def _type_name(dtype: DTypeLike) -> str:
    name = dtype if isinstance(dtype, str) else np.dtype(dtype).name
    if name not in _TYPES:
        raise ValueError(f"dtype must be one of {', '.join(_TYPES)}, not {name!r}")
    return name


def _codes(what: str, values: ArrayLike, type_name: str) -> Ints:
    return arguments.integers(what, values, np.iinfo(type_name).min, np.iinfo(type_name).max)


def _check_quantization(
    type_name: str, shape: Sequence[int], scale: ArrayLike | None, zero_point: ArrayLike, axis: int
) -> None:
    if scale is None:
        if np.any(zero_point):
            raise ValueError("a zero point needs a scale")
        return
    if "int" not in type_name:
        raise ValueError(f"a {type_name} tensor has no scale")
    scales, zero_points = arguments.reals("scale", scale), _codes("zero_point", zero_point, type_name)
    limits = np.finfo(np.float32)
    if not np.all(usable := (scales >= limits.smallest_subnormal) & (scales <= limits.max)):
        raise ValueError(f"scale must be a positive float32, not {scales[~usable][0]}")
    extent = shape[arguments.integer("axis", axis, 0, max(len(shape) - 1, 0))] if shape else 1
    if scales.ndim > 1 or scales.size not in (1, extent):
        raise ValueError(f"scale must be one value, or {extent} for axis {axis}, not the shape {scales.shape}")
    if zero_points.ndim > 1 or zero_points.size not in (1, scales.size):
        raise ValueError(f"zero_point must be one value, or one for each scale, not the shape {zero_points.shape}")


def _checked_options(operator: str, options: dict[str, Any]) -> dict[str, Any]:
    table = schema.options_table(operator)
    known = schema.options_from_object(schema.new_table(table)) if table else {}
    checked = {name: value for name, value in _DEFAULTS.items() if name in known}
    for name, value in options.items():
        if table is None or name not in known:
            raise InputError(f"{operator} has no option {name!r}; it has {', '.join(known) or 'none'}")
        if name in schema.NAMED_VALUES and value not in schema.NAMED_VALUES[name]:
            raise InputError(f"{name} must be one of {', '.join(schema.NAMED_VALUES[name])}, not {value!r}")
        checked[name] = value.tolist() if isinstance(value, np.ndarray | np.generic) else value
        if not schema.can_store(table, name, checked[name]):
            raise InputError(f"the option {name} of {operator} cannot hold {value!r}")
    return checked
