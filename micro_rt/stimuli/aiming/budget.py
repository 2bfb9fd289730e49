"""Work, counted from the model's shapes so that every machine stops at the same point.

A unit is roughly a nanosecond of the NumPy kernels. Unlike the bounds in `runtime.cost`, these prices tell the cost
of a call from that of a vector. Changing one changes the vectors that a seed gives.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from micro_rt.operators.call import Call, Role

DEFAULT_WORK = 3 * 10**9

_CALL = 120_000
_PER_WEIGHT = 12
_PER_ELEMENT = 22
_PER_PASS = 4_000
_FUSED = 5
"""How much dearer a multiply-add is where its single rounding has to be emulated."""


@dataclass
class Budget:
    """``limit`` is how far the present phase may go."""

    total: int
    progress: Callable[[int], object] = lambda percent: None
    spent: int = 0
    limit: int = 0
    _reported: int = 0

    @property
    def left(self) -> int:
        return max(0, self.limit - self.spent)

    def allow(self, percent: int) -> None:
        self.limit = self.total * percent // 100

    def report(self) -> None:
        """Tell ``progress`` how many percent have been spent since it was last told."""
        percent = min(100, 100 * self.spent // max(1, self.total))
        self.progress(percent - self._reported)
        self._reported = percent


class Price(NamedTuple):
    fixed: int
    per_vector: int

    def of(self, count: int) -> int:
        return self.fixed + count * self.per_vector


def price_of(call: Call) -> Price:
    def elements(role: Role) -> int:
        return sum(operand.tensor.size for operand in call.operands if operand.tensor and operand.role is role)

    written = max(1, sum(tensor.size for tensor in call.outputs))
    touched = _PER_ELEMENT * written + 2 * elements(Role.PER_VECTOR)
    if any(tensor.type == "float32" for tensor in call.outputs):
        factor = _FUSED if call.cpu.contracts else 1
        return Price(_CALL + factor * _PER_PASS * call.passes, touched + factor * 2 * call.work)
    return Price(_CALL + _PER_PASS * call.passes + _PER_WEIGHT * elements(Role.SHARED), touched + call.work // 6)
