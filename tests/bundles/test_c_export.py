"""The exported self-test, compiled and run."""

import numpy as np
import pytest

from micro_rt import load
from micro_rt.bundles.assembly import draft_bundle
from micro_rt.bundles.bundle import read_bundle
from micro_rt.model.builder import build, constant, layer, link, subgraph, tensor
from micro_rt.model.tensor_types import OPAQUE_TYPES, TYPE_CODES
from micro_rt.runtime.api import program_for
from micro_rt.stimuli.vector_set import make_vectors
from tests.support.bits import assert_same_bits
from tests.support.c_programs import build_program
from tests.support.commands import cli, saved
from tests.support.paths import MODELS, ROOT

EXAMPLES = ROOT / "kernels" / "examples"
PRELUDE = """
#include <stdio.h>
#include <string.h>
#include "golden.h"
void golden_report(int vector, int output, long index, const void *actual) {
    printf("%d %d %ld", vector, output, index);
    (void)actual;
}
"""


def export(folder, model, given=None, count=8, prefix="golden", target=None):
    program = program_for(model, target)
    vectors = make_vectors(program, count, given=given)
    draft_bundle(program, vectors, 0, prefix).write(folder)
    return vectors


def firmware(folder, source, *more, **toolchain):
    selftest = folder / "golden_selftest.c"
    return build_program(folder, PRELUDE + source, *more, "-DGOLDEN_REPORT", selftest, **toolchain)


def identity(*tensors):
    return link(subgraph(inputs=tensors, outputs=tensors))


@pytest.mark.parametrize(
    ("right", "wrong"),
    [("", ""), ("tap < params->depth", "tap < params->depth - 1"), ("-((half - high) >> right)", "-(-high >> right)")],
    ids=["right", "last tap dropped", "negative values truncated"],
)
def test_the_selftest_passes_a_right_kernel_and_fails_a_broken_one(right, wrong, tmp_path):
    weights, bias = np.random.default_rng(0).integers(-127, 128, (4, 8)), [100, -200, 300, 0]
    operands = tensor("int8", (2, 8), 0.5, 3), constant("int8", weights, 0.25), constant("int32", bias, 0.125)
    model = saved(build(layer("FULLY_CONNECTED", operands, tensor("int8", (2, 4), 32.0, -5))), tmp_path)
    cli("golden", model, "-o", tmp_path / "b")
    kernel = (EXAMPLES / "fully_connected_int8.c").read_text(encoding="utf-8")
    assert right in kernel
    source = f"""{kernel.replace(right, wrong)}
        static const int8_t weights[] = {{{", ".join(map(str, weights.flat))}}};
        static const int32_t bias[] = {{{", ".join(map(str, bias))}}};
        int golden_invoke(const void *const inputs[], void *const outputs[]) {{
            const fully_connected_int8_params params = {{2, 8, 4, weights, bias, -3, -5, 1 << 30, -7, -128, 127}};
            fully_connected_int8(&params, inputs[0], outputs[0]);
            return 0;
        }}
        int main(void) {{ return golden_selftest(); }}"""
    assert firmware(tmp_path / "b", source, f"-I{EXAMPLES}")()[0] == (1 if right else 0)


def test_every_type_is_compared_to_its_last_element(tmp_path):
    kinds = [kind for kind in TYPE_CODES if kind not in OPAQUE_TYPES]
    model = identity(*(tensor(kind, (5,), name=kind) for kind in kinds), tensor("int8", (0,)))
    given = [np.zeros((1, *each.shape), each.dtype) for each in model.inputs]
    for array in (array for array in given if array.dtype.kind in "iu" and array.size):
        array[0, :2] = np.iinfo(array.dtype).min, np.iinfo(array.dtype).max
    vectors = export(tmp_path, model, given, target="onert-micro")  # TFLM refuses int2 and uint4
    for ours, read in zip(vectors.outputs, read_bundle(tmp_path).vectors.outputs, strict=True):
        assert (ours.dtype, ours.tobytes()) == (read.dtype, read.tobytes())
    sizes = ", ".join(f"GOLDEN_INPUT_{position}_BYTES" for position in range(len(model.inputs)))
    source = f"""#include <stdlib.h>
        static const size_t sizes[] = {{{sizes}}};
        static int victim, calls;
        int golden_invoke(const void *const inputs[], void *const outputs[]) {{
            for (int i = 0; i < GOLDEN_INPUTS; ++i) {{
                if (((uintptr_t)inputs[i] | (uintptr_t)outputs[i]) % 16) return 1;
                memcpy(outputs[i], inputs[i], sizes[i]);
            }}
            if (victim >= 0 && calls++ == 2) ((unsigned char *)outputs[victim])[sizes[victim] - 1] ^= 1;
            return 0;
        }}
        int main(int count, char **words) {{ victim = atoi(words[count - 1]); return golden_selftest(); }}"""
    program = firmware(tmp_path, source, "-O2", "-Wconversion", "-Wshadow")
    assert program("-1") == (0, "")
    for position, kind in enumerate(kinds):
        assert program(str(position)) == (1, f"2 {position} {9 if 'complex' in kind else 4}"), kind


