"""Checks of the layers with weights, which more than one runtime makes."""

from micro_rt.operators.node import Node
from micro_rt.operators.outcomes import refused_unless, undefined_unless
from micro_rt.operators.weighted import channel_count


def bias_fits(node: Node) -> None:
    bias, channels = node.optional(2), channel_count(node)
    refused_unless(bias is None or bias.size == channels, f"its bias {bias} does not have {channels} elements")


def states_its_depth_multiplier(node: Node) -> None:
    """The kernel believes the option, not the shapes."""
    x, y, multiplier = node.input(), node.output, node.options["depth_multiplier"]
    undefined_unless(
        x.shape[-1] * multiplier == y.shape[-1], f"a depth multiplier of {multiplier} cannot turn {x} into {y}"
    )
