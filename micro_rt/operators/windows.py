"""Sliding windows, with the padding that SAME and VALID give."""

from collections.abc import Sequence

from micro_kernels.primitives.window import Window
from micro_rt.operators.node import Node
from micro_rt.operators.outcomes import modelled_only_if

PASSES_PER_TAP = 4
"""Finding the regions of a tap takes about this many of a `Call`'s passes."""


def window_of(node: Node, image_shape: Sequence[int], size: tuple[int, int]) -> Window:
    """The window that the node's options slide over an image. Of an odd padding, the larger half comes after."""
    options = node.options
    stride = options["stride_h"], options["stride_w"]
    dilation = options.get("dilation_h_factor", 1), options.get("dilation_w_factor", 1)
    modelled_only_if(options["padding"] in ("SAME", "VALID"), f"unknown padding mode {options['padding']}")
    modelled_only_if(
        all(0 < each < 2**15 for each in (*size, *stride, *dilation)),
        f"window {size}, stride {stride} and dilation {dilation} must all lie between 1 and 32767",
    )
    unpadded = Window(size, stride, dilation)
    outputs = output_extents(node, unpadded, image_shape)
    top, left = (
        max(0, (outputs[axis] - 1) * stride[axis] + _dilated_size(unpadded, axis) - image_shape[1 + axis]) // 2
        for axis in (0, 1)
    )
    return Window(size, stride, dilation, (top, left))


def output_extents(node: Node, window: Window, image_shape: Sequence[int]) -> tuple[int, int]:
    """The height and width that the padding mode gives. A model may declare others."""
    is_same = node.options["padding"] == "SAME"
    height, width = (
        max(0, (image_shape[1 + axis] - (1 if is_same else _dilated_size(window, axis))) // window.stride[axis] + 1)
        for axis in (0, 1)
    )
    return height, width


def require_window_output(node: Node, window: Window) -> None:
    height, width = output_extents(node, window, node.input().shape)
    y = node.output
    modelled_only_if(y.shape[1:3] == (height, width), f"the padding mode gives a {height}x{width} output, not {y}")


def _dilated_size(window: Window, axis: int) -> int:
    return (window.size[axis] - 1) * window.dilation[axis] + 1
