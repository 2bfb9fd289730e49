"""The smallest model that shows each bug of older TFLM."""

from functools import partial

import numpy as np

from micro_rt.model.builder import build, constant, layer, tensor
from tests.support import recurrent_models
from tests.support.hazard_examples.common import Example

_WINDOW = {"padding": "VALID", "stride_h": 1, "stride_w": 1}
_OVERFLOWING_DEPTH = 520  # 32767 * 127 * 520 > 2**31


def _per_channel_dense():
    weights = constant("int8", [[1], [1]], [1.0, 2.0])
    return build(layer("FULLY_CONNECTED", [tensor("int8", (1, 1), 1.0), weights, None], tensor("int8", (1, 2), 1.0)))


def _int16_conv_without_bias():
    shape = (1, 1, 1, _OVERFLOWING_DEPTH)
    operands = [tensor("int16", shape, 1.0), constant("int8", np.full(shape, 127), 1.0)]
    return build(layer("CONV_2D", operands, tensor("int16", (1, 1, 1, 1), 2.0**17), **_WINDOW))


def transposed(type_name, bias=(), **options):
    x, y = (tensor(type_name, (1, 1, 1, channels), 1.0) for channels in (1, 2))
    operands = [constant("int32", y.shape), constant("int8", np.full((2, 1, 1, 1), -1), 1.0), x, *bias]
    return build(layer("TRANSPOSE_CONV", operands, y, **_WINDOW, **options))


def _hybrid_dense():
    x, y = tensor("float32", (1, 4)), tensor("float32", (1, 1))
    return build(layer("FULLY_CONNECTED", [x, constant("int8", [[1, 2, 3, 4]], 1.0), None], y))


def _halving_resize():
    x, y = tensor("float32", (1, 1, 2, 1)), tensor("float32", (1, 1, 1, 1))
    return build(layer("RESIZE_NEAREST_NEIGHBOR", [x, constant("int32", [1, 1])], y, half_pixel_centers=True))


def _adjoint_batches():
    lhs, rhs, y = (tensor("float32", (batches, 1, 1)) for batches in (2, 1, 2))
    return build(layer("BATCH_MATMUL", [lhs, rhs], y, adjoint_lhs=True))


def _sum(shape, scale=None):
    type_name, axes = "int8" if scale else "float32", constant("int32", range(len(shape)))
    return build(layer("SUM", [tensor(type_name, shape, scale), axes], tensor(type_name, (), scale)))


def _rescaling_pool():
    x, y = (tensor("int8", (1, 1, 1, 1), scale) for scale in (1.0, 2.0))
    return build(layer("MAX_POOL_2D", [x], y, filter_height=1, filter_width=1, **_WINDOW))


def _fine_cell_state():
    return recurrent_models.lstm("int8", extras={19: tensor("int16", (1, 1), 2.0**-15, variable=True)})


EXAMPLES = {
    "tflm-dense-per-channel": Example(_per_channel_dense),
    "tflm-int16-no-bias": Example(_int16_conv_without_bias, [32767]),
    "tflm-null-bias": Example(partial(transposed, "int16")),
    "tflm-hybrid-weights": Example(_hybrid_dense),
    "tflm-transpose-conv-activation": Example(partial(transposed, "int8", fused_activation_function="RELU")),
    "tflm-resize-half-pixel": Example(_halving_resize),
    "tflm-matmul-adjoint": Example(_adjoint_batches),
    "tflm-reduce-axes": Example(partial(_sum, (2, 2, 2))),
    "tflm-pool-scales": Example(_rescaling_pool),
    "tflm-sum-wraps": Example(partial(_sum, (2,), 1.0), [100]),
    "tflm-lstm-cell-shift": Example(_fine_cell_state, [100]),
}
