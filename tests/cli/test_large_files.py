"""`run` needs about the memory of its files and outputs, and the size of a piece changes no result."""

import contextlib
import io
import json
from pathlib import Path

import numpy as np
import pytest

import micro_rt
from micro_rt.cli import main
from micro_rt.errors import InputError
from micro_rt.files.numbers import parsed_array
from micro_rt.model.builder import build, layer
from micro_rt.model.builder import tensor as model_tensor
from tests.support.commands import cli, saved
from tests.support.input_files import npy, npz, read, tensor, wav
from tests.support.peak_memory import traced

WIDTH = 64
CODES = np.random.default_rng(0).integers(-128, 128, (4096, WIDTH), np.int8)
FEW = CODES[:256]
FIXED_COST = 150_000


def pieces_of(size, monkeypatch):
    for name in ("files.pieces.PIECE_SIZE", "files.reading._CHUNK_BYTES", "readers.inputs.table_rows.PIECE_SIZE"):
        monkeypatch.setattr(f"micro_rt.{name}", size)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pieces_of(1024, monkeypatch)
    monkeypatch.setattr("micro_rt.runtime.scheduling._CHUNK_ELEMENTS", 2048)
    return tmp_path


def rows(values, form="{}"):
    return "".join(form.format(",".join(map(str, row))) + "\n" for row in values.tolist()).encode()


def copying_model():
    return build(layer("RESHAPE", [model_tensor("int8", (1, WIDTH), 0.5)], model_tensor("int8", (WIDTH,), 0.5)))


@pytest.mark.parametrize(
    ("name", "data", "options", "expected", "copies"),
    [
        ("codes.bin", CODES.tobytes(), {}, CODES, 1),
        ("reals.bin", (CODES / np.float32(2)).tobytes(), {"values": "real"}, CODES, 1.25),
        ("reals.npy", npy(CODES / 2, ">f8"), {}, CODES, 1.2),
        ("pixels.npy", npy(CODES.view("u1") ^ 128), {"pixel_range": "-64,63.5"}, CODES, 2),
        ("two.npz", npz(x=CODES.astype("i2"), y=CODES.ravel()), {}, CODES, 3),
        ("sound.wav", wav(CODES.astype("i2") * 256), {"values": "real"}, (CODES / 64).round(), 1.5),
        ("table.csv", rows(FEW), {}, FEW, 1.8),
        ("array.c", b"#include <stdint.h>\nint8_t x[][64] = { // rows\n" + rows(FEW, "{{{}}},") + b"};", {}, FEW, 2),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_reading_takes_no_multiple_of_the_file(name, data, options, expected, copies):
    Path(name).write_bytes(data)
    import soundfile  # noqa: F401 (its own memory is not the file's)

    inputs, peak = traced(lambda: read([name], tensor((1, WIDTH), zero_point=0), **options))
    assert np.array_equal(inputs.arrays[0][:, 0], expected)
    assert peak < copies * len(data) + FIXED_COST + 2**18 * name.endswith(("npy", "npz"))  # NumPy's buffer


@pytest.mark.parametrize("flags", [["-o", "y.npy"], ["-o", "y.npz", "--threads=2"], ["--json"]], ids=" ".join)
def test_outputs_are_held_once(folder, flags):
    codes = FEW if "--json" in flags else CODES
    codes.tofile("x.bin")
    arguments = ["run", str(saved(copying_model(), folder)), "--input=x.bin", "--engine=reference", *flags]

    def run():
        with Path("printed").open("w") as file, contextlib.redirect_stdout(file):
            return main(arguments)

    code, peak = traced(run)
    assert code == 0
    assert peak < 2 * codes.nbytes + 2 * FIXED_COST
    if "--json" in flags:
        (output,) = json.loads(Path("printed").read_text())["outputs"]
        assert (output["raw"], output["dequantized"]) == (codes.tolist(), (codes / 2).tolist())
    else:
        assert np.array_equal(np.load("y.npz")["output/0"] if "y.npz" in flags else np.load("y.npy"), codes)


def test_the_function_copies_no_input():
    model, inputs = copying_model(), [CODES[::-1, None]]
    outputs, peak = traced(lambda: micro_rt.run(model, inputs, engine="reference"))
    assert np.array_equal(outputs[0], CODES[::-1])
    assert peak < CODES.nbytes + FIXED_COST


def test_a_write_that_fails_halfway_leaves_the_old_file(folder, monkeypatch):
    def first_piece_only(array):
        yield array[:1]
        raise OSError(28, "No space left on device")

    FEW.tofile("x.bin")
    Path("y.npy").write_bytes(b"old")
    model = saved(copying_model(), folder)
    before = set(folder.iterdir())
    monkeypatch.setattr("micro_rt.cli.array_files.pieces", first_piece_only)
    cli("run", model, "--input=x.bin", "-o", "y.npy", expect=2)
    assert (Path("y.npy").read_bytes(), set(folder.iterdir())) == (b"old", before)


def test_a_value_in_a_late_piece_keeps_its_place(monkeypatch):
    pieces_of(5, monkeypatch)
    planes = np.full((3, 2, 4, 5), 0.25)
    planes[2, 1, 0, 3] = planes[2, 0, 3, 4] = 99
    np.save("planes.npy", planes)
    (note,) = read(["planes.npy"], tensor((1, 4, 5, 2)), layout="nchw").notes
    assert "2 out of range and saturated, first 99 at element [2, 1, 0, 3]" in note
    Path("series.csv").write_text("a\n1\n2\n\n3\n4\na\n5\n6\n300\n8\n")
    with pytest.raises(InputError, match="row 10, column 1 is 300"):
        read(["series.csv"], tensor(), hop="2")


def test_damage_at_the_end_of_an_archived_array_is_found():
    np.savez(file := io.BytesIO(), x=CODES)
    data = bytearray(file.getvalue())
    data[CODES.size] ^= 1
    Path("x.npz").write_bytes(data)
    with pytest.raises(InputError, match="npz archive: Bad CRC-32"):
        read(["x.npz"], tensor((1, WIDTH)))


@pytest.mark.parametrize(
    ("numbers", "dtype"),
    [([1, -2], "i2"), ([1, 2**40, 3], "i8"), ([1, 2**63, 3], "u8"), ([2**63, -1], "f8"), ([7, 0.5, 2**20], "f8")],
)
def test_a_later_part_widens_the_numbers_before_it(numbers, dtype):
    values = parsed_array([[repr(each)] for each in numbers], len(numbers), json.loads)
    assert (values.tolist(), values.dtype) == (numbers, dtype)
