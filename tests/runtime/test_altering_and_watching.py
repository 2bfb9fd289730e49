"""`Program.with_calls`, ``on_step`` and `run_layer`, on models whose results plain arithmetic predicts."""

from dataclasses import replace

import numpy as np
import pytest

from micro_kernels.status import Status
from micro_rt import UndefinedResultError
from micro_rt.model.builder import build, link
from micro_rt.runtime.api import program_for
from micro_rt.runtime.batch import execute
from micro_rt.runtime.machine import run_layer
from micro_rt.runtime.observation import observe
from tests.support.bits import assert_same_bits
from tests.support.stateful_models import adding, choice, number, plus, running_total


def column(*values):
    return np.array(values, np.int32)[:, None]


def three_additions():
    first = plus(number(), 1)
    second = plus(first.outputs[0], 10)
    return program_for(build(first, second, plus(second.outputs[0], 100)), "tflm")


def branches():
    return program_for(link(choice(1, 2), adding(10), adding(20)), "tflm")


def multiplying(step):
    def multiply(a, b, y):
        y[...] = a * b
        return Status.OK

    return replace(step.call, kernel=multiply, params=None)


FLAGS, X = np.array([[True], [False], [True]]), column(1, 2, 4)


def test_with_calls_changes_several_steps_of_a_copy():
    program = three_additions()
    changed = program.with_calls({step: multiplying(step) for step in program.steps[1:]})
    assert_same_bits(execute(changed, [X]).outputs, [column(2000, 3000, 5000)])
    assert_same_bits(execute(program, [X]).outputs, [column(112, 113, 115)])


def test_with_calls_reaches_into_a_branch():
    program = branches()
    (step,) = program.subgraphs[2]
    assert_same_bits(execute(program.with_calls({step: multiplying(step)}), [FLAGS, X]).outputs, [column(11, 40, 14)])


@pytest.mark.parametrize("engine", ["reference", "jit"])
def test_on_step_sees_each_branch_with_the_vectors_that_take_it(engine):
    seen = []

    def watch(machine, step, values):
        seen.append((step.node.subgraph_index, step.node.name, machine.count))
        machine.run_step(step, values)

    result = execute(branches(), [FLAGS, X], engine=engine, threads=3, on_step=watch)
    assert sorted(seen) == [(0, "IF", 3), (1, "ADD", 2), (2, "ADD", 1)]
    assert_same_bits(result.outputs, [column(11, 22, 14)])


def test_on_step_can_supply_a_layers_outputs():
    def supply(machine, step, values):
        if step.node.operator.index == 1:
            values[step.node.output.index] = column(7, 8, 9)
        else:
            machine.run_step(step, values)

    assert_same_bits(execute(three_additions(), [X], on_step=supply).outputs, [column(107, 108, 109)])


def test_run_layer_gives_only_the_outputs_and_leaves_the_values_alone():
    program = three_additions()
    step = program.steps[1]
    values = {step.node.input().index: X}
    outputs = run_layer(program, step, values)
    assert (list(outputs), list(values)) == ([step.node.output.index], [step.node.input().index])
    assert_same_bits(outputs[step.node.output.index], column(11, 12, 14))


def test_run_layer_does_not_invent_a_missing_input():
    program = three_additions()
    with pytest.raises(UndefinedResultError, match="nothing writes tensor"):
        run_layer(program, program.steps[1], {})


def test_run_layer_carries_the_state_that_it_is_given():
    program, values, state = program_for(running_total(), "tflm"), {}, {}
    for step in program.steps[:3]:
        values |= run_layer(program, step, values, 1, state=state)
    assert_same_bits(values[step.node.output.index], column(100))


def test_a_layer_is_observed_with_the_state_that_earlier_vectors_left():
    seen = observe(program_for(running_total(), "tflm"), 3, [X], vector=2)
    assert_same_bits([*seen.inputs, *seen.outputs], [column(4), column(103), column(107)])
