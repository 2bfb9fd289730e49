"""What random models seldom show of SOFTMAX: its stages, and the rows on which the runtimes fail."""

import numpy as np
import pytest

import micro_rt
from micro_rt.model.builder import build, layer, tensor
from micro_rt.operators.softmax import softmax_stages
from micro_rt.runtime.program import prepare
from micro_rt.targets.names import parse_target
from tests.differential.recipes.softmax import OUTPUT_QUANTIZATION
from tests.support.bits import assert_same_bits


def softmax(input_type, length, scale, output_type=None):
    types = input_type, output_type or input_type
    x, y = tensor(input_type, (1, length), scale), tensor(types[1], (1, length), *OUTPUT_QUANTIZATION[types])
    return build(layer("SOFTMAX", [x], y, beta=1.0))


def step_of(model, target):
    return prepare(model, parse_target(target)).steps[0]


@pytest.mark.parametrize(
    ("target", "type_name", "scale"),
    [
        ("tflm", "int8", 0.05),
        ("tflm", "int16", 2e-4),
        ("tflm@cortex-m4", "float32", None),
        ("onert-micro@cortex-m4", "int8", 0.05),
    ],
)
def test_the_last_stage_is_the_result(target, type_name, scale):
    model = softmax(type_name, 7, scale)
    x = np.random.default_rng(0).integers(-100, 100, (50, 1, 7)).astype(type_name)
    stages = softmax_stages(step_of(model, target).call, x)
    assert list(stages)[-1] == "output"
    assert {stage.shape for stage in stages.values()} == {(50, 1, 7), (50, 1, 1)}
    assert_same_bits(stages["output"].astype(type_name), micro_rt.run(model, [x], target)[0])


def test_stages_of_two_equal_codes():
    stages = softmax_stages(step_of(softmax("int8", 2, 0.1), "tflm").call, np.array([5, 5], np.int8))
    assert stages["exponentials"].tolist() == [2**31 - 1] * 2
    assert stages["total"].tolist() == [2 << 19]
    assert stages["right_shift"].tolist() == [24]
    assert stages["output"].tolist() == [0, 0]


@pytest.mark.parametrize(
    ("length", "output_type", "listed"), [(511, "int8", False), (512, "int8", True), (512, "int16", False)]
)
def test_the_abort_is_listed_only_where_it_can_happen(length, output_type, listed):
    assert bool(step_of(softmax("int8", length, 0.1, output_type), "tflm").findings) == listed


def test_the_abort_depends_on_the_values():
    model, x = softmax("int8", 512, 0.1), np.zeros((1, 1, 512), np.int8)
    with pytest.raises(micro_rt.UndefinedResultError, match="tflm-softmax-abort"):
        micro_rt.run(model, [x], "tflm")
    x[..., 0] = -128  # leaves 511 terms of 1/511, just over half a step each
    assert micro_rt.run(model, [x], "tflm")[0].ravel().tolist() == [-128] + [-127] * 511


@pytest.mark.parametrize(
    ("row", "reference", "library"),
    [([0] * 8 + [-6700], [4095] * 8 + [6], [8190] * 8 + [12]), ([0], [32767], [-32768])],
)
def test_cmsis_nn_wraps_where_the_reference_saturates(row, reference, library):
    """The expected values are those of the real runtimes."""
    model, x = softmax("int16", len(row), 2.0**-10), np.array([[row]], np.int16)
    assert micro_rt.run(model, [x], "tflm")[0].ravel().tolist() == reference
    with pytest.warns(micro_rt.HazardWarning, match="cmsis-softmax-wrap"):
        assert micro_rt.run(model, [x], "cmsis-nn")[0].ravel().tolist() == library


def test_a_row_of_minus_infinity_fails_only_in_onert_micro():
    model, x = softmax("float32", 2, None), np.full((1, 1, 2), -np.inf, np.float32)
    assert np.isnan(micro_rt.run(model, [x], "tflm")[0]).all()
    with pytest.raises(micro_rt.StatusError) as refusal:
        micro_rt.run(model, [x], "onert-micro")
    assert refusal.value.status is micro_rt.Status.UNKNOWN_ERROR
