"""The smallest recurrent models, for the examples of hazards."""

from collections.abc import Mapping

import numpy as np

from micro_rt.model.builder import build, constant, layer, link, subgraph, tensor
from micro_rt.model.graph import Model, Tensor


def float_svdf(*, has_bias: bool = True) -> Model:
    x, y, memory = tensor("float32", (1, 1)), tensor("float32", (1, 1)), tensor("float32", (1, 2), variable=True)
    weights = [
        constant("float32", [[1]]),
        constant("float32", [[1, 1]]),
        constant("float32", [0]) if has_bias else None,
    ]
    return build(layer("SVDF", [x, *weights, memory], y, rank=1))


def int8_svdf(
    *, gain: int = 1, memory_type: str = "int8", memory_zero_point: int = 0, activation: str = "NONE"
) -> Model:
    x, y = tensor("int8", (1, 1), 1.0), tensor("int8", (1, 1), 1.0)
    memory = tensor(memory_type, (1, 2), 1.0, memory_zero_point, variable=True)
    weights = [constant("int8", [[gain]], 1.0), constant(memory_type, [[1, 1]], 1.0), constant("int32", [0], 1.0)]
    return build(layer("SVDF", [x, *weights, memory], y, rank=1, fused_activation_function=activation))


def lstm(type_name: str, *, activation: str = "TANH", extras: Mapping[int, Tensor] | None = None) -> Model:
    """One unit and one time step. ``extras`` are inputs by position."""
    is_float = type_name == "float32"
    scale = None if is_float else 2.0**-7
    x, y = tensor(type_name, (1, 1, 1), scale), tensor(type_name, (1, 1, 1), scale)
    weights = constant("float32", [[1]]) if is_float else constant("int8", [[127]], scale)
    bias = constant("float32", [0]) if is_float else constant("int32", [0], 2.0**-14)
    hidden = tensor(type_name, (1, 1), scale, variable=True)
    cell = tensor("float32" if is_float else "int16", (1, 1), None if is_float else 2.0**-11, variable=True)
    given = {0: x, **dict.fromkeys(range(1, 9), weights), **dict.fromkeys(range(12, 16), bias), 18: hidden, 19: cell}
    inputs = [{**given, **(extras or {})}.get(position) for position in range(24)]
    return build(layer("UNIDIRECTIONAL_SEQUENCE_LSTM", inputs, y, fused_activation_function=activation))


def gru(input_shape: tuple[int, int, int], output_shape: tuple[int, int, int]) -> Model:
    weights, first = constant("float32", np.ones((3, 1))), constant("float32", [[0]])
    inputs = [tensor("float32", input_shape), weights, None, weights, None, first]
    return link(subgraph(layer("GRU", inputs, tensor("float32", output_shape))), file_format="circle")
