"""TFLM's convolutions and FULLY_CONNECTED."""

from micro_kernels.primitives.requantize import split_multiplier
from micro_rt.model.graph import Tensor
from micro_rt.operators.node import Node
from micro_rt.operators.outcomes import modelled_only_if, refused_unless, undefined_unless
from micro_rt.operators.rescaling import real_multipliers
from micro_rt.operators.weighted import accumulator_bits_by_input, channel_count, configure_weighted
from micro_rt.targets.checks import arity, bias_size_matches, depth_multiplier_matches, same_type, when
from micro_rt.targets.hazard import Harm, Hazard
from micro_rt.targets.table import Support

_WEIGHT_TYPES = {"float32": ("float32",), "int8": ("int8", "int4"), "int16": ("int8",)}


def is_not_hybrid(node: Node) -> None:
    x, weights = node.input(), node.input(1)
    refused_unless(weights.type in _WEIGHT_TYPES.get(x.type, ()), cannot_apply(weights, x))


def weights_suit_the_input(node: Node) -> None:
    """Unlike a CONV_2D, these layers load with a uint8 input, and fail only as they run."""
    if node.input().type != "uint8":
        is_not_hybrid(node)


def cannot_apply(weights: Tensor, x: Tensor) -> str:
    cure = ". Quantize the model fully, or not at all" if (x.type == "float32") != (weights.type == "float32") else ""
    return f"cannot apply {weights.type} weights to {x.type} input{cure}"


def per_tensor_or_per_channel(node: Node) -> None:
    x, weights, channels = node.input(), node.input(1), channel_count(node)
    refused_unless(x.quantization and weights.quantization, "the input and the weights must be quantized")
    assert weights.quantization is not None
    scales, axis = weights.scales.size, weights.quantization.axis
    refused_unless(
        scales == 1 or scales == channels == weights.shape[axis],
        f"the weights {weights} have {scales} scales along axis {axis}, for {channels} channels",
    )


def _dense_scales_fit(node: Node) -> None:
    """Unlike a convolution, it takes tensors without quantization, as having the scale 0."""
    modelled_only_if(node.input(1).scales.size, "the weights have no scale")
    if node.input(1).scales.size > 1:
        per_tensor_or_per_channel(node)


def bias_scale_matches(node: Node) -> None:
    if node.input(1).scales.size <= 1:
        first_bias_scale_matches(node)


def first_bias_scale_matches(node: Node) -> None:
    """The bias scale may differ from the product by 0.02 output scales."""
    if bias := node.optional(2):
        product = float(node.input().scale) * float(node.input(1).scale)
        refused_unless(
            abs(product - float(bias.scale)) / float(node.output.scale) <= 0.02,
            f"the bias scale must be input scale * weight scale = {product:.8g}, not {bias.scale!s}",
        )


def _has_integer_bias(node: Node) -> None:
    bias = node.optional(2)
    refused_unless(bias is None or bias.type in ("int32", "int64"), f"the bias must be int32 or int64, not {bias}")


def int4_has_one_scale(node: Node) -> None:
    weights = node.input(1)
    refused_unless(weights.type != "int4" or weights.scales.size <= 1, "int4 weights must have a single scale")


def has_a_bias(node: Node) -> None:
    """A missing bias has the size 1."""
    refused_unless(node.optional(2) or channel_count(node) == 1, "the bias is missing")


def _bias_index_is_not_minus_one(node: Node) -> None:
    undefined_unless(None not in node.inputs, "the bias has tensor index -1, and the kernel frees that null tensor")


def weights_are_symmetric(node: Node) -> None:
    refused_unless(node.input(1).zero_point == 0, f"the weights have the zero point {node.input(1).zero_point}, not 0")


def wide_multipliers_fit(node: Node) -> None:
    """The requantization of 64-bit sums asserts a shift below 8."""
    x, bias = input_and_bias(node)
    if x and x.type == "int16" and (bias is None or bias.type != "int32"):
        largest = real_multipliers(x, node.input(1).scales, node.output).max()
        refused_unless(split_multiplier(largest)[1] < 8, f"the multiplier {largest:g} must be below 128")


def offset_of_per_tensor_weights(node: Node) -> int:
    weights = node.input(1)
    return -weights.zero_point if weights.scales.size == 1 else 0


def input_and_bias(node: Node) -> tuple[Tensor | None, Tensor | None]:
    return (node.optional(2), node.optional(3)) if node.name == "TRANSPOSE_CONV" else (node.input(), node.optional(2))


def _has_narrow_bias(node: Node) -> bool:
    x, bias = input_and_bias(node)
    return x is not None and bias is not None and (x.type, bias.type) == ("int16", "int32")


BIAS_READ_AS_INT64 = Hazard(
    id="tflm-int32-bias",
    name="int32-bias-read-as-int64",
    condition="An int16 DEPTHWISE_CONV_2D or TRANSPOSE_CONV has an int32 bias, or a FULLY_CONNECTED does with CMSIS-NN"
    " or before 2025-03-17.",
    effect="The bias is read as int64, past its end.",
    advice="Convert the model with int64 biases, which is the converter's default for int16 activations.",
    harm=Harm.UNDEFINED,
    applies=_has_narrow_bias,
)

_QUANTIZED = when("int8 int16", per_tensor_or_per_channel)
DENSE_SCALES = when("int8 int16", _dense_scales_fit, int4_has_one_scale, bias_scale_matches)

OPERATORS = {
    "CONV_2D": Support(
        configure_weighted,
        "float32 int8 int16",
        checks=(same_type, is_not_hybrid, arity(2, 3), _QUANTIZED),
        run_checks=(when("int16", _has_integer_bias),),
        asserts=(bias_size_matches, wide_multipliers_fit),
    ),
    "DEPTHWISE_CONV_2D": Support(
        configure_weighted,
        "float32 int8 int16",
        checks=(
            _bias_index_is_not_minus_one,
            weights_suit_the_input,
            arity(2, 3),
            _QUANTIZED,
        ),
        run_checks=(depth_multiplier_matches,),
        asserts=(bias_size_matches, has_a_bias, wide_multipliers_fit),
        hazards=(BIAS_READ_AS_INT64,),
    ).tuned(accumulator_bits=accumulator_bits_by_input),
    "FULLY_CONNECTED": Support(
        configure_weighted,
        "float32 int8 int16",
        checks=(same_type, weights_suit_the_input, DENSE_SCALES),
        asserts=(when("int8 int16", weights_are_symmetric), wide_multipliers_fit),
    ).tuned(weights_offset=offset_of_per_tensor_weights),
}
