"""Serial code against the NumPy kernels: single vectors through every recipe, and sequences through random graphs."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings

import micro_rt
from micro_rt.diagnosis.runner import Runner
from micro_rt.jit.serial.stream import Stream
from micro_rt.model.builder import build, constant, layer, link, subgraph, tensor
from micro_rt.runtime import scheduling
from micro_rt.runtime.api import program_for
from micro_rt.runtime.batch import computed_tensors, execute
from micro_rt.runtime.machine import Machine
from micro_rt.runtime.tasks import Generated, Stretch
from micro_rt.targets.hazard import Harm, Hazard
from micro_rt.targets.names import target_names
from micro_rt.targets.verdict import Finding
from tests.differential.comparison import RECIPES
from tests.support.bits import assert_same_bits
from tests.support.engines import assert_engines_agree
from tests.support.paths import GOLDEN
from tests.support.random_models import cases
from tests.support.recurrent_models import int8_svdf, lstm
from tests.support.stateful_models import HANDLE, number, running_total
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
    is_recurrent = program.keeps_state or any(each.is_variable for each in case.model.main.tensors)
    for rows in [slice(None), slice(1)] if is_recurrent else [slice(1), slice(-1, None)]:
        inputs = [array[rows] for array in case.inputs]
        if assert_engines_agree(program, inputs, computed_tensors(program) if rows == slice(1) else ()):
            names |= {step.node.name for step in serial_steps(program, len(inputs[0]) if inputs else 1)}
    return names


@pytest.mark.parametrize("name", COVERED)
def test_random_layers(name):
    turns, generated = [], set()

    @settings(max_examples=6)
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

    @settings(max_examples=15)
    @given(cases(streaming_graph))
    def agree(case):
        turns.append(TARGETS[7 * len(turns) % len(TARGETS)])
        generated.update(agree_on(case, "tflm"), agree_on(case, turns[-1]))

    agree()
    assert {"READ_VARIABLE", "ASSIGN_VARIABLE", "SVDF", "UNIDIRECTIONAL_SEQUENCE_LSTM"} <= generated


STREAMING = micro_rt.load(GOLDEN / "models" / "streaming_int8.tflite")
FRAMES = np.random.default_rng(0).integers(-128, 128, (80, *STREAMING.inputs[0].shape), np.int8)


def delayed(then, type_name="int32"):
    """Gives the previous vector's input, which is 0 at first, to the last layers."""
    x, old, y = number(), number(), tensor(type_name, (1,))
    handle = layer("VAR_HANDLE", [], HANDLE, container="", shared_name="last")
    steps = handle, layer("READ_VARIABLE", [HANDLE], old), layer("ASSIGN_VARIABLE", [HANDLE, x], [])
    return program_for(link(subgraph(*steps, *then(old, y), inputs=[x], outputs=[y])), "tflm")


def test_a_variable_that_nothing_initializes_starts_on_numpy():
    program = delayed(lambda old, y: [layer("RESHAPE", [old, constant("int32", [1])], y)])
    assert serial_steps(program, 5) == list(program.steps)
    (outputs,) = execute(program, [np.int32([[7], [8], [9], [10], [11]])], engine="jit").outputs
    assert outputs.ravel().tolist() == [0, 7, 8, 9, 10]


def test_the_error_is_that_of_the_first_vector_and_of_the_state_before_it():
    """The chunk fails in layer 3, on index 7, as would the first vector if the state were not put back."""

    def look_ups(old, y):
        longer = layer("GATHER", [constant("float32", range(7)), old], tensor("float32", (1,)))
        return longer, layer("GATHER", [constant("float32", [4, 5]), old], y)

    program, inputs = delayed(look_ups, "float32"), [np.int32([[1], [0], [5], [7], [7]])]
    assert assert_engines_agree(program, inputs) is None
    with pytest.raises(micro_rt.MicroRtError, match="layer 4"):
        execute(program, inputs, engine="jit")


def test_covered_and_other_layers_share_a_variable():
    program = program_for(running_total(), "tflm")
    assert {step.node.name for step in serial_steps(program, 3)} == {"READ_VARIABLE", "ASSIGN_VARIABLE"}
    assert execute(program, [np.int32([[1], [2], [3]])], engine="jit").outputs[0].ravel().tolist() == [101, 103, 106]


@pytest.mark.parametrize(("length", "is_covered"), [(511, True), (512, False)])
def test_softmax_up_to_the_longest_row_whose_shift_is_defined(length, is_covered):
    x, y = tensor("int8", (2, length), 0.02, 0), tensor("int8", (2, length), 2**-8, -128)
    program = program_for(build(layer("SOFTMAX", [x], y, beta=1.0)), "tflm")
    assert bool(serial_steps(program, 1)) == is_covered
    assert_engines_agree(program, [np.int8([[[3] * length, np.arange(length) % 100]])])


@pytest.mark.parametrize(
    ("cpu", "scale", "output_scale", "zero_point"),
    [("host", 0.05, 2**-8, -128), ("cortex-m4", 0.3, 2**-8, -128), ("cortex-m4", 0.001, 3e-5, 7), ("host", 9, 0.4, 0)],
)
def test_the_softmax_that_computes_in_float(cpu, scale, output_scale, zero_point):
    """Equal codes give ties."""
    rows = np.random.default_rng(0).integers(-128, 128, (1, 500, 4), np.int8)
    rows[0, :256] = np.arange(256).astype(np.int8)[:, None] >> [0, 0, 1, 1]
    x, y = tensor("int8", (500, 4), scale, 11), tensor("int8", (500, 4), output_scale, zero_point)
    program = program_for(build(layer("SOFTMAX", [x], y, beta=1.0)), f"onert-micro@{cpu}")
    assert serial_steps(program, 1)
    assert assert_engines_agree(program, [rows])


