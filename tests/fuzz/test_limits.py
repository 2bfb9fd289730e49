"""Small files that ask for much: what random damage hardly ever produces."""

import cProfile
import pstats
import re
from dataclasses import replace
from functools import partial
from itertools import pairwise
from unittest import mock

import numpy as np
import pytest

import micro_rt
from micro_rt import ModelError, NotModelledError, limits
from micro_rt.model.builder import build, constant, layer, link, subgraph, tensor
from micro_rt.readers.dumps import parse_dump
from micro_rt.runtime.api import program_for
from micro_rt.runtime.batch import execute
from micro_rt.runtime.machine import Machine
from micro_rt.runtime.memory import plan_memory
from tests.support.commands import cli, saved
from tests.support.flatbuffer_tables import Shared, model_file, table
from tests.support.paths import MODELS, ROOT
from tests.support.peak_memory import traced

LIMITS = [each for each in vars(limits).values() if isinstance(each, limits.Limit)]
MEGABYTE = np.zeros(2**20, np.uint8)
SCALAR = table("Tensor")
ONE_BY_ONE = {"stride_h": 1, "stride_w": 1}


def many(count, kind, **fields):
    return [Shared(table(kind, **fields))] * count


def with_megabyte(tensors, operators=()):
    return model_file(tensors, operators, buffers=[table("Buffer"), table("Buffer", data=MEGABYTE)])


def many_reshapes():
    options = table("ReshapeOptions", newShape=MEGABYTE.view(np.int32))
    operators = many(65, "Operator", builtinOptionsType=17, builtinOptions=options)
    return model_file([], operators, operatorCodes=[table("OperatorCode", builtinCode=22)])


FILES = {
    "many axes": ("RANK", lambda: model_file([table("Tensor", shape=[1] * 9)])),
    "one huge tensor": ("ELEMENTS", lambda: model_file([table("Tensor", shape=[2**31 - 1] * 8)])),
    "a huge empty tensor": ("ELEMENTS", lambda: model_file([table("Tensor", shape=[2**20, 0, 2**20])])),
    "wide elements": ("TENSOR_BYTES", lambda: model_file([table("Tensor", type=4, shape=[2**24])])),
    "many large tensors": ("GRAPH_BYTES", lambda: model_file(many(100, "Tensor", shape=[2**24]))),
    "one output many times": ("GRAPH_BYTES", lambda: model_file([table("Tensor", shape=[2**24])], outputs=[0] * 99)),
    "one name for all": ("PARAMETER_BYTES", lambda: model_file(many(100, "Tensor", name="a" * 2**20))),
    "one name for metadata": (
        "PARAMETER_BYTES",
        lambda: model_file(metadata=many(99, "Metadata", name="a" * 2**20)),
    ),
    "one option for all": ("PARAMETER_BYTES", many_reshapes),
    "many readers of many scales": (
        "PARAMETER_BYTES",
        lambda: model_file(
            [table("Tensor", quantization=table("QuantizationParameters", scale=MEGABYTE.view(np.float32)))],
            many(100, "Operator", inputs=[0]),
        ),
    ),
    "many readers of a long shape": (
        "PARAMETER_BYTES",
        lambda: with_megabyte([table("Tensor", type=2, shape=[2**18], buffer=1)], many(100, "Operator", inputs=[0])),
    ),
    "many tensors": ("TENSORS", lambda: model_file(many(100_001, "Tensor"))),
    "many operators": ("OPERATORS", lambda: model_file([], many(30_001, "Operator"))),
    "many subgraphs": ("OPERATORS", lambda: model_file(subgraphs=many(30_001, "SubGraph"))),
    "many operands": ("OPERANDS", lambda: model_file([SCALAR], [table("Operator", inputs=[0] * 2049)])),
    "one long list for all": ("CONNECTIONS", lambda: model_file([SCALAR], many(200, "Operator", inputs=[-1] * 2000))),
}


@pytest.mark.parametrize("name", FILES)
def test_a_file_beyond_a_limit_is_not_loaded(name):
    limit, make = FILES[name]
    with pytest.raises(ModelError, match=rf"above the limit of [\d,]+\. Set MICRO_RT_MAX_{limit} to raise it"):
        micro_rt.load(make())


def test_a_limit_can_be_raised(monkeypatch):
    monkeypatch.setenv("MICRO_RT_MAX_RANK", "9")
    assert micro_rt.load(FILES["many axes"][1]()).main.tensors[0].rank == 9


def floats(*shape):
    return tensor("float32", shape)


def pool(shape, output_shape, padding):
    options = {"filter_height": shape[1], "filter_width": shape[2], "padding": padding, **ONE_BY_ONE}
    return layer("MAX_POOL_2D", [floats(*shape)], floats(*output_shape), **options)


