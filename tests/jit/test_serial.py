"""Serial code against the NumPy kernels: single vectors through every recipe, and sequences through random graphs."""

import pytest
from hypothesis import given, settings

from micro_rt.jit.serial.stream import Stream
from micro_rt.runtime import scheduling
from micro_rt.runtime.api import program_for
from micro_rt.runtime.batch import computed_tensors
from micro_rt.runtime.tasks import Generated, Stretch
from micro_rt.targets.names import target_names
from tests.differential.comparison import RECIPES
from tests.support.engines import assert_engines_agree
from tests.support.random_models import cases
from tests.support.streaming_graphs import streaming_graph

TARGETS = [name for name in target_names() if name.count("+") <= 1]
COVERED = [
    *("CONV_2D", "DEPTHWISE_CONV_2D", "FULLY_CONNECTED", "ADD", "MUL", "AVERAGE_POOL_2D", "MAX_POOL_2D", "SOFTMAX"),
    *("LOGISTIC", "QUANTIZE", "DEQUANTIZE", "CONCATENATION", "SPLIT_V", "STRIDED_SLICE", "TRANSPOSE", "PADV2"),
    *("SVDF", "UNIDIRECTIONAL_SEQUENCE_LSTM", "SignalFilterBankSpectralSubtraction"),
]


def serial_steps(program, count, keep=()):
    """The steps that ``engine="jit"`` gives to serial code."""
    tasks = scheduling.schedule(program, count, {*program.model.main.outputs, *keep}, "jit", 1).tasks
    tasks = [task for each in tasks for task in (each.tasks if isinstance(each, Stretch) else [each])]
    streams = [each for each in tasks if isinstance(each, Generated) and isinstance(each.code, Stream)]
    return [step for each in streams for step in each.steps]


def agree_on(case, target):
    """Returns the names of the operators that ran as serial code."""
    program, names = program_for(case.model, target), set()
    for rows in [slice(None), slice(1)] if program.keeps_state else [slice(1), slice(-1, None)]:
        inputs = [array[rows] for array in case.inputs]
        if assert_engines_agree(program, inputs, computed_tensors(program) if rows == slice(1) else ()):
            names |= {step.node.name for step in serial_steps(program, len(inputs[0]) if inputs else 1)}
    return names


@pytest.mark.parametrize("name", COVERED)
def test_random_layers(name):
    turns, generated = [], set()

    @settings(max_examples=10)
    @given(cases(RECIPES[name]))
    def agree(case):
        turns.append(TARGETS[7 * len(turns) % len(TARGETS)])
        generated.update(agree_on(case, "tflm"), agree_on(case, turns[-1]))

    agree()
    assert name in generated


def test_random_graphs_with_state(monkeypatch):
    """Chunks are a few vectors long, so that state has to pass between them."""
    monkeypatch.setattr(scheduling, "_CHUNK_PORT_BYTES", 200)
    turns, generated = [], set()

    @settings(max_examples=30)
    @given(cases(streaming_graph))
    def agree(case):
        turns.append(TARGETS[7 * len(turns) % len(TARGETS)])
        generated.update(agree_on(case, "tflm"), agree_on(case, turns[-1]))

    agree()
    assert {"READ_VARIABLE", "ASSIGN_VARIABLE", "SVDF", "UNIDIRECTIONAL_SEQUENCE_LSTM"} <= generated
