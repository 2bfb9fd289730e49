"""The error, layer by layer, of keeping a model's weights or activations in another format."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from micro_kernels.primitives.arrays import Array, Doubles
from micro_rt.bits import differing
from micro_rt.errors import InputError
from micro_rt.model.graph import Model, Tensor
from micro_rt.runtime.api import program_for
from micro_rt.runtime.batch import computed_tensors, execute, in_parts
from micro_rt.runtime.hazard_messages import warn_caller
from micro_rt.runtime.machine import run_layer
from micro_rt.runtime.program import Program
from micro_rt.runtime.user_kernels.replacement import stands_alone, steps_named
from micro_rt.runtime.validation import vector_count
from micro_rt.targets.verdict import Finding
from micro_rt.workbench.arguments import checked_count, checked_vectors, require_whole
from micro_rt.workbench.formats import format_named
from micro_rt.workbench.storage import real_values, weights_of, with_stored_activations, with_stored_weights

TENSORS = ("weights", "activations", "all")


@dataclass(frozen=True, kw_only=True)
class LayerDeviation:
    """A layer's outputs, as real numbers, beside the target's.

    ``error`` is the norm of the difference over the norm of the target's values. ``own_error`` is the same for the
    layer alone on the target's inputs, and None if the layer keeps state or calls subgraphs.
    """

    index: int
    operator: str
    error: float
    own_error: float | None
    largest_error: float
    compared: int
    differing: int


@dataclass(frozen=True, kw_only=True)
class FormatReport:
    """The sizes are those of the weights that were stored, before and after, without their scales."""

    format: str
    target: str
    count: int
    weights_bytes: int
    stored_bytes: int
    layers: tuple[LayerDeviation, ...]


def compare_format(
    model: Model,
    format: str,
    inputs: Sequence[Array] | None = None,
    *,
    tensors: str = "weights",
    operator: str | int | None = None,
    target: str | None = None,
    count: int | None = None,
    seed: int = 0,
) -> FormatReport:
    """Store a model's ``"weights"``, its ``"activations"`` or ``"all"`` in a format, and measure each layer's error.

    ``operator`` confines that to the layers of this name, or to the layer of this number. The vectors are your
    ``inputs``, or else ``count`` seeded ones.
    """
    bits, program = format_named(format).bits, program_for(model, target)
    if tensors not in TENSORS:
        raise InputError(f"the tensors to store are one of {', '.join(TENSORS)}, not {tensors!r}")
    nodes = [step.node for step in (program.all_steps if operator is None else steps_named(program, operator))]
    weights = set() if tensors == "activations" else {tensor for node in nodes for tensor in weights_of(node)}
    if tensors == "weights" and not weights:
        raise InputError("these layers have no weights; store their activations instead")
    inputs = checked_vectors(program, inputs, checked_count(count, inputs), require_whole("seed", seed, 0), effort=0)
    stored = with_stored_weights(program, nodes, format) if weights else program
    if tensors != "weights":
        stored = with_stored_activations(stored, nodes, format)
    layers, findings = _measure(program, stored, inputs)
    warn_caller(findings, program.target)
    return FormatReport(
        format=format,
        target=program.target.name,
        count=vector_count(inputs),
        weights_bytes=sum(tensor.nbytes for tensor in weights),
        stored_bytes=sum((tensor.size * bits + 7) // 8 for tensor in weights),
        layers=layers,
    )


def _measure(
    program: Program, stored: Program, inputs: Sequence[Array]
) -> tuple[tuple[LayerDeviation, ...], list[Finding]]:
    keep, findings = computed_tensors(program), dict[Finding, None]()
    in_model = {layer: _Tally() for layer, step in enumerate(program.steps) if step.call and step.call.outputs}
    alone = {layer: _Tally() for layer in in_model if stands_alone(program.steps[layer])}
    for part in in_parts(program, inputs, keep):
        exact, rounded = (execute(each, part, keep=keep, engine="reference") for each in (program, stored))
        findings |= dict.fromkeys(exact.findings)
        for layer, tally in in_model.items():
            for tensor in program.steps[layer].node.outputs:
                tally.add(tensor, rounded.tensors[tensor.index], exact.tensors[tensor.index])
        for layer, tally in alone.items():
            outputs = run_layer(stored, stored.steps[layer], exact.tensors)
            for tensor in program.steps[layer].node.outputs:
                tally.add(tensor, outputs[tensor.index], exact.tensors[tensor.index])
    layers = tuple(
        LayerDeviation(
            index=layer,
            operator=program.steps[layer].node.name,
            error=tally.relative,
            own_error=alone[layer].relative if layer in alone else None,
            largest_error=tally.largest,
            compared=tally.compared,
            differing=tally.differing,
        )
        for layer, tally in in_model.items()
    )
    return layers, list(findings)


@dataclass
class _Tally:
    """Sums of squares. They are taken in sequence, so they depend on neither the machine nor the batches."""

    signal: float = 0.0
    noise: float = 0.0
    largest: float = 0.0
    compared: int = 0
    differing: int = 0

    @np.errstate(all="ignore")
    def add(self, tensor: Tensor, actual: Array, expected: Array) -> None:
        """Where only one side is finite the error is infinite. What the target does not keep finite is no signal."""
        differs = differing(actual, expected).reshape(-1)
        ours, theirs = _doubles(tensor, actual), _doubles(tensor, expected)
        errors = np.abs(ours[differs] - theirs[differs])
        errors[np.isnan(errors)] = np.inf
        self.signal = _plus_squares(self.signal, theirs[np.isfinite(theirs)])
        self.noise = _plus_squares(self.noise, errors)
        self.largest = float(errors.max(initial=self.largest))
        self.compared += differs.size
        self.differing += errors.size

    @property
    def relative(self) -> float:
        return math.sqrt(self.noise / self.signal) if self.signal else math.inf if self.noise else 0.0


def _doubles(tensor: Tensor, values: Array) -> Doubles:
    reals = real_values(tensor, values)
    return np.asarray((values if reals is None else reals).real, np.float64).reshape(-1)


def _plus_squares(start: float, values: Doubles) -> float:
    return float(np.cumsum(np.append(start, values * values))[-1])
