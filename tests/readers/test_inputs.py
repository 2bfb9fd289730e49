import bz2
import contextlib
import gzip
import json
import lzma
import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from micro_rt.errors import InputError
from tests.support.input_files import image, npy, npz, read, tensor, wav
from tests.support.mutations import mutations

ONE = [-128, 0, 5, 127]
TWO = [*ONE, 1, -2, 3, -4]
HALVES = [0, -4, 3, 5]  # the codes of 0.5, -1.5, 2 and 3 at scale 0.5 and zero point -1
GREY = [[0, 100], [128, 255]]
COLOUR = np.arange(18).reshape(2, 3, 3) * 10
FLOAT, INT16 = tensor(kind="float32"), tensor(kind="int16", scale=1 / 128, zero_point=0)
PICTURE = tensor((1, 2, 2, 1), scale=1 / 255, zero_point=-128)
RGB, FLOAT_RGB = tensor((1, 1, 2, 3)), tensor((1, 1, 3, 3), "float32")
ROWS = [dict(zip("xyzw", row, strict=True)) for row in (ONE, TWO[4:])]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


def put(folder, name, data):
    (folder / name).parent.mkdir(exist_ok=True)
    (folder / name).write_bytes(data.encode() if isinstance(data, str) else data)
    return name


def case(name, data, expected, target=None, **options):
    return pytest.param(name, data, expected, target or tensor(), options, id=name)


