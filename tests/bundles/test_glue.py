"""The glue and the Unity test, compiled against stand-ins for the libraries and run."""

import re
import shutil
import subprocess
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from circle_schema.v0_10 import circle

import micro_rt
from micro_rt.bundles.bundle import read_bundle
from micro_rt.bundles.firmware import registration_lines
from micro_rt.model.builder import build, constant, layer, link, subgraph, tensor
from micro_rt.runtime.api import program_for
from micro_rt.runtime.memory import plan_memory
from tests.support.bits import assert_same_bits
from tests.support.boards import checked, dense_chain
from tests.support.c_programs import build_program
from tests.support.commands import cli, saved
from tests.support.paths import MODELS
from tests.support.stateful_models import running_total

MOCKS = Path(__file__).parent / "mocks"
TWICE = """
#include <stdio.h>
#include "golden.h"
extern "C" void golden_print(const char *line) { puts(line); }
int main() { return golden_selftest() ? golden_selftest() : 10 * golden_selftest(); }
"""


def bundle(model, folder, *flags, name="bundle"):
    cli("golden", saved(model, folder), "-o", folder / name, "--count", 4, "--effort", 0, *flags)
    return folder / name


def glued(folder, *more, source=TWICE):
    headers = folder / "tensorflow" / "lite" / "micro"
    headers.mkdir(parents=True, exist_ok=True)
    for name in ("interpreter", "mutable_op_resolver", "resource_variable", "context", "graph"):
        (headers / f"micro_{name}.h").write_text('#include "tflm.h"\n', encoding="utf-8")
    sources = folder / "golden_glue.cc", folder / "golden_selftest.c"
    flags = f"-I{folder}", f"-I{MOCKS}", "-fno-exceptions", "-fno-rtti"
    return build_program(folder, source, *flags, *sources, *more, compiler="g++", standard="c++11")()


def glue_text(folder):
    return (folder / "golden_glue.cc").read_text(encoding="ascii")


def embedded_model(folder):
    return bytes.fromhex("".join(re.findall(r"0x(\w\w),", glue_text(folder))))


def two_in_two_out():
    pair = tensor("int32", (2,))
    steps = [
        layer("SUB", [pair, tensor("int32", ())], tensor("int32", (2,))),
        layer("REDUCE_PROD", [pair, constant("int32", [0])], tensor("int32", ())),
    ]
    return link(subgraph(*steps, outputs=[each.outputs[0] for each in steps]))


def test_tflm_glue_replays_a_sequence_twice_and_holds_the_model(tmp_path):
    folder = bundle(running_total(), tmp_path, "--glue", "--layers")
    assert glued(folder) == (0, "")
    assert embedded_model(folder) == running_total().source


def test_an_arena_that_is_too_small_is_a_failure_of_the_firmware(tmp_path):
    assert glued(bundle(running_total(), tmp_path, "--glue"), "-DGOLDEN_ARENA_BYTES=512") == (2, "")


@pytest.mark.parametrize(
    ("name", "used"),
    [("models/digits_int8", 3008), ("models/digits_float32", 5888), ("operators/softmax_int16_008", 3504)],
)
def test_the_default_arena_fits_cmsis_nn_with_either_size_of_pointer(name, used, tmp_path):
    """``used`` is ``arena_used_bytes()`` of the real build on x86-64. Loading may take more for a moment."""
    path = MODELS.parent / f"{name}.tflite"
    cli("golden", path, "-o", tmp_path, "--count", 1, "--effort", 0, "--glue", "--target", "tflm")
    ((narrow, wide),) = re.findall(r"ARENA_BYTES .* \? (\d+) : (\d+)", glue_text(tmp_path))
    assert used <= int(wide) < used + 2048
    assert int(narrow) >= plan_memory(program_for(micro_rt.load(path), "cmsis-nn@cortex-m4")).arena.size


