"""``explain``: its stages against arithmetic by hand, and its results against the real runtimes' recordings."""

import numpy as np
import pytest

from micro_kernels.operators import pooling
from micro_rt.model.builder import build, constant, layer, tensor
from micro_rt.runtime.api import program_for
from micro_rt.runtime.observation import Observation, observe
from micro_rt.workbench.explanation import explain, explanation_lines
from tests.support.bits import assert_same_bits
from tests.support.commands import cli, saved
from tests.support.paths import MODELS
from tests.support.recordings import RECORDINGS
from tests.support.stateful_models import countdown, running_total

ONE_WEIGHT = (MODELS / "one_weight.tflite", "--input", MODELS / "one_weight_input.npy")
RETRACED = {
    *("CONV_2D", "DEPTHWISE_CONV_2D", "FULLY_CONNECTED", "TRANSPOSE_CONV", "BATCH_MATMUL", "ADD", "SUB", "MUL"),
    *("AVERAGE_POOL_2D", "MAX_POOL_2D", "L2_POOL_2D", "MEAN", "SOFTMAX", "QUANTIZE", "DEQUANTIZE"),
}


def explained(step, *inputs, element=0, target="tflm"):
    model = build(step)
    arrays = [np.array(each, x.dtype).reshape(1, *x.shape) for x, each in zip(model.inputs, inputs, strict=True)]
    return explain(observe(program_for(model, target), 0, arrays), element)


def values(sheet):
    return {stage.name: stage.value for stage in sheet.stages}


def stage_named(sheet, name):
    return next(stage for stage in sheet.stages if stage.name == name)


@pytest.mark.parametrize(
    ("target", "index", "roundings"),
    [
        ("tflm", 0, [("high multiply", 1, -0.5, True), ("right shift", 1, -0.5, True)]),
        ("tflm", 4, [("high multiply", -1, 0, False), ("right shift", -1, 0.5, True)]),
        ("tflm+single-rounding", 0, [("multiply", 0, 0.25, False)]),
        ("tflm+single-rounding", 4, [("multiply", 0, -0.5, True)]),
        ("litert-ref", 4, [("multiply", -1, 0.5, True)]),
    ],
)
def test_each_rounding_of_a_quarter(target, index, roundings):
    """The inputs at these indexes are 1 and -2."""
    steps = cli("explain", *ONE_WEIGHT, "--index", index, "--target", target, "--json").json["steps"]
    rounded = [each for each in steps if each["dropped"] is not None]
    assert [(each["name"], each["value"], each["dropped"], each["tie"]) for each in rounded] == roundings


def test_a_padded_corner_of_a_convolution():
    weights = constant("int8", np.arange(18).reshape(2, 3, 3, 1), [1.0, 0.375])
    x, y = tensor("int8", (1, 2, 2, 1), 1.0, -1), tensor("int8", (1, 2, 2, 2), 2.0, 110)
    step = layer("CONV_2D", [x, weights, constant("int32", [0, -9])], y, padding="SAME", stride_h=1, stride_w=1)
    sheet = explained(step, [0, 1, 2, 3], element=(0, 1, 0, 1))
    assert sheet.terms == [
        ((0, 0, 0, 0), 0, (1, 0, 1, 0), 10, 10, 10),
        ((0, 0, 1, 0), 1, (1, 0, 2, 0), 11, 22, 32),
        ((0, 1, 0, 0), 2, (1, 1, 1, 0), 13, 39, 71),
        ((0, 1, 1, 0), 3, (1, 1, 2, 0), 14, 56, 127),
    ]
    assert values(sheet) == {
        **{"sum": 127, "bias": -9, "accumulator": 118, "multiplier": 3 << 29, "shift": -2},
        **{"high multiply": 89, "right shift": 22, "zero point": 132, "clamp": 127},
    }
    assert stage_named(sheet, "clamp").how.endswith("out of range")


def test_an_accumulator_that_wraps_is_marked():
    x, y = tensor("int8", (1, 1), 1.0), tensor("int8", (1, 1), 2.0**25)
    sheet = explained(layer("FULLY_CONNECTED", [x, constant("int8", [[1]], 1.0), constant("int32", [2**31 - 1])], y), 1)
    assert (values(sheet)["accumulator"], sheet.value) == (-(2**31), -64)
    assert "OVERFLOW from 2147483648" in "\n".join(explanation_lines(sheet))


