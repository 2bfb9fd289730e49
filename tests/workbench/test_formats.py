"""Storage formats, against values worked out from their definitions."""

import math

import numpy as np
import pytest

import micro_rt
from micro_rt import InputError, compare_format, stored_as
from micro_rt.model.builder import build, constant, layer, tensor
from micro_rt.workbench.formats import FORMATS
from tests.support.bits import assert_same_bits
from tests.support.commands import cli
from tests.support.paths import MODELS


@pytest.mark.parametrize(
    ("name", "values", "expected"),
    [
        ("bfloat16", [1 + 2**-8, 1 + 3 * 2**-8, -np.inf], [1, 1 + 2**-6, -np.inf]),
        ("float16", [1 + 2**-11, 1e6, 2**-26], [1, 65504, 0]),
        ("float8_e4m3fn", [17, 19, 1000, 2**-11], [16, 20, 448, 0]),
        ("float8_e5m2", [9, 11, -1e6], [8, 12, -57344]),
        ("float8_e4m3fn-scaled", [19 * 2**-40, 2**-50], [20 * 2**-40, 2**-50]),
        ("float8_e4m3fn-scaled", [500, 1], [512, 1]),
        ("int4", [14, 1, 3, -5.1], [14, 0, 4, -6]),
        ("int8", [-254, 1, 3], [-254, 0, 4]),
        ("cambricon-int8", [200, 1, -3], [200, 2, -4]),
        ("cambricon-int8-scaled", [127, 0.5], [127, 1]),
        ("cambricon-int8-offset", [255, 0, 200.25], [255, 0, 200]),
        ("cambricon-int16", [2**15, 1], [2**15, 2]),
        ("cambricon-int31", [2**29, 2.5], [2**29, 3]),
        ("cambricon-half", [1 + 2**-11, 2**-30], [1 + 2**-10, 2**-24]),
    ],
)
def test_rounding(name, values, expected):
    assert_same_bits(stored_as(values, name), np.float32(expected))


@pytest.mark.parametrize("name", FORMATS)
def test_zeros_scalars_and_empty_arrays(name):
    for shape in ((), (0, 2), (2, 3)):
        assert_same_bits(stored_as(np.zeros(shape), name), np.zeros(shape, np.float32))


def test_a_scale_per_index():
    assert stored_as([[7, 70], [1.2, 12]], "int4", axis=-1).tolist() == [[7, 70], [1, 10]]


def dense(x, weights, y):
    return layer("FULLY_CONNECTED", [x, weights], y)


def test_own_and_accumulated_error():
    """In float8_e5m2 the weights 9 and 11 become 8 and 12."""
    x, middle, y = (tensor("float32", (1, 1)) for _ in range(3))
    model = build(dense(x, constant("float32", [[9]]), middle), dense(middle, constant("float32", [[11]]), y))
    ones = [np.ones((1, 1, 1), np.float32)]
    report = compare_format(model, "float8_e5m2", ones)
    errors = [(each.own_error, each.error, each.largest_error) for each in report.layers]
    assert errors == [(math.sqrt(1 / 9**2),) * 2 + (1,), (math.sqrt(9**2 / 99**2), math.sqrt(3**2 / 99**2), 3)]
    assert (report.weights_bytes, report.stored_bytes) == (8, 2)

    def largest(**keywords):
        return [each.largest_error for each in compare_format(model, "float8_e5m2", ones, **keywords).layers]

    assert largest(operator=1) == [0, 9 * 12 - 99]
    assert largest(tensors="activations", operator=0) == [1, 99 - 8 * 11]
    assert largest(tensors="all", operator=1) == [0, 99 - 8 * 12]


def test_codes_are_stored_as_what_they_stand_for():
    """Each row's int4 step is a seventh of its largest weight, so 12 becomes 10 and 3 stays."""
    weights = constant("int8", [[70, 12], [7, 3]], [0.5, 0.5])
    model = build(dense(tensor("int8", (1, 2), 1), weights, tensor("int8", (1, 2), 0.5, 9)))
    (found,) = compare_format(model, "int4", [np.int8([[[0, 1]]])]).layers
    assert (found.differing, found.largest_error, found.error) == (1, 1, math.sqrt(1 / (6**2 + 1.5**2)))


def test_a_model_with_state():
    report = compare_format(micro_rt.load(MODELS / "streaming_int8.tflite"), "int4", tensors="all", count=6)
    read = next(each for each in report.layers if each.operator == "READ_VARIABLE")
    assert read.own_error is None
    assert 0 < read.error < 1


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: stored_as([1], "bfloat"), "Did you mean bfloat16"),
        (lambda: stored_as([np.nan], "int4"), "needs a scale"),
        (lambda: stored_as([1], "int4", axis=1), "no axis 1"),
        (lambda: stored_as(["a"], "int4"), "only real numbers"),
        (lambda: compare_format(micro_rt.load(MODELS / "digits_int8.tflite"), "int4", operator=5), "no weights"),
        (lambda: compare_format(micro_rt.load(MODELS / "digits_int8.tflite"), "int4", tensors="x"), "one of weights"),
    ],
)
def test_unusable_arguments(call, message):
    with pytest.raises(InputError, match=message):
        call()


def test_the_command():
    """bfloat16 has 8 significant bits, which hold every int8 code to within half a step."""
    model = MODELS / "digits_int8.tflite"
    fine, coarse = cli("formats", model, "--format", "bfloat16", "int4", "--count", 4, "--json").json["formats"]
    assert [each["differing"] for each in fine["layers"]] == [0] * 6
    assert [each["own_error"] > 0 for each in coarse["layers"]] == [True, True, False, False, True, False]
