"""Checks on convolutions and FULLY_CONNECTED that several runtimes share."""

from micro_rt.operators.node import Node
from micro_rt.operators.outcomes import refused_unless, undefined_unless
from micro_rt.operators.weighted import channel_count


def bias_size_matches(node: Node, position: int = 2) -> None:
    bias, channels = node.optional(position), channel_count(node)
    refused_unless(bias is None or bias.size == channels, f"the bias must have {channels} elements, not {bias}")


def depth_multiplier_matches(node: Node) -> None:
    """The kernel uses the option, and does not derive it from the shapes."""
    x, y, multiplier = node.input(), node.output, node.options["depth_multiplier"]
    undefined_unless(
        x.shape[-1] * multiplier == y.shape[-1], f"a depth multiplier of {multiplier} cannot turn {x} into {y}"
    )
