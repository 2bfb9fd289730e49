"""Checks that many operators of many runtimes make."""

from micro_kernels.status import Status
from micro_rt.model.graph import Tensor
from micro_rt.operators.fused_activation import activation_of
from micro_rt.operators.node import Node
from micro_rt.operators.outcomes import refused_unless, undefined_unless
from micro_rt.operators.weighted import channel_count
from micro_rt.targets.table import Check


def arity(*inputs: int, outputs: int | None = 1) -> Check:
    """The operator has one of these numbers of inputs, and this number of outputs."""

    def check(node: Node) -> None:
        wanted = " or ".join(map(str, inputs))
        refused_unless(len(node.inputs) in inputs, f"expected {wanted} inputs, got {len(node.inputs)}")
        refused_unless(outputs in (None, len(node.outputs)), f"expected {outputs} outputs, got {len(node.outputs)}")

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
    return lambda node: refused_unless(node.input(position).is_constant, f"input {position} must be a constant")


def same_type(node: Node, position: int = 0) -> None:
    """The first output has the type of that input."""
    x, y = node.input(position), node.output
    refused_unless(x.type == y.type, f"input and output types differ: {x}, {y}")


def same_rank(node: Node) -> None:
    x, y = node.input(), node.output
    refused_unless(x.rank == y.rank, f"input and output ranks differ: {x}, {y}")


def same_size(node: Node) -> None:
    x, y = node.input(), node.output
    refused_unless(x.size == y.size, f"input and output sizes differ: {x}, {y}")


def same_shape(node: Node) -> None:
    """A scalar counts as shape [1]."""
    x, y = node.input(), node.output
    refused_unless((x.shape or (1,)) == (y.shape or (1,)), f"input and output shapes differ: {x}, {y}")


def same_quantization(node: Node) -> None:
    require_same_quantization(node.input(), node.output)


def when(types: str, *checks: Check) -> Check:
    """These checks, made only if input 0 has one of these space-separated types."""

    def check(node: Node) -> None:
        if node.input().type in types.split():
            for each in checks:
                each(node)

    return check


def output_type(type_name: str, status: Status = Status.FAILED_CHECK_CONDITION) -> Check:
    def check(node: Node) -> None:
        refused_unless(node.output.type == type_name, f"the output must be {type_name}, not {node.output.type}", status)

    return check


def has_options(status: Status = Status.FAILED_CHECK_CONDITION) -> Check:
    return lambda node: refused_unless(node.operator.has_options, "the options table is missing", status)


def activation_in(*activations: str, status: Status = Status.FAILED_CHECK_CONDITION) -> Check:
    """The fused activation is one of these."""

    def check(node: Node) -> None:
        activation = activation_of(node)
        refused_unless(activation in activations, f"unsupported fused activation {activation}", status)

    return check


def inputs_have_same_type(node: Node) -> None:
    found = dict.fromkeys(each.type for each in node.inputs if each)
    refused_unless(len(found) == 1, f"input types differ: {', '.join(found)}")


def require_same_quantization(*tensors: Tensor) -> None:
    first, *others = ((each.scale, each.zero_point) for each in tensors)
    for other in others:
        refused_unless(other == first, "scales or zero points differ: ({!s}, {}), ({!s}, {})".format(*first, *other))


def bias_size_matches(node: Node, position: int = 2) -> None:
    bias, channels = node.optional(position), channel_count(node)
    refused_unless(bias is None or bias.size == channels, f"the bias must have {channels} elements, not {bias}")


def depth_multiplier_matches(node: Node) -> None:
    """The kernel uses the option, and does not derive it from the shapes."""
    x, y, multiplier = node.input(), node.output, node.options["depth_multiplier"]
    undefined_unless(
        x.shape[-1] * multiplier == y.shape[-1], f"a depth multiplier of {multiplier} cannot turn {x} into {y}"
    )
