"""Shape operands that are computed, and indexes out of range: what single recorded layers cannot show."""

import warnings

import numpy as np
import pytest

import micro_rt
from micro_kernels.operators import slicing
from micro_rt.model.builder import build, constant, layer, tensor
from tests.support.bits import assert_same_bits

DESKTOPS = ("litert-ref", "tflite-2.14-ref")


def run(model, target, *inputs):
    return micro_rt.run(model, list(inputs), target=target, engine="reference")


def ramp(*shape):
    return np.arange(np.prod(shape), dtype=np.float32).reshape(shape)


def ints(*values):
    return constant("int32", values)


def flatten_with_dynamic_batch():
    """What the converter makes of a flattening layer, followed by a layer that is not a RESHAPE."""
    x, flat, y = tensor("float32", (1, 2, 3)), tensor("float32", (1, 6)), tensor("float32", (6, 1))
    shape, batch, new_shape = tensor("int32", (3,)), tensor("int32", ()), tensor("int32", (2,))
    return build(
        layer("SHAPE", [x], shape, out_type=2),
        layer("STRIDED_SLICE", [shape, ints(0), ints(1), ints(1)], batch, shrink_axis_mask=1),
        layer("PACK", [batch, constant("int32", -1)], new_shape, values_count=2),
        layer("RESHAPE", [x, new_shape], flat),
        layer("TRANSPOSE", [flat, ints(1, 0)], y),
    )


def window():
    return build(layer("SLICE", [tensor("float32", (5,)), tensor("int32", (1,)), ints(2)], tensor("float32", (2,))))


@pytest.mark.parametrize("target", ["tflm", "cmsis-nn", *DESKTOPS])
def test_a_computed_shape_runs(target):
    assert_same_bits(run(flatten_with_dynamic_batch(), target, ramp(4, 1, 2, 3))[0], ramp(4, 6, 1))


def test_onert_micro_runs_a_computed_shape_only_by_ignoring_its_check():
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        (y,) = run(flatten_with_dynamic_batch(), "onert-micro", ramp(4, 1, 2, 3))
    assert_same_bits(y, ramp(4, 6, 1))
    assert any("Q20-reshape" in str(each.message) for each in caught)


@pytest.mark.parametrize("target", DESKTOPS)
def test_the_desktop_is_not_predicted_where_it_would_resize_a_tensor(target):
    model = build(layer("RESHAPE", [tensor("float32", (6,)), tensor("int32", (2,))], tensor("float32", (2, 3))))
    with pytest.raises(micro_rt.NotModelledError, match=r"float32\[2,3\] where the shape must be \[3, 2\]"):
        run(model, target, ramp(2, 6), np.array([[2, 3], [3, -1]], np.int32))


def test_vectors_with_equal_operands_run_together(monkeypatch):
    lengths, kernel = [], slicing.strided_slice

    def counting(params, x, output):
        lengths.append(len(x))
        return kernel(params, x, output)

    monkeypatch.setattr(slicing, "strided_slice", counting)
    x, begins = ramp(6, 5), np.array([[0], [0], [0], [3], [1], [1]], np.int32)
    (y,) = run(window(), "tflm", x, begins)
    assert_same_bits(y, np.take_along_axis(x, begins + np.arange(2), axis=1))
    assert lengths == [3, 1, 2]


def lookup(name, index_shape):
    operands = [tensor("float32", (3, 2)), tensor("int32", index_shape)]
    return build(layer(name, operands[:: -1 if name == "EMBEDDING_LOOKUP" else 1], tensor("float32", (1, 2))))


@pytest.mark.parametrize("index", [-1, 5])
@pytest.mark.parametrize(
    ("model", "refusing", "undefined"),
    [
        (window(), "litert-ref", "tflm cmsis-nn onert-micro tflite-2.14-ref"),
        (lookup("GATHER", (1,)), "tflm litert-ref tflite-2.14-ref", "cmsis-nn onert-micro"),
        (lookup("GATHER_ND", (1, 1)), "tflm cmsis-nn litert-ref tflite-2.14-ref", "onert-micro"),
        (lookup("EMBEDDING_LOOKUP", (1,)), "tflm cmsis-nn litert-ref tflite-2.14-ref", ""),
    ],
    ids=["SLICE", "GATHER", "GATHER_ND", "EMBEDDING_LOOKUP"],
)
def test_an_index_out_of_range_gives_no_value(model, refusing, undefined, index):
    inputs = [np.full((1, *each.shape), index, each.dtype) for each in model.inputs]
    for targets, error in ((refusing, micro_rt.StatusError), (undefined, micro_rt.UndefinedResultError)):
        for target in targets.split():
            with pytest.raises(error, match=model.main.operators[0].name):
                run(model, target, *inputs)


def test_onert_micro_miscounts_a_scalar_on_cortex_m():
    """As the real build does under QEMU."""

    def halves(axis):
        pieces = [tensor("float32", (1,)), tensor("float32", (1,))]
        return build(layer("SPLIT", [constant("int32", axis), tensor("float32", (2,))], pieces, num_splits=2))

    for target, axis in (("onert-micro", 0), ("onert-micro@cortex-m4", [0])):
        assert_same_bits(run(halves(axis), target, ramp(1, 2))[1], np.ones((1, 1), np.float32))
    with pytest.raises(micro_rt.StatusError, match="-fno-strict-aliasing"):
        run(halves(0), "onert-micro@cortex-m4", ramp(1, 2))
