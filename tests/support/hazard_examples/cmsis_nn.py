"""The smallest model that shows each hazard of CMSIS-NN."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from micro_rt.model.builder import build, constant, layer, tensor
from micro_rt.model.graph import Model, Tensor
from tests.support import recurrent_models
from tests.support.hazard_examples import common, tflm
from tests.support.hazard_examples.common import Example, broadcast_example


def _identity_example(name: str, shape: tuple[int, ...]) -> Callable[[], Model]:
    operand = range(len(shape)) if name == "TRANSPOSE" else [(0, 0)] * len(shape)
    return lambda: build(
        layer(name, [tensor("int8", shape, 1.0), constant("int32", operand)], tensor("int8", shape, 1.0))
    )


def _wrapping_sum_example() -> Model:
    shape = (1, 9)
    return build(layer("SOFTMAX", [tensor("int16", shape, 2.0**-10)], tensor("int16", shape, 2.0**-15), beta=1.0))


def _transpose_conv_example(
    type_name: str, shape: tuple[int, ...], stride: tuple[int, int], activation: str = "NONE"
) -> Model:
    x, y = tensor(type_name, (shape[0], 1, 1, 1), 1.0), tensor(type_name, shape, 1.0)
    inputs = [constant("int32", shape), constant("int8", [[[[1]]]], 1.0), x]
    options = {"stride_h": stride[0], "stride_w": stride[1], "fused_activation_function": activation}
    return build(layer("TRANSPOSE_CONV", inputs, y, padding="SAME", **options))


def _weighted_example(name: str, x: Tensor, weights: Tensor, y: Tensor, **options: Any) -> Model:
    window = {"padding": "VALID", "stride_h": 1, "stride_w": 1} if name != "FULLY_CONNECTED" else {}
    return build(layer(name, [x, weights], y, **(window | options)))


def _grouped_example(type_name: str) -> Model:
    x, y = (tensor(type_name, (1, 1, 1, 2), 1.0) for _ in range(2))
    return _weighted_example("CONV_2D", x, constant("int8", np.ones((2, 1, 1, 1)), 1.0), y)


def _row_example(width: int, taps: int, outputs: int, **options: Any) -> Model:
    x, y = tensor("int8", (1, 1, width, 4), 1.0), tensor("int8", (1, 1, outputs, 1), 1.0)
    return _weighted_example("CONV_2D", x, constant("int8", np.ones((1, 1, taps, 4)), 1.0), y, **options)


def _depthwise_example(weights_type: str, *, width: int, taps: int, depth: int, multiplier: int) -> Model:
    x, y = tensor("int8", (1, 1, width, depth), 1.0), tensor("int8", (1, 1, width - taps + 1, depth * multiplier), 1.0)
    weights = constant(weights_type, np.resize([1, -2, 3, 5, -4], (1, 1, taps, depth * multiplier)), 1.0)
    return _weighted_example("DEPTHWISE_CONV_2D", x, weights, y, depth_multiplier=multiplier)


def _long_example(name: str, height: int, **options: int) -> Model:
    """A column of this height, of which every 8192nd window is computed."""
    x, y = (tensor("int8", (1, rows, 1, 1), 1.0) for rows in (height, (height - 2) // 8192 + 1))
    operands = [x, constant("int8", np.ones((1, 2, 1, 1)), 1.0), constant("int32", [0], 1.0)]
    return build(layer(name, operands, y, padding="VALID", stride_h=8192, stride_w=1, **options))


EXAMPLES = {
    "cmsis-conv-size": Example(lambda: _long_example("CONV_2D", 2**16 + 2)),
    "cmsis-depthwise-size": Example(lambda: _long_example("DEPTHWISE_CONV_2D", 2**15 + 2, depth_multiplier=1)),
    "cmsis-extremum-rows": Example(lambda: broadcast_example("MAXIMUM", ("int8", "int8"), (2, 1, 1), (2, 2, 1))),
    "cmsis-extremum-rank": Example(lambda: broadcast_example("MAXIMUM", ("int8", "int8"), (2, 1, 1, 1, 2), (2,))),
    "cmsis-pad-rank": Example(_identity_example("PAD", (2, 1, 1, 1, 1))),
    "cmsis-transpose-rank": Example(_identity_example("TRANSPOSE", (1, 1, 1, 1, 1))),
    "cmsis-transpose-identity": Example(_identity_example("TRANSPOSE", (2, 2))),
    "cmsis-helium-transpose-identity": Example(_identity_example("TRANSPOSE", (1, 1, 2, 2))),
    "cmsis-lstm-state": Example(partial(recurrent_models.lstm, "int8")),
    "cmsis-lstm-activation": Example(partial(recurrent_models.lstm, "int8", activation="RELU")),
    "cmsis-softmax-wrap": Example(_wrapping_sum_example, [np.array([[0] * 8 + [-6700]], np.int16)]),
    "cmsis-svdf-wrap": Example(partial(recurrent_models.int8_svdf, gain=2), [[[100]]]),
    "cmsis-svdf-zero-point": Example(partial(recurrent_models.int8_svdf, memory_zero_point=100)),
    "cmsis-transpose-conv-activation": Example(
        partial(_transpose_conv_example, "int8", (1, 1, 1, 1), (1, 1), "RELU"), [[[[[-5]]]]]
    ),
    "cmsis-transpose-conv-scratch": Example(partial(_transpose_conv_example, "int8", (1, 1, 5, 1), (1, 5))),
    "cmsis-transpose-conv-rows": Example(partial(_transpose_conv_example, "int8", (1, 1, 1, 1), (2, 1))),
    "cmsis-transpose-conv-overwrite": Example(partial(_transpose_conv_example, "int8", (2, 1, 1, 1), (2, 1))),
    "cmsis-transpose-conv-bias": Example(partial(_transpose_conv_example, "int16", (1, 1, 1, 1), (1, 1))),
    "cmsis-dense-rank": Example(
        lambda: _weighted_example(
            "FULLY_CONNECTED",
            tensor("int8", (1, 1, 4), 1.0),
            constant("int8", [[1, 1, 1, 1]], 1.0),
            tensor("int8", (1, 1, 1), 1.0),
            keep_num_dims=True,
        )
    ),
    "cmsis-groups": Example(lambda: _grouped_example("int16")),
    "cmsis-absent-bias": Example(lambda: _grouped_example("int8")),
    "cmsis-int4-odd": Example(lambda: _depthwise_example("int4", width=2, taps=2, depth=1, multiplier=2)),
    "cmsis-int4-helium": Example(lambda: _depthwise_example("int4", width=2, taps=2, depth=4, multiplier=1)),
    "cmsis-row-depthwise": Example(lambda: _depthwise_example("int8", width=8, taps=4, depth=1, multiplier=4)),
    "cmsis-row-halt": Example(lambda: _row_example(4, 2, 1, stride_w=3)),
    "cmsis-row-overrun": Example(lambda: _row_example(6, 6, 3, stride_w=2, padding="SAME")),
    "cmsis-row-last-tap": Example(lambda: _row_example(3, 2, 1, stride_w=2)),
    "cmsis-gather-index": common.GATHER_INDEX,
    "cmsis-div-shift": tflm.EXAMPLES["tflm-div-shift"],
    "cmsis-softmax-shift": tflm.EXAMPLES["tflm-softmax-abort"],
}
