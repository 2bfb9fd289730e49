"""Runs on both engines, for the tests of generated code."""

from micro_rt.errors import MicroRtError
from micro_rt.jit.planner import plan
from micro_rt.jit.segment import Segment
from micro_rt.runtime.batch import execute
from tests.support.bits import assert_same_bits


def generated_steps(program):
    """The steps that ``engine="jit"`` does not leave to NumPy."""
    return [step for stage in plan(program.steps, ()) if isinstance(stage, Segment) for step in stage.steps]


def assert_engines_agree(program, inputs, keep=(), threads=1):
    """The same bits, state, hazards and error. Returns the result, or None after an error."""
    results = []
    for options in ({"engine": "reference"}, {"engine": "jit", "threads": threads}):
        try:
            results.append(execute(program, inputs, keep=keep, **options))
        except MicroRtError as error:
            results.append((type(error), str(error)))
    expected, got = results
    if isinstance(expected, tuple) or isinstance(got, tuple):
        assert got == expected
        return None
    assert got.findings == expected.findings
    assert_same_bits([got.tensors[index] for index in expected.tensors], list(expected.tensors.values()))
    if program.keeps_state:
        assert got.state.keys() >= expected.state.keys()
        assert_same_bits(
            [got.state[key].ravel() for key in expected.state], [x.ravel() for x in expected.state.values()]
        )
    return got
