"""The public builder of one-layer models."""

import numpy as np
import pytest

import micro_rt
from micro_rt import constant, one_layer_model, tensor

X, Y = tensor("int8", (1, 1, 2, 1), 1.0), tensor(np.int8, [1, 1, 2, 2], 1.0, 3)


def test_a_convolution_from_plain_lists():
    weights = constant("int8", [[[[4]]], [[[-4]]]], scale=[0.5, 0.25])
    bias = constant("int32", [2, 0], scale=[0.5, 0.25])
    model = one_layer_model("CONV_2D", [X, weights, bias], Y, fused_activation_function="RELU")
    (y,) = micro_rt.run(micro_rt.load(model.source), [np.int8([5, -7]).reshape(1, 1, 1, 2, 1)], "tflm")
    assert y.ravel().tolist() == [2 * 5 + 1 + 3, 3, 3, 7 + 3]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: tensor("int9", (1,)), "dtype must be one of"),
        (lambda: tensor("int8", (1, -1)), "shape must be from 1"),
        (lambda: tensor("int8", (4,), 0.0), "positive float32, not 0.0"),
        (lambda: tensor("int8", (4,), 1.0, 128), "zero_point must be from -128 to 127"),
        (lambda: tensor("int8", (4,), zero_point=1), "needs a scale"),
        (lambda: tensor("float32", (4,), 1.0), "has no scale"),
        (lambda: tensor("int8", (4, 2), [1.0, 2.0]), "one value, or 4 for axis 0"),
        (lambda: constant("int8", np.array([200])), "values must be from -128 to 127, not 200"),
        (lambda: constant("int8", [0.5]), "integer type"),
        (lambda: one_layer_model("conv2d", X, Y), "Did you mean CONV_2D"),
        (lambda: one_layer_model("RELU", [np.zeros(2)], Y), "not ndarray"),
        (lambda: one_layer_model("RELU", X, X), "of its own"),
        (lambda: one_layer_model("CONV_2D", X, Y, stride=2), "no option 'stride'; it has padding, stride_w"),
        (lambda: one_layer_model("CONV_2D", X, Y, padding="same"), "one of SAME, VALID"),
        (lambda: one_layer_model("CONV_2D", X, Y, stride_w=1.5), "stride_w of CONV_2D cannot hold 1.5"),
    ],
)
def test_a_bad_argument_is_named(call, message):
    with pytest.raises(micro_rt.InputError, match=message):
        call()
