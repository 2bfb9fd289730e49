"""What random models rarely show, and the GRU, which no wheel has. The expected values come from the real runtimes."""

import numpy as np
import pytest

import micro_rt
from micro_rt.model.builder import build, constant, layer, link, subgraph, tensor
from tests.support import recurrent_models
from tests.support.bits import assert_same_bits

pytestmark = pytest.mark.filterwarnings("ignore::micro_rt.HazardWarning")


def spread(*shape):
    """Reproducible values in [-1, 1) without a pattern that would hide a swap."""
    return (np.arange(1, np.prod(shape) + 1) ** 2 * 37 % 101 / 50.5 - 1).reshape(shape).astype(np.float32)


def lstm(x, weights, bias, states, y, **options):
    inputs = [x, *weights, None, None, None, *[bias] * 4, None, None, *states, None, None, None, None]
    return build(layer("UNIDIRECTIONAL_SEQUENCE_LSTM", inputs, y, fused_activation_function="TANH", **options))


def gru():
    weights = [constant("float32", spread(*shape)) for shape in ((9, 4), (9,), (9, 3), (9,), (1, 3))]
    step = layer("GRU", [tensor("float32", (5, 1, 4)), *weights], tensor("float32", (1, 1, 3)))
    return link(subgraph(step), file_format="circle"), spread(1, 5, 1, 4)


def nan_in_a_clipped_cell():
    weights = [constant("float32", [[value]]) for value in (1, np.nan, 1, 1, 1, 1, 1, 1)]
    x, y = (tensor("float32", (1, 1, 1)) for _ in range(2))
    states = [tensor("float32", (1, 1), variable=True) for _ in range(2)]
    return lstm(x, weights, constant("float32", [0]), states, y, cell_clip=0.5), np.ones((1, 1, 1, 1), np.float32)


def product_near_a_tie():
    """The 16-bit multiplier of these scales depends on the precision of their product."""
    scale, weight_scale = 1.0412731 * 2**-15, 1.2110337 * 2**-7
    x, y = (tensor("int16", (1, 4, 1), scale) for _ in range(2))
    states = tensor("int16", (1, 1), scale, variable=True), tensor("int16", (1, 1), 2.0**-11, variable=True)
    model = lstm(x, [constant("int8", [[127]], weight_scale)] * 8, constant("int64", [0]), states, y)
    return model, np.array([11839, 11036, 27173, 19767], np.int16).reshape(1, 1, 4, 1)


def test_a_sequence_of_absurd_length_meets_the_work_limit():
    with pytest.raises(micro_rt.ModelError, match="MICRO_RT_MAX_WORK"):
        micro_rt.run(recurrent_models.gru((10**6, 1, 1), (1, 1, 1)), [np.zeros((1, 10**6, 1, 1), np.float32)])


@pytest.mark.parametrize(
    ("case", "target", "expected"),
    [
        (gru, "onert-micro", [0.9410577, -0.6755746, 0.6305757]),
        (gru, "onert-micro@cortex-m4", [0.9410576, -0.6755746, 0.6305757]),
        (nan_in_a_clipped_cell, "tflm", [np.nan]),
        (nan_in_a_clipped_cell, "cmsis-nn", [0.33783472]),
        (nan_in_a_clipped_cell, "onert-micro", [0.33783472]),
        (product_near_a_tie, "tflm", [4869, 9708, 20501, 24164]),
        (product_near_a_tie, "cmsis-nn", [4869, 9709, 20501, 24165]),
    ],
)
def test_recorded_outputs(case, target, expected):
    model, x = case()
    assert_same_bits(micro_rt.run(model, [x], target)[0].ravel(), np.array(expected, x.dtype))


@pytest.mark.parametrize(("cpu", "shift"), [("cortex-m4", 0), ("cortex-m55", 2 * 3)])
def test_helium_shifts_an_svdf_feature_by_the_product_of_two_zero_points(cpu, shift):
    x, memory = tensor("int8", (1, 1), 1.0, 2), tensor("int8", (1, 2), 1.0, 3, variable=True)
    weights = [constant("int8", [[1]], 1.0), constant("int8", [[0, 1]], 1.0), constant("int32", [0], 1.0)]
    model = build(layer("SVDF", [x, *weights, memory], tensor("int8", (1, 1), 1.0), rank=1))
    with pytest.warns(micro_rt.HazardWarning, match="cmsis-svdf-zero-point"):
        (found,) = micro_rt.run(model, [np.int8([[[10]]])], target=f"cmsis-nn@{cpu}")
    assert_same_bits(found, np.int8([[[10 - 2 + shift]]]))


def test_an_svdf_with_computed_weights_is_watched_for_features_that_wrap():
    """Only the second vector's feature, 10 * 2 + 1 * 9, passes 127 - 100."""
    x, memory = tensor("int8", (1, 2), 1.0), tensor("int8", (1, 2), 1.0, 100, variable=True)
    weights = [tensor("int8", (1, 2), 1.0), constant("int8", [[0, 1]], 1.0), constant("int32", [0], 1.0)]
    model = build(layer("SVDF", [x, *weights, memory], tensor("int8", (1, 1), 1.0), rank=1))
    inputs = [np.int8([[[10, 1]], [[10, 1]]]), np.int8([[[2, 7]], [[2, 9]]])]
    assert micro_rt.run(model, [each[:1] for each in inputs], "tflm")[0].item() == 27
    with pytest.warns(micro_rt.HazardWarning, match="tflm-svdf-wrap"):
        micro_rt.run(model, inputs, "tflm")
