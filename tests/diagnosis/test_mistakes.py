"""Slips with types, scales and order, each really made on TFLM's wheel over a run of several vectors."""

import numpy as np
import pytest

import micro_rt
from micro_rt.bundles.renewal import renew_bundle
from tests.support.boards import codes, dense_chain
from tests.support.commands import cli, saved
from tests.support.mistakes import board_run, check, lines, offer_targets
from tests.support.paths import ROOT

FOUR, FIVE, FLOATS = (
    micro_rt.load(ROOT / "golden" / "causes" / f"{name}.tflite")
    for name in ("four_classes", "five_classes", "five_classes_float32")
)
WIDE = dense_chain((1, 40), [12])
PIXELS = codes(1, 16, 1, 12, 12, 3).view(np.uint8)
REALS = np.random.default_rng(2).random(PIXELS.shape, np.float32)
SCALE = FOUR.inputs[0].scale


@pytest.fixture(autouse=True)
def _few_targets(monkeypatch):
    offer_targets(monkeypatch)


def int8(steps):
    return np.clip(steps, -128, 127).astype(np.int8)


def first_bytes(values, like):
    stored = np.zeros((len(like), max(values[0].nbytes, like[0].nbytes)), np.uint8)
    stored[:, : values[0].nbytes] = values.reshape(len(like), -1).view(np.uint8)
    return stored[:, : like[0].nbytes].copy().view(like.dtype).reshape(like.shape)


@pytest.mark.parametrize(
    ("cause", "written"),
    [
        ("input-truncated", int8(np.trunc(REALS / SCALE - 128))),
        ("input-truncated", int8(np.trunc(REALS / SCALE) - 128)),
        ("input-scale", int8(np.rint((2 * REALS - 1) / SCALE) - 128)),
        ("wrong-element-type", first_bytes(REALS, PIXELS.view(np.int8))),
    ],
)
def test_reals_that_reach_an_int8_input_wrongly(cause, written, tmp_path):
    report = check(tmp_path, FOUR, REALS, board_run(FOUR, written), "--json").json
    assert (report["causes"], report["doubts"]) == ([cause], [])


def test_a_bundle_keeps_the_reals_behind_its_own_vectors(tmp_path):
    reals, bundle = REALS.ravel()[:21].reshape(3, 1, 7), tmp_path / "bundle"
    np.save(tmp_path / "x.npy", reals)
    cli("golden", saved(FIVE, tmp_path), "-o", bundle, "--input", tmp_path / "x.npy", "--count", 5, "--effort", 0)
    assert renew_bundle(bundle) == []
    (tmp_path / "log").write_text(lines(board_run(FIVE, first_bytes(reals, int8(reals)))), encoding="utf-8")
    report = cli("check", bundle, "--dump", tmp_path / "log", "--json", expect=1).json
    assert report["causes"] == ["wrong-element-type"]
    assert not any("by chance" in doubt for doubt in report["doubts"])


def test_pixels_are_recovered_from_their_codes(tmp_path):
    reals = PIXELS / np.float32(255)
    given, written = int8(np.rint(reals / SCALE) - 128), first_bytes(reals, PIXELS.view(np.int8))
    report = check(tmp_path, FOUR, given, board_run(FOUR, written), "--json").json
    assert (report["causes"], report["doubts"]) == (["wrong-element-type"], [])


def test_floats_that_the_codes_do_not_tell_are_only_a_hint(tmp_path):
    reals = np.random.default_rng(5).random((1, 1, 7)).astype(np.float32)
    given = int8(np.rint(reals / FIVE.inputs[0].scale) - 128)
    report = check(tmp_path, FIVE, given, board_run(FIVE, first_bytes(reals, given)), "--json").json
    assert report["causes"] == ["wrong-element-type"]
    assert report["doubts"]


