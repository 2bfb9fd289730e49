"""The dated list of TFLM's changes. The recordings and the hazards' examples hold its entries to the real builds."""

from dataclasses import replace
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
from tests.differential.rewrites import saved, with_main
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


def ones(model):
    return [np.ones((1, *x.shape), x.dtype) for x in model.inputs]


def division(*zero_points):
    a, b, y = (tensor("int8", (1,), 1.0, each) for each in zero_points)
    return layer("DIV", [a, b], y)


def broadcast(operator, type_name, first, second):
    return layer(operator, [tensor(type_name, first), tensor(type_name, second)], tensor(type_name, first))


def unbiased_depthwise():
    x, y = (tensor("float32", (1, 1, 1, 1)) for _ in range(2))
    return layer(
        "DEPTHWISE_CONV_2D", [x, constant("float32", [[[[2]]]])], y, stride_h=1, stride_w=1, depth_multiplier=1
    )


def on_floats(operator, others, shape=(1,)):
    return layer(operator, [tensor("float32", shape), *others], tensor("float32", shape))


@pytest.mark.parametrize(
    ("operator", "last", "error", "reason"),
    [
        (division(-128, 0, 0), "tflm-2025.01", micro_rt.UndefinedResultError, "a zero point is -128"),
        (division(0, 0, -128), "tflm-2025.01", micro_rt.UndefinedResultError, "a zero point is -128"),
        (on_floats("CONCATENATION", [], (1,) * 6), "tflm-2023.02", micro_rt.StatusError, "rank 0 to 5"),
        (unbiased_depthwise(), "tflm-2023.10", micro_rt.UndefinedResultError, "frees that null tensor"),
        (broadcast("LOGICAL_OR", "bool", (1,) * 5, (1,)), "tflm-2025.10", micro_rt.UndefinedResultError, "at most 4"),
        (broadcast("MAXIMUM", "int32", (1,) * 6, (1,)), "tflm-2025.10", micro_rt.UndefinedResultError, "at most 5"),
    ],
)
def test_what_fails_on_the_real_build_up_to_a_snapshot(operator, last, error, reason):
    model, names = build(operator), [*SNAPSHOTS, "tflm"]
    with pytest.raises(error, match=reason):
        micro_rt.run(model, ones(model), last)
    assert micro_rt.run(model, ones(model), names[names.index(last) + 1])[0].size == 1


@pytest.mark.parametrize(("operator", "computed"), [("TRANSPOSE", 1), ("STRIDED_SLICE", 3)])
def test_computed_indexes_crash_until_they_are_refused(operator, computed):
    model = build(on_floats(operator, [tensor("int32", (1,)) for _ in range(computed)]))
    for target, error in [("tflm-2025.01", micro_rt.UndefinedResultError), ("tflm-2025.10", micro_rt.StatusError)]:
        with pytest.raises(error, match=r"input 1 .* constant"):
            micro_rt.run(model, ones(model), target)


@pytest.mark.parametrize(("type_name", "refusing"), [("bfloat16", 2), ("uint16", 2), ("float8_e5m2", 4), ("uint32", 0)])
def test_an_unused_tensor_of_a_later_type_is_refused(type_name, refusing):
    """As by the wheels."""
    model = build(on_floats("NEG", []))
    model = saved(with_main(model, tensors=(*model.main.tensors, replace(tensor(type_name, (2,)), index=2))))
    assert [each for each in (*SNAPSHOTS, "tflm") if prepare(model, parse_target(each)).failures] == [*SNAPSHOTS][
        :refusing
    ]


def test_a_cast_from_uint32_is_older_than_one_to_it():
    def cast(source, result):
        model = build(layer("CAST", [tensor(source, (1,))], tensor(result, (1,))))
        return micro_rt.run(model, ones(model), "tflm-2023.02")[0].item()

    assert cast("uint32", "float32") == 1
    with pytest.raises(micro_rt.UndefinedResultError, match="no cast to uint32"):
        cast("float32", "uint32")


def test_seven_axes_get_no_value_where_assertions_are_on():
    model = build(on_floats("RELU", [], (1,) * 7))
    with pytest.raises(micro_rt.NotModelledError, match="more than six axes"):
        micro_rt.run(model, ones(model), "cmsis-nn")


@pytest.mark.parametrize("type_name", ["int8", "int16"])
def test_a_negative_alpha_was_the_sign_of_the_multiplier(type_name):
    """As the four real builds and today's wheel give it."""
    model = build(layer("LEAKY_RELU", [tensor(type_name, (4,), 1.0)], tensor(type_name, (4,), 1.0), alpha=-0.5))
    x = [np.array([[-1, -2, -3, -5]], type_name)]
    assert [micro_rt.run(model, x, each)[0].tolist() for each in SNAPSHOTS] == [[[1, 1, 2, 3]]] * 4
    assert micro_rt.run(model, x, "tflm")[0].tolist() == [[0, 1, 1, 2]]
    with pytest.raises(micro_rt.UndefinedResultError, match="no negative alpha"):
        micro_rt.run(model, x, "tflm-2025.10+single-rounding")


def test_an_old_reduce_max_does_not_refuse_other_zero_points():
    x, y = tensor("int8", (2,), 1.0, 3), tensor("int8", (), 1.0, 4)
    model = build(layer("REDUCE_MAX", [x, constant("int32", [0])], y))
    for target, error in [("tflm-2023.10", micro_rt.NotModelledError), ("tflm-2025.01", micro_rt.StatusError)]:
        with pytest.raises(error, match="zero points differ"):
            micro_rt.run(model, ones(model), target)