READABLE = [
    case("bare.npy", npy(ONE, "i1"), ONE),
    case("batch.npy", npy([ONE], ">i4"), ONE),
    case("vectors.npy", npy(np.reshape(TWO, (2, 1, 4))), TWO),
    case("fortran.npy", npy(np.asfortranarray(np.reshape(TWO, (2, 4)))), TWO),
    case("real.npy", npy([0.5, -1.5, 2, 3]), HALVES),
    case("saturating.npy", npy([0.5, -1e3, 1e3, 3]), [0, -128, 127, 5]),
    case("only-codes.npy", npy(ONE, "f4"), ONE),
    case("only-real.npy", npy([0, 100, 128, 255], "f4"), [-128, -28, 0, 127], tensor(scale=1, zero_point=-128)),
    case("told-real.npy", npy([1, 2, 3, 4]), [1, 3, 5, 7], values="real"),
    case("told-codes.npy", npy([1, 2, 3, 4], "f8"), [1, 2, 3, 4], values="codes"),
    case("pixels.npy", npy([0, 128, 133, 255], "u1"), ONE, uint8="pixels"),
    case("bytes.npy", npy([128, 0, 5, 127], "u1"), ONE, uint8="bytes"),
    case("nchw.npy", npy(COLOUR.transpose(2, 0, 1)[None]), COLOUR, tensor((1, 2, 3, 3), "uint8"), layout="nchw"),
    case("nhwc.npy", npy(COLOUR), COLOUR.transpose(2, 0, 1), tensor((1, 3, 2, 3), "uint8"), layout="nhwc"),
    case("scalars.npy", npy([1, 0, 1]), [True, False, True], tensor((), "bool")),
    case("wide.npy", npy([2**63 - 1]), [2**63 - 1], tensor((1,), "int64", scale=0)),
    case("bundle.npz", npz(**{"input/0": [[ONE]], "output/0": [[1]]}), ONE),
    case("named.npz", npz(y=[1], x=ONE), ONE),
    case("labelled.npz", npz(labels=[3, 7], images=np.reshape(TWO, (2, 4))), TWO),
    case("raw.bin", np.int8(TWO).tobytes(), TWO),
    case("printable.bin", b"1,2\n", [49, 44, 50, 10]),
    case("input0", np.int8(ONE).tobytes(), ONE),
    case("float.raw", np.float32([0.5, -1.5, 2, 3]).tobytes(), HALVES, values="real"),
    case("packed.bin", b"\x87\xf1", [7, -8, 1, -1], tensor(kind="int4")),
    case("signed.h", "const int8_t a[] = {-128, 0, 5, 127};", ONE),
    case("hex.h", "const int8_t a[] = {0x80, 0, 5, 0x7f};", ONE),
    case("xxd.h", "unsigned char a[] = {0x80, 0x00, 0x05, 0x7f};\nunsigned int a_len = 4;", ONE),
    case("rows.c", "int8_t g_input[][4] = {{-128, 0, 5, 127}, {1, -2, 3, -4}}; int8_t g_out[] = {1};", TWO),
    case("real.cc", "float a[4] = {0.5f, -1.5f, 2.f, 3};", HALVES),
    case("memory.c", "uint8_t a[] = {1, 0, 255, 255, 0, 1, 0, 128};", [1, -1, 256, -32768], INT16),
    case("list.json", "[[-128, 0, 5, 127], [1, -2, 3, -4]]", TWO),
    case("object.json", '{"shape": [1, 4], "dtype": "float32", "data": [0.5, -1.5, 2, 3]}', HALVES),
    case("lines.jsonl", '{"x": [-128, 0, 5, 127], "y": 1}\n{"x": [1, -2, 3, -4], "y": 0}\n', TWO),
    case("clean.csv", "-128,0,5,127\n1,-2,3,-4\n", TWO),
    case("column.txt", "-128\n0\n5\n127", ONE),
    case("wrapped.txt", "-128, 0, 5,\n127,\n", ONE),
    case("spaces.txt", "# saved\n-1.28e+02 0.0e+00  5.0e+00 1.27e+02\n", ONE),
    case("printed.txt", "[[-128    0    5  127]\n [   1   -2    3   -4]]\n", TWO),
    case("windows.tsv", "a\tb\tc\td\r\n-128\t0\t5\t127\r\n".encode("utf-16"), ONE),
    case("excel.csv", "\ufeffsep=;\nRun 7, 2026;;;\n;;;\na;b;c;d\n\n0,5;\u22121,5;2;3\n;;;\n", HALVES),
    case("titled.csv", "Run;7\nx;y\n-128;0\n5;127\nEnd of export\n", ONE, tensor((1, 2))),
    case("axes.tsv", "axis 1\taxis 2\n-128\t0\n5\t127\n", ONE, tensor((1, 2))),
    case("channel.csv", "Run 7\nchannel 1\n-128\n0\n5\n127\n", ONE),
    case("pairs.txt", "x -128\ny 0\nz 5\nw 127\n", ONE),
    case("python.txt", "[-128, 0, 5, 127,]", ONE),
    case("quoted.csv", '"0,5","-1,5","2","3"\n', HALVES),
    case("commas.txt", "0,5\n-1,5\n2\n3\n", HALVES),
    case("spaced-commas.txt", "0,5 -1,5 2,0 3,0\n", HALVES),
    case("thousands.csv", "1.000,5;2;3;1 000\n", [1000.5, 2, 3, 1000], FLOAT),
    case("labels.csv", "cat,-128,0,5,127\ndog,1,-2,3,-4\n", TWO),
    case("header.csv", "a,b,c,d,label\n-128,0,5,127,1\n1,-2,3,-4,0\n", TWO),
    case("pandas.csv", ",0,1,2,3\n0,-128,0,5,127\n1,1,-2,3,-4\n", TWO),
    case("numbered.csv", "0,1,2,3\n0.5,-1.5,2.0,3.0\n", HALVES),
    case("counting.csv", "0,1,2,3\n4,5,6,7\n", range(8)),
    case("chosen.csv", "9,-128,0,5,127\n", ONE, columns="2-"),
    case("frames.csv", "timestamp,x,y\n0,-128,0\n16,5,127\n", ONE, tensor((1, 2, 2))),
    case("interleaved.csv", "timestamp,x,y\n0,-128,0\n16,5,127\n", ONE),
    case("stacked.csv", "-128,0\n5,127\n\n1,-2\n3,-4\n", TWO, tensor((1, 2, 2))),
    case("index.csv", "Unnamed: 0,a,b,c,d,y\n7,-128,0,5,127,1\n", ONE),
    case("units.csv", "id,a,b,c,d\n-,g,g,g,g\n7,-128,0,5,127\n", ONE),
    case("unnamed-last.csv", "a,b,c,d,\n-128,0,5,127,1\n", ONE),
    case("kept.csv", "time,a,b,c\n-128,0,5,127\n", ONE, columns="1-"),
    case("doubtful.csv", "target_speed,a,b,y_max\n-128,0,5,127\n", ONE),
    case("point.csv", "w,z,x,y\n-128,0,5,127\n", ONE),
    case("r.txt", '"a" "b" "c" "d"\n"1" -128 0 5 127\n"2" 1 -2 3 -4\n', TWO),
    case("numbered-label.csv", "0,1,2,3,label\n-128,0,5,127,1\n", ONE),
    case("series.csv", "0\n0.5\n-1.5\n2.0\n3.0\n", HALVES, tensor((1, 1))),
    case("series-vector.csv", "0\n0.5\n-1.5\n2.1\n3.1\n", HALVES),
    case("from-zero.csv", "0\n0.5\n0.25\n0.75\n", [0, 0.5, 0.25, 0.75], FLOAT),
    case("records.json", json.dumps([{"id": 7, **ROWS[0], "label": 1}, {"id": 3, **ROWS[1], "label": 0}]), TWO),
    case("reordered.jsonl", f"{json.dumps(ROWS[0])}\n{json.dumps(dict(reversed(ROWS[1].items())))}", TWO),
    case("square.json", json.dumps([dict(enumerate(ONE))] * 4), ONE * 4),
    case("record.json", json.dumps(ROWS[0]), ONE),
    case("one-column.json", '[{"x": 1, "z": 5}, {"x": 2, "z": 6}]', [1, 2], tensor((1, 1))),
    case("columns.json", json.dumps({key: {"0": ROWS[0][key], "1": ROWS[1][key]} for key in ROWS[0]}), TWO),
    case("by-index.json", json.dumps({"4": ROWS[0], "2": ROWS[1]}), TWO),
    case("split.json", json.dumps({"columns": [0, 1, 2, 3], "index": [0, 1], "data": [ONE, TWO[4:]]}), TWO),
    case("schema.json", json.dumps({"schema": {"fields": []}, "data": [{"index": 0, **ROWS[0]}]}), ONE),
    case("packed.txt", "0xff0080, 0x10203\n", [127, -128, 0, -127, -126, -125], RGB, uint8="pixels"),
    case("packed-lines.txt", "0xff0000, 0x0,\n0xff", [1, 0, 0, 0, 0, 0, 0, 0, 1], FLOAT_RGB, pixel_range="0,1"),
    case("packed.h", "float features[] = {0xff0080, 0x10203};", [255, 0, 128, 1, 2, 3], tensor((1, 1, 2, 3), "uint8")),
    case("packed-three.csv", "0x10203,0x40506\n" * 3, [1, 2, 3, 4, 5, 6] * 3, tensor((1, 1, 2, 3), "uint8")),
    case("packed-planes.json", "[66051, 263430]", [1, 4, 2, 5, 3, 6], tensor((1, 3, 1, 2), "uint8")),
    case("packed-grey.txt", "0x0, 0x646464, 0x808080, 0xffffff", [-128, -28, 0, 127], PICTURE, pixel_range="0,1"),
    case("codes.wav", wav([-32768, 0, 5, 32767]), [-32768, 0, 5, 32767], INT16),
    case("stereo.wav", wav(ONE, channels=2), ONE, tensor((1, 2, 2), "int16")),
    case("float.wav", wav([-32768, 0, 8192, 16384]), [-1, 0, 0.25, 0.5], FLOAT),
    case("counts.wav", wav(ONE), ONE, FLOAT, values="codes"),
    case("real.wav", wav([-32768, 0, 8192, 16384]), [-128, 0, 32, 64], INT16, values="real"),
    case("grey.png", image(GREY), [-128, -28, 0, 127], PICTURE, uint8="pixels"),
    case("palette.bmp", image(GREY, "BMP", "P"), [0, 100, -128, -1], PICTURE, uint8="bytes"),
    case("scaled.png", image(GREY, mode="RGB"), [-128, -28, 0, 127], PICTURE, pixel_range="0,1"),
    case("flat.png", image([[0, 255], [255, 0]]), [-1, 1, 1, -1], FLOAT, pixel_range="-1,1"),
    case("colour.bmp", image(COLOUR, "BMP"), COLOUR, tensor((1, 2, 3, 3), "uint8")),
    case("planes.png", image(COLOUR, mode="RGBA"), COLOUR.transpose(2, 0, 1), tensor((1, 3, 2, 3), "uint8")),
]

