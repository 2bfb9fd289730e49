"""LOG_SOFTMAX and L2_NORMALIZATION."""

from micro_kernels.operators import normalization
from micro_kernels.operators.fixed_point_softmax import exponential_of
from micro_rt.model.graph import Tensor
from micro_rt.operators.call import Call
from micro_rt.operators.node import Node
from micro_rt.operators.operands import elementwise_input, row_size
from micro_rt.operators.outcomes import modelled_only_if

EPSILON = 1e-6


def _row_input(node: Node) -> Tensor:
    x = elementwise_input(node)
    modelled_only_if(x.rank and node.output.rank, "the input and output must not be scalars")
    row_size(node)
    return x


def configure_log_softmax(node: Node) -> Call:
    x = _row_input(node)
    if x.type == "float32":
        return node.call(normalization.log_softmax, None, x)
    exponential = exponential_of(float(x.scale), node.rounding)
    forward = exponential.input_multiplier
    params = normalization.LogSoftmaxParams(
        exponential, node.multiplier((1 << 31 - forward.exponent) / forward.mantissa)
    )
    return node.call(normalization.quantized_log_softmax, params, x)


def configure_l2_normalization(node: Node, *, epsilon: float = EPSILON) -> Call:
    x = _row_input(node)
    if x.type == "float32":
        floats, passes = normalization.L2NormalizationParams(epsilon), x.shape[-1] if node.cpu.contracts else 0
        return node.call(normalization.l2_normalization, floats, x, work=x.size, passes=passes)
    params = normalization.QuantizedL2NormalizationParams(x.zero_point, node.rounding)
    return node.call(normalization.quantized_l2_normalization, params, x)
