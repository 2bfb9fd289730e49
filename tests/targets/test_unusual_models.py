"""Legal but unusual models: offline plans, further signatures, long convolutions, and the cures in error messages."""

from dataclasses import replace

import numpy as np
import pytest

import micro_rt
from micro_rt.model.builder import build, constant, layer, tensor
from micro_rt.runtime.api import program_for
from tests.differential.comparison import compare
from tests.differential.rewrites import saved, with_plan, with_tensors
from tests.support.random_models import Case
from tests.support.recordings import RECORDINGS


def error_of(model, target):
    return str(program_for(model, target).failures[0].error(program_for(model, target).target))


def residual():
    """x, then its negative, that squeezed, and its product with x: the tensors 0 to 3, of 16 bytes each."""
    x, negated, squeezed, y = (tensor("float32", shape) for shape in ((1, 4), (1, 4), (4,), (1, 4)))
    layers = layer("NEG", [x], negated), layer("SQUEEZE", [negated], squeezed), layer("MUL", [x, squeezed], y)
    return build(*layers)


@pytest.mark.parametrize(
    ("offsets", "outcome"),
    [
        ([0, 16, 32, 16], "equal"),
        ([0, 16, 16, 0], "equal"),
        ([0, -1, 16, -1], "equal"),
        ([0, 0, 16, 32], "undefined (wrong result)"),
        ([0, 16, 12, 32], "undefined (wrong result)"),
        ([0, 32, 48, 4], "undefined (wrong result)"),
        ([0, 16, 32], "refused"),
    ],
    ids=["reuse", "in place", "partial", "on a live input", "on its end", "shifted", "too short"],
)
def test_an_offline_plan(offsets, outcome, wheels):
    case = Case(saved(with_plan(residual(), offsets)), [np.float32([[[1, 2, 3, 4]]])])
    assert compare(case, "tflm", wheels) == outcome


def test_a_second_signature_matters_only_with_scratch_buffers():
    recorded = RECORDINGS["unusual/second_signature"]
    model, inputs = recorded.model(), recorded.arrays("input")
    assert "one signature" in error_of(model, "tflm")
    for harmless, target in (saved(replace(model, subgraphs=(model.main,) * 2)), "tflm"), (model, "tflm-2025.10"):
        assert np.array_equal(micro_rt.run(harmless, inputs, target)[0], -inputs[0])


UINT8_WEIGHTS = constant("uint8", [[[[1]]]], 1.0), constant("int32", [0], 1.0)


def on(operator, type_name, *others, result=None, **options):
    x, y = (tensor(each, (1, 1, 1, 1), 1.0 if "int8" in each else None) for each in (type_name, result or type_name))
    return build(layer(operator, [x, *others], y, **options))


def outcome_of(model, target, wheels):
    return compare(Case(saved(model), [np.ones((2, *x.shape), x.dtype) for x in model.inputs]), target, wheels)


@pytest.mark.parametrize(
    ("second", "outcome"),
    [
        (on("NEG", "int32"), "equal"),
        (on("FULLY_CONNECTED", "uint8", *UINT8_WEIGHTS), "equal"),
        (on("DEPTHWISE_CONV_2D", "uint8", *UINT8_WEIGHTS, stride_h=1, stride_w=1, depth_multiplier=1), "equal"),
        (on("CONV_2D", "uint8", *UINT8_WEIGHTS, stride_h=1, stride_w=1), "refused"),
        (on("L2_NORMALIZATION", "uint8"), "refused"),
        (on("MAX_POOL_2D", "uint8", stride_h=1, stride_w=1, filter_height=1, filter_width=1), "refused"),
        (on("REVERSE_V2", "float32", constant("int32", [0, 1, 2, 3, 3])), "refused"),
        (on("LESS", "int8", tensor("int8", (1,), 1.0), result="bool"), "undefined (crash)"),
    ],
)
def test_a_second_signature_fails_only_where_tflm_notices_as_it_loads(second, outcome, wheels):
    model = replace(residual(), subgraphs=(residual().main, second.main))
    assert outcome_of(model, "tflm", wheels) == outcome
    assert bool(program_for(saved(model), "tflm").failures) == (outcome != "equal")


