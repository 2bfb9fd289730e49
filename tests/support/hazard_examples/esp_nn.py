"""The smallest model that shows each hazard of ESP-NN, and of onert-micro's PAL for CMSIS-NN."""

from functools import partial

import numpy as np

from micro_rt.model.builder import build, constant, layer, tensor
from tests.support.hazard_examples.common import Example


def convolution(
    name, image, kernel, outputs, *, stride=(1, 1), same=False, zero_point=0, bias=1, scale=1.0, depth=None
):
    """An int8 layer on an image (height, width, channels). ``outputs`` counts its channels."""
    extents = [(image[i] - (1 if same else kernel[i])) // stride[i] + 1 for i in (0, 1)]
    options = {"padding": "SAME" if same else "VALID", "stride_h": stride[0], "stride_w": stride[1]}
    if name == "CONV_2D":
        shape, axis = (outputs, *kernel, depth or image[2]), 0
    else:
        shape, axis, options["depth_multiplier"] = (1, *kernel, outputs), 3, outputs // image[2]
    inputs = [
        tensor("int8", (1, *image), 1.0, zero_point),
        constant("int8", np.resize([1, -2, 3, 2, -1], shape), [1.0] * outputs, axis=axis),
        *([] if bias is None else [constant("int32", [bias] * outputs, 1.0)]),
    ]
    return build(layer(name, inputs, tensor("int8", (1, *extents, outputs), scale), **options))


def dense(rows, depth, units, type_name="int8", scales=1.0, zero_point=0):
    weights = constant("int8", np.resize([1, -2, 3, -2], (units, depth)), scales, zero_point)
    x, y = tensor(type_name, (rows, depth), 1.0), tensor(type_name, (rows, units), 1.0)
    return build(layer("FULLY_CONNECTED", [x, weights], y))


def pool(name, shape, stride=1):
    y = tensor("int8", (*shape[:2], (shape[2] - 1) // stride + 1, shape[3]), 1.0)
    window = {"filter_height": 1, "filter_width": 1, "stride_h": 1, "stride_w": stride}
    return build(layer(name, [tensor("int8", shape, 1.0)], y, padding="VALID", **window))


def softmax(shape, scale=1 / 256):
    return build(layer("SOFTMAX", [tensor("int8", shape, 0.25)], tensor("int8", shape, scale, -128), beta=1.0))


def _example(make, *arguments, **options):
    return Example(partial(make, *arguments, **options))


_conv = partial(_example, convolution, "CONV_2D")
_depthwise = partial(_example, convolution, "DEPTHWISE_CONV_2D")
_NEAR_OVERFLOW = {"bias": 2**31 - 2**10, "scale": 2.0**26 + 2**10}
_EQUAL_LOGITS = Example(partial(softmax, (1, 512)), [0])

EXAMPLES = {
    "esp-absent-bias": _depthwise((1, 1, 1), (1, 1), 1, bias=None),
    "esp-groups": _conv((1, 1, 2), (1, 1), 2, depth=1),
    "esp-int16-per-channel": _example(dense, 1, 1, 2, "int16", [1.0, 2.0]),
    "esp-softmax-scratch": _example(softmax, (1, 1, 1, 10)),
    "esp-softmax-shift": _EQUAL_LOGITS,
    "esp-rounding-overflow": _conv((1, 1, 1), (1, 1), 1, **_NEAR_OVERFLOW),
    "esp-output-size": _example(pool, "MAX_POOL_2D", (1, 1, 1, 2**16)),
    "esp-image-size": _example(pool, "MAX_POOL_2D", (1, 1, 2**16 + 1, 1), 2**14),
    "esp-empty-average": _example(pool, "AVERAGE_POOL_2D", (1, 1, 2**16 + 1, 1), 2**14),
    "esp-depthwise-origin": _depthwise((1, 2**15 + 1, 1), (1, 1), 1, stride=(1, 2**14)),
    "esp-dense-depth": _example(dense, 1, 2**16 + 1, 1),
    "esp-s3-uneven-padding": _conv((4, 4, 1), (1, 4), 1, same=True),
    "esp-s3-small-input": _conv((2, 2, 2), (3, 3), 1, stride=(2, 2), same=True),
    "esp-s3-skip-nudge": _conv((1, 8, 8), (1, 1), 1),
    "esp-s3-depthwise-scratch": _depthwise((4, 3, 16), (3, 3), 16, stride=(2, 2), same=True),
    "esp-s3-depthwise-padding": _depthwise((56, 56, 8), (5, 5), 8, same=True, zero_point=-128),
    "esp-s3-dense-rows": _example(dense, 2, 9, 1),
    "esp-s3-softmax-rows": _example(softmax, (2, 33)),
    "esp-p4-depthwise-channels": _depthwise((1, 1, 272), (1, 1), 272),
    "esp-p4-conv-scratch": _conv((3, 3, 1), (3, 3), 1, same=True),
    "esp-p4-last-row": _conv((2, 2, 8), (2, 2), 1, same=True),
    "esp-p4-rounding-overflow": _depthwise((1, 1, 16), (1, 1), 16, **_NEAR_OVERFLOW),
    "onert-pal-depthwise": _depthwise((1, 2, 2), (1, 2), 8),
    "onert-pal-groups": _conv((1, 1, 2), (1, 1), 2, depth=1),
    "onert-pal-pool-batch": _example(pool, "MAX_POOL_2D", (2, 1, 1, 1)),
    "onert-pal-weight-zero-point": _example(dense, 1, 1, 1, zero_point=3),
    "onert-pal-softmax-output": _example(softmax, (1, 2), 1 / 128),
    "onert-pal-softmax-shift": _EQUAL_LOGITS,
}
