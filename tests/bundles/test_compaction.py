"""``golden --max-flash``: the board's generator, the budget, and renewal."""

import json
import subprocess

import numpy as np
import pytest

from micro_kernels.primitives.cpu import CPUS
from micro_rt.bundles.bundle import read_bundle
from micro_rt.bundles.renewal import renew_bundle
from micro_rt.errors import InputError
from micro_rt.model.builder import link, subgraph, tensor
from tests.support.boards import codes, dense_chain
from tests.support.c_programs import build_program, compile_c, require_board
from tests.support.commands import cli, contents, saved

SHAPES = {
    "int8": (1, 20, 18, 3), "uint8": (1, 49, 40), "int16": (300,), "int32": (7, 9), "int64": (5,), "bool": (3, 40),
    "float32": (2, 9, 9, 2),
}  # fmt: skip
ECHO = """
#include <string.h>
#include "golden.h"
static int spoiled = -1, vector;
int golden_invoke(const void *const inputs[], void *const outputs[])
{
    %s
    ((unsigned char *)outputs[0])[GOLDEN_OUTPUT_0_BYTES - 1] ^= vector++ == spoiled;
    return 0;
}
int main(int count, char **words)
{
    spoiled = count > 1 && words ? GOLDEN_VECTORS - 1 : -1;
    return golden_selftest();
}
"""
WIDE = dense_chain((1, 1000), [40, 4])


def golden(model, folder, *flags, **expect):
    return cli("golden", saved(model, folder), "-o", folder / "bundle", "--effort", 0, *flags, "--json", **expect).json


def test_the_c_generates_the_inputs_of_every_type_and_checks_outputs_by_checksum(tmp_path):
    tensors = [tensor(*each) for each in SHAPES.items()]
    report = golden(link(subgraph(inputs=tensors, outputs=tensors)), tmp_path, "--max-flash", 16_000, "--unity")
    assert (report["origins"][0], report["origins"][-1], report["count"]) == ("uniform", "generated", 32)
    folder = tmp_path / "bundle"
    assert len(np.unique(read_bundle(folder).vectors.inputs[0][2:])) == 256
    copies = "".join(f"memcpy(outputs[{at}], inputs[{at}], GOLDEN_INPUT_{at}_BYTES);" for at in range(len(tensors)))
    run = build_program(tmp_path, ECHO % copies, f"-I{folder}", folder / "golden_selftest.c")
    assert (run(), run("spoil")) == ((0, ""), (1, ""))
    compile_c(
        tmp_path / "o.o",
        "-xc++",
        "-c",
        folder / "golden_selftest.c",
        "-DGOLDEN_PRINT",
        compiler="g++",
        standard="c++11",
    )


@pytest.mark.parametrize(
    ("limit", "flags", "level"), [(4000, [], "-O2"), (4500, ["--layers"], "-O3"), (7000, ["--count", 20], "-Os")]
)
def test_the_object_file_keeps_the_budget(limit, flags, level, tmp_path):
    require_board(CPUS["cortex-m4"])
    assert golden(WIDE, tmp_path, "--max-flash", limit, *flags)["count"] >= 8
    arguments = level, "-mthumb", "-mcpu=cortex-m4", "-DGOLDEN_PRINT", "-c", tmp_path / "bundle" / "golden_selftest.c"
    compile_c(tmp_path / "o.o", *arguments, compiler="arm-none-eabi-gcc")
    sizes = subprocess.run(["arm-none-eabi-size", tmp_path / "o.o"], capture_output=True, text=True, check=True).stdout
    assert limit - 2500 < sum(map(int, sizes.split()[6:8])) <= limit


def test_the_users_vectors_come_first_and_aimed_ones_fill_the_room(tmp_path):
    np.save(tmp_path / "x.npy", codes(0, 1, 1, 1000))
    report = golden(WIDE, tmp_path, "--max-flash", 7000, "--input", tmp_path / "x.npy", "--effort", 0.02)
    assert [each == "generated" for each in report["origins"][:4]] == [False, False, False, True]
    assert (report["origins"][0], report["strength"]["caught"] > 0) == ("user", True)
    assert cli("check", tmp_path / "bundle", "--json").json["match"]
    too_little = golden(WIDE, tmp_path, "--max-flash", 4000, "--input", tmp_path / "x.npy", expect=2)
    assert "of --input must be stored" in too_little["error"]["message"]


def test_a_budget_that_suffices_changes_nothing(tmp_path):
    golden(WIDE, tmp_path, "--count", 3)
    plain = contents(tmp_path / "bundle")
    golden(WIDE, tmp_path, "--count", 3, "--max-flash", 100_000)
    assert contents(tmp_path / "bundle") == plain


def test_renewal_keeps_the_recipes_and_refuses_wrong_ones(tmp_path):
    golden(WIDE, tmp_path, "--max-flash", 5000)
    folder = tmp_path / "bundle"
    assert renew_bundle(folder) == []
    entries = json.loads((folder / "manifest.json").read_text(encoding="ascii"))
    for recipes, words in ([[[1] * 7]], "not those that"), ([[[0.5] * 7]], "does not fit"), ([[1]], "seven numbers"):
        (folder / "manifest.json").write_text(json.dumps(entries | {"recipes": recipes}), encoding="ascii")
        with pytest.raises(InputError, match=words):
            renew_bundle(folder)


def test_the_size_includes_an_embedded_model_and_a_large_bundle_gets_a_hint(tmp_path):
    report = golden(WIDE, tmp_path, "--count", 2, "--glue")
    assert report["flash_bytes"] == 2 * (1008 + 16) + len(WIDE.source)
    for count, has_hint in ((2, False), (70, True)):
        shown = cli("golden", tmp_path / "model.tflite", "-o", tmp_path / "b", "--effort", 0, "--count", count).out
        assert ("--max-flash" in shown) == has_hint
