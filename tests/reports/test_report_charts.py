"""The charts of a report show the numbers that they are given, at any size."""

import itertools
import re
from collections import Counter

import numpy as np
import pytest

from micro_rt.model.builder import build, constant, layer, tensor
from micro_rt.reports.charts.bars import percentage
from micro_rt.reports.charts.heat_map import heat_map
from micro_rt.reports.charts.memory_chart import memory_chart
from micro_rt.reports.charts.saturation import saturation_chart
from micro_rt.reports.inspect import InspectReport
from micro_rt.reports.page import render_page
from micro_rt.reports.report import Chart, Report
from micro_rt.runtime.api import program_for
from micro_rt.runtime.comparison import compare_tensor
from micro_rt.runtime.memory import plan_memory
from tests.support.pages import having, parsed, section, text_of, tooltips


def mapped(actual, expected=None, numbers=()):
    expected = np.zeros_like(actual) if expected is None else expected
    difference = compare_tensor(tensor(actual.dtype.name, actual.shape[1:]), actual, expected, numbers)
    return heat_map("Map", difference, ("ours", "theirs"))


def html_of(figure):
    class OneChart(Report):
        record = dict

        def blocks(self):
            yield Chart(lambda: figure)

    return render_page(OneChart(), "check", "model")


def painted(figure):
    """The signs in the SVG, as (panel, row, column)."""
    signs = np.zeros((len(figure.panels), figure.rows, figure.columns), int)
    for number, cells in enumerate(having(parsed(html_of(figure)), "cells")):
        for path in cells.iter("path"):
            sign = {"up": 1, "down": -1}.get(path.get("class")[:-1], 0)
            for start, row, stop in re.findall(r"M(\d+) (\d+)H(\d+)", path.get("d")) if sign else ():
                signs[number, int(row), int(start) : int(stop)] += sign
    return signs


def test_an_image_is_drawn_as_a_panel_per_channel():
    steps = np.random.default_rng(0).integers(-20, 20, (1, 1, 48, 40, 16), np.int8)
    assert painted(mapped(steps)).tolist() == np.sign(steps[0, 0]).transpose(2, 0, 1).tolist()


def test_a_small_output_has_a_row_per_differing_vector_with_its_signed_steps():
    actual = np.zeros((3, 1, 12), np.int8)
    actual[0, 0, 2], actual[2, 0, 11] = -128, 1
    figure = mapped(actual, numbers=[5, 6, 9])
    page = parsed(html_of(figure))
    assert figure.row_labels == {0: 5, 1: 9}
    assert [text_of(each) for each in having(page, "step")] == ["-128", "+1"]
    assert "vector 9, index [0, 11]: 1 for 0 (+1)" in tooltips(page)


def test_the_legend_counts_every_differing_element_once():
    figure = mapped(np.array([[1, 1, -1, 2, 3, -4, 9, 0]], np.int8))
    assert {text.replace("\N{EN DASH}", "-"): count for _, text, count in figure.legend} == {
        "4 lower": 1, "1 lower": 1, "1 higher": 2, "2-3 higher": 2, "9 higher": 1,
    }  # fmt: skip


@pytest.mark.parametrize(
    ("dtype", "actual", "expected", "step"),
    [
        ("float32", -0.0, 0.0, -1),
        ("float32", 1 + 2**-22, 1, 2),
        ("float32", -2, -1, -(2**23)),
        ("int64", 2**63 - 1, -(2**63), 2**64 - 1),
        ("uint8", 0, 255, -255),
        ("bool", True, False, 1),
    ],
)
def test_a_scalar_of_any_type_has_its_signed_step(dtype, actual, expected, step):
    figure = mapped(np.array([actual], dtype), np.array([expected], dtype))
    assert [cell.step for cell in figure.largest] == [step]
    assert painted(figure).tolist() == [[[1 if step > 0 else -1]]]


