"""`run` and `trace`: what they take and what they return."""

import numpy as np
import pytest

import micro_rt
from micro_rt import InputError, UndefinedResultError
from micro_rt.model.builder import build, constant, layer, link, subgraph, tensor
from tests.support.bits import assert_same_bits
from tests.support.stateful_models import countdown, number, plus, running_total

X = np.array([[3], [0], [7]], np.int32)


def chain():
    first = plus(number(), 1)
    return build(first, plus(first.outputs[0], 10))


MODELS = {"chain": (chain, [X]), "loop": (countdown, [X, X]), "state": (running_total, [X])}


def test_a_trace_holds_every_tensor_in_the_order_of_execution():
    assert_same_bits(list(micro_rt.trace(chain(), [X]).values()), [X, X + 1, X + 11])


@pytest.mark.parametrize(("make", "inputs"), MODELS.values(), ids=MODELS)
def test_a_trace_never_changes_a_result(make, inputs):
    model = make()
    traced = micro_rt.trace(model, inputs)
    assert_same_bits([traced[index] for index in model.main.outputs], micro_rt.run(model, inputs))


@pytest.mark.parametrize(("make", "inputs"), MODELS.values(), ids=MODELS)
def test_zero_vectors_give_zero_vectors(make, inputs):
    model, empty = make(), [each[:0] for each in inputs]
    arrays = [*micro_rt.run(model, empty), *micro_rt.trace(model, empty).values()]
    assert {(each.shape[0], each.dtype.name) for each in arrays} == {(0, "int32")}


@pytest.mark.parametrize(("make", "inputs"), MODELS.values(), ids=MODELS)
def test_inputs_may_be_read_only_and_strided(make, inputs):
    strided = [np.repeat(each, 2, axis=0)[::2] for each in inputs]
    for each in strided:
        each.flags.writeable = False
    assert_same_bits(micro_rt.run(make(), strided), micro_rt.run(make(), inputs))


def test_an_output_that_is_an_input_or_a_constant_is_a_copy():
    x = number()
    same, fixed = micro_rt.run(link(subgraph(inputs=[x], outputs=[x, constant("int32", [9])])), [X])
    assert_same_bits([same, fixed], [X, np.full_like(X, 9)])
    assert not np.shares_memory(same, X)


def test_a_model_without_inputs_runs_once():
    assert micro_rt.run(build(plus(constant("int32", [1]), 2)), [])[0].tolist() == [[3]]


def test_many_vectors_are_cut_into_chunks_without_a_seam():
    x = tensor("int32", (2**16,))
    vectors = np.arange(9 * 2**16, dtype=np.int32).reshape(9, -1)
    assert_same_bits(micro_rt.run(build(layer("ADD", [x, x], tensor("int32", x.shape))), [vectors]), [2 * vectors])


@pytest.mark.parametrize("function", [micro_rt.run, micro_rt.trace])
@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        (X, "must be a list"),
        ([X], "has 2 inputs, but 1"),
        ([X, X.tolist()], "input 1 .* must be a NumPy array"),
        ([X, X.astype(np.int64)], "input 1 .* needs the dtype int32, not int64"),
        ([X[0], X[0]], r"pass array\[None\]"),
        ([X, X.T], r"needs the shape \(N, 1\)"),
        ([X, X[:2]], "equally many vectors, not 3, 2"),
    ],
)
def test_inputs_that_do_not_fit_are_named(function, inputs, message):
    with pytest.raises(InputError, match=message):
        function(countdown(), inputs)


@pytest.mark.parametrize(
    ("arguments", "message"), [({"engine": "fast"}, "engine"), ({"threads": 0}, "threads"), ({"target": "z80"}, "z80")]
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(InputError, match=message):
        micro_rt.run(chain(), [X], **arguments)


def test_the_model_must_be_loaded():
    with pytest.raises(InputError, match=r"micro_rt\.load"):
        micro_rt.run(chain().source, [X])


def test_a_tensor_that_nothing_writes_is_undefined():
    with pytest.raises(UndefinedResultError, match="before anything has written it"):
        micro_rt.run(link(subgraph(plus(number(), 1), inputs=[])), [])
    x = number()
    with pytest.raises(UndefinedResultError, match="writes its output"):
        micro_rt.run(link(subgraph(plus(x, 1), outputs=[number()])), [X])