def test_floats_are_bits_and_unwritten_outputs_fail(tmp_path):
    values = np.float32([[np.nan, np.inf, -0.0, 1e-45]] * 2)
    vectors = export(tmp_path, identity(tensor("float32", (4,))), [values], count=2)
    assert_same_bits(vectors.outputs, [values])
    source = """
        static char mode;
        static int calls;
        int golden_invoke(const void *const inputs[], void *const outputs[]) {
            uint32_t bits[] = {0xffc01234, 0x7f800000, 0x80000000, 1};
            (void)inputs;
            if (mode == 'n') bits[0] = 0x7f800000;
            if (mode == 'i') bits[1] = 0x7f800001;
            if (mode == 'z') bits[2] = 0;
            if (mode != 'u' || calls++ == 0) memcpy(outputs[0], bits, sizeof bits);
            return mode == 'f' ? -1 : 0;
        }
        int main(int count, char **words) { mode = words[count - 1][0]; return golden_selftest(); }"""
    program = firmware(tmp_path, source)
    results = [program(mode) for mode in ("right", "nan", "infinity", "zero", "unwritten", "fails")]
    assert results == [(0, ""), (1, "0 0 0"), (1, "0 0 1"), (1, "0 0 2"), (1, "1 0 0"), (2, "")]


@pytest.mark.parametrize("toolchain", [{}, {"compiler": "g++", "standard": "c++11"}], ids=["C", "C++"])
def test_two_bundles_with_odd_names_link_together_without_a_hook(toolchain, tmp_path):
    name = "*/ #error x /* ??/\n\\\u00fc\0{{ p }}"
    source, files = "", []
    for prefix in ("kws", "vww"):
        export(tmp_path / prefix, identity(tensor("int8", (1,), 1.0, name=name)), prefix=prefix)
        files.append(tmp_path / prefix / "golden_selftest.c")
        source += f"""#include "{prefix}/golden.h"
            int {prefix}_invoke(const void *const inputs[], void *const outputs[]) {{
                *(int8_t *)outputs[0] = *(const int8_t *)inputs[0];
                return 0;
            }}\n"""
    source += "int main(void) { return kws_selftest() | vww_selftest(); }\n"
    assert build_program(tmp_path, source, *files, **toolchain)() == (0, "")


def test_only_a_sequence_is_reset_and_only_once(tmp_path):
    export(tmp_path / "plain", load(MODELS / "one_weight.tflite"))
    assert b"golden_reset" not in (tmp_path / "plain" / "golden.h").read_bytes()
    export(tmp_path / "b", load(MODELS / "streaming_int8.tflite"))
    assert read_bundle(tmp_path / "b").manifest.get("sequence", bool)
    source = """
        static int step = 5, broken;
        int golden_reset(void) { step = 0; return broken; }
        int golden_invoke(const void *const inputs[], void *const outputs[]) {
            memcpy(outputs[0], golden_output_0[step], GOLDEN_OUTPUT_0_BYTES);
            return inputs[0] != golden_input_0[step++];
        }
        int main(int count, char **words) { (void)words; broken = count > 1; return golden_selftest(); }"""
    program = firmware(tmp_path / "b", source)
    assert (program(), program("broken")) == ((0, ""), (2, ""))


def test_a_model_without_inputs(tmp_path):
    model = saved(build(layer("NEG", [constant("float32", [2])], tensor("float32", (1,)))), tmp_path)
    assert "-2.0" in cli("run", model).out
    assert cli("golden", model, "-o", tmp_path / "b", "--json").json["count"] == 1
    cli("check", tmp_path / "b")
    source = """
        int golden_invoke(const void *const inputs[], void *const outputs[]) {
            const float value = -2;
            (void)inputs;
            memcpy(outputs[0], &value, sizeof value);
            return 0;
        }
        int main(void) { return golden_selftest(); }"""
    assert firmware(tmp_path / "b", source)() == (0, "")
