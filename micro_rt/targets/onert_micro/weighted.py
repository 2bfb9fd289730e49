"""onert-micro's convolutions and FULLY_CONNECTED."""

import numpy as np

from micro_kernels.status import Status
from micro_rt.operators.fused_activation import BOUNDS, activation_of
from micro_rt.operators.node import Node
from micro_rt.operators.outcomes import refused_unless, undefined_unless
from micro_rt.operators.weighted import configure_weighted
from micro_rt.targets.checks import bias_size_matches, depth_multiplier_matches, input_rank, same_rank, same_type, when
from micro_rt.targets.hazard import Harm, Hazard
from micro_rt.targets.onert_micro.common import activation_is_a_clamp, needs_options
from micro_rt.targets.table import Check, Support

_DENSE_TYPES = {
    # weights: (input and output, bias)
    "float32": ("float32", "float32"),
    "uint8": ("uint8", "int32"),
    "int8": ("int8 float32", "int32 int64 float32"),
    "int16": ("int16", "int32"),
}


def _weights_have_the_input_type(status: Status) -> Check:
    def check(node: Node) -> None:
        x, weights = node.input(), node.input(1)
        refused_unless(x.type == weights.type, f"cannot apply {weights.type} weights to {x.type}", status)

    return check


def _depthwise_bias_fits(node: Node) -> None:
    bias, channels = node.optional(2), node.output.shape[3]
    refused_unless(bias is None or bias.shape == (channels,), f"the bias must have shape [{channels}], not {bias}")


def _bias_is_float(node: Node) -> None:
    bias = node.optional(2)
    refused_unless(not bias or bias.type == "float32", f"the bias must be float32, not {bias}")


def _is_quantized_per_channel(node: Node) -> None:
    if node.input().type != "float32":
        for each in (node.input(), node.input(1), node.output):
            refused_unless(each.scales.size, f"{each} has no scale")
        refused_unless(node.input(1).scales.size > 1, "the weights must have a scale per channel, and at least two")


def _activation_has_a_range(node: Node) -> None:
    """A quantized kernel treats TANH as NONE. FULLY_CONNECTED ignores the check's status."""
    activation, is_quantized = activation_of(node), node.input().type != "float32"
    if is_quantized and node.name == "FULLY_CONNECTED":
        undefined_unless(activation in (*BOUNDS, "TANH"), f"fused {activation} leaves the activation range unset")
    elif not (is_quantized and activation == "TANH"):
        activation_is_a_clamp(node)


def _dense_types_fit(node: Node) -> None:
    x, weights, bias, y = node.input(), node.input(1), node.optional(2), node.output
    if weights.type in _DENSE_TYPES:
        values, biases = (each.split() for each in _DENSE_TYPES[weights.type])
        for each, wanted in ((x, values), (y, values), (bias, biases)):
            refused_unless(
                each is None or each.type in wanted,
                f"with {weights.type} weights, {each} must be {' or '.join(wanted)}",
            )
    refused_unless((x.type, weights.type) != ("float32", "int8") or weights.scales.size, "the weights have no scale")


def _dense_input_is_static(node: Node) -> None:
    refused_unless(
        node.input().size != 1 or node.output.size == 1,
        "an input of one element is treated as a dynamic shape",
        Status.UNSUPPORTED_DYNAMIC_SHAPE_CASE,
    )


def _is_quantized_per_tensor(node: Node) -> None:
    if node.input().type == "float32":
        return
    for each in (node.input(), node.output, node.input(1)):
        refused_unless(each.quantization, f"{each} has no quantization", Status.NO_QUANTIZATION)
    for each in (node.output, node.input(1)):
        refused_unless(
            each.scales.size == each.zero_points.size == 1,
            f"{each} needs one scale and one zero point, and has {each.scales.size} and {each.zero_points.size}"
            + (f". {_CONVERT_PER_TENSOR[:-1]}" if each is not node.output and _needs_advice(node) else ""),
            Status.UNSUPPORTED_QUANTIZATION_TYPE,
        )
    bias_size_matches(node)


def _needs_advice(node: Node) -> bool:
    """False if the layer runs with wrong scales, since the hazard's warning then gives the advice."""
    return node.input(1).scales.size > 1 and (node.is_last or not _ignores_scales(node))


def _ignores_scales(node: Node) -> bool:
    weights = node.input(1)
    return node.input().type != "float32" and bool((weights.scales != weights.scale).any())


def _reads_past_its_weights_or_scales(node: Node) -> bool:
    x, weights = node.input(), node.input(1)
    return weights.type != x.type or (x.type == "int8" and weights.scales.size < node.output.shape[-1])


def _dilations_differ(node: Node) -> bool:
    is_wide = node.input(1).shape[2] > 1
    return (
        node.input().type == "int8"
        and is_wide
        and node.options["dilation_h_factor"] != node.options["dilation_w_factor"]
    )


_CONVERT_PER_TENSOR = (
    "Convert the model with converter._experimental_disable_per_channel_quantization_for_dense_layers = True."
)

