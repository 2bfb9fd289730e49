"""The integer primitives against exact rational arithmetic."""

import math
from fractions import Fraction
from itertools import product

import numpy as np
import pytest

from micro_kernels.primitives import fixed_point as fp
from tests.support.int32_values import EDGES, VALUES
from tests.support.plain_arithmetic import half_away, half_up

PAIRS = [*product(EDGES[::7] + EDGES[-1:], EDGES), *zip(VALUES, reversed(VALUES), strict=True)]


def clamp(x, bits):
    return max(-(2 ** (bits - 1)), min(x, 2 ** (bits - 1) - 1))


def assert_same(function, reference, calls):
    """``function`` gets all the calls at once, ``reference`` one by one as Python integers."""
    results = function(*np.array(calls).T)
    assert results.dtype == np.int64
    for arguments, result in zip(calls, results.tolist(), strict=True):
        assert result == reference(*arguments), arguments


@pytest.mark.parametrize("bits", [8, 16, 32])
def test_narrowing(bits):
    calls = [(x * factor,) for x in VALUES for factor in (1, 3)]
    half = 2 ** (bits - 1)
    assert_same(lambda x: fp.wrap(x, bits), lambda x: (x + half) % (2 * half) - half, calls)
    assert_same(lambda x: fp.saturate(x, bits), lambda x: clamp(x, bits), calls)


def test_count_leading_zeros():
    assert_same(fp.count_leading_zeros, lambda x: 32 - (x % 2**32).bit_length(), [(x,) for x in VALUES])


def test_divide_toward_zero():
    assert_same(fp.divide_toward_zero, lambda a, b: math.trunc(Fraction(a, b)), [(a, b) for a, b in PAIRS if b])


def test_divide_half_away():
    assert_same(fp.divide_half_away, lambda a, b: half_away(Fraction(a, b)), [(a, b) for a, b in PAIRS if b > 0])


@pytest.mark.parametrize("bits", [16, 32])
def test_doubling_high_mul_takes_ties_upward_and_saturates(bits):
    assert_same(
        lambda a, b: fp.saturating_rounding_doubling_high_mul(a, b, bits),
        lambda a, b: clamp(half_up(Fraction(a * b, 2 ** (bits - 1))), bits),
        sorted({(clamp(a, bits), clamp(b, bits)) for a, b in PAIRS}),
    )


@pytest.mark.parametrize(
    ("function", "rounding"), [(fp.rounding_divide_by_pot, half_away), (fp.rounding_shift_right, half_up)]
)
def test_right_shifts_differ_in_their_ties(function, rounding):
    calls = [*product(EDGES, range(32)), *((x, i % 32) for i, x in enumerate(VALUES))]
    assert_same(function, lambda x, exponent: rounding(Fraction(x, 2**exponent)), calls)


@pytest.mark.parametrize(("exponent", "bits"), [(-31, 32), (-1, 32), (0, 32), (1, 32), (31, 32), (-3, 16), (3, 16)])
def test_multiply_by_pot(exponent, bits):
    assert_same(
        lambda x: fp.saturating_rounding_multiply_by_pot(x, exponent, bits),
        lambda x: clamp(half_away(x * Fraction(2) ** exponent), bits),
        [(clamp(x, bits),) for x in VALUES],
    )


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_round_half_away_on_and_beside_ties(dtype):
    ties = np.array([x + 0.5 for x in EDGES] + [2.0**52 + 1], dtype)
    x = np.concatenate([ties, np.nextafter(ties, dtype(np.inf)), np.nextafter(ties, dtype(-np.inf))])
    rounded = fp.round_half_away(x)
    assert rounded.dtype == dtype
    assert rounded.tolist() == [half_away(Fraction(value)) for value in x.tolist()]


def test_round_half_away_keeps_special_values():
    assert repr(fp.round_half_away([-0.25, math.inf, -math.inf, math.nan]).tolist()) == "[-0.0, inf, -inf, nan]"
