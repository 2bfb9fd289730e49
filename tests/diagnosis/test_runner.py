"""The runner gives the bits of a plain run, whichever of its layers are recalled or generated."""

import numpy as np
import pytest

from micro_rt.diagnosis import runner
from micro_rt.model.reader import load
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
