"""Aimed vectors, judged by kernels and arithmetic that owe nothing to the search."""

import itertools
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from micro_rt import load, run
from micro_rt.model.builder import build, constant, layer, tensor
from micro_rt.runtime.api import program_for
from micro_rt.runtime.batch import execute
from micro_rt.stimuli.aiming import aimed_vectors, measure
from micro_rt.stimuli.aiming.dot_product import DotProduct
from micro_rt.stimuli.faults import FAULTS, faults_of
from tests.support.bits import assert_same_bits
from tests.support.c_programs import build_program
from tests.support.commands import cli, contents, saved
from tests.support.paths import MODELS, ROOT
from tests.support.stateful_models import countdown
from tests.support.weighted_layers import Layer

EXAMPLES = ROOT / "kernels" / "examples"
RARE = ("single-rounding", "ties-upward", "last-tap-dropped")


def aim(model, target=None, count=None, **arguments):
    return aimed_vectors(program_for(model, target), count, engine="reference", **arguments)


def caught(strength):
    return {(each.node.operator.index, name) for each in strength.layers for name in each.caught}


def c_array(kind, name, values):
    return f"static const {kind} {name}[] = {{{', '.join(map(str, np.ravel(values)))}}};\n"


def distinct(vectors):
    return len({b"".join(array[row].tobytes() for array in vectors.inputs) for row in range(len(vectors))})


@pytest.mark.parametrize("count", [(), ("--count", 32)])
def test_the_selftest_fails_each_broken_convolution(count, tmp_path):
    random = np.random.default_rng(1)
    weights, scales = random.integers(-127, 128, (3, 3, 3, 2)), np.float32([1 / 20_000, 1 / 19_000, 1 / 23_000])
    weights[:, 0, 0, 0] = weights[:, -1, -1, -1] = 1
    conv = Layer(False, (1, 5, 4, 2), weights, np.array([900, -70, 12_000]), scales, -7, 3, 2, padding="SAME")
    cli("golden", saved(conv.model(), tmp_path), "-o", tmp_path / "b", "--target", "cmsis-nn@cortex-m4", *count)
    (height, top), (width, left), (low, high) = conv.extents(1), conv.extents(2), conv.clamp
    (tmp_path / "layer.h").write_text(
        f"""enum {{ HEIGHT = 5, WIDTH = 4, DEPTH = 2, UNITS = 3, FILTER_HEIGHT = 3, FILTER_WIDTH = 3, STRIDE = 2,
            DILATION = 1, OUTPUT_HEIGHT = {height}, OUTPUT_WIDTH = {width}, TOP = {top}, LEFT = {left},
            INPUT_ZERO = -7, OUTPUT_ZERO = 3, LOW = {low}, HIGH = {high} }};\n"""
        + c_array("int8_t", "weights", weights)
        + "".join(map(c_array, ["int32_t"] * 3, ("bias", "mantissas", "shifts"), (conv.bias, *conv.multipliers))),
        encoding="utf-8",
    )
    source = Path(__file__).with_name("conv_2d_int8.c").read_text(encoding="utf-8")
    selftest = build_program(tmp_path, source, f"-I{tmp_path / 'b'}", tmp_path / "b" / "golden_selftest.c")
    assert [selftest(str(fault))[0] for fault in range(5)] == [0, 1, 1, 1, 1]


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        ("", ""),
        ("product + ((int64_t)1 << 30), 31);", "product, 31); return floor_shift(high + (1 << (right - 1)), right);"),
        ("-((half - high) >> right)", "floor_shift(high + half, right)"),
        ("tap < params->depth", "tap < params->depth - 1"),
    ],
    ids=["right", *RARE],
)
def test_the_selftest_fails_each_broken_dense_layer(right, wrong, tmp_path):
    weights = np.random.default_rng(2).integers(-127, 128, (2, 1, 1, 24))
    weights[..., -1] = 1
    dense = Layer(True, (1, 1, 1, 24), weights, np.array([40, -9000]), np.float32([1 / 20_000]), 5, -9)
    cli("golden", saved(dense.model(), tmp_path), "-o", tmp_path / "b", "--count", 32)
    kernel = (EXAMPLES / "fully_connected_int8.c").read_text(encoding="utf-8")
    assert right in kernel
    mantissa, shift = dense.multipliers[:, 0]
    source = f"""{kernel.replace(right, wrong)}
        #include "golden.h"
        {c_array("int8_t", "w", weights)}{c_array("int32_t", "b", dense.bias)}
        int golden_invoke(const void *const inputs[], void *const outputs[]) {{
            const fully_connected_int8_params params = {{1, 24, 2, w, b, -5, -9, {mantissa}, -{shift}, -128, 127}};
            fully_connected_int8(&params, inputs[0], outputs[0]);
            return 0;
        }}
        int main(void) {{ return golden_selftest(); }}"""
    folders = f"-I{EXAMPLES}", f"-I{tmp_path / 'b'}"
    assert build_program(tmp_path, source, *folders, tmp_path / "b" / "golden_selftest.c")()[0] == (1 if right else 0)


