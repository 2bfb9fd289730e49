"""Logs of whole runs, in the forms that firmware prints, and the verdicts on them.

The model's layers are identities times 1 and 2, so the right values are known without micro-rt.
"""

import io
import json
import random
import re
import zlib

import numpy as np
import pytest

from micro_rt.diagnosis import board
from micro_rt.diagnosis.causes import Search
from micro_rt.diagnosis.dump_files import DumpFiles
from micro_rt.diagnosis.printed_values import Selection
from micro_rt.errors import InputError
from micro_rt.model.builder import build, constant, layer, tensor
from micro_rt.readers.dumps.log_groups import LONG_STREAM
from micro_rt.readers.dumps.rhythm import Rhythm
from micro_rt.runtime.api import program_for
from tests.support.boards import codes, dense, write_bundle
from tests.support.commands import cli

SCALE = 2.0**-7
X = np.abs(codes(5, 6, 1, 4) // 4)
X[:, 0, 1] *= -1
Y = 2 * X[:, 0]
ALL = tuple(range(len(X)))
NAMES = ("mug_0", "mug_100", "mug_50", "jar_0")
ROWS = {
    "labelled": lambda v, y: f"[00:00:0{v}.127,000] <inf> app: sample {v} scores: {spaced(y)}",
    "from one": lambda v, y: f"Test {v + 1}: {y.tolist()}",
    "marked": lambda v, y: f"{v}: {spaced(y)}",
    "names in a line": lambda v, y: " ".join(
        f"{name}={code}" for name, code in zip(("up", "no", "l", "r"), y, strict=True)
    ),
    "index and score": lambda v, y: "\n".join(f"{at}\t{code * SCALE:.5f}" for at, code in enumerate(y)),
    "names without colons": lambda v, y: "\n".join(f"level {at * 5} {code * SCALE:.5f}" for at, code in enumerate(y)),
    "plain checksums": lambda v, y: f"app: vector {v} layer 1 crc=0x{zlib.crc32(y):X}",
    "chatter": lambda v, y: f"wifi: rssi -{v}1\nsensor ready\n" * (v % 3) + f"output: {spaced(y)}",
    "in order": lambda v, y: f"12:00:01.124 -> output: {spaced(y)}\ntook {v + 9} ms",
    "counted": lambda v, y: f"inference {v + 600} result: {spaced(y)}",
    "titled": lambda v, y: f"=== vector {v} ===\noutput: {spaced(y)}",
    "afterword": lambda v, y: f"output: {spaced(y)}\nvector {v} done",
    "indexed": lambda v, y: "\n".join(f"out[{at}] = {code}" for at, code in enumerate(y)),
    "wrapped": lambda v, y: f"vector {v} output:\n{spaced(y[:2])}\n{spaced(y[2:])}",
    "bare": lambda v, y: spaced(y, ","),
    "table": lambda v, y: f"{v},{spaced(y, ',')}",
    "with input": lambda v, y: spaced([*X[v, 0], *y], ","),
    "json": lambda v, y: json.dumps({"sample": v, "ms": 3, "output": y.tolist()}),
    "hex": lambda v, y: f"vector {v}: " + " ".join(f"0x{code % 256:02X}" for code in y.tolist()),
    "beside expected": lambda v, y: f"vector {v} expected: {spaced(Y[v])} got: {spaced(y)}",
    "below expected": lambda v, y: f"Expected:\n{spaced(Y[v])}\noutput: {spaced(y)}",
    "named": lambda v, y: "\n".join(f"  {name}: {code * SCALE:.5f}" for name, code in zip(NAMES, y, strict=True)),
    "edge impulse": lambda v, y: (
        "Predictions (DSP: 3 ms., Classification: 41 ms.):\n"
        + "".join(f"    {name}: {code * SCALE:.5f}\n" for name, code in zip("wxyz", y, strict=True)).replace(
            "x:", "up:"
        )
        + "    anomaly score: -0.213"
    ),
    "decimal commas": lambda v, y: ";".join(f"{code * SCALE:.6f}" for code in y).replace(".", ","),
    "gdb": lambda v, y: f"(gdb) p/d out\n${v + 1} = {{{spaced(y, ', ')}}}",
    "checksums": lambda v, y: f"vector {v} layer 1 tensor 6 CRC32: 0x{zlib.crc32(y):08X} ok",
    "layers": lambda v, y: f"vector {v} input: {spaced(X[v, 0])}\nlayer 0: {spaced(X[v, 0])}\noutput: {spaced(y)}",
}


def spaced(values, separator=" "):
    return separator.join(map(str, values))


def log(form, outputs=Y):
    return "".join(f"{ROWS[form](vector, row)}\n" for vector, row in enumerate(outputs))


def wrong(vector):
    outputs = Y.copy()
    outputs[vector, 2] += 1
    return outputs


@pytest.fixture(scope="module")
def model():
    x, inner, y = (tensor("int8", (1, 4), SCALE) for _ in range(3))
    return build(dense(x, np.eye(4, dtype=int), inner, 1.0), dense(inner, 2 * np.eye(4, dtype=int), y, 1.0))


@pytest.fixture
def weigh(model, monkeypatch):
    """The diagnosis of a log, without the search for causes."""
    monkeypatch.setattr(board, "find_causes", lambda *_, **__: Search())
    own = program_for(model, "tflm")

    def diagnosis(text, program=own, inputs=X, layers=(), **flags):
        data = text if isinstance(text, bytes) else text.encode()
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(data), "ascii"))
        evidence = DumpFiles(("-",), (), layers, (), Selection(**flags)).read(program, len(inputs))
        return board.diagnose(program, [inputs], evidence)

    return diagnosis


