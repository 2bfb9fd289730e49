"""The runner gives the bits of a plain run, whichever of its layers are recalled or generated, within its limit."""

import numpy as np
import pytest

from micro_rt.bundles.layers import places_of
from micro_rt.diagnosis import runner
from micro_rt.diagnosis.causes import sequence, trial
from micro_rt.diagnosis.causes.case import Case
from micro_rt.diagnosis.evidence import Evidence, ShownValues
from micro_rt.model.reader import load
from micro_rt.readers.dumps import Dump
from micro_rt.runtime.api import program_for
from micro_rt.runtime.batch import computed_tensors, execute
from micro_rt.runtime.machine import Machine
from micro_rt.stimuli.faults import faults_of
from micro_rt.stimuli.seeded import Stimuli, stacked
from tests.support.boards import dense_chain
from tests.support.paths import GOLDEN

STREAMING = load(GOLDEN / "models" / "streaming_int8.tflite")


@pytest.fixture
def numpy_steps(monkeypatch):
    """The steps that NumPy kernels have run, in a search that is worth compiling from its start."""
    steps, run_step = [], Machine.run_step
    monkeypatch.setattr(runner, "_COMPILING_PAYS", 0)
    monkeypatch.setattr(runner, "_PLANNING_COST", 0)
    monkeypatch.setattr(
        Machine, "run_step", lambda self, step, values: steps.append(step) or run_step(self, step, values)
    )
    return steps


def seeded(model, count):
    stimuli = Stimuli(model, 0)
    return stacked([next(stimuli.candidates(number)) for number in range(6, 6 + count)])


@pytest.mark.parametrize("model", [dense_chain((1, 9), [7, 5]), STREAMING], ids=["dense", "stateful"])
def test_variants_that_share_generated_layers_keep_their_own_results(model, numpy_steps):
    program, inputs, rows, shared = program_for(model, "tflm"), seeded(model, 3), np.array([0, 2]), runner.Runner()
    faulty = [program.with_calls({step: call}) for step in program.steps for _, call in faults_of(step.call)[::4]]
    for each in (program, *faulty, program):
        expected = execute(each, inputs, keep=computed_tensors(each), engine="reference").tensors
        got = shared.run(each, inputs, rows, ())
        assert all(got[index].tobytes() == array[rows].tobytes() for index, array in expected.items())
    assert len(faulty) > 2


@pytest.mark.parametrize(("engine", "count"), [("auto", 0), ("reference", 2)])
def test_layers_are_generated_unless_the_engine_forbids_it(numpy_steps, engine, count):
    model = dense_chain((1, 9), [7, 5])
    runner.Runner(engine).run(program_for(model, "tflm"), seeded(model, 1), np.array([0]), ())
    assert len(numpy_steps) == count


def stuck_board(count):
    """On a constant input, the output that the model settles on. Every history but the shortest explains that."""
    program, inputs = program_for(STREAMING, "tflm"), [array.repeat(count, axis=0) for array in seeded(STREAMING, 1)]
    (right,), (output,) = execute(program, inputs).outputs, STREAMING.outputs
    place = next(each for each in places_of(STREAMING) if each.tensor is output)
    shown = ShownValues(place, np.arange(count), Dump(right[-1].reshape(1, -1).repeat(count, axis=0)))
    return Case(program, inputs, Evidence((shown,)), {output.index: right})


def test_the_histories_that_fit_a_stuck_board_share_one_budget(monkeypatch, numpy_steps):
    case, lengths = stuck_board(2000), []
    monkeypatch.setattr(trial, "_BUDGET", 3 * 10**8)
    monkeypatch.setattr(runner, "execute", lambda *x, **options: lengths.append(len(x[1][0])) or execute(*x, **options))
    numpy_steps.clear()
    passing = trial.Trial(case).fitting([{"histories": sequence.other_histories}])
    assert len(passing) > 10
    assert case.runner.work < 3 * trial._BUDGET
    assert sum(lengths) < len(passing) * case.count / 2
    assert "FULLY_CONNECTED" not in {step.node.name for step in numpy_steps}


def test_a_likely_history_is_confirmed_though_the_budget_ends_for_the_others(monkeypatch):
    monkeypatch.setattr(trial, "_BUDGET", 5 * 10**8)
    search = trial.Trial(stuck_board(600))
    fitting = search.fitting([{"likely": sequence.state_mistakes, "others": sequence.other_histories}])
    assert "The state was left over from an earlier run of all vectors." in {guess.sentence for guess in fitting}
    assert search.confirmed_on
    assert search.confirmed_on.keys().isdisjoint(guess.predict for guess in fitting)
    assert "others" in search.unfinished
