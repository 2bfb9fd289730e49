"""``cut``: its models on the real wheels, and its constants under kernels written in C."""

import importlib.metadata
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest

import micro_rt
from micro_rt.bundles.bundle import read_bundle
from micro_rt.model.builder import build, constant, layer, link, subgraph, tensor
from micro_rt.oracles.catalog import ORACLES
from micro_rt.oracles.oracle import Oracle
from tests.support.bits import assert_same_bits
from tests.support.c_programs import build_program, compile_c
from tests.support.commands import cli, contents, saved
from tests.support.paths import MODELS
from tests.support.recordings import RECORDINGS
from tests.support.stateful_models import HANDLE, adding, choice, number, plus, running_total

PRELUDE = """
#include "golden_kernel.h"
#define K(name) GOLDEN_KERNEL_##name
typedef struct { int32_t w, h; } tile;
typedef struct { int32_t n, h, w, c; } dims;
typedef struct { int32_t min, max; } range;

static int32_t scaled(int32_t x, int32_t multiplier, int32_t shift) {
    int64_t high = ((int64_t)x * (1 << (shift > 0 ? shift : 0)) * multiplier + (1 << 30)) >> 31;
    int64_t divisor = (int64_t)1 << (shift < 0 ? -shift : 0);
    return (int32_t)((high + (high < 0 ? -divisor : divisor) / 2) / divisor);
}
static int8_t clamped(int32_t x, range to) { return (int8_t)(x < to.min ? to.min : x > to.max ? to.max : x); }
int main(void) { return golden_selftest(); }
int golden_invoke(const void *const inputs[], void *const outputs[]) {
    const int8_t *x = inputs[0];
    int8_t *y = outputs[0];
"""
CONVOLUTION = """
#ifdef GOLDEN_KERNEL_CH_MULT
    const struct { int32_t in, out, ch_mult; tile stride, padding, dilation; range activation; } p = K(PARAMS);
#define TERM (x[pixel + c / p.ch_mult] + p.in) * golden_kernel_weights[(r * f.w + s) * f.c + c]
#define DEPTH 1
#else
    const struct { int32_t in, out; tile stride, padding, dilation; range activation; } p = K(PARAMS);
#define TERM (x[pixel + d] + p.in) * golden_kernel_weights[((c * f.h + r) * f.w + s) * f.c + d]
#define DEPTH f.c
#endif
    const dims i = K(INPUT_DIMS), f = K(FILTER_DIMS), o = K(OUTPUT_DIMS);
    for (int h = 0; h < o.h; h++) for (int w = 0; w < o.w; w++) for (int c = 0; c < o.c; c++) {
        int32_t sum = golden_kernel_bias[c];
        for (int r = 0; r < f.h; r++) for (int s = 0; s < f.w; s++) for (int d = 0; d < DEPTH; d++) {
            int row = h * p.stride.h - p.padding.h + r * p.dilation.h;
            int column = w * p.stride.w - p.padding.w + s * p.dilation.w, pixel = (row * i.w + column) * i.c;
            if (row >= 0 && row < i.h && column >= 0 && column < i.w) sum += TERM;
        }
        sum = scaled(sum, golden_kernel_output_multiplier[c], golden_kernel_output_shift[c]);
        *y++ = clamped(sum + p.out, p.activation);
    }
"""
DENSE = """
    const struct { int32_t in, filter, out; range activation; } p = K(PARAMS);
    const dims i = K(INPUT_DIMS), f = K(FILTER_DIMS), o = K(OUTPUT_DIMS);
    for (int n = 0; n < i.n; n++) for (int c = 0; c < o.c; c++) {
        int32_t sum = golden_kernel_bias[c];
        for (int d = 0; d < f.n; d++) sum += (x[n * f.n + d] + p.in) * (golden_kernel_weights[c * f.n + d] + p.filter);
        *y++ = clamped(scaled(sum, K(OUTPUT_MULTIPLIER), K(OUTPUT_SHIFT)) + p.out, p.activation);
    }
"""
ADD = """
    const range activation = {K(ACTIVATION_MIN), K(ACTIVATION_MAX)};
    for (int n = 0; n < K(BLOCK_SIZE); n++) {
        int32_t a = (x[n] + K(INPUT1_OFFSET)) * (1 << K(INPUT1_LEFT_SHIFT));
        int32_t b = (golden_kernel_operand_1[n] + K(INPUT2_OFFSET)) * (1 << K(INPUT2_LEFT_SHIFT));
        int32_t sum = scaled(a, K(INPUT1_MULTIPLIER), K(INPUT1_SHIFT));
        sum += scaled(b, K(INPUT2_MULTIPLIER), K(INPUT2_SHIFT));
        y[n] = clamped(scaled(sum, K(OUTPUT_MULTIPLIER), K(OUTPUT_SHIFT)) + K(OUTPUT_OFFSET), activation);
    }
"""


