"""TRANSPOSE_CONV. Its inputs are the output's shape, the filters, the image and an optional bias."""

from collections.abc import Callable
from dataclasses import replace

from micro_kernels.operators import transpose_conv
from micro_kernels.primitives.clamp import Clamp
from micro_kernels.primitives.fixed_point import divide_toward_zero
from micro_kernels.primitives.window import Window
from micro_rt.operators.call import Call, shared
from micro_rt.operators.fused_activation import output_clamp
from micro_rt.operators.node import Node
from micro_rt.operators.operands import require_output_type
from micro_rt.operators.outcomes import modelled_only_if, undefined_unless
from micro_rt.operators.rescaling import output_stage, real_multipliers
from micro_rt.operators.weighted import bias_as
from micro_rt.operators.windows import PASSES_PER_TAP, window_of

FILTERS, IMAGE, BIAS = 1, 2, 3


def transposed_window(node: Node, *, pads_by_input: bool = False) -> Window:
    """The window over the output, after checking the shapes. Its padding should follow from the output's size."""
    x, filters, y = node.input(IMAGE), node.input(FILTERS), node.output
    undefined_unless(x.rank == filters.rank == y.rank == 4, f"expected tensors of rank 4, got {x}, {filters} and {y}")
    modelled_only_if(x.size and filters.size and y.size, f"one of {x}, {filters} and {y} is empty")
    undefined_unless(
        (x.shape[0], filters.shape[0]) == y.shape[::3] and x.shape[3] == filters.shape[3],
        f"the batches and channels of {x}, {filters} and {y} do not match",
    )
    shape = x.shape if pads_by_input else y.shape
    window = window_of(node, shape, (filters.shape[1], filters.shape[2]))
    if node.options["padding"] == "SAME":
        return window
    top, left = map(_valid_padding, shape[1:3], window.size, window.stride)
    return replace(window, padding=(top, left))


def configure_transpose_conv(
    node: Node,
    *,
    pads_by_input: bool = False,
    applies_activation: bool = True,
    int16_accumulator_bits: Callable[[Node], int] = lambda node: 64,
) -> Call:
    """Without ``applies_activation``, a quantized layer ignores its fused activation."""
    x, filters, bias, y = node.input(IMAGE), node.input(FILTERS), node.optional(BIAS), node.output
    window = transposed_window(node, pads_by_input=pads_by_input)
    channels, work = y.shape[3], x.size * filters.size // x.shape[3]
    passes = 2 * PASSES_PER_TAP * window.size[0] * window.size[1]
    require_output_type(node, x)
    filter_type = "float32" if x.type == "float32" else "int8"
    undefined_unless(filters.type == filter_type, f"the filters must be {filter_type}, not {filters}")
    if x.type == "float32":
        floats = transpose_conv.FloatTransposeConvParams(window, output_clamp(node))
        operands = x, shared(filters), shared(bias_as(bias, "float32", channels))
        passes += filters.size // channels
        return node.call(transpose_conv.float_transpose_conv, floats, *operands, work=work, passes=passes)

    undefined_unless(
        filters.scales.size in (1, channels), f"expected 1 or {channels} scales, got {filters.scales.size}"
    )
    modelled_only_if(abs(x.zero_point) <= 128, f"the zero point of {x} is outside int8")
    modelled_only_if(x.type == "int8" or x.zero_point == y.zero_point == 0, "an int16 tensor has a zero point")
    bits = int16_accumulator_bits(node) if x.type == "int16" else 32
    stage = output_stage(node, real_multipliers(x, filters.scales, y), bits)
    if not applies_activation:
        stage = replace(stage, clamp=Clamp.spanning(y.dtype))
    is_widened = bias is not None and bias.type == x.type == "int16"
    bias = bias_as(bias, "int16" if is_widened else f"int{bits}", channels)
    params = transpose_conv.TransposeConvParams(window, -x.zero_point, stage)
    return node.call(transpose_conv.transpose_conv, params, x, shared(filters), shared(bias), work=work, passes=passes)


def _valid_padding(extent: int, size: int, stride: int) -> int:
    """0, unless the window is larger than the image: C then rounds a negative number of positions up."""
    positions = int(divide_toward_zero(extent + stride - size, stride))
    return max(0, (positions - 1) * stride + size - extent) // 2