@pytest.mark.parametrize("form", ROWS)
def test_records_are_paired_with_their_vectors(form, weigh):
    right = weigh(log(form))
    assert (right.checked, right.match, right.is_exact, right.doubts) == (ALL, True, True, ())
    assert weigh(log(form, wrong(3))).differing == (3,)
    assert weigh(log(form).replace("\n", "\r\n").encode("utf-16")).checked == ALL


@pytest.mark.parametrize(
    "form", ["labelled", "in order", "titled", "indexed", "named", "bare", "layers", "gdb", "marked", "chatter"]
)
def test_one_wrong_value_in_a_long_log_is_found(form, weigh, monkeypatch):
    monkeypatch.setattr("micro_rt.files.reading._CHUNK_BYTES", 5000)
    assert weigh(log(form) * 200).is_exact
    for before in (57, 199):
        diagnosis = weigh(log(form) * before + log(form, wrong(5)) + log(form) * (199 - before))
        assert (diagnosis.checked, diagnosis.differing) == (ALL, (5,))


def test_the_rows_of_a_long_table_are_not_kept(weigh, monkeypatch):
    note_record, kept = Rhythm.note_record, []

    def watched(rhythm, record):
        kept.append(sum(len(each.cells) for each in rhythm._records))
        return note_record(rhythm, record)

    monkeypatch.setattr(Rhythm, "note_record", watched)
    assert weigh(log("bare") * 1000).is_exact
    assert len(kept) > 3
    assert max(kept) < 2 * LONG_STREAM


def test_a_long_table_under_one_title_is_one_series(weigh):
    diagnosis = weigh("outputs:\n" + log("bare") * 400 + log("bare", wrong(2)))
    assert (diagnosis.checked, diagnosis.differing) == (ALL, (2,))


@pytest.mark.parametrize(
    "mark", ["{}:", "[{}]", "#{}", "v{}:", "({})", "id={} output:", "input #{} result:", "out[{}]:"]
)
def test_a_mere_number_before_a_whole_record_is_its_vector(mark, weigh):
    assert weigh(f"{mark.format(3)} {spaced(Y[0])}").differing == (3,)
    right = weigh("".join(f"{mark.format(v)} {spaced(Y[v])}\n" for v in (0, 1, 5)))
    assert (right.checked, right.is_exact, right.match) == ((0, 1, 5), True, True)


@pytest.mark.parametrize("marks", [[0] * 6, [4] * 6, range(1, 7), range(1000, 1600, 100), range(1, 19)])
def test_a_size_a_time_or_a_count_from_one_is_no_vector(marks, weigh):
    right = weigh("".join(f"output[{mark}]: {spaced(Y[at % 6])}\n" for at, mark in enumerate(marks)))
    assert (right.checked, right.is_exact, right.match) == (ALL, True, True)


def test_tests_may_be_counted_from_one(weigh):
    some = weigh(log("from one", Y[:2]))
    assert (some.checked, some.match, some.is_exact) == ((0, 1), True, False)
    assert "one vector behind" in some.doubts[0]
    assert weigh(log("from one", wrong(1)[:3])).differing == (1,)
    assert weigh(log("from one"), vector=2).match
    assert weigh(f"sample 17: {spaced(Y[2])}", vector=2).match
    assert weigh(f"vector 1: {spaced(Y[0])}").differing == (1,)