def codes(*shape, scale=0.01, **settings):
    return constant("int8", np.random.default_rng(0).integers(-127, 128, shape), scale, **settings)


def cut(model, folder, *arguments, expect=0):
    return cli("cut", saved(model, folder, f"whole.{model.format}"), "-o", folder / "cut", *arguments, expect=expect)


@pytest.fixture(scope="module", params=["tflm", "litert-ref"])
def oracle(request):
    if not any(importlib.metadata.distributions(name=ORACLES[request.param].distribution)):
        pytest.skip(f"needs the extra micro-rt[{ORACLES[request.param].extra}]")
    with Oracle(request.param) as started:
        yield started


@pytest.mark.parametrize(
    ("name", "operator"),
    [
        *(("models/digits_per_channel_int8", each) for each in ("DEPTHWISE_CONV_2D", "FULLY_CONNECTED", "SOFTMAX")),
        ("models/streaming_int8", "CONCATENATION"),
        ("operators/svdf_int8_000", "SVDF"),
        ("operators/net_rnn_while_float32", "WHILE"),
    ],
)
def test_the_real_runtime_gives_the_vectors(name, operator, oracle, tmp_path):
    whole = RECORDINGS[name].model()
    original = next(each for each in whole.main.operators if each.name == operator)
    cut(whole, tmp_path, "--layer", original.index, "--target", oracle.spec.target, "--count", 3)
    bundle = read_bundle(tmp_path / "cut")
    assert_same_bits(oracle.run(bundle.model.source, bundle.vectors.inputs).outputs, bundle.vectors.outputs)
    assert [each.version for each in bundle.model.main.operators] == [original.version]


def test_an_lstm_keeps_its_state_and_intermediates(tmp_path):
    recorded = RECORDINGS["operators/unidirectional_sequence_lstm_int8_000"]
    np.save(tmp_path / "x.npy", inputs := recorded.arrays("input")[0])
    assert cut(recorded.model(), tmp_path, "--input", tmp_path / "x.npy", "--count", len(inputs), "--json").json[
        "sequence"
    ]
    bundle = read_bundle(tmp_path / "cut")
    assert_same_bits(bundle.vectors.outputs, recorded.arrays("tflm"))
    whole, alone = (model.main.operators[0] for model in (recorded.model(), bundle.model))
    assert len(alone.intermediates) == len(whole.intermediates) == 5


def test_the_last_layer_gives_what_the_whole_model_was_recorded_to(tmp_path):
    recorded = RECORDINGS["models/digits_per_channel_int8"]
    np.save(tmp_path / "x.npy", recorded.arrays("input")[0])
    record = cut(recorded.model(), tmp_path, "--layer", 5, "--input", tmp_path / "x.npy", "--json").json
    assert_same_bits(read_bundle(tmp_path / "cut").vectors.outputs, recorded.arrays("tflm"))
    assert (record["cut_from"]["layer"], record["cut_from"]["operator"]) == (5, "SOFTMAX")
    cli("check", tmp_path / "cut")


def test_nested_subgraphs_come_along_and_no_others(tmp_path):
    cut(link(choice(2, 3), adding(7), adding(1), choice(2, 4), adding(100)), tmp_path)
    model = read_bundle(tmp_path / "cut").model
    assert len(model.subgraphs) == 4
    (sums,) = micro_rt.run(model, [np.array([[True], [False]]), np.array([[5], [5]], np.int32)])
    assert sums.tolist() == [[6], [105]]


