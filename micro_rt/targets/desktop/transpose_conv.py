"""Desktop TFLite's TRANSPOSE_CONV, which can sum int16 in 32 bits."""

from dataclasses import replace
from functools import wraps

from micro_rt.model.tensor_types import TYPE_CODES
from micro_rt.operators.call import Call
from micro_rt.operators.computed_operands import with_dynamic_operands
from micro_rt.operators.node import Node
from micro_rt.operators.outcomes import modelled_only_if
from micro_rt.operators.transpose_conv import BIAS, FILTERS, IMAGE
from micro_rt.targets.desktop.common import inherit
from micro_rt.targets.tflm.transpose_conv import OPERATORS


def _bits_by_option(node: Node) -> int:
    return 32 if node.options["quantized_bias_type"] == TYPE_CODES["int32"] else 64


def _bits_by_bias(node: Node) -> int:
    bias = node.optional(BIAS)
    return 64 if bias is not None and bias.type == "int64" else 32


def _bias_is_standard(node: Node) -> None:
    """The runtime checks more of the bias than TFLM does."""
    bias = node.optional(BIAS)
    wanted = {"int8": "int32", "int16": f"int{_bits_by_option(node)}"}.get(node.input(IMAGE).type, "float32")
    modelled_only_if(
        bias is None or (bias.type, bias.size, bias.zero_point) == (wanted, node.input(FILTERS).shape[0], 0),
        f"the bias must be one {wanted} per channel with zero point 0, not {bias}",
    )


_INHERITED = inherit(OPERATORS["TRANSPOSE_CONV"])


@wraps(_INHERITED.configure)
def _configure(node: Node, **settings: object) -> Call:
    """The runtime resizes the output to input 0, which TFLM ignores."""
    shape, y = node.constant(0).tolist(), node.output
    modelled_only_if(shape == list(y.shape), f"the output {y} is resized to {shape}")
    return _INHERITED.configure(node, **settings)


_ENTRY = replace(_INHERITED, configure=with_dynamic_operands(_configure, 0), run_checks=(_bias_is_standard,))

LITERT = {"TRANSPOSE_CONV": _ENTRY.tuned(int16_accumulator_bits=_bits_by_option)}
TFLITE_2_14 = {"TRANSPOSE_CONV": _ENTRY.tuned(int16_accumulator_bits=_bits_by_bias)}
