"""What generated code does not positively recognise is left to NumPy, within the same model."""

from dataclasses import dataclass, replace

import numpy as np
import pytest

from micro_kernels.operators.weighted import weighted
from micro_kernels.primitives.clamp import Clamp
from micro_kernels.primitives.requantize import DOUBLE_ROUNDING, high_multiply
from micro_kernels.primitives.window import Window
from micro_rt.jit.planner import plan
from micro_rt.model.builder import build, constant, layer, tensor
from micro_rt.operators.call import shared
from micro_rt.runtime.api import program_for
from micro_rt.targets.hazard import Hazard
from micro_rt.targets.verdict import Finding
from tests.support.engines import assert_engines_agree, generated_steps
from tests.support.hazard_examples import HAZARDS_BY_TARGET, example

RNG = np.random.default_rng(0)
IMAGES = [tensor("int8", (1, 4, 5, 2), 2.0**power, power) for power in (0, 8, 16, 24)]
WEIGHTS = constant("int8", RNG.integers(-128, 128, (2, 3, 3, 2)), 1.0)
INPUTS = [RNG.integers(-128, 128, (19, 1, 4, 5, 2), np.int8)]


def convolution(x, y, weights=WEIGHTS):
    return layer(
        "CONV_2D", [x, weights, constant("int32", [9, -9], x.scale)], y, padding="SAME", stride_h=1, stride_w=1
    )


PROGRAM = program_for(build(*map(convolution, IMAGES, IMAGES[1:])), "tflm")
STEP = PROGRAM.steps[1]
CALL, STAGE = STEP.call, STEP.call.params.output_stage


@dataclass(frozen=True)
class Wrapping(Clamp):
    def __call__(self, x):
        return x.astype(np.int8)


def with_params(**changes):
    return replace(CALL, params=replace(CALL.params, **changes))


def with_weights(data):
    weights = replace(CALL.operands[1].tensor, shape=data.shape, data=data)
    return replace(CALL, operands=(CALL.operands[0], shared(weights), CALL.operands[2]))


def with_multiplier(**changes):
    return with_params(output_stage=replace(STAGE, multiplier=replace(STAGE.multiplier, **changes)))


UNRECOGNISED = {
    "another kernel": replace(CALL, kernel=lambda *arguments: weighted(*arguments)),
    "a subclass": with_params(output_stage=replace(STAGE, clamp=Wrapping(-128, 127))),
    "another rounding": with_multiplier(rounding=replace(DOUBLE_ROUNDING, stages=(high_multiply,))),
    "a negative mantissa": with_multiplier(mantissa=-STAGE.multiplier.mantissa),
    "a field that is not read": with_params(columns_read=3),
    "an offset that is not the zero point": with_params(input_offset=0),
    "a clamp wider than the type": with_params(output_stage=replace(STAGE, clamp=Clamp(-999, 999))),
    "a window larger than the filter": with_params(window=Window((5, 5))),
    "a window that misses the image": with_params(window=Window((3, 3), stride=(9, 9))),
    "too few filters": with_weights(WEIGHTS.data[:1]),
    "too deep a filter": with_weights(np.tile(WEIGHTS.data, 3)),
    "too many multipliers": with_multiplier(mantissa=np.full(7, 2**30)),
}


@pytest.mark.parametrize("call", UNRECOGNISED.values(), ids=UNRECOGNISED)
def test_unrecognised_calls(call):
    program = PROGRAM.with_calls({STEP: call})
    assert generated_steps(program) == list(program.steps[::2])
    assert_engines_agree(program, INPUTS)


@pytest.mark.parametrize("call", [with_weights(~WEIGHTS.data), with_params(window=Window((3, 3), padding=(0, 2)))])
def test_changed_constants_are_taken_from_the_call(call):
    program = PROGRAM.with_calls({STEP: call})
    assert generated_steps(program) == list(program.steps)
    (changed,), (original,) = (assert_engines_agree(each, INPUTS).outputs for each in (program, PROGRAM))
    assert (changed != original).any()


def test_computed_weights():
    program = program_for(build(convolution(*IMAGES[:2], replace(WEIGHTS, data=None))), "tflm")
    assert not generated_steps(program)
    assert assert_engines_agree(program, [*INPUTS, RNG.integers(-128, 128, (19, *WEIGHTS.shape), np.int8)])


WITH_TRIGGERS = {each.values[0]: each for each in reversed(HAZARDS_BY_TARGET) if each.values[0].trigger}


@pytest.mark.parametrize(("hazard", "target"), WITH_TRIGGERS.values())
def test_the_example_of_each_hazard_with_a_trigger(hazard, target):
    model, inputs = example(hazard, target)
    for count in (1, 2):
        result = assert_engines_agree(program_for(model, target), [each[:count] for each in inputs])
        assert result is None or hazard in {finding.hazard for finding in result.findings}


def test_hazards_that_depend_on_values_see_them_and_come_in_the_order_of_the_layers():
    """Only the last vector, which has a thread of its own, meets the first layer's hazard."""

    def watched(step, trigger):
        words = dict.fromkeys(("id", "condition", "effect", "advice"), "")
        hazard = Hazard(**words, name="watched", applies=bool, trigger=lambda node, inputs: trigger(inputs[0]))
        return replace(step, findings=(Finding(step.node, hazard),))

    first, last = watched(PROGRAM.steps[0], lambda x: (x[-1] == INPUTS[0][-1]).all()), watched(PROGRAM.steps[2], np.any)
    program = replace(PROGRAM, subgraphs=((first, STEP, last),))
    assert generated_steps(program) == [first, STEP, last]
    assert assert_engines_agree(program, INPUTS, threads=2).findings == first.findings + last.findings


@pytest.mark.parametrize(("zero_point", "stages"), [(8, 1), (0, 3)])
def test_reshape_runs_nothing_unless_it_moves_the_zero_point(zero_point, stages):
    turned = tensor("int8", (1, 5, 4, 2), IMAGES[1].scale, zero_point)
    reshape = layer("RESHAPE", [IMAGES[1], constant("int32", turned.shape)], turned)
    model = build(convolution(*IMAGES[:2]), reshape, convolution(turned, replace(IMAGES[2], shape=turned.shape)))
    program = program_for(model, "tflm")
    planned = plan(program.steps, model.main.outputs)
    assert len(planned) == stages
    assert sum(len(stage.launches) for stage in planned[::2]) == 3 + stages
    assert assert_engines_agree(program, INPUTS)


def test_a_segment_refuses_an_array_of_another_size():
    (segment,) = plan(PROGRAM.steps, PROGRAM.model.main.outputs)
    with pytest.raises(ValueError, match="is not 32 vectors of int8"):
        segment.run(lambda tensor: INPUTS[0], 32, {})