REFUSED = [
    case("empty.csv", "", "empty.csv: it is empty"),
    case("shape.npy", npy(np.zeros((2, 2), "i1")), r"shape is \(2, 2\).*\(N, 1, 4\)"),
    case("long.npy", npy(TWO), "8 values, and the input takes 4"),
    case("none.npy", npy(np.zeros((0, 4))), "0 values"),
    case("turned.npy", npy(np.zeros((3, 2), "i1")), "shape", tensor((1, 2, 3, 1))),
    case("nchw.npy", npy(np.zeros((1, 3, 2, 4), "i1")), "--layout nchw", tensor((1, 2, 4, 3))),
    case("whole.npy", npy([0, 1, 1, 0], "f4"), "--values real or --values codes"),
    case("uint8.npy", npy([0, 1, 2, 3], "u1"), "--uint8 pixels.*--uint8 bytes"),
    case("nan.npy", npy([0.5, np.nan, 0, 0]), r"element \[1\] is nan"),
    case("huge.npy", npy([0, 1e60, 0, 0]), "too large for float32", FLOAT),
    case("fraction.npy", npy([0.5, 0, 0, 0]), "not a whole number", tensor(kind="int32", scale=0)),
    case("words.npy", npy(list("abcd")), "not real numbers"),
    case("objects.npy", npy([{}, 1], object), "never loaded"),
    case("pickle.dat", pickle.dumps(ONE, 4), "never loaded"),
    case("cut.npy", npy(ONE)[:-3], "cannot be read as a .npy"),
    case("keys.npz", npz(a=ONE, b=ONE), "'a', 'b'.*keys.npz:KEY"),
    case("size.bin", bytes(5), "5 bytes.*takes 4"),
    case("float.bin", np.float32([0.5, -1.5, 2, 3]).tobytes(), "4 vectors of codes or 1 of float32"),
    case("pixels.h", "uint8_t a[] = {1, 2, 3, 200};", "--uint8 pixels"),
    case("ragged.json", "[[1, 2], [3]]", "not all of one length"),
    case("null.json", "[1, null, 2, 3]", r"element \[1\] is 'null'"),
    case("range.csv", "a,b,c,d\n\n1,2,3,4\n1,2,-300,4\n", "row 4, column 3 is -300, outside the range of int8"),
    case("pixels.csv", "1,2,3,200\n", "row 1, column 4 is 200.*--uint8 pixels"),
    case("typo.csv", "1,2x,3,4\n1,2,3,4\n", "row 1, column 2 is '2x'"),
    case("missing.csv", "1,2,3,4\nn/a,n/a,n/a,n/a\n", "row 2, column 1 is 'n/a'"),
    case("gap.csv", "1,2,3,4\n1,,3,4\n", "row 2, column 2 is empty"),
    case("short.csv", "1,2,3,4\n1,2,3\n", "row 2, column 4 is empty"),
    case("label.csv", "1,2,3,4,0\n" * 4, "4 rows of 5 values.*--columns"),
    case("scalar.csv", "19,75\n", "decimal comma or separate two vectors", tensor((1, 1))),
    case("indexed.csv", "0,5\n1,7\n2,9\n3,1\n", "--columns"),
    case("thousands.csv", "1,234;5;6;7\n", "decimals or thousands", INT16),
    case("marks.csv", "1,5;2.5;6;7\n", "both decimal points and decimal commas"),
    case("index.csv", ",x,y,z\n0,0.5,1,2\n", "column 1 has no heading.*other 3 do not fit", FLOAT),
    case("saved-twice.csv", "Unnamed: 0,x,y,z\n5,0.5,1,2\n", "column 1 is headed 'Unnamed: 0'", FLOAT),
    case("with-label.csv", "a;b;c;Label\n0,5;1;2;1\n", "column 4 is headed 'Label'.*--columns", FLOAT),
    case("short-header.csv", ",x,y\n7,0.5,1,2\n", "column 1 has no heading", FLOAT),
    case("quoted.json", '[{"a": "1", "b": "2", "c": "3", "d": "4"}]', "row 1, column 1 is '\"1\"', not a number"),
    case("with-y.csv", "x1,x2,x3,y\n0.5,1,2,1\n", "column 4 is headed 'y'", FLOAT),
    case("stacked-index.csv", ",a\n0,0.5\n1,1.5\n", "column 1 has no heading", FLOAT),
    case("bare-index.csv", "0,.5,.5,.5\n1,.5,.5,.5\n2,.5,.5,.5\n", "counts the rows.*--columns 1-", FLOAT),
    case("series.csv", "0\n0.25\n0.5\n", "header or a value", tensor((1, 1), "float32")),
    case("with-label.json", '[{"a": 1, "b": 2, "c": 3, "label": 0}]', "column 4 is headed 'label'"),
    case("gap.json", json.dumps([ROWS[0], {"x": 1, "y": 2, "w": 4}]), "row 2, column 3 is 'null'"),
    case("split.json", json.dumps({"columns": [*"abc"], "index": ONE, "data": [[1, 2, 3]] * 4}), "4 rows of 3"),
    case("numbered.json", '{"0": {"0": 1, "1": 2}, "1": {"0": 3, "1": 4}}', 'orient="records"'),
    case("labels-fit.npz", npz(x_test=np.zeros((4, 3)), y_test=ONE), "labels-fit.npz:KEY"),
    case("packed.txt", "0xff0000, 0x0, 0xff", "--pixel-range", FLOAT_RGB),
    case("packed-colour.txt", "0x0, 0x646464, 0x808080, 0xff0000", "in colour", PICTURE, pixel_range="0,1"),
    case("gzip.bin", gzip.compress(bytes(4), mtime=0), "gzip archive"),
    case("bzip2.bin", bz2.compress(bytes(4)), "bzip2"),
    case("xz.raw", lzma.compress(bytes(4)), "xz"),
    case("tiff.bin", image(GREY, "TIFF"), "TIFF"),
    case("webp.bin", image(GREY, "WEBP"), "WebP"),
    case("ogg.pcm", b"OggS" + bytes(28), "Ogg"),
    case("memo.m4a", b"\0\0\0\x1cftypM4A ", "MP4"),
    case("bare.mp3", b"\xff\xfb\x90\x00", "MP3"),
    case("parquet.bin", b"PAR1" + bytes(4), "Parquet"),
    case("firmware.bin", b"\x7fELF" + bytes(4), "ELF"),
    case("page.bin", b"<!DOCTYPE html>\n", "HTML page"),
    case("int8.wav", wav(ONE), "--values real"),
    case("int8.png", image(GREY), "--uint8 pixels", PICTURE),
    case("float.png", image(GREY), "--pixel-range", FLOAT),
    case("size.png", image(COLOUR), "3 pixels wide and 2 high", tensor((1, 6, 1, 3), "uint8")),
    case("colour.png", image(COLOUR), "in colour", tensor((1, 2, 3, 1), "uint8")),
    case("alpha.png", image(np.zeros((2, 2, 4))), "transparent", PICTURE),
]