def test_the_default_arena_fits_the_cmsis_nn_of_the_targets_own_cpu(tmp_path):
    """Helium's FULLY_CONNECTED keeps an int32 sum for each of the 2,000 rows."""
    folder = bundle(dense_chain((1, 8), [2000]), tmp_path, "--glue", "--target", "tflm@cortex-m55")
    assert int(re.findall(r"ARENA_BYTES .* \? (\d+)", glue_text(folder))[0]) > 2000 + 4 * 2000


def test_only_tflms_glue_is_said_to_show_the_layers(tmp_path):
    flags = saved(two_in_two_out(), tmp_path), "-o", tmp_path / "b", "--glue", "--layers", "--effort", 0
    assert "golden_probe.on_tensor" in cli("golden", *flags, "--target", "onert-micro").out
    assert "golden_probe.on_tensor" not in cli("golden", saved(running_total(), tmp_path), *flags[1:]).out


def test_tflm_glue_prints_the_layers_of_the_main_subgraph_before_they_are_overwritten(tmp_path):
    folder = bundle(running_total(), tmp_path, "--glue", "--layers", "--target", "cmsis-nn@cortex-m4")
    code, log = glued(folder, "-DGOLDEN_PRINT_LAYERS")
    places = ("input 0 tensor 0", "layer 2 tensor 2", "layer 3 tensor 3")
    assert code == 0
    assert re.sub(r"CRC32: \w+ ", "", log).splitlines() == 2 * [
        f"vector {n} {at} ok" for n in range(4) for at in places
    ]


PRODUCT = """
#include <stdio.h>
#include "golden.h"
#include "tflm.h"
extern "C" void golden_print(const char *line) { puts(line); }
alignas(16) static const unsigned char model[] = {%s};
int main()
{
    alignas(16) static uint8_t arena[4096];
    tflite::MicroMutableOpResolver<5> resolver;
    %s
    tflite::MicroAllocator *allocator = tflite::MicroAllocator::Create(arena, sizeof arena);
    tflite::MicroResourceVariables *variables = tflite::MicroResourceVariables::Create(allocator, 1);
    tflite::MicroInterpreter interpreter(tflite::GetModel(model), resolver, allocator, variables);
    const auto kernel = resolver.kernels[0].invoke;
    if (interpreter.AllocateTensors() || interpreter.Invoke() || golden_reset() == 0) return 9;
    golden_attach(interpreter, resolver, model);
    return golden_selftest() + 10 * (resolver.kernels[0].invoke != kernel);
}
"""


def test_the_glue_tests_a_products_interpreter_that_has_run_and_gives_its_kernels_back(tmp_path):
    folder, model = bundle(running_total(), tmp_path, "--glue", "--layers"), running_total()
    source = PRODUCT % (", ".join(map(str, model.source)), "".join(registration_lines(program_for(model))))
    code, log = glued(folder, "-DGOLDEN_ATTACH", "-DGOLDEN_PRINT", source=source)
    report = checked(folder, log, expect=0)
    assert (code, report["model_proved"], report["arena_used_bytes"], len(report["tensors"])) == (0, True, 528, 3)


def test_cmake_builds_the_bundle_and_stops_at_another_model(tmp_path):
    if not shutil.which("cmake"):
        pytest.skip("needs cmake")
    folder = bundle(two_in_two_out(), tmp_path, "--glue", "--target", "onert-micro", "--prefix", "kws")
    (tmp_path / "main.c").write_text(
        '#include "golden.h"\nint main(void) { return kws_selftest(); }\n', encoding="ascii"
    )
    lines = (
        "cmake_minimum_required(VERSION 3.13)", "project(app C CXX)", f"include({folder.name}/golden.cmake)",
        "add_executable(app main.c)", f'target_include_directories(app PRIVATE "{MOCKS.as_posix()}")',
        "target_link_libraries(app PRIVATE kws_selftest kws_glue)", "kws_require_model(model.tflite)",
    )  # fmt: skip
    (tmp_path / "CMakeLists.txt").write_text("\n".join(lines), encoding="utf-8")
    run = partial(subprocess.run, cwd=tmp_path, capture_output=True, text=True)
    for command in (["cmake", "-B", "build"], ["cmake", "--build", "build"], [tmp_path / "build" / "app"]):
        run(command, check=True)
    saved(running_total(), tmp_path)
    assert "another model" in run(["cmake", "--build", "build"]).stderr


