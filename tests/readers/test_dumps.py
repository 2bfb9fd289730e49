import contextlib
import io
import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import micro_rt
from micro_rt.errors import InputError
from micro_rt.readers.dumps import parse_dump
from micro_rt.readers.dumps.entries import read_entries
from micro_rt.readers.dumps.records import Request
from micro_rt.readers.dumps.rhythm import Rhythm
from tests.support.mutations import mutations
from tests.support.paths import GOLDEN

SAMPLES = sorted((GOLDEN / "dumps").iterdir())
SAMPLE_VALUES = [-128, -1, 0, 1, 127, -77, 42, -100, 5, 99, -3, 64]
RECORDED = json.loads((GOLDEN / "tool_dumps.json").read_text(encoding="utf-8"))["arrays"]

CODES = [-128, -1, 0, 17, 127, -77]
NAMES = ["silence", "unknown", "yes", "no", "up", "down"]
SPACED = "-128 -1 0 17 127 -77"
LISTED = "-128, -1, 0, 17, 127, -77"
CHATTER = "*** Booting v1.2.3 ***\nInput shape: 1 1 1 49 10 1\nInvoke took 12 ms\n{}\nTop class: 4\n"


def fields(form):
    return [
        form.format(i=i, n=i + 1, name=NAMES[i], code=code, byte=code % 256, word=code % 2**32, real=(code + 128) / 256)
        for i, code in enumerate(CODES)
    ]


def lines(form):
    return "\n".join(fields(form))


def parse(text, dtype="int8", count=6, **options):
    return parse_dump(text.encode(), dtype, count, 1 / 256, -128, **options)


@pytest.mark.parametrize("path", SAMPLES, ids=lambda path: path.name)
def test_samples(path):
    values = micro_rt.read_dump(path, dtype="int8", count=12, scale=1 / 256, zero_point=-128)
    assert (values.dtype, values.tolist()) == (np.int8, SAMPLE_VALUES)
    with pytest.raises(InputError, match="12 int8 values, expected 20"):
        micro_rt.read_dump(path, count=20, scale=1 / 256, zero_point=-128)
    with pytest.raises(InputError, match="12 int8 values, expected 11"):
        micro_rt.read_dump(path, count=11, scale=1 / 256, zero_point=-128)


@pytest.mark.parametrize("array", RECORDED, ids=lambda array: array["dtype"])
def test_what_real_tools_print(array):
    expected = np.frombuffer(bytes.fromhex(array["bytes"]), array["dtype"])
    for command, text in array["dumps"].items():
        assert not parse(text, expected.dtype, expected.size).differs_from(expected).any(), command


@pytest.mark.parametrize(
    "text",
    [
        f"Output (6 values): {SPACED} (argmax 4)",
        f"n=6 {SPACED}",
        f'{{"t": 123, "output": [{LISTED}], "ms": 5}}',
        f"00> result = {{ {LISTED} }}",
        f"out: {SPACED}\nout: {SPACED}",
        f"input: 1 2 3\noutput: {SPACED}",
        "I (10) app: -128, -1, 0, 17\nI (11) app: 127, -77",
        "array([[-128,   -1,    0],\n       [  17,  127,  -77]], dtype=int8)",
        f"tf.Tensor([[{SPACED}]], shape=(1, 6), dtype=int8)",
        "[" + ", ".join(fields("np.int8({code})")) + "]",
        r"b'\x80\xff\x00\x11\x7f\xb3'",
        r"out=\x80\xff\x00\x11\x7f\xb3",
        "out: 80:FF:00:11:7F:B3",
        "out: " + " ".join(fields("{word:X}")),
        "out: " + " ".join(fields("{real:e}")),
        "$1 = {{-128, -1, 0}, {17, 127, -77}}",
        "J-Link>mem8 20000000,6\n20000000 = 80 FF 00 11 7F B3",
        "> mdh 0x20000000 3\n0x20000000: ff80 1100 b37f",
        f"const int8_t out[6] = {{{LISTED}}};",
        lines("y[{i}] = {code}"),
        lines("y[{i}] = {word}"),
        lines("out[{i}] = {code} ({real:.4f})"),
        lines("{i},{code}"),
        lines("{n}) {code}"),
        lines("{i}\t{code}\t{real:.6f}"),
        lines("    {name}: {real:.5f}"),
    ],
)
def test_logs(text):
    assert parse(text).values.tolist() == CODES
    windows = CHATTER.format(text).replace("\n", "\r\n").encode("utf-16")
    assert parse_dump(windows, "int8", 6, 1 / 256, -128).values.tolist() == CODES


