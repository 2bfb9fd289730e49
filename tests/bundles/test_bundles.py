"""`golden` and `check`: the format, and that nothing is lost or believed without cause."""

import errno
import hashlib
import io
import json
import os
import random
import shutil
from pathlib import Path

import numpy as np
import pytest

from micro_rt import MicroRtError
from micro_rt.bundles.assembly import draft_bundle
from micro_rt.bundles.bundle import read_bundle
from micro_rt.bundles.renewal import renew_bundle
from micro_rt.runtime.api import program_for
from tests.support.bits import assert_same_bits
from tests.support.commands import cli, contents
from tests.support.paths import MODELS, ROOT

ONE_WEIGHT, ITS_INPUT = MODELS / "one_weight.tflite", MODELS / "one_weight_input.npy"
FILES = ["golden.cmake", "golden.h", "golden_selftest.c", "manifest.json", "model.tflite", "vectors.npz"]


def golden(folder, *more, expect=0):
    return cli("golden", ONE_WEIGHT, "-o", folder, "--input", ITS_INPUT, "--count", 4, *more, expect=expect)


@pytest.fixture
def bundle(tmp_path):
    golden(tmp_path / "bundle")
    return tmp_path / "bundle"


def manifest_of(folder):
    return json.loads((folder / "manifest.json").read_bytes())


def edit_manifest(folder, **changes):
    (folder / "manifest.json").write_text(json.dumps(manifest_of(folder) | changes), encoding="utf-8")


def reseal(folder, name, data):
    """Change a file, and its checksum with it."""
    (folder / name).write_bytes(data)
    edit_manifest(folder, checksums=manifest_of(folder)["checksums"] | {name: hashlib.sha256(data).hexdigest()})


def npz(arrays):
    np.savez(buffer := io.BytesIO(), **arrays)
    return buffer.getvalue()


def arrays_of(folder):
    with np.load(folder / "vectors.npz") as archive:
        return dict(archive)


def test_the_format(bundle):
    manifest, arrays = manifest_of(bundle), arrays_of(bundle)
    assert sorted(contents(bundle)) == FILES
    assert manifest["model_sha256"] == hashlib.sha256(ONE_WEIGHT.read_bytes()).hexdigest()
    assert manifest["origins"] == ["user", "tie", "tie", "tie"]
    assert [manifest[key] for key in ("format_version", "target", "verified", "seed", "sequence")] == [
        1, "tflm", True, 0, False,
    ]  # fmt: skip
    assert {key: array.shape for key, array in arrays.items()} == {"input/0": (4, 6, 1), "output/0": (4, 6, 1)}
    assert_same_bits(arrays["output/0"][0, :, 0], np.int8([1, 1, 2, 0, -1, -2]))


def test_the_committed_bundle_of_format_1_opens_and_its_vectors_are_made_again(tmp_path):
    golden(bundle := tmp_path / "unaimed", "--effort", 0)
    committed = ROOT / "tests" / "bundles" / "bundle_format_1"
    report = cli("check", committed, "--json").json
    assert (report["match"], report["causes"], report["count"]) == (True, [], 4)
    assert (bundle / "vectors.npz").read_bytes() == (committed / "vectors.npz").read_bytes()


def test_a_bundle_of_format_1_is_renewed_with_todays_c_and_its_own_vectors(tmp_path):
    old = shutil.copytree(ROOT / "tests" / "bundles" / "bundle_format_1", tmp_path / "old")
    assert renew_bundle(old) == ["golden.cmake", "golden.h", "golden_selftest.c", "manifest.json"]
    assert cli("check", old, "--json").json["match"]


def test_a_committed_bundle_with_layers_reals_and_recipes_opens_whole_and_is_renewed_whole(tmp_path):
    committed = ROOT / "tests" / "bundles" / "bundle_format_1_with_options"
    report = cli("check", committed, "--json").json
    assert (report["match"], report["count"], report["target"]) == (True, 8, "esp-nn@rv32imc")
    renew_bundle(renewed := shutil.copytree(committed, tmp_path / "renewed"))
    assert (renewed / "vectors.npz").read_bytes() == (committed / "vectors.npz").read_bytes()
    before, after = (json.loads((each / "manifest.json").read_bytes()) for each in (committed, renewed))
    assert all(before[key] == after[key] for key in ("layers", "reals", "recipes", "max_flash", "origins"))