@pytest.mark.parametrize(("name", "data", "expected", "target", "options"), READABLE)
def test_readable(folder, name, data, expected, target, options):
    (array,) = read([put(folder, name, data)], target, **options).arrays
    assert (array.dtype, array.shape[1:]) == (target.dtype, target.shape)
    assert array.ravel().tolist() == np.ravel(expected).tolist()


@pytest.mark.parametrize(("name", "data", "message", "target", "options"), REFUSED)
def test_refused(folder, name, data, message, target, options):
    with pytest.raises(InputError, match=message):
        read([put(folder, name, data)], target, **options)


def test_notes_say_which_reading_was_taken(folder):
    files = [put(folder, "a.npy", npy(ONE)), put(folder, "b.csv", "name;a;b;c;d\ncat;0,5;1;99;2\n")]
    assert read(files, tensor()).notes == [
        "input 0 (int8[1,4]): 1 vector from a.npy, read as quantized codes",
        "input 0 (int8[1,4]): 1 vector from b.csv, read as real values, quantized with scale 0.5 and zero point -1;"
        " 1 out of range and saturated, first 99 at row 2, column 4; row 1 skipped as title, header or footer;"
        " column 1 left out; decimal commas",
    ]


@pytest.mark.parametrize(
    ("name", "data", "target", "note"),
    [
        ("a.bin", np.int16([5, -300, 7, 0] * 2).tobytes(), INT16, "raw bytes hold 8 int16 values from -300 to 7"),
        (
            "a.bin",
            np.float32([0.5, np.nan, -2, 0]).tobytes(),
            FLOAT,
            "4 float32 values from -2.0 to 0.5, 1 of them NaN",
        ),
        ("a.csv", "0.5,0.5,0.5,1\n0.5,0.5,0.5,0\n", FLOAT, "column 4 alone holds whole numbers"),
        ("a.csv", "a,b,c,class_2\n1,2,3,4\n", FLOAT, "column 4 is headed 'class_2'"),
        ("a.csv", "0\n4\n7\n", tensor((1, 1)), "row 1 looks like pandas' header"),
    ],
)
def test_what_may_be_misread_is_said(folder, name, data, target, note):
    assert note in read([put(folder, name, data)], target).notes[0]


