"""Branches and loops over many vectors at once, and the limits that end them."""

import numpy as np
import pytest

import micro_rt
from micro_rt import InputError, ModelError, Status, StatusError, UndefinedResultError, limits
from micro_rt.model.builder import layer, link, subgraph, tensor
from tests.support.bits import assert_same_bits
from tests.support.stateful_models import adding, choice, countdown, number

FLAGS = np.array([[True], [False], [True]])
X = np.array([[1], [2], [4]], np.int32)
STEPS_PER_ITERATION = 5
"""In `countdown`: three operators and two calls. The last test of the condition takes two more."""


def counts(*values):
    return np.array(values, np.int32)[:, None]


def test_each_vector_takes_its_own_branch():
    assert_same_bits(micro_rt.run(link(choice(1, 2), adding(10), adding(20)), [FLAGS, X]), [counts(11, 22, 14)])


@pytest.mark.parametrize("target", ["onert-micro", "tflm", "litert-ref"])
def test_each_vector_loops_as_often_as_it_needs(target):
    n = counts(3, 0, 70, 64, 1, 65, 80, 63)
    assert_same_bits(micro_rt.run(countdown(), [n, n], target), [0 * n, 3 * n])


def test_a_failure_in_a_branch_waits_until_a_vector_takes_it_and_names_its_own_layer():
    x, unwritten = number(), number()
    failing = subgraph(layer("ADD", [x, unwritten], number()), inputs=[tensor("bool", (1,)), x])
    model = link(choice(1, 2), adding(1), failing)
    assert_same_bits(micro_rt.run(model, [FLAGS[:1], X[:1]]), [counts(2)])
    with pytest.raises(UndefinedResultError, match=r"^tflm has no defined result at layer 0 of subgraph 2 \(ADD\)"):
        micro_rt.run(model, [FLAGS, X])


def test_tflm_compares_sizes_only_as_it_copies_into_a_branch():
    wide = tensor("int32", (2,))
    model = link(choice(1, 2), adding(1), subgraph(inputs=[tensor("bool", (1,)), wide], outputs=[wide]))
    assert_same_bits(micro_rt.run(model, [FLAGS[:1], X[:1]]), [counts(2)])
    with pytest.raises(StatusError, match=r"^tflm refuses layer 0 \(IF\).*cannot copy") as caught:
        micro_rt.run(model, [FLAGS, X])
    assert caught.value.status is Status.FAILED_CHECK_CONDITION


def test_a_subgraph_must_exist():
    with pytest.raises(StatusError, match="subgraph 7 does not exist"):
        micro_rt.run(link(choice(1, 7), adding(1)), [FLAGS, X])


def test_an_endless_loop_meets_the_limit_whichever_vector_it_is(monkeypatch):
    monkeypatch.setenv("MICRO_RT_MAX_LOOP_STEPS", "1000")
    n = counts(0, 0, 1, 0)
    with pytest.raises(ModelError, match=r"above the limit of 1,000\. Set MICRO_RT_MAX_LOOP_STEPS"):
        micro_rt.run(countdown(step=0), [n, n])


def test_the_loop_limit_is_per_vector(monkeypatch):
    monkeypatch.setenv("MICRO_RT_MAX_LOOP_STEPS", str(100 * STEPS_PER_ITERATION + 2))
    n = counts(100, 100, 100)
    assert_same_bits(micro_rt.run(countdown(), [n, n]), [0 * n, 3 * n])
    with pytest.raises(ModelError, match="MICRO_RT_MAX_LOOP_STEPS"):
        micro_rt.run(countdown(), [counts(1, 1, 101), n])


def test_work_adds_up_over_iterations(monkeypatch):
    monkeypatch.setenv("MICRO_RT_MAX_WORK", "3000000")
    model, x = countdown(width=1000), np.zeros((1, 1000), np.int32)
    assert micro_rt.run(model, [counts(3), x])[1].max() == 6
    with pytest.raises(ModelError, match="MICRO_RT_MAX_WORK"):
        micro_rt.run(model, [counts(30), x])


def test_too_much_work_is_refused_before_any_is_done(monkeypatch):
    monkeypatch.setenv("MICRO_RT_MAX_WORK", "100")
    with pytest.raises(ModelError, match=r"the model: .* Set MICRO_RT_MAX_WORK"):
        micro_rt.run(countdown(width=1000), [X[:0], np.zeros((0, 1000), np.int32)])


def nested(depth):
    return link(*(choice(index + 1, depth) for index in range(depth)), adding(5))


def test_subgraphs_nest_up_to_the_limit():
    assert_same_bits(micro_rt.run(nested(limits.SUBGRAPH_DEPTH.default), [FLAGS, X]), [X + 5])
    with pytest.raises(ModelError, match="MICRO_RT_MAX_SUBGRAPH_DEPTH"):
        micro_rt.run(nested(limits.SUBGRAPH_DEPTH.default + 1), [FLAGS, X])


@pytest.mark.parametrize("model", [link(choice(0, 1), adding(1)), link(choice(1, 2), choice(0, 2), adding(1))])
def test_recursion_is_refused_even_where_no_vector_recurses(model):
    with pytest.raises(ModelError, match="MICRO_RT_MAX_SUBGRAPH_DEPTH"):
        micro_rt.run(model, [np.zeros_like(FLAGS), X])


def test_a_limit_must_be_a_number(monkeypatch):
    monkeypatch.setenv("MICRO_RT_MAX_LOOP_STEPS", "many")
    with pytest.raises(InputError, match="MICRO_RT_MAX_LOOP_STEPS must be a whole number"):
        micro_rt.run(countdown(), [X, X])
