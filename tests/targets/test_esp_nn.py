"""Where the derived hazards of the ESP32-S3 and P4 begin and end. The portable C is in the recordings."""

import numpy as np
import pytest

import micro_rt
from micro_rt.model.builder import build, constant, layer, tensor
from micro_rt.runtime.api import program_for
from tests.support.bits import assert_same_bits
from tests.support.hazard_examples import HAZARDS_BY_TARGET, example
from tests.support.hazard_examples.esp_nn import convolution, dense, softmax
from tests.support.recordings import RECORDINGS

CONV, DEPTHWISE = "CONV_2D", "DEPTHWISE_CONV_2D"


@pytest.mark.parametrize(
    ("chip", "model", "hazard"),
    [
        ("s3", convolution(CONV, (7, 8, 8), (3, 3), 1, stride=(2, 2), same=True), "esp-s3-uneven-padding"),
        ("s3", convolution(CONV, (7, 8, 3), (3, 3), 1, stride=(2, 2), same=True), None),
        ("s3", convolution(CONV, (8, 8, 8), (3, 3), 1, stride=(2, 2), same=True), None),
        ("s3", convolution(CONV, (2, 9, 2), (3, 3), 1, stride=(2, 1), same=True), "esp-s3-small-input"),
        ("s3", convolution(DEPTHWISE, (48, 48, 16), (3, 3), 16, stride=(2, 2), same=True), None),
        ("s3", convolution(DEPTHWISE, (50, 50, 16), (3, 3), 16, stride=(2, 2), same=True), "esp-s3-depthwise-scratch"),
        ("s3", convolution(DEPTHWISE, (64, 64, 16), (3, 3), 16), None),
        ("s3", convolution(DEPTHWISE, (56, 56, 8), (5, 5), 8, same=True), None),
        ("s3", convolution(DEPTHWISE, (55, 55, 8), (5, 5), 8, same=True, zero_point=-128), None),
        ("s3", convolution(CONV, (1, 8, 8), (1, 1), 1), None),
        ("s3", dense(1, 9, 2), None),
        ("s3", dense(2, 7, 2), None),
        ("s3", softmax((2, 48)), None),
        ("s3", softmax((1, 1, 1, 10)), "esp-softmax-scratch"),
        ("p4", convolution(DEPTHWISE, (1, 1, 256), (1, 1), 256), None),
        ("p4", convolution(CONV, (3, 3, 2), (3, 3), 1, same=True), None),
        ("p4", convolution(CONV, (3, 3, 1), (3, 3), 1), None),
        ("p4", convolution(CONV, (2, 2, 8), (2, 2), 1), None),
    ],
)
def test_the_edges_of_each_condition(chip, model, hazard):
    failures = program_for(model, f"esp-nn@esp32-{chip}").failures
    assert [each.hazard.id for each in failures] == ([hazard] if hazard else [])


@pytest.mark.parametrize(("hazard", "target"), [each for each in HAZARDS_BY_TARGET if each.values[0].derived])
def test_plain_c_cures_each_derived_hazard(hazard, target, wheels):
    model, inputs = example(hazard, target)
    assert "not seen on the chip" in hazard.effect
    assert_same_bits(micro_rt.run(model, inputs, f"{target}+ansi"), wheels.run("tflm", model.source, inputs))


@pytest.mark.parametrize("chip", ["esp32", "esp32-s3", "esp32-p4"])
def test_a_network_without_hazards_has_the_bits_of_the_portable_c(chip):
    case = RECORDINGS["operators/net_dscnn_int8"]
    outputs = micro_rt.run(case.model(), case.arrays("input"), f"esp-nn@{chip}")
    assert_same_bits(outputs, case.arrays("esp-nn"))


def test_sizes_near_16_bits_are_not_modelled_for_vector_code():
    wide = convolution(CONV, (1, 2**15, 1), (1, 3), 1)
    with pytest.raises(micro_rt.NotModelledError, match="may overflow"):
        micro_rt.run(wide, [np.zeros((1, 1, 1, 2**15, 1), np.int8)], "esp-nn@esp32-s3")


@pytest.mark.parametrize("bias", [constant("int32", [2**31 - 2**10]), constant("uint8", [0, 252, 255, 127])], ids=str)
def test_a_bias_near_overflow_is_seen_in_its_bytes_whatever_its_type(bias):
    x, y = tensor("int8", (1, 1, 1, 1), 1.0), tensor("int8", (1, 1, 1, 1), 2.0**26 + 2**10)
    operands = [x, constant("int8", [[[[1]]]], 1.0), bias]
    model = build(layer("CONV_2D", operands, y, padding="VALID", stride_h=1, stride_w=1))
    assert "esp-rounding-overflow" in [
        finding.hazard.id for finding in program_for(model, "esp-nn+skip-nudge").findings
    ]