@pytest.mark.parametrize(("target", "suffix"), [("onert-micro", "circle"), ("litert-ref", "tflite")])
def test_the_format_is_one_that_the_target_reads(target, suffix, tmp_path):
    whole = link(subgraph(plus(number(), 1)), file_format="circle")
    assert cut(whole, tmp_path, "--target", target, "--json").json["model"] == f"model.{suffix}"


def test_a_check_that_onert_micro_ignores_inside_the_model_stays_ignored(tmp_path):
    x, flat, y = tensor("float32", (1, 2)), tensor("float32", (2,)), tensor("float32", (2,))
    outcome = cut(
        build(layer("RELU", [x], flat), layer("NEG", [flat], y)), tmp_path, "--layer=0", "--target=onert-micro"
    )
    assert "a RESHAPE that changes nothing follows it" in outcome.err
    bundle = read_bundle(tmp_path / "cut")
    assert [each.name for each in bundle.model.main.operators] == ["RELU", "RESHAPE"]
    assert np.array_equal(bundle.vectors.outputs[0], np.maximum(bundle.vectors.inputs[0][:, 0], 0))


def test_a_layer_that_halts_alone_is_not_written(tmp_path):
    """CMSIS-NN halts on this FULLY_CONNECTED unless four scratch buffers were taken before."""
    images = [tensor("int8", (1, 2, 2, 4), 1.0) for _ in range(5)]
    window = {"padding": "SAME", "stride_h": 1, "stride_w": 1}
    before = [layer("CONV_2D", [x, codes(4, 2, 2, 4)], y, **window) for x, y in pairwise(images)]
    last = layer("FULLY_CONNECTED", [images[-1], codes(3, 4)], tensor("int8", (1, 2, 2, 3), 1.0), keep_num_dims=True)
    outcome = cut(build(*before, last), tmp_path, "--layer", 4, "--target", "cmsis-nn", expect=3)
    assert "layer 4 (FULLY_CONNECTED) runs inside the model, but not alone" in outcome.err
    assert not (tmp_path / "cut").exists()


def test_a_layer_that_shares_its_state_is_not_written(tmp_path):
    """The branch reads and clears a variable that the main subgraph sets."""
    handle = layer("VAR_HANDLE", [], HANDLE, container="", shared_name="total")
    x, old = number(), number()
    clear = layer("ASSIGN_VARIABLE", [HANDLE, constant("int32", [0])], [])
    branch = subgraph(handle, layer("READ_VARIABLE", [HANDLE], old), clear, inputs=[number()], outputs=[old])
    either = layer("IF", [tensor("bool", (1,)), x], number(), then_subgraph_index=1, else_subgraph_index=1)
    whole = link(subgraph(handle, layer("ASSIGN_VARIABLE", [HANDLE, x], []), either), branch)
    assert "alone it gives other outputs" in cut(whole, tmp_path, "--layer", 2, expect=2).err
    assert not (tmp_path / "cut").exists()


@pytest.mark.parametrize(("index", "reason"), [(1, "no output values"), (2, "resource variable")])
def test_layers_that_mean_nothing_alone(index, reason, tmp_path):
    assert reason in cut(running_total(), tmp_path, "--layer", index, expect=2).err


def test_a_layer_on_constants_has_one_vector(tmp_path):
    folded = plus(constant("int32", [2]), 3)
    cut(build(folded, layer("ADD", [number(), folded.outputs[0]], number())), tmp_path, "--layer", 0)
    assert read_bundle(tmp_path / "cut").vectors.outputs[0].tolist() == [[5]]


def test_the_whole_model_is_not_overwritten(tmp_path):
    cli("golden", MODELS / "one_weight.tflite", "-o", tmp_path, "--count", 1)
    before = contents(tmp_path)
    assert "would overwrite" in cli("cut", tmp_path / "model.tflite", "--layer", 0, "-o", tmp_path, expect=2).err
    assert contents(tmp_path) == before


WINDOW = {"padding": "SAME", "stride_h": 2, "stride_w": 1, "dilation_h_factor": 1, "dilation_w_factor": 2}
IMAGE, FEATURES = tensor("int8", (1, 5, 7, 2), 0.1, 3), tensor("int8", (1, 3, 7, 4), 0.2, -20)
ROWS, BIAS = tensor("int8", (2, 5), 0.1, 3), constant("int32", [900, -900, 0, 77])


