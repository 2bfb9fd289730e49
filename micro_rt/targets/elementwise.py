"""Checks and hazards that the element-wise operators of several runtimes share."""

from collections.abc import Mapping

import numpy as np

from micro_kernels.status import Status
from micro_rt.operators.node import Node
from micro_rt.operators.outcomes import refused_unless
from micro_rt.targets.hazard import Harm, Hazard
from micro_rt.targets.table import Check


def first_inputs_have_same_type(node: Node) -> None:
    a, b = node.input(0), node.input(1)
    refused_unless(a.type == b.type, f"input types differ: {a.type}, {b.type}")


def converts(outputs_by_input: Mapping[str, str]) -> Check:
    """The output has one of the space-separated types that are listed for the type of the input."""

    def check(node: Node) -> None:
        source, found = node.input().type, node.output.type
        wanted = outputs_by_input.get(source, "").split()
        reason = f"cannot convert {source} to {found}; supported outputs: {', '.join(wanted) or 'none'}"
        refused_unless(found in wanted, reason, Status.UNSUPPORTED_TYPE)

    return check


def integer_division(hazard_id: str, name: str) -> Hazard:
    return Hazard(
        id=hazard_id,
        name=name,
        condition="An integer or quantized DIV divides by zero, or divides the lowest int32 or int64 by -1.",
        effect="Depending on the build and the CPU, the program traps, halts or continues with an arbitrary value.",
        advice="Keep the divisor away from zero.",
        applies=lambda node: node.output.type != "float32" and _may_hold_zero_or_minus_one(node),
        harm=Harm.FATAL_INPUTS,
    )


def _may_hold_zero_or_minus_one(node: Node) -> bool:
    divisor = node.input(1).data
    return divisor is None or bool(np.isin(divisor, (node.input(1).zero_point, -1)).any())


def zeros_ignore_zero_point(hazard_id: str, name: str) -> Hazard:
    return Hazard(
        id=hazard_id,
        name=name,
        condition="The output of an int8 ZEROS_LIKE has a zero point other than 0.",
        effect="It is filled with the raw value 0, which does not represent the real value 0.",
        advice="Use a constant instead.",
        applies=lambda node: node.output.type == "int8" and node.output.zero_point != 0,
    )
