"""What every kernel of the four stacks promises: a status for bad arguments, and no write outside its outputs."""

import inspect
from math import inf, nan

import numpy as np
import pytest

from micro_kernels import Status
from micro_kernels.stacks import cambricon, funasr, graphengine, nnacl

X = np.float32([[1, -2, 3, 0.5], [0, 7, -1, 2]])
Q = np.int8([[1, -2, 3, 5], [0, 7, -1, 2]])
FLOATS, ROW_FLOATS = (np.float32, (2, 4)), (np.float32, (2,))
INTS, ROW_INTS = (np.int32, (2, 4)), (np.int32, (2,))
BYTES = (np.int8, (2, 4))

# A good call of each kernel: its arguments, then the type and shape of each output.
CALLS = {
    funasr.relu: ([X], [FLOATS]),
    funasr.sigmoid: ([X], [FLOATS]),
    funasr.swish: ([X], [FLOATS]),
    funasr.double_swish: ([X], [FLOATS]),
    funasr.glu: ([X], [(np.float32, (2, 2))]),
    funasr.basic_norm: ([1e-5, X], [FLOATS]),
    funasr.softmax: ([3, X], [FLOATS]),
    funasr.log_softmax: ([X], [FLOATS]),
    funasr.find_max: ([X], [ROW_FLOATS, ROW_INTS]),
    funasr.val_align: ([Q, 4], [INTS]),
    cambricon.get_position: ([8, X], [ROW_INTS]),
    cambricon.get_position_and_scale: ([8, X], [ROW_INTS, ROW_FLOATS]),
    cambricon.get_position_scale_and_offset: ([16, X], [ROW_INTS, ROW_FLOATS, ROW_INTS]),
    cambricon.cast_float32_to_fixed: ([-3, 1.5, 2, X], [BYTES]),
    cambricon.cast_fixed_to_float32: ([-3, 1.5, 2, Q], [FLOATS]),
    cambricon.cast_float32_to_int31: ([X], [(np.int16, (2, 2, 4)), ROW_INTS]),
    cambricon.cast_int31_to_float32: ([-3, Q.astype(np.int16)], [(np.float32, (4,))]),
    cambricon.cast_float32_to_half: ([X], [(np.float16, (2, 4))]),
    cambricon.cast_half_to_float32: ([X.astype(np.float16)], [FLOATS]),
    graphengine.nn_set: ([8, 1], [BYTES]),
    nnacl.offset: ([np.int32([9, 9, 9, 9]), Q.astype(np.int32)], [ROW_INTS]),
    nnacl.min_int8: ([Q, 1], [BYTES]),
    nnacl.max_int8: ([Q, 1], [BYTES]),
    nnacl.relu_fp32: ([], [FLOATS, FLOATS]),
    nnacl.relu6_fp32: ([], [FLOATS, FLOATS]),
    nnacl.saturating_rounding_doubling_high_mul: ([Q, 9], [(np.int16, (2, 4))]),
    nnacl.rounding_divide_by_pot: ([1, Q], [INTS]),
    nnacl.rounding_half_sum: ([Q, 1], [INTS]),
    nnacl.multiply_by_quantized_multiplier: ([2**30, 1, -1, Q], [INTS]),
    nnacl.rescale: ([5, 2, Q], [INTS]),
    nnacl.count_leading_zero_bits: ([abs(Q)], [INTS]),
    nnacl.count_leading_sign_bits: ([Q], [INTS]),
    nnacl.one_over_one_plus_x_for_x_in_0_1: ([abs(Q)], [INTS]),
    nnacl.exp_on_interval_between_negative_one_quarter_and_0_excl: ([Q - 8], [INTS]),
    nnacl.exp_on_negative_values: ([5, Q - 8], [INTS]),
    nnacl.reciprocal: ([12, Q + 8], [INTS, INTS]),
    nnacl.quantize_multiplier: ([X], [INTS, INTS]),
    nnacl.quantize: ([0.5, 1, X], [BYTES]),
    nnacl.dequantize: ([0.5, 1, Q], [FLOATS]),
    nnacl.softmax_int8: ([2**30, 22, Q], [BYTES]),
}
each_kernel = pytest.mark.parametrize("kernel", CALLS, ids=lambda kernel: kernel.__name__)


def good_call(kernel):
    """The arguments by name, and the names of the outputs."""
    inputs, outputs = CALLS[kernel]
    buffers = [np.full(shape, -85, dtype) for dtype, shape in outputs]
    arguments = inspect.signature(kernel).bind(*inputs, *buffers).arguments
    return arguments, list(arguments)[len(inputs) :]


