"""A user's kernel beside the target's, on the layers of a model or on generated ones."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from numpy.typing import DTypeLike

from micro_kernels.primitives.arrays import Array
from micro_rt.errors import InputError, KernelError, MicroRtError
from micro_rt.model import builder
from micro_rt.model.graph import Model
from micro_rt.runtime.api import program_for
from micro_rt.runtime.batch import execute, in_parts
from micro_rt.runtime.comparison import Element, compare_outputs
from micro_rt.runtime.hazard_messages import warn_caller
from micro_rt.runtime.machine import run_layer
from micro_rt.runtime.observation import observe
from micro_rt.runtime.program import Program, prepare
from micro_rt.runtime.user_kernels.kernel import DeclinedError, UserKernel
from micro_rt.runtime.user_kernels.replacement import KernelSource, kernel_from, signature, steps_named, with_kernels
from micro_rt.runtime.validation import vector_count
from micro_rt.targets.names import Target, parse_target
from micro_rt.targets.verdict import Finding
from micro_rt.workbench.arguments import checked_count, checked_vectors, require_whole, type_name_of
from micro_rt.workbench.case import LayerCase, fed_positions
from micro_rt.workbench.coverage import Covered, widened
from micro_rt.workbench.explanation import explain, explanation_lines
from micro_rt.workbench.explanation.stages import Index
from micro_rt.workbench.generation import GeneratedLayers
from micro_rt.workbench.kernel_report import Counterexample, KernelReport, LayerResult
from micro_rt.workbench.shrinking import shrink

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
    the type ``dtype`` are generated: ``count`` of them, or else all corner cases and some random ones.
    """
    checked, seed, skipped = checked_count(count, inputs), require_whole("seed", seed, 0), 0
    if model is None:
        if inputs is not None:
            raise InputError("inputs need the model that they belong to")
        type_name, chosen = type_name_of("int8" if dtype is None else dtype), "tflm" if target is None else target
        generated = GeneratedLayers(operator, type_name, parse_target(chosen), count and checked, seed)
        comparer = _Comparer(kernel_from(kernel), generated.target)
        results, skipped = list(comparer.on_generated(generated)), generated.skipped
    else:
        if dtype is not None:
            raise InputError("a type chooses generated cases; the layers of a model have their own")
        program = program_for(model, target)
        layers = _layers_named(program, operator)
        comparer = _Comparer(kernel_from(kernel), program.target)
        results = comparer.on_model(program, layers, inputs, checked, seed)
    if all(result.declined for result in results):
        raise KernelError(f"the kernel {comparer.kernel} declines every layer, so nothing was compared")
    counterexample = comparer.counterexample()
    warn_caller(comparer.findings, comparer.target)
    return KernelReport(
        kernel=str(comparer.kernel),
        target=comparer.target.name,
        generated=model is None,
        layers=tuple(results),
        counterexample=counterexample,
        covered=comparer.covered,
        skipped=skipped,
    )


def _layers_named(program: Program, operator: str | int) -> list[int]:
    nodes = [step.node for step in steps_named(program, operator)]
    if inner := [node for node in nodes if node.subgraph_index]:
        raise InputError(f"{inner[0]} cannot be compared: only the main subgraph is traced. Choose a layer by number.")
    return [node.operator.index for node in nodes]


@dataclass(frozen=True)
class _Failure:
    """A difference that was found. ``inputs`` end with the vector that shows it."""

    program: Program
    inputs: list[Array]
    layer: int
    output: int
    element: Element
    case: LayerCase