@pytest.mark.parametrize("shape", [(65,), (100_003,), (3, 20_001), (20_001, 3), (1, 33, 35, 64), (2, 3, 3, 300)])
def test_one_wrong_element_shows_in_a_tensor_of_any_shape(shape):
    actual = np.zeros((1, *shape), np.int8)
    actual.flat[-1] = -3
    figure = mapped(actual)
    assert painted(figure).sum() == -1
    assert [cell.place for cell in figure.panels[-1].cells] == [f"vector 0, index {[each - 1 for each in shape]}"]


def test_a_huge_tensor_of_noise_makes_a_small_page():
    figure = mapped(np.random.default_rng(0).integers(-128, 128, (1, 120, 120, 16), np.int8))
    assert "A cell shows the largest step of" in figure.caption
    assert len(html_of(figure)) < 600_000


def test_a_share_reads_as_none_or_all_only_if_it_is():
    assert [percentage(part, 10**6) for part in (0, 1, 1250, 250_000, 999_999, 10**6)] == [
        "0%", "<0.01%", "0.12%", "25.0%", ">99.9%", "100%",
    ]  # fmt: skip


@pytest.mark.parametrize(
    ("type_name", "scale", "activation", "expected"),
    [
        ("int8", 1, "NONE", ["1 of 8 outputs are -128", "2 of 8 outputs are 127"]),
        ("int8", 1, "RELU6", ["3 of 8 outputs are 0", "4 of 8 outputs are 6"]),
        ("float32", None, "RELU6", ["3 of 8 outputs are 0", "4 of 8 outputs are 6"]),
    ],
)
def test_saturation_counts_the_outputs_at_the_layers_own_clamps(type_name, scale, activation, expected):
    x, y = tensor(type_name, (8,), scale), tensor(type_name, (8,), scale)
    program = program_for(build(layer("ADD", [x, x], y, fused_activation_function=activation)), "tflm")
    chart = saturation_chart(program, [np.array([[-100, -1, 0, 1, 3, 50, 64, 100]], type_name)], "")
    assert [bar.tooltip for bar in chart.rows[0].bars] == expected


def test_floats_without_an_activation_do_not_saturate():
    x, y = tensor("float32", (8,)), tensor("float32", (8,))
    assert saturation_chart(program_for(build(layer("ADD", [x, x], y)), "tflm"), [np.ones((1, 8), "f4")], "") is None


def widening(target):
    """Tensors of 64, 128 and 256 bytes, each alive together with the next."""
    a, b, c = (tensor("int8", (size,), 1) for size in (64, 128, 256))
    program = program_for(build(layer("CONCATENATION", [a, a], b), layer("CONCATENATION", [b, b], c)), target)
    return memory_chart(program, plan_memory(program))


def test_an_arena_shows_each_buffer_at_its_offset():
    chart = widening("tflm")
    assert [(each.first, each.last, each.offset, each.size) for each in chart.blocks] == [
        (0, 1, 0, 64), (1, 2, 256, 128), (2, 2, 0, 256),
    ]  # fmt: skip
    assert (chart.size, chart.time_labels[chart.busiest]) == (384, "1")


def test_a_heap_is_stacked_without_gaps():
    assert [(each.first, each.last, each.offset, each.size) for each in widening("onert-micro").blocks] == [
        (0, 1, 0, 64), (1, 1, 64, 128), (2, 2, 0, 128), (2, 2, 128, 256),
    ]  # fmt: skip


def test_a_very_long_model_makes_a_small_page_that_keeps_its_refused_layer():
    chain, one = [tensor("float32", (4,)) for _ in range(1302)], constant("float32", [1] * 4)
    layers = [layer("ADD", [x, one], y) for x, y in itertools.pairwise(chain)]
    layers[777] = layer("RANK", [chain[777]], chain[778])
    program = program_for(build(*layers), "tflm")
    html = render_page(InspectReport("long", program), "inspect", "long")
    page = parsed(html)
    assert len(html) < 200_000
    rows = having(section(page, "Work per layer"), "layer")
    assert [text_of(row) for row in rows if having(row, "tag")] == ["777 RANK refused float32[4]"]
    assert Counter(tooltips(section(page, "Memory over time"))).keys() == {"up to 32 bytes"}