FIRST_SCALE_ONLY = Hazard(
    id="Q2",
    name="fully-connected-per-channel-scales-ignored",
    condition="A quantized FULLY_CONNECTED has a scale per channel, as today's converter emits by default.",
    effect="The first channel's scale is used for all channels, so the others are wrong.",
    advice=_CONVERT_PER_TENSOR,
    applies=_ignores_scales,
)

WIDE_BIAS = Hazard(
    id="Q2-bias",
    name="int64-bias-read-as-int32",
    condition="A quantized FULLY_CONNECTED has an int64 bias, as int16 models do.",
    effect="The bias's bytes are read as int32, so every channel but the first gets a wrong bias.",
    advice="Convert the model with int8 activations.",
    applies=lambda node: node.input().type != "float32" and (bias := node.optional(2)) and bias.type == "int64",
)

WIDE_WEIGHTS = Hazard(
    id="onert-int16-weights",
    name="int16-weights-read-as-int8",
    condition="A FULLY_CONNECTED has int16 weights.",
    effect="The first half of their bytes is read as int8 weights.",
    advice="Convert the model with int8 weights and activations.",
    applies=lambda node: node.input(1).type == "int16",
)

PACKED_WEIGHTS = Hazard(
    id="onert-int4",
    name="int4-weights-read-as-int8",
    condition="A FULLY_CONNECTED has int4 weights.",
    effect="They are read as int8, past their end.",
    advice="Convert the model with int8 weights.",
    harm=Harm.UNDEFINED,
    applies=lambda node: node.input(1).type == "int4",
)

READS_PAST_WEIGHTS = Hazard(
    id="Q3",
    name="conv-per-tensor-or-hybrid-weights-overread",
    condition="A convolution that is not the last operator has int8 weights with one scale, or weights whose type"
    " differs from its input's.",
    effect="The multipliers or the weights are read past their end.",
    advice="Quantize the model fully to int8, with a scale per channel for its convolutions, or leave it in float32.",
    harm=Harm.UNDEFINED,
    applies=_reads_past_its_weights_or_scales,
)

SQUARE_DILATION = Hazard(
    id="Q7",
    name="conv-width-dilation-ignored",
    condition="An int8 convolution has different dilations for height and width.",
    effect="The height's dilation is used for the width too.",
    advice="Use equal dilations. For a 1-D convolution, dilate the height as well: a filter of one row ignores it.",
    applies=_dilations_differ,
)

IGNORED_GROUPS = Hazard(
    id="Q8",
    name="float-grouped-conv-overreads-filter",
    condition="A float CONV_2D has groups.",
    effect="The filter is indexed with the whole input depth, and read past its end.",
    advice="Quantize the model to int8, or write each group as a separate convolution.",
    harm=Harm.UNDEFINED,
    applies=lambda node: node.input().type == "float32" and node.input().shape[3] > node.input(1).shape[3],
)

_FLOAT_BIAS_FITS = when("float32", bias_size_matches)
"""For the other types the check's status is computed, and then overwritten."""

_IMAGES = (input_rank(0, 4), same_rank, input_rank(1, 4))
_FLOAT32_PRODUCT = {"per_tensor_product": np.float32, "per_channel_product": np.float32}

OPERATORS = {
    "CONV_2D": Support(
        configure_weighted,
        "float32 int8",
        checks=(
            when("float32 int8 int16", _weights_have_the_input_type(Status.UNSUPPORTED_TYPE)),
            *_IMAGES,
            _FLOAT_BIAS_FITS,
            _is_quantized_per_channel,
        ),
        other_types=Status.UNSUPPORTED_ACTIVATION,
        run_checks=(needs_options, _activation_has_a_range),
        hazards=(READS_PAST_WEIGHTS, SQUARE_DILATION, IGNORED_GROUPS),
    ).tuned(square_dilation=True, **_FLOAT32_PRODUCT),
    "DEPTHWISE_CONV_2D": Support(
        configure_weighted,
        "float32 int8",
        checks=(
            same_type,
            _weights_have_the_input_type(Status.FAILED_CHECK_CONDITION),
            *_IMAGES,
            _depthwise_bias_fits,
            needs_options,
            activation_is_a_clamp,
            when("float32", _bias_is_float),
            _is_quantized_per_channel,
        ),
        other_types=Status.UNSUPPORTED_ACTIVATION,
        run_checks=(needs_options, _activation_has_a_range, depth_multiplier_matches),
        hazards=(READS_PAST_WEIGHTS, SQUARE_DILATION),
    ).tuned(square_dilation=True, **_FLOAT32_PRODUCT),
    "FULLY_CONNECTED": Support(
        configure_weighted,
        "float32 int8 int16",
        checks=(_dense_types_fit, input_rank(1, 2), _dense_input_is_static, _FLOAT_BIAS_FITS, _is_quantized_per_tensor),
        run_checks=(needs_options, _activation_has_a_range),
        hazards=(FIRST_SCALE_ONLY, WIDE_BIAS, WIDE_WEIGHTS, PACKED_WEIGHTS),
    ).tuned(
        first_scale_only=True,
        accumulator_bits=lambda node: 32,
        weights_offset=lambda node: -node.input(1).zero_point,
        **_FLOAT32_PRODUCT,
    ),
}
