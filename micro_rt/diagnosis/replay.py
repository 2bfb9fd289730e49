"""A bundle's stored values beside what a target computes now."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from micro_rt.bundles.bundle import Bundle
from micro_rt.bundles.layers import stored_layers
from micro_rt.runtime.batch import execute
from micro_rt.runtime.comparison import Comparison, LayerError, compare_layers, compare_outputs
from micro_rt.runtime.program import Program
from micro_rt.targets.verdict import Finding


@dataclass(frozen=True)
class Replay:
    """A comparison in which the bundle's values are the expected ones. ``layers`` are those that it stores."""

    bundle: Bundle
    program: Program
    outputs: Comparison
    layers: Sequence[LayerError]
    findings: tuple[Finding, ...]

    @property
    def first_layer(self) -> LayerError | None:
        return next((layer for layer in self.layers if layer.total), None)

    @property
    def match(self) -> bool:
        return self.outputs.match and self.first_layer is None


def replay(
    bundle: Bundle, program: Program, engine: str, threads: int | None, progress: Callable[[int], object]
) -> Replay:
    stored, vectors = stored_layers(bundle), bundle.vectors
    result = execute(program, vectors.inputs, keep=stored, engine=engine, threads=threads, progress=progress)
    outputs = compare_outputs(bundle.model.outputs, result.outputs, vectors.outputs)
    inputs = dict(zip(bundle.model.main.inputs, vectors.inputs, strict=True))
    layers = compare_layers(program, inputs | result.tensors, {**inputs, **stored}, computed="actual")
    return Replay(bundle, program, outputs, layers, result.findings)
