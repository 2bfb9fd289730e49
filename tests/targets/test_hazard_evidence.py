"""Every hazard's example on every real runtime that has the hazard: live from a wheel, or as golden/hazards/ has it."""

import numpy as np
import pytest

import micro_rt
from micro_rt.model.writer import serialize
from micro_rt.targets.hazard import Harm
from micro_rt.targets.names import parse_target
from tests.support.bits import assert_same_bits
from tests.support.hazard_examples import HAZARDS_BY_TARGET, example
from tests.support.real_runtimes import LIVE_TARGETS, beyond_rounding, differ
from tests.support.recordings import RECORDINGS

DEBUG_ABORT = "debug build crash: SIGABRT"

# The right outputs for an example's two vectors, by arithmetic, where the wheels lack the kernel or share the fault.
RIGHT_OUTPUTS = {
    "onert-assert": [127, 127],  # 9 * 2**20, saturated
    "onert-gru-batch": [4.586e-4] * 2,  # h = z * h + (1 - z) * tanh(x + z * h), z = logistic(x + h), over x = 9, 8
    "tflm-div-shift": [0, 0],  # 1 / 100
    "tflm-add-n-zero-point": [-6, -6],  # (9 - 10) + (5 - 10)
    "tflm-join-scales": [5, 5] * 2,  # 9 at twice the scale, and 5
    "tflm-cumsum-start": [4, 4] * 2,  # 9 - 5, then plus 5 - 5
    "tflm-zeros-like": [3, 3],  # the zero point
    "onert-zeros-like": [3, 3],
    "tflm-svdf-activation": [0, 0],  # RELU of -5 and of -10
    "tflm-pool-scales": [4.5, 4.5],  # 9 at twice the scale
    "tflm-no-zero-point": [9, 9],  # at the scale 1
    "tflm-int64-indexes": [9, 5, 8, 4] * 2,  # the identity
    "tflm-mirror-pad-options": [5, 9, 5] * 2,  # reflected
    "tflm-auto-scale-peak": [-32768, 100] * 2,  # no room to scale
    "tflm-svdf-wrap": [27, 54],  # each feature saturates at 127 - 100
    "cmsis-softmax-shift": [-128] * 1024,  # 256 / 512 codes above the zero point
    "esp-softmax-shift": [-128] * 1024,
    "onert-pal-softmax-shift": [-128] * 1024,
    "onert-pal-softmax-output": [-34, -94] * 2,  # 128 * logistic(+-1) - 128
    "tflite-softmax-shift": [-128] * 1024,
    "cmsis-svdf-wrap": [127, 127],  # 2 * 100, saturated
    "cmsis-svdf-zero-point": [9, 18],  # the sum of the last two inputs
}

# These concern a check that is skipped, or memory that nothing uses. The outputs of their examples are right.
HARMLESS_TO_OUTPUTS = {
    "Q1",
    "Q20-reshape",
    "onert-floor-mod-zero",
    "onert-unpack-axis",
    "tflm-assert",
    "cmsis-transpose-conv-rows",
}


def from_a_wheel(target, model, inputs, wheels):
    """The outputs, if there are any, and the fault that the runtime shows by itself, if it does."""
    result = wheels.run(target, model.source, inputs)
    return [] if isinstance(result, Exception) else result, wheels.instability(target, result, model.source, inputs)


def from_the_recording(target, model, inputs, hazard):
    recorded = RECORDINGS.get(f"hazards/{hazard.id}")
    assert target in (recorded.verdicts if recorded else ()), f"no real {target} has run this example"
    assert serialize(recorded.model()) == serialize(model), "the example has changed since it was recorded"
    assert_same_bits(inputs, recorded.arrays("input"))
    assert recorded.verdicts[target] == ("quirk" if hazard.harm is Harm.REPEATABLE else "undefined")
    outputs, dirty = recorded.arrays(target), recorded.arrays(f"{target}/dirty")
    return outputs, "depends on memory" if dirty and differ(outputs, dirty) else recorded.faults.get(target)


def are_wrong(outputs, hazard, target, wheels):
    if hazard.id in RIGHT_OUTPUTS:
        return beyond_rounding(outputs[:1], [np.reshape(RIGHT_OUTPUTS[hazard.id], outputs[0].shape)])
    model, inputs = example(hazard, target)
    return bool(wheels.wrongness(target, outputs, model.source, inputs))


@pytest.mark.filterwarnings("ignore::micro_rt.HazardWarning")
@pytest.mark.parametrize(("hazard", "target"), [each for each in HAZARDS_BY_TARGET if not each.values[0].derived])
def test_the_real_runtime_shows_the_hazard(hazard, target, wheels):
    model, inputs = example(hazard, target)
    if target in LIVE_TARGETS:
        outputs, symptom = from_a_wheel(target, model, inputs, wheels)
    else:
        outputs, symptom = from_the_recording(target, model, inputs, hazard)
    assert outputs or symptom, "the runtime refuses the example"
    if hazard.harm is Harm.REPEATABLE:
        assert symptom in (None, DEBUG_ABORT), "the result does not repeat"
        assert symptom or "debug build aborts" not in hazard.effect
        assert_same_bits(micro_rt.run(model, inputs, target=target, engine="reference"), outputs)
    if symptom in (None, DEBUG_ABORT):
        assert are_wrong(outputs, hazard, target, wheels) != (hazard.id in HARMLESS_TO_OUTPUTS), outputs


def test_only_the_vector_code_of_the_esp32_s3_and_p4_goes_without_evidence():
    """No emulator runs it. These hazards are read from its source, so they predict no bits."""
    for hazard, target in (each.values for each in HAZARDS_BY_TARGET):
        if hazard.derived:
            assert parse_target(target).cpu.name in ("esp32-s3", "esp32-p4")
            assert hazard.harm is Harm.UNDEFINED


def test_every_recording_and_exception_belongs_to_a_hazard():
    recorded = {case.name for case in RECORDINGS.values() if case.folder.name == "hazards"}
    assert {*recorded, *RIGHT_OUTPUTS, *HARMLESS_TO_OUTPUTS} <= {each.values[0].id for each in HAZARDS_BY_TARGET}