def test_check_tells_whether_a_bundle_belongs_to_a_model(tmp_path):
    folder = bundle(running_total(), tmp_path)
    (tmp_path / "model.cc").write_text(
        f"const unsigned char m[] = {{{str([*running_total().source, 0, 0])[1:-1]}}};", encoding="ascii"
    )
    assert cli("check", folder, "--model", tmp_path / "model.cc", "--json").json["match"]
    assert "another model" in cli("check", folder, "--model", MODELS / "one_weight.tflite", expect=1).out
    assert "needs a bundle" in cli("check", tmp_path / "model.cc", "--model", tmp_path / "model.cc", expect=2).err


def test_onert_micro_glue_keeps_the_life_cycle_and_names_the_kernels(tmp_path):
    folder = bundle(two_in_two_out(), tmp_path, "--glue", "--target", "onert-micro@cortex-m4")
    assert glued(folder) == (0, "")
    assert re.findall(r"REGISTER_KERNEL\(.*", glue_text(folder)) == [
        "REGISTER_KERNEL(REDUCE_PROD, ReduceProd)",
        "REGISTER_KERNEL(SUB, Sub)",
    ]


@pytest.mark.parametrize(("identifier", "code"), [("TFL3", 0), ("none", 2)])
def test_a_macro_names_the_firmwares_own_model(identifier, code, tmp_path):
    folder = bundle(two_in_two_out(), tmp_path, "--glue", "--target", "onert-micro")
    source = TWICE + f'alignas(16) extern const unsigned char shipped[] = "....{identifier}";'
    assert glued(folder, "-DGOLDEN_MODEL=shipped", source=source) == (code, "")


def test_bundles_with_different_prefixes_link_together(tmp_path):
    first = bundle(running_total(), tmp_path, "--glue", "--unity", "--layers", "--prefix", "a", name="a")
    second = bundle(running_total(), tmp_path, "--glue", "--unity", "--layers", "--prefix", "b", name="b")
    source = """
        #include "golden.h"
        #include "../b/golden.h"
        int main() { return a_selftest() + b_selftest(); }
    """
    more = second / "golden_glue.cc", second / "golden_selftest.c", first / "golden_unity.c", second / "golden_unity.c"
    assert glued(first, *more, source=source) == (0, "")
    for name in ("golden_glue.cc", "golden_unity.c"):
        assert re.findall(r"(?i)\bgolden_\w+\b(?!\.)", (first / name).read_text(encoding="ascii")) == []


def test_kernels_are_spelled_as_each_runtime_does(tmp_path):
    x, y, z = (tensor("float32", (1, 2, 2)) for _ in range(3))
    steps = layer("BATCH_MATMUL", [x, x], y), layer("L2_NORMALIZATION", [y], z)
    picked = layer("GATHER_ND", [z, constant("int32", [[0]])], tensor("float32", (1, 2, 2)))
    model = build(*steps, picked)
    tflm = glue_text(bundle(model, tmp_path, "--glue"))
    assert re.findall(r"operators\.Add(\w+)", tflm) == ["BatchMatMul", "GatherNd", "L2Normalization"]
    onert = glue_text(bundle(model, tmp_path, "--glue", "--target", "onert-micro"))
    assert re.findall(r"REGISTER_KERNEL\(\w+, (\w+)", onert) == ["BatchMatMul", "GatherND", "L2Normalize"]


