"""What random models against desktop runtimes cannot show of the reducers."""

import numpy as np
import pytest

import micro_rt
from micro_rt.model.builder import build, constant, layer, tensor
from tests.support.bits import assert_same_bits


def summed(shape, axes, output_shape):
    return build(layer("SUM", [tensor("float32", shape), constant("int32", axes)], tensor("float32", output_shape)))


@pytest.mark.parametrize("axes", [[1], [1, 1], [1, 0], [1, -1], [1, -2]])
def test_onert_micro_is_right_while_the_axes_that_it_ignores_change_nothing(axes):
    x = np.float32([[[[1], [2], [4]]]])
    assert_same_bits(micro_rt.run(summed((1, 3, 1), axes, (1,)), [x], target="onert-micro")[0], np.float32([[7]]))


@pytest.mark.parametrize("axes", [[0, 1], [-2], [-2, 1]])
def test_onert_micro_overruns_its_output_when_it_ignores_a_long_axis(axes):
    with pytest.raises(micro_rt.UndefinedResultError, match="Q12-axes"):
        micro_rt.run(summed((1, 3, 1), axes, (1,)), [np.zeros((1, 1, 3, 1), np.float32)], target="onert-micro")


@pytest.mark.parametrize(("target", "expected"), [("tflm", 0.0), ("litert-ref", -0.0)])
def test_only_the_desktop_starts_a_whole_sum_from_its_first_term(target, expected):
    (found,) = micro_rt.run(summed((2,), [0], ()), [np.float32([[-0.0, -0.0]])], target=target)
    assert_same_bits(found, np.float32([expected]))


@pytest.mark.parametrize(("target", "expected"), [("onert-micro", 0), ("tflm", 0), ("litert-ref", 2)])
def test_only_litert_looks_past_a_leading_nan(target, expected):
    model = build(layer("ARG_MAX", [tensor("float32", (3,)), constant("int32", 0)], tensor("int32", ()), output_type=2))
    assert_same_bits(micro_rt.run(model, [np.float32([[np.nan, 1, 3]])], target=target)[0], np.int32([expected]))
