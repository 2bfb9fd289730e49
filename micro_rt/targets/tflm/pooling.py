"""TFLM's pooling operators."""

from micro_rt.operators.node import Node
from micro_rt.operators.outcomes import refused_unless
from micro_rt.operators.pooling import configure_pool
from micro_rt.targets.checks import arity, input_rank, same_rank, same_type, when
from micro_rt.targets.table import Support


def _keeps_quantization(node: Node) -> None:
    x, y = node.input(), node.output
    refused_unless(float(abs(x.scale - y.scale)) <= 1e-6, f"input and output scales differ: {x.scale}, {y.scale}")
    refused_unless(x.zero_point == y.zero_point, f"input and output zero points differ: {x.zero_point}, {y.zero_point}")


KEEPS_QUANTIZATION = when("int8 int16", _keeps_quantization)
_POOL = Support(configure_pool, "float32 int8 int16", checks=(KEEPS_QUANTIZATION,), checks_type_at_load=True)

OPERATORS = {
    "AVERAGE_POOL_2D": _POOL,
    "MAX_POOL_2D": _POOL,
    "L2_POOL_2D": Support(
        configure_pool, "float32", checks=(arity(1), input_rank(0, 4), same_rank, same_type), checks_type_at_load=True
    ),
}
