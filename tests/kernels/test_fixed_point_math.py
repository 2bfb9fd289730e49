"""The elementary functions: their bits against gemmlowp and TFLM, their meaning against real arithmetic."""

import math

import numpy as np
import pytest

from micro_kernels.primitives import fixed_point_math as fpm
from tests.support.int32_values import VALUES
from tests.support.paths import GOLDEN

with np.load(GOLDEN / "numerics/fixed_point_math.npz") as file:
    RECORDING = dict(file)

# The real function, from a raw input and the constant arguments to a raw output, and the error allowed in raw units.
MEANINGS = {
    "exp_on_interval_between_negative_one_quarter_and_0_excl": (lambda a: math.exp(a / 2**31) * 2**31, 500),
    "exp_on_negative_values": (lambda a, bits: math.exp(a / 2 ** (31 - bits)) * 2**31, 500),
    "one_over_one_plus_x_for_x_in_0_1": (lambda a: 2**62 / (2**31 + a), 8),
    "one_minus_x_over_one_plus_x_for_x_in_0_1": (lambda a: 2**31 * (2**31 - a) / (2**31 + a), 12),
    "logistic": (lambda a, bits: (1 + math.tanh(a / 2 ** (32 - bits))) * 2**30, 155),
    "tanh": (lambda a, bits: math.tanh(a / 2 ** (31 - bits)) * 2**31, 310),
    "log_x_for_x_greater_than_or_equal_to_1": (lambda x, i, o: math.log(x / 2 ** (31 - i)) * 2 ** (31 - o), 8),
}
UPSTREAM_BUGS = {"log_x_for_x_greater_than_or_equal_to_1 31 5": {1, 5}}


def parse(key):
    name, *constants = key.split()
    return name, [int(constant) for constant in constants]


@pytest.mark.parametrize("key", RECORDING)
def test_bits_are_upstreams(key):
    name, constants = parse(key)
    inputs, *recorded = RECORDING[key].tolist()
    results = np.atleast_2d(getattr(fpm, name)(inputs, *constants))
    assert results.dtype == np.int64
    assert list(zip(inputs, *results.tolist(), strict=True)) == list(zip(inputs, *recorded, strict=True))


@pytest.mark.parametrize("key", [key for key in RECORDING if parse(key)[0] in MEANINGS])
def test_value_is_near_the_real_function(key):
    name, constants = parse(key)
    real, bound = MEANINGS[name]
    inputs = RECORDING[key][0].tolist()
    results = getattr(fpm, name)(inputs, *constants).tolist()
    far_off = {x for x, y in zip(inputs, results, strict=True) if abs(y - round(real(x, *constants))) > bound}
    assert far_off == UPSTREAM_BUGS.get(key, set())


def test_reciprocal_times_its_input_is_one():
    inputs = [x for x in VALUES if x > 0]
    for x, scale, shift in zip(inputs, *fpm.reciprocal(inputs, 12), strict=True):
        assert abs(math.ldexp(x * int(scale), -19 - 31 - int(shift)) - 1) < 2**-27, x


def test_inverse_sqrt_times_the_root_is_one():
    inputs = [x for x in VALUES if x > 0]
    for x, mantissa, exponent in zip(inputs, *fpm.inverse_sqrt_multiplier(inputs), strict=True):
        assert abs(math.ldexp(mantissa * math.sqrt(x), int(exponent) - 31) - 1) < 2**-19, x


def test_half_sum_takes_ties_away_from_zero_without_overflow():
    a, b = [1, -1, 2**31 - 1, -(2**31), -(2**31)], [2, -2, 2**31 - 1, -(2**31), 2**31 - 1]
    assert fpm.rounding_half_sum(a, b).tolist() == [2, -2, 2**31 - 1, -(2**31), -1]
