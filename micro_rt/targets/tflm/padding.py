"""TFLM's padding operators."""

import numpy as np

from micro_rt.operators import padding
from micro_rt.operators.computed_operands import with_dynamic_operands
from micro_rt.operators.node import Node
from micro_rt.operators.outcomes import refused_unless
from micro_rt.targets.checks import arity, constant_input, input_rank, require_same_quantization, same_type, when
from micro_rt.targets.movement import single_pad_value
from micro_rt.targets.table import Support


def _padded_shape_matches(node: Node) -> None:
    x, paddings, y = node.input(0), node.input(1), node.output
    refused_unless(paddings.size == 2 * y.rank, f"{paddings} must hold two widths for each axis of {y}")
    widths = np.frombuffer(node.constant(1).tobytes(), "<i4", paddings.size).reshape(-1, 2)
    refused_unless(
        x.rank != y.rank or np.array_equal(x.shape + widths.sum(axis=1), y.shape),
        f"{x} with the paddings {widths.tolist()} (read as int32) does not give {y}",
    )


def pad_value_matches_output(node: Node) -> None:
    y = node.output
    if value := node.optional(2):
        require_same_quantization(value, y)
    else:
        limits = np.iinfo(y.dtype)
        refused_unless(limits.min <= y.zero_point <= limits.max, f"the zero point {y.zero_point} is outside {y.type}")


def paddings_match_rank(node: Node) -> None:
    x, paddings = node.input(0), node.input(1)
    refused_unless(paddings.rank == 2 and paddings.shape[0] == x.rank, f"{paddings} needs a row for each axis of {x}")


_PAD = Support(
    padding.configure_pad,
    "float32 int8 int16 int32",
    checks=(
        arity(2, 3),
        same_type,
        input_rank(0, 0, 5),
        single_pad_value,
        constant_input(1),
        _padded_shape_matches,
        when("int8", pad_value_matches_output),
    ),
)

OPERATORS = {
    "PAD": _PAD,
    "PADV2": _PAD,
    "MIRROR_PAD": Support(
        with_dynamic_operands(padding.configure_mirror_pad, 1), "float32 int8", checks=(paddings_match_rank,)
    ),
}