def test_the_same_command_gives_the_same_bytes(bundle, tmp_path):
    golden(tmp_path / "again")
    golden(tmp_path / "other", "--seed", 1)
    assert contents(bundle) == contents(tmp_path / "again") != contents(tmp_path / "other")


def test_count_is_exact_and_by_default_drops_none_of_the_users_vectors(tmp_path):
    np.save(tmp_path / "x.npy", np.ones((40, 6, 1), np.int8))
    arguments = ("golden", ONE_WEIGHT, "-o", tmp_path / "b", "--input", tmp_path / "x.npy", "--json")
    assert cli(*arguments).json["origins"][:40] == ["user"] * 40
    fewer = cli(*arguments, "--count", 3)
    assert fewer.json["count"] == 3
    assert "leaves out the last 37" in fewer.err


def test_check_names_the_first_difference(bundle):
    arrays = arrays_of(bundle)
    arrays["output/0"][2, 4, 0] += 3
    arrays["output/0"][3, 0, 0] += 1
    reseal(bundle, "vectors.npz", npz(arrays))
    assert "vector 2, output 0 ('y'), index [4, 0]" in cli("check", bundle, expect=1).out
    report = cli("check", bundle, "--json", expect=1).json
    assert (report["match"], report["differing_vectors"], report["largest_step"]) == (False, [2, 3], 3)


def test_check_replays_for_another_target(bundle):
    first = cli("check", bundle, "--target", "litert-ref", "--json", expect=1).json["first_difference"]
    assert [first[key] for key in ("vector", "index", "expected", "actual")] == [0, [0, 0], 1, 0]


@pytest.mark.parametrize("name", [name for name in FILES if name != "manifest.json"])
def test_a_changed_or_missing_file_is_named_and_golden_repairs_it(bundle, name):
    (bundle / name).write_bytes((bundle / name).read_bytes() + b" ")
    assert f"{name} has changed" in cli("check", bundle, expect=2).err
    (bundle / name).unlink()
    assert "lacks its file" in cli("check", bundle, expect=2).err
    golden(bundle)
    cli("check", bundle)


def test_windows_line_ends_are_no_damage(bundle):
    for name in ("golden.h", "golden_selftest.c", "manifest.json"):
        (bundle / name).write_bytes((bundle / name).read_bytes().replace(b"\n", b"\r\n"))
    assert "MATCH" in cli("check", bundle).out


def test_a_newer_format_is_neither_read_nor_overwritten(bundle):
    edit_manifest(bundle, format_version=2)
    assert "format version 2" in cli("check", bundle, expect=2).err
    assert "Upgrade micro-rt" in golden(bundle, expect=2).err


@pytest.mark.parametrize("name", ["../outside", "..\\outside", "/outside", "C:outside", "..", "", "a/b"])
def test_a_manifest_cannot_point_outside(bundle, name):
    (bundle.parent / "outside").write_bytes(b"mine")
    edit_manifest(bundle, checksums=manifest_of(bundle)["checksums"] | {name: hashlib.sha256(b"mine").hexdigest()})
    assert "inside the bundle's folder" in cli("check", bundle, expect=2).err
    golden(bundle, expect=2)
    assert (bundle.parent / "outside").read_bytes() == b"mine"


def test_a_link_out_of_the_folder_is_neither_read_nor_written_through(bundle):
    outside = Path(shutil.move(bundle / "golden.h", bundle.parent))
    try:
        (bundle / "golden.h").symlink_to(outside)
    except OSError:
        pytest.skip("needs symbolic links")
    before = outside.read_bytes()
    assert "leads out of the bundle" in cli("check", bundle, expect=2).err
    golden(bundle, "--seed", 1)
    assert outside.read_bytes() == before


def test_every_odd_manifest_entry_gives_a_verdict_or_a_message(bundle):
    original = (bundle / "manifest.json").read_bytes()
    for key in ("format_version", "tool", "model", "model_sha256", "target", "count", "origins", "checksums"):
        for value in (None, -1, 10**30, "../x", [1], {"golden.h": 1}, True):
            (bundle / "manifest.json").write_bytes(original)
            edit_manifest(bundle, **{key: value})
            assert cli("check", bundle, expect=2).err.startswith("error: ")


