"""Checks that many operators of many runtimes make."""

from micro_kernels.status import Status
from micro_rt.model.graph import Tensor
from micro_rt.operators.fused_activation import activation_of
from micro_rt.operators.node import Node
from micro_rt.operators.outcomes import refused_unless
from micro_rt.targets.table import Check


def arity(*inputs: int, outputs: int | None = 1) -> Check:
    """The operator has one of these numbers of inputs, and so many outputs."""

    def check(node: Node) -> None:
        wanted = " or ".join(map(str, inputs))
        refused_unless(len(node.inputs) in inputs, f"it needs {wanted} inputs, and has {len(node.inputs)}")
        refused_unless(outputs in (None, len(node.outputs)), f"it needs {outputs} outputs, and has {len(node.outputs)}")

    return check


def input_type(position: int, types: str, status: Status = Status.FAILED_CHECK_CONDITION) -> Check:
    """That input has one of these space-separated types."""

    def check(node: Node) -> None:
        found, wanted = node.input(position).type, types.split()
        refused_unless(found in wanted, f"input {position} must be {' or '.join(wanted)}, not {found}", status)

    return check


def input_rank(position: int, lowest: int, highest: int | None = None) -> Check:
    """That input has this rank, or one in this range."""

    def check(node: Node) -> None:
        tensor = node.input(position)
        wanted = lowest if highest is None else f"{lowest} to {highest}"
        refused_unless(lowest <= tensor.rank <= (highest or lowest), f"input {position} needs rank {wanted}: {tensor}")

    return check


def constant_input(position: int) -> Check:
    def check(node: Node) -> None:
        refused_unless(node.input(position).is_constant, f"input {position} must be a constant")

    return check


def same_type(node: Node) -> None:
    x, y = node.input(), node.output
    refused_unless(x.type == y.type, f"input and output must have one type, not {x.type} and {y.type}")


def same_rank(node: Node) -> None:
    x, y = node.input(), node.output
    refused_unless(x.rank == y.rank, f"input and output must have one rank, not {x} and {y}")


def same_size(node: Node) -> None:
    x, y = node.input(), node.output
    refused_unless(x.size == y.size, f"input and output must have equally many elements, not {x} and {y}")


def same_shape(node: Node) -> None:
    """A scalar counts as shape [1]."""
    x, y = node.input(), node.output
    refused_unless((x.shape or (1,)) == (y.shape or (1,)), f"input and output must have one shape, not {x} and {y}")


def same_quantization(node: Node) -> None:
    x, y = node.input(), node.output
    refused_unless(
        (x.scale, x.zero_point) == (y.scale, y.zero_point),
        f"it cannot change scale and zero point from {x.scale!s}, {x.zero_point} to {y.scale!s}, {y.zero_point}",
    )


def when(types: str, *checks: Check) -> Check:
    """These checks, made only if input 0 has one of these space-separated types."""

    def check(node: Node) -> None:
        if node.input().type in types.split():
            for each in checks:
                each(node)

    return check


def output_type(type_name: str, status: Status = Status.FAILED_CHECK_CONDITION) -> Check:
    def check(node: Node) -> None:
        refused_unless(node.output.type == type_name, f"its output must be {type_name}, not {node.output.type}", status)

    return check


def has_options(status: Status = Status.FAILED_CHECK_CONDITION) -> Check:
    def check(node: Node) -> None:
        refused_unless(node.operator.has_options, "it has no options table", status)

    return check


def fuses_only(*activations: str, status: Status = Status.FAILED_CHECK_CONDITION) -> Check:
    """The fused activation is one of these."""

    def check(node: Node) -> None:
        activation = activation_of(node)
        refused_unless(activation in activations, f"it cannot fuse the activation {activation}", status)

    return check


def inputs_of_one_type(node: Node) -> None:
    found = dict.fromkeys(each.type for each in node.inputs if each)
    refused_unless(len(found) == 1, f"its inputs must have one type, not {' and '.join(found)}")


def output_type_of(position: int) -> Check:
    """The first output has the type of that input."""

    def check(node: Node) -> None:
        x, y = node.input(position), node.output
        refused_unless(x.type == y.type, f"input {position} and the output must have one type, not {x} and {y}")

    return check


def require_one_quantization(*tensors: Tensor) -> None:
    found = dict.fromkeys(f"{each.scale!s}, {each.zero_point}" for each in tensors)
    refused_unless(len(found) == 1, f"it needs one scale and zero point throughout, not {' and '.join(found)}")