@pytest.mark.parametrize(("stale", "outcome"), [([0] * 4, "equal"), ([-1] * 5, "refused")])
def test_of_two_plans_both_are_checked_and_the_last_is_followed(stale, outcome, wheels):
    earlier = tuple(with_plan(residual(), stale).metadata.values())
    model = replace(with_plan(residual(), [0, 16, 32, 48]), earlier_plans=earlier)
    assert outcome_of(model, "tflm", wheels) == outcome


@pytest.mark.parametrize("change", [{"is_variable": True}, {"open_axes": (0,)}], ids=str)
def test_a_constant_that_tflm_does_not_read_as_stored_gives_no_value(change, wheels):
    x, y = tensor("float32", (1, 1)), tensor("float32", (1, 1))
    model = build(layer("FULLY_CONNECTED", [x, replace(constant("float32", [[2]]), **change), None], y))
    real = wheels.run("tflm", model.source, [np.ones((1, 1, 1), np.float32)])
    assert isinstance(real, Exception) or real[0].item() != 2
    assert [outcome_of(model, each, wheels) for each in ("tflm", "litert-ref")] == ["not modelled", "refused"]


def test_the_stored_values_of_a_state_are_reset(wheels):
    model = RECORDINGS["operators/svdf_float32_000"].model()
    filled = with_tensors(model, lambda t: replace(t, data=np.ones(t.shape, t.dtype)) if t.is_variable else t)
    assert outcome_of(filled, "tflm", wheels) == "equal"


def test_a_reshape_resolves_minus_one_but_not_in_the_size_of_an_output(wheels):
    x, y = tensor("float32", (2, 2)), tensor("float32", (1, 4))
    flat = replace(y, open_axes=(0,))
    reshape = layer("RESHAPE", [x, constant("int32", [-1, 4])], flat)
    assert outcome_of(build(reshape, layer("NEG", [flat], y)), "tflm", wheels) == "equal"
    assert outcome_of(build(reshape), "tflm", wheels) == "undefined (crash)"


@pytest.mark.parametrize(("rank", "outcome"), [(6, "equal"), (8, "not modelled")])
def test_an_fft_of_more_axes_than_a_shape_holds(rank, outcome, wheels):
    x, y = (tensor("float32", (2,) * (rank - 1) + (length,)) for length in (4, 6))
    assert outcome_of(build(layer("SignalRfft", [x], y, T=0, fft_length=4)), "tflm", wheels) == outcome


def test_operators_that_lack_a_scale_or_have_several(wheels):
    x, bare = tensor("int8", (2,), 0.5), tensor("int8", (2,))
    assert (
        outcome_of(build(layer("LESS", [x, bare], tensor("bool", (2,)))), "litert-ref", wheels) == "undefined (crash)"
    )
    several = build(layer("LEAKY_RELU", [x], tensor("int8", (2,), [0.5, 0.25]), alpha=0.5))
    assert [outcome_of(several, each, wheels) for each in ("tflm", "litert-ref")] == ["equal", "not modelled"]
    assert "no defined result" in error_of(build(layer("HARD_SWISH", [x], bare)), "tflm")


@pytest.mark.parametrize("target", ["tflm", "tflm-2023.10", "cmsis-nn@cortex-m4", "onert-micro", "litert-ref"])
def test_a_dilated_convolution_with_an_open_batch_size_names_the_cure(target):
    assert "fixed batch size of 1" in error_of(RECORDINGS["unusual/dilated_conv1d_float"].model(), target)


def test_only_a_refusal_that_comes_from_computed_shapes_blames_the_batch_size():
    x, shape, y = tensor("float32", (1, 2)), tensor("int32", (2,)), tensor("float32", (1, 2))
    fill = layer("FILL", [shape, constant("float32", 1)], y)
    assert "fixed batch size of 1" in error_of(build(layer("SHAPE", [x], shape), fill), "tflm")
    assert "batch size" not in error_of(build(fill), "tflm")
    assert micro_rt.run(build(fill), [np.int32([[1, 2]])], "tflm-2025.01")[0].tolist() == [[[1, 1]]]


