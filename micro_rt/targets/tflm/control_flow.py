"""TFLM's control flow and resource variables."""

from micro_rt.operators import control_flow
from micro_rt.operators.node import Node
from micro_rt.operators.outcomes import refused_unless
from micro_rt.operators.resource_variables import configure_var_handle, configure_variable_access
from micro_rt.targets.checks import arity, input_type
from micro_rt.targets.table import ANY_TYPE, Support


def _subgraphs_exist(node: Node) -> None:
    for index in control_flow.called_subgraphs(node.operator):
        refused_unless(index < len(node.model.subgraphs), f"subgraph {index} does not exist")


def _first_input_is_one_element(node: Node) -> None:
    refused_unless(node.input().size == 1, f"input 0 must be one element, not {node.input()}")


def _matches_then_branch(node: Node) -> None:
    branch, _ = control_flow.callees(node)
    given, wanted = (len(node.inputs) - 1, len(node.outputs)), (len(branch.inputs), len(branch.outputs))
    refused_unless(given == wanted, f"the branch has {wanted} arguments and outputs, but the operator has {given}")


def _loop_signatures_match(node: Node) -> None:
    condition, body = control_flow.callees(node)
    counts = [len(each) for each in (node.inputs, condition.inputs, body.inputs, body.outputs, node.outputs)]
    refused_unless(len(set(counts)) == 1, f"the operator and its subgraphs differ in loop variable count: {counts}")


OPERATORS = {
    "IF": Support(
        control_flow.configure_if,
        ANY_TYPE,
        checks=(input_type(0, "bool"), _first_input_is_one_element, _subgraphs_exist, _matches_then_branch),
    ),
    "WHILE": Support(control_flow.configure_while, ANY_TYPE, checks=(_subgraphs_exist, _loop_signatures_match)),
    "CALL_ONCE": Support(control_flow.configure_call_once, ANY_TYPE, checks=(arity(0, outputs=0), _subgraphs_exist)),
    "VAR_HANDLE": Support(configure_var_handle, ANY_TYPE),
    "READ_VARIABLE": Support(configure_variable_access, ANY_TYPE, asserts=(arity(1),)),
    "ASSIGN_VARIABLE": Support(
        configure_variable_access,
        ANY_TYPE,
        checks=(arity(2, outputs=0), input_type(0, "resource int32"), _first_input_is_one_element),
    ),
}