def test_scales_for_256_channels_are_not_taken_for_those_of_256_codes():
    scales, x = np.float32(np.arange(1, 257)), np.full((1, 256, 2), 3, np.int8)
    model = build(layer("DEQUANTIZE", [tensor("int8", (256, 2), scales, axis=0)], tensor("float32", (256, 2))))
    assert_same_bits(micro_rt.run(model, [x], "litert-ref", "jit")[0], x * scales[:, None])


def test_an_lstm_that_forgets_its_state_is_generated_for_a_batch():
    program = program_for(lstm("int8"), "cmsis-nn@cortex-m4")
    assert not program.keeps_state
    assert serial_steps(program, 40)
    assert assert_engines_agree(program, [FRAMES.ravel()[:40].reshape(-1, 1, 1, 1)], threads=2)


@pytest.mark.parametrize(("last", "hazards"), [(27, []), (28, ["tflm-svdf-wrap"])])
def test_a_hazard_sees_each_vector_of_a_sequence(last, hazards):
    """The state holds features up to 127 - 100."""
    program = program_for(int8_svdf(memory_zero_point=100), "tflm")
    assert serial_steps(program, 4)
    result = assert_engines_agree(program, [np.int8([-128, 5, 27, last]).reshape(4, 1, 1)])
    assert [finding.hazard.id for finding in result.findings] == hazards


def test_a_vector_without_a_result_leaves_the_state_of_later_layers():
    """A hazard ahead of ASSIGN_VARIABLE stops about half of the vectors, and the machine goes on with the next."""
    program, words = program_for(STREAMING, "tflm"), dict.fromkeys(("id", "name", "condition", "effect", "advice"), "")
    hazard = Hazard(**words, applies=bool, harm=Harm.UNDEFINED, trigger=lambda _, x: (x[1][..., 0] % 2).any())
    first = next(step for step in program.steps if step.node.name == "CONCATENATION")
    steps = tuple(replace(x, findings=(Finding(x.node, hazard),)) if x is first else x for x in program.steps)
    program = replace(program, subgraphs=(steps, *program.subgraphs[1:]))
    assert any(step.has_trigger for step in serial_steps(program, 1))

    def outcomes(engine):
        machine = Machine(program, scheduling.schedule(program, 1, STREAMING.main.outputs, engine, 1).tasks)
        for frame in FRAMES[:12]:
            try:
                yield machine.invoke([frame[None]])[0].tobytes()
            except micro_rt.UndefinedResultError:
                yield None
            yield {key: value.tobytes() for key, value in machine.variables.items()}

    expected = list(outcomes("reference"))
    assert 2 < expected.count(None) < 10
    assert list(outcomes("jit")) == expected
    assert assert_engines_agree(program, [FRAMES]) is None


def test_an_interpreter_hands_its_state_to_serial_code_and_forgets_it_on_reset(monkeypatch):
    """The third run is the first that pays."""
    monkeypatch.setattr(scheduling._Plan, "compiling_cost", lambda plan: 0)
    interpreter, (expected,) = micro_rt.Interpreter("tflm"), micro_rt.run(STREAMING, [FRAMES[:8]], "tflm", "reference")
    interpreter.import_model(STREAMING)
    for _ in range(2):
        outputs = []
        for turn, frame in enumerate(FRAMES[:8]):
            monkeypatch.setattr(scheduling, "_STEP_PLANNING_COST", 10**15 if turn < 2 else 0)
            interpreter.input_data(0)[...] = frame
            assert interpreter.run() == micro_rt.Status.OK
            outputs.append(interpreter.output_data(0))
        assert interpreter._machine.workspaces
        assert_same_bits(np.stack(outputs), expected)
        interpreter.reset()


def test_the_search_for_causes_skips_ahead_in_a_sequence():
    program, rows = program_for(STREAMING, "tflm"), np.array([1, 40, 42, 79])
    expected = execute(program, [FRAMES], keep=computed_tensors(program), engine="reference").tensors
    got = Runner().run(program, [FRAMES], rows, ())
    assert_same_bits([got[index] for index in expected], [array[rows] for array in expected.values()])


def test_an_interpreter_whose_model_is_one_stream_gives_outputs_of_their_own():
    model, interpreter = (
        micro_rt.load(GOLDEN / "models" / "digits_int8.tflite"),
        micro_rt.Interpreter("tflm", engine="jit"),
    )
    images, outputs = np.random.default_rng(0).integers(-128, 128, (3, *model.inputs[0].shape), np.int8), []
    assert len(serial_steps(program_for(model, "tflm"), 1)) == len(model.main.operators)
    interpreter.import_model(model)
    for image in images:
        interpreter.input_data(0)[...] = image
        assert interpreter.run() == micro_rt.Status.OK
        outputs.append(interpreter.output_data(0))
    assert_same_bits(np.stack(outputs), micro_rt.run(model, [images], "tflm", "reference")[0])
