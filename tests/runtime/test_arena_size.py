"""The arena to declare, against what real builds of TFLM take."""

import json

import pytest

from micro_rt.model.builder import build, layer, tensor
from micro_rt.runtime.api import program_for
from micro_rt.runtime.memory import plan_memory
from tests.replay_arenas import misses
from tests.support.hazard_examples.esp_nn import convolution
from tests.support.paths import GOLDEN
from tests.support.recordings import RECORDINGS

USED = json.loads((GOLDEN / "arena_used.json").read_text(encoding="utf-8"))


def plan(model, target):
    return plan_memory(program_for(model, target))


def test_the_arena_is_the_least_that_a_cortex_m4_runs_in():
    assert list(misses(GOLDEN / "operators")) == []


@pytest.mark.parametrize("target", USED)
def test_the_bytes_in_use_are_those_that_the_interpreter_reports(target):
    plans = {name: plan(RECORDINGS[name].model(), target) for name in USED[target]}
    assert {name: each.activations_bytes + each.arena.persistent for name, each in plans.items()} == USED[target]


@pytest.mark.parametrize("target", ["tflm", "tflm-2023.02", "cmsis-nn@cortex-m4", "esp-nn"])
def test_every_kernel_has_its_allocations(target):
    runtime = program_for(RECORDINGS["models/one_weight"].model(), target).target.runtime
    assert runtime.operators.keys() <= runtime.allocations.keys()


def test_an_unknown_kernel_gets_an_allowance_and_is_named():
    x, y = (tensor("float32", (1000,)) for _ in range(2))
    known, unknown = (plan(build(layer(name, [x], y)), "cmsis-nn@cortex-m4").arena for name in ("ABS", "MyOp"))
    assert (known.doubts, "what MyOp takes is unknown" in unknown.doubts) == ((), True)
    assert unknown.size > known.size + 2 * 4000


@pytest.mark.parametrize(
    ("chip", "name", "image", "kernel", "outputs", "size"),
    [
        ("s3", "CONV_2D", (6, 5, 12), (1, 1), 7, 912),
        ("s3", "CONV_2D", (6, 5, 3), (3, 3), 7, 380),
        ("s3", "CONV_2D", (6, 5, 20), (3, 3), 7, 5692),
        ("s3", "DEPTHWISE_CONV_2D", (6, 5, 16), (3, 3), 16, 1056),
        ("s3", "DEPTHWISE_CONV_2D", (60, 50, 16), (3, 3), 16, 2656),
        ("s3", "DEPTHWISE_CONV_2D", (6, 5, 24), (3, 3), 24, 4192),
        ("s3", "DEPTHWISE_CONV_2D", (6, 5, 8), (5, 5), 8, 912),
        ("s3", "DEPTHWISE_CONV_2D", (70, 60, 8), (5, 5), 8, 5232),
        ("s3", "DEPTHWISE_CONV_2D", (6, 5, 5), (3, 3), 5, 976),
        ("s3", "DEPTHWISE_CONV_2D", (6, 5, 2), (3, 3), 8, 296),
        ("p4", "CONV_2D", (6, 5, 12), (1, 1), 7, 204),
        ("p4", "CONV_2D", (6, 5, 20), (1, 1), 7, 1304),
        ("p4", "CONV_2D", (6, 5, 3), (3, 3), 7, 87),
        ("p4", "CONV_2D", (6, 5, 8), (2, 2), 7, 508),
        ("p4", "CONV_2D", (6, 5, 3), (2, 2), 7, 988),
    ],
)
def test_esp_nn_gets_the_scratch_that_its_own_functions_ask_for(chip, name, image, kernel, outputs, size):
    """The sizes are from ``esp_nn_get_*_scratch_size``, compiled for the host."""
    program = program_for(convolution(name, image, kernel, outputs, same=True), f"esp-nn@esp32-{chip}")
    assert program.target.runtime.scratch[name](program.steps[0].node) == [size]
