"""One comparison under way: it runs a user's kernel and the target's on the same values, and keeps what differs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from micro_kernels.primitives.arrays import Array
from micro_rt.errors import KernelError
from micro_rt.operators.weighted import LAYOUTS
from micro_rt.runtime.batch import execute, in_parts
from micro_rt.runtime.comparison import Element, compare_outputs
from micro_rt.runtime.machine import Values, run_layer
from micro_rt.runtime.program import Program
from micro_rt.runtime.user_kernels.kernel import DeclinedError, MemoryFaultError, RunningKernel, UserKernel
from micro_rt.runtime.user_kernels.replacement import signature, with_kernels
from micro_rt.targets.names import Target
from micro_rt.targets.recorded import basis_of
from micro_rt.targets.verdict import Finding
from micro_rt.workbench.case import LayerCase
from micro_rt.workbench.coverage import Covered, widened
from micro_rt.workbench.kernel_report import LayerResult

_SUMS_OF_PRODUCTS = {*LAYOUTS, "TRANSPOSE_CONV", "BATCH_MATMUL"}


@dataclass(frozen=True)
class Failure:
    """An element that differs, or else a memory fault. ``inputs`` end with the vector that shows it."""

    program: Program
    inputs: list[Array]
    layer: int
    case: LayerCase
    output: int = 0
    element: Element | None = None
    fault: str | None = None


class Comparer:
    """A comparison under way, in one run of the kernel's program, which is a new one unless it is given.

    ``failure`` is the memory fault, or else the first difference. ``findings`` are the hazards of the user's model, or
    else of that failure.
    """

    def __init__(self, kernel: UserKernel, target: Target, running: RunningKernel | None = None) -> None:
        self.kernel, self.target = kernel, target
        self.running = running or kernel._start(target.cpu, is_guarded=True)
        self.failure: Failure | None = None
        self.findings: dict[Finding, None] = {}
        self.covered: Covered = {}
        self.derived: dict[str, None] = {}
        """The operators and types compared so far that no recording of the target has."""

    @property
    def has_faulted(self) -> bool:
        return bool(self.failure and self.failure.fault)

    def compare(
        self, program: Program, inputs: Sequence[Array], results: dict[int, LayerResult]
    ) -> dict[int, LayerResult]:
        """``results``, by layer, with these vectors counted in. The kernel sees a result's index as its layer's."""
        results = dict(results)
        replaced = {layer: with_kernels(program, {layer: self.running}, old.index) for layer, old in results.items()}
        nodes = [program.steps[layer].node for layer in results]
        self.derived |= dict.fromkeys(basis_of(self.target, (program.steps[layer] for layer in results)).derived)
        tensors = (tensor for node in nodes for tensor in (*node.inputs, *node.outputs))
        keep = {tensor.index for tensor in tensors if tensor and not tensor.is_constant}
        for part in in_parts(program, inputs, keep):
            trace = execute(program, part, keep=keep, engine="reference")
            self.findings |= dict.fromkeys(trace.findings)
            for layer, old in results.items():
                try:
                    actual = run_layer(replaced[layer], replaced[layer].steps[layer], trace.tensors)
                except DeclinedError:
                    if old.compared:
                        raise
                    results[layer] = replace(old, declined=True)
                except MemoryFaultError as error:
                    failure = _failure(program, part, layer, trace.tensors, error.vector)
                    self.failure = replace(failure, fault=error.deed)
                    return results | {layer: replace(old, fault=error.deed)}
                else:
                    results[layer] = self._counted_in(old, program, part, layer, trace.tensors, actual)
        return results

    def finish(self) -> None:
        try:
            self.running.finish()
        except KernelError as error:
            raise KernelError(f"after its last layer, the kernel {self.kernel} {error}") from None

    def with_usage(self, result: LayerResult) -> LayerResult:
        if (usage := self.running.usage.get(result.index)) is None:
            return result
        return replace(result, instructions=round(usage.instructions / usage.calls), stack_bytes=usage.stack_bytes)

    def _counted_in(
        self, old: LayerResult, program: Program, inputs: Sequence[Array], layer: int, values: Values, actual: Values
    ) -> LayerResult:
        step = program.steps[layer]
        self.covered = widened(self.covered, step, values)
        expected = [values[tensor.index] for tensor in step.node.outputs]
        comparison = compare_outputs(step.node.outputs, list(actual.values()), expected)
        if self.failure is None and (output := comparison.first_output) is not None:
            first = comparison.differences[output].first
            self.failure = replace(_failure(program, inputs, layer, values, first.vector), output=output, element=first)
        return replace(
            old,
            compared=old.compared + sum(array.size for array in expected),
            differing=old.differing + sum(each.elements for each in comparison.differences.values()),
            largest_step=max(old.largest_step, comparison.largest_step),
        )


def empty_result(program: Program, layer: int) -> LayerResult:
    step = program.steps[layer]
    products = step.call.work if step.call and step.node.name in _SUMS_OF_PRODUCTS else 0
    return LayerResult(index=layer, operator=step.node.name, tensors=signature(step.node), multiply_adds=products)


def _failure(program: Program, inputs: Sequence[Array], layer: int, values: Values, vector: int) -> Failure:
    rows, case = program.leading_to(vector), LayerCase.of(program.steps[layer].node, values, vector)
    return Failure(program, [array[rows] for array in inputs], layer, case)