def test_add_rescales_both_inputs_and_follows_a_broadcast():
    a, b, y = tensor("int8", (2, 1), 0.5, 1), tensor("int8", (3,), 0.125), tensor("int8", (2, 3), 1.0)
    sheet = explained(layer("ADD", [a, b], y), [0, 6], [1, 2, 8], element=(1, 2))
    steps = values(sheet)
    assert (steps["a"], steps["a widened"], steps["a high multiply"]) == (6, 5 << 20, 5 << 19)
    assert (steps["b"], steps["b widened"], steps["b right shift"]) == (8, 8 << 20, 1 << 20)
    assert (steps["accumulator"], steps["right shift"], stage_named(sheet, "right shift").is_tie) == (7 << 19, 4, True)


@pytest.mark.parametrize(
    ("target", "fused", "total"), [("tflm", "not fused", 0), ("tflm@cortex-m4", "fused", 2.0**-24)]
)
def test_a_float_sum_says_whether_it_is_fused(target, fused, total):
    """The square of 1 + 2**-12 loses its last term, 2**-24, if it is rounded on its own."""
    near_one, x, y = 1 + 2.0**-12, tensor("float32", (1, 2)), tensor("float32", (1, 1))
    step = layer("FULLY_CONNECTED", [x, constant("float32", [[-1, near_one]])], y)
    stage = stage_named(explained(step, [1 + 2.0**-11, near_one], target=target), "sum")
    assert (stage.value, stage.dropped) == (total, 2.0**-24 - total)
    assert f", {fused}:" in stage.how


@pytest.mark.parametrize(("addend", "is_tie"), [(2.0**-24, True), (2.0**-25, False), (-(2.0**-25), True)])
def test_a_float_tie_is_half_the_step_to_the_neighbour(addend, is_tie):
    a, b, y = (tensor("float32", (1,)) for _ in range(3))
    stage = stage_named(explained(layer("ADD", [a, b], y), 1, addend), "result")
    assert (stage.value, stage.dropped, stage.is_tie) == (1, addend, is_tie)


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf, 1e30, -0.0])
def test_floats_that_are_no_ordinary_numbers(value):
    x, y, image = tensor("float32", (1, 1)), tensor("float32", (1, 1)), tensor("float32", (1, 1, 1, 1))
    window = {"padding": "VALID", "stride_h": 1, "stride_w": 1, "filter_height": 1, "filter_width": 1}
    for step in (
        layer("FULLY_CONNECTED", [x, constant("float32", [[1e30]]), constant("float32", [1])], y),
        layer("MUL", [x, x], y),
        layer("QUANTIZE", [x], tensor("int8", (1, 1), 0.5, 3)),
        layer("SOFTMAX", [x], y, beta=1.0),
        *(layer(f"{kind}_POOL_2D", [image], tensor("float32", image.shape), **window) for kind in ("AVERAGE", "MAX")),
    ):
        sheet = explained(step, value)
        assert list(explanation_lines(sheet))[-1].split()[:2] == ["output", str(sheet.value)]


def test_the_stages_of_a_softmax_of_four_equal_codes():
    step = layer("SOFTMAX", [tensor("int8", (2, 4), 0.5)], tensor("int8", (2, 4), 1 / 256, -128), beta=1.0)
    row = [9, 0, 0, 0, 7, 7, 7, 7]
    fixed, real = (values(explained(step, row, element=5, target=each)) for each in ("tflm", "onert-micro"))
    assert (fixed["maximum"], fixed["exponential"], fixed["total"], fixed["output"]) == (7, 2**31 - 1, 4 << 19, -64)
    assert (real["dequantized"], real["total"], real["probability"], real["round"]) == (3.5, 4, 0.25, 64)