@pytest.mark.parametrize(
    ("step", "body"),
    [
        (
            layer("CONV_2D", [IMAGE, codes(4, 3, 3, 2)], FEATURES, fused_activation_function="RELU6", **WINDOW),
            CONVOLUTION,
        ),
        (
            layer(
                "DEPTHWISE_CONV_2D",
                [IMAGE, codes(1, 2, 3, 4, scale=[0.01, 0.003, 0.02, 4.0], axis=3), BIAS],
                FEATURES,
                depth_multiplier=2,
                **WINDOW,
            ),
            CONVOLUTION,
        ),
        (layer("FULLY_CONNECTED", [ROWS, codes(4, 5), BIAS], tensor("int8", (2, 4), 0.3, 9)), DENSE),
        (layer("ADD", [ROWS, codes(2, 5, zero_point=-7)], tensor("int8", (2, 5), 0.07, 9)), ADD),
    ],
    ids=["conv", "depthwise", "dense", "add"],
)
def test_a_kernel_in_c_passes_the_selftest_with_the_constants(step, body, tmp_path):
    cut(build(step), tmp_path, "--target", "cmsis-nn")
    folder = tmp_path / "cut"
    run = build_program(tmp_path, PRELUDE + body + "return 0;\n}\n", f"-I{folder}", folder / "golden_selftest.c")
    assert run() == (0, "")


def test_the_constants_of_a_softmax(tmp_path):
    """beta * scale * 2**26 is 2**23, or 2**30 / 2**31 shifted left by 24. Then 31 * 2**26 >> 24 is 124."""
    step = layer("SOFTMAX", [tensor("int8", (3, 10), 0.125)], tensor("int8", (3, 10), 1 / 256, -128), beta=1.0)
    cut(build(step), tmp_path, "--target", "cmsis-nn", "--prefix", "net")
    header = (tmp_path / "cut" / "golden_kernel.h").read_text(encoding="ascii")
    for text in ("INPUT_MULTIPLIER 1073741824", "INPUT_SHIFT 24", "DIFF_MIN (-124)", "NUM_ROWS 3", "ROW_SIZE 10"):
        assert f"#define NET_KERNEL_{text}" in header


def test_floats_keep_their_bits_and_names_stay_text(tmp_path):
    numbers = np.array([0.1, -0.0, 1e-45, 3.4028235e38, -np.inf, 16777216], np.float32)
    x = tensor("float32", (6,), name='*/ #error "x" /* ??/\n\u00e9\\')
    addend = replace(constant("float32", numbers), name="*/ oops")
    cut(build(layer("ADD", [x, addend], tensor("float32", (6,)))), tmp_path)
    source = """#include <stdio.h>
        #include <string.h>
        #include "golden_kernel.h"
        int main(void) {
            uint32_t bits[6];
            memcpy(bits, golden_kernel_operand_1, sizeof bits);
            for (int n = 0; n < 6; n++) printf("%lu ", (unsigned long)bits[n]);
            return 0;
        }
    """
    _, printed = build_program(tmp_path, source, f"-I{tmp_path / 'cut'}")()
    assert list(map(int, printed.split())) == numbers.view(np.uint32).tolist()


def test_the_headers_of_other_layers_compile_together(tmp_path):
    names = ("unidirectional_sequence_lstm_int8_000", "svdf_int8_000", "while_int8_000", "strided_slice_int8_000")
    for name in (*names, "softmax_int16_000", "prelu_int8_000", "max_pool_2d_int8_000"):
        whole = saved(RECORDINGS[f"operators/{name}"].model(), tmp_path)
        cli("cut", whole, "--layer", 0, "--count", 1, "--prefix", name, "-o", tmp_path / name)
    includes = "".join(f'#include "{each.parent.name}/{each.name}"\n' for each in tmp_path.glob("*/golden_kernel.h"))
    (tmp_path / "all.c").write_text(f"{includes}int main(void) {{ return 0; }}\n", encoding="ascii")
    compile_c(tmp_path / "all.o", "-c", tmp_path / "all.c")