@pytest.mark.parametrize("seed", range(6))
def test_what_any_input_of_two_codes_shows_is_caught(seed):
    dense = Layer.random(seed, is_dense=True, depths=(2,))
    dense = replace(dense, shape=(1, 1, 1, 2), weights=dense.weights[:2], bias=dense.bias[:2])
    every, inputs = np.indices((256, 256)).reshape(2, -1).T - 128, aim(dense.model())[0].inputs[0]
    right = dense.outputs(every)
    for fault in RARE:
        can_show = np.any(dense.outputs(every, fault) != right)
        assert np.any(dense.outputs(inputs, fault) != dense.outputs(inputs)) == can_show, fault


@pytest.mark.parametrize("weights", [[0, 0], [127], [126, -127], [6, -10, 15], [-3, 0, 90]])
def test_the_solver_finds_exactly_the_sums_that_exist(weights):
    weights, sums = np.array(weights), {0}
    for weight in weights:
        sums = set(np.add.outer(list(sums), weight * np.arange(-128, 128)).flat)
    product = DotProduct(weights, -128, 127)
    for goal in itertools.chain(range(min(sums) - 3, min(sums) + 60), range(-20, 20)):
        x = product.solve(goal, goal, np.full(len(weights), 99))
        assert (x is not None) == (goal in sums)
        assert x is None or (weights @ x == goal and np.array_equal(x, x.astype(np.int8)))


@pytest.mark.parametrize(
    ("name", "target", "count"),
    [("digits_int8", "onert-micro", None), ("digits_float32", "tflm@cortex-m4", 2), ("streaming_int8", "tflm", 6)],
)
def test_the_score_is_what_running_each_faulty_model_gives(name, target, count):
    program = program_for(load(MODELS / f"{name}.tflite"), target)
    vectors, strength = aimed_vectors(program, count, effort=0.1, engine="reference")
    shown = {
        (number, fault.name)
        for number, step in enumerate(program.steps)
        for fault, call in faults_of(step.call)
        if execute(program.with_calls({step: call}), vectors.inputs, engine="reference").outputs[0].tobytes()
        != vectors.outputs[0].tobytes()
    }
    assert strength.is_exact
    assert caught(strength) == shown == caught(measure(program, vectors))


def test_a_tap_that_is_always_in_the_padding_is_no_fault():
    conv = Layer(False, (1, 1, 4, 2), np.ones((1, 3, 3, 2)), np.array([0]), np.float32([0.01]), 0, 0, padding="SAME")
    for shape, applies in (((1, 1, 4, 2), False), ((1, 2, 4, 2), True)):
        call = program_for(replace(conv, shape=shape).model()).steps[0].call
        assert any(fault.name == "last-tap-dropped" for fault, _ in faults_of(call)) == applies


def test_softmax_rows_show_another_exp_and_a_pairwise_sum():
    model = build(layer("SOFTMAX", [tensor("int8", (1, 12), 0.06)], tensor("int8", (1, 12), 1 / 256, -128), beta=1))
    assert caught(aim(model, "onert-micro")[1]) >= {(0, "another-exp"), (0, "pairwise-sum"), (0, "reciprocal")}
    assert caught(aim(model, "tflm")[1]) == {(0, "another-exp"), (0, "softmax-wraps")}


