"""The dated list of TFLM's changes. The recordings and the hazards' examples hold its entries to the real builds."""

from datetime import date

import numpy as np
import pytest

import micro_rt
from micro_rt.model.builder import build, constant, layer, tensor
from micro_rt.runtime.batch import execute
from micro_rt.runtime.program import prepare
from micro_rt.targets.history.changes import CHANGES, tflm_as_of
from micro_rt.targets.history.snapshots import SNAPSHOTS
from micro_rt.targets.names import Target, parse_target
from micro_rt.targets.tflm import TFLM
from tests.support.hazard_examples import EXAMPLES

DAYS = [change.day for change in CHANGES]


def program_on(day, model):
    return prepare(model, Target(tflm_as_of(day), parse_target("tflm").cpu, (day,)))


def test_the_list_is_in_order_and_reaches_every_snapshot():
    assert sorted(DAYS, reverse=True) == DAYS
    assert all(date.fromisoformat(day).isoformat() == day for day in DAYS)
    assert tflm_as_of(DAYS[0]) is TFLM
    assert all("2023-02-27" <= day < DAYS[0] for day, _ in SNAPSHOTS.values())


def test_a_per_channel_dense_layer_is_wrong_then_refused_then_right():
    model, x = EXAMPLES["tflm-dense-per-channel"].build(), [np.int8([[[9]]])]
    wrong = execute(program_on("2024-05-28", model), x)
    assert wrong.outputs[0].tolist() == [[[9, 9]]]
    assert [finding.hazard.id for finding in wrong.findings] == ["tflm-dense-per-channel"]
    for day in ("2024-05-29", "2024-09-26"):
        with pytest.raises(micro_rt.StatusError, match="_experimental_disable_per_channel"):
            execute(program_on(day, model), x)
    right = execute(program_on("2024-09-27", model), x)
    assert (right.outputs[0].tolist(), list(right.findings)) == ([[[9, 18]]], [])


@pytest.mark.parametrize(
    ("operator", "type_name", "day"), [("REDUCE_MIN", "float32", "2025-08-05"), ("SUB", "int32", "2025-06-04")]
)
def test_a_refusal_says_when_the_kernel_came(operator, type_name, day):
    model = build(layer(operator, [tensor(type_name, (1,)), constant("int32", [0])], tensor(type_name, (1,))))
    x = [np.ones((1, 1), type_name)]
    with pytest.raises(micro_rt.StatusError, match=f"TFLM has a kernel for it from {day} on"):
        micro_rt.run(model, x, "tflm-2025.01")
    assert micro_rt.run(model, x, "tflm-2025.10")[0].tolist() == [[1]]


def test_a_kernel_that_never_came_has_no_date():
    model = build(layer("SIN", [tensor("int32", (1,))], tensor("int32", (1,))))
    with pytest.raises(micro_rt.StatusError, match=r"\(supported: float32\)\.$"):
        micro_rt.run(model, [np.int32([[1]])], "tflm-2023.02")


def test_the_mean_of_february_2023_truncates_and_its_sum_warns_only_when_it_wraps():
    def reduced(operator, values):
        model = build(layer(operator, [tensor("int8", (2,), 1.0), constant("int32", [0])], tensor("int8", (), 1.0)))
        result = execute(prepare(model, parse_target("tflm-2023.02")), [np.int8(values)])
        return result.outputs[0].tolist(), len(result.findings)

    assert reduced("MEAN", [[1, 2], [-1, -2]]) == ([1, -1], 0)
    assert reduced("SUM", [[100, 27], [-100, -28]]) == ([127, -128], 0)
    assert reduced("SUM", [[100, 28]]) == ([-128], 1)
