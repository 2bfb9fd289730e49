"""onert-micro's WHILE, its only control flow."""

from micro_kernels.status import Status
from micro_rt.operators.control_flow import called_subgraphs, callees, configure_while
from micro_rt.operators.node import Node
from micro_rt.operators.outcomes import refused_unless, undefined_unless
from micro_rt.targets.checks import has_options
from micro_rt.targets.hazard import Harm, Hazard
from micro_rt.targets.table import ANY_TYPE, Support


def _loop_signatures_match(node: Node) -> None:
    count = len(node.inputs)
    has_options()(node)
    refused_unless(len(node.outputs) == count, f"expected {count} outputs, one per input, got {len(node.outputs)}")
    for index in called_subgraphs(node.operator):
        refused_unless(0 <= index < len(node.model.subgraphs), f"subgraph {index} does not exist", Status.UNKNOWN_ERROR)
    condition, body = callees(node)
    fits = (len(condition.inputs), len(condition.outputs), len(body.inputs), len(body.outputs))
    refused_unless(fits == (count, 1, count, count), f"the subgraphs do not match the {count} loop variables")


def _copies_within_buffers(node: Node) -> None:
    condition, body = callees(node)
    for each in (*condition.outputs, *body.outputs):
        undefined_unless(not each.is_constant, f"a subgraph returns the constant {each}, read through a null pointer")
    for tensors in (condition.inputs, body.inputs, body.outputs, node.outputs):
        for position, each in enumerate(tensors):
            undefined_unless(
                each.size == node.input(position).size, f"loop variable sizes differ: {node.input(position)}, {each}"
            )


FOUR_BYTES_PER_ELEMENT = Hazard(
    id="onert-while-types",
    name="while-assumes-4-byte-elements",
    condition="A WHILE has a loop variable whose elements are not 4 bytes wide.",
    effect="It copies 4 bytes per element, which overruns narrower types and leaves half of an int64 tensor unwritten.",
    advice="Carry only float32 and int32 through the loop, or unroll it.",
    applies=lambda node: any(each.dtype.itemsize != 4 for each in node.inputs if each),
    harm=Harm.UNDEFINED,
)

OPERATORS = {
    "WHILE": Support(
        configure_while,
        ANY_TYPE,
        checks=(_loop_signatures_match,),
        run_checks=(_copies_within_buffers,),
        hazards=(FOUR_BYTES_PER_ELEMENT,),
    )
}