@pytest.mark.parametrize(("target", "lacking"), [("tflm", set()), ("onert-micro@cortex-m4", {"BATCH_MATMUL"})])
def test_the_last_stage_is_what_the_real_runtime_gave(target, lacking):
    retraced, kinds = set(), set()
    for recorded in RECORDINGS.values():
        if recorded.name.rsplit("_", 2)[0].upper() not in RETRACED or not (expected := recorded.arrays(target)):
            continue
        program = program_for(recorded.model(), target)
        node = program.steps[-1].node
        kind = (node.name, node.input().type, node.output.type)
        if program.failures or kind in kinds or node.name not in RETRACED:
            continue
        kinds.add(kind)
        seen = observe(program, node.operator.index, recorded.arrays("input"))
        for flat in (0, node.output.size // 2, node.output.size - 1):
            last = np.array(explain(seen, flat).stages[-1].value, node.output.dtype)
            assert_same_bits([last], [np.array(expected[0].flat[flat])])
        retraced.add(node.name)
    assert retraced >= RETRACED - lacking


def test_stages_that_miss_the_kernels_result_are_never_shown():
    x, y = tensor("int8", (1, 1, 2, 1), 1.0), tensor("int8", (1, 1, 1, 1), 1.0)
    window = {"padding": "VALID", "stride_h": 1, "stride_w": 1, "filter_height": 1, "filter_width": 2}
    sheet = explained(layer("AVERAGE_POOL_2D", [x], y, **window), [-1, -2])
    assert sheet.call.kernel is pooling.average_pool
    assert (sheet.value, stage_named(sheet, "average").is_tie) == (-2, True)
    with pytest.raises(RuntimeError, match="end in -2, but the kernel gives -1"):
        explain(Observation(sheet.call, sheet.inputs, [sheet.output + 1]), 0)


def test_a_model_with_state_runs_its_sequence(tmp_path):
    np.save(tmp_path / "x.npy", np.array([[1], [20], [300]], np.int32))
    arguments = (
        "explain",
        saved(running_total(), tmp_path),
        "--layer",
        3,
        "--input",
        tmp_path / "x.npy",
        "--vector",
        2,
    )
    assert [each["value"] for each in cli(*arguments, "--json").json["steps"]][:3] == [300, 121, 421]
    assert "after the 2 vectors before it" in cli(*arguments).out


def test_any_other_layer_shows_inputs_and_result(tmp_path):
    np.savez(tmp_path / "x.npz", **{"input/0": np.array([[3]], np.int32), "input/1": np.array([[10, 20]], np.int32)})
    arguments = ("explain", saved(countdown(width=2), tmp_path), "--input", tmp_path / "x.npz", "--index", 2)
    record = cli(*arguments, "--json").json
    assert (record["output"], record["index"], record["value"], record["steps"]) == (1, [1], 26, [])
    assert [each["values"] for each in record["inputs"]] == [[3], [10, 20]]
    assert all(piece in cli(*arguments).out for piece in ("KernelData", "int32[2]: 10 20", "output  26"))


def test_a_vector_of_a_bundle_and_all_terms(tmp_path):
    model = MODELS / "digits_int8.tflite"
    cli("golden", model, "-o", tmp_path, "--count", 3)
    arguments = ("explain", model, "--input", tmp_path / "vectors.npz", "--vector", 2, "--index", "[0, 7]", "--layer")
    with np.load(tmp_path / "vectors.npz") as vectors:
        assert cli(*arguments, 5, "--json").json["value"] == vectors["output/0"][2, 0, 7]
    assert "... and 120 more" in cli(*arguments, 4).out
    assert "[7,127]" in cli(*arguments, 4, "--all").out


def test_the_default_element_is_not_a_clamped_one():
    x, y = tensor("float32", (4,)), tensor("int8", (4,), 1.0)
    assert explained(layer("QUANTIZE", [x], y), [900, -900, 2.5, 0], element=None).index == (2,)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((), "choose a layer with --layer N, from 0 to 5"),
        (("--layer", 6), "no layer 6: its layers are 0 to 5"),
        (("--layer", 5, "--index", 10), "no element 10: the layer's elements are 0 to 9"),
        (("--layer", 5, "--index", "0,10"), "no element [0,10] in an output of the shape [1,10]"),
        (("--layer", 5, "--index", "0,0,0"), "no element [0,0,0]"),
        (("--layer", 5, "--index", "-1"), "--index takes a number"),
        (("--layer", 5, "--input", MODELS / "digit.png", "--pixel-range", "0,1", "--vector", 1), "no vector 1"),
    ],
)
def test_bad_choices_are_named(arguments, message):
    assert message in cli("explain", MODELS / "digits_int8.tflite", *arguments, expect=2).err