def one_pixel_of(name, *inputs):
    return layer(name, inputs, floats(1, 1, 1, 1), padding="VALID", **ONE_BY_ONE)


SLOW_LAYERS = {
    "a window of millions": pool((1, 2000, 2000, 1), (1, 1, 1, 1), "VALID"),
    "a window of millions over nothing": pool((0, 2000, 2000, 1), (0, 2000, 2000, 1), "SAME"),
    "a filter of millions": one_pixel_of("CONV_2D", floats(1, 1000, 1000, 1), floats(1, 1000, 1000, 1), floats(1)),
    "one long float sum": layer("FULLY_CONNECTED", [floats(1, 2**20), floats(1, 2**20), None], floats(1, 1)),
    "one long float product": layer("BATCH_MATMUL", [floats(1, 2**20), floats(2**20, 1)], floats(1, 1)),
    "one long norm": layer("L2_NORMALIZATION", [floats(1, 2**20)], floats(1, 2**20)),
    "billions of fused products": layer("BATCH_MATMUL", [floats(1200, 1200), floats(1200, 1200)], floats(1200, 1200)),
    "millions of sines": layer("SIN", [floats(2**23)], floats(2**23)),
}


@pytest.mark.parametrize("name", SLOW_LAYERS)
def test_a_slow_layer_is_refused_before_it_runs(name):
    model = build(SLOW_LAYERS[name])
    target = "tflm@cortex-m4" if model.outputs[0].size else "tflm-2023.10@cortex-m4"  # later, empty outputs are refused
    with pytest.raises(ModelError, match="Set MICRO_RT_MAX_WORK to raise it"):
        micro_rt.run(model, [np.zeros((0, *each.shape), each.dtype) for each in model.inputs], target)


def test_an_input_needs_memory_of_its_own():
    x, two = floats(1), constant("float32", [2])
    for inputs, reason in (([x, x], "is listed twice"), ([x, two], "is a constant")):
        model = link(subgraph(layer("ADD", [x, two], floats(1)), inputs=inputs))
        with pytest.raises(NotModelledError, match=reason):
            micro_rt.run(model, [np.ones((1, 1), np.float32)] * 2)


