"""TFLM's BATCH_MATMUL."""

import math

from micro_rt.operators.batch_matmul import adjoints, configure_batch_matmul, product_shape
from micro_rt.operators.node import Node
from micro_rt.operators.outcomes import refused_unless
from micro_rt.targets.checks import arity, input_rank, input_type
from micro_rt.targets.table import Support
from micro_rt.targets.tflm.common import symmetric_int16


def _operands_fit(node: Node) -> None:
    lhs, rhs, y = node.input(0), node.input(1), node.output
    refused_unless(lhs.type == rhs.type == y.type, f"input and output types differ: {lhs}, {rhs}, {y}")
    shape = product_shape(lhs, rhs, adjoints(node))
    refused_unless(
        shape and len(shape) <= y.rank and math.prod(shape) == y.size, f"{lhs} times {rhs} does not give {y}"
    )


_TYPES = "float32 int8 int16"

OPERATORS = {
    "BATCH_MATMUL": Support(
        configure_batch_matmul,
        _TYPES,
        checks=(
            arity(2),
            input_type(0, _TYPES),
            input_rank(0, 2, 5),
            input_rank(1, 2, 5),
            symmetric_int16,
            _operands_fit,
        ),
    )
}
