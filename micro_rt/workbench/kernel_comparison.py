"""A user's kernel beside the target's, on the layers of a model or on generated ones."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from numpy.typing import DTypeLike

from micro_kernels.primitives.arrays import Array
from micro_rt.errors import InputError, KernelError, MicroRtError
from micro_rt.model.graph import Model
from micro_rt.runtime.api import program_for
from micro_rt.runtime.hazard_messages import warn_caller
from micro_rt.runtime.program import Program, prepare
from micro_rt.runtime.user_kernels.replacement import KernelSource, kernel_from, steps_named, with_kernels
from micro_rt.targets.names import parse_target
from micro_rt.workbench.arguments import checked_count, checked_vectors, require_whole, type_name_of
from micro_rt.workbench.case import LayerCase, fed_positions
from micro_rt.workbench.comparer import Comparer, empty_result
from micro_rt.workbench.counterexample import counterexample_of
from micro_rt.workbench.generation import GeneratedLayers
from micro_rt.workbench.kernel_report import KernelReport, LayerResult

_MODEL_EFFORT, _LAYER_EFFORT = 1 / 16, 1 / 16
"""A fault need only show in its own layer here, which takes far less search than to carry it to the outputs."""


def compare_kernel(
    kernel: KernelSource,
    operator: str | int,
    model: Model | None = None,
    inputs: Sequence[Array] | None = None,
    *,
    target: str | None = None,
    dtype: DTypeLike | None = None,
    count: int | None = None,
    seed: int = 0,
) -> KernelReport:
    """Compare a kernel with the target's, bit for bit, and shrink the first failure to a small case.

    With a ``model``, each layer that ``operator`` names or numbers is fed what the target feeds it: on your ``inputs``,
    or else on ``count`` aimed vectors and on as many that are aimed at the layer alone. Without a model, layers of
    the type ``dtype`` are generated: ``count`` of them, or else all corner cases and some random ones. A memory fault
    ends the comparison.
    """
    checked, seed, skipped = checked_count(count, inputs), require_whole("seed", seed, 0), 0
    if model is None:
        if inputs is not None:
            raise InputError("inputs need the model that they belong to")
        type_name, chosen = type_name_of("int8" if dtype is None else dtype), "tflm" if target is None else target
        generated = GeneratedLayers(operator, type_name, parse_target(chosen), count and checked, seed)
        comparer = Comparer(kernel_from(kernel), generated.target)
        results, skipped = list(_on_generated(comparer, generated)), generated.skipped
    else:
        if dtype is not None:
            raise InputError("a type chooses generated cases; the layers of a model have their own")
        program = program_for(model, target)
        layers = _layers_named(program, operator)
        comparer = Comparer(kernel_from(kernel), program.target)
        results = _on_model(comparer, program, layers, inputs, checked, seed)
    comparer.finish()
    if all(result.declined for result in results):
        raise KernelError(f"the kernel {comparer.kernel} declines every layer, so nothing was compared")
    counterexample = counterexample_of(comparer)
    warn_caller(comparer.findings, comparer.target)
    return KernelReport(
        kernel=str(comparer.kernel),
        target=comparer.target.name,
        generated=model is None,
        layers=tuple(map(comparer.with_usage, results)),
        counterexample=counterexample,
        covered=comparer.covered,
        skipped=skipped,
        derived=tuple(comparer.derived),
    )


def _layers_named(program: Program, operator: str | int) -> list[int]:
    nodes = [step.node for step in steps_named(program, operator)]
    if inner := [node for node in nodes if node.subgraph_index]:
        raise InputError(f"{inner[0]} cannot be compared: only the main subgraph is traced. Choose a layer by number.")
    return [node.operator.index for node in nodes]


def _on_model(
    comparer: Comparer, program: Program, layers: Sequence[int], inputs: Sequence[Array] | None, count: int, seed: int
) -> list[LayerResult]:
    results = {layer: empty_result(program, layer) for layer in layers}
    with_kernels(program, dict.fromkeys(layers, comparer.running))  # refuse a layer before the search for vectors
    results = comparer.compare(program, checked_vectors(program, inputs, count, seed, _MODEL_EFFORT), results)
    hazards = dict(comparer.findings)
    for layer in layers if inputs is None and len(program.steps) > 1 else ():
        if comparer.has_faulted or results[layer].declined:
            continue
        node = program.steps[layer].node
        case = LayerCase(node.name, node.inputs, node.outputs, node.options, fed_positions(node))
        alone = prepare(case.model(), comparer.target)
        if vectors := _vectors_if_runnable(alone, count, seed, _LAYER_EFFORT):
            results[layer] = comparer.compare(alone, vectors, {0: results[layer]})[0]
    comparer.findings = hazards
    return list(results.values())


def _on_generated(comparer: Comparer, layers: GeneratedLayers) -> Iterator[LayerResult]:
    for number, (case, program, vectors) in enumerate(layers):
        try:
            yield comparer.compare(program, vectors, {0: replace(empty_result(program, 0), index=number)})[0]
        except KernelError as error:
            error.args = ("\n".join([str(error), "The case:", *case.lines(with_values=False)]),)
            raise
        comparer.findings = {}
        if comparer.has_faulted:
            return


def _vectors_if_runnable(program: Program, count: int, seed: int, effort: float) -> list[Array] | None:
    try:
        return checked_vectors(program, None, count, seed, effort) if program.model.inputs else None
    except InputError:
        raise
    except MicroRtError:
        return None