def test_mistakes_with_a_float_model(tmp_path):
    pixels = PIXELS.reshape(16, 1, -1)[:4, :, :7] // 16
    x = pixels / np.float32(255)

    def causes(rows):
        return check(tmp_path, FLOATS, x, rows, "--json").json["causes"]

    assert causes(board_run(FLOATS, pixels.astype(np.float32))) == ["input-scale"]
    assert causes(board_run(FLOATS, x).view(np.int8)[..., :5]) == ["wrong-element-type"]
    assert "wrong-element-type" in causes(board_run(FLOATS, first_bytes(pixels, x)))


def test_an_int8_output_that_is_read_as_floats(tmp_path):
    x = codes(3, 1, 1, 40)
    memory = np.concatenate([board_run(WIDE, x).ravel(), codes(4, 36) // 2])
    log = "".join(f"out[{at}] = {value:.9g}\n" for at, value in enumerate(memory.view(np.float32)))
    report = check(tmp_path, WIDE, x, log, "--json").json
    assert (report["causes"], report["doubts"]) == (["wrong-element-type"], [])


@pytest.mark.parametrize(
    ("written", "cause", "words"),
    [
        (lambda x: int8(np.rint((x - 3) * 0.6 + 3 + 20)), "input-scale", "* x + 14.9"),
        (lambda x: int8(x - (codes(6, *x.shape) > 0)), "input-truncated", "one step down"),
    ],
)
def test_a_dumped_input_is_measured(written, cause, words, tmp_path):
    x = codes(5, 3, 1, 40)
    fed = written(x.astype(int))
    (tmp_path / "in.log").write_text(lines(fed, "input"), encoding="utf-8")
    flags = "--dump", tmp_path / "in.log", "--tensor", WIDE.main.outputs[0], "--tensor", 0, "--json"
    report = check(tmp_path, WIDE, x, board_run(WIDE, fed), *flags).json
    assert (report["causes"], report["doubts"]) == ([cause], [])
    assert words in report["explanations"][0]["mistakes"][cause]
    assert check(tmp_path, WIDE, x, board_run(WIDE, fed) ^ 1, *flags).json["causes"] == []


@pytest.mark.parametrize(
    ("reorder", "words"),
    [
        (lambda y: y[..., ::-1], "reverse order"),
        (lambda y: -np.sort(-y.astype(int)), "highest first"),
        (lambda y: y[..., sorted(range(12), key=str)], "0, 1, 10, 11, 2, 3"),
    ],
)
def test_outputs_in_another_order(reorder, words, tmp_path):
    x = codes(7, 3, 1, 40)
    report = check(tmp_path, WIDE, x, reorder(board_run(WIDE, x)), "--json").json
    assert (report["causes"], report["doubts"]) == (["outputs-reordered"], [])
    assert words in report["explanations"][0]["mistakes"]["outputs-reordered"]


def test_an_order_must_hold_for_every_vector(tmp_path):
    x = codes(7, 3, 1, 40)
    rows = [np.roll(row, at + 1) for at, row in enumerate(board_run(WIDE, x))]
    assert check(tmp_path, WIDE, x, rows, "--json").json["causes"] == []


@pytest.mark.parametrize(
    ("order", "cause"),
    [
        ([*range(1, 20), 0], "other-vector"),
        ([*range(5), 9, *range(6, 20)], "other-vector"),
        ([0] * 20, "input-not-rewritten"),
        ([20, *range(19)], "stale-output"),
    ],
)
def test_results_of_other_vectors_in_a_run(order, cause, tmp_path):
    x = codes(8, 21, 1, 40)
    report = check(tmp_path, WIDE, x[:20], board_run(WIDE, x[order]), "--json").json
    assert cause in report["causes"]
    assert report["doubts"] == []


def test_an_output_shows_the_input_only_if_they_share_bytes(tmp_path):
    text = check(tmp_path, FLOATS, REALS.ravel()[:7].reshape(1, 1, 7), "0.00,0.00,0.00,0.00,0.00\n").out
    assert "output-not-written" in text
    assert "shares" not in text