def test_a_tflite_with_old_operator_codes_is_converted_for_onert_micro(tmp_path):
    data = bytearray((MODELS / "one_weight.tflite").read_bytes())
    table = circle.Model.Model.GetRootAs(data).OperatorCodes(0)._tab
    wide_code = table.Pos + table.Offset(10)
    data[wide_code : wide_code + 4] = bytes(4)
    path = saved(micro_rt.load(bytes(data)), tmp_path)

    assert (
        "holds a converted copy" in cli("golden", path, "-o", tmp_path / "b", "--glue", "--target", "onert-micro").err
    )
    converted, vectors = embedded_model(tmp_path / "b"), read_bundle(tmp_path / "b").vectors
    assert converted[4:8] == b"CIR0"
    assert circle.Model.Model.GetRootAs(converted).OperatorCodes(0).BuiltinCode() == 9
    assert_same_bits(micro_rt.run(micro_rt.load(converted), vectors.inputs)[0], vectors.outputs[0])


def test_the_files_belong_to_the_bundle_and_go_with_their_flags(tmp_path):
    folder, names = bundle(running_total(), tmp_path, "--glue", "--unity"), {"golden_glue.cc", "golden_unity.c"}
    assert names < read_bundle(folder).manifest.checksums.keys()
    cli("check", folder)
    bundle(running_total(), tmp_path)
    assert not names & {path.name for path in folder.iterdir()}


def test_a_desktop_target_has_no_glue(tmp_path):
    arguments = MODELS / "one_weight.tflite", "-o", tmp_path / "b", "--glue", "--target", "litert-ref"
    assert "not for litert-ref" in cli("golden", *arguments, expect=2).err
    assert not (tmp_path / "b").exists()


UNITY_FIRMWARE = """
#include <string.h>
#include "golden.h"
int golden_invoke(const void *const inputs[], void *const outputs[]) {
    static int vector;
    memcpy(outputs[0], inputs[0], GOLDEN_OUTPUT_0_BYTES);
    memcpy(outputs[1], inputs[1], GOLDEN_OUTPUT_1_BYTES);
    memcpy(outputs[2], inputs[2], GOLDEN_OUTPUT_2_BYTES);
    if (vector++ == 10) { %s; }
    return 0;
}
"""


@pytest.mark.parametrize(
    ("fault", "report", "message"),
    [
        ("", True, ""),
        ("((int8_t *)outputs[0])[11] = -7", True, "-7 for 1: vector 10, output 0 ('a___/_%s'), index 11"),
        ("((float *)outputs[1])[1] = 2", True, "0x40000000 for 0x3f800000: vector 10, output 1 ('t1'), index 1"),
        ("((int64_t *)outputs[2])[0] = 0", True, "vector 10, output 2 ('t2'), index 0"),
        ("((int8_t *)outputs[0])[0] = 0", False, "An output differs. Compile golden_selftest.c with GOLDEN_REPORT"),
        ("return 1", True, "The firmware could not run the model."),
    ],
    ids=["match", "int8", "float32", "int64", "no report hook", "firmware fails"],
)
def test_the_unity_test_names_the_first_difference(fault, report, message, tmp_path):
    tensors = [tensor("int8", (12,), name='a"\\*/\n%s'), tensor("float32", (2,)), tensor("int64", (1,))]
    np.savez(tmp_path / "x.npz", **{f"input/{at}": np.ones((11, *x.shape), x.dtype) for at, x in enumerate(tensors)})
    model = link(subgraph(inputs=tensors, outputs=tensors))
    folder = bundle(model, tmp_path, "--unity", "--count", 11, "--input", tmp_path / "x.npz")
    flags = f"-I{MOCKS}", "-DGOLDEN_UNITY_MAIN", *["-DGOLDEN_REPORT"] * report
    sources = folder / "golden_selftest.c", folder / "golden_unity.c"
    code, shown = build_program(folder, UNITY_FIRMWARE % fault, *flags, *sources)()
    assert (code, shown.removesuffix(" to learn which.")) == (int(bool(fault)), message)
