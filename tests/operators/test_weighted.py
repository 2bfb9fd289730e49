"""What random models cannot show of convolutions and FULLY_CONNECTED. Each verdict was seen on the real runtime."""

from dataclasses import replace

import numpy as np
import pytest

import micro_rt
from micro_rt.model.builder import build, constant, layer, tensor
from tests.support.bits import assert_same_bits

WINDOW = {"padding": "VALID", "stride_h": 1, "stride_w": 1}


def dense(shape, bias_axis=0):
    x, y = tensor("int8", shape, 1.0), tensor("int8", shape, 1.0)
    weights, bias = constant("int8", np.eye(2), [1.0, 2.0]), constant("int32", [1, 1], [1.0, 2.0], axis=bias_axis)
    return build(layer("FULLY_CONNECTED", [x, weights, bias], y, keep_num_dims=True))


def test_tflite_2_14_takes_the_output_of_a_per_channel_layer_for_a_matrix():
    model, x = dense((1, 1, 2)), np.int8([[[[3, 4]]]])
    assert_same_bits(micro_rt.run(model, [x], target="litert-ref")[0], np.int8([[[[4, 10]]]]))
    with pytest.raises(micro_rt.UndefinedResultError, match="as a matrix"):
        micro_rt.run(model, [x], target="tflite-2.14-ref")


@pytest.mark.parametrize("desktop", ["litert-ref", "tflite-2.14-ref"])
def test_only_the_desktop_refuses_a_bias_quantized_along_an_axis_that_it_lacks(desktop):
    model, x = dense((1, 2), bias_axis=3), np.int8([[[3, 4]]])
    assert_same_bits(micro_rt.run(model, [x], target="tflm")[0], np.int8([[[4, 10]]]))
    with pytest.raises(micro_rt.StatusError, match="along axis 3"):
        micro_rt.run(model, [x], target=desktop)


def test_only_the_desktop_heeds_the_computed_shape_of_a_transposed_convolution():
    x, y = tensor("float32", (1, 1, 1, 1)), tensor("float32", (1, 1, 1, 1))
    model = build(layer("TRANSPOSE_CONV", [tensor("int32", (4,)), constant("float32", [[[[2]]]]), x], y, **WINDOW))
    image, declared, wider = np.ones((1, *x.shape), np.float32), np.int32([[1, 1, 1, 1]]), np.int32([[1, 1, 2, 1]])
    assert_same_bits(micro_rt.run(model, [wider, image], target="tflm")[0], 2 * image)
    assert_same_bits(micro_rt.run(model, [declared, image], target="litert-ref")[0], 2 * image)
    with pytest.raises(micro_rt.NotModelledError, match="resized"):
        micro_rt.run(model, [wider, image], target="litert-ref")


def amplifier(gain):
    x, y = tensor("int16", (1, 1, 1, 1), 1.0), tensor("int16", (1, 1, 1, 1), 1.0)
    inputs = [constant("int32", y.shape), constant("int8", [[[[1]]]], gain), x, constant("int64", [0], gain)]
    return build(layer("TRANSPOSE_CONV", inputs, y, **WINDOW))


def test_an_int16_multiplier_of_128_trips_an_assertion():
    x = np.ones((1, 1, 1, 1, 1), np.int16)
    assert_same_bits(micro_rt.run(amplifier(127.0), [x], target="cmsis-nn")[0], 127 * x)
    with pytest.warns(micro_rt.HazardWarning, match="below 128"):
        assert_same_bits(micro_rt.run(amplifier(128.0), [x], target="tflm")[0], 128 * x)
    with pytest.raises(micro_rt.UndefinedResultError, match="below 128"):
        micro_rt.run(amplifier(128.0), [x], target="cmsis-nn")


def test_tflite_2_14_refuses_a_version_that_it_does_not_know():
    x, y = tensor("float32", (1, 1, 1, 1)), tensor("float32", (1, 1, 1, 1))
    step = layer("TRANSPOSE_CONV", [constant("int32", y.shape), constant("float32", [[[[2]]]]), x], y, **WINDOW)
    older, newer = (build(replace(step, version=version)) for version in (3, 4))
    image = np.ones((1, *x.shape), np.float32)
    assert_same_bits(micro_rt.run(older, [image], target="tflite-2.14-ref")[0], 2 * image)
    assert_same_bits(micro_rt.run(newer, [image], target="litert-ref")[0], 2 * image)
    with pytest.raises(micro_rt.StatusError, match="version 4"):
        micro_rt.run(newer, [image], target="tflite-2.14-ref")
