"""The smallest model that shows each hazard of onert-micro."""

from functools import partial
from typing import Any

import numpy as np

from micro_rt.model.builder import build, constant, layer, link, subgraph, tensor
from micro_rt.model.graph import Model, Tensor
from tests.support import recurrent_models
from tests.support.hazard_examples import common
from tests.support.hazard_examples.common import Example, broadcast_example


def _relu_example(name: str, **options: float) -> Model:
    x, y = (tensor("int8", (1,), 0.5, -128) for _ in range(2))
    return build(layer(name, [x], y, **options))


def _logistic_example(input_scale: float) -> Model:
    return build(layer("LOGISTIC", [tensor("int8", (1,), input_scale)], tensor("int8", (1,), 1 / 256, -128)))


def _added_zero_point_example() -> Model:
    x = tensor("int8", (1,), 1.0, zero_point=1)
    return build(layer("MUL", [x, x], tensor("int8", (1,), 1.0)))


def _batch_matmul_example(lhs_shape: tuple[int, ...], **options: bool) -> Model:
    lhs, rhs, y = (tensor("float32", shape) for shape in (lhs_shape, (2, 2), lhs_shape))
    return build(layer("BATCH_MATMUL", [lhs, rhs], y, **options))


def _ignored_check_example() -> Model:
    x, flat, y = tensor("float32", (1, 2)), tensor("float32", (2,)), tensor("float32", (2,))
    return build(layer("RELU", [x], flat), layer("RELU", [flat], y))


def _skipped_assert_example() -> Model:
    x, y = tensor("int8", (1,), 1.0), tensor("int8", (1,), 2.0**-20)
    return build(layer("ADD", [x, constant("int8", [0], 1.0)], y))


def _unknown_activation_example() -> Model:
    x, y = tensor("float32", (1,)), tensor("float32", (1,))
    return build(layer("ADD", [x, x], y, fused_activation_function="TANH"))


def _select_example() -> Model:
    inputs = [tensor("bool", (1,)), tensor("float32", (2,)), tensor("float32", (2,))]
    return build(layer("SELECT_V2", inputs, tensor("float32", (2,))))


def _four_bytes_example() -> Model:
    x, y, flag = tensor("int64", (1,)), tensor("int64", (1,)), tensor("bool", (1,))
    return link(
        subgraph(layer("WHILE", [x], y, cond_subgraph_index=1, body_subgraph_index=2)),
        subgraph(layer("LESS", [x, x], flag)),
        subgraph(layer("ADD", [x, constant("int64", [1])], y)),
    )


def _requantize_example() -> Model:
    x, quantized, y = tensor("int8", (4,), 1.0), tensor("int8", (4,), 2.0), tensor("float32", (4,))
    return build(layer("QUANTIZE", [x], quantized), layer("DEQUANTIZE", [quantized], y))


def _unsuitable_buffer_example() -> Model:
    x, difference, y = (tensor("float32", (2,)) for _ in range(3))
    return build(layer("SUB", [constant("float32", [1, 1]), x], difference), layer("ABS", [difference], y))


def _negative_unpack_example() -> Model:
    return build(layer("UNPACK", [tensor("float32", (1, 1))], tensor("float32", (1,)), num=1, axis=-1))


def _negative_split_example() -> Model:
    halves = [tensor("float32", (1,)), tensor("float32", (1,))]
    return build(layer("SPLIT", [constant("int32", -1), tensor("float32", (2,))], halves, num_splits=2))


def _uneven_split_example() -> Model:
    operands = [tensor("float32", (3,)), constant("int32", [2, 1]), constant("int32", 0)]
    return build(layer("SPLIT_V", operands, [tensor("float32", (2,)), tensor("float32", (1,))], num_splits=2))


def _dropped_status_example() -> Model:
    return build(layer("GATHER_ND", [tensor("float32", (2,)), tensor("int32", (1, 1))], tensor("float32", (1,))))


def _mean_example(shape: tuple[int, ...], axes: list[int], output_shape: tuple[int, ...]) -> Model:
    return build(layer("MEAN", [tensor("float32", shape), constant("int32", axes)], tensor("float32", output_shape)))


def _reshape_by_option_example() -> Model:
    x, flat, y = tensor("float32", (1, 2)), tensor("float32", (2,)), tensor("float32", (2, 1))
    return build(layer("RESHAPE", [x], flat, new_shape=(2,)), layer("RESHAPE", [flat, constant("int32", [2, 1])], y))


def _padding_example() -> Model:
    x, y = tensor("float32", (1, 1, 1, 1)), tensor("float32", (1, 1, 2, 1))
    inputs = [constant("int32", y.shape), constant("float32", [[[[1], [2], [3]]]]), x]
    return build(layer("TRANSPOSE_CONV", inputs, y, padding="SAME", stride_h=1, stride_w=2))


def _dense(x: Tensor, weights: Tensor, bias: Tensor | None) -> Model:
    """The layer, followed by another so that its failed check is ignored."""
    y, z = (tensor(x.type, (1, 2), 1.0) for _ in range(2))
    return build(layer("FULLY_CONNECTED", [x, weights, bias], y), layer("RESHAPE", [y, constant("int32", [1, 2])], z))


