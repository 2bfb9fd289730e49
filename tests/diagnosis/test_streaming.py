"""What ``validate`` finds out by itself when a board differs."""

import pytest

from tests.support.boards import checked
from tests.support.served_boards import WIDTH, Served, doubled_sum
from tests.support.stateful_models import running_total


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    return Served.built(doubled_sum(), tmp_path_factory.mktemp("served"))


def mismatch(board, behaviour):
    return board.piped(behaviour, "--json", expect=1).json


def test_a_match_says_what_it_rests_on(served):
    text = served.piped("layers=1 stale=0").out
    assert "Board: the outputs of 20 vectors, and the layers' checksums of 8." in text
    assert "The model in flash has the right CRC-32." in text


@pytest.mark.parametrize("vector", [2, 15])
def test_the_first_wrong_layer_is_fetched_whole(served, vector):
    report = mismatch(served, f"layers=1 wrong={vector}")
    assert (report["differing_vectors"], report["first_layer"]["operator"]) == ([vector], "ADD")
    given, added, doubled = report["tensors"]
    assert (given["match"], report["first_layer"]["located"], doubled["inherited"]) == (True, True, True)
    assert added["elements"] == [{"index": [7], "expected": 7003 + vector, "actual": 7004 + vector}]


def test_the_json_has_every_key_of_check_and_there_is_a_page(served, tmp_path):
    theirs = checked(served.model.parent / "bundle", range(WIDTH))
    assert served.piped("wrong=1", "--json", "--report", tmp_path / "a.html", expect=1).json.keys() >= theirs.keys()
    assert "The board differs from the prediction" in (tmp_path / "a.html").read_text(encoding="utf-8")


def test_without_layers_none_is_blamed(served):
    text = served.piped("wrong=15", expect=1).out
    assert "First layer" not in text
    assert "Let the board show its layers" in text


def test_a_wrong_layer_that_the_outputs_hide_is_a_mismatch(served):
    report = mismatch(served, "layers=1 hidden=1")
    assert (report["first_layer"]["operator"], report["tensors"][-1]["match"]) == ("ADD", True)


def test_a_fault_after_the_last_layer_is_not_laid_on_that_layer(served):
    report = mismatch(served, "layers=1 copy=1")
    assert not report["first_layer"]["located"]
    assert any("went wrong after the run" in each for each in report["doubts"])


def test_a_fault_that_does_not_come_again_is_still_a_mismatch(served):
    report = mismatch(served, "layers=1 once=12")
    assert (report["differing_vectors"], report["first_layer"]["located"]) == ([12], False)
    assert report["failures"] == ["The board gave other outputs when it ran vector 12 again"]


def test_outputs_that_are_never_written(served):
    assert "has not written the outputs" in mismatch(served, "lazy=1")["failures"][0]


def test_a_crash_message_rules_out_a_match(served):
    report = mismatch(served, "fault=9")
    assert (report["differing_vectors"], "HardFault" in report["failures"][0]) == ([], True)


def test_a_difference_is_reported_even_if_the_board_then_dies(served):
    report = mismatch(served, "wrong=3 restart=10")
    assert (report["differing_vectors"], report["checked_vectors"]) == ([3], list(range(10)))
    assert report["failures"][0].startswith("After 10 vectors, the board has restarted")


def test_a_sequence_is_run_again_from_a_reset(tmp_path):
    report = mismatch(Served.built(running_total(), tmp_path, "-DSEQUENCE", "-DRESET"), "layers=1 wrong=12")
    assert (report["differing_vectors"], report["failures"]) == (list(range(12, 20)), [])
    assert [each["match"] for each in report["tensors"]] == [True, True, False]


def test_a_sequence_without_a_reset_is_not_run_again(tmp_path):
    report = mismatch(Served.built(running_total(), tmp_path, "-DSEQUENCE"), "layers=1 wrong=12")
    assert (12 in report["traced_vectors"], report["failures"]) == (False, [])
    assert sum("golden_reset" in each for each in report["doubts"]) == 2
