"""A C firmware with one broken layer, the checksum lines that it prints, and what ``check`` makes of them."""

import json
import re
import zlib

import numpy as np
import pytest

from micro_rt.model.builder import link, subgraph, tensor
from tests.support.boards import checked, codes, dense, dense_chain, log_of, write_bundle
from tests.support.c_programs import build_program, compile_c
from tests.support.commands import cli
from tests.support.paths import MODELS, ROOT

EXAMPLES = ROOT / "kernels" / "examples"
WIDTHS = (16, 40, 24, 12)
BREAKS = {
    "truncation": (
        "high >= 0 ? (high + half) >> right : -((half - high) >> right)",
        "floor_shift(high, right) + 0 * half",
    ),
    "last-tap-dropped": ("tap < params->depth", "tap < params->depth - 1"),
    "output-zero-point-dropped": (" + params->output_offset", ""),
    "unheard-of": ("* w[tap]", "* w[tap ^ 1]"),
}
FIRMWARE = """
#include <stdio.h>
#include <stdlib.h>
#include "fully_connected_int8.h"
#include "golden_layers.h"

%s
static void (*const kernels[])(const fully_connected_int8_params *, const int8_t *, int8_t *) = {%s};
static const int widths[] = {16, 40, 24, 12};
static int8_t layers[3][40];
static const int8_t *input;

void golden_print(const char *line) { printf("\\033[0;32mI (412) model: %%s\\033[0m\\r\\n", line); }

static const void *find(int index)
{
    int at;
    for (at = 0; golden_tensors[at].index != index; ++at) {}
    return at ? layers[at - 1] : input;
}

/* The arguments: the kernel of layer 1, and the first vector on which it is used. */
int main(int count, char **words)
{
    const int8_t *const weights[] = {weights_0, weights_1, weights_2};
    int vector, layer, at, differing = 0;
    puts("bootloader: image CRC32: 0x1234ABCD");
    for (vector = 0; count == 3 && vector < GOLDEN_VECTORS; ++vector) {
        input = golden_input_0[vector];
        for (layer = 0; layer < 3; ++layer) {
            fully_connected_int8_params params = {1, 0, 0, 0, 0, -3, 3, 1 << 30, -7, -128, 127};
            params.depth = widths[layer], params.units = widths[layer + 1], params.weights = weights[layer];
            kernels[layer == 1 && vector >= atoi(words[2]) ? atoi(words[1]) : 0](
                &params, layer ? layers[layer - 1] : input, layers[layer]);
            printf("values %%d.%%d:", vector, layer);
            for (at = 0; at < params.units; ++at) printf(" %%d", layers[layer][at]);
            puts("");
        }
        differing += golden_print_layers(vector, find);
    }
    return differing;
}
"""


@pytest.fixture(scope="module")
def board(tmp_path_factory):
    """The bundle, and a function that runs the firmware with a break from some vector on."""
    folder = tmp_path_factory.mktemp("board")
    bundle = write_bundle(folder, dense_chain((1, WIDTHS[0]), WIDTHS[1:]), [codes(9, 3, 1, WIDTHS[0])], layers=True)
    right = (EXAMPLES / "fully_connected_int8.c").read_text(encoding="utf-8")
    parts = ['#define GOLDEN_DEFINE_VECTORS\n#include "golden.h"', right]
    for number, (old, new) in enumerate(BREAKS.values(), 1):
        assert old in right
        parts.append(
            re.sub(r"(floor_shift|requantize|fully_connected_int8)\(", rf"\1_{number}(", right.replace(old, new))
        )
    for number in range(3):
        weights = codes(number, WIDTHS[number + 1], WIDTHS[number])
        parts.append(f"static const int8_t weights_{number}[] = {{{', '.join(map(str, weights.flat))}}};")
    kernels = ["fully_connected_int8", *(f"fully_connected_int8_{at + 1}" for at in range(len(BREAKS)))]
    run = build_program(folder, FIRMWARE % ("\n".join(parts), ", ".join(kernels)), f"-I{bundle}", f"-I{EXAMPLES}")
    return bundle, lambda name=None, start=0: run(str([None, *BREAKS].index(name)), str(start))


def values(log, vector, layer):
    return np.array(re.search(rf"values {vector}\.{layer}:(.*)", log)[1].split(), np.int8)


