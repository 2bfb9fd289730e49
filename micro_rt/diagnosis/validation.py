"""A target's predictions beside what a bundle stores, or what a real runtime computes."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from micro_kernels.primitives.arrays import Array
from micro_rt.bundles.bundle import Bundle
from micro_rt.bundles.layers import stored_layers
from micro_rt.errors import NotModelledError
from micro_rt.model.graph import Tensor
from micro_rt.runtime.batch import computed_tensors, execute
from micro_rt.runtime.comparison import Comparison, LayerError, compare_layers, compare_outputs
from micro_rt.runtime.program import Program
from micro_rt.stimuli.vector_set import VectorSet
from micro_rt.targets.verdict import Finding

if TYPE_CHECKING:
    from micro_rt.oracles.oracle import Oracle

_CHUNK = 32
"""Vectors in one request to the oracle, and the most that are traced."""


@dataclass(frozen=True)
class Validation:
    """A comparison of the outputs, and of the ``layers`` that the other side shows, on the vectors ``traced``."""

    outputs: Comparison
    findings: Sequence[Finding]
    traced: Sequence[int] = ()
    layers: Sequence[LayerError] = ()

    @property
    def first_layer(self) -> LayerError | None:
        return next((layer for layer in self.layers if layer.total), None)


def replay(
    bundle: Bundle, program: Program, engine: str, threads: int | None, progress: Callable[[int], object]
) -> Validation:
    """The bundle's values are the expected ones, and the target's the actual."""
    stored, vectors = stored_layers(bundle), bundle.vectors
    result = execute(program, vectors.inputs, keep=stored, engine=engine, threads=threads, progress=progress)
    outputs = compare_outputs(bundle.model.outputs, result.outputs, vectors.outputs)
    inputs = dict(zip(bundle.model.main.inputs, vectors.inputs, strict=True))
    layers = compare_layers(program, inputs | result.tensors, {**inputs, **stored}, computed="actual")
    return Validation(outputs, result.findings, range(len(vectors)), layers)


def validate(
    program: Program, vectors: VectorSet, oracle: "Oracle", progress: Callable[[int], object] | None = None
) -> Validation:
    """The target's values are the expected ones, and the oracle's the actual. Layers are compared after a mismatch."""
    model = program.model
    length = len(vectors) if program.keeps_state else _CHUNK
    chunks = []
    for start in range(0, len(vectors), length):
        chunks.append(oracle.run(model.source, [array[start : start + length] for array in vectors.inputs]).outputs)
        if progress:
            progress(min(length, len(vectors) - start))
    actual = [np.concatenate(parts) for parts in zip(*chunks, strict=True)]
    for tensor, array in zip(model.outputs, actual, strict=True):
        if not _fits(tensor, array):
            found = f"{array.dtype}{list(array.shape[1:])}"
            raise NotModelledError(f"{oracle.spec.name} makes output {tensor.name!r} {found}, not the model's {tensor}")
    outputs = compare_outputs(model.outputs, actual, vectors.outputs)
    if outputs.match:
        return Validation(outputs, vectors.findings)
    traced = list(range(outputs.vectors[0] + 1)) if program.keeps_state else outputs.vectors[:_CHUNK]
    inputs = [array[traced] for array in vectors.inputs]
    theirs = _fitting(program, oracle.run(model.source, inputs, intermediates=True).tensors)
    ours = execute(program, inputs, keep=computed_tensors(program)).tensors
    given = dict(zip(model.main.inputs, inputs, strict=True))
    layers = compare_layers(program, theirs | given, ours, computed="expected", numbers=traced)
    return Validation(outputs, vectors.findings, traced, layers)


def _fitting(program: Program, tensors: Mapping[int, Array]) -> dict[int, Array]:
    return {index: array for index, array in tensors.items() if _fits(program.model.main.tensors[index], array)}


def _fits(tensor: Tensor, array: Array) -> bool:
    return array.dtype == tensor.dtype and array.size == len(array) * tensor.size
