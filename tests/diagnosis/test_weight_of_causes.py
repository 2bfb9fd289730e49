"""Which causes a whole run leaves, in what order, with what doubts, and what is advised then."""

import zlib

import numpy as np
import pytest

import micro_rt
from micro_rt.model.builder import build, tensor
from tests.support.boards import codes, dense, dense_chain, write_bundle
from tests.support.commands import cli
from tests.support.mistakes import board_run, check, lines, offer_targets
from tests.support.paths import ROOT

FOLDER = ROOT / "golden" / "causes"
ACTIVITIES, TWO = (micro_rt.load(FOLDER / f"{name}.tflite") for name in ("activities", "two_classes"))
RECORDED = dict(np.load(FOLDER / "activities.npz"))
M4 = "cmsis-nn@cortex-m4"
CHAIN, X = dense_chain((1, 10), [12, 8]), codes(1, 3, 1, 10)


@pytest.fixture(autouse=True)
def _few_targets(monkeypatch):
    single = "tflm+single-rounding", "cmsis-nn+single-rounding", f"{M4}+no-fma+single-rounding", f"{M4}+single-rounding"
    offer_targets(monkeypatch, "tflm", "onert-micro", "tflm@cortex-m4+single-rounding", *single)


def on_the_board(folder, firmware):
    return check(folder, ACTIVITIES, RECORDED["input"], RECORDED[firmware], "--target", M4, "--json").json


def test_a_really_broken_bias_is_the_only_cause_of_a_run(tmp_path):
    report = on_the_board(tmp_path, "bias")
    assert (report["causes"], report["doubts"]) == (["wrong-channel-bias"], [])
    assert "every CONV_2D," in report["explanations"][0]["mistakes"]["wrong-channel-bias"]


def test_other_weights_have_no_cause(tmp_path):
    assert on_the_board(tmp_path, "other_weights")["causes"] == []


def test_the_nearest_target_comes_first_and_keeps_the_cpu(tmp_path):
    report = on_the_board(tmp_path, "single_rounding")
    assert report["causes"][:2] == [f"{M4}+single-rounding", f"{M4}+no-fma+single-rounding"]
    assert report["doubts"] == []


def test_a_plain_mistake_comes_before_a_runtime_that_shares_it(tmp_path):
    def model(scales):
        x, hidden = tensor("int8", (1, 10), 0.75, 3), tensor("int8", (1, 12), 1.5, 3)
        layers = dense(x, codes(0, 12, 10), hidden, scales), dense(hidden, codes(1, 8, 12), tensor("int8", (1, 8), 3.0))
        return build(*layers)

    per_channel = model(np.linspace(2**-7, 2**-8, 12))
    causes = check(tmp_path, per_channel, X, board_run(model(2**-7), X), "--json").json["causes"]
    assert causes == ["first-channel-scale", "onert-micro"]


def test_leftover_columns(tmp_path):
    x = codes(2, 3, 1, 10)
    without = np.where(np.arange(10) < 8, x, np.int8(3))  # at the zero point, they add nothing
    report = check(tmp_path, CHAIN, x, board_run(CHAIN, without), "--json").json
    assert (report["causes"], report["doubts"]) == (["leftover-columns-dropped"], [])


def test_one_vector_in_hundreds_rules_a_cause_out(tmp_path):
    x = codes(3, 300, 1, 10)
    rows = board_run(CHAIN, x ^ np.int8(-128))
    assert check(tmp_path, CHAIN, x, rows, "--json").json["causes"] == ["uint8-as-int8"]
    rows[298] = board_run(CHAIN, x[298:299])[0]
    assert check(tmp_path, CHAIN, x, rows, "--json").json["causes"] == []


def test_two_classes_of_one_vector_prove_nothing_but_a_run_does(tmp_path):
    x = codes(4, 12, 1, 12, 12, 1)
    rows = board_run(TWO, x ^ np.int8(-128))
    one, run = (check(tmp_path, TWO, x[:count], rows[:count], "--json").json for count in (1, 12))
    assert "uint8-as-int8" in one["causes"]
    assert "by chance" in one["doubts"][0]
    assert (run["causes"], run["doubts"]) == (["uint8-as-int8"], [])


def test_a_result_that_repeats_counts_once(tmp_path):
    x = codes(4, 40, 1, 12, 12, 1)
    report = check(tmp_path, TWO, x, board_run(TWO, np.zeros_like(x)), "--json").json
    assert "zero-input" in report["causes"]
    assert report["doubts"]
    assert "constant" in report["patterns"]


def test_a_right_board_that_saw_another_input_gets_no_sure_cause(tmp_path):
    x = codes(5, 7, 1, 12, 12, 1)
    reports = [check(tmp_path, TWO, x[:1], [row], "--json").json for row in board_run(TWO, x[1:])]
    assert any(report["causes"] for report in reports)
    assert all(report["doubts"] for report in reports if report["causes"])


def checksums(*tensors):
    return "".join(f"layer {at} crc=0x{zlib.crc32(each):08X}\n" for at, each in enumerate(tensors))


def test_a_blamed_layer_may_have_other_weights_unless_the_model_is_proved(tmp_path):
    log = checksums(board_run(dense_chain((1, 10), [12]), X[:1]), codes(9, 8))
    text = check(tmp_path, CHAIN, X, log).out
    assert "Other weights" in text
    assert "Other weights" in check(tmp_path, CHAIN, X, log, "--json").json["doubts"][0]
    proved = check(tmp_path, CHAIN, X, f"model CRC32: 0x{zlib.crc32(CHAIN.source):08X}\n{log}").out
    assert "weights" not in proved
    assert "this very model" in text
    assert "this very model" not in proved


def test_no_step_is_advised_that_was_just_taken(tmp_path):
    def advice(log, *flags, model=CHAIN):
        return check(tmp_path, model, X, log, *flags).out.partition("Next")[2]

    assert "golden --layers" in advice(codes(9, 3, 8))
    assert "more vectors" not in advice(codes(9, 3, 8))
    assert "--layer 0" in advice(checksums(codes(8, 12), codes(9, 8)))
    assert "checksum per layer" not in advice(checksums(codes(8, 12), codes(9, 8)))
    assert "--layer" not in advice(codes(9, 3, 12), "--layer", 0)
    assert "--layer" not in advice(codes(9, 3, 12), model=dense_chain((1, 10), [12]))
    assert "--tensor" not in advice(lines(codes(9, 3, 10), "input"), "--tensor", 0)
    bundle = write_bundle(tmp_path, CHAIN, [X], layers=True)
    (tmp_path / "board.log").write_text(lines(codes(9, 3, 8)), encoding="utf-8")
    assert "golden --layers" not in cli("check", bundle, "--dump", tmp_path / "board.log", expect=1).out
