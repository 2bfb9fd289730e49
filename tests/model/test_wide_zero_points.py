"""A file has 64 bits for a zero point, and the runtimes keep 32."""

import numpy as np
import pytest

import micro_rt
from micro_rt.model.builder import build, layer, tensor
from tests.support.commands import cli, saved

CODES = np.arange(-128, 128, 8, dtype=np.int8).reshape(1, 32)


def model(operator, input_zero_point, output_zero_point):
    x = tensor("int8", (32,), 0.1, input_zero_point)
    return build(layer(operator, [x, x], tensor("int8", (32,), 1.0, output_zero_point)))


@pytest.mark.parametrize("runtime", ["tflm", "litert-ref"])
@pytest.mark.parametrize("operator", ["MUL", "ADD"])
def test_the_low_bits_count(wheels, runtime, operator):
    wide = model(operator, 2**32 + 3, -(2**40) - 5)
    assert np.int64(2**32 + 3).tobytes() in wide.source
    micro_rt.assert_same_bits(micro_rt.run(wide, [CODES], runtime), wheels.run(runtime, wide.source, [CODES]))


@pytest.mark.parametrize(("zero_point", "code"), [(2**32, 0), (2**63 - 1, 0), (2**31, 4)])
def test_golden_writes_a_bundle_or_says_why_not(tmp_path, zero_point, code):
    cli("golden", saved(model("MUL", zero_point, 0), tmp_path), "-o", tmp_path / "b", "--effort=0.05", expect=code)