def test_a_loop_over_one_vector_of_a_bundle_is_consistent(model, tmp_path, monkeypatch):
    monkeypatch.setattr(board, "find_causes", lambda *_, **__: Search())
    bundle = write_bundle(tmp_path, model, [X])
    for turns, code, checked in ((3, 0, [0]), (20, 0, [0]), (len(X), 1, list(ALL))):
        (tmp_path / "log").write_text(log("in order", [Y[0]] * turns), encoding="utf-8")
        report = cli("check", bundle, "--dump", tmp_path / "log", "--json", expect=code).json
        assert (report["checked_vectors"], report["match"] and report["exact"]) == (checked, False)
        assert report["doubts"]


@pytest.mark.parametrize(
    "line",
    [
        "++ MbedOS Error Info ++", "Backtrace: 0x400d1234:0x3ffb1234", "rst:0x8 (TG1WDT_SYS_RESET)", "Soft WDT reset",
        "Illegal instruction", "SIGSEGV", "ASSERT: main.c:12", "MemManage_Handler", "Trap: mcause=0x2", "CORRUPT HEAP",
        "Invoke() returned error", "Invoke status: 1", "ERR: Failed to run classifier (-3)", "Could not allocate arena",
    ],
)  # fmt: skip
def test_a_crash_is_no_match(line, weigh):
    assert line[:9] in weigh(log("labelled") + line).failures[0]


def test_a_raw_file_holds_any_number_of_inferences(weigh):
    assert weigh(Y[:4].tobytes(), notation="raw").checked == (0, 1, 2, 3)
    assert weigh(wrong(4).tobytes(), notation="raw").differing == (4,)


@pytest.mark.parametrize(
    ("text", "differing"),
    [
        (f"vector 3 output: {spaced(Y[0])}", (3,)),
        (f"Vector #3 -> {spaced(Y[0])}", (3,)),
        (log("labelled") + "PANIC at main.c:12", ()),
        (f"vector 3\noutput: {spaced(Y[0])}", (3,)),
        (f"output: {spaced(Y[0])}\noutput: {spaced(Y[0])}", (1,)),
        (log("labelled") + ROWS["labelled"](2, Y[1]), (2,)),
        (f"layer 1 expected crc=0x{zlib.crc32(Y[0]):X} got crc=0x1", (0,)),
        (f"layer 1 crc=0x{zlib.crc32(Y[0]):X}\noutput: {spaced(Y[1])}", (0,)),
        (f"layer 1 crc=0x1\noutput: {spaced(Y[0])}", (0,)),
        (f"layer 0: {spaced(X[1, 0])}\noutput: {spaced(Y[0])}", (0,)),
        (f"input: {spaced(X[1, 0])}\noutput: {spaced(Y[0])}", (0,)),
        ("index,expected,actual\n" + "".join(f"{at},{a},{a + 1}\n" for at, a in enumerate(Y[0])), (0,)),
        ("output: 0.3001 0.3001 0.3001 0.3001", (0,)),
        (log("labelled") + "HardFault", ()),
        (log("labelled") + "Guru Meditation Error: Core 0 panic'ed (LoadProhibited)", ()),
        (log("labelled") + "model CRC32: 0x12345678", ()),
    ],
)
def test_no_evidence_is_dropped(text, differing, weigh):
    diagnosis = weigh(text)
    assert (diagnosis.match, diagnosis.differing) == (False, differing)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"expected output: {spaced(Y[0])}", "gives the expected ones"),
        (f"goldenOutput = {Y[0].tolist()}", "gives the expected ones"),
        (f"expected on the device: {spaced(Y[0])}", "gives the expected ones"),
        (f"correct output: {spaced(Y[0])}", "gives the expected ones"),
        (f"output (reference): {spaced(Y[0])}", "gives the expected ones"),
        (f"output: {spaced(Y[0])} (expected)", "gives the expected ones"),
        (f"TFLite reference output\n{spaced(Y[0])}", "gives the expected ones"),
        (f"Expected:\nlayer 1 crc=0x{zlib.crc32(Y[0]):X}", "expected ones|no numbers"),
        (log("checksums") + "vector 2 layer 0 tens 0x12345678 DIFFERS", "A checksum line is damaged"),
        ("Reference results:\n" + log("labelled"), "gives the expected ones"),
        (f"const int8_t golden_output_0[4] = {{{spaced(Y[0], ', ')}}};", "gives the expected ones"),
        (f"expected output: {spaced(Y[0])}\nInvoke failed\nHardFault", "line 3: 'HardFault'. The board has crashed"),
        (f"expected: {spaced(Y[0])}\noutput: 1 2", "has 2 int8 values, expected 4"),
        (log("labelled").rpartition(" ")[0], "line 6 .* has 3 int8 values"),
        (log("checksums").replace(" ok", "", 1).replace("0x", "0x~", 1), "line 1: .* A checksum line is damaged"),
        (f"vector 6 output: {spaced(Y[0])}", "there is no vector 6"),
        (f"logits: {spaced(Y[1])}\nscores: {spaced(Y[0])}", "--label"),
        (f"layer 0: {spaced(X[0, 0])}", "line 1|no numbers|lacks the output"),
        ("Failed to resize buffer. Requested: 9, available 8, missing: 1\nAllocateTensors() failed", "arena is too"),
        ("Didn't find op for builtin opcode 'MEAN'\nAllocateTensors() failed", "MEAN.* op resolver"),
        ("Model provided is schema version 0 not equal to supported version 3.", "export it again"),
    ],
)
def test_a_log_that_proves_nothing(text, message, weigh):
    with pytest.raises(InputError, match=message):
        weigh(text)


