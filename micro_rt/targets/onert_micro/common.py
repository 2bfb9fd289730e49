"""Checks and hazards that onert-micro's operator families share."""

from micro_kernels.status import Status
from micro_rt.operators.fused_activation import BOUNDS, activation_of
from micro_rt.operators.node import Node
from micro_rt.operators.outcomes import modelled_only_if, refused_unless, undefined_unless
from micro_rt.operators.weighted import LAYOUTS
from micro_rt.targets.checks import activation_in, same_shape, same_type
from micro_rt.targets.hazard import Hazard

MAX_RANK = 6
MAX_INPUTS = 24
MAX_OUTPUTS = 5
_QUANTIZED_TYPES = ("int8", "int16")
_ALLOCATABLE_TYPES = ("float32", "float16", "int64", "int32", "int16", "int8", "uint8", "bool")


activation_is_a_clamp = activation_in(*BOUNDS, status=Status.UNSUPPORTED_ACTIVATION)


def ranks_within_limit(node: Node) -> None:
    """Shapes and operand lists are copied into arrays of fixed length."""
    for each in (*node.inputs, *node.outputs):
        undefined_unless(each is None or each.rank <= MAX_RANK, f"{each} exceeds the maximum rank {MAX_RANK}")


def operand_limits(node: Node) -> None:
    refused_unless(
        len(node.inputs) <= MAX_INPUTS and len(node.outputs) <= MAX_OUTPUTS,
        f"the limit is {MAX_INPUTS} inputs and {MAX_OUTPUTS} outputs, got {len(node.inputs)} and {len(node.outputs)}",
        Status.UNKNOWN_ERROR,
    )


def tensors_can_be_allocated(node: Node) -> None:
    operand_limits(node)
    for each in (*node.inputs, *node.outputs):
        if each is not None and not each.is_constant:
            undefined_unless(each.type in _ALLOCATABLE_TYPES, f"the size of {each.type} is unknown to the allocator")
            is_allocated = each in node.outputs or each.index in node.subgraph.inputs  # unlike an empty constant
            refused_unless(
                each.size or not is_allocated, f"the empty tensor {each} cannot be allocated", Status.UNKNOWN_ERROR
            )


def weights_are_in_the_model(node: Node) -> None:
    """A model whose weights were moved to a weight-only file keeps their tensors, without data."""
    graph = node.subgraph
    for each in node.inputs[1:] if node.name in LAYOUTS else ():
        if each and each.size and not (each.is_constant or each.is_variable or each.index in graph.inputs):
            modelled_only_if(
                any(each.index in operator.outputs for operator in graph.operators),
                f"{each} has no data in this file, and weight-only files (wof_ptr) are not modelled. "
                "Give the model that holds its weights",
            )


def needs_options(node: Node) -> None:
    undefined_unless(node.operator.has_options, "no options table: the kernel dereferences a null pointer")


def siso(node: Node) -> None:
    """Single input, single output (``configure_SISO_kernel``). Bad quantization is reported before unequal shapes."""
    same_type(node)
    x, y = node.input(), node.output
    if x.type in _QUANTIZED_TYPES:
        for each in (x, y):
            refused_unless(each.quantization, f"{each} has no quantization", Status.NO_QUANTIZATION)
        refused_unless(
            y.scales.size == x.zero_points.size == 1,
            f"{x} and {y} need one scale and one zero point each",
            Status.UNSUPPORTED_QUANTIZATION_TYPE,
        )
    same_shape(node)


def tiso(node: Node) -> None:
    """Two inputs, single output (``configure_TISO_kernel``). Shapes are not checked."""
    a, b, y = node.input(0), node.input(1), node.output
    refused_unless(a.type == b.type == y.type, f"input and output types differ: {a}, {b}, {y}")
    if y.type in _QUANTIZED_TYPES:
        quantized_per_tensor(node)


def quantized_per_tensor(node: Node) -> None:
    """Every operand has exactly one scale and one zero point."""
    for each in (*node.inputs, *node.outputs):
        refused_unless(
            each is None or each.scales.size == each.zero_points.size == 1,
            f"{each} needs one scale and one zero point",
            Status.NO_QUANTIZATION,
        )


def _has_unknown_activation(node: Node) -> bool:
    return activation_of(node) not in BOUNDS and not (
        node.output.type in ("int8", "int16") and activation_of(node) == "TANH"
    )


IGNORED_CHECK = Hazard(
    id="Q1",
    name="failed-import-check-ignored",
    condition="An operator fails its check at import, and is not the last one.",
    effect="A release build returns only the last operator's status, and continues. A debug build aborts.",
    advice="Change the model so that the check passes.",
    applies=lambda node: not node.is_last,
)

SKIPPED_ASSERT = Hazard(
    id="onert-assert",
    name="onert-assertion-fails-in-debug-build",
    condition="An operator violates a condition that onert-micro checks only with an assertion.",
    effect="A release build continues. A debug build aborts.",
    advice="Change the model so that the condition holds.",
    applies=lambda node: True,
)

UNKNOWN_ACTIVATION = Hazard(
    id="Q19",
    name="fused-activation-zeroes-output",
    condition="An arithmetic or pooling operator has a fused activation that is not a clamp, such as TANH.",
    effect="The activation's range stays [0, 0], so every output is 0.",
    advice="Make the activation a separate operator.",
    applies=_has_unknown_activation,
)
"""Goes with ``output_clamp(node, zero_if_unknown=True)``."""
