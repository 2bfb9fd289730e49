"""The self-test's own log, from compiled C to the verdict of ``check``."""

import re
import zlib

import numpy as np
import pytest

from micro_rt.model.builder import build, layer, tensor
from tests.support.boards import checked, write_bundle
from tests.support.c_programs import build_program

FIRMWARE = """
#include <stdio.h>
#include <string.h>
#include "golden.h"

static const char *fault;
static unsigned char model[] = {%s};

void golden_print(const char *line) { printf("\\033[0;32mI (412) app: %%s\\033[0m\\n", strlen(line) < 80 ? line : ""); }

int golden_invoke(const void *const inputs[], void *const outputs[])
{
    static int vector;
    const float *x = inputs[0];
    float twice[70], *thrice = outputs[0];
    int at;
    golden_probe.model = model;
    golden_probe.model_bytes = sizeof model;
    golden_probe.arena_used = 1234;
    for (at = 0; at < 70; ++at) {
        twice[at] = x[at] + x[at];
        thrice[at] = twice[at] + x[at];
    }
    twice[0] = -twice[0]; /* a NaN */
    thrice[0] = -thrice[0];
    twice[41] += vector >= 1 && !strcmp(fault, "layer");
    thrice[69] += vector >= 1 && !strcmp(fault, "output");
    golden_probe.on_tensor(0, x);
    golden_probe.on_tensor(1, twice);
    return vector++ == 2 && !strcmp(fault, "status") ? -3 : 0;
}

int main(int count, char **words)
{
    fault = words[count - 1];
    model[100] ^= !strcmp(fault, "model");
    return golden_selftest();
}
"""
INPUTS = np.arange(3 * 70, dtype=np.float32).reshape(3, 70)
INPUTS[:, 0] = np.nan


def model():
    x, y, z = (tensor("float32", (70,)) for _ in range(3))
    return build(layer("ADD", [x, x], y), layer("ADD", [y, x], z))


@pytest.fixture(scope="module")
def bundle(tmp_path_factory):
    return write_bundle(tmp_path_factory.mktemp("log"), model(), [INPUTS], layers=True)


def firmware(bundle, folder, *flags):
    source = FIRMWARE % ", ".join(map(str, model().source))
    return build_program(folder, source, f"-I{bundle}", bundle / "golden_selftest.c", *flags)


@pytest.fixture(scope="module")
def run(bundle):
    return firmware(bundle, bundle.parent, "-DGOLDEN_PRINT")


def error(bundle, log):
    return checked(bundle, log, expect=2)["error"]["message"]


def test_a_sound_run_is_a_match_and_tells_the_model_and_the_arena(bundle, run):
    code, log = run("none")
    assert code == 0
    assert f"model CRC32: 0x{zlib.crc32(model().source):08X} ok" in log
    report = checked(bundle, log + log + log[: len(log) // 3].rpartition("\n")[0], expect=0)
    assert (report["exact"], report["checked_vectors"], report["doubts"]) == (True, [0, 1, 2], [])
    assert (report["arena_used_bytes"], report["model_proved"]) == (1234, True)


def test_a_layer_that_no_output_shows_fails_and_is_printed_in_full_once(bundle, run, tmp_path):
    code, log = run("layer")
    assert (code, re.findall(r"vector \d tensor \d at 0", log)) == (1, ["vector 1 tensor 1 at 0"])
    report = checked(bundle, log)
    assert (report["differing_vectors"], report["first_layer"]["layer"]) == ([1, 2], 0)
    assert report["tensors"][1]["elements"] == [{"index": [41], "expected": 222, "actual": 223}]
    assert checked(bundle, log, "--vector", 0, expect=0)["checked_vectors"] == [0]
    assert checked(bundle, log, "--layer", 1, expect=0)["checked_vectors"] == [0, 1, 2]
    silent = firmware(bundle, tmp_path)
    assert (silent("layer"), silent("model")) == ((1, ""), (0, ""))


def test_all_vectors_run_and_only_wrong_large_outputs_are_printed_in_full(bundle, run):
    code, log = run("output")
    assert (code, re.findall(r"vector (\d) output 0 at 0", log)) == (1, ["1", "2"])
    assert checked(bundle, log)["tensors"][-1]["elements"] == [{"index": [69], "expected": 417, "actual": 418}]


@pytest.mark.parametrize(("fault", "code", "words"), [("model", 1, "another model"), ("status", 2, "status -3")])
def test_right_values_do_not_make_a_run_sound(fault, code, words, bundle, run):
    result, log = run(fault)
    assert result == code
    assert words in checked(bundle, log)["failures"][0]


def test_no_lost_line_and_no_wrong_digit_gives_a_verdict(bundle, run):
    lines = run("none")[1].splitlines()
    for at, line in enumerate(lines):
        before, after = lines[:at], lines[at + 1 :]
        assert re.search(
            "cut short|printed 12 lines before it, but the log has 11", error(bundle, "\n".join(before + after))
        )
        garbled = re.sub(r"\w(?=(?: [a-z]+)? #)", lambda digit: "1" if digit[0] == "0" else "0", line, count=1)
        assert re.search("cut short|damaged", error(bundle, "\n".join([*before, garbled, *after])))


def test_a_logger_that_cuts_every_line_gives_no_verdict(bundle, run):
    assert "damaged" in error(bundle, re.sub(r" #\w+", " #", run("output")[1]))


def test_lost_line_ends_do_no_harm_and_damage_hides_no_mismatch(bundle, run):
    assert checked(bundle, run("none")[1].replace("\n", "", 5), expect=0)["exact"]
    report = checked(bundle, run("output")[1].replace("vector 1 output 0 at 16: 0", "vector 1 output 0 at 16: 1"))
    assert report["differing_vectors"] == [2]
    assert any("damaged" in doubt for doubt in report["doubts"])


def test_the_products_own_inferences_are_not_paired_with_the_vectors(bundle, run):
    report = checked(bundle, run("none")[1] + "output: " + " 1.5" * 70, expect=0)
    assert (report["exact"], "is not the self-test's" in report["doubts"][0]) == (False, True)


def test_the_log_of_another_bundle_is_not_a_mismatch(run, tmp_path):
    assert "other inputs" in error(write_bundle(tmp_path, model(), [INPUTS + 1]), run("none")[1])
