"""The cost model against the prices that the manual states."""

import numpy as np
import pytest

import micro_rt
from micro_rt.model.builder import build, constant, layer, tensor
from micro_rt.runtime.api import program_for
from micro_rt.runtime.cost import cost_of


def dense(depth=40, units=8):
    weights = constant("float32", np.ones((units, depth)))
    return build(
        layer("FULLY_CONNECTED", [tensor("float32", (1, depth)), weights, None], tensor("float32", (1, units)))
    )


@pytest.mark.parametrize(("target", "multiply_add", "term"), [("tflm", 2, 8_000), ("tflm@cortex-m4", 8, 25_000)])
def test_the_work_limit_charges_the_documented_prices(monkeypatch, target, multiply_add, term):
    model, x = dense(), [np.ones((1, 1, 40), np.float32)]
    of_the_layer = (
        16 * (40 + 320 + 8 + 3 * 1024) + multiply_add * 320 + term * (40 + 4)
    )  # 40 terms, in a window of one tap
    work = of_the_layer + 16 * (40 + 8 + 2 * 1024)
    monkeypatch.setenv("MICRO_RT_MAX_WORK", str(work))
    assert micro_rt.run(model, x, target)[0].tolist() == [[[40.0] * 8]]
    monkeypatch.setenv("MICRO_RT_MAX_WORK", str(work - 1))
    with pytest.raises(micro_rt.ModelError, match=f"{work:,} units of work"):
        micro_rt.run(model, x, target)


def test_operations_are_multiply_adds_or_else_elements():
    relu = build(layer("RELU", [tensor("float32", (50,))], tensor("float32", (50,))))
    assert [program_for(model, "tflm").cost.operations for model in (dense(), relu)] == [320, 100]


def test_weights_that_differ_by_vector_cost_a_call_for_each():
    x, weights, y = tensor("float32", (1, 40)), tensor("float32", (8, 40)), tensor("float32", (1, 8))
    product = layer("FULLY_CONNECTED", [x, weights, None], y)
    unpacked = layer("DEQUANTIZE", [constant("int8", np.ones((8, 40)), 1.0)], weights)
    stored, given, computed = (
        cost_of(program_for(model, "tflm").steps[-1]) for model in (dense(), build(product), build(unpacked, product))
    )
    assert computed == stored
    assert given.of(100) == stored.of(100, batches=101)
