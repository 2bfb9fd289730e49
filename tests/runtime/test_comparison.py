"""Bit equality and steps."""

import ml_dtypes
import numpy as np
import pytest

from micro_rt.bits import differing, steps_between
from micro_rt.model.builder import tensor
from micro_rt.runtime.comparison import compare_outputs


@pytest.mark.parametrize(
    ("dtype", "a", "b", "steps"),
    [
        (np.int8, -128, 127, 255),
        (np.int64, -(2**63), 2**63 - 1, 2**64 - 1),
        (np.uint64, 2**64 - 1, 1, 2**64 - 2),
        (np.bool_, True, False, 1),
        (ml_dtypes.int4, -8, 7, 15),
        (np.float32, 1, 1 + 2**-22, 2),
        (np.float32, -0.0, 0.0, 1),
        (np.float32, -1e-45, 1e-45, 3),
        (np.float32, np.nan, -np.nan, 0),
        (np.float16, 65504, np.inf, 1),
        (ml_dtypes.bfloat16, np.nan, -np.nan, 0),
        (np.float64, -1, -1 - 2**-52, 1),
        (np.complex64, 1 + 1j, 1 + (1 + 2**-23) * 1j, 1),
    ],
)
def test_steps(dtype, a, b, steps):
    a, b = np.array([a], dtype), np.array([b], dtype)
    assert steps_between(a, b).tolist() == steps_between(b, a).tolist() == [steps]
    assert differing(a, b).tolist() == [steps > 0]


def test_the_first_difference_is_that_of_the_earliest_vector():
    tensors = [tensor("int8", (2, 3)), tensor("int8", ()), tensor("int8", (2, 3)), tensor("int8", (0,))]
    expected = [np.zeros((4, *each.shape), np.int8) for each in tensors]
    actual = [array.copy() for array in expected]
    assert compare_outputs(tensors, actual, expected).match
    actual[0][3, 0, 0], actual[1][3], actual[2][1, 1, 1], actual[2][1, 1, 2] = -9, 1, 2, 4
    comparison = compare_outputs(tensors, actual, expected)
    assert (comparison.vectors, comparison.largest_step, comparison.first_output) == ([1, 3], 9, 2)
    difference = comparison.differences[2]
    assert (difference.elements, difference.compared) == (2, 24)
    assert (difference.first.index, difference.first.offset, difference.first.actual) == ((1, 1), 4, 2)
