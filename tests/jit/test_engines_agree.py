"""Generated code against the NumPy kernels, which the recordings pin to the real runtimes."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import micro_rt
from micro_kernels.primitives.clamp import Clamp
from micro_kernels.primitives.requantize import (
    DOUBLE_ROUNDING,
    FLOAT64_ROUNDING,
    SINGLE_ROUNDING,
    WIDE_ROUNDING,
    Multiplier,
    OutputStage,
)
from micro_rt.model.builder import build, constant, layer, tensor
from micro_rt.runtime.api import program_for
from micro_rt.runtime.batch import computed_tensors
from micro_rt.targets.names import target_names
from tests.differential.comparison import RECIPES
from tests.support.engines import assert_engines_agree, generated_steps
from tests.support.int32_values import VALUES
from tests.support.paths import GOLDEN
from tests.support.random_models import SPECIAL_FLOATS, cases

LAYERS = [
    *("CONV_2D", "DEPTHWISE_CONV_2D", "FULLY_CONNECTED", "ADD", "SUB", "MUL"),
    *("AVERAGE_POOL_2D", "MAX_POOL_2D", "L2_POOL_2D", "QUANTIZE", "DEQUANTIZE"),
]
TARGETS = [name for name in target_names() if name.count("+") <= 1]


def codes(shape, dtype, seed=0):
    limits = np.iinfo(dtype)
    return np.random.default_rng(seed).integers(limits.min, limits.max, shape, dtype, endpoint=True)


def assert_generated_and_equal(program, inputs):
    assert generated_steps(program) == list(program.steps)
    return assert_engines_agree(program, inputs).outputs[0]


@pytest.mark.parametrize("name", [*LAYERS, "chain"])
def test_random_models(name):
    """The targets take turns, so that each meets every recipe."""
    turns, generated = [], []

    @settings(max_examples=20)
    @given(cases(RECIPES[name]), st.booleans())
    def agree(case, keeps_all):
        for _ in range(-(-len(TARGETS) // 20)):
            turns.append(TARGETS[len(turns) % len(TARGETS)])
            program = program_for(case.model, turns[-1])
            if assert_engines_agree(program, case.inputs, computed_tensors(program) if keeps_all else ()):
                generated.extend(generated_steps(program))

    agree()
    assert set(turns) == set(TARGETS)
    assert generated


@pytest.mark.parametrize("name", ["digits_int8", "digits_float32", "streaming_int8"])
@pytest.mark.parametrize("count", [16, 21])
def test_every_tensor_of_the_example_models(name, count):
    model = micro_rt.load(GOLDEN / "models" / f"{name}.tflite")
    program, (x,) = program_for(model), model.inputs
    assert generated_steps(program)
    assert assert_engines_agree(program, [codes((count, *x.shape), np.int8).astype(x.dtype)], computed_tensors(program))


@pytest.mark.parametrize("rounding", [DOUBLE_ROUNDING, SINGLE_ROUNDING, WIDE_ROUNDING, FLOAT64_ROUNDING], ids=repr)
@pytest.mark.parametrize(("offset", "low"), [(0, -(2**15)), (0, 0), (5, -100)])
def test_roundings_at_ties_and_at_the_ends_of_int32(rounding, offset, low):
    """The biases are the accumulators. Mantissas that are short in binary make ties, and exponents above 0 wrap."""
    biases = np.concatenate([VALUES[::7], np.arange(-40, 40)])
    x, y = tensor("int16", (1, 1), 1.0), tensor("int16", (1, len(biases)), 1.0)
    weights = constant("int8", np.ones((len(biases), 1)), 1.0)
    program = program_for(build(layer("FULLY_CONNECTED", [x, weights, constant("int32", biases, 1.0)], y)), "tflm")
    (step,), rng = program.steps, np.random.default_rng(0)
    for lowest, highest in [(-3, -1), (-31, -1), (-31, min(rounding.largest_exponent, 31))]:
        mantissas = rng.choice([0, 2**30, 3 * 2**29, 2**31 - 1, 1234567891], len(biases))
        multiplier = Multiplier.of(mantissas, rng.integers(lowest, highest, len(biases), endpoint=True), rounding)
        params = replace(step.call.params, output_stage=OutputStage(multiplier, offset, Clamp(low, 2**15 - 1)))
        changed = program.with_calls({step: replace(step.call, params=params)})
        assert_generated_and_equal(changed, [np.arange(-8, 9, dtype=np.int16).reshape(-1, 1, 1)])


@pytest.mark.parametrize(("bias_type", "depth"), [("int64", 511), ("int64", 512), ("int64", 1501), ("int32", 1501)])
def test_sums_of_int16_codes_beyond_int32(bias_type, depth):
    weights = constant("int8", [[-128] * depth, [127] * depth, codes(depth, np.int8)], 1.0)
    x, y = tensor("int16", (1, depth), 1.0), tensor("int16", (1, 3), 2.0**18)
    model = build(layer("FULLY_CONNECTED", [x, weights, constant(bias_type, [7, -(2**31), 2**31 - 1], 1.0)], y))
    inputs = codes((3, 1, depth), np.int16)
    inputs[0], inputs[1] = -(2**15), 2**15 - 1
    outputs = assert_generated_and_equal(program_for(model, "tflm"), [inputs])
    assert (outputs[0, 0, 0] == 16 * depth) == (bias_type == "int64")


@pytest.mark.parametrize(("channels", "width"), [(1, 2), (1, 10), (3, 8), (3, 7)])
@pytest.mark.parametrize("padding", ["SAME", "VALID"])
def test_thin_first_layers(channels, width, padding):
    """These are read two columns at a time where the width allows."""
    for taps in range(1, min(width + 1, 7)):
        columns = -(-(width if padding == "SAME" else width - taps + 1) // 2)
        x, y = tensor("int8", (1, 3, width, channels), 1.0, 3), tensor("int8", (1, 3, columns, 5), 200.0)
        weights = constant("int8", codes((5, 1, taps, channels), np.int8), 1.0)
        bias = constant("int32", np.arange(5), 1.0)
        model = build(layer("CONV_2D", [x, weights, bias], y, padding=padding, stride_h=1, stride_w=2))
        assert_generated_and_equal(program_for(model), [codes((4, *x.shape), np.int8)])


def test_padding_is_skipped_and_not_multiplied_by_zero():
    x, y = tensor("float32", (1, 1, 1, 1)), tensor("float32", (1, 1, 1, 1))
    weights = constant("float32", np.reshape([np.inf, 2, np.nan], (1, 1, 3, 1)))
    model = build(layer("CONV_2D", [x, weights, constant("float32", [0])], y, padding="SAME", stride_h=1, stride_w=1))
    assert assert_generated_and_equal(program_for(model), [np.full((1, *x.shape), 3, np.float32)]).item() == 6


@pytest.mark.parametrize("target", ["tflm", "tflm@cortex-m4"])
@pytest.mark.parametrize("zero_point", [-128, 0, 127])
def test_quantizing_ties_and_what_does_not_fit(target, zero_point):
    ties = np.arange(-4, 5, dtype=np.float32) / 2
    reals = np.float32([*SPECIAL_FLOATS, *ties, *np.nextafter(ties, 0), 2**31, -(2**31), 2**31 - 128, 128 - 2**31])
    model = build(layer("QUANTIZE", [tensor("float32", reals.shape)], tensor("int8", reals.shape, 1.0, zero_point)))
    assert_generated_and_equal(program_for(model, target), [reals[None]])
