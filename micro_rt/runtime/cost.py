"""The cost model: what a layer costs on the NumPy kernels, in units of about a nanosecond.

The scheduler, the limits and every search with a budget count in it. It depends only on the model and the target, so
a search ends at the same point on every machine, and a new price changes the aimed vectors that a seed gives.
"""

from collections.abc import Iterable
from fractions import Fraction
from typing import NamedTuple
from weakref import WeakKeyDictionary

from micro_rt.model.graph import Subgraph, Tensor
from micro_rt.operators.call import Call, Role
from micro_rt.operators.node import Node
from micro_rt.targets.verdict import Step

KERNEL_CALL = 120_000
GENERATED_OPERATION = 0.025
"""The price of one of `Cost.operations` in generated code."""

_WRITE, _READ = 22, 2
"""The prices of each element that a kernel writes and reads."""
_ELEMENT_CHARGE = 16
_LIBM_CHARGES = {
    **dict.fromkeys(("ELU", "EXP", "LOG", "LOGISTIC", "LOG_SOFTMAX", "RSQRT", "SOFTMAX", "TANH"), 64),
    **dict.fromkeys(("COS", "SIN"), 1024),
}
_TENSOR_OVERHEAD = 1024
"""Handling a tensor at all takes as long as this many of its elements."""


class _Prices(NamedTuple):
    """The prices of one kind of arithmetic. A pass is one of `Call.passes`."""

    multiply_add: Fraction | int
    multiply_add_charge: int
    one_pass: int
    pass_charge: int
    weight: int = 0


_INTEGER = _Prices(Fraction(1, 6), 1, 4_000, 5_000, weight=12)
"""Most integer products go through BLAS, for which each call converts the weights."""
_FLOAT = _Prices(2, 2, 4_000, 8_000)
_FUSED = _Prices(10, 8, 20_000, 25_000)
"""The single rounding of a fused multiply-add has to be emulated."""


class Cost(NamedTuple):
    """The cost of a layer, or the sum of several.

    ``fixed`` and ``per_vector`` estimate the time of a batch. ``charge`` is what counts against `limits.WORK` for one
    vector: a damaged file must not outlast it, so it does not rely on BLAS or on look-up tables. ``operations`` is no
    time, but the multiply-adds per vector, or the elements touched where those are more.
    """

    fixed: int = 0
    per_vector: int = 0
    charge: int = 0
    operations: int = 0

    def of(self, count: int, batches: int = 1) -> int:
        return batches * self.fixed + count * self.per_vector


_costs: WeakKeyDictionary[Call, Cost] = WeakKeyDictionary()


def cost_of(step: Step) -> Cost:
    """It is kept as long as the call is, which the hundreds of programs of a search share."""
    if (call := step.call) is None:
        return Cost()
    if call not in _costs:
        _costs[call] = _cost_of(call, step.node)
    return _costs[call]


def _cost_of(call: Call, node: Node) -> Cost:
    is_float = any(tensor.type == "float32" for tensor in call.outputs)
    prices = (_FUSED if call.cpu.contracts else _FLOAT) if is_float else _INTEGER
    operands = [(operand.tensor, operand.role) for operand in call.operands if operand.tensor]
    read, weights = (sum(x.size for x, role in operands if role is kind) for kind in (Role.PER_VECTOR, Role.SHARED))
    written = sum(tensor.size for tensor in call.outputs)
    touching = charge_for_touching((*call.outputs, *(x for x, _ in operands)), node.name)
    fixed = KERNEL_CALL + prices.one_pass * call.passes + prices.weight * weights
    per_vector = _WRITE * max(1, written) + _READ * read + int(prices.multiply_add * call.work)
    runs_by_vector = call.work and any(role is Role.SHARED and _varies(x, node.subgraph) for x, role in operands)
    return Cost(
        fixed=fixed,
        per_vector=per_vector + (fixed if runs_by_vector else 0),
        charge=touching + prices.multiply_add_charge * call.work + prices.pass_charge * call.passes,
        operations=max(call.work, read + written),
    )


def _varies(weights: Tensor, graph: Subgraph) -> bool:
    """Whether they may differ for each vector, as constants and those that are unpacked from constants do not."""
    if weights.is_constant:
        return False
    writer = next((each for each in graph.operators if weights.index in each.outputs), None)
    return writer is None or not all(at < 0 or graph.tensors[at].is_constant for at in writer.inputs)


def total_cost(steps: Iterable[Step]) -> Cost:
    return Cost(*map(sum, zip(*map(cost_of, steps), strict=True)))


def charge_for_touching(tensors: Iterable[Tensor], operator: str = "") -> int:
    return _LIBM_CHARGES.get(operator, _ELEMENT_CHARGE) * sum(_TENSOR_OVERHEAD + tensor.size for tensor in tensors)
