"""What one vector costs on the NumPy kernels, in the units of `limits.WORK`.

A unit is meant to be about a nanosecond, so that one limit bounds the time of every kind of model. The prices are
rough measurements, and depend on nothing but the model and the target.
"""

from collections.abc import Iterable

from micro_rt.model.graph import Tensor
from micro_rt.targets.verdict import Step

_ELEMENT = 16
_DEAR_ELEMENTS = {
    **dict.fromkeys(("ELU", "EXP", "LOG", "LOGISTIC", "LOG_SOFTMAX", "RSQRT", "SOFTMAX", "TANH"), 64),
    **dict.fromkeys(("COS", "SIN"), 1024),
}
_OVERHEAD_ELEMENTS = 1024
"""Handling a tensor at all takes as long as this many of its elements."""

_INTEGER, _FLOAT, _FUSED = (1, 5_000), (2, 8_000), (8, 25_000)
"""The price of a multiply-add, and of a pass."""


def cost_of(step: Step) -> int:
    if (call := step.call) is None:
        return 0
    is_float = any(tensor.type == "float32" for tensor in call.outputs)
    multiply_add, one_pass = (_FUSED if call.cpu.contracts else _FLOAT) if is_float else _INTEGER
    tensors = (*call.outputs, *(operand.tensor for operand in call.operands if operand.tensor))
    elements = cost_of_touching(tensors, _DEAR_ELEMENTS.get(step.node.name, _ELEMENT))
    return elements + multiply_add * call.work + one_pass * call.passes


def cost_of_touching(tensors: Iterable[Tensor], price: int = _ELEMENT) -> int:
    return price * sum(_OVERHEAD_ELEMENTS + tensor.size for tensor in tensors)
