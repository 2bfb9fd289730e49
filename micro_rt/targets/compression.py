"""Which kernels expand the constants that COMPRESSION_METADATA lists, and what the others make of them."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from micro_rt.model.graph import Tensor
from micro_rt.operators.node import Node
from micro_rt.targets.declaration import Runtime
from micro_rt.targets.hazard import Harm, Hazard

EXPANDED_INPUTS: Mapping[str, slice] = {
    **dict.fromkeys(("CONV_2D", "DEPTHWISE_CONV_2D", "FULLY_CONNECTED"), slice(1, 3)),
    "TRANSPOSE_CONV": slice(1, 4, 2),
    "CONCATENATION": slice(None),
    "ASSIGN_VARIABLE": slice(1, 2),
}
"""The inputs that kernels built with USE_TFLM_COMPRESSION expand, each into a scratch buffer."""


def expanded_inputs(node: Node) -> list[Tensor]:
    inputs = node.inputs[EXPANDED_INPUTS.get(node.name, slice(0))]
    return [] if any(each and each.type == "int4" for each in inputs) else list(_compressed(inputs))


def _compressed(tensors: tuple[Tensor | None, ...]) -> Iterator[Tensor]:
    return (each for each in tensors if each and each.compression)


UNEXPANDED = Hazard(
    id="tflm-compressed-operand",
    name="compressed-operand-not-expanded",
    condition="A constant that COMPRESSION_METADATA lists is read other than as the weights or the bias of a "
    "convolution or a FULLY_CONNECTED, by CONCATENATION or by ASSIGN_VARIABLE. Or it is the bias of int4 weights.",
    effect="The kernel takes the packed indexes for values, and reads on beyond them.",
    advice="Leave that tensor uncompressed, or compress the model with TFLM_DECODE operators.",
    applies=lambda node: len(list(_compressed(node.inputs))) > len(expanded_inputs(node)),
    harm=Harm.UNDEFINED,
)
NO_COMPRESSION = Hazard(
    id="no-compression",
    name="compressed-weights-misread",
    condition="A constant is compressed as COMPRESSION_METADATA says, and the build lacks USE_TFLM_COMPRESSION.",
    effect="The model loads, and the kernel takes the packed indexes for values and reads on beyond them.",
    advice="Use the model from before compression. The target tflm stands for reference kernels built with that macro.",
    applies=lambda node: any(each and each.compression for each in node.inputs),
    harm=Harm.UNDEFINED,
)


def without_compression(runtime: Runtime) -> Runtime:
    """The same TFLM, built without USE_TFLM_COMPRESSION."""
    hazards = tuple(NO_COMPRESSION if each is UNEXPANDED else each for each in runtime.common_hazards)
    return replace(runtime, common_hazards=hazards)