@dataclass
class _Comparer:
    """A comparison under way. It keeps the first failure, and the hazards of the user's model or of that failure."""

    kernel: UserKernel
    target: Target
    failure: _Failure | None = None
    findings: dict[Finding, None] = field(default_factory=dict)
    covered: Covered = field(default_factory=dict)

    def on_model(
        self, program: Program, layers: Sequence[int], inputs: Sequence[Array] | None, count: int, seed: int
    ) -> list[LayerResult]:
        results = {layer: _empty_result(program, layer) for layer in layers}
        with_kernels(program, dict.fromkeys(layers, self.kernel))  # refuse a layer before the search for vectors
        results = self._compare(program, checked_vectors(program, inputs, count, seed, _MODEL_EFFORT), results)
        hazards = dict(self.findings)
        for layer in layers if inputs is None and len(program.steps) > 1 else ():
            node = program.steps[layer].node
            fed = fed_positions(node)
            alone = prepare(LayerCase(node.name, node.inputs, node.outputs, node.options, fed).model(), self.target)
            if not results[layer].declined and (vectors := _vectors_if_runnable(alone, count, seed, _LAYER_EFFORT)):
                results[layer] = self._compare(alone, vectors, {0: results[layer]})[0]
        self.findings = hazards
        return list(results.values())

    def on_generated(self, layers: GeneratedLayers) -> Iterator[LayerResult]:
        for number, (case, program, vectors) in enumerate(layers):
            try:
                yield self._compare(program, vectors, {0: replace(_empty_result(program, 0), index=number)})[0]
            except KernelError as error:
                error.args = ("\n".join([str(error), "The case:", *case.lines(with_values=False)]),)
                raise
            self.findings = {}

    def counterexample(self) -> Counterexample | None:
        """The failure stays in its model if the target treats the layer differently once it is cut out."""
        if (failure := self.failure) is None:
            return None
        if case := shrink(failure.case, self.target, self._failing_index):
            failure = self._failure_of(builder.link(case.model().main), case) or failure
        last = vector_count(failure.inputs) - 1
        seen = observe(failure.program, failure.layer, failure.inputs, last)
        self.findings = self.findings or dict.fromkeys(seen.findings)
        flat_index = sum(array.size for array in seen.outputs[: failure.output]) + failure.element.offset
        model = failure.program.model
        return Counterexample(
            model=model if model.source else builder.link(model.main),
            inputs=failure.inputs,
            layer=failure.layer,
            output=failure.output,
            index=failure.element.index,
            expected=failure.element.expected,
            actual=failure.element.actual,
            description="\n".join(failure.case.lines()),
            explanation="\n".join(explanation_lines(explain(seen, flat_index))),
        )

    def _compare(
        self, program: Program, inputs: Sequence[Array], results: dict[int, LayerResult]
    ) -> dict[int, LayerResult]:
        """``results``, by layer, with these vectors counted in."""
        results, replaced = dict(results), with_kernels(program, dict.fromkeys(results, self.kernel))
        nodes = {layer: program.steps[layer].node for layer in results}
        tensors = (tensor for node in nodes.values() for tensor in (*node.inputs, *node.outputs))
        keep = {tensor.index for tensor in tensors if tensor and not tensor.is_constant}
        for part in in_parts(program, inputs, keep):
            trace = execute(program, part, keep=keep, engine="reference")
            self.findings |= dict.fromkeys(trace.findings)
            for layer, node in nodes.items():
                expected = [trace.tensors[tensor.index] for tensor in node.outputs]
                try:
                    actual = list(run_layer(replaced, replaced.steps[layer], trace.tensors).values())
                except DeclinedError:
                    if results[layer].compared:
                        raise
                    results[layer] = replace(results[layer], declined=True)
                    continue
                self.covered = widened(self.covered, program.steps[layer], trace.tensors)
                comparison, old = compare_outputs(node.outputs, actual, expected), results[layer]
                results[layer] = replace(
                    old,
                    compared=old.compared + sum(array.size for array in expected),
                    differing=old.differing + sum(each.elements for each in comparison.differences.values()),
                    largest_step=max(old.largest_step, comparison.largest_step),
                )
                if self.failure is None and (output := comparison.first_output) is not None:
                    first = comparison.differences[output].first
                    rows = program.leading_to(first.vector)
                    case = LayerCase.of(node, trace.tensors, first.vector)
                    self.failure = _Failure(program, [array[rows] for array in part], layer, output, first, case)
        return results

    def _failure_of(self, model: Model, case: LayerCase) -> _Failure | None:
        """A case that the target refuses, or on which the kernel fails in another way, does not count."""
        trial, program = _Comparer(self.kernel, self.target), prepare(model, self.target)
        try:
            program.require_runnable()
            trial._compare(program, case.vector(), {0: _empty_result(program, 0)})
        except MicroRtError:
            return None
        return trial.failure

    def _failing_index(self, case: LayerCase) -> Index | None:
        failure = self._failure_of(case.model(), case)
        return failure.element.index if failure else None


def _empty_result(program: Program, layer: int) -> LayerResult:
    node = program.steps[layer].node
    return LayerResult(index=layer, operator=node.name, tensors=signature(node))


def _vectors_if_runnable(program: Program, count: int, seed: int, effort: float) -> list[Array] | None:
    try:
        return checked_vectors(program, None, count, seed, effort) if program.model.inputs else None
    except InputError:
        raise
    except MicroRtError:
        return None
