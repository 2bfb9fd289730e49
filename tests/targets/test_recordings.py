"""Every recorded run of a real runtime, replayed. golden/README.md explains the verdicts."""

import warnings
from collections import Counter

import pytest

import micro_rt
from micro_rt.targets.names import all_runtimes
from tests.support.bits import assert_same_bits
from tests.support.recordings import RECORDINGS

# These meet a hazard's condition on some target whose recorded verdict is "exact".
MAY_WARN_THOUGH_EXACT = {
    "add_n_int8_000", "add_n_int8_001", "conv_2d_int16_005", "cumsum_int8_000", "cumsum_int8_001",
    "depthwise_conv_2d_float32_005", "depthwise_conv_2d_int16_005", "depthwise_conv_2d_int8_005",
    "depthwise_conv_2d_int8_013", "depthwise_conv_2d_int8_015", "fully_connected_int16_005", "softmax_int8_030",
    "sum_int16_000", "sum_int16_001", "sum_int8_000", "sum_int8_001", "sum_int8_002", "sum_int8_003", "sum_int8_004",
    "svdf_int8_000", "svdf_int8_001", "svdf_int8_002", "transpose_conv_int8_011", "fft_auto_scale_int16_002",
    "front_end_log_mel_000", "front_end_pcan_000",
}  # fmt: skip


def replay(model, inputs, target):
    """The outputs or the error, and whether there was a warning."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", micro_rt.HazardWarning)
        try:
            return micro_rt.run(model, inputs, target=target, engine="reference"), bool(caught)
        except (micro_rt.StatusError, micro_rt.UndefinedResultError) as error:
            return error, False


@pytest.mark.parametrize("case", RECORDINGS.values(), ids=str)
def test_every_target_does_as_recorded(case):
    model, inputs = case.model(), case.arrays("input")
    for target, verdict in case.verdicts.items():
        kind, _, status = verdict.partition(":")
        result, warned = replay(model, inputs, target)
        if kind == "refused":
            assert isinstance(result, micro_rt.StatusError), target
            assert not status or result.status.name.replace("_", "") == status.upper(), target
        elif isinstance(result, Exception):
            assert kind in ("undefined", "hazard"), result
        else:
            assert kind != "undefined", target
            assert_same_bits(result, case.arrays(target))
            assert warned or kind == "exact", target
            assert not (warned and kind == "exact") or case.name in MAY_WARN_THOUGH_EXACT, target


def test_verified_means_recorded():
    cases = (case for case in RECORDINGS.values() if case.folder.name == "operators")
    assert {target for case in cases for target in case.verdicts} == {
        name for each in all_runtimes() for name in each.verified
    }


def test_few_exact_cases_warn():
    exact, noisy = Counter(), Counter()
    for case in RECORDINGS.values():
        targets = [target for target, verdict in case.verdicts.items() if verdict == "exact"]
        exact.update(targets)
        if case.name in MAY_WARN_THOUGH_EXACT:
            noisy.update(target for target in targets if replay(case.model(), case.arrays("input"), target)[1])
    assert {target: count for target, count in noisy.items() if count >= 0.05 * exact[target]} == {}
