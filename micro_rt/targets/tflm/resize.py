"""TFLM's resizing."""

from micro_rt.operators.node import Node
from micro_rt.operators.outcomes import refused_unless
from micro_rt.operators.resize import configure_resize_bilinear, configure_resize_nearest_neighbor, overshoots
from micro_rt.targets.checks import arity, constant_input, input_rank, input_type
from micro_rt.targets.hazard import Harm, Hazard
from micro_rt.targets.table import Support


def _has_one_convention(node: Node) -> None:
    refused_unless(
        not (node.options["align_corners"] and node.options["half_pixel_centers"]),
        "align_corners and half_pixel_centers exclude each other",
    )


OVERSHOOT = Hazard(
    id="tflm-resize-overshoot",
    name="resize-bilinear-overreads-input",
    condition="An int8 RESIZE_BILINEAR enlarges so much that its sampling interval, rounded up to 1/1024, overshoots.",
    effect="The last rows or columns are interpolated from memory beyond the input. A build with assertions halts.",
    advice="Enlarge by a power of two, or in two stages.",
    applies=overshoots,
    harm=Harm.UNDEFINED,
)

_OPERANDS = (arity(2), input_rank(0, 4), input_rank(1, 1), input_type(1, "int32"), constant_input(1))

OPERATORS = {
    "RESIZE_BILINEAR": Support(
        configure_resize_bilinear, "float32 int8", checks=(*_OPERANDS, _has_one_convention), hazards=(OVERSHOOT,)
    ),
    "RESIZE_NEAREST_NEIGHBOR": Support(configure_resize_nearest_neighbor, "float32 int8 int16", checks=_OPERANDS),
}
