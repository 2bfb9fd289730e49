"""ESP-NN holds sizes in 16 bits, and the origin of a depthwise window in 16 signed bits."""

from dataclasses import replace

import numpy as np

from micro_kernels.operators.misread_images import MisreadParams, on_misread_images
from micro_rt.operators.call import Call, shared
from micro_rt.operators.node import Node
from micro_rt.operators.outcomes import modelled_only_if
from micro_rt.operators.windows import window_of
from micro_rt.targets.edits import hazard, together, wrapped
from micro_rt.targets.esp_nn.dispatch import runs_in_library
from micro_rt.targets.hazard import Harm, Hazard

_SIZES = 2**16
_ORIGINS = 2**15


def _loses_outputs(node: Node) -> bool:
    sizes = node.output.shape[-1:] if node.name == "FULLY_CONNECTED" else node.output.shape[1:]
    return runs_in_library(node) and max(sizes, default=0) >= _SIZES


def _has_large_image(node: Node) -> bool:
    return runs_in_library(node) and max(node.input().shape[1:3], default=0) >= _SIZES


def _is_deep(node: Node) -> bool:
    return runs_in_library(node) and node.input(1).shape[-1] >= _SIZES


def _outputs_in_reach(node: Node) -> tuple[int, int]:
    """The rows and columns of the output whose windows start where the kernel thinks that they do."""
    height, width = node.output.shape[1:3]
    if node.name != "DEPTHWISE_CONV_2D" or not runs_in_library(node):
        return height, width
    window = window_of(node, node.input().shape, (node.input(1).shape[1], node.input(1).shape[2]))
    rows, columns = (-(-(_ORIGINS + window.padding[axis]) // window.stride[axis]) for axis in (0, 1))
    return min(rows, height), min(columns, width)


def _origins_wrap(node: Node) -> bool:
    return node.input().rank == node.input(1).rank == 4 and _outputs_in_reach(node) != node.output.shape[1:3]


_SPLIT = "Split the tensor, or RESHAPE it so that no axis is that long."

_LOST_OUTPUTS = Hazard(
    id="esp-output-size",
    name="output-size-wraps-at-65536",
    condition="An int8 convolution, pool or FULLY_CONNECTED has 65,536 or more output rows, columns or channels.",
    effect="The size is taken modulo 65,536, and the rest of the output is never written.",
    advice=_SPLIT,
    harm=Harm.UNDEFINED,
    applies=_loses_outputs,
)

_CROPPED_IMAGE = Hazard(
    id="esp-image-size",
    name="input-size-wraps-at-65536",
    condition="An int8 convolution or MAX_POOL_2D has 65,536 or more input rows or columns.",
    effect="The size is taken modulo 65,536, and what lies beyond counts as padding.",
    advice=_SPLIT,
    applies=_has_large_image,
)

_EMPTY_AVERAGE = Hazard(
    id="esp-empty-average",
    name="average-pool-divides-by-zero-at-65536",
    condition="An int8 AVERAGE_POOL_2D has 65,536 or more input rows or columns.",
    effect="The size is taken modulo 65,536, so the last window is empty and its average divides by zero.",
    advice=_SPLIT,
    harm=Harm.UNDEFINED,
    applies=_has_large_image,
)

_WRAPPED_ORIGIN = Hazard(
    id="esp-depthwise-origin",
    name="depthwise-window-wraps-at-32768",
    condition="An int8 DEPTHWISE_CONV_2D has a window that starts at row or column 32,768 or later.",
    effect="Its origin wraps to a negative number, and only the bias remains.",
    advice=_SPLIT,
    applies=_origins_wrap,
)

_SHORT_ROWS = Hazard(
    id="esp-dense-depth",
    name="fully-connected-depth-wraps-at-65536",
    condition="An int8 FULLY_CONNECTED has 65,536 or more inputs per unit.",
    effect="That number is taken modulo 65,536. Only so many inputs count, and later units get the wrong weights.",
    advice="Pool before this layer, or split it and ADD the parts.",
    applies=_is_deep,
)


def _with_short_rows(node: Node, call: Call) -> Call:
    if not _is_deep(node):
        return call
    x, _, bias = call.operands
    weights = node.input(1)
    units, depth = weights.shape[-2], weights.shape[-1] % _SIZES
    seen = np.zeros(weights.shape, np.int8)
    seen[..., :depth] = node.constant(1).reshape(-1)[: units * depth].reshape(units, depth)
    return replace(call, operands=(x, shared(replace(weights, data=seen)), bias))


def _with_misread_images(node: Node, call: Call) -> Call:
    x, reach = node.input(), _outputs_in_reach(node)
    modelled_only_if(not runs_in_library(node) or x.shape[3] < _SIZES, f"the channels of {x} overflow 16 bits")
    if not _has_large_image(node) and reach == node.output.shape[1:3]:
        return call
    if node.name == "CONV_2D":
        modelled_only_if(node.input(1).shape[1:3] != (1, 1), f"the size of {x} overflows 16 bits in a 1x1 kernel")
    elif node.name == "DEPTHWISE_CONV_2D":
        ends = (size + taps // 2 for size, taps in zip(x.shape[1:3], node.input(1).shape[1:3], strict=True))
        modelled_only_if(max(ends) <= _SIZES, f"the origins of the windows on {x} wrap around twice")
    extents = x.shape[1] % _SIZES, x.shape[2] % _SIZES
    padding = np.iinfo(np.int8).min if node.name == "MAX_POOL_2D" else x.zero_point
    modelled_only_if(-128 <= padding <= 127, f"the zero point of {x} is no int8")
    return replace(
        call, kernel=on_misread_images, params=MisreadParams(call.kernel, call.params, extents, reach, padding)
    )


in_16_bits = together(
    hazard("CONV_2D DEPTHWISE_CONV_2D FULLY_CONNECTED AVERAGE_POOL_2D MAX_POOL_2D", _LOST_OUTPUTS),
    hazard("CONV_2D MAX_POOL_2D", _CROPPED_IMAGE),
    hazard("AVERAGE_POOL_2D", _EMPTY_AVERAGE),
    hazard("DEPTHWISE_CONV_2D", _WRAPPED_ORIGIN),
    hazard("FULLY_CONNECTED", _SHORT_ROWS),
    wrapped("CONV_2D DEPTHWISE_CONV_2D MAX_POOL_2D", _with_misread_images),
    wrapped("FULLY_CONNECTED", _with_short_rows),
)
