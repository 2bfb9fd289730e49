"""Small models from a few lines of Python.

>>> x, y = tensor("int8", (1, 4), scale=0.5), tensor("int8", (1, 4), scale=0.25, zero_point=-3)
>>> [str(each) for each in build(layer("ADD", [x, x], y, fused_activation_function="RELU")).inputs]
['int8[1,4]']
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from micro_rt.model import schema
from micro_rt.model.graph import ABSENT, CUSTOM_PREFIX, Model, Operator, Quantization, Subgraph, Tensor
from micro_rt.model.reader import load
from micro_rt.model.tensor_types import dtype_of
from micro_rt.model.writer import serialize


@dataclass(frozen=True)
class OperatorSpec:
    """An operator whose tensors are not numbered yet."""

    name: str
    inputs: Sequence[Tensor | None]
    outputs: Sequence[Tensor]
    options: dict[str, Any]
    intermediates: Sequence[Tensor] = ()
    version: int = 1
    custom_code: str | None = None
    custom_options: bytes | None = None


def tensor(
    type_name: str,
    shape: Sequence[int],
    scale: ArrayLike | None = None,
    zero_point: ArrayLike = 0,
    *,
    axis: int = 0,
    name: str = "",
    variable: bool = False,
) -> Tensor:
    """A tensor that is computed or fed. Several scales quantize it per index along ``axis``."""
    quantization = None
    if scale is not None:
        scales = np.atleast_1d(np.asarray(scale, np.float32))
        quantization = Quantization(scales, np.full(scales.shape, zero_point, np.int64), axis)
    return Tensor(ABSENT, name, type_name, tuple(map(int, shape)), quantization, is_variable=variable)


def constant(
    type_name: str, values: ArrayLike, scale: ArrayLike | None = None, zero_point: ArrayLike = 0, *, axis: int = 0
) -> Tensor:
    """A tensor that the model stores."""
    data = np.asarray(values).astype(dtype_of(type_name))
    return replace(tensor(type_name, data.shape, scale, zero_point, axis=axis), data=data)


def layer(
    name: str, inputs: Sequence[Tensor | None], outputs: Tensor | Sequence[Tensor], /, **options: Any
) -> OperatorSpec:
    """An operator by its `Operator.key`, so any name but a builtin's is a custom code. ``None`` is an absent input."""
    outputs = [outputs] if isinstance(outputs, Tensor) else outputs
    if name in schema.OPERATOR_CODES:
        return OperatorSpec(name, inputs, outputs, options)
    return OperatorSpec("CUSTOM", inputs, outputs, options, custom_code=name.removeprefix(CUSTOM_PREFIX))


def subgraph(
    *layers: OperatorSpec, inputs: Sequence[Tensor] | None = None, outputs: Sequence[Tensor] | None = None
) -> Subgraph:
    """By default the inputs are the tensors that nothing provides, and the outputs are those of the last layer."""
    read = dict.fromkeys(each for spec in layers for each in spec.inputs if each is not None)
    written = dict.fromkeys(each for spec in layers for each in spec.outputs)
    if inputs is None:
        inputs = [each for each in read if not (each in written or each.is_constant or each.is_variable)]
    if outputs is None:
        outputs = layers[-1].outputs
    inner = [each for spec in layers for each in spec.intermediates]
    numbers = {each: index for index, each in enumerate(dict.fromkeys([*inputs, *read, *written, *inner, *outputs]))}

    def numbered(tensors: Sequence[Tensor | None]) -> tuple[int, ...]:
        return tuple(ABSENT if each is None else numbers[each] for each in tensors)

    operators = tuple(
        Operator(
            index,
            spec.name,
            numbered(spec.inputs),
            numbered(spec.outputs),
            spec.options,
            has_options=schema.options_table(spec.name) is not None,
            intermediates=numbered(spec.intermediates),
            version=spec.version,
            custom_code=spec.custom_code,
            custom_options=spec.custom_options,
        )
        for index, spec in enumerate(layers)
    )
    tensors = tuple(replace(each, index=index, name=each.name or f"t{index}") for each, index in numbers.items())
    return Subgraph("", tensors, operators, numbered(inputs), numbered(outputs))


def link(*subgraphs: Subgraph, file_format: Literal["tflite", "circle"] = "tflite") -> Model:
    """The subgraphs as a model, written and read back, so that it is just what a runtime would load."""
    return load(serialize(Model(subgraphs, file_format)))


def build(*layers: OperatorSpec) -> Model:
    """A ``.tflite`` model of one subgraph."""
    return link(subgraph(*layers))
