"""A kernel of the user's own in a run: what it is given, and what happens when it misbehaves."""

import shutil
import warnings

import numpy as np
import pytest

import micro_rt
from micro_rt import InputError, KernelError
from micro_rt.model.builder import build, constant, layer, tensor
from tests.support.bits import assert_same_bits
from tests.support.c_programs import STRICT
from tests.support.paths import MODELS

X = np.array([[[1, 2, 3, 4]], [[-5, 6, -7, 8]]], np.int8)


def codes(shape=(1, 4), scale=1.0, zero_point=0):
    return tensor("int8", shape, scale, zero_point)


def two_relus():
    middle = codes()
    return build(layer("RELU", [codes()], middle), layer("RELU", [middle], codes()))


def convolution():
    """Its multipliers are 0.5 * 0.25 / 2 = 2**-4 and 0.5 * 0.75 / 2 = 0.75 * 2**-2; RELU6 ends at 6 / 2 - 7."""
    weights = constant("int8", np.arange(12).reshape(2, 3, 2, 1), [0.25, 0.75])
    options = {"stride_h": 1, "stride_w": 2, "dilation_h_factor": 2, "dilation_w_factor": 1, "padding": "SAME"}
    x, y = codes((1, 4, 5, 1), 0.5, 3), codes((1, 4, 3, 2), 2, -7)
    return build(layer("CONV_2D", [x, weights], y, fused_activation_function="RELU6", **options))


def seen_layer(model, target=None):
    seen = []

    def spy(layer, *inputs):
        seen.append(layer)
        return np.zeros(layer.outputs[0].shape, layer.outputs[0].dtype)

    micro_rt.run(model, [np.zeros((1, *each.shape), each.dtype) for each in model.inputs], target, kernels={0: spy})
    return seen[0]


def test_a_number_goes_before_a_name_and_nothing_lasts():
    model, kernels = two_relus(), {1: lambda layer, x: x * np.int8(2), "RELU": lambda layer, x: x + np.int8(1)}
    assert_same_bits(micro_rt.run(model, [X], kernels=kernels)[0], (X + 1) * 2)
    assert_same_bits(micro_rt.trace(model, [X], kernels=kernels)[1], X + 1)
    assert_same_bits(micro_rt.run(model, [X])[0], np.maximum(X, 0))


def test_generated_code_runs_the_other_layers():
    model = micro_rt.load(MODELS / "digits_int8.tflite")
    x = np.random.default_rng(0).integers(-128, 128, (16, 1, 8, 8, 1), np.int8)
    logits = micro_rt.trace(model, [x])[model.main.operators[-1].inputs[0]]
    assert_same_bits(micro_rt.run(model, [x], engine="jit", kernels={"SOFTMAX": lambda layer, x: x})[0], logits)


def test_the_verdict_and_the_hazards_go_with_the_kernel():
    refused = build(layer("SOFTMAX", [codes()], codes(), beta=1.0))
    with pytest.raises(micro_rt.StatusError):
        micro_rt.run(refused, [X])
    assert_same_bits(micro_rt.run(refused, [X], kernels={0: lambda layer, x: -x})[0], -X)

    model, x = micro_rt.load(MODELS / "digits_per_channel_int8.tflite"), np.zeros((1, 1, 8, 8, 1), np.int8)
    with warnings.catch_warnings(record=True, action="always") as caught:
        micro_rt.run(model, [x], "onert-micro", kernels={4: lambda *_: np.zeros((1, 10), np.int8)})
    assert not [each for each in caught if "[Q2]" in str(each.message)]


def test_the_view_of_a_convolution():
    view = seen_layer(convolution(), "tflm+single-rounding")
    assert (view.window, view.stride, view.dilation, view.padding) == ((3, 2), (1, 2), (2, 1), (2, 0))
    assert (view.input_offsets, view.output_offset, view.clamp, view.rounding) == ((-3, 0, 0), -7, (-7, -4), "single")
    assert (view.output_multipliers.tolist(), view.output_shifts.tolist()) == ([2**30, 3 * 2**29], [-3, -2])
    assert (view.inputs[1].scales.tolist(), view.inputs[1].is_constant, view.inputs[2]) == ([0.25, 0.75], True, None)
    assert view.requantize([[16, 11], [-99, 99]]).tolist() == [[-6, -5], [-7, -4]]
    assert not any(each.flags.writeable for each in (view.output_shifts, view.inputs[1].scales))


