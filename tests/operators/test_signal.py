"""The signal library, where random models and the recordings do not reach."""

import math
from dataclasses import replace

import numpy as np
import pytest
from flatbuffers import flexbuffers

import micro_rt
from micro_kernels.operators.filter_bank import nearest_root
from micro_rt.model.builder import build, layer, tensor
from micro_rt.runtime.api import program_for
from micro_rt.runtime.observation import observe
from micro_rt.workbench.explanation import explain, signal
from tests.support.bits import assert_same_bits
from tests.support.recordings import RECORDINGS

pytestmark = pytest.mark.filterwarnings("ignore::micro_rt.HazardWarning")


def assert_as_the_wheel(step, inputs, wheels):
    model = build(step)
    assert_same_bits(micro_rt.run(model, inputs), wheels.run("tflm", model.source, inputs))


def test_roots_at_the_ends_of_their_intervals():
    roots = [1, 2, 255, 65534, 65535, 65536, 2**26 + 1, 2**31 + 12345, 2**32 - 2, 2**32 - 1]
    values = [root * root + offset for root in roots for offset in (-1, 0, root, root + 1, 2 * root)]
    nearest = [min((math.isqrt(4 * x) + 1) // 2, 2**32 - 1 if x >> 32 else 2**16 - 1) for x in values]
    assert nearest_root(np.array(values, np.uint64)).tolist() == nearest


def test_every_segment_of_the_logarithm(wheels):
    x = np.arange(2**16, 2**17, 61, dtype=np.uint32)[None]
    options = {"input_correction_bits": 0, "output_scale": 2**16}  # The result is then the logarithm's lowest 16 bits.
    step = layer("SignalFilterBankLog", [tensor("uint32", x.shape[1:])], tensor("int16", x.shape[1:]), **options)
    assert_as_the_wheel(step, [x], wheels)


def test_every_order_of_samples_around_the_lowest(wheels):
    levels = np.array([-32768, -9000, -300, -2, 0, 5, 20000], np.int16)
    frames = levels[np.indices((len(levels),) * 4).reshape(4, -1).T]
    step = layer("SignalFftAutoScale", [tensor("int16", (4,))], [tensor("int16", (4,)), tensor("int32", ())])
    assert_as_the_wheel(step, [frames], wheels)


@pytest.mark.parametrize(
    "options",
    [{"a": 2, "z": 9}, [3], {"delay_length": True}, {"delay_length": 2**32 + 1}],
    ids=["other names", "a vector", "a flag", "64 bits"],
)
def test_options_go_by_position_and_are_cut_to_int32(options, wheels):
    step = layer("SignalDelay", [tensor("int16", (4,))], tensor("int16", (4,)))
    inputs = [np.arange(1, 9, dtype=np.int16).reshape(2, 4)]
    assert_as_the_wheel(replace(step, custom_options=bytes(flexbuffers.Dumps(options))), inputs, wheels)


def test_a_huge_state_is_declined_before_it_is_allocated():
    model = build(layer("SignalDelay", [tensor("int16", (4,))], tensor("int16", (4,)), delay_length=2**31 - 1))
    with pytest.raises(micro_rt.NotModelledError, match="MICRO_RT_MAX_ELEMENTS"):
        micro_rt.run(model, [np.zeros((1, 4), np.int16)])


@pytest.mark.parametrize(
    ("target", "error", "reason"),
    [
        ("tflm", micro_rt.StatusError, "longer than fft_length"),
        ("cmsis-nn", micro_rt.UndefinedResultError, "overruns"),
        ("tflm-2023.02", micro_rt.StatusError, "from 2023-06-21 on"),
        ("litert-ref", micro_rt.StatusError, "signal library"),
    ],
)
def test_each_runtime_has_the_fft_of_its_date(target, error, reason):
    case = RECORDINGS["signal/signal_bad_010"]
    with pytest.raises(error, match=reason):
        micro_rt.run(case.model(), case.arrays("input"), target)


def test_explain_ends_in_the_recorded_value():
    retraced = set()
    for case in RECORDINGS.values():
        if case.folder.name != "signal" or case.verdicts["tflm"] != "exact":
            continue
        program, inputs = program_for(case.model()), case.arrays("input")
        last, vector = program.steps[-1], min(2, len(inputs[0]) - 1)
        if last.call.kernel in signal.RETRACERS and last.node.outputs == program.model.outputs:
            seen = observe(program, last.node.operator.index, inputs, vector)
            recorded = [value for output in case.arrays("tflm") for value in output[vector].ravel()]
            for flat in (0, len(recorded) // 3, len(recorded) - 1):
                assert str(explain(seen, flat).stages[-1].value) == str(recorded[flat]), case
            retraced.add(last.call.kernel)
    assert retraced == set(signal.RETRACERS)
