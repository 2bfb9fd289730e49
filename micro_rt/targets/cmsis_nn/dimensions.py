"""The convolutions in which CMSIS-NN keeps a size or a position in 16 bits. Long audio inputs reach that."""

import math

from micro_rt.operators.node import Node
from micro_rt.operators.transpose_conv import IMAGE, transposed_window
from micro_rt.operators.weighted import convolution_window
from micro_rt.targets.cmsis_nn import dispatch
from micro_rt.targets.hazard import Harm, Hazard

_UINT16_MAX, _INT16_MAX = 2**16 - 1, 2**15 - 1


def _largest_size(node: Node) -> int:
    return max(*node.input().shape[1:], *node.input(1).shape, *node.output.shape[1:])


def _last_window_start(node: Node) -> int:
    window = convolution_window(node)
    per_axis = zip(node.output.shape[1:3], window.stride, window.padding, strict=True)
    return max((outputs - 1) * stride - padding for outputs, stride, padding in per_axis)


def _convolution_overflows(node: Node) -> bool:
    """The int16 and the pointwise routines count in 32 bits, and so does Helium's int8 routine for a single row."""
    if node.input().type != "int8" or _largest_size(node) <= _UINT16_MAX or dispatch.is_pointwise(node):
        return False
    return not (node.input(1).type == "int8" and dispatch.helium_row(node))


def _last_filter_is_cut(node: Node) -> bool:
    """Without Helium, positions go in pairs. An odd one left over counts its products in 16 bits, a few at a time."""
    x, weights = node.input(), node.input(1)
    at_a_time = 4 if dispatch.has_dsp_only(node) else 2 if weights.type == "int4" else 1
    if math.prod(weights.shape[1:]) // at_a_time <= _UINT16_MAX or dispatch.has_helium(node):
        return False
    counts_in_16_bits = not dispatch.is_pointwise(node) if x.type == "int8" else x.type == "int16" and at_a_time == 1
    return counts_in_16_bits and math.prod(node.output.shape[1:3]) % 2 == 1


def _transposed_overflows(node: Node) -> bool:
    """Unless it sums in a ring, it is a convolution of its upscaled input."""
    x, stride = node.input(IMAGE), transposed_window(node).stride
    upscaled = (size * step for size, step in zip(x.shape[1:3], stride, strict=True))
    is_long = max(*upscaled, x.shape[3], *node.output.shape[1:]) > _UINT16_MAX
    return x.type == "int8" and is_long and not dispatch.sums_in_ring(stride, x.shape[3])


def _depthwise_overflows(node: Node) -> bool:
    x, weights = node.input(), node.input(1)
    if x.type == "float32" or _largest_size(node) <= _INT16_MAX:
        return False
    if dispatch.runs_as_convolution(node):
        return _convolution_overflows(node)
    window, starts_overflow = convolution_window(node), _last_window_start(node) > _INT16_MAX
    is_fast = x.type == "int8" and dispatch.is_fast_depthwise(node)
    if is_fast and dispatch.has_helium(node):
        return False
    if weights.type == "int4":
        return starts_overflow
    if x.type == "int8":
        is_3x3 = is_fast and dispatch.is_3x3(window)
        in_fours = node.options["depth_multiplier"] % 4 == 0 and x.shape[0] == 1 and window.dilation == (1, 1)
        if is_3x3 or in_fours:
            return False
    return starts_overflow or (_largest_size(node) > _UINT16_MAX and not (is_fast and dispatch.has_dsp_only(node)))


_ADVICE = "Process the signal in shorter pieces, or fold its length into height and width."

LONG_CONVOLUTION = Hazard(
    id="cmsis-conv-size",
    name="conv-size-overflows-16-bits",
    condition=f"An int8 CONV_2D that is not pointwise has a height, a width or channels beyond {_UINT16_MAX:,}."
    " Or an int8 TRANSPOSE_CONV of more than 16 input channels has. Or, without Helium, a quantized CONV_2D has an odd"
    " number of output positions and that many values in each filter, or four times as many with DSP code.",
    effect="The routine keeps only 16 bits of each size, and leaves part of the output wrong or unwritten.",
    advice=_ADVICE,
    applies=lambda node: (
        _transposed_overflows(node)
        if node.name == "TRANSPOSE_CONV"
        else _convolution_overflows(node) or _last_filter_is_cut(node)
    ),
    harm=Harm.UNDEFINED,
)

LONG_DEPTHWISE = Hazard(
    id="cmsis-depthwise-size",
    name="depthwise-position-overflows-16-bits",
    condition=f"A quantized DEPTHWISE_CONV_2D has a window that starts beyond row or column {_INT16_MAX:,}, or a size"
    f" beyond {_UINT16_MAX:,}, in a routine that holds those in 16 bits.",
    effect="The position turns negative, and the later outputs are computed from padding or from other memory.",
    advice=_ADVICE,
    applies=_depthwise_overflows,
    harm=Harm.UNDEFINED,
)