def test_the_view_of_an_addition():
    """Both inputs go to twice the larger scale, with 20 more bits."""
    view = seen_layer(build(layer("ADD", [codes(scale=1, zero_point=2), codes(scale=0.25)], codes(scale=2))))
    assert (view.input_offsets, view.left_shift, view.window) == ((-2, 0), 20, None)
    assert (view.input_multipliers, view.input_shifts) == ((2**30, 2**30), (0, -2))
    assert (view.output_multipliers.tolist(), view.output_shifts.tolist()) == ([2**30], [-19])


def overwrites(layer, x):
    x[...] = 0


@pytest.mark.parametrize(
    ("kernels", "message"),
    [
        ({0: lambda layer, x: None}, r"on layer 0 \(RELU\), int8\[1,4\] -> int8\[1,4\], .* returns NoneType"),
        ({0: lambda layer, x: x / 1}, r"returns float64\[1, 4\] for output 0, not int8\[1, 4\]"),
        ({0: lambda layer, x: x[0]}, r"returns int8\[4\]"),
        ({0: lambda layer, x: (x, x)}, "returns 2 values"),
        ({0: lambda layer, x: NotImplemented}, "declines"),
        ({0: lambda layer, x: layer.requantize(x / 2)}, "integer accumulators"),
        ({0: overwrites}, r"overwrites raises ValueError: .*read-only \(test_user_kernels.py, line \d+\)"),
        ({"relu": overwrites}, "Did you mean RELU"),
        ({2: overwrites}, "no layer 2"),
        ({0: "kernel.rs"}, "a kernel is a function"),
        ({0: "absent.py"}, "cannot read absent.py"),
        ({0: "absent.c"}, "cannot read absent.c"),
        ({0: f"{__file__}:absent"}, "defines no function 'absent'"),
        ([overwrites], "must map"),
    ],
)
def test_misuse_is_named(kernels, message):
    with pytest.raises(InputError, match=message):
        micro_rt.run(two_relus(), [X], kernels=kernels)


def test_a_layer_with_state_cannot_be_replaced():
    with pytest.raises(InputError, match="keeps state"):
        micro_rt.run(micro_rt.load(MODELS / "streaming_int8.tflite"), [], kernels={"READ_VARIABLE": overwrites})


C_SOURCE = r"""
#include <stdio.h>
#include <stdlib.h>
#include "micro_rt_kernel.h"

static int describe(const micro_rt_layer *l, const int8_t *weights, const void *bias)
{
    const micro_rt_tensor *w = l->inputs[1];
    printf("%s %s %d|", l->operator_name, l->rounding, l->input_count);
    printf("%d %d %d %d ", l->window[0], l->window[1], l->stride[0], l->stride[1]);
    printf("%d %d ", l->dilation[0], l->dilation[1]);
    printf("%d %d|%d %d %d %d|", l->padding[0], l->padding[1], l->input_offsets[0], l->output_offset, l->low, l->high);
    printf("%d %d|", l->output_multipliers[1], l->output_shifts[1]);
    printf("%d %d %d %g|", w->size, w->rank, w->shape[1], w->scales[1]);
    printf("%d %d %d %g", weights[11], bias == NULL, l->inputs[2]->type, micro_rt_number(l, "stride_w"));
    return MICRO_RT_OK;
}

/* The first input value chooses what goes wrong. The name is one that the host program uses too. */
int run(const micro_rt_layer *layer, const void *const inputs[], void *const outputs[])
{
    const int8_t *x = inputs[0];
    volatile int8_t *y = outputs[0];
    int at;
    for (at = x[0] == 10; at < layer->outputs[0]->size; ++at) {
        y[at] = layer->input_count == 1 ? (int8_t)-x[at] : 0;
    }
    switch (x[0]) {
    case 11: y[4] = 0x5A; break;
    case 12: y[-1] = 0; break;
    case 13: ((int8_t *)(uintptr_t)x)[2] = 9; break;
    case 14: y[1] = x[4]; break;
    case 15: puts("last words"); abort();
    case 16: exit(0);
    case 17: return 3;
    case 18: return MICRO_RT_DECLINED;
    case 19: for (;;) { y[0] = 0; }
    case 20: printf("read %d", getchar()); break;
    }
    return layer->input_count == 3 ? describe(layer, inputs[1], inputs[2]) : MICRO_RT_OK;
}
"""


