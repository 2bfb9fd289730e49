"""Behaviour that the recording does not reach: other widths and CPUs, and the smallest input for each upstream bug."""

import math
from decimal import Decimal
from fractions import Fraction
from math import inf, nan

import numpy as np
import pytest

from micro_kernels import CPUS, Status
from micro_kernels.stacks import cambricon, funasr, graphengine, nnacl


def run(kernel, *arguments, like, **options):
    output = np.full_like(like, 85)
    assert kernel(*arguments, output, **options) is Status.OK
    return output


def nearest_float32(exact):
    """A positive rational in the normal range, rounded to 24 bits with ties to even."""
    unit = Fraction(2) ** (math.frexp(exact)[1] - 24)
    return round(exact / unit) * unit


@pytest.mark.parametrize("width", [1, 7, 64])
@pytest.mark.parametrize(("cpu", "fuses"), [("host", False), ("cortex-m3", False), ("cortex-m4", True)])
def test_basic_norm_at_any_width_fuses_where_the_compiler_does(cpu, fuses, width):
    x = np.random.default_rng(width).uniform(0.5, 4, (20, width)).astype(np.float32)
    for row, got in zip(x.tolist(), run(funasr.basic_norm, 0.25, x, like=x, cpu=CPUS[cpu]).tolist(), strict=True):
        total = Fraction(0)
        for value in map(Fraction, row):
            total = nearest_float32(total + (value**2 if fuses else nearest_float32(value**2)))
        root = nearest_float32(Fraction(math.sqrt(nearest_float32(nearest_float32(total / width) + Fraction(1, 4)))))
        assert got == [nearest_float32(Fraction(value) / root) for value in row]


def test_sigmoid_takes_expf_from_the_cpu():
    x = np.linspace(-8, 0, 200, dtype=np.float32)
    results = {name: run(funasr.sigmoid, x, like=x, cpu=cpu).tolist() for name, cpu in CPUS.items()}
    for name, got in results.items():
        exps = map(Fraction, CPUS[name].libm.expf(-x).tolist())
        assert got == [nearest_float32(1 / nearest_float32(1 + e)) for e in exps]
    assert results["host"] != results["cortex-m4"]


@pytest.mark.parametrize(("cpu", "overflow"), [("host", -(2**31)), ("cortex-m4", 2**31 - 1)])
def test_val_align_loses_low_bits_and_overflows_as_the_cpu_does(cpu, overflow):
    values = np.int32([17, -17, 16777217, 2**31 - 1])
    assert run(funasr.val_align, values, 16, like=values, cpu=CPUS[cpu]).tolist() == [32, -16, 16777216, overflow]


def test_glu_at_another_width():
    assert run(funasr.glu, np.float32([3, 5, 7, 0, inf, -inf]), like=np.float32([0, 0, 0])).tolist() == [1.5, 5, 0]


def test_softmax_in_place_ignores_what_the_mask_hides():
    x = np.float32([[3, 3, nan, inf], [nan, 1, 2, 3], [1, nan, 2, 3]])
    assert funasr.softmax([2, 0, 2], x, x) is Status.OK
    np.testing.assert_array_equal(x, [[0.5, 0.5, 0, 0], [0, 0, 0, 0], [nan, nan, 0, 0]])


def test_log_softmax_overflows_and_underflows():
    x = np.float32([[89, 0], [0, -104], [-104, -104]])
    np.testing.assert_array_equal(run(funasr.log_softmax, x, like=x), [[nan, -inf], [0, -inf], [nan, nan]])


def test_find_max_of_nothing_is_at_minus_one():
    value = np.zeros((), np.float32)
    assert (run(funasr.find_max, np.float32([]), value, like=np.int32(0)), value) == (-1, -inf)


@pytest.mark.parametrize("k", [-125, -65, -64, -17, -4, -2, -1, 0, 1, 2, 3, 4, 5, 8, 9, 16, 17, 33, 64, 65, 128])
def test_position_rounds_the_logarithm_before_it_floors(k):
    x = np.float32([[math.ldexp(2**24 - steps, k - 24)] for steps in range(1, 100)])
    logarithms = [np.float32(Decimal(value).ln() / Decimal(2).ln()) for value in x[:, 0].tolist()]
    positions = run(cambricon.get_position, 8, x, like=np.zeros(len(x), np.int32))
    assert positions.tolist() == [math.floor(logarithm) - 6 for logarithm in logarithms]


