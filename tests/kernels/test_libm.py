"""Each C library against recordings of the real one."""

import numpy as np
import pytest

from micro_kernels import CPUS
from micro_kernels.primitives.libm import TIZENRT
from tests.support.bits import assert_same_bits
from tests.support.kernel_calls import BUILDS, as_floats, recording

RECORDED_AT_LENGTH = ("exp", "expf", "logf", "tanhf", "sinf", "cosf", "sqrtf")
UNARY = (*RECORDED_AT_LENGTH, "expm1f", "floorf")


def replay(file, function, column, libm):
    arrays = recording(file)[function]
    x = as_floats(arrays["input"])
    assert_same_bits(getattr(libm, function)(*np.atleast_2d(x.T)), as_floats(arrays[column]))


@pytest.mark.parametrize("function", RECORDED_AT_LENGTH)
@pytest.mark.parametrize(("column", "cpu"), [("glibc", "host"), ("newlib-m4f", "cortex-m4")])
def test_glibc_and_newlib_over_the_whole_range(function, column, cpu):
    replay("libm", function, column, CPUS[cpu].libm)


@pytest.mark.parametrize("function", list(recording("libm_rv32")))
@pytest.mark.parametrize("cpu", ["rv32imc", "rv32imafc"])
def test_newlib_on_riscv(function, cpu):
    replay("libm_rv32", function, f"newlib-{cpu}", CPUS[cpu].libm)


@pytest.mark.parametrize("function", list(recording("libm_tizenrt")))
def test_tizenrt(function):
    replay("libm_tizenrt", function, "tizenrt-m4f", TIZENRT)


@pytest.mark.parametrize("function", [*UNARY, "fmodf"])
@pytest.mark.parametrize("build", BUILDS)
def test_every_function_of_every_build(function, build):
    replay("libm_cpus", function, build, BUILDS[build].libm)


@pytest.mark.parametrize("build", BUILDS)
def test_narrowed_exp_is_the_recorded_double_as_a_float(build):
    arrays = recording("libm_cpus")["exp"]
    x = as_floats(arrays["input"])
    with np.errstate(over="ignore"):
        want = as_floats(arrays[build]).astype(np.float32)
    assert_same_bits(BUILDS[build].libm.narrowed_exp(x), want)


@pytest.mark.parametrize("build", BUILDS)
def test_narrowed_exp_follows_the_library_halfway_between_floats(build):
    """Here the last bit of the double decides, so an estimate cannot."""
    floats = np.geomspace(1e-44, 1e38, 2000).astype(np.float32)
    x = np.log(floats + np.spacing(floats).astype(np.float64) / 2)
    libm = BUILDS[build].libm
    assert_same_bits(libm.narrowed_exp(x), libm.exp(x).astype(np.float32))


@pytest.mark.parametrize("function", UNARY)
@pytest.mark.parametrize("build", ["host", "cortex-m4", "cortex-m4+tizenrt"])
def test_any_shape_and_layout_without_a_floating_point_error(function, build):
    arrays = recording("libm_cpus")[function]
    x, want = (as_floats(arrays[key])[:24].reshape(2, 3, 4) for key in ("input", build))
    call = getattr(BUILDS[build].libm, function)
    with np.errstate(all="raise"):
        for view in (np.s_[1, 2, 3, ...], np.s_[:, :0], np.s_[::-1, :, ::2]):
            assert_same_bits(call(x[view]), want[view])
        assert_same_bits(call(x.T), want.T)


def test_tizenrt_floors_negative_whole_numbers_too_far():
    assert TIZENRT.floorf([-2, -1.5, -0.5, 2]).tolist() == [-3, -2, 0, 2]
