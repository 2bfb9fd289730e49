"""Which of its convolution routines CMSIS-NN picks for a layer, as GCC builds it."""

from dataclasses import dataclass

from micro_kernels.primitives.window import Window
from micro_rt.operators.node import Node
from micro_rt.operators.weighted import convolution_window


def has_helium(node: Node) -> bool:
    return node.cpu.vector_extension == "helium"


def has_dsp_only(node: Node) -> bool:
    return node.cpu.vector_extension == "dsp"


def runs_as_convolution(node: Node) -> bool:
    """With Helium, an int8 depthwise layer that has one input channel and several outputs does too."""
    x, weights = node.input(), node.input(1)
    fans_out = weights.type == "int8" and x.shape[3] == 1 < weights.shape[3]
    return x.type == "int8" and (node.name == "CONV_2D" or (has_helium(node) and fans_out))


def is_fast_depthwise(node: Node) -> bool:
    """Whether a depthwise layer takes the ``_opt`` or 3x3 routines."""
    x = node.input()
    return x.shape[::3] == (1, node.output.shape[3]) and convolution_window(node).dilation == (1, 1)


def is_3x3(window: Window) -> bool:
    """Whether a fast depthwise layer's window suits the 3x3 routine."""
    return window.size == (3, 3) and max(window.padding) <= 1


def _is_ungrouped(node: Node) -> bool:
    return node.name != "CONV_2D" or node.input().shape[3] == node.input(1).shape[3]


def is_pointwise(node: Node) -> bool:
    window = convolution_window(node)
    return _is_ungrouped(node) and window.size == window.dilation == (1, 1)


@dataclass(frozen=True)
class RowConvolution:
    """A convolution along one row, as ``arm_convolve_1_x_n`` sees it. All but ``depth`` count columns."""

    width: int
    taps: int
    stride: int
    padding: int
    outputs: int
    depth: int

    @property
    def overhang(self) -> int:
        """By how much the windows exceed the input. It is negative if they leave columns unused."""
        return (self.outputs - 1) * self.stride + self.taps - self.width

    @property
    def odd(self) -> int:
        """C's ``overhang % 2``."""
        return abs(self.overhang) % 2 * (1 if self.overhang > 0 else -1)

    @property
    def left_outputs(self) -> int:
        return -(-self.padding // self.stride)

    @property
    def right_outputs(self) -> int:
        columns = self.padding + self.odd
        return max(1, -(-columns // self.stride)) if columns else 0

    @property
    def right_padding(self) -> int:
        """The columns of padding that the int8 routine puts after the ``taps - 1`` last ones."""
        return self.right_outputs if self.odd else self.padding

    @property
    def splits(self) -> bool:
        """Whether the outputs divide into a left edge, a middle and a right edge."""
        return self.left_outputs + self.right_outputs <= self.outputs


def is_along_a_row(node: Node) -> bool:
    """Whether a layer runs Helium's routine for a single row, if its stride suits that."""
    if not (has_helium(node) and runs_as_convolution(node) and _is_ungrouped(node)) or is_pointwise(node):
        return False
    window = convolution_window(node)
    return node.input().shape[1] == window.size[0] == window.dilation[1] == 1


def helium_row(node: Node) -> RowConvolution | None:
    """None unless the layer runs Helium's routine for a single row."""
    if not is_along_a_row(node):
        return None
    window, (_, _, width, depth) = convolution_window(node), node.input().shape
    if window.stride[1] * depth % 4:
        return None
    return RowConvolution(width, window.size[1], window.stride[1], window.padding[1], node.output.shape[2], depth)


def sums_in_ring(stride: tuple[int, int], depth: int) -> bool:
    """Whether an int8 TRANSPOSE_CONV with so many input channels sums in a ring of rows, and not as a convolution."""
    return max(stride) > 2 or depth <= 16


def ring_bytes(window: Window, input_width: int, channels: int, last_stride: int) -> int:
    """The last input column takes the filter's width, or ``last_stride`` if that is more."""
    (height, width), (stride_h, stride_w) = window.size, window.stride
    return 4 * channels * max(height, stride_h) * ((input_width - 1) * stride_w + max(width, last_stride))