def test_position_skips_a_later_nan():
    assert run(cambricon.get_position, 8, np.float32([-64, nan, 1]), like=np.int32(0)) == 0


def test_nan_makes_the_offset_search_forget():
    x = np.float32([[-5, nan, 1, 2], [-5, 1, 2, nan]])
    position, scale = np.zeros(2, np.int32), np.zeros(2, np.float32)
    offset = run(cambricon.get_position_scale_and_offset, 8, x, position, scale, like=position)
    assert (position.tolist(), scale.tolist(), offset.tolist()) == ([-6, 0], [255 / 128, 1], [-128, 0])


def test_fixed_casts_take_parameters_per_row():
    x = np.float32([[1, -2], [1, -2]])
    parameters = [-2, -4], [1.0, 1.5], [0, 10]
    q = run(cambricon.cast_float32_to_fixed, *parameters, x, like=x.astype(np.int8))
    assert q.tolist() == [[4, -8], [34, -38]]
    assert run(cambricon.cast_fixed_to_float32, *parameters, q, like=x).tolist() == x.tolist()


def test_int31_rounds_twice_and_reports_its_position():
    q = np.zeros((2, 4), np.int16)
    x = np.float32([2**29, 8388609, 0.49999997, -32769]) / 8
    assert run(cambricon.cast_float32_to_int31, x, q, like=np.int32(0)) == -3
    assert q.tolist() == [[0, 2, 1, -1], [16384, 256, 0, -1]]


def test_half_cast_is_not_ieee():
    x = np.float32([2049, 1e-30, -0.0, 65520, 65536, -inf, nan])
    bits = np.zeros(7, np.uint16)
    assert run(cambricon.cast_float32_to_half, x, like=bits).tolist() == [
        0x6801,
        1,
        0x8001,
        0x7C00,
        0x7BFF,
        0xFBFF,
        0x7BFF,
    ]
    assert run(cambricon.cast_float32_to_half, x, like=bits, as_of_2026=True)[[2, 6]].tolist() == [0x8000, 0x7E00]


def test_half_infinity_becomes_finite_and_nan_changes_sign():
    output = run(cambricon.cast_half_to_float32, np.uint16([0x7C00, 0x7E00, 0xFE00]), like=np.zeros(3, np.float32))
    assert output.view(np.uint32).tolist() == [0x477FE000, 0xFFFFFFFF, 0x7FFFFFFF]


@pytest.mark.parametrize(("kernel", "top"), [(nnacl.relu_fp32, 9), (nnacl.relu6_fp32, 6)])
def test_nnacl_relu_writes_its_input_and_nothing_before_it(kernel, top):
    memory = np.float32([-1, -1, -1, -1, -2, 9])
    assert run(kernel, memory[4:4], like=memory[4:4]).size == 0
    assert run(kernel, memory[4:], like=memory[4:]).tolist() == [85, 85]
    assert memory.tolist() == [-1, -1, -1, -1, 0, top]


def test_sign_bits_are_one_short_at_negative_powers_of_two():
    x = np.int32([0, 1, -1, -2, -3, -4, -(2**31)])
    assert run(nnacl.count_leading_sign_bits, x, like=x).tolist() == [31, 30, 30, 29, 29, 28, 0]


def test_multiplier_that_rounds_to_one_is_halved():
    multiplier = np.zeros(2, np.int32)
    shift = run(nnacl.quantize_multiplier, [1 - 2**-32, 2**-32 - 1], multiplier, like=multiplier)
    assert (multiplier.tolist(), shift.tolist()) == ([2**30, -(2**30)], [1, 1])


def test_int8_softmax_wraps_at_a_large_scale():
    x = np.int8([[100, -28], [100, -27]])
    assert run(nnacl.softmax_int8, 2**30, 25, x, like=x)[0].tolist() == [0, 0]
    assert run(nnacl.softmax_int8, 2**30, 23, x, like=x).tolist() == [[127, -128], [127, -128]]


def test_nn_set_keeps_the_bits_of_a_signalling_nan():
    alpha = np.uint32(0xFF800001).view(np.float32)
    output = run(graphengine.nn_set, 3, alpha, like=np.zeros((2, 2), np.float32))
    assert output.view(np.uint32).tolist() == [[0xFF800001, 0xFF800001], [0xFF800001, 0x42AA0000]]