def test_a_folder_is_read_in_the_order_of_its_numbers(folder):
    for number in (10, 2, 1):
        put(folder, f"set/v{number}.csv", f"{number},0,0,0")
    put(folder, "set/.DS_Store", b"\0")
    assert read(["set"], tensor()).arrays[0][:, 0, 0].tolist() == [1, 2, 10]


def test_a_file_of_whole_numbers_among_real_ones_is_not_taken_for_codes(folder):
    with pytest.raises(InputError, match=r"b\.csv.*--values real"):
        read([put(folder, "a.csv", "0.5,0,0,0"), put(folder, "b.csv", "0,0,0,0")], tensor())


@pytest.fixture
def pair(folder):
    put(folder, "a.csv", "1,2")
    put(folder, "b=.csv", "3,4")
    put(folder, "twice.csv", "3,4\n3,4")
    put(folder, "plain.npz", npz([1, 2], [3, 4]))
    put(folder, "numbered.npz", npz(input_1=[3, 4], input_0=[1, 2], output_0=[0]))
    put(folder, "keras.npz", npz(input_1=[1, 2], gain=[3, 4]))
    put(folder, "other.npz", npz(p=[1, 2], q=[3, 4]))
    return tensor((2,), name="serving_default_input_1:0"), tensor((2,), name="gain")


