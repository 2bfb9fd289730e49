"""CIRCULAR_BUFFER."""

from micro_rt.operators.circular_buffer import configure_circular_buffer
from micro_rt.operators.node import Node
from micro_rt.operators.outcomes import modelled_only_if, refused_unless
from micro_rt.targets.checks import input_type, same_type
from micro_rt.targets.table import Support


def _holds_slots_of_input(node: Node) -> None:
    refused_unless(node.optional(0) and node.outputs, "it needs an input and an output")
    x, y = node.input(), node.output
    modelled_only_if(x.rank == y.rank == 4, f"the kernel takes {x} and {y} for tensors of rank 4")
    refused_unless(x.shape == (y.shape[0], 1, *y.shape[2:]), f"{x} is not one slot along axis 1 of {y}")


OPERATORS = {
    "CIRCULAR_BUFFER": Support(
        configure_circular_buffer, "int8", checks=(_holds_slots_of_input, same_type, input_type(0, "int8"))
    )
}
