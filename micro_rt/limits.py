"""Bounds on the size of a job, well above real use, so that a damaged file cannot exhaust time or memory."""

import os
from dataclasses import dataclass

from micro_rt.errors import InputError, MicroRtError, ModelError


@dataclass(frozen=True)
class Limit:
    """An upper limit. The environment variable ``MICRO_RT_MAX_<name>`` replaces its default."""

    name: str
    default: int
    unit: str

    @property
    def variable(self) -> str:
        return f"MICRO_RT_MAX_{self.name}"

    @property
    def value(self) -> int:
        text = os.environ.get(self.variable)
        if text is None:
            return self.default
        try:
            return int(text)
        except ValueError:
            raise InputError(f"{self.variable} must be a whole number, not {text!r}") from None

    def enforce(self, amount: int, what: str, error: type[MicroRtError] = ModelError) -> None:
        """Raise ``error`` if ``what`` needs more than the bound allows."""
        if amount > self.value:
            raise error(self.message(amount, what))

    def message(self, amount: int, what: str) -> str:
        return f"{what}: {amount:,} {self.unit}, above the limit of {self.value:,}. Set {self.variable} to raise it."


class RunningTotal:
    """A running total that must stay within a limit."""

    def __init__(self, limit: Limit, what: str) -> None:
        self._limit, self._what, self._most, self._total = limit, what, limit.value, 0

    def add(self, amount: int) -> None:
        self._total += amount
        if self._total > self._most:
            self._limit.enforce(self._total, self._what)


FILE_BYTES = Limit("FILE_BYTES", 2**29, "bytes")
RANK = Limit("RANK", 8, "axes")
ELEMENTS = Limit("ELEMENTS", 2**24, "elements")
TENSOR_BYTES = Limit("TENSOR_BYTES", 2**26, "bytes")
GRAPH_BYTES = Limit("GRAPH_BYTES", 2**30, "bytes")
PARAMETER_BYTES = Limit("PARAMETER_BYTES", 2**26, "bytes")
TENSORS = Limit("TENSORS", 100_000, "tensors")
OPERATORS = Limit("OPERATORS", 30_000, "operators")
OPERANDS = Limit("OPERANDS", 2048, "tensors")
CONNECTIONS = Limit("CONNECTIONS", 200_000, "uses of tensors")
SUBGRAPH_DEPTH = Limit("SUBGRAPH_DEPTH", 16, "nested subgraph calls")
WORK = Limit("WORK", 10**10, "units of work")
LOOP_STEPS = Limit("LOOP_STEPS", 100_000, "operators run in loops per vector")
SELFTEST_BYTES = Limit("SELFTEST_BYTES", 2**26, "bytes")
KERNEL_SECONDS = Limit("KERNEL_SECONDS", 60, "seconds for a C kernel of the user's own on one batch of vectors")