@pytest.mark.parametrize(
    ("text", "dtype", "expected"),
    [
        ("out: 65535 32768 7", "int16", [-1, -32768, 7]),
        ("out: -1 -128 7", "uint8", [255, 128, 7]),
        ("out: ff ff 00 80 07 00", "int16", [-1, -32768, 7]),
        ("out: 0x3f800000 0xc0000000 0x00000000", "float32", [1, -2, 0]),
        ("out: 1.0*2^0 -1.5*2^1 1.0*2^-127", "float32", [1, -3, 0]),
        ("out: 0x1.8p+1 -inf 2", "float32", [3, -np.inf, 2]),
        ("12:00:01.124 -> 115 20 30", "int8", [115, 20, 30]),
        ("out: 9e-06 0.5", "float32", [np.float32(9e-6), 0.5]),
        ("out: 0,250000 1,500000", "float32", [0.25, 1.5]),
        ("out (hex): 10 20 30", "int8", [16, 32, 48]),
        ("$1 = {-5 <repeats 11 times>, 2}", "int32", [-5] * 11 + [2]),
        ('$1 = "\\200a"', "int8", [-128, 97, 0]),
        ('$1 = ""', "int8", [0]),
        ('{"t": 123, "output": [3], "ms": 5}', "int8", [3]),
    ],
)
def test_types(text, dtype, expected):
    values = parse(text + "\n", dtype, len(expected)).values
    assert (values.dtype, values.tolist()) == (dtype, expected)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("hello world\n", "no numbers"),
        (f"out: [{LISTED[:-1]}", "closing bracket"),
        (f"out: {SPACED}\nout: 1 2 3 4", "2 records.*--occurrence"),
        (f"input: {SPACED}\noutput: 1 2 3", "--label"),
        (f"app: {LISTED}\napp: 5", "7 int8 values, expected 6"),
        ("out: 1 2 3 4 5 300", "element 5 is 300"),
        pytest.param(f"out19: {'9' * 5000} 72 85 -16 11 1.", "no int8 code gives", id="more digits than int() takes"),
        ("out: -1 2 3 4 5 200", "both -1 and 200"),
        ("out: 01 02 03 04 05 10", "ambiguous.*--notation decimal or --notation hex"),
        ("out: 80 80 80 72 80 88", "ambiguous"),
        ("out: 0.1000 0.2 0.3 0.4 0.5 0.6", "no int8 code gives"),
        ("[1 2 3 ... 4 5 6]", "leaves values out"),
        ("0,5\n1,7\n2,9\n", "3 int8 values, expected 6"),
        (lines("y[{i}] = {code}").replace("[5]", "[6]"), "line 6"),
        (lines("y[{i}] = {code}").replace("[5]", "[4]"), "line 6"),
        ("$1 = {1, 2, 3, 4, 5, 6...}", "set print elements 0"),
        ('$1 = (int8_t *) 0x20000000 <out> "\\200a"', "first zero"),
        ("$1 = (int *) 0x20000000 <out>", "an address"),
        ('$1 = "abc\\351", <incomplete sequence \\363>', "lose the byte"),
        ("$1 = {0 <repeats 999999999999 times>}", "MICRO_RT_MAX_TENSOR_BYTES"),
        ("0000000 0000 0000 0000\n*\n", r"ends at a '\*'"),
        ("0x2000: 80 ff 00\n0x2006: 11 7f b3\n", "a line is lost"),
        (":0600000080FF00117FB300\n", "damaged Intel HEX"),
    ],
)
def test_refused(text, message):
    with pytest.raises(InputError, match=message):
        parse(text)


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (f"a: 1 2 3 4 5 6\nb: {SPACED}", {"label": "b"}),
        (f"out: 1 2 3 4 5 6\nout: {SPACED}", {"occurrence": -1}),
        (f"1 2 3 4 5 6 {SPACED}", {"occurrence": 1}),
        (f"9 9 {SPACED} 9", {"offset": 2}),
        ("00000000: 1100ff80 0000b37f", {"notation": "words", "offset": 0}),
    ],
)
def test_options(text, options):
    assert parse(text, **options).values.tolist() == CODES


def test_floats_are_compared_at_their_printed_precision():
    dump = parse("out: 0.123 0.500 nan", "float32", 3)
    assert dump.differs_from(np.float32([0.1234, 0.5006, np.nan])).tolist() == [False, True, False]
    assert (dump.form, dump.notes[-1]) == ("log", "compared at the printed precision")


def test_too_few_decimals_give_a_range_but_no_codes(tmp_path):
    (tmp_path / "log").write_bytes(b"out: 0.50 0.25\n")
    with pytest.raises(InputError, match="any of -1 to 1"):
        micro_rt.read_dump(tmp_path / "log", count=2, scale=1 / 256, zero_point=-128)
    assert parse("out: 0.50 0.25", count=2).differs_from(np.int8([1, -62])).tolist() == [False, True]


def test_standard_input(monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(SPACED.encode()), "ascii"))
    assert micro_rt.read_dump("-").tolist() == CODES


DAMAGED = st.sampled_from(
    [path.read_bytes() for path in SAMPLES] + [text.encode() for text in RECORDED[1]["dumps"].values()]
).flatmap(mutations)


@settings(derandomize=True, deadline=None, max_examples=400, database=None)
@given(DAMAGED, st.sampled_from([("int8", 12), ("uint8", None), ("int16", 6), ("int32", 1), ("float32", 3)]))
def test_a_damaged_dump_gives_values_or_an_error(data, request_):
    dtype, count = request_
    with contextlib.suppress(InputError):
        values = parse_dump(data, dtype, count, 1 / 256, -128).values
        assert (values.dtype, values.shape) == (dtype, (count or values.size,))


def test_the_parts_of_a_long_table_with_an_index_are_not_kept():
    """Without its index, each has fewer values than a long stream."""
    request, text = Request(np.dtype(np.int8), 2, is_for_verdict=True), "".join(f"{at},5,-7\n" for at in range(9000))
    records, rhythm = list(read_entries([text.encode()], "a.log", request)), Rhythm(request)
    assert [cell for record in records for cell in record.cells] == ["5", "-7"] * 9000
    for record in records[:-1]:
        rhythm.note_record(record)
        assert list(rhythm._records) == [record]
    assert len(records) > 3