def test_ties_are_planted_through_a_quantizer():
    x, y = tensor("int8", (1, 16), 0.5, 9), tensor("int8", (1, 1), 10_000.0)
    weights = constant("int8", np.random.default_rng(3).integers(-127, 128, (1, 16)), 1.0)
    model = build(layer("QUANTIZE", [tensor("float32", (1, 16))], x), layer("FULLY_CONNECTED", [x, weights, None], y))
    assert caught(aim(model, effort=0.1)[1]) >= {(1, fault) for fault in RARE}


def test_a_product_gets_the_pairs_at_its_ties():
    a, b = tensor("int8", (1, 2), 0.5, 3), tensor("int8", (1, 2), 0.25, -8)
    strength = aim(build(layer("MUL", [a, b], tensor("int8", (1, 2), 70.0))))[1]
    assert caught(strength) >= {(0, "single-rounding"), (0, "ties-upward"), (0, "ties-to-even")}


@pytest.mark.parametrize("count", [1, 2, 256, 300])
def test_the_count_is_exact_and_repeats_no_vector_while_there_are_others(count):
    dense = Layer(True, (1, 1, 1, 1), np.full((1, 1, 1, 1), 3), np.array([0]), np.float32([0.125]), 0, 0)
    vectors, _ = aim(dense.model(), count=count, given=[np.int8([[[77]]])])
    assert (len(vectors), distinct(vectors), vectors.origins[0]) == (count, min(count, 256), "user")
    assert vectors.inputs[0].flat[0] == 77


def test_without_any_fault_there_are_still_extremes_and_random_vectors():
    vectors, strength = aim(build(layer("NEG", [tensor("float32", (5,))], tensor("float32", (5,)))))
    assert strength.faults == 0
    assert set(vectors.origins) >= {"uniform", "extremes", "zero-point", "wide", "clamp", "magnitudes"}


def test_vectors_without_a_result_are_left_out():
    x, divisor, y = (tensor("float32", (1, 4)) for _ in range(3))
    dense = layer("FULLY_CONNECTED", [y, constant("float32", np.eye(4) + 0.3), None], tensor("float32", (1, 4)))
    vectors, strength = aim(build(layer("FLOOR_DIV", [x, divisor], y), dense), count=20, effort=0.1)
    assert vectors.inputs[1].all()
    assert (1, "last-tap-dropped") in caught(strength)


@pytest.mark.parametrize("model", [load(MODELS / "streaming_int8.tflite"), countdown()])
def test_state_and_control_flow_get_one_whole_sequence(model):
    vectors, _ = aim(model, effort=0.02)
    assert len(vectors) == 32
    assert_same_bits(vectors.outputs[0], run(model, vectors.inputs, engine="reference")[0])


def test_neither_engine_nor_threads_change_a_byte(tmp_path):
    model = saved(Layer.random(5).model(), tmp_path)
    cli("golden", model, "-o", tmp_path / "a", "--engine", "reference")
    cli("golden", model, "-o", tmp_path / "b", "--threads", 2)
    assert contents(tmp_path / "a") == contents(tmp_path / "b")


def test_the_command_reports_each_layer_and_can_be_told_not_to_aim(tmp_path):
    arguments = "golden", MODELS / "one_weight.tflite", "-o", tmp_path
    assert "layer 0 (FULLY_CONNECTED)\n    caught: single-rounding, ties-upward" in cli(*arguments, "--strength").out
    assert cli(*arguments).out.endswith(" faults. --strength lists them.\n")
    assert cli(*arguments, "--json").json["strength"]["layers"][0]["missed"] == []
    plain = cli(*arguments, "--effort", 0, "--json").json
    assert (plain["count"], plain["strength"], plain["origins"][0]) == (32, None, "uniform")
    assert "--effort" in cli(*arguments, "--effort", "nan", expect=2).err


def test_the_manual_describes_every_fault():
    page = (ROOT / "docs" / "strength.md").read_text(encoding="utf-8")
    assert [fault.name for fault in FAULTS if f"| `{fault.name}` | {fault.sentence} |" not in page] == []
