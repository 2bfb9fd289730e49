"""onert-micro's QUANTIZE, DEQUANTIZE and CAST."""

from micro_kernels.status import Status
from micro_rt.model.builder import build, layer, tensor
from micro_rt.model.graph import Model, Tensor
from micro_rt.operators.conversions import configure_cast, configure_dequantize, configure_quantize
from micro_rt.operators.node import Node
from micro_rt.operators.outcomes import refused_unless, undefined_unless
from micro_rt.targets.checks import input_type, output_type, same_shape, when
from micro_rt.targets.elementwise import converts
from micro_rt.targets.hazard import Harm, Hazard
from micro_rt.targets.table import Support


def _codes(node: Node) -> Tensor:
    return node.output if node.name == "QUANTIZE" else node.input()


def _has_scale(node: Node) -> None:
    codes = _codes(node)
    undefined_unless(codes.scales.size, f"{codes} has no quantization, and the kernel follows the null pointer")


def _has_one_scale(node: Node) -> None:
    codes = _codes(node)
    refused_unless(codes.scales.size == 1, f"{codes} needs one scale, not {codes.scales.size}")


def _float_output_has_one_scale(node: Node) -> None:
    """Upstream has this test the wrong way round, so a quantized output is never looked at."""
    if node.output.type == "float32":
        _has_one_scale(node)


def _requantize_example() -> Model:
    x, codes, y = tensor("int8", (4,), 1.0), tensor("int8", (4,), 2.0), tensor("float32", (4,))
    return build(layer("QUANTIZE", [x], codes), layer("DEQUANTIZE", [codes], y))


_REQUANTIZE = Hazard(
    id="onert-requantize",
    name="quantize-reads-input-as-float",
    condition="A QUANTIZE that is not the last operator has an input that is not float32.",
    effect="Its failed check is ignored, and it reads the input as float32, past its end.",
    advice="Put a DEQUANTIZE before it, or give both tensors one scale and drop it.",
    applies=lambda node: node.input().type != "float32",
    example=_requantize_example,
    harm=Harm.UNDEFINED,
)

_UNWRITTEN_FLOAT16 = Hazard(
    id="Q17",
    name="float16-dequantize-writes-nothing",
    condition="DEQUANTIZE has a float16 input.",
    effect="It reports success, and never writes its output.",
    advice="Convert the model without float16 weights.",
    applies=lambda node: node.input().type == "float16",
    example=lambda: build(layer("DEQUANTIZE", [tensor("float16", (1,))], tensor("float32", (1,)))),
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