def test_harmless_lines_are_no_trouble(weigh):
    lines = "HardFault handler installed", "TfLite arena used 400", "assertions: 0 failed", "sample 16000 Hz", "a,b,c,d"
    lines += "Stack overflow check: on", "Invoke status: 0", "Self test 3 passed", "expected label: cat"
    assert weigh("\n".join([*lines, log("bare")])).match
    assert weigh(str(Y.tolist())).checked == ALL


def test_damage_does_not_hide_a_mismatch(weigh):
    diagnosis = weigh(log("labelled", wrong(1)).rpartition(" ")[0])
    assert diagnosis.differing == (1,)
    assert "line 6" in diagnosis.doubts[0]


def test_flags_choose_among_the_records(weigh):
    assert weigh(log("labelled", wrong(1)), vector=2).match
    assert weigh(log("in order"), occurrence=-2, vector=4).match
    assert weigh(log("labelled"), occurrence=3).checked == (3,)
    assert weigh(log("layers", wrong(1)), layers=(0,)).match
    assert weigh(log("layers", wrong(1)), layers=(0, 1)).is_located
    assert weigh(f"a: {spaced(Y[1])}\nb: {spaced(Y[0])}", label="b").match
    with pytest.raises(InputError, match="expected ones"):
        weigh(f"expected output: {spaced(Y[0])}", label="output")


def test_the_models_checksum_proves_it(model, weigh):
    assert weigh(f"model CRC32: 0x{zlib.crc32(model.source):08X}\n{log('labelled')}").model_is_proved


@pytest.mark.parametrize(("form", "steps"), [("{:.1f}", 12), ("{:.0%}", 2), ("{:.3f}", 0)])
def test_coarse_values_are_only_consistent(form, steps, weigh):
    """A step is 1/128. One decimal spans 12.8 of them, and a whole percentage, cast or rounded, 1.92."""
    diagnosis = weigh(
        "".join(f"scores: {' '.join(form.format(code * SCALE) for code in y)}\n" for y in np.abs(Y)), inputs=np.abs(X)
    )
    assert (diagnosis.match, diagnosis.is_exact, bool(diagnosis.doubts)) == (True, not steps, bool(steps))
    assert steps / 2 <= diagnosis.certainty.steps <= steps


@pytest.mark.parametrize(("form", "is_exact"), [("%.9g", True), ("%f", False), ("%g", False), ("%.2f", False)])
def test_floats_are_exact_only_with_all_their_digits(form, is_exact, weigh):
    program = program_for(build(layer("RELU", [tensor("float32", (1, 4))], tensor("float32", (1, 4)))), "tflm")
    x = np.float32([[[9e-6, -1, 0.0012345678, 0.004]]])
    diagnosis = weigh(" ".join(form % each for each in np.maximum(x, 0).flat) + "\n", program, x)
    assert (diagnosis.match, diagnosis.is_exact, diagnosis.certainty.fits_zeros) == (True, is_exact, form == "%.2f")


@pytest.mark.parametrize("form", ["x_value: {}, y_value: {}", "{},{}", "x={} y={}"])
def test_lines_of_x_and_y(form, weigh):
    x, y = tensor("float32", (1, 1)), tensor("float32", (1, 1))
    program = program_for(build(layer("MUL", [x, constant("float32", [[2.0]])], y)), "tflm")
    inputs = np.float32([0.25, 0.75, 1.5]).reshape(3, 1, 1)
    text = "".join(form.format(f"{x:f}", f"{y:f}") + "\n" for x, y in [(0.25, 0.5), (0.75, 1.25), (1.5, 3)])
    diagnosis = weigh(text, program, inputs)
    assert (diagnosis.checked, diagnosis.differing) == ((0, 1, 2), (1,))


