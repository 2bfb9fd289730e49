"""The verdict on a C kernel: memory faults, stale statics, sanitizers, and other CPUs."""

import shutil

import numpy as np
import pytest

import micro_rt
from micro_kernels.primitives.cpu import CPUS
from micro_rt import CKernel, compare_kernel
from micro_rt.model.builder import build, constant, layer, tensor
from tests.support.c_programs import require_board
from tests.support.commands import cli
from tests.support.paths import ROOT

pytestmark = pytest.mark.skipif(not shutil.which("cc"), reason="needs cc")

EXAMPLES = ROOT / "kernels" / "examples"
MAXIMUM = """
#include "micro_rt_kernel.h"
#include "larger.h"

int kernel(const micro_rt_layer *layer, const void *const inputs[], void *const outputs[])
{
    static int cached_size, cached_index = -1;
    const float *x = inputs[0];
    float *y = outputs[0];
    volatile int large = 2147483646;
    if (cached_index < 0 || (BUG != 1 && cached_index != layer->index)) {
        cached_index = layer->index;
        cached_size = layer->inputs[0]->size;
    }
    for (int i = 0; i < layer->inputs[0]->size; ++i) y[i] = i < cached_size ? larger(x[i]) : 1;
    if (BUG == 2 && cached_size > 2) (void)((const volatile float *)x)[cached_size];
    if (BUG == 3 && cached_size > 2) large += 2;
    return MICRO_RT_OK;
}
"""
DENSE = """
#include "fully_connected_float.c"
#include "micro_rt_kernel.h"

int kernel(const micro_rt_layer *layer, const void *const inputs[], void *const outputs[])
{
    const int32_t *shape = layer->inputs[1]->shape;
    const fully_connected_float_params params = {
        1, shape[1], shape[0], inputs[1], inputs[2], layer->float_low, layer->float_high};
    fully_connected_float(&params, inputs[0], outputs[0]);
    return MICRO_RT_OK;
}
"""


@pytest.fixture
def relu(tmp_path):
    """Runs the command on a kernel of two files and a header in a third place."""
    (tmp_path / "include").mkdir()
    files = {
        "relu.c": MAXIMUM,
        "larger.c": "float larger(float x) { return x < 0 ? 0 : x; }",
        "include/larger.h": "float larger(float x);",
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text, encoding="utf-8")
    words = tmp_path / "relu.c", tmp_path / "larger.c", "RELU", "--type", "float32", "-I", tmp_path / "include"
    return lambda *more, expect: cli("kernel", *words, "--count", 12, *more, expect=expect)


def test_a_cache_that_goes_by_the_index_matches(relu):
    record = relu("-DBUG=0", "--json", expect=0).json
    assert (record["match"], record["instructions"]) == (True, None)


def test_a_stale_static_is_caught_and_named(relu):
    assert "carries something over" in relu("-D", "BUG=1", "--json", expect=1).json["counterexample"]["note"]


def test_a_stray_read_is_shrunk_and_saved(relu, tmp_path):
    record = relu("-DBUG=2", "--json", "-o", tmp_path / "case", expect=1).json
    assert not record["match"]
    assert record["counterexample"]["fault"] == "reads past the end, at byte 12 of input 0, which has 12 bytes"
    assert "MATCH" in cli("check", tmp_path / "case").out


def test_a_sanitizer_fails_the_run(relu, monkeypatch):
    monkeypatch.setenv("CFLAGS", "-O0 -fsanitize=undefined")
    assert "signed integer overflow" in relu("-DBUG=3", "--json", expect=1).json["counterexample"]["fault"]


def test_what_emulation_lacks_is_named(relu, monkeypatch, tmp_path):
    assert "tflm@CPU" in relu("--emulate", expect=2).err
    assert "need a kernel in C" in cli("kernel", EXAMPLES / "softmax_table.py", "SOFTMAX", "-DX", expect=2).err
    assert "need --emulate" in cli("kernel", EXAMPLES / "fully_connected_dsp.c", "FULLY_CONNECTED", expect=2).err
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("CC", raising=False)
    for cpu, package in ("cortex-m4", "gcc-arm-none-eabi"), ("rv32imc", "qemu-system-misc"):
        assert package in relu("--emulate", "--target", f"tflm@{cpu}", expect=2).err


@pytest.mark.parametrize(("name", "cpu", "most"), [("dsp", "cortex-m4", 3), ("helium", "cortex-m55", 0.8)])
def test_the_examples_match_in_few_instructions(name, cpu, most):
    require_board(CPUS[cpu])
    kernel, target = CKernel(EXAMPLES / f"fully_connected_{name}.c", emulate=True), f"cmsis-nn@{cpu}"
    assert compare_kernel(kernel, "FULLY_CONNECTED", target=target, count=10)
    model, x = micro_rt.load(ROOT / "golden/models/digits_int8.tflite"), np.zeros((1, 1, 8, 8, 1), np.int8)
    report = compare_kernel(kernel, "FULLY_CONNECTED", model, [x], target=target)
    assert report.match
    assert report.instructions_per_multiply_add == report.instructions / (128 * 10) < most


@pytest.mark.parametrize(
    ("compiler", "emulate", "match"), [("cc", False, False), ("cc", True, True), ("clang", True, False)]
)
def test_a_float_kernel_matches_only_where_it_is_fused(compiler, emulate, match, tmp_path, monkeypatch):
    require_board(CPUS["cortex-m4"])
    if not shutil.which(compiler):
        pytest.skip(f"needs {compiler}")
    monkeypatch.setenv("CC", compiler)
    (tmp_path / "dense.c").write_text(DENSE, encoding="utf-8")
    random = np.random.default_rng(0)
    operands = tensor("float32", (1, 3)), constant("float32", random.standard_normal((1, 3), np.float32))
    model, x = (
        build(layer("FULLY_CONNECTED", operands, tensor("float32", (1, 1)))),
        random.random((16, 1, 3), np.float32),
    )
    kernel = CKernel(tmp_path / "dense.c", flags=[f"-I{EXAMPLES}"], emulate=emulate)
    report = compare_kernel(kernel, 0, model, [x], target="tflm@cortex-m4")
    assert report.match == match
    assert ("it equals tflm@cortex-m4+no-fma" in str(report)) != match
    assert ("--emulate" in str(report)) != emulate
