"""QUANTIZE, DEQUANTIZE and CAST on the desktop."""

from dataclasses import replace

from micro_rt.errors import NotModelledError
from micro_rt.operators.conversions import configure_cast, configure_dequantize, configure_quantize
from micro_rt.operators.node import Node
from micro_rt.operators.outcomes import modelled_only_if, refused_unless
from micro_rt.targets.checks import arity, same_shape, when
from micro_rt.targets.desktop.common import not_modelled_on_failure
from micro_rt.targets.elementwise import converts
from micro_rt.targets.table import Support
from micro_rt.targets.tflm.common import symmetric_int16

_QUANTIZES = {
    **dict.fromkeys(("float32", "int8", "uint8"), "int8 uint8 int16"),
    "int16": "int8 int16 int32",
    "int32": "int8 int16",
}
_QUANTIZES_IN_2_14 = _QUANTIZES | dict.fromkeys(("int8", "uint8"), "int8 uint8")
_CAST_TYPES = "float32 int8 uint8 int16 int32 uint32 int64 bool"
_ONE_TO_ONE = (arity(1), not_modelled_on_failure(same_shape))


def _quantized_output(node: Node) -> None:
    refused_unless(node.output.scales.size, f"the output {node.output} has no quantization")
    if node.input().type == node.output.type:
        symmetric_int16(node)


def _unpacked_output(node: Node) -> None:
    modelled_only_if(not node.output.type.endswith("int4"), f"the output {node.output} is packed")


def _avoids_float_to_uint32(node: Node) -> None:
    modelled_only_if(
        (node.input().type, node.output.type) != ("float32", "uint32"),
        "the kernel's vector and scalar loops cast float32 to uint32 differently",
    )


def _requantizes_per_tensor(node: Node) -> None:
    x, y = node.input(), node.output
    modelled_only_if(x.type == "float32" or max(x.scales.size, y.scales.size) <= 1, "per-channel requantization")


_QUANTIZE_CHECKS = (*_ONE_TO_ONE, _unpacked_output, _quantized_output, _requantizes_per_tensor)

LITERT = {
    "QUANTIZE": Support(
        configure_quantize, " ".join(_QUANTIZES), checks=(*_QUANTIZE_CHECKS, converts(_QUANTIZES))
    ).tuned(per_channel=True),
    "DEQUANTIZE": Support(
        not_modelled_on_failure(configure_dequantize),
        "int8 uint8 int16 float16",
        checks=(*_ONE_TO_ONE, when("int16", symmetric_int16)),
        other_types=NotModelledError,
    ).tuned(per_channel=True),
    "CAST": Support(
        configure_cast,
        _CAST_TYPES,
        checks=(*_ONE_TO_ONE, not_modelled_on_failure(converts(dict.fromkeys(_CAST_TYPES.split(), _CAST_TYPES)))),
    ).tuned(saturates=True, nan_is_highest=True),
}

TFLITE_2_14 = {
    "QUANTIZE": replace(LITERT["QUANTIZE"], checks=(*_QUANTIZE_CHECKS, converts(_QUANTIZES_IN_2_14))),
    "CAST": replace(LITERT["CAST"], run_checks=(_avoids_float_to_uint32,)).tuned(saturates=False),
}
