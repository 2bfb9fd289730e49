"""The six comparisons, LOGICAL_AND, LOGICAL_OR, LOGICAL_NOT and SELECT_V2."""

from micro_kernels.operators import comparisons
from micro_rt.operators.call import Call
from micro_rt.operators.node import Node
from micro_rt.operators.operands import elementwise_input, require_broadcast, require_same_type
from micro_rt.operators.outcomes import undefined_unless
from micro_rt.operators.rescaling import input_stage

COMPARISONS = {"EQUAL": "==", "NOT_EQUAL": "!=", "GREATER": ">", "GREATER_EQUAL": ">=", "LESS": "<", "LESS_EQUAL": "<="}
LOGICAL_OPERATORS = {"LOGICAL_AND": "&&", "LOGICAL_OR": "||"}

_FRACTION_BITS = 8
"""Quantized inputs are compared as real numbers, rounded to this many bits after the point."""


def configure_comparison(node: Node, *, unchecked: bool = False, rescales_int16: bool = False) -> Call:
    """The comparisons, LOGICAL_AND and LOGICAL_OR. ``unchecked`` allows an input scale above 1."""
    a, b, y = node.input(0), node.input(1), node.output
    require_same_type(a, b)
    undefined_unless(y.type == "bool", f"the output must be bool, not {y}")
    require_broadcast(node, a, b)
    scaled = (a, b) if a.type in ("int8", "uint8") or (a.type == "int16" and rescales_int16) else ()
    stages = (input_stage(node, x, _FRACTION_BITS, float(x.scale), unchecked=unchecked) for x in scaled)
    params = comparisons.ComparisonParams((COMPARISONS | LOGICAL_OPERATORS)[node.name], *stages)
    return node.call(comparisons.compare, params, a, b)


def configure_logical_not(node: Node) -> Call:
    return node.call(comparisons.logical_not, None, elementwise_input(node))


def configure_select(node: Node) -> Call:
    condition, if_true, if_false = node.input(0), node.input(1), node.input(2)
    undefined_unless(condition.type == "bool", f"the condition must be bool, not {condition}")
    require_same_type(if_true, if_false, node.output)
    require_broadcast(node, condition, if_true, if_false)
    return node.call(comparisons.select, None, condition, if_true, if_false)
