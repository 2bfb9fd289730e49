"""TFLM's TRANSPOSE, and its space-to-depth and space-to-batch operators."""

from dataclasses import replace

from micro_rt.model.builder import build, constant, layer, tensor
from micro_rt.model.graph import Model
from micro_rt.operators import rearranging
from micro_rt.operators.computed_operands import with_dynamic_operands
from micro_rt.operators.node import Node
from micro_rt.operators.outcomes import refused_unless, undefined_unless
from micro_rt.targets.checks import arity, constant_input, input_rank, input_type, same_type
from micro_rt.targets.hazard import Harm, Hazard
from micro_rt.targets.table import Support

_BLOCK_TYPES = "float32 int8"


def _permutation_in_range(node: Node) -> None:
    x, order = node.input(), node.constant(1)
    refused_unless(
        order.shape == (x.rank,) and all(0 <= axis < x.rank for axis in order),
        f"the permutation {order.tolist()} must name each axis of {x}, counting from 0",
    )


def _divides_into_blocks(node: Node) -> None:
    x, block = node.input(), node.options["block_size"]
    if node.name == "SPACE_TO_DEPTH":
        undefined_unless(block, "the block size is 0, and the kernel divides by it")
        divides = x.shape[1] % block == x.shape[2] % block == 0
    else:
        divides = block > 0 and x.shape[3] % block**2 == 0
    refused_unless(divides, f"{x} does not divide into blocks of {block} by {block}")


def _padded_blocks_example() -> Model:
    operands = [tensor("float32", (1, 1, 1)), constant("int32", [2]), constant("int32", [[0, 1]])]
    return build(layer("SPACE_TO_BATCH_ND", operands, tensor("float32", (2, 1, 1))))


_UNSET_PADDING = Hazard(
    id="tflm-space-to-batch-padding",
    name="space-to-batch-padding-uninitialised",
    condition="SPACE_TO_BATCH_ND pads its input.",
    effect="Each byte of the padding comes from a parameter that is never initialised.",
    advice="Pad with a PAD before it, or convert a dilated convolution as one CONV_2D.",
    applies=lambda node: node.output.size > node.input().size,
    example=_padded_blocks_example,
    harm=Harm.UNDEFINED,
)

_SPACE_DEPTH = Support(
    rearranging.configure_space_depth,
    _BLOCK_TYPES,
    checks=(arity(1), input_rank(0, 4), same_type, input_type(0, _BLOCK_TYPES), _divides_into_blocks),
)
_SPACE_BATCH = Support(
    with_dynamic_operands(rearranging.configure_space_batch, 1, 2),
    _BLOCK_TYPES,
    checks=(arity(3), input_rank(0, 3, 4), same_type),
)

OPERATORS = {
    "TRANSPOSE": Support(
        rearranging.configure_transpose,
        "float32 int8 int16",
        checks=(arity(2), input_rank(0, 0, 5), same_type, constant_input(1), _permutation_in_range),
    ),
    "DEPTH_TO_SPACE": _SPACE_DEPTH,
    "SPACE_TO_DEPTH": _SPACE_DEPTH,
    "BATCH_TO_SPACE_ND": _SPACE_BATCH,
    "SPACE_TO_BATCH_ND": replace(_SPACE_BATCH, hazards=(_UNSET_PADDING,)),
}
