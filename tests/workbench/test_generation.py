"""The generated cases catch the bugs of optimised kernels, stay within defined C, and say what they covered."""

import math
from dataclasses import replace
from functools import partial
from itertools import product

import numpy as np
import pytest

from micro_kernels.primitives.requantize import Multiplier
from micro_rt import HazardWarning, compare_kernel
from micro_rt.model.builder import build, constant, layer, tensor
from micro_rt.operators.description import LayerDescription
from micro_rt.runtime.batch import execute
from micro_rt.runtime.user_kernels.layer import layer_of
from micro_rt.targets.names import parse_target
from micro_rt.workbench.generation import GENERATORS, GeneratedLayers
from tests.support.bits import assert_same_bits
from tests.support.commands import cli
from tests.workbench import planted

REQUANTIZING = "ties-upward 16-bit-code leftover-not-clamped"
WEIGHTED = f"{REQUANTIZING} left-shift-ignored long-shift-truncates 24-bit-sum symmetric-weights 8-bit-offset"
SLIDING = "third-batch square-dilation 8-bit-padding"


def only(operator, keep, type_name="int8"):
    layers = GeneratedLayers(operator, type_name, parse_target("tflm"), None, 0)
    layers.corners = list(filter(keep, layers.corners))
    return zip(layers.corners, layers, strict=False)


@pytest.mark.parametrize(
    ("operator", "function", "count", "bugs"),
    [
        ("CONV_2D", planted.convolution, 60, f"{WEIGHTED} {SLIDING} groups-ignored"),
        ("AVERAGE_POOL_2D", planted.average_pool, 40, "third-batch short-reciprocal"),
        ("ADD", planted.add, 40, f"{REQUANTIZING} input-ties-upward broadcast-by-repeating"),
    ],
)
def test_the_first_cases_already_catch_planted_bugs(operator, function, count, bugs):
    uncaught = set(bugs.split())

    def kernel(layer, *inputs):
        right = function(layer, *inputs, None)
        uncaught.difference_update([bug for bug in uncaught if np.any(function(layer, *inputs, bug) != right)])
        return right

    assert compare_kernel(kernel, operator, count=count).match
    assert uncaught == set()


def shown_by(layers, function, change=lambda layer: layer, bug=None):
    """Whether the kernel, which must be right, gives other codes with the bug or on the changed layer."""
    found = False
    for _, (_, program, vectors) in layers:
        layer, (expected,) = layer_of(program.steps[0]), execute(program, vectors).outputs
        assert_same_bits(function(layer, *(each[0] for each in vectors), None), expected[0])
        found |= np.any(function(change(layer), *(each[0] for each in vectors), bug) != expected[0])
    return found


@pytest.mark.parametrize(
    ("operator", "function", "places", "bug"),
    [
        (
            "ADD",
            planted.add,
            [("output_multipliers", 0), ("input_multipliers", 0), ("input_multipliers", 1)],
            "input-high-ties-away",
        ),
        ("SOFTMAX", planted.softmax, [("input_multipliers", 0)], "even-exponentials"),
    ],
)
def test_the_lowest_bit_of_each_multiplier_and_product_shows(operator, function, places, bug):
    def with_bit(field, position, bit, layer):
        multipliers = np.array(getattr(layer, field))
        multipliers[position] = multipliers[position] & ~1 | bit
        return replace(layer, **{field: multipliers})

    layers = list(only(operator, lambda corner: "error" in corner))
    for place, bit in product(places, (0, 1)):
        assert shown_by(layers, function, partial(with_bit, *place, bit)), (place, bit)
    assert shown_by(layers, function, bug=bug)


@pytest.mark.parametrize(
    ("operator", "type_name"),
    [("MUL", "int8"), ("QUANTIZE", "int8"), ("RELU", "int16"), ("SOFTMAX", "int16"), ("TANH", "int8")],
)
def test_a_multiplier_that_is_off_by_one_shows(operator, type_name):
    shown = set()
    for corner, (_, program, vectors) in only(operator, lambda corner: "error" in corner, type_name):
        (step,), error = program.steps, corner["error"]
        call = LayerDescription(step.call).with_each(
            Multiplier, lambda m, by=error: replace(m, mantissa=m.mantissa + by)
        )
        right, wrong = (execute(each, vectors).outputs[0] for each in (program, program.with_calls({step: call})))
        shown |= {error} if np.any(right != wrong) else set()
    assert shown == {1, -1}


def test_a_diff_min_that_is_one_too_high_shows_and_one_too_low_cannot():
    layers = list(only("SOFTMAX", lambda corner: corner.get("shape") == (17, 67) and corner["scale"] >= 1 / 8))
    assert shown_by(layers, planted.softmax, bug="diff-min-above")
    # The least multiplier of each shift gives the largest exponential beyond diff_min. It adds 0 to sum and output.
    for shift in range(1, 32):
        beyond = (31 << 26 >> shift) + 1
        assert beyond << shift <= 2**31
        assert math.exp(-beyond * 2.0 ** (shift - 1 - 26)) < 0.25 * 2**-19


