"""Where the runtimes part on too few inputs for random models to show. The expected values are the real runtimes'."""

import numpy as np
import pytest

import micro_rt
from micro_rt.model.builder import build, layer, tensor
from tests.support.bits import assert_same_bits


def run(target, name, x, input_scale=None, output_scale=None, **options):
    source, result = (tensor(x.dtype.name, x.shape, scale) for scale in (input_scale, output_scale))
    return micro_rt.run(build(layer(name, [source], result, **options)), [x[np.newaxis]], target)[0][0]


@pytest.mark.parametrize("name", ["ABS", "RELU", "LEAKY_RELU"])
@pytest.mark.parametrize(
    ("target", "expected"), [("tflm", 19023), ("litert-ref", 19023), ("cmsis-nn", 19024), ("tflite-2.14-ref", 19024)]
)
def test_older_runtimes_divide_the_scales_in_float32(name, target, expected):
    assert run(target, name, np.int16([10173]), 2.0**-13, 6.5278276e-05).tolist() == [expected]


@pytest.mark.parametrize(("target", "expected"), [("tflm", 17061), ("cmsis-nn", 17060)])
def test_older_rsqrt_forms_its_multiplier_in_float32(target, expected):
    assert run(target, "RSQRT", np.int16([2033]), 1e-4, 1.3e-4).tolist() == [expected]


@pytest.mark.parametrize(
    ("target", "expected"), [("tflm", [0, 1, 2]), ("litert-ref", [0, 1, 2]), ("tflite-2.14-ref", [1, 2, 3])]
)
def test_ties_under_a_negative_alpha(target, expected):
    assert run(target, "LEAKY_RELU", np.int8([-1, -3, -5]), 1.0, 1.0, alpha=-0.5).tolist() == expected


@pytest.mark.parametrize(
    ("target", "expected"),
    [("tflm", [0.0, -0.0, np.nan, 6]), ("tflite-2.14-ref", [0, 0, 0, 6]), ("onert-micro", [-0.0, -0.0, np.nan, 6])],
)
def test_relu6_of_special_floats(target, expected):
    assert_same_bits(run(target, "RELU6", np.float32([-1, -0.0, np.nan, 7])), np.float32(expected))


@pytest.mark.parametrize(("name", "type_name"), [("TANH", "int16"), ("HARD_SWISH", "int8")])
def test_a_batch_that_is_tabulated_gives_what_its_parts_give(name, type_name):
    codes = np.arange(np.iinfo(type_name).min, np.iinfo(type_name).max + 1).astype(type_name)
    scales = (2e-4, 2.0**-15) if type_name == "int16" else (0.05, 0.03)
    assert_same_bits(run("tflm", name, np.tile(codes, 3), *scales), np.tile(run("tflm", name, codes, *scales), 3))
