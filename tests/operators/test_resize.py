"""What random models against desktop runtimes cannot show of resizing."""

import numpy as np
import pytest

import micro_rt
from micro_rt.model.builder import build, constant, layer, tensor
from tests.support.bits import assert_same_bits


def widened(codes, width, target):
    x, y = tensor("int8", (1, 1, len(codes), 1), 1.0), tensor("int8", (1, 1, width, 1), 1.0)
    model = build(layer("RESIZE_BILINEAR", [x, constant("int32", [1, width])], y))
    return micro_rt.run(model, [np.int8(codes).reshape(1, *x.shape)], target=target)[0].ravel()


@pytest.mark.parametrize(("target", "tie"), [("tflm", -2), ("tflm+single-rounding", -1)])
def test_single_rounding_takes_ties_upward(target, tie):
    assert_same_bits(widened([-1, -2], 4, target), np.int8([-1, tie, -2, -2]))


def test_a_step_that_is_rounded_up_can_leave_the_image():
    """1024 / 64 and 1024 / 65 both round to 16, and 64 such steps make a whole pixel."""
    assert_same_bits(widened([7], 64, "tflm"), np.full(64, 7, np.int8))
    with pytest.raises(micro_rt.UndefinedResultError, match="tflm-resize-overshoot"):
        widened([7], 65, "tflm")
