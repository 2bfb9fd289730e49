"""onert-micro's softmax against recorded calls of ``pal::Softmax``."""

from dataclasses import replace

import numpy as np
import pytest

from micro_kernels import CPUS, SoftmaxParams, Status, softmax
from tests.support.bits import assert_same_bits, first_difference
from tests.support.kernel_calls import BUILDS, recording

STATUSES = {"Ok": Status.OK, "UnknownError": Status.UNKNOWN_ERROR}
TWO_BY_TWO = SoftmaxParams(beta=1.0, num_rows=2, row_size=2)


def params_of(case):
    beta, input_scale, output_scale, input_zp, output_zp = case["params"].tolist()
    return SoftmaxParams(beta, *case["input"].shape, input_scale, output_scale, int(input_zp), int(output_zp))


def int8_cases():
    return [case for name, case in recording("softmax_host").items() if name.startswith("int8_int8_sweep")]


@pytest.mark.parametrize(
    ("file", "column", "build"),
    [
        ("softmax_host", "output", "host"),
        ("softmax_cortex_m4", "output", "cortex-m4"),
        ("softmax_cortex_m4", "output_host", "host"),
        *(("softmax_cpus", build, build) for build in ("cortex-m3", "cortex-m7", "cortex-m55", "cortex-m4+tizenrt")),
    ],
)
def test_recorded_calls(file, column, build):
    for name, case in recording(file).items():
        got = np.zeros_like(case[column])
        status = softmax(params_of(case), case["input"], got, cpu=BUILDS[build])
        assert first_difference(got, case[column]) is None, name
        if "status" in case:
            assert status is STATUSES[str(case["status"])], name


@pytest.mark.parametrize("output_type", [np.int8, np.uint8, np.int16])
@pytest.mark.parametrize("input_type", [np.int8, np.uint8, np.int16])
def test_every_pair_of_types_agrees_with_the_int8_recordings(input_type, output_type):
    """Moving the values and their zero point together changes nothing but the range that clamps."""
    shifts = {np.int8: 0, np.uint8: 128, np.int16: -1000}
    shift_in, shift_out = shifts[input_type], shifts[output_type]
    assert int8_cases()
    for case in int8_cases():
        params = params_of(case)
        params = replace(params, input_zp=params.input_zp + shift_in, output_zp=params.output_zp + shift_out)
        x = (case["input"].astype(int) + shift_in).astype(input_type)
        got = np.zeros(x.shape, output_type)
        assert softmax(params, x, got) is Status.OK
        assert_same_bits((got.astype(int) - shift_out).clip(-128, 127).astype(np.int8), case["output"])


def test_arrays_are_buffers_of_whole_vectors_in_any_layout():
    case = max(int8_cases(), key=lambda case: min(case["input"].shape))
    x, want = (np.stack([case[key], case[key][::-1]]) for key in ("input", "output"))
    memory = np.full((x.size, 2), 7, np.int8)
    assert softmax(params_of(case), np.asfortranarray(x), memory[:, 0]) is Status.OK
    assert_same_bits(memory[:, 0].reshape(x.shape), want)
    assert (memory[:, 1] == 7).all()

    assert softmax(params_of(case), x, x) is Status.OK
    assert_same_bits(x, want)


@pytest.mark.parametrize("cpu", CPUS.values(), ids=CPUS)
def test_a_float_row_that_sums_to_zero_stops_the_kernel(cpu):
    x = np.float32([[3, 3], [-np.inf, -np.inf], [1, 2], [3, 4]])
    output = np.full((4, 2), 7, np.float32, order="F")
    assert softmax(TWO_BY_TWO, x, output, cpu) is Status.UNKNOWN_ERROR
    assert output.tolist() == [[0.5, 0.5], [0, 0], [7, 7], [7, 7]]


@pytest.mark.parametrize(
    ("dtype", "num_rows", "row_size", "status"),
    [
        (np.int8, 0, 3, Status.OK),
        (np.int8, 3, 0, Status.OK),
        (np.float32, 0, 3, Status.OK),
        (np.float32, 0, 0, Status.OK),
        (np.float32, 3, 0, Status.UNKNOWN_ERROR),  # An empty row sums to zero.
    ],
)
def test_empty_tensors(dtype, num_rows, row_size, status):
    assert softmax(SoftmaxParams(1.0, num_rows, row_size), np.zeros(0, dtype), np.zeros(0, dtype)) is status


@pytest.mark.parametrize("types", ["f4 i1", "i1 f4", "f8 f8", "i4 i4", "i2 u2", "? i1"])
def test_other_types_are_refused(types):
    x, output = (np.ones(4, dtype) for dtype in types.split())
    assert softmax(TWO_BY_TWO, x, output) is Status.UNSUPPORTED_TYPE
    assert (output == 1).all()


def test_a_list_is_refused():
    assert softmax(TWO_BY_TWO, [1, 2, 3, 4], np.zeros(4, np.int8)) is Status.UNSUPPORTED_TYPE


@pytest.mark.parametrize(
    ("changes", "input_size", "output_size"),
    [
        ({}, 3, 3),
        ({}, 6, 6),
        ({}, 4, 8),
        ({}, 8, 4),
        ({"num_rows": 0}, 4, 4),
        ({"num_rows": -2, "row_size": -2}, 4, 4),
        ({"row_size": 2.0}, 4, 4),
        ({"input_zp": 2**31}, 4, 4),
        ({"output_zp": 0.5}, 4, 4),
        ({"beta": None}, 4, 4),
        ({"input_scale": [0.1, 0.2]}, 4, 4),
    ],
)
def test_params_that_do_not_fit_are_refused(changes, input_size, output_size):
    output = np.full(output_size, 7, np.int8)
    status = softmax(replace(TWO_BY_TWO, **changes), np.zeros(input_size, np.int8), output)
    assert status is Status.FAILED_CHECK_CONDITION
    assert (output == 7).all()


def test_a_read_only_output_is_refused():
    assert softmax(TWO_BY_TWO, np.zeros(4, np.int8), np.frombuffer(bytes(4), np.int8)) is Status.FAILED_CHECK_CONDITION
