"""onert-micro's QUANTIZE, DEQUANTIZE and CAST."""

from micro_kernels.status import Status
from micro_rt.model.graph import Tensor
from micro_rt.operators.conversions import configure_cast, configure_dequantize, configure_quantize
from micro_rt.operators.node import Node
from micro_rt.operators.outcomes import refused_unless, undefined_unless
from micro_rt.targets.checks import input_type, output_type, same_shape, when
from micro_rt.targets.elementwise import converts
from micro_rt.targets.hazard import Harm, Hazard
from micro_rt.targets.table import Support


def _quantized_tensor(node: Node) -> Tensor:
    return node.output if node.name == "QUANTIZE" else node.input()


def _has_scale(node: Node) -> None:
    quantized = _quantized_tensor(node)
    undefined_unless(quantized.scales.size, f"{quantized} has no quantization: the kernel dereferences a null pointer")


def _has_one_scale(node: Node) -> None:
    quantized = _quantized_tensor(node)
    refused_unless(quantized.scales.size == 1, f"{quantized} needs one scale, not {quantized.scales.size}")


def _float_output_has_one_scale(node: Node) -> None:
    """Upstream inverts this condition, so a quantized output is never checked."""
    if node.output.type == "float32":
        _has_one_scale(node)


_REQUANTIZE = Hazard(
    id="onert-requantize",
    name="quantize-reads-input-as-float",
    condition="A QUANTIZE that is not the last operator has an input that is not float32.",
    effect="Its failed check is ignored, and it reads the input as float32, past its end.",
    advice="Put a DEQUANTIZE before it, or give both tensors one scale and drop it.",
    applies=lambda node: node.input().type != "float32",
    harm=Harm.UNDEFINED,
)

_UNWRITTEN_FLOAT16 = Hazard(
    id="Q17",
    name="float16-dequantize-writes-nothing",
    condition="DEQUANTIZE has a float16 input.",
    effect="It reports success, and never writes its output.",
    advice="Convert the model without float16 weights.",
    applies=lambda node: node.input().type == "float16",
    harm=Harm.UNDEFINED,
)

OPERATORS = {
    "QUANTIZE": Support(
        configure_quantize,
        "float32",
        checks=(same_shape, input_type(0, "float32"), _float_output_has_one_scale),
        other_types=None,
        run_checks=(output_type("int8", Status.UNSUPPORTED_TYPE), _has_scale),
        asserts=(_has_one_scale,),
        hazards=(_REQUANTIZE,),
    ),
    "DEQUANTIZE": Support(
        configure_dequantize,
        "int8 float16",
        checks=(same_shape, output_type("float32")),
        run_checks=(when("int8", _has_scale),),
        asserts=(_has_one_scale,),
        hazards=(_UNWRITTEN_FLOAT16,),
    ),
    "CAST": Support(
        configure_cast, "float32", checks=(same_shape,), run_checks=(converts({"float32": "int8 int16 int32"}),)
    ),
}