@pytest.mark.parametrize(
    ("output", "message"),
    [
        (np.full((4, 6, 1), None), "is not the int8[4, 6, 1]"),
        (np.zeros((5, 6, 1), np.int8), "is not the int8[4, 6, 1]"),
        (np.zeros((4, 6, 1), np.uint8), "is not the int8[4, 6, 1]"),
        (None, "lacks the array output/0"),
    ],
)
def test_only_the_expected_arrays_are_read(bundle, output, message):
    arrays = {"input/0": arrays_of(bundle)["input/0"]} | ({} if output is None else {"output/0": output})
    reseal(bundle, "vectors.npz", npz(arrays))
    assert message in cli("check", bundle, expect=2).err


def test_a_mutated_archive_gives_the_vectors_or_an_error(bundle):
    original, expected, dice = (bundle / "vectors.npz").read_bytes(), arrays_of(bundle), random.Random(0)
    for _ in range(100):
        data = bytearray(original)
        data[dice.randrange(len(data))] = dice.randrange(256)
        reseal(bundle, "vectors.npz", data[: dice.choice([None, None, dice.randrange(len(data))])])
        try:
            outputs = read_bundle(bundle).vectors.outputs
        except MicroRtError:
            continue
        assert_same_bits(outputs, [expected["output/0"]])


@pytest.mark.parametrize("name", ["notes.txt", "manifest.json", "golden.h"])
def test_a_folder_that_is_no_bundle_is_left_alone(name, tmp_path):
    (tmp_path / name).write_bytes(b'{"format_version": 1, "checksums": {}}')
    before = contents(tmp_path)
    assert "is not a bundle" in golden(tmp_path, expect=2).err
    assert "it is a file" in golden(tmp_path / name, expect=2).err
    assert contents(tmp_path) == before


def test_the_users_files_in_a_bundle_survive(bundle):
    opened = read_bundle(bundle)
    draft = draft_bundle(program_for(opened.model), opened.vectors, 0)
    draft.files.update({"untouched.c": b"ours", "edited.c": b"ours"})
    draft.write(bundle)
    (bundle / "build").mkdir()
    for name in ("edited.c", "build/main.o"):
        (bundle / name).write_bytes(b"theirs")
    golden(bundle, "--seed", 1)
    assert sorted(contents(bundle)) == sorted([*FILES, "edited.c", "build", "build/main.o"])
    with pytest.raises(MicroRtError, match=r"edited\.c is not part of the bundle"):
        draft.write(bundle)
    assert (bundle / "edited.c").read_bytes() == b"theirs"


@pytest.mark.parametrize(("fault", "code"), [(OSError(errno.ENOSPC, "No space left"), 2), (KeyboardInterrupt(), 130)])
@pytest.mark.parametrize(("owner", "name"), [(os, "fsync"), (Path, "replace")])
@pytest.mark.parametrize("calls", [0, 4])
def test_a_failure_at_any_step_changes_nothing(bundle, fault, code, owner, name, calls, monkeypatch):
    before, real = contents(bundle.parent), getattr(owner, name)

    def failing_once(*arguments):
        result = real(*arguments)
        if next(countdown, None) == calls:
            raise fault
        return result

    monkeypatch.setattr(owner, name, failing_once)
    for folder in (bundle, bundle.parent / "new"):
        countdown = iter(range(calls + 1))
        golden(folder, "--seed", 1, expect=code)
        assert contents(bundle.parent) == before


def test_check_replays_the_stored_layers(tmp_path):
    folder, page = tmp_path / "bundle", tmp_path / "page.html"
    cli("golden", MODELS / "digits_int8.tflite", "-o", folder, "--layers", "--effort", 0, "--count", 2)
    assert len(cli("check", folder, "--json").json["layers"]) == 6
    arrays = arrays_of(folder)
    arrays["tensor/9"].flat[5] ^= 1
    reseal(folder, "vectors.npz", npz(arrays))
    report = cli("check", folder, "--json", "--report", page, expect=1).json
    first = report["first_layer"]
    assert (report["match"], report["differences"], first["tensor"], first["differing_elements"]) == (False, [], 9, 1)
    assert "but not its layers" in page.read_text(encoding="utf-8")
    assert "First layer that differs: layer 1 (DEPTHWISE_CONV_2D)" in cli("check", folder, expect=1).out
