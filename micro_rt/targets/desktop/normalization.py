"""The desktop's LOG_SOFTMAX and L2_NORMALIZATION, which also take uint8."""

from micro_kernels.status import Status
from micro_rt.operators.node import Node
from micro_rt.operators.normalization import configure_l2_normalization, configure_log_softmax
from micro_rt.targets.checks import activation_in, input_rank, when
from micro_rt.targets.desktop.common import shape_preserving
from micro_rt.targets.tflm.normalization import log_softmax_output_quantization
from micro_rt.targets.tflm.softmax import input_is_not_scalar, require_output_quantization


def _l2_output_quantization(node: Node) -> None:
    require_output_quantization(node, 128, 128 if node.output.type == "uint8" else 0)


_TYPES = "float32 int8 uint8"
_L2_CHECKS = (when("int8 uint8", _l2_output_quantization), activation_in("NONE", status=Status.UNSUPPORTED_ACTIVATION))

LITERT = {
    "LOG_SOFTMAX": shape_preserving(configure_log_softmax, _TYPES, when("int8 uint8", log_softmax_output_quantization)),
    "L2_NORMALIZATION": shape_preserving(configure_l2_normalization, _TYPES, input_is_not_scalar, *_L2_CHECKS),
}
TFLITE_2_14 = {
    "L2_NORMALIZATION": shape_preserving(configure_l2_normalization, _TYPES, input_rank(0, 0, 4), *_L2_CHECKS)
}
