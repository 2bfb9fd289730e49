"""Which layers esp-tflite-micro hands to ESP-NN, not to TFLM's reference kernels, and what picks their routine."""

from typing import NamedTuple

from micro_rt.operators.node import Node
from micro_rt.operators.weighted import convolution_window

VECTOR = 16
"""The int8 values in a register."""


class Geometry(NamedTuple):
    """The shapes by which ESP-NN picks a convolution's routine. Pairs are (height, width)."""

    image: tuple[int, ...]
    channels: int
    output: tuple[int, ...]
    filters: int
    kernel: tuple[int, int]
    stride: tuple[int, int]
    lead: tuple[int, int]
    """The padding before the first row and column."""
    zero_point: int

    @property
    def padding(self) -> tuple[int, ...]:
        """Before and after together."""
        return tuple(max(0, (self.output[i] - 1) * self.stride[i] + self.kernel[i] - self.image[i]) for i in (0, 1))

    @property
    def row(self) -> int:
        return self.kernel[1] * self.channels

    @property
    def window(self) -> int:
        return self.kernel[0] * self.row

    @property
    def multiplier(self) -> int:
        return self.filters // self.channels

    @property
    def gathers_windows(self) -> bool:
        """The S3 copies each window of a convolution whose rows are shorter than a register."""
        return self.row < VECTOR <= self.window


def geometry(node: Node) -> Geometry:
    x, y, window = node.input(), node.output, convolution_window(node)
    shapes = x.shape[1:3], x.shape[3], y.shape[1:3], y.shape[3]
    return Geometry(*shapes, window.size, window.stride, window.padding, x.zero_point)


def has_int8_weights(node: Node) -> bool:
    return node.input().type == node.input(1).type == "int8"


def runs_in_library(node: Node) -> bool:
    """For a convolution, FULLY_CONNECTED, pool or SOFTMAX."""
    tensors = (*node.inputs[:2], node.output)
    dilations = (node.options.get(f"dilation_{axis}_factor", 1) for axis in "hw")
    return all(each and each.type == "int8" for each in tensors) and set(dilations) == {1}
