"""The search and the score for models with state or control flow, judged by running every faulty model."""

from dataclasses import replace

import numpy as np
import pytest

from micro_rt.bits import differing, is_masked
from micro_rt.model.builder import build, constant, layer, link, subgraph, tensor
from micro_rt.runtime.api import program_for
from micro_rt.runtime.batch import execute
from micro_rt.stimuli.aiming import aimed_vectors, measure
from micro_rt.stimuli.faults import faults_of
from micro_rt.stimuli.vector_set import make_vectors
from tests.support.streaming_layers import buffered


def caught(strength):
    return {(each.node, name) for each in strength.layers for name in each.caught}


def shown(program, vectors, keep=()):
    """The faults that change an output, or one of these tensors that has no unwritten element."""
    right = execute(program, vectors.inputs, keep=keep).tensors

    def differs(faulty):
        tensors = execute(faulty, vectors.inputs, keep=keep, engine="reference").tensors
        return any(differing(tensors[at], values).any() for at, values in right.items() if not is_masked(values))

    faults = ((step, *each) for step in program.all_steps for each in faults_of(step.call))
    return {(step.node, fault.name) for step, fault, call in faults if differs(program.with_calls({step: call}))}


def wake_word():
    """It fires on two frames that follow a pattern of signs, and answers 0 to every seeded vector."""
    history = buffered(tensor("int8", (1, 1, 1, 12), 0.1), 2, cycles_max=1)
    weights = constant("int8", np.tile([[90, -90, -70, 110]], 6), 0.001)
    logit = tensor("int8", (1, 1), 0.25, 100)
    dense = layer("FULLY_CONNECTED", [history.outputs[0], weights, constant("int32", [-110_000], 0.0001)], logit)
    return program_for(build(history, dense, layer("LOGISTIC", [logit], tensor("int8", (1, 1), 1 / 256, -128))))


def test_the_search_wakes_a_model_that_noise_leaves_silent():
    program, given = wake_word(), [np.zeros((1, 1, 1, 1, 12), np.int8)]
    seeded = make_vectors(program, 6, given=given)
    (vectors, strength), (again, same) = (
        aimed_vectors(program, 6, given=given, effort=0.05, engine=engine) for engine in ("reference", "jit")
    )
    assert seeded.outputs[0].max() == -128 < vectors.outputs[0].max()
    assert (vectors.origins[0], vectors.origins[-1], vectors.inputs[0][0].any()) == ("user", "searched", False)
    assert caught(strength) == shown(program, vectors) > shown(program, seeded)
    assert (again.inputs[0].tobytes(), same) == (vectors.inputs[0].tobytes(), strength)


def test_a_long_sequence_is_searched_at_its_start_and_scored_as_a_whole():
    program = wake_word()
    vectors, strength = aimed_vectors(program, 150, effort=0.2)
    assert vectors.outputs[0].max() > -128
    assert "searched" in vectors.origins
    assert {"searched", "user"}.isdisjoint(vectors.origins[-20:])
    assert caught(strength) == shown(program, vectors)


def test_a_sequence_that_is_too_long_for_the_budget_is_scored_on_its_start():
    program = wake_word()
    frames = np.zeros((20_000, 1, 1, 1, 12), np.int8)
    frames[1:3] = np.tile([70, -70, -70, 70], 3)
    start = make_vectors(program, 4, given=[frames])
    strength = measure(program, replace(start, inputs=[frames], origins=("user",) * len(frames)), 0.02)
    assert not strength.is_exact
    assert caught(strength) >= shown(program, start) != set()


@pytest.mark.parametrize("keeps_state", [False, True])
def test_a_layer_with_unwritten_elements_has_no_checksum_to_show_a_fault(keeps_state):
    x, partly, scaled = tensor("int16", (1, 4), 1.0), tensor("int16", (1, 5), 1.0), tensor("int16", (1, 5), 3.0)
    first = layer("SignalWindow", [x, constant("int16", [1] * 4)], partly, shift=0)
    first = layer("SignalDelay", [x], partly, delay_length=1) if keeps_state else first
    bounds = constant("int32", [0, 0]), constant("int32", [1, 1])
    cut = layer("SLICE", [scaled, *bounds], tensor("int16", (1, 1), 3.0))
    program = program_for(build(first, layer("QUANTIZE", [partly], scaled), cut))
    vectors = make_vectors(program, 2, given=[np.int16([[[0, 5, 5, 0]]] * 2)])
    strength = measure(program, vectors, with_layers=True)
    assert (strength.caught, strength.is_exact) == (0, True)
    assert "truncation" in strength.layers[0].missed


def test_a_fault_that_keeps_a_loop_from_ending_leaves_work_for_the_others():
    """Each turn adds three quarters of a step, which truncation makes nothing of."""
    x, y, z, flag = (
        tensor("int8", (1,), 0.5),
        tensor("int8", (1,), 0.5),
        tensor("int8", (1,), 4.0),
        tensor("bool", (1,)),
    )
    model = link(
        subgraph(layer("WHILE", [x], [y], cond_subgraph_index=1, body_subgraph_index=2), layer("QUANTIZE", [y], z)),
        subgraph(layer("LESS", [x, constant("int8", [5], 0.5)], flag), inputs=[x]),
        subgraph(layer("ADD", [x, constant("int8", [3], 0.125)], y)),
    )
    program = program_for(model)
    strength = measure(program, make_vectors(program, 2, given=[np.int8([[7], [3]])]), 0.2)
    assert [each.caught.count("truncation") for each in strength.layers] == [1, 0]
    assert not strength.is_exact