def mobilenet_v2(type_name):
    """At 224x224, with a scale per channel if it is quantized."""
    is_float, layers = type_name == "float32", []

    def image(side, channels):
        return tensor(type_name, (1, side, side, channels), None if is_float else 1.0)

    def convolve(x, channels, size=1, stride=1, name="CONV_2D"):
        axis, scales = 0 if name == "CONV_2D" else 3, None if is_float else np.ones(channels)
        shape = (1, size, size, channels) if axis else (channels, size, size, x.shape[3])
        weights = constant(type_name, np.zeros(shape, np.int8), scales, axis=axis)
        bias = constant(type_name if is_float else "int32", np.zeros(channels), scales)
        options = {"stride_h": stride, "stride_w": stride} | ({"depth_multiplier": 1} if axis else {})
        layers.append(layer(name, [x, weights, bias], y := image(x.shape[1] // stride, channels), **options))
        return y

    x = convolve(convolve(convolve(image(224, 3), 32, 3, 2), 32, 3, name="DEPTHWISE_CONV_2D"), 16)
    for channels, blocks, stride in ((24, 2, 2), (32, 3, 2), (64, 4, 2), (96, 3, 1), (160, 3, 2), (320, 1, 1)):
        for block in range(blocks):
            wide = convolve(x, 6 * x.shape[3])
            y = convolve(convolve(wide, wide.shape[3], 3, 1 if block else stride, "DEPTHWISE_CONV_2D"), channels)
            if block:
                layers.append(layer("ADD", [x, y], y := image(y.shape[1], channels)))
            x = y
    x, options = convolve(x, 1280), {"padding": "VALID", "filter_height": 7, "filter_width": 7, **ONE_BY_ONE}
    layers.append(layer("AVERAGE_POOL_2D", [x], x := image(1, 1280), **options))
    convolve(x, 1001)
    return build(*layers)


@pytest.mark.parametrize(("type_name", "margin"), [("int8", 10), ("float32", 3)])
def test_mobilenet_v2_is_far_inside_every_limit(type_name, margin, monkeypatch):
    for limit in LIMITS:
        if limit is not limits.RANK:
            monkeypatch.setenv(limit.variable, str(limit.default // margin))
    model = mobilenet_v2(type_name)
    (scores,) = micro_rt.run(model, [np.zeros((0, 1, 224, 224, 3), type_name)], "tflm@cortex-m4", "reference")
    assert scores.shape == (0, 1, 1, 1, 1001)


def peak_bytes(model, count):
    inputs = [np.zeros((count, *each.shape), each.dtype) for each in model.inputs]
    return traced(partial(execute, engine="reference"), lambda: (program_for(micro_rt.load(model.source)), inputs))[1]


def test_a_small_layer_keeps_no_large_table():
    rows, weights = [tensor("int8", (1, 4), 0.5) for _ in range(21)], constant("int8", np.eye(4), 0.01)
    model = build(*(layer("FULLY_CONNECTED", [x, weights, None], y) for x, y in pairwise(rows)))
    assert peak_bytes(model, 1) < 2**20


def test_a_large_constant_is_not_copied_for_all_vectors_at_once():
    x, y = (tensor("int8", (1, 256), 0.5) for _ in range(2))
    model = build(layer("BATCH_MATMUL", [x, constant("int8", np.zeros((256, 256)), 0.5)], y))
    assert peak_bytes(model, 128) < 2 * peak_bytes(model, 32)


def test_planning_memory_counts_as_work(monkeypatch):
    model = build(layer("UNPACK", [floats(300, 1)], [floats(1) for _ in range(300)], num=300))
    monkeypatch.setenv("MICRO_RT_MAX_WORK", "100000")
    with pytest.raises(ModelError, match=r"planning the model's memory: .* Set MICRO_RT_MAX_WORK"):
        plan_memory(program_for(model))


def test_too_many_vectors_are_not_written_as_c(monkeypatch, tmp_path):
    monkeypatch.setenv("MICRO_RT_MAX_SELFTEST_BYTES", "100")
    outcome = cli("golden", MODELS / "one_weight.tflite", "-o", tmp_path / "bundle", expect=2)
    assert "Set MICRO_RT_MAX_SELFTEST_BYTES" in " ".join(outcome.err.split())
    assert not (tmp_path / "bundle").exists()


@pytest.mark.parametrize("command", [["golden", "-o", "bundle"], ["diff", "--target", "tflm", "--target", "cmsis-nn"]])
def test_a_search_does_not_sit_through_an_endless_loop_for_every_vector(command, monkeypatch, tmp_path):
    x, y = (tensor("int32", (1,)) for _ in range(2))
    model = link(
        subgraph(layer("WHILE", [x], y, cond_subgraph_index=1, body_subgraph_index=2)),
        subgraph(layer("EQUAL", [x, x], tensor("bool", (1,)))),
        subgraph(layer("ADD", [x, x], y)),
    )
    monkeypatch.setenv("MICRO_RT_MAX_LOOP_STEPS", "400")
    monkeypatch.chdir(tmp_path)
    with mock.patch.object(Machine, "call", autospec=True, side_effect=Machine.call) as calls:
        outcome = cli(*command, saved(model, tmp_path), expect=2)
    assert "above the limit of 400. Set MICRO_RT_MAX_LOOP_STEPS" in " ".join(outcome.err.split())
    assert calls.call_count < 7 * 200


def test_a_short_dump_cannot_repeat_a_value_millions_of_times():
    with pytest.raises(micro_rt.InputError, match="Set MICRO_RT_MAX_TENSOR_BYTES"):
        parse_dump(b"$1 = {5 <repeats 8000000 times>}")


def initializers(count):
    calls = [layer("CALL_ONCE", [], [], init_subgraph_index=1) for _ in range(count)]
    return link(subgraph(*calls), subgraph(inputs=[], outputs=[]))


def variables(count, last_container=b""):
    handles = [layer("VAR_HANDLE", [], tensor("resource", ()), shared_name=b"%d" % each) for each in range(count)]
    last = layer("VAR_HANDLE", [], tensor("resource", ()), shared_name=b"0", container=last_container)
    return build(*handles, last)


def overflowing_transposed_convolutions(count):
    images = [tensor("int8", (1, 1, 1, 1), 1.0) for _ in range(count + 1)]
    operands = constant("int32", [1, 1, 1, 1]), constant("int8", [[[[1]]]], 1.0)
    step = layer("TRANSPOSE_CONV", [], [], padding="SAME", stride_h=2, stride_w=2)
    return build(*(replace(step, inputs=[*operands, x], outputs=[y]) for x, y in pairwise(images)))


def calls_to_configure(model):
    with cProfile.Profile() as profile:
        program_for(model, "cmsis-nn")
    return pstats.Stats(profile).total_calls


@pytest.mark.parametrize(
    "make", [initializers, variables, lambda count: variables(count, b"other"), overflowing_transposed_convolutions]
)
def test_no_operator_surveys_the_whole_graph_anew(make):
    _, few, five_times = (calls_to_configure(make(count)) for count in (1, 20, 100))
    assert five_times < 5.2 * few


def test_the_manual_lists_every_limit_with_its_default():
    page = (ROOT / "docs" / "limits.md").read_text(encoding="utf-8")
    listed = dict(re.findall(r"^\| `(MICRO_RT_MAX_\w+)` \| ([\d,]+) \|", page, re.MULTILINE))
    assert listed == {each.variable: f"{each.default:,}" for each in LIMITS}
