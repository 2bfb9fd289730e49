"""onert-micro's softmax, which computes in floating point."""

from micro_kernels.status import Status
from micro_rt.operators.node import Node
from micro_rt.operators.outcomes import refused_unless
from micro_rt.operators.softmax import configure_softmax_in_float
from micro_rt.targets.checks import output_type, same_type, when
from micro_rt.targets.onert_micro.common import needs_options, quantized_per_tensor
from micro_rt.targets.table import Support


def _same_rank(node: Node) -> None:
    """A scalar counts as shape [1]."""
    x, y = node.input(), node.output
    refused_unless((x.rank or 1) == (y.rank or 1), f"input and output ranks differ: {x}, {y}")


OPERATORS = {
    "SOFTMAX": Support(
        configure_softmax_in_float,
        "float32 int8",
        checks=(same_type, _same_rank, when("int8 uint8 int16", quantized_per_tensor)),
        run_checks=(needs_options, when("int8", output_type("int8", Status.UNSUPPORTED_TYPE))),
    )
}
