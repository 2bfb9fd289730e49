"""Binary arithmetic with CMSIS-NN, which has ADD and MUL for equal shapes, and int8 MAXIMUM and MINIMUM."""

from dataclasses import replace

from micro_kernels.primitives.requantize import DOUBLE_ROUNDING
from micro_rt.operators.call import Call
from micro_rt.operators.node import Node
from micro_rt.operators.operands import broadcasts, highest_rank, padded_shape
from micro_rt.targets.checks import same_type
from micro_rt.targets.elementwise import first_inputs_have_same_type
from micro_rt.targets.hazard import Harm, Hazard
from micro_rt.targets.table import Support
from micro_rt.targets.tflm.arithmetic import OPERATORS
from micro_rt.targets.tflm.common import symmetric_int16


def _reference_if_broadcast(entry: Support) -> Support:
    """A broadcast runs TFLM's own code, which CMSIS-NN's rounding option does not affect."""

    def configure(node: Node) -> Call:
        return entry.configure(replace(node, rounding=DOUBLE_ROUNDING) if broadcasts(node) else node)

    return replace(entry, configure=configure)


def _skips_rows(node: Node) -> bool:
    first, second = (padded_shape(node.input(position))[-3:] for position in (0, 1))
    return node.output.type == "int8" and any(
        column[0] > 1 and column[1:] == (1, 1) and other[1] > 1 for column, other in ((first, second), (second, first))
    )


_SKIPPED_ROWS = Hazard(
    id="cmsis-extremum-rows",
    name="min-max-broadcast-overreads-input",
    condition="An int8 MAXIMUM or MINIMUM broadcasts an input that ends in [H,1,1] along a width above 1.",
    effect="It advances through that input two rows at a time, and reads past its end.",
    advice="Reshape both inputs so that the last two axes become one.",
    applies=_skips_rows,
    harm=Harm.UNDEFINED,
)

_MIN_MAX_RANK = Hazard(
    id="cmsis-extremum-rank",
    name="min-max-halts-above-rank-4",
    condition="A MAXIMUM or MINIMUM of any type has a tensor of more than four axes.",
    effect="Its shapes are fitted to four axes first, which halts the program.",
    advice="Reshape its tensors to four axes.",
    applies=lambda node: highest_rank(node) > 4,
    harm=Harm.UNDEFINED,
)

_ADD = OPERATORS["ADD"]

LIBRARY = {
    "ADD": _reference_if_broadcast(
        replace(_ADD, checks=(same_type, first_inputs_have_same_type, symmetric_int16, *_ADD.checks))
    ),
    "MUL": _reference_if_broadcast(OPERATORS["MUL"]),
    **{name: replace(OPERATORS[name], hazards=(_MIN_MAX_RANK, _SKIPPED_ROWS)) for name in ("MAXIMUM", "MINIMUM")},
}