def _convolution(x: Tensor, weights: Tensor, **options: Any) -> Model:
    y, z = (tensor(x.type, (1, 1, 1, 2), x.scales if x.quantization else None) for _ in range(2))
    convolution = layer("CONV_2D", [x, weights, None], y, padding="VALID", stride_h=1, stride_w=1, **options)
    return build(convolution, layer("RESHAPE", [y, constant("int32", y.shape)], z))


EXAMPLES = {
    "Q5": Example(partial(_logistic_example, 0.1)),
    "Q5-overflow": Example(partial(_logistic_example, 0.002), [[0]]),
    "Q6": Example(partial(_relu_example, "RELU"), [[-5]]),
    "Q6-overflow": Example(partial(_relu_example, "LEAKY_RELU", alpha=2.0), [[-128]]),
    "onert-relu-nan": Example(
        lambda: build(layer("RELU", [tensor("float32", (1,))], tensor("float32", (1,)))), [[-np.inf]]
    ),
    "onert-broadcast-rank": Example(lambda: broadcast_example("ADD", ("float32", "float32"), (2, 1, 1, 1, 2), (2,))),
    "Q4": Example(_added_zero_point_example, ([1],)),
    "onert-floor-mod-zero": Example(
        lambda: broadcast_example("FLOOR_MOD", ("float32", "float32"), (1,), (1,)), ([1], [0])
    ),
    "Q10-adjoint": Example(partial(_batch_matmul_example, (1, 2), adjoint_rhs=True)),
    "Q10-shapes": Example(partial(_batch_matmul_example, (2, 1, 2))),
    "Q1": Example(_ignored_check_example),
    "onert-assert": Example(_skipped_assert_example),
    "Q19": Example(_unknown_activation_example),
    "Q16-comparison": Example(lambda: broadcast_example("LESS", ("float32", "bool"), (1, 2), (2, 1))),
    "Q16-select": Example(_select_example),
    "onert-while-types": Example(_four_bytes_example),
    "onert-requantize": Example(_requantize_example),
    "Q17": Example(lambda: build(layer("DEQUANTIZE", [tensor("float16", (1,))], tensor("float32", (1,))))),
    "Q15": Example(_unsuitable_buffer_example),
    "onert-unpack-axis": Example(_negative_unpack_example),
    "Q13": Example(_uneven_split_example),
    "Q14": Example(_negative_split_example),
    "onert-gather-nd-status": Example(_dropped_status_example, ([1, 2], [[2]])),
    "Q18": Example(
        lambda: build(layer("L2_NORMALIZATION", [tensor("float32", (1,))], tensor("float32", (1,)))), [[0.0]]
    ),
    "Q11-state": Example(recurrent_models.float_svdf),
    "Q11-options": Example(partial(recurrent_models.lstm, "float32", extras={16: constant("float32", [[2]])})),
    "onert-gru-batch": Example(partial(recurrent_models.gru, (2, 2, 1), (1, 1, 1))),
    "onert-gru-sequences": Example(partial(recurrent_models.gru, (2, 1, 1), (2, 1, 1))),
    "Q12-axes": Example(partial(_mean_example, (1, 2), [-1], (1,))),
    "Q12-batches": Example(partial(_mean_example, (2, 2, 2, 1), [1, 2], (2, 1))),
    "Q20-reshape": Example(_reshape_by_option_example),
    "Q9": Example(_padding_example),
    "Q2": Example(lambda: _dense(tensor("int8", (1, 2), 1.0), constant("int8", [[1, 0], [1, 0]], [1.0, 0.25]), None)),
    "Q2-bias": Example(
        lambda: _dense(tensor("int16", (1, 2), 1.0), constant("int8", np.eye(2), 1.0), constant("int64", [1, 2], 1.0))
    ),
    "onert-int16-weights": Example(
        lambda: _dense(tensor("int16", (1, 2), 1.0), constant("int16", np.eye(2), 1.0), None)
    ),
    "onert-int4": Example(lambda: _dense(tensor("int8", (1, 2), 1.0), constant("int4", np.eye(2), 1.0), None)),
    "Q3": Example(
        lambda: _convolution(tensor("int8", (1, 1, 1, 1), 1.0), constant("int8", np.ones((2, 1, 1, 1)), 1.0))
    ),
    "Q7": Example(
        lambda: _convolution(
            tensor("int8", (1, 1, 3, 1), 1.0), constant("int8", np.ones((2, 1, 2, 1)), [1.0, 1.0]), dilation_w_factor=2
        )
    ),
    "Q8": Example(lambda: _convolution(tensor("float32", (1, 1, 1, 2)), constant("float32", np.ones((2, 1, 1, 1))))),
    "onert-integer-division": common.DIVISION_BY_ZERO,
    "onert-zeros-like": common.ZEROS_LIKE,
    "Q20-slice": common.SLICE_OPTIONS,
    "onert-gather-index": common.GATHER_INDEX,
    "onert-gather-nd-index": common.GATHER_ND_INDEX,
}