@pytest.mark.parametrize("target", ["tflm", "cmsis-nn", "onert-micro"])
def test_the_owner_of_a_uint8_model_is_told_to_convert_to_int8(target):
    x, y = (tensor("uint8", (1, 1), 1.0, 128) for _ in range(2))
    message = error_of(build(layer("FULLY_CONNECTED", [x, constant("uint8", [[1]], 1.0, 128), None], y)), target)
    assert "to int8" in message
    assert "Quantize the model fully" not in message


# The CPUs on which CMSIS-NN 99f736a keeps such a row's positions in 16 bits. The stride is the number of taps.
@pytest.mark.parametrize(
    ("operator", "type_name", "width", "taps", "wrong_on"),
    [
        ("CONV_2D", "int8", 48_000, 4, ""),
        ("CONV_2D", "int8", 70_000, 4, "host cortex-m4"),
        ("CONV_2D", "int8", 70_000, 1, ""),
        ("CONV_2D", "int16", 70_000, 4, ""),
        ("DEPTHWISE_CONV_2D", "int8", 32_768, 4, ""),
        ("DEPTHWISE_CONV_2D", "int8", 40_000, 4, "host cortex-m4"),
        ("DEPTHWISE_CONV_2D", "int16", 40_000, 4, "host cortex-m4 cortex-m55"),
    ],
)
def test_long_convolutions_on_cmsis_nn(operator, type_name, width, taps, wrong_on):
    x, y = (tensor(type_name, (1, 1, columns, 1), 1.0) for columns in (width, width // taps))
    bias = constant("int32" if type_name == "int8" else "int64", [0], 1.0)
    options = {"depth_multiplier": 1} if operator == "DEPTHWISE_CONV_2D" else {}
    operands = [x, constant("int8", np.ones((1, 1, taps, 1)), 1.0), bias]
    model = build(layer(operator, operands, y, padding="VALID", stride_h=1, stride_w=taps, **options))
    cpus = ("host", "cortex-m4", "cortex-m55")
    assert [cpu for cpu in cpus if program_for(model, f"cmsis-nn@{cpu}").failures] == wrong_on.split()


# As the plain C of CMSIS-NN 99f736a computes them.
@pytest.mark.parametrize("type_name", ["int8", "int16"])
@pytest.mark.parametrize(("depth", "outputs", "is_wrong"), [(15, 1, False), (16, 1, True), (16, 2, False)])
def test_a_filter_of_65536_values_on_cmsis_nn(type_name, depth, outputs, is_wrong):
    x, y = tensor(type_name, (1, 64, 63 + outputs, depth), 1.0), tensor(type_name, (1, 1, outputs, 1), 1024.0)
    bias = constant("int32" if type_name == "int8" else "int64", [0], 1.0)
    operands = [x, constant("int8", np.ones((1, 64, 64, depth)), 1.0), bias]
    model = build(layer("CONV_2D", operands, y, padding="VALID", stride_h=1, stride_w=1))
    assert [each.hazard.id for each in program_for(model, "cmsis-nn").failures] == ["cmsis-conv-size"] * is_wrong


@pytest.mark.parametrize(("depth", "width", "is_wrong"), [(16, 33_000, False), (17, 32_767, False), (17, 33_000, True)])
def test_a_long_transposed_convolution_on_cmsis_nn(depth, width, is_wrong):
    x, y = tensor("int8", (1, 1, width, depth), 1.0), tensor("int8", (1, 1, 2 * width, 1), 1.0)
    operands = [constant("int32", y.shape), constant("int8", np.ones((1, 1, 2, depth)), 1.0), x]
    model = build(layer("TRANSPOSE_CONV", operands, y, padding="VALID", stride_h=1, stride_w=2))
    assert [each.hazard.id for each in program_for(model, "cmsis-nn").failures] == ["cmsis-conv-size"] * is_wrong


def test_the_trace_of_a_dynamic_reshape_has_the_shape_that_onert_micro_gives_it():
    recorded = RECORDINGS["unusual/onert_dynamic_reshape"]
    model, inputs = recorded.model(), recorded.arrays("input")
    traced = micro_rt.trace(model, inputs, "onert-micro")
    assert np.array_equal(traced[model.main.operators[0].outputs[0]], inputs[0])
