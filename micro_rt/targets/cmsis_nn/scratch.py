"""The scratch buffers that CMSIS-NN's kernels ask the arena for, built by GCC and optimized for speed."""

from collections.abc import Mapping

from micro_kernels.primitives.window import Window
from micro_rt.model.tensor_types import round_up
from micro_rt.operators.node import Node
from micro_rt.operators.weighted import convolution_window
from micro_rt.targets.cmsis_nn import dispatch
from micro_rt.targets.table import Requests
from micro_rt.targets.tflm import scratch as reference

HELIUM_CHANNELS = 124
"""Channels that the depthwise routine takes at a time."""


def _im2col_bytes(node: Node, patch: int) -> int:
    """The im2col buffer for int8 patches of this many values."""
    return 4 * round_up(patch, 16 if dispatch.has_helium(node) else 4)


def _convolution(node: Node) -> list[int]:
    x, (_, height, width, _) = node.input(), node.input(1).shape
    patch = height * width * x.shape[3]
    if x.type == "int16":
        return [8 * round_up(patch, 8) if dispatch.has_helium(node) else 4 * patch]
    if x.type != "int8" or dispatch.is_pointwise(node):
        return []
    if (row := dispatch.helium_row(node)) and row.splits:
        return [row.depth * max(row.taps + row.padding, row.taps - 1 + row.right_padding)]
    return [_im2col_bytes(node, patch)]


def _depthwise(node: Node) -> list[int]:
    x, weights = node.input(), node.input(1)
    if dispatch.runs_as_convolution(node):
        return [sum(_convolution(node)) + weights.size]
    if x.type != "int8" or not dispatch.is_fast_depthwise(node):
        return []
    window = convolution_window(node)
    if dispatch.has_helium(node):
        return [4 * HELIUM_CHANNELS * window.size[0] * window.size[1]]
    is_3x3 = dispatch.is_3x3(window)
    return [2 * weights.size] if weights.type == "int4" or (dispatch.has_dsp_only(node) and not is_3x3) else []


def _dense_is_convolution(node: Node) -> bool:
    return node.output.rank > 2 and node.input(1).shape[-1] % 4 == 0


def _is_int8(node: Node) -> bool:
    return node.input().type == node.input(1).type == "int8"


def repeated_multipliers(node: Node) -> list[int]:
    """A FULLY_CONNECTED with one scale that runs as a 1x1 convolution needs that scale once per channel."""
    repeats = _is_int8(node) and _dense_is_convolution(node) and node.input(1).scales.size == 1
    return [8 * node.output.shape[-1]] if repeats else []


def kernel_sums(node: Node) -> list[int]:
    """Helium's FULLY_CONNECTED sums each row of weights: once if `has_constant_weights`, or else in scratch."""
    takes_sums = _is_int8(node) and dispatch.has_helium(node) and not _dense_is_convolution(node)
    return [4 * node.output.shape[-1]] if takes_sums else []


def has_constant_weights(node: Node) -> bool:
    return all(each.is_constant for each in node.inputs[1:3] if each)


def _dense(node: Node) -> list[int]:
    return repeated_multipliers(node) + kernel_sums(node) * (not has_constant_weights(node))


def _average_pool(node: Node) -> list[int]:
    x = node.input()
    return [4 * x.shape[3]] if x.type != "float32" and dispatch.has_dsp_only(node) else []


def _batch_matmul(node: Node) -> list[int]:
    return [4 * node.output.shape[-1]] if node.input().type == "int8" and dispatch.has_helium(node) else []


def _transposed(node: Node) -> list[int]:
    x, weights, y = node.input(2), node.input(1), node.output
    if x.type != "int8":
        return reference.REQUESTS[node.name](node)
    _, height, width, depth = weights.shape
    window = Window((height, width), (node.options["stride_h"], node.options["stride_w"]))
    if dispatch.sums_in_ring(window.stride, depth):
        return [dispatch.ring_bytes(window, x.shape[2], y.shape[3], window.stride[0]), 0]
    return [_im2col_bytes(node, height * width * depth), weights.size]


REQUESTS: Mapping[str, Requests] = {
    **reference.REQUESTS,
    "AVERAGE_POOL_2D": _average_pool,
    "BATCH_MATMUL": _batch_matmul,
    "CONV_2D": _convolution,
    "DEPTHWISE_CONV_2D": _depthwise,
    "FULLY_CONNECTED": _dense,
    "TRANSPOSE_CONV": _transposed,
    "UNIDIRECTIONAL_SEQUENCE_LSTM": lambda node: reference.lstm_gates(node)[node.input().type != "float32" :],
}
