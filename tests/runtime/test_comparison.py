"""Bit equality and steps."""

import ml_dtypes
import numpy as np
import pytest

import micro_rt
from micro_rt.bits import differing, steps_between
from micro_rt.model.builder import build, layer, tensor
from micro_rt.runtime.api import program_for
from micro_rt.runtime.comparison import compare_layers, compare_outputs
from tests.support.paths import MODELS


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


def relu_then_add():
    """The program of y = max(x, 0) and z = y + y, and a function from x, y and z to a trace of one vector."""
    x, y, z = (tensor("float32", (4,)) for _ in range(3))
    program = program_for(build(layer("RELU", [x], y), layer("ADD", [y, y], z)))
    indexes = [*program.model.main.inputs, *(step.node.outputs[0].index for step in program.steps)]
    return program, lambda *rows: dict(zip(indexes, np.float32(rows)[:, None], strict=True))


def counts(errors):
    return [[each and each.elements for each in (error.own, error.inherited, error.total)] for error in errors]


@pytest.mark.parametrize("computed", ["actual", "expected"])
def test_a_layers_error_is_split_whichever_side_was_computed(computed):
    """The other side's RELU lets -1 through, and its ADD doubles that faithfully but gets 3 + 3 and 4 + 4 wrong."""
    program, trace = relu_then_add()
    ours = trace([-1, 2, 3, 4], [0, 2, 3, 4], [0, 4, 6, 8])
    theirs = trace([-1, 2, 3, 4], [-1, 2, 3, 4], [-2, 4, 7, 9])
    sides = (ours, theirs) if computed == "actual" else (theirs, ours)
    errors = compare_layers(program, *sides, computed=computed, numbers=[7])
    assert counts(errors) == [[1, None, 1], [2, 1, 3]]
    assert (errors[1].own.first.vector, errors[1].own.first.index, errors[1].inherited.first.index) == (7, (2,), (0,))


def test_an_error_is_not_split_without_the_layers_input():
    program, trace = relu_then_add()
    ours = trace([-1, 2, 3, 4], [0, 2, 3, 4], [0, 4, 6, 8])
    theirs = trace([-1, 2, 3, 4], [-1, 2, 3, 4], [-2, 4, 6, 8])
    del theirs[program.steps[0].node.outputs[0].index]
    (error,) = compare_layers(program, theirs, ours, computed="expected")
    assert (error.is_split, counts([error])) == (False, [[None, None, 1]])


def test_a_variable_that_differs_is_not_blamed_on_the_layer_that_reads_it():
    model = micro_rt.load(MODELS / "streaming_int8.tflite")
    program, ours = program_for(model), micro_rt.trace(model, [np.zeros((2, *model.inputs[0].shape), np.int8)])
    (read,) = (step.node for step in program.steps if step.node.name == "READ_VARIABLE")
    theirs = ours | {read.outputs[0].index: ours[read.outputs[0].index] ^ 1}
    (error,) = (each for each in compare_layers(program, theirs, ours, computed="expected") if each.node is read)
    assert (error.is_split, error.own, error.total.elements) == (False, None, 2 * error.tensor.size)
