"""Memory plans, against the TFLM wheel's own figures and against plans worked out on paper."""

import json
from dataclasses import replace

import numpy as np

from micro_rt.model.builder import build, constant, layer, tensor
from micro_rt.runtime.api import program_for
from micro_rt.runtime.memory import plan_memory
from tests.support.paths import GOLDEN
from tests.support.recordings import RECORDINGS


def plan(model, target):
    return plan_memory(program_for(model, target))


def floats(count, size=100):
    return [tensor("float32", (size,)) for _ in range(count)]


def test_arenas_are_as_large_as_the_wheel_reports():
    heads = json.loads((GOLDEN / "arena_heads.json").read_text(encoding="utf-8"))
    plans = {name: plan(RECORDINGS[name].model(), "tflm") for name in heads}
    assert {name: each.activations_bytes for name, each in plans.items()} == heads
    assert all(each.exact for each in plans.values())


def test_the_arena_reuses_the_input_and_nothing_runs_in_place():
    x, hidden, y = floats(3)
    model = build(layer("ABS", [x], hidden), layer("ABS", [hidden], y))
    first, second, third = (arena := plan(model, "tflm")).buffers
    assert (arena.activations_bytes, first.offset, second.offset, third.offset) == (800, 0, 400, 0)
    assert (second.overwrites, third.overwrites) == ((), (first,))
    assert third.tensor is model.outputs[0]


def test_offline_offsets_go_first():
    x, y = floats(2)
    offline = {"OfflineMemoryAllocation": np.array([1, 0, 2, 160, -1], "<i4").tobytes()}
    arena = plan(replace(build(layer("ABS", [x], y)), metadata=offline), "tflm")
    assert ([buffer.offset for buffer in arena.buffers], arena.activations_bytes) == ([160, 560], 960)


def test_cmsis_nn_adds_its_scratch():
    """Two rows of 3 x 3 x 2 int16 values, rounded up to 20 a row; on Helium, four rows of 32 bytes."""
    x, y = tensor("int8", (1, 4, 4, 2), 1.0), tensor("int8", (1, 4, 4, 1), 1.0)
    weights = constant("int8", np.ones((1, 3, 3, 2)), 1.0)
    model = build(layer("CONV_2D", [x, weights], y, padding="SAME", stride_h=1, stride_w=1))
    sizes = [plan(model, target).activations_bytes for target in ("tflm", "cmsis-nn@cortex-m4", "cmsis-nn@cortex-m55")]
    assert sizes == [48, 48 + 80, 48 + 128]


def test_the_heap_holds_exact_sizes_and_passes_a_block_on_in_place():
    x, hidden, y = floats(3, size=5)
    model = build(layer("ABS", [x], hidden), layer("NEG", [hidden], y))
    first, second, third = (heap := plan(model, "onert-micro")).buffers
    assert (heap.activations_bytes, second.overwrites, third.overwrites) == (40, (first,), ())


def test_the_second_input_of_an_in_place_layer_is_never_freed():
    a, b, total, negated, y = floats(5)
    model = build(layer("ADD", [a, b], total), layer("NEG", [total], negated), layer("NEG", [negated], y))
    assert plan(model, "onert-micro").activations_bytes == 3 * 400


def test_a_plan_is_an_estimate_where_the_target_has_none():
    x, y = floats(2)
    model = build(layer("HARD_SWISH", [x], y))
    assert [plan(model, target).exact for target in ("tflm", "onert-micro", "litert-ref")] == [True, False, False]
