"""Contraction, casts and the float primitives, against compiled C and against rational arithmetic."""

from dataclasses import FrozenInstanceError, replace
from fractions import Fraction

import numpy as np
import pytest

from micro_kernels import CPUS
from micro_kernels.primitives.cpu import HOST, with_tizenrt_libm
from micro_kernels.primitives.floats import fused_multiply_add, fused_multiply_add_double, sequential_sum
from micro_kernels.primitives.libm import TIZENRT_UNFUSED
from tests.support.bits import assert_same_bits
from tests.support.kernel_calls import CORES, as_floats, recording


@pytest.mark.parametrize("name", CORES)
def test_multiply_add_as_compiled(name):
    arrays = recording("libm_cpus")["multiply_add"]
    operands = as_floats(arrays["input"])
    assert_same_bits(CORES[name].multiply_add(*operands.T), as_floats(arrays[name]))


@pytest.mark.parametrize("dtype", ["int8", "uint8", "int16", "int32", "uint32", "int64"])
@pytest.mark.parametrize("source", ["float", "double"])
@pytest.mark.parametrize("name", CORES)
def test_casts_as_compiled(name, source, dtype):
    arrays = recording("libm_cpus")[f"{source}_to_{dtype}"]
    x = as_floats(arrays["input"])
    assert_same_bits(CORES[name].to_int(x, dtype), arrays[name])


@pytest.mark.parametrize("shapes", [((), (), ()), ((3, 1), (2,), ()), ((), (), (2, 3)), ((0, 2), (2,), ())])
def test_a_fused_sum_just_short_of_a_tie_in_any_broadcast(shapes):
    """(1 + 2**-23) + 2**-24 * (1 - 2**-46) is a tie as a double, and would go up to even."""
    values = (1 + 2**-23, 2**-24 * (1 - 2**-23), 1 + 2**-23)
    got = fused_multiply_add(*(np.full(shape, value, order="F") for shape, value in zip(shapes, values, strict=True)))
    want = np.full(np.broadcast_shapes(*shapes), 1 + 2**-23, np.float32)
    assert_same_bits(got, want)


def test_fused_doubles_against_fractions():
    rng = np.random.default_rng(0)
    a, b, c = rng.normal(size=(3, 900)) * 2.0 ** rng.integers(-40, 40, (3, 900))
    c[:300] = -a[:300] * b[:300]  # Only the product's error is left.
    nudge = rng.integers(1, 1000, 300) * 2.0**-52
    a[-300:], b[-300:] = 1 + nudge, (1 - nudge) * np.spacing(c[-300:]) / 2  # Just short of a tie.
    operands = np.stack([a, b, c], axis=1)
    want = np.array([float(Fraction(x) * Fraction(y) + Fraction(z)) for x, y, z in operands])
    assert_same_bits(fused_multiply_add_double(a, b, c), want)


@pytest.mark.parametrize("rows", [1, 500])
def test_a_sequential_sum_runs_left_to_right_from_plus_zero(rows):
    ones = [1] * 200
    for terms, total in [([2**24, *ones], 2**24), ([*ones, 2**24], 2**24 + 200), ([-0.0, -0.0], 0.0), ([], 0.0)]:
        x, want = np.tile(np.float32(terms), (rows, 1)), np.full(rows, total, np.float32)
        assert_same_bits(sequential_sum(x), want)
        assert_same_bits(sequential_sum(x.T, axis=0), want)


def test_contraction_leaves_a_prebuilt_library_alone_but_not_tizenrt():
    unfused = replace(CPUS["cortex-m4"], contracts=False)
    assert unfused.multiply_add(1 + 2**-23, 1 - 2**-23, -1) == 0
    assert CPUS["cortex-m4"].multiply_add(1 + 2**-23, 1 - 2**-23, -1) == -(2**-46)
    assert unfused.libm is CPUS["cortex-m4"].libm
    assert with_tizenrt_libm(unfused).libm is TIZENRT_UNFUSED


def test_the_table_of_cpus_cannot_be_changed():
    with pytest.raises(TypeError):
        CPUS["host"] = CPUS["cortex-m4"]
    with pytest.raises(FrozenInstanceError):
        HOST.contracts = True
