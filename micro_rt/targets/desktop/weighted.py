"""Desktop TFLite's convolutions and FULLY_CONNECTED. They add uint8; hybrid weights are not modelled."""

from dataclasses import replace
from functools import wraps

import numpy as np

from micro_kernels.primitives.requantize import FLOAT64_ROUNDING
from micro_rt.errors import NotModelledError
from micro_rt.operators.call import Call
from micro_rt.operators.fused_activation import BOUNDS
from micro_rt.operators.node import Node
from micro_rt.operators.outcomes import modelled_only_if, refused_unless, undefined_unless
from micro_rt.operators.weighted import accumulator_bits_by_input, accumulator_bits_by_present_bias, configure_weighted
from micro_rt.targets.checks import activation_in, arity, bias_size_matches, when
from micro_rt.targets.desktop.common import not_modelled_on_failure
from micro_rt.targets.table import Support
from micro_rt.targets.tflm import weighted as tflm
from micro_rt.targets.tflm.common import symmetric_int16

_WEIGHT_TYPES = {"float32": "float32", "int8": "int8 int4", "int16": "int8", "uint8": "uint8"}
_BIAS_TYPES = {"float32": "float32", "int8": "int32", "int16": "int32 int64", "uint8": "int32"}


def _has_plain_types(node: Node) -> None:
    x, weights, bias = node.input(), node.input(1), node.optional(2)
    modelled_only_if(
        weights.type in _WEIGHT_TYPES.get(x.type, "").split(), f"{weights.type} weights with the input {x}"
    )
    modelled_only_if(bias is None or bias.type in _BIAS_TYPES[x.type].split(), f"the bias {bias} with the input {x}")
    modelled_only_if(x.type == node.output.type, f"input and output types differ: {x.type}, {node.output.type}")


def _has_a_bias(node: Node) -> None:
    refused_unless(node.optional(2), "the bias is missing")


def _bias_index_is_not_minus_one(node: Node) -> None:
    refused_unless(None not in node.inputs, "an omitted bias must not be listed as tensor index -1")


def _weights_are_symmetric(node: Node) -> None:
    refused_unless(not node.input(1).zero_points.any(), "the weights must have the zero point 0")


def _knows_its_bias_type(node: Node) -> None:
    modelled_only_if(node.operator.has_options, "without an options table the type of its bias is unset")


def _dense_output_fits(node: Node) -> None:
    """The runtime computes the output's shape itself."""
    x, (outputs, depth), y = node.input(), node.input(1).shape, node.output
    rows = x.shape[:-1] if node.options.get("keep_num_dims") else (x.size // depth,)
    modelled_only_if(y.shape == (*rows, outputs), f"the output {y} is resized to {[*rows, outputs]}")


@wraps(configure_weighted)
def _configure_convolution(node: Node, **settings: object) -> Call:
    """uint8 is the older scheme: one scale, a product in float32, and weights with a zero point."""
    if node.input().type == "uint8":
        settings |= {"per_tensor_product": np.float32, "weights_offset": tflm.offset_of_per_tensor_weights}
    return not_modelled_on_failure(configure_weighted)(node, **settings)


def _per_channel_output_has_rank_2(node: Node) -> None:
    """The kernel treats the output's first two axes as rows and channels."""
    weights, y = node.input(1), node.output
    undefined_unless(
        weights.scales.size <= 1 or y.rank == 2,
        f"with a scale per channel the kernel treats {y} as a matrix, and leaves most of it unwritten",
    )


_SCALES = when("int8 int16 uint8", not_modelled_on_failure(tflm.per_tensor_or_per_channel))
_TYPES = "float32 int8 int16 uint8"

_CONVOLUTION = Support(
    _configure_convolution,
    _TYPES,
    checks=(
        arity(2, 3),
        _has_plain_types,
        symmetric_int16,
        bias_size_matches,
        _SCALES,
        when("uint8", tflm.bias_scale_matches),
    ),
    other_types=NotModelledError,
)

_DEPTHWISE = replace(_CONVOLUTION, checks=(_bias_index_is_not_minus_one, *_CONVOLUTION.checks)).tuned(
    accumulator_bits=accumulator_bits_by_input
)

_DENSE = Support(
    not_modelled_on_failure(configure_weighted),
    _TYPES,
    checks=(
        arity(2, 3),
        _has_plain_types,
        bias_size_matches,
        _SCALES,
        when("int8 int16 uint8", tflm.bias_scale_matches),
        symmetric_int16,
        activation_in(*BOUNDS),
        _dense_output_fits,
    ),
    other_types=NotModelledError,
).tuned(weights_offset=tflm.offset_of_per_tensor_weights)

LITERT = {
    "CONV_2D": replace(
        _CONVOLUTION, checks=(_has_a_bias, *_CONVOLUTION.checks, when("int8 int16", _weights_are_symmetric))
    ),
    "DEPTHWISE_CONV_2D": replace(_DEPTHWISE, types="float32 int8 int16"),
    "FULLY_CONNECTED": replace(_DENSE, checks=(*_DENSE.checks, _knows_its_bias_type)).tuned(rounding=FLOAT64_ROUNDING),
}

TFLITE_2_14 = {
    "DEPTHWISE_CONV_2D": _DEPTHWISE,
    "FULLY_CONNECTED": replace(
        _DENSE, checks=(*_DENSE.checks, tflm.int4_has_one_scale), run_checks=(_per_channel_output_has_rank_2,)
    ).tuned(per_tensor_product=np.float32, accumulator_bits=accumulator_bits_by_present_bias),
}