def test_the_bundle_holds_what_a_right_firmware_computes(board):
    bundle, run = board
    differing, log = run()
    assert differing == 0
    records = json.loads((bundle / "manifest.json").read_text(encoding="utf-8"))["layers"]
    with np.load(bundle / "vectors.npz") as arrays:
        for layer, record in enumerate(records[1:]):
            assert arrays[f"tensor/{record['tensor']}"][2, 0].tolist() == values(log, 2, layer).tolist()
            assert record["crc32"][2] == zlib.crc32(values(log, 2, layer).tobytes())
            assert f"vector 2 layer {layer} tensor {record['tensor']} CRC32: 0x{record['crc32'][2]:08X} ok" in log
    assert checked(bundle, log, expect=0)["checked_vectors"] == [0, 1, 2]


@pytest.mark.parametrize("name", BREAKS)
def test_checksums_name_the_layer_and_the_fault(board, name):
    bundle, run = board
    differing, log = run(name, start=1)
    report = checked(bundle, log)
    assert differing == log.count("DIFFERS") > 0
    assert (report["vector"], report["first_layer"]["layer"], report["first_layer"]["located"]) == (1, 1, True)
    assert report["causes"] == []  # the fault would have shown in vector 0 too
    assert checked(bundle, run(name)[1])["causes"] == ([] if name == "unheard-of" else [name])
    assert checked(bundle, log, "--vector", 0, expect=0)["match"]


def test_a_fault_is_found_from_the_output_alone(board):
    bundle, run = board
    report = checked(bundle, values(run("last-tap-dropped")[1], 0, 2))
    assert report["causes"] == ["last-tap-dropped"]
    assert report["explanations"][0]["departure"]["layer"] == 1
    assert not report["first_layer"]["located"]


def test_dumps_of_layers_tell_an_own_error_from_an_inherited_one(board, tmp_path):
    bundle = write_bundle(tmp_path, dense_chain((1, WIDTHS[0]), WIDTHS[1:]), [codes(9, 3, 1, WIDTHS[0])])
    right, log = board[1]()[1], board[1]("unheard-of")[1]
    dumps = [each for at in range(3) for each in ("--layer", at, "--dump", log_of(bundle, values(log, 0, at), f"{at}"))]
    tensors = cli("check", bundle, *dumps, "--json", expect=1).json["tensors"]
    assert [(each["match"], each["inherited"]) for each in tensors] == [(True, False), (False, False), (False, True)]
    pairs = enumerate(zip(values(right, 0, 1).tolist(), values(log, 0, 1).tolist(), strict=True))
    assert tensors[1]["elements"] == [{"index": [0, at], "expected": a, "actual": b} for at, (a, b) in pairs if a != b]


def test_the_lines_of_tflms_benchmark(board):
    bundle, run = board
    x, right, wrong = codes(9, 3, 1, 16)[0], values(run()[1], 0, 2), values(run("truncation")[1], 0, 2)

    def lines(x, y):
        return f"Input CRC32: 0x{zlib.crc32(x):X}\n\nFULLY_CONNECTED took 91 ticks\nOutput CRC32: 0x{zlib.crc32(y):X}\n"

    assert checked(bundle, lines(x, right), expect=0)["match"]
    assert checked(bundle, lines(x[:, ::-1].copy(), wrong))["first_layer"]["layer"] is None
    both = lines(x, right) + lines(x, wrong)
    assert checked(bundle, both)["differing_vectors"] == [1]
    assert "--occurrence" in checked(bundle, both, "--vector", 0, expect=2)["error"]["message"]
    assert "truncation" in checked(bundle, both, "--occurrence", -1)["causes"]
    beside = checked(bundle, lines(x, wrong) + f"output: {wrong.tolist()}")["tensors"][-1]
    assert beside["differing_elements"] == np.count_nonzero(right != wrong)


def test_a_cut_log_is_no_match(board):
    bundle, run = board
    cut = run()[1].rpartition("CRC32: 0x")
    assert (
        "3 of the 4 tensors of vector 2" in checked(bundle, cut[0] + cut[1] + cut[2][:5], expect=2)["error"]["message"]
    )
    assert checked(bundle, cut[0], "--layer", 1, expect=0)["match"]