def test_a_partial_dump_says_how_much_is_unchecked(weigh):
    text = "".join(f"output: [{spaced(y[:3], ', ')}, ...\n" for y in Y)
    diagnosis = weigh(text, partial=True)
    assert (diagnosis.match, diagnosis.is_exact, diagnosis.doubts) == (True, False, ("6 of 24 values are unchecked.",))
    assert weigh(f"output: {spaced(wrong(0)[0, :3])}", partial=True).differing == (0,)


def _harmed(lines, dice):
    at, other = dice.randrange(len(lines)), dice.randrange(len(lines))
    line, cut = lines[at], dice.randrange(len(lines[at]) + 1)
    return dice.choice([
        [*lines[:at], line[:cut]],
        [*lines[:at], line[:cut], *lines[at + 1 :]],
        [*lines[:at], line[cut:], *lines[at + 1 :]],
        [*lines[:at], line[:cut] + dice.choice("\ufffd#~ \0") + line[cut + 1 :], *lines[at + 1 :]],
        [*lines[:at], line[:cut] + lines[other], *lines[at + 1 :]],
        [*lines[:at], *lines[at + 1 :]] or [""],
        [*lines[:at], lines[other], *lines[at:]],
        [*lines[:at], re.sub(r"\d+", str(dice.randrange(7)), line, count=1), *lines[at + 1 :]],
        [*lines[:at], dice.choice(["expected ", "golden ", "ref: "]) + line, *lines[at + 1 :]],
    ])  # fmt: skip


@pytest.mark.parametrize("form", ROWS)
def test_no_harm_to_a_log_gives_an_exact_match_for_wrong_values(form, weigh):
    """A vector that the board got wrong may drop out of a harmed log, but is never among those said to be right."""
    dice, matches = random.Random(form), 0
    for _ in range(25):
        outputs, bad = Y.copy(), dice.sample(ALL, dice.choice([0, 1, 1, 6]))
        for vector in bad:
            outputs[vector] = dice.choice([Y[vector] + np.int8([0, 3, 3, 0]), Y[vector][::-1]])
        lines = log(form, outputs).splitlines()
        for _ in range(dice.choice([1, 1, 2, 3])):
            lines = _harmed(lines, dice)
        try:
            diagnosis = weigh("\n".join(lines))
        except InputError:
            continue
        matches += diagnosis.match
        assert not (diagnosis.match and diagnosis.is_exact and set(bad) & set(diagnosis.checked)), "\n".join(lines)
    assert matches < 25


def test_the_command_takes_a_model_and_says_what_the_verdict_rests_on(model, tmp_path):
    (tmp_path / "model.tflite").write_bytes(model.source)
    np.save(tmp_path / "x.npy", X)

    def check(text, *flags, expect=0):
        (tmp_path / "log").write_text(text, encoding="utf-8")
        files = tmp_path / "model.tflite", "--input", tmp_path / "x.npy", "--dump", tmp_path / "log"
        return cli("check", *files, *flags, expect=expect)

    report = check(log("labelled"), "--json").json
    assert (report["exact"], report["checked_vectors"], report["differing_vectors"]) == (True, list(ALL), [])
    assert "for 2 vectors.\nNot in the dump: 4 of the 6 vectors." in check(log("labelled", Y[:2])).out
    assert "consistent, to within" in check(f"out: {' '.join(f'{code * SCALE:.1f}' for code in Y[0])}").out
    assert "for 1 of 6 vectors.\nVectors that differ: 4." in check(log("labelled", wrong(4)), expect=1).out
    assert "give --input FILE" in cli("check", tmp_path / "model.tflite", expect=2).err


def test_a_bundles_own_test_and_target_count(model, tmp_path):
    bundle = write_bundle(tmp_path, model, [X])
    (tmp_path / "log").write_text(log("labelled") + "selftest FAILED\n", encoding="utf-8")
    assert "own test has failed" in cli("check", bundle, "--dump", tmp_path / "log", expect=1).out
    assert cli("check", bundle, "--dump", tmp_path / "log", "--target", "cmsis-nn", "--json").json["doubts"]
    manifest = bundle / "manifest.json"
    manifest.write_bytes(manifest.read_bytes().replace(b'"target": "tflm"', b'"target": "cmsis-nn"'))
    assert "the vectors are those of tflm" in cli("check", bundle, "--dump", tmp_path / "log", expect=2).err
