"""onert-micro's operators on shapes."""

from micro_rt.operators.node import Node
from micro_rt.operators.outcomes import refused_unless
from micro_rt.operators.shapes import configure_copy
from micro_rt.targets.checks import same_size, same_type
from micro_rt.targets.table import ANY_TYPE, Support


def _has_constant_shape(node: Node) -> None:
    shape = node.optional(1)
    refused_unless(shape and shape.is_constant, "it needs the new shape as a constant second input")


OPERATORS = {"RESHAPE": Support(configure_copy, ANY_TYPE, checks=(same_type, _has_constant_shape, same_size))}
