"""TFLM's LOG_SOFTMAX and L2_NORMALIZATION."""

from micro_kernels.status import Status
from micro_rt.operators.node import Node
from micro_rt.operators.normalization import configure_l2_normalization, configure_log_softmax
from micro_rt.targets.checks import activation_in, arity, input_rank, same_rank, same_shape, same_type, when
from micro_rt.targets.table import Support
from micro_rt.targets.tflm.activations import ASSUMED_OUTPUT
from micro_rt.targets.tflm.softmax import require_output_quantization


def log_softmax_output_quantization(node: Node) -> None:
    require_output_quantization(node, 16, 255 if node.output.type == "uint8" else 127)


OPERATORS = {
    "LOG_SOFTMAX": Support(
        configure_log_softmax,
        "float32 int8",
        checks=(arity(1), same_type, same_rank, same_shape, when("int8", log_softmax_output_quantization)),
    ),
    "L2_NORMALIZATION": Support(
        configure_l2_normalization,
        "float32 int8",
        checks=(arity(1), input_rank(0, 0, 4), same_type, activation_in("NONE", status=Status.UNSUPPORTED_ACTIVATION)),
        checks_type_at_load=True,
        hazards=(ASSUMED_OUTPUT,),
    ),
}