def refusal(kernel, **changes):
    """The status of a good call with some arguments changed. No array may change."""
    arguments = good_call(kernel)[0] | changes
    arrays = [value for value in arguments.values() if isinstance(value, np.ndarray)]
    before = [array.tobytes() for array in arrays]
    status = kernel(**arguments)
    assert [array.tobytes() for array in arrays] == before
    return status


def test_every_public_kernel_is_listed():
    stacks = (cambricon, funasr, graphengine, nnacl)
    assert set(CALLS) == {getattr(stack, name) for stack in stacks for name in stack.__all__}


@each_kernel
def test_strided_outputs_get_the_same_values_and_their_neighbours_none(kernel):
    arguments, outputs = good_call(kernel)
    padded = {name: np.stack([arguments[name]] * 3, axis=-1) for name in outputs}
    assert kernel(**arguments) is Status.OK
    assert kernel(**arguments | {name: array[..., 1] for name, array in padded.items()}) is Status.OK
    for name, array in padded.items():
        assert array[..., 1].tobytes() == arguments[name].tobytes()
        assert (array[..., ::2] == -85).all()


@each_kernel
def test_argument_of_the_wrong_type(kernel):
    for name in good_call(kernel)[0]:
        for wrong in (None, "1", np.array(1j)):
            assert refusal(kernel, **{name: wrong}) is Status.UNSUPPORTED_TYPE, (name, wrong)


@each_kernel
def test_argument_of_the_wrong_shape(kernel):
    for name, value in good_call(kernel)[0].items():
        wrong = np.ones(7, np.asarray(value).dtype)
        assert refusal(kernel, **{name: wrong}) is Status.FAILED_CHECK_CONDITION, name


@each_kernel
def test_read_only_output(kernel):
    arguments, outputs = good_call(kernel)
    for name in outputs:
        arguments[name].flags.writeable = False
        assert refusal(kernel, **{name: arguments[name]}) is Status.FAILED_CHECK_CONDITION, name


def with_item(value):
    return np.float32([[1, 2, 3, 4], [value, 1, 2, 3]])


@pytest.mark.parametrize(
    ("kernel", "changes"),
    [
        (funasr.softmax, {"mask": -1}),
        (funasr.softmax, {"mask": [4, 5]}),
        (funasr.val_align, {"align": 0}),
        (funasr.val_align, {"value": 2**31}),
        (funasr.glu, {"x": np.ones((2, 5), np.float32)}),
        (cambricon.get_position, {"x": np.ones((2, 0), np.float32)}),
        (cambricon.get_position, {"x": with_item(nan)}),
        (cambricon.get_position_and_scale, {"x": with_item(-inf)}),
        (cambricon.get_position_scale_and_offset, {"x": with_item(inf)}),
        (cambricon.get_position_scale_and_offset, {"x": with_item(-1e36)}),
        (cambricon.cast_float32_to_fixed, {"x": with_item(nan)}),
        (cambricon.cast_float32_to_fixed, {"scale": 0}),
        (cambricon.cast_fixed_to_float32, {"scale": nan}),
        (cambricon.cast_float32_to_int31, {"x": with_item(inf)}),
        (graphengine.nn_set, {"n": -1, "alpha": 0}),
        (graphengine.nn_set, {"n": 9}),
        (graphengine.nn_set, {"alpha": 128}),
        (nnacl.min_int8, {"b": -129}),
        (nnacl.saturating_rounding_doubling_high_mul, {"b": 2**15}),
        (nnacl.rounding_divide_by_pot, {"exponent": 32}),
        (nnacl.multiply_by_quantized_multiplier, {"right_shift": 1}),
        (nnacl.exp_on_negative_values, {"a": 1}),
        (nnacl.one_over_one_plus_x_for_x_in_0_1, {"a": -1}),
        (nnacl.reciprocal, {"x": 0}),
        (nnacl.quantize, {"x": with_item(nan)}),
        (nnacl.quantize, {"x": with_item(2**30)}),
        (nnacl.dequantize, {"scale": 1e39}),
        (nnacl.softmax_int8, {"axis": 2}),
        (nnacl.softmax_int8, {"x": np.zeros(512, np.int8), "output": np.zeros(512, np.int8)}),
    ],
)
def test_value_outside_the_domain(kernel, changes):
    assert refusal(kernel, **changes) is Status.FAILED_CHECK_CONDITION


def test_cambricon_calibrates_for_8_and_16_bits_only():
    assert refusal(cambricon.get_position, bit_width=31) is Status.UNSUPPORTED_TYPE