@pytest.mark.parametrize(
    "arguments",
    [
        "a.csv b=.csv",
        "gain=b=.csv a.csv",
        "1=b=.csv serving_default_input_1:0=a.csv",
        "plain.npz",
        "numbered.npz",
        "keras.npz",
        "other.npz:p gain=other.npz:q",
    ],
)
def test_inputs_by_position_and_by_name(pair, arguments):
    assert [array.tolist() for array in read(arguments.split(), *pair).arrays] == [[[1, 2]], [[3, 4]]]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("a.csv", "'gain'.*1 file was given"),
        ("gain=a.csv", "nothing was given for input 0"),
        ("gian=a.csv a.csv", "neither a file nor NAME=FILE.*'gain'"),
        ("a.csv twice.csv", "1 for input 0, 2 for input 1"),
        ("a.csv lost.csv", "cannot read lost.csv"),
        ("a.csv other.npz:r", "no array 'r'; it holds 'p', 'q'"),
    ],
)
def test_arguments_that_do_not_cover_the_inputs(pair, arguments, message):
    with pytest.raises(InputError, match=message):
        read(arguments.split(), *pair)


@pytest.mark.parametrize("options", [{"values": "float"}, {"pixel_range": "1"}, {"columns": "2-9"}])
def test_bad_options(folder, options):
    with pytest.raises(InputError, match="--" + next(iter(options)).replace("_", "-")):
        read([put(folder, "a.csv", "1,2,3,4")], tensor(), **options)


def test_a_damaged_file_gives_vectors_or_an_error(folder):
    @settings(derandomize=True, deadline=None, max_examples=400, database=None)
    @given(st.sampled_from(READABLE), st.data())
    def check(sample, draws):
        name, data, _, target, options = sample.values
        put(folder, name, draws.draw(mutations(data.encode() if isinstance(data, str) else data)))
        with contextlib.suppress(InputError):
            assert read([name], target, **options).arrays[0].shape[1:] == target.shape

    check()


def test_one_folder_with_an_entry_named_after_each_input(folder):
    put(folder, "set/sound.csv", "1,2,3,4\n5,6,7,8")
    for number in (9, 10):
        put(folder, f"set/gain/{number}.csv", str(number))
    sound, gain = read(["set"], tensor(name="sound"), tensor((1,), name="serving_default_gain:0")).arrays
    assert (sound.ravel().tolist(), gain.ravel().tolist()) == (list(range(1, 9)), [9, 10])
