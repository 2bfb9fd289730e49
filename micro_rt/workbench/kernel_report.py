"""What comparing a kernel with a target finds."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from micro_kernels.primitives.arrays import Array
from micro_rt.files.text import counted
from micro_rt.model.graph import Model
from micro_rt.workbench.coverage import Covered, described


@dataclass(frozen=True, kw_only=True)
class LayerResult:
    """The result for one layer or generated case. A step is one quantization step, or a float's last place.

    ``multiply_adds`` and ``instructions`` are per vector. Instructions and the stack are measured only under emulation.
    """

    index: int
    operator: str
    tensors: str
    declined: bool = False
    compared: int = 0
    differing: int = 0
    largest_step: int = 0
    fault: str | None = None
    multiply_adds: int = 0
    instructions: int | None = None
    stack_bytes: int | None = None

    @property
    def instructions_per_multiply_add(self) -> float | None:
        return self.instructions / self.multiply_adds if self.instructions and self.multiply_adds else None

    def _verdict(self) -> str:
        if self.declined or self.fault or not self.compared:
            return "declined" if self.declined else "memory fault" if self.fault else "not reached"
        found = f"{self.differing:,} of {self.compared:,} differ, by up to {self.largest_step:,}"
        return (found if self.differing else "equal") + (f"; {_usage(self)}" if self.instructions else "")


@dataclass(frozen=True, kw_only=True)
class Counterexample:
    """A failing case: on ``inputs``, the kernel gives ``actual`` at ``index`` of ``layer``'s ``output``.

    After a memory fault there is no such element, and ``fault`` says what the kernel did.
    """

    model: Model
    inputs: list[Array]
    layer: int
    output: int
    index: tuple[int, ...] = ()
    expected: np.generic | None = None
    actual: np.generic | None = None
    description: str = field(repr=False)
    explanation: str = field(default="", repr=False)
    fault: str | None = None
    note: str | None = field(default=None, repr=False)


@dataclass(frozen=True, kw_only=True)
class KernelReport:
    """The result of `compare_kernel`. It is true if the kernel matches, and prints as the command does."""

    kernel: str
    target: str
    generated: bool
    layers: tuple[LayerResult, ...] = field(repr=False)
    counterexample: Counterexample | None
    covered: Covered = field(default_factory=dict, repr=False)
    skipped: int = 0
    derived: tuple[str, ...] = field(default=(), repr=False)

    @property
    def match(self) -> bool:
        return not any(layer.differing or layer.fault for layer in self.layers)

    @property
    def compared(self) -> int:
        return sum(layer.compared for layer in self.layers)

    @property
    def differing(self) -> int:
        return sum(layer.differing for layer in self.layers)

    @property
    def largest_step(self) -> int:
        return max(layer.largest_step for layer in self.layers)

    @property
    def instructions(self) -> int | None:
        """For one vector through all layers."""
        return sum(layer.instructions or 0 for layer in self.layers) or None

    @property
    def instructions_per_multiply_add(self) -> float | None:
        products = sum(layer.multiply_adds for layer in self.layers if layer.instructions)
        return self.instructions / products if self.instructions and products else None

    @property
    def stack_bytes(self) -> int | None:
        return max((layer.stack_bytes for layer in self.layers if layer.stack_bytes is not None), default=None)

    def __bool__(self) -> bool:
        return self.match

    def __str__(self) -> str:
        return "\n".join(self._lines())

    def _lines(self) -> Iterator[str]:
        tried = [layer for layer in self.layers if layer.compared or layer.fault or (self.match and not layer.declined)]
        layers = counted(len(tried), "generated case" if self.generated else "layer")
        if self.match:
            yield f"MATCH: {self.kernel} equals {self.target}, bit for bit, on {self.compared:,} values of {layers}."
        elif any(layer.fault for layer in tried):
            yield f"MISMATCH: {self.kernel} has a memory fault, which ends the comparison after {layers}."
            yield f"Until then, {self.differing:,} of {self.compared:,} values differ."
        else:
            failed = sum(layer.differing > 0 for layer in tried)
            yield f"MISMATCH: {self.kernel} differs from {self.target} on {failed} of {layers}."
            yield f"{self.differing:,} of {self.compared:,} values differ. Largest step: {self.largest_step:,}"
        if declined := sum(layer.declined for layer in self.layers):
            yield f"It declines {declined} more."
        if self.skipped:
            yield f"Left out: {counted(self.skipped, 'case')} for which {self.target} has no result."
        for layer in () if self.generated else self.layers:
            yield f"  layer {layer.index} ({layer.operator}), {layer.tensors}: {layer._verdict()}"
        if self.match and self.covered:
            yield f"Covered: {described(self.covered)}."
        if self.instructions:
            yield from self._usage_lines()
        if self.counterexample:
            yield from self._case_lines(self.counterexample)

    def _usage_lines(self) -> Iterator[str]:
        if self.generated or len(self.layers) > 1:
            yield f"In all, for one vector each: {_usage(self)}."
        rated = [layer for layer in self.layers if layer.instructions_per_multiply_add]
        if self.generated and rated:
            best = min(rated, key=lambda layer: layer.instructions_per_multiply_add or 0)
            yield f"At best, on {best.tensors}: {_usage(best)}."
        yield "Instructions are not cycles: loads, branches and wait states take longer than one."

    def _case_lines(self, case: Counterexample) -> Iterator[str]:
        yield "\nA case that shows it:"
        yield from (f"  {line}" for line in case.description.splitlines())
        if case.fault:
            yield f"\nThe kernel {case.fault}" + "." * ("\n" not in case.fault)
        else:
            yield f"\nHow {self.target} computes output {case.output} at {list(case.index)}:"
            yield from (f"  {line}".rstrip() for line in case.explanation.splitlines())
            yield f"\nThe kernel gives {case.actual!s}, not {case.expected!s}."
        if case.note:
            yield case.note


def _usage(result: LayerResult | KernelReport) -> str:
    rate = result.instructions_per_multiply_add
    each = f", {rate:.2f} per multiply-add" if rate else ""
    return f"{result.instructions:,} instructions{each}, {result.stack_bytes:,} bytes of stack"