@pytest.mark.parametrize(
    ("log", "flags", "message"),
    [
        ("1 2 3", [], "has 3 int8 values, expected 12"),
        ("layer 9 crc=0x12", [], "the model has no layer 9"),
        ("vector 1 layer 2 CRC32: 0x12", ["--vector", 0], "no checksums of vector 0"),
        ("vector 3 layer 2 CRC32: 0x12", [], "there is no vector 3"),
        ("1 2 3", ["--tensor", "logits"], "no values for tensor logits"),
        ("1 2 3", ["--output", 1], "no values for output 1"),
        ("1 2 3", ["--layer", 1, "--output", 0], "only one of"),
        ("1 2 3", ["--layer", 1, "--layer", 2], "no record names layer 1"),
    ],
)
def test_an_unusable_dump(board, log, flags, message):
    assert message in checked(board[0], log, *flags, expect=2)["error"]["message"]


def test_a_flag_for_dumps_needs_a_dump(board):
    assert "--vector needs --dump" in cli("check", board[0], "--vector", 0, expect=2).err


def test_the_header_stands_alone_under_any_prefix(tmp_path):
    flags = "--layers", "--prefix", "kws", "--count", 1, "--input", MODELS / "one_weight_input.npy"
    cli("golden", MODELS / "one_weight.tflite", "-o", tmp_path / "bundle", *flags)
    assert "golden_print" not in (tmp_path / "bundle" / "golden_layers.h").read_text(encoding="ascii")
    (source := tmp_path / "unused.c").write_text('#include "bundle/golden_layers.h"\n', encoding="utf-8")
    compile_c(tmp_path / "c.o", "-Wconversion", "-ffreestanding", "-c", source)
    compile_c(tmp_path / "cpp.o", "-xc++", "-c", source, compiler="g++", standard="c++11")


@pytest.mark.parametrize("line", ["vector {0} output {1}: {2}", "[ 1.25] Test #{0}, out{1} = [{2}]"])
@pytest.mark.parametrize("outputs", [1, 2])
def test_one_log_may_hold_every_output_of_every_vector(line, outputs, tmp_path):
    x, ys = tensor("int8", (1, 4), 1.0), [tensor("int8", (1, 4), 1.0) for _ in range(outputs)]
    layers = [dense(x, np.eye(4, dtype=int) * (at + 1), y, 1.0) for at, y in enumerate(ys)]
    inputs = codes(0, 12, 1, 4) // 4
    bundle = write_bundle(tmp_path, link(subgraph(*layers, outputs=ys)), [inputs])
    results = np.stack([inputs[:, 0] * (at + 1) for at in range(outputs)], axis=1)
    results[10, -1, 2] += 1
    rows = (line.format(*at, " ".join(map(str, results[at]))) for at in np.ndindex(results.shape[:2]))
    log = "\n".join(["ready", *rows])
    assert [each["match"] for each in checked(bundle, log, "--vector", 1, expect=0)["tensors"]] == [True] * outputs
    assert checked(bundle, log, "--vector", 10)["first_layer"]["layer"] == outputs - 1
    assert checked(bundle, log)["differing_vectors"] == [10]


def test_a_dump_with_the_size_of_a_layer_gets_a_hint(tmp_path):
    bundle = write_bundle(tmp_path, dense_chain((1, 4), [6, 3]), [codes(0, 1, 1, 4)])
    assert checked(bundle, codes(1, 6), expect=2)["error"]["message"].endswith("--layer N: that size fits 0")


@pytest.mark.parametrize("sizes", [(2, 3), (3, 1), (1, 1)])
def test_numbered_outputs_are_not_taken_for_the_rows_of_one(sizes, tmp_path):
    x, ys = tensor("int8", (1, 2), 1.0), [tensor("int8", (1, size), 1.0) for size in sizes]
    layers = [dense(x, [[1, at]] * y.size, y, 1.0) for at, y in enumerate(ys)]
    bundle = write_bundle(tmp_path, link(subgraph(*layers, outputs=ys)), [np.int8([[[5, 2]]])])
    checked(bundle, f"ready\noutput 0:{' 5' * sizes[0]}\noutput 1:{' 7' * sizes[1]}", expect=0)
