"""Seeded vectors."""

import hashlib

import numpy as np
import pytest

from micro_rt import MicroRtError, run
from micro_rt.model.builder import build, constant, layer, tensor
from micro_rt.runtime.api import program_for
from micro_rt.stimuli.vector_set import make_vectors
from tests.support.bits import assert_same_bits


def vectors_of(*layers, count=24, **arguments):
    return make_vectors(program_for(build(*layers)), count, **arguments)


def copy(kind, shape, *quantization):
    x, y = tensor(kind, shape, *quantization), tensor(kind, shape, *quantization)
    return layer("RESHAPE", [x, constant("int32", shape)], y)


def floor_division():
    return layer("FLOOR_DIV", [tensor("float32", (4,)), tensor("float32", (4,))], tensor("float32", (4,)))


def test_uniform_codes_are_bytes_of_shake_128():
    stream = hashlib.shake_128(b"micro-rt/7/0/").digest(4 * 64)
    expected = np.int8([byte - 128 for byte in stream[3::4]])
    assert_same_bits(vectors_of(copy("int8", (64,), 1.0), seed=7).inputs[0][0], expected)


def test_each_kind_is_what_it_says():
    vectors = vectors_of(copy("int8", (32, 32), 1.0, 5))
    kinds = dict(zip(vectors.origins, vectors.inputs[0].astype(int), strict=True))
    values = {kind: set(array.flat) for kind, array in kinds.items()}
    assert [values[kind] for kind in ("zero-point", "minimum", "maximum", "extremes")] == [
        {5}, {-128}, {127}, {-128, 127},
    ]  # fmt: skip
    assert len(values["uniform"]) > 240
    assert 0 < np.abs(kinds["faint"] - 5).max() <= 34
    assert all(0 < np.abs(np.diff(kinds["smooth"], axis=axis)).max() <= 43 for axis in (0, 1))


def test_a_vector_does_not_depend_on_the_count():
    few, many = (vectors_of(copy("float32", (3, 20)), count=count).inputs[0] for count in (5, 20))
    assert_same_bits(few, many[:5])


@pytest.mark.parametrize(
    ("kind", "low", "high"),
    [("bool", 0, 1), ("uint8", 0, 255), ("int16", -32768, 32767), ("int64", -100, 100), ("float32", -1, 1)],
)
@pytest.mark.parametrize("shape", [(), (1, 9)])
def test_ranges(kind, low, high, shape):
    inputs = vectors_of(copy(kind, shape)).inputs[0]
    assert (inputs.dtype, inputs.min(), inputs.max()) == (kind, low, high)


def test_indexes_span_their_table():
    table, indexes = constant("float32", np.ones((3, 500))), tensor("int32", (8,))
    vectors = vectors_of(layer("GATHER", [table, indexes], tensor("float32", (3, 8)), axis=1))
    assert (vectors.inputs[0].min(), vectors.inputs[0].max()) == (0, 499)


def test_floats_span_the_quantizer_that_reads_them():
    vectors = vectors_of(layer("QUANTIZE", [tensor("float32", (8,))], tensor("int8", (8,), 0.5, -128)))
    assert (vectors.outputs[0].min(), vectors.outputs[0].max()) == (-128, 127)


def test_a_seeded_vector_without_a_result_is_replaced():
    with pytest.raises(MicroRtError):
        run(build(floor_division()), [np.zeros((1, 4), np.float32)] * 2)
    vectors = vectors_of(floor_division())
    assert len(vectors) == 24
    assert vectors.inputs[1].all()
    assert_same_bits(vectors.outputs[0], np.floor(np.float64(vectors.inputs[0]) / vectors.inputs[1]).astype("f4"))


def test_a_given_vector_without_a_result_is_an_error():
    with pytest.raises(MicroRtError, match="on vector 1, tflm"):
        vectors_of(floor_division(), given=[np.float32([[1] * 4, [0] * 4])] * 2)


def test_a_model_without_any_result_is_an_error():
    with pytest.raises(MicroRtError, match="on every seeded vector tried"):
        vectors_of(layer("FLOOR_DIV", [tensor("float32", (1,)), constant("float32", [0])], tensor("float32", (1,))))