def test_a_large_pool_overflows_16_bits():
    ((_, (_, program, (x,))),) = only("AVERAGE_POOL_2D", lambda corner: corner.get("window") == (20, 20))
    right, wrong = (planted.average_pool(layer_of(program.steps[0]), x[2], bug) for bug in (None, "16-bit-sum"))
    assert np.any(right != wrong)


def test_biases_lie_inside_a_narrow_clamp():
    for _, (case, program, _) in only(
        "FULLY_CONNECTED", lambda corner: "RELU" in corner.get("activation", "") and corner["bias"]
    ):
        layer = layer_of(program.steps[0])
        codes = planted.scaled(case.values(2).astype(np.int64), layer.output_multipliers, layer.output_shifts)
        assert np.abs(np.clip(codes + layer.output_offset, *layer.clamp) - codes - layer.output_offset).max() <= 1


def test_a_right_kernel_is_told_when_the_bug_is_the_target_s():
    target = "cmsis-nn@cortex-m55"
    layers = GeneratedLayers("CONV_2D", "int8", parse_target(target), None, 0)
    layers.corners = [each for each in layers.corners if each.get("height") == 1 and "window" in each]
    _, program, vectors = next(each for each in layers if each.program.steps[0].findings)
    with pytest.warns(HazardWarning):
        report = compare_kernel(partial(planted.convolution, bug=None), 0, program.model, vectors, target=target)
    assert "helium-1xn-conv-drops-last-tap" in report.counterexample.note
    assert "--target tflm@cortex-m55" in report.counterexample.note


def test_a_kernel_that_assumes_equal_ranks_is_told_so():
    def add(layer, a, b):
        right = planted.add(layer, a, b, None)
        return right if a.ndim == b.ndim else ~right

    x, row = tensor("int8", (2, 3), 1.0), constant("int8", [1, 2, 3], 1.0)
    model, inputs = build(layer("ADD", [x, row], tensor("int8", (2, 3), 2.0))), [np.ones((1, 2, 3), np.int8)]
    assert "lower rank" in compare_kernel(add, "ADD", model, inputs).counterexample.note


def test_every_shift_occurs_and_no_sum_can_overflow():
    shifts, largest = set(), 0
    for _, (case, program, _) in only("FULLY_CONNECTED", lambda corner: {"shifts", "weights"} & corner.keys()):
        layer = layer_of(program.steps[0])
        bias = case.values(2).astype(np.int64) if case.inputs[2] else 0
        reach = 255 * np.abs(case.values(1).astype(np.int64)).sum(axis=1) + np.abs(bias)
        assert np.all(reach << np.maximum(layer.output_shifts, 0) < 2**31)
        shifts |= set(layer.output_shifts.tolist()) if layer.inputs[1].scales.size == 1 else set()
        largest = max(largest, reach.max())
    assert shifts >= set(range(-31, 31))
    assert largest > 0.99 * 2**31


@pytest.mark.parametrize("operator", GENERATORS)
def test_sizes_lie_on_and_beside_the_powers_of_two(operator):
    corners = GeneratedLayers(operator, "int8", parse_target("tflm"), None, 0).corners
    sizes = {corner.get("depth", corner.get("length")) for corner in corners}
    assert sizes >= {size + beside for size in (4, 8, 16, 64, 256, 512, 1024, 65_536) for beside in (-1, 0, 1)}


@pytest.mark.parametrize(
    "wrong",
    [
        lambda x: np.where(x < 0, 0, x),
        lambda x: np.nan_to_num(np.clip(x, 0, 6)),
        lambda x: np.where(np.abs(x) < 2**-126, 0, np.clip(x, 0, 6)),
        lambda x: np.where(x > 5.9999, 6, np.clip(x, 0, 6)),
    ],
    ids=["no upper clamp", "NaN", "subnormals flushed", "early clamp"],
)
def test_floats_of_every_kind(wrong):
    assert not compare_kernel(lambda _, x: wrong(x), "RELU6", dtype="float32", count=12)


def test_quantize_gets_ties_and_nothing_that_its_cast_leaves_undefined():
    for _, (case, _, (x,)) in only("QUANTIZE", lambda corner: corner.get("scale") == 1 and not corner["from_codes"]):
        quotients = x / case.outputs[0].scale
        assert np.any(quotients % 1 == 0.5)
        assert 2**29 < np.abs(quotients).max() < 2**31


def test_a_match_covers_only_what_the_kernel_did_not_decline(tmp_path):
    source = "def kernel(layer, x, shape):\n    return x.reshape(shape) if x.size <= 3 else NotImplemented\n"
    (tmp_path / "k.py").write_text(source, encoding="utf-8")
    arguments = "kernel", tmp_path / "k.py", "RESHAPE", "--count", 12
    assert "Covered: elements 1 to 3;" in cli(*arguments).out
    assert cli(*arguments, "--json").json["covered"]["elements"] == [1, 3]