@pytest.fixture(scope="module")
def c_file(tmp_path_factory):
    if not shutil.which("cc"):
        pytest.skip("needs cc")
    path = tmp_path_factory.mktemp("a folder") / "kernel.c"
    path.write_text(C_SOURCE, encoding="utf-8")
    return path


@pytest.fixture(scope="module")
def c_kernel(c_file):
    return micro_rt.CKernel(c_file, function="run", flags=["-std=c99", "-O0", *STRICT])


def test_c_is_given_the_layer(c_kernel, capsys):
    micro_rt.run(convolution(), [np.zeros((1, 1, 4, 5, 1), np.int8)], kernels={0: c_kernel})
    expected = f"CONV_2D double 3|3 2 1 2 2 1 2 0|-3 -7 -7 -4|{3 * 2**29} -2|12 4 3 0.75|11 1 -1 2"
    assert capsys.readouterr().err.startswith(expected)


@pytest.mark.parametrize(
    ("choice", "message"),
    [
        (10, "leaves unwritten, .* byte 0 of output 0"),
        (11, "writes past the end, to byte 4 of output 0"),
        (12, "writes before the start, to byte -1 of output 0"),
        (13, "writes to byte 2 of input 0"),
        (14, "computes from memory outside its inputs, byte 1 of output 0"),
        (15, r"(crashes|exit code).*\nlast words"),
        (16, "ends the program instead of returning"),
        (17, "returns the status 3"),
        (18, "declines"),
        (19, "does not return in 0 s. Set MICRO_RT_MAX_KERNEL_SECONDS"),
    ],
)
def test_c_that_misbehaves_does_no_harm(c_kernel, choice, message, monkeypatch):
    model, x = two_relus(), X.copy()
    x[1, 0, 0] = choice
    with monkeypatch.context() as patch:
        patch.setenv("MICRO_RT_MAX_KERNEL_SECONDS", "0" if choice == 19 else "60")
        with pytest.raises(KernelError, match=message):
            micro_rt.run(model, [x], kernels={1: c_kernel})
    assert_same_bits(micro_rt.run(model, [X], kernels={1: c_kernel})[0], -np.maximum(X, 0))


def test_c_that_reads_and_prints_cannot_disturb_its_vectors(c_kernel, capsys):
    x = np.full((5000, *X.shape[1:]), 3, np.int8)
    x[0, 0, 0] = 20
    assert_same_bits(micro_rt.run(two_relus(), [x], kernels={1: c_kernel})[0], -x)
    assert capsys.readouterr().err.startswith("read -1")


def test_c_that_does_not_build(c_file, tmp_path, monkeypatch):
    monkeypatch.setenv("CFLAGS", "-O0")
    with pytest.raises(KernelError, match=r"kernel.c defines no int kernel\("):
        micro_rt.run(two_relus(), [X], kernels={0: c_file})
    (tmp_path / "bad.c").write_text("int kernel(void) { return undeclared; }", encoding="utf-8")
    with pytest.raises(KernelError, match=r"(?s)cannot build .*bad.c:1:.*undeclared"):
        micro_rt.CKernel(tmp_path / "bad.c")
    monkeypatch.setenv("CC", "no-such-compiler")
    with pytest.raises(KernelError, match="cannot run the C compiler no-such-compiler"):
        micro_rt.CKernel(c_file)
