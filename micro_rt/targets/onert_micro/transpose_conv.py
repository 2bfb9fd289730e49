"""onert-micro's TRANSPOSE_CONV."""

from micro_kernels.status import Status
from micro_rt.operators.node import Node
from micro_rt.operators.outcomes import refused_unless
from micro_rt.operators.transpose_conv import FILTERS, IMAGE, configure_transpose_conv, transposed_window
from micro_rt.targets.checks import input_rank
from micro_rt.targets.hazard import Hazard
from micro_rt.targets.onert_micro.common import activation_is_a_clamp, needs_options
from micro_rt.targets.table import Support


def _types_match(node: Node) -> None:
    x, filters, y = node.input(IMAGE), node.input(FILTERS), node.output
    refused_unless(x.type == filters.type == y.type, f"input, filter and output types differ: {x}, {filters}, {y}")


PADDING_BY_INPUT = Hazard(
    id="Q9",
    name="transpose-conv-wrong-padding",
    condition="A strided TRANSPOSE_CONV has input and output sizes that imply different paddings.",
    effect="The padding is taken from the input's size, so the output is shifted.",
    advice="Make the input's height and width multiples of the stride.",
    applies=lambda node: transposed_window(node, pads_by_input=True) != transposed_window(node),
)

OPERATORS = {
    "TRANSPOSE_CONV": Support(
        configure_transpose_conv,
        "float32",
        checks=(_types_match, input_rank(IMAGE, 4), input_rank(FILTERS, 4)),
        main_input=IMAGE,
        other_types=Status.UNSUPPORTED_ACTIVATION,
        run_checks=(needs_options, activation_is_a_clamp),
        hazards=(PADDING_BY_INPUT,),
    ).tuned(pads_by_input=True)
}
