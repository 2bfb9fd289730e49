"""CONV_2D, DEPTHWISE_CONV_2D and FULLY_CONNECTED."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from micro_kernels.operators import weighted
from micro_kernels.operators.weighted import FloatWeightedParams, Layout, WeightedParams
from micro_kernels.primitives.requantize import Rounding
from micro_kernels.primitives.window import Window
from micro_rt.model.graph import Tensor
from micro_rt.model.tensor_types import TYPE_CODES, byte_count, pack
from micro_rt.operators.call import Call, shared
from micro_rt.operators.fused_activation import output_clamp
from micro_rt.operators.node import Node
from micro_rt.operators.operands import require_output_type
from micro_rt.operators.outcomes import modelled_only_if, undefined_unless
from micro_rt.operators.rescaling import Precision, output_stage, real_multipliers
from micro_rt.operators.windows import PASSES_PER_TAP, require_window_output, window_of

LAYOUTS = {"CONV_2D": Layout.CONV, "DEPTHWISE_CONV_2D": Layout.DEPTHWISE, "FULLY_CONNECTED": Layout.DENSE}


def channel_count(node: Node) -> int:
    """The number of output channels, as the weights have it."""
    return node.input(1).shape[3 if node.name == "DEPTHWISE_CONV_2D" else 0]


def accumulator_bits_by_bias(node: Node) -> int:
    """An int16 layer sums in the width of its bias. Without one, that is 64 bits unless its options ask for 32."""
    if node.input().type != "int16":
        return 32
    if bias := node.optional(2):
        return 32 if bias.type == "int32" else 64
    return 32 if node.options.get("quantized_bias_type") == TYPE_CODES["int32"] else 64


def accumulator_bits_by_present_bias(node: Node) -> int:
    """Without a bias the sums have 32 bits, whatever the options say."""
    return accumulator_bits_by_bias(node) if node.optional(2) else 32


def accumulator_bits_by_input(node: Node) -> int:
    return 64 if node.input().type == "int16" else 32


def bias_as(bias: Tensor | None, type_name: str, channels: int) -> Tensor | None:
    return None if bias is None else reinterpreted(bias, type_name, (channels,))


def reinterpreted(tensor: Tensor, type_name: str, shape: tuple[int, ...]) -> Tensor:
    """The tensor's bytes, reinterpreted as an array of this type and shape."""
    size, wanted = math.prod(shape), f"{type_name}{list(shape)}"
    if (tensor.type, tensor.size) == (type_name, size):
        return tensor
    undefined_unless(tensor.nbytes >= byte_count(type_name, size), f"{tensor} is read as {wanted}, past its end")
    modelled_only_if(tensor.data is not None, f"the non-constant {tensor} is read as {wanted}")
    assert tensor.data is not None
    data = np.frombuffer(pack(tensor.type, tensor.data), type_name, size).reshape(shape)
    return replace(tensor, type=type_name, shape=shape, data=data)


def configure_weighted(
    node: Node,
    *,
    per_tensor_product: Precision = np.float64,
    per_channel_product: Precision = np.float64,
    accumulator_bits: Callable[[Node], int] = accumulator_bits_by_bias,
    rounding: Rounding | None = None,
    weights_offset: Callable[[Node], int] = lambda node: 0,
    first_scale_only: bool = False,
    square_dilation: bool = False,
    columns_read: Callable[[Node], int | None] = lambda node: None,
) -> Call:
    """``square_dilation`` makes a quantized layer use the height's dilation for the width's taps, not its padding."""
    x, weights, y = node.input(), node.input(1), node.output
    layout = LAYOUTS[node.name]
    window = _dense_window(node) if layout is Layout.DENSE else convolution_window(node)
    channels = y.shape[-1]
    terms = weights.size // channels
    work, passes = y.size * terms, PASSES_PER_TAP * math.prod(window.size)
    require_output_type(node, x)
    if x.type == "float32":
        floats = FloatWeightedParams(layout, window, output_clamp(node))
        bias = bias_as(node.optional(2), "float32", channels)
        operands = x, shared(_as_float(weights)), shared(bias)
        return node.call(weighted.float_weighted, floats, *operands, work=work, passes=passes + terms)

    scales = weights.scales[:1] if first_scale_only else weights.scales
    undefined_unless(scales.size in (1, channels), f"the weights have {scales.size} scales for {channels} channels")
    if weights.type not in ("uint8", "int4"):
        weights = reinterpreted(weights, "int8", weights.shape)
    modelled_only_if(max(abs(x.zero_point), abs(weights.zero_point)) <= 2**16, "a zero point is far outside its type")
    bits = accumulator_bits(node)
    real = real_multipliers(x, scales, y, per_tensor_product if scales.size == 1 else per_channel_product)
    if square_dilation:
        window = replace(window, dilation=(window.dilation[0],) * 2)
    stage = output_stage(node, real, bits, rounding)
    params = WeightedParams(layout, window, -x.zero_point, weights_offset(node), bits, stage, columns_read(node))
    bias = bias_as(node.optional(2), f"int{bits}", channels)
    return node.call(weighted.weighted, params, x, shared(weights), shared(bias), work=work, passes=passes)


def convolution_window(node: Node) -> Window:
    """The window of a convolution, after checking its shapes."""
    x, weights, y = node.input(), node.input(1), node.output
    undefined_unless(x.rank == weights.rank == y.rank == 4, f"expected tensors of rank 4, got {x}, {weights} and {y}")
    modelled_only_if(x.size and weights.size and y.size, f"one of {x}, {weights} and {y} is empty")
    filters = weights.shape[::-1] if node.name == "DEPTHWISE_CONV_2D" else weights.shape
    outputs, depth = filters[::3]
    groups, leftover = divmod(x.shape[3], depth)
    undefined_unless(
        (x.shape[0], outputs) == y.shape[::3] and groups and not leftover and outputs % groups == 0,
        f"the batches and channels of {x}, {weights} and {y} do not match",
    )
    modelled_only_if(node.name == "CONV_2D" or depth == 1, f"a depthwise filter's first axis must be 1: {weights}")
    window = window_of(node, x.shape, (weights.shape[1], weights.shape[2]))
    require_window_output(node, window)
    return window


def _dense_window(node: Node) -> Window:
    x, weights, y = node.input(), node.input(1), node.output
    undefined_unless(weights.rank >= 2 and y.rank >= 1, f"expected 2-D weights and a non-scalar output: {weights}, {y}")
    modelled_only_if(x.size and weights.size and y.size, f"one of {x}, {weights} and {y} is empty")
    outputs, depth = weights.shape[-2:]
    modelled_only_if(
        weights.size == outputs * depth and y.shape[-1] == outputs and x.size * outputs == y.size * depth,
        f"{x} times the weights {weights} does not give {y}",
    )
    modelled_only_if(node.options.get("weights_format", 0) == 0, "the weights are in a shuffled format")
    return Window((1, 1))


def _as_float(weights: Tensor) -> Tensor:
    """int8 weights under a float input are multiplied by their row's scale; zero points are ignored."""
    if weights.type == "float32":
        return weights
    undefined_unless(weights.type == "int8" and weights.rank == 2, f"the weights {weights} are read as float32")
    undefined_unless(weights.scales.size in (1, weights.shape[0]), f"{weights} has {weights.scales.size} scales")
    modelled_only_if(weights.data is not None, "int8 weights with a float input must be constant")
    assert weights.data is not None
    return replace(weights, type="float32", data=weights.data.astype(np.float32) * weights.scales[:, None])
