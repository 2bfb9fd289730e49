"""onert-micro's TRANSPOSE_CONV."""

from micro_kernels.status import Status
from micro_rt.model.builder import build, constant, layer, tensor
from micro_rt.model.graph import Model
from micro_rt.operators.node import Node
from micro_rt.operators.outcomes import refused_unless
from micro_rt.operators.transpose_conv import FILTERS, IMAGE, configure_transpose_conv, transposed_window
from micro_rt.targets.checks import input_rank
from micro_rt.targets.hazard import Hazard
from micro_rt.targets.onert_micro.common import activation_is_a_clamp, reads_options
from micro_rt.targets.table import Support


def _has_one_type(node: Node) -> None:
    x, filters, y = node.input(IMAGE), node.input(FILTERS), node.output
    refused_unless(x.type == filters.type == y.type, f"{x}, {filters} and {y} must have one type")


def _padding_example() -> Model:
    x, y = tensor("float32", (1, 1, 1, 1)), tensor("float32", (1, 1, 2, 1))
    inputs = [constant("int32", y.shape), constant("float32", [[[[1], [2], [3]]]]), x]
    return build(layer("TRANSPOSE_CONV", inputs, y, padding="SAME", stride_h=1, stride_w=2))


PADDING_BY_INPUT = Hazard(
    id="Q9",
    name="transpose-conv-wrong-padding",
    condition="A strided TRANSPOSE_CONV gets another padding from its input's size than from its output's.",
    effect="The padding is taken from the input's size, so the output is shifted.",
    advice="Make the input's height and width multiples of the stride.",
    applies=lambda node: transposed_window(node, pads_by_input=True) != transposed_window(node),
    example=_padding_example,
)

OPERATORS = {
    "TRANSPOSE_CONV": Support(
        configure_transpose_conv,
        "float32",
        checks=(_has_one_type, input_rank(IMAGE, 4), input_rank(FILTERS, 4)),
        main_input=IMAGE,
        other_types=Status.UNSUPPORTED_ACTIVATION,
        run_checks=(reads_options, activation_is_a_clamp),
        hazards=(PADDING_BY_INPUT,),
    ).tuned(pads_by_input=True)
}
