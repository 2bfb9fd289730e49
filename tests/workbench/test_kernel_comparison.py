"""Right kernels pass, and the failures of wrong ones shrink to their cause."""

import runpy
import shutil

import numpy as np
import pytest

import micro_rt
from micro_rt import InputError, KernelError, compare_kernel
from micro_rt.targets.names import parse_target
from micro_rt.workbench.generation import GENERATORS, GeneratedLayers
from tests.support.commands import cli
from tests.support.paths import MODELS, ROOT

EXAMPLES = ROOT / "kernels" / "examples"
DIGITS = micro_rt.load(MODELS / "digits_int8.tflite")
IMAGES = np.random.default_rng(0).integers(-128, 128, (100, 1, 8, 8, 1), np.int8)
depthwise = runpy.run_path(str(EXAMPLES / "depthwise_conv.py"))["kernel"]
needs_cc = pytest.mark.skipif(not shutil.which("cc"), reason="needs cc")


def rounds_once(layer, x, weights, bias):
    sums = (x.reshape(-1, weights.shape[1]).astype(np.int64) + layer.input_offsets[0]) @ weights.T
    shift = 31 - layer.output_shifts.astype(np.int64)
    scaled = ((sums + (0 if bias is None else bias)) * layer.output_multipliers + (1 << shift - 1)) >> shift
    return np.clip(scaled + layer.output_offset, *layer.clamp).astype(np.int8)


def zeros(layer, *inputs):
    return np.zeros(layer.outputs[0].shape, layer.outputs[0].dtype)


@pytest.mark.parametrize("operator", GENERATORS)
def test_generated_layers_are_valid(operator):
    for type_name in ("int8", "int16", "float32"):
        if type_name == "float32" and "QUANTIZE" in operator:
            continue
        layers = GeneratedLayers(operator, type_name, parse_target("tflm"), 3, 1)
        assert (len(list(layers)), layers.skipped) == (3, 0)


@pytest.mark.parametrize("operator", ["CONV_2D", "DEPTHWISE_CONV_2D", "MAX_POOL_2D", "ADD", "SOFTMAX", "DEQUANTIZE"])
def test_a_gross_failure_shrinks_to_one_element(operator):
    case = compare_kernel(zeros, operator, count=2).counterexample
    assert case.model.outputs[0].size == 1
    assert micro_rt.run(case.model, case.inputs)[0].item() == case.expected != case.actual == 0


def test_a_rounding_is_right_for_one_target_and_shrinks_to_one_tap_for_another():
    assert compare_kernel(rounds_once, 4, DIGITS, [IMAGES], target="tflm+single-rounding")
    report = compare_kernel(rounds_once, "FULLY_CONNECTED", DIGITS, count=256)
    assert (bool(report), report.match, report.compared, report.largest_step) == (False, False, 2 * 256 * 10, 1)
    case = report.counterexample
    assert [tensor.size for tensor in case.model.main.tensors] == [1, 1, 1, 1]
    assert micro_rt.run(case.model, case.inputs, kernels={0: rounds_once})[0].item() == case.actual != case.expected
    assert "high multiply" in case.explanation
    assert str(report).endswith(f"The kernel gives {case.actual}, not {case.expected}.")


def test_each_layer_is_fed_the_targets_inputs():
    theirs = micro_rt.trace(DIGITS, [IMAGES])[DIGITS.main.operators[4].outputs[0]]
    report = compare_kernel(zeros, 4, DIGITS, [IMAGES])
    assert (report.differing, report.largest_step) == (np.count_nonzero(theirs), np.abs(theirs.astype(int)).max())


def test_a_failure_that_needs_padding_keeps_it():
    def wrong_at_the_top(layer, *inputs):
        return depthwise(layer, *inputs) ^ np.int8(layer.padding[0] > 0)

    case = compare_kernel(wrong_at_the_top, 1, DIGITS, [IMAGES[:1]]).counterexample
    assert "padding=SAME" in case.description
    assert [tensor.shape for tensor in case.model.main.tensors[:2]] == [(1, 1, 1, 1), (1, 3, 1, 1)]


def test_a_layer_that_runs_only_inside_its_model_is_explained_there():
    model = micro_rt.load(MODELS / "digits_per_channel_int8.tflite")
    with pytest.warns(micro_rt.HazardWarning):
        case = compare_kernel(zeros, 4, model, [IMAGES[:2]], target="onert-micro").counterexample
    assert (case.model, case.layer, len(case.inputs[0])) == (model, 4, 1)


def test_a_model_with_state():
    model = micro_rt.load(MODELS / "streaming_int8.tflite")
    x = IMAGES.reshape(-1, 1, 1, 8)[:8]
    assert compare_kernel(rounds_once, "FULLY_CONNECTED", model, [x], target="tflm+single-rounding").compared == 24


def test_the_depthwise_example():
    assert compare_kernel(depthwise, "DEPTHWISE_CONV_2D", count=12).match


@needs_cc
def test_the_table_softmax_is_the_same_in_c_and_within_a_step():
    python, c = EXAMPLES / "softmax_table.py", micro_rt.CKernel(EXAMPLES / "softmax_table.c")
    micro_rt.assert_same_bits(*(micro_rt.run(DIGITS, [IMAGES], kernels={"SOFTMAX": each}) for each in (python, c)))
    assert compare_kernel(c, "SOFTMAX", DIGITS, [IMAGES]).largest_step <= 1


@pytest.mark.parametrize(
    ("arguments", "keywords", "message"),
    [
        (("GATHER",), {}, "cases are generated for ADD"),
        (("ADD",), {"dtype": "int3"}, "generated in int8"),
        (("ADD",), {"count": 0}, "count must be"),
        (("ADD", None, [IMAGES]), {}, "need the model"),
        ((0, DIGITS, [IMAGES]), {"count": 3}, "not both"),
        ((0, DIGITS, [IMAGES[:0]]), {}, "no vector"),
        ((0, DIGITS), {"dtype": np.int8}, "have their own"),
    ],
)
def test_unusable_arguments(arguments, keywords, message):
    with pytest.raises(InputError, match=message):
        compare_kernel(zeros, *arguments, **keywords)


def test_comparing_nothing_is_no_match():
    with pytest.raises(KernelError, match="declines every layer"):
        compare_kernel(lambda *_: NotImplemented, "RELU", count=1)
    with pytest.raises(micro_rt.MicroRtError, match="tflm"):
        compare_kernel(zeros, "CONV_2D", dtype="uint8", count=1)
    with pytest.raises(KernelError, match=r"raises TypeError.*\nThe case:\nRELU\ninput 0: int8"):
        compare_kernel(lambda: 0, "RELU", count=1)


def test_the_command(tmp_path):
    (tmp_path / "k.py").write_text("def copy(layer, x, *rest):\n    print('hello')\n    return x\n", encoding="utf-8")
    source, model = f"{tmp_path / 'k.py'}:copy", MODELS / "one_weight.tflite"
    given = "--model", model, "--input", MODELS / "one_weight_input.npy"
    record = cli("kernel", source, 0, *given, "--json", "-o", tmp_path / "case", expect=1).json
    assert (record["match"], record["compared"], record["differing"], record["largest_step"]) == (False, 6, 5, 4)
    assert record["counterexample"]["index"] == [0, 0]
    assert "MATCH" in cli("check", tmp_path / "case").out
    assert "--input needs --model" in cli("kernel", source, "RELU", *given[2:], expect=2).err
    assert "typedef int micro_rt_kernel(" in cli("kernel", "--header").out
