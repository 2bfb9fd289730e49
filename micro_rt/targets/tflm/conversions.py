"""TFLM's QUANTIZE, DEQUANTIZE and CAST."""

from micro_rt.operators.conversions import configure_cast, configure_dequantize, configure_quantize
from micro_rt.operators.node import Node
from micro_rt.operators.outcomes import refused_unless
from micro_rt.targets.checks import arity, input_type
from micro_rt.targets.elementwise import converts
from micro_rt.targets.hazard import Hazard
from micro_rt.targets.table import Support

_QUANTIZES = {
    "float32": "int8 int16",
    "int8": "int8 uint8 int16 int32",
    "uint8": "int8",
    "int16": "int8 int16 int32",
    "int32": "int8 int16",
}
_DEQUANTIZES = dict.fromkeys(("int8", "uint8", "int16"), "float32")
CAST_TYPES = "float32 int8 int16 int32 uint32 bool"


def _output_has_one_scale(node: Node) -> None:
    y = node.output
    refused_unless(y.scales.size == 1, f"the output {y} needs one scale, not {y.scales.size}")


_FIRST_SCALE_ONLY = Hazard(
    id="tflm-dequantize-per-channel",
    name="dequantize-per-channel-scales-ignored",
    condition="DEQUANTIZE reads a tensor that has a scale for each channel.",
    effect="The first scale and zero point are used for all channels.",
    advice="Quantize that tensor with one scale, or store it as float32.",
    applies=lambda node: len({*node.input().scales}) > 1 or len({*node.input().zero_points}) > 1,
)

OPERATORS = {
    "QUANTIZE": Support(
        configure_quantize,
        " ".join(_QUANTIZES),
        checks=(arity(1), _output_has_one_scale),
        run_checks=(converts(_QUANTIZES),),
    ),
    "DEQUANTIZE": Support(
        configure_dequantize,
        " ".join(_DEQUANTIZES),
        checks=(arity(1), input_type(0, " ".join(_DEQUANTIZES)), converts(_DEQUANTIZES)),
        hazards=(_FIRST_SCALE_ONLY,),
    ),
    "CAST": Support(
        configure_cast,
        CAST_TYPES,
        checks=(arity(1),),
        run_checks=(converts(dict.fromkeys(CAST_TYPES.split(), CAST_TYPES)),),
    ).tuned(saturates=True),
}
