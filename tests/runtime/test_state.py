"""What carries from vector to vector, and what does not."""

import numpy as np
import pytest

import micro_rt
from micro_rt import HazardWarning, StatusError, UndefinedResultError
from micro_rt.model.builder import link
from micro_rt.runtime.api import program_for
from tests.support import recurrent_models
from tests.support.bits import assert_same_bits
from tests.support.stateful_models import adding, choice, countdown, running_total, with_variable

X = np.array([[1], [2], [4]], np.int32)


@pytest.mark.parametrize(
    ("script", "expected", "is_sequence"),
    [
        ("init read add store-sum", [101, 103, 107], True),
        ("init read store-input add", [101, 3, 6], True),
        ("read add store-sum", [1, 3, 7], True),
        ("read add init", [1, 102, 104], True),
        ("init read add", [101, 102, 104], False),
        ("init store-input read add", [2, 4, 8], False),
    ],
)
def test_a_variable_makes_a_sequence_only_if_the_order_of_vectors_matters(script, expected, is_sequence):
    model = with_variable(script)
    assert micro_rt.run(model, [X])[0].ravel().tolist() == expected
    assert program_for(model).keeps_state is is_sequence


def test_each_call_starts_fresh():
    model = running_total()
    assert [micro_rt.run(model, [X])[0][0].item() for _ in range(2)] == [101, 101]


def test_control_flow_alone_makes_no_sequence():
    assert not program_for(countdown()).keeps_state
    assert not program_for(link(choice(1, 2), adding(1), adding(2))).keeps_state


def test_state_in_a_subgraph_that_nothing_calls_makes_no_sequence():
    assert not program_for(link(adding(1), *recurrent_models.float_svdf().subgraphs)).keeps_state


def test_the_desktop_refuses_to_read_a_variable_before_it_is_assigned():
    with pytest.raises(StatusError, match="'total' is read before it is assigned"):
        micro_rt.run(with_variable("read add store-sum"), [X], "litert-ref")


def test_a_variable_that_is_never_assigned_has_no_memory_on_tflm():
    with pytest.raises(UndefinedResultError, match="'total' has no memory"):
        micro_rt.run(link(with_variable("read add").main), [X], "tflm")


def test_an_svdf_adds_the_input_before_on_tflm():
    model = recurrent_models.float_svdf()
    assert micro_rt.run(model, [X[:, None].astype(np.float32)], "tflm")[0].ravel().tolist() == [1, 3, 6]
    assert program_for(model, "tflm").keeps_state


@pytest.mark.parametrize(
    ("target", "type_name", "hazard"),
    [("onert-micro", "float32", "Q11-state"), ("cmsis-nn", "int8", "cmsis-lstm-state")],
)
def test_a_runtime_that_loses_state_warns_from_the_first_vector_and_repeats_it(target, type_name, hazard):
    model, x = (
        recurrent_models.lstm(type_name),
        np.full((2, 1, 1, 1), 1 if type_name == "float32" else 100, type_name),
    )
    (carried,) = micro_rt.run(model, [x], "tflm")
    with pytest.warns(HazardWarning, match=hazard):
        micro_rt.run(model, [x[:1]], target)
    with pytest.warns(HazardWarning, match=hazard):
        assert_same_bits(micro_rt.run(model, [x], target), [carried[[0, 0]]])
    assert carried[0] != carried[1]
    assert not program_for(model, target).keeps_state
