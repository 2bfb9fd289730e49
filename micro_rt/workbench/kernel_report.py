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
    """The result for one layer or generated case. A step is one quantization step, or a float's last place."""

    index: int
    operator: str
    tensors: str
    declined: bool = False
    compared: int = 0
    differing: int = 0
    largest_step: int = 0


@dataclass(frozen=True, kw_only=True)
class Counterexample:
    """A failing case: on ``inputs``, the kernel gives ``actual`` at ``index`` of ``layer``'s ``output``."""

    model: Model
    inputs: list[Array]
    layer: int
    output: int
    index: tuple[int, ...]
    expected: np.generic
    actual: np.generic
    description: str = field(repr=False)
    explanation: str = field(repr=False)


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

    @property
    def match(self) -> bool:
        return not self.differing

    @property
    def compared(self) -> int:
        return sum(layer.compared for layer in self.layers)

    @property
    def differing(self) -> int:
        return sum(layer.differing for layer in self.layers)

    @property
    def largest_step(self) -> int:
        return max(layer.largest_step for layer in self.layers)

    def __bool__(self) -> bool:
        return self.match

    def __str__(self) -> str:
        return "\n".join(self._lines())

    def _lines(self) -> Iterator[str]:
        tried = [layer for layer in self.layers if not layer.declined]
        layers = counted(len(tried), "generated case" if self.generated else "layer")
        if self.match:
            yield f"MATCH: {self.kernel} equals {self.target}, bit for bit, on {self.compared:,} values of {layers}."
        else:
            failed = sum(layer.differing > 0 for layer in tried)
            yield f"MISMATCH: {self.kernel} differs from {self.target} on {failed} of {layers}."
            yield f"{self.differing:,} of {self.compared:,} values differ. Largest step: {self.largest_step:,}"
        if declined := len(self.layers) - len(tried):
            yield f"It declines {declined} more."
        if self.skipped:
            yield f"Left out: {counted(self.skipped, 'case')} for which {self.target} has no result."
        for layer in () if self.generated else self.layers:
            found = f"{layer.differing:,} of {layer.compared:,} differ, by up to {layer.largest_step:,}"
            verdict = "declined" if layer.declined else found if layer.differing else "equal"
            yield f"  layer {layer.index} ({layer.operator}), {layer.tensors}: {verdict}"
        if self.match and self.covered:
            yield f"Covered: {described(self.covered)}."
        if case := self.counterexample:
            yield "\nA case that shows it:"
            yield from (f"  {line}" for line in case.description.splitlines())
            yield f"\nHow {self.target} computes output {case.output} at {list(case.index)}:"
            yield from (f"  {line}".rstrip() for line in case.explanation.splitlines())
            yield f"\nThe kernel gives {case.actual!s}, not {case.expected!s}."
