"""From a comparison's failure to a small case that shows it, with what else is known of its cause."""

from collections.abc import Sequence
from dataclasses import replace

from micro_kernels.primitives.arrays import Array
from micro_kernels.primitives.cpu import HOST, Cpu, with_picolibc
from micro_rt.errors import MicroRtError
from micro_rt.model import builder
from micro_rt.model.graph import Model
from micro_rt.runtime.observation import observe
from micro_rt.runtime.program import Program, prepare
from micro_rt.runtime.user_kernels.kernel import RunningKernel
from micro_rt.runtime.validation import vector_count
from micro_rt.targets.names import parse_target
from micro_rt.workbench.case import BROADCASTING, LayerCase
from micro_rt.workbench.comparer import Comparer, Failure, empty_result
from micro_rt.workbench.explanation import explain, explanation_lines
from micro_rt.workbench.explanation.stages import Index
from micro_rt.workbench.kernel_report import Counterexample
from micro_rt.workbench.shrinking import shrink

_CARRIES_OVER = (
    "Given this case alone, the kernel passes. So it carries something over from earlier layers or vectors, as in a "
    "static variable."
)
_LOWER_RANK = (
    "With axes of 1 in front of the input of lower rank, the kernel passes. Shapes are aligned at their last axis, as "
    "in NumPy: handle that, or decline it."
)
_KNOWN_BUG = (
    "This case meets a known bug of {target}: {hazards}. The kernel equals the reference kernel here. To compare with "
    "that alone, use --target {reference}."
)
_FUSES = "{target} fuses a float multiplication with the addition after it, and rounds once."
_ROUNDS_TWICE = " The kernel rounds twice, so it cannot match. On this case it equals {target}+no-fma."
_OTHER_LIBRARY = "On this case the kernel has the bits of {library}'s maths functions, and {target} has others."
_EMULATE = " With --emulate, C is built for the target's CPU and with its library."


def counterexample_of(comparer: Comparer) -> Counterexample | None:
    """Adds the case's hazards to the comparer's, unless that has the model's."""
    if (failure := comparer.failure) is None:
        return None
    if _passes(comparer, failure, failure.program):
        note: str | None = _CARRIES_OVER
    else:
        failure = _shrunk(comparer, failure)
        note = _rank_note(comparer, failure)
        if not failure.fault:
            note = note or _hazard_note(comparer, failure) or _float_note(comparer, failure)
    seen = observe(failure.program, failure.layer, failure.inputs, vector_count(failure.inputs) - 1)
    comparer.findings = comparer.findings or dict.fromkeys(seen.findings)
    model = failure.program.model
    case = Counterexample(
        model=model if model.source else builder.link(model.main),
        inputs=failure.inputs,
        layer=failure.layer,
        output=failure.output,
        description="\n".join(failure.case.lines()),
        fault=failure.fault,
        note=note,
    )
    if (element := failure.element) is None:
        return case
    flat_index = sum(array.size for array in seen.outputs[: failure.output]) + element.offset
    explanation = "\n".join(explanation_lines(explain(seen, flat_index)))
    return replace(case, index=element.index, expected=element.expected, actual=element.actual, explanation=explanation)


def _shrunk(comparer: Comparer, failure: Failure) -> Failure:
    """The trials share a program, and the result must fail in a new one too.

    The failure stays in its model if the target treats the layer differently once it is cut out.
    """

    def failure_of(model: Model, case: LayerCase, running: RunningKernel | None) -> Failure | None:
        """A case that the target refuses, or on which the kernel fails in another way, does not count."""
        try:
            found = _trial(comparer, prepare(model, comparer.target), case.vector(), 0, running)
        except MicroRtError:
            return None
        return found if found and bool(found.fault) == bool(failure.fault) else None

    def failing_index(case: LayerCase) -> Index | None:
        if (found := failure_of(case.model(), case, comparer.running)) is None:
            return None
        return found.element.index if found.element else (0,) * case.outputs[0].rank

    case = shrink(failure.case, comparer.target, failing_index)
    return (case and failure_of(builder.link(case.model().main), case, None)) or failure


def _rank_note(comparer: Comparer, failure: Failure) -> str | None:
    case, rank = failure.case, failure.case.outputs[0].rank
    if case.operator not in BROADCASTING or case.input(0).rank == case.input(1).rank:
        return None
    for position in range(2):
        values = case.values(position)
        case = case.with_values(position, values.reshape((1,) * (rank - values.ndim) + values.shape))
    passes = _passes(comparer, replace(failure, inputs=case.vector(), layer=0), prepare(case.model(), comparer.target))
    return _LOWER_RANK if passes else None


def _hazard_note(comparer: Comparer, failure: Failure) -> str | None:
    if not (findings := failure.program.steps[failure.layer].findings):
        return None
    reference, cpu = parse_target("tflm"), comparer.target.cpu.name
    reference = parse_target(f"tflm@{cpu}") if cpu in reference.runtime.cpus else reference
    if not _passes(comparer, failure, prepare(failure.program.model, reference)):
        return None
    hazards = ", ".join(finding.hazard.name for finding in findings)
    return _KNOWN_BUG.format(target=comparer.target, hazards=hazards, reference=reference)


def _float_note(comparer: Comparer, failure: Failure) -> str | None:
    """A difference in float arithmetic is named if the target, with just that changed, agrees with the kernel."""
    target, program, is_emulated = comparer.target, failure.program, comparer.running.is_emulated

    def equals(cpu: Cpu) -> bool:
        is_other = cpu.arithmetic != target.cpu.arithmetic
        return is_other and _passes(comparer, failure, prepare(program.model, replace(target, cpu=cpu)), is_new=False)

    unfused, advice = replace(target.cpu, contracts=False), "" if is_emulated else _EMULATE
    if equals(unfused):
        return (_FUSES + _ROUNDS_TWICE + advice).format(target=target)
    if is_emulated:
        is_picolibc = equals(with_picolibc(target.cpu))
        return _OTHER_LIBRARY.format(library="picolibc", target=target) + " Add +picolibc." if is_picolibc else None
    fuses = _FUSES.format(target=target) if target.cpu.contracts else ""
    if equals(replace(unfused, libm=HOST.libm)):
        return f"{_OTHER_LIBRARY.format(library='glibc', target=target)} {fuses}".strip() + advice
    if fuses and failure.case.outputs[0].type == "float32" and empty_result(program, failure.layer).multiply_adds:
        return f"{fuses} Code for a PC does not by itself, but that alone does not explain this case.{advice}"
    return None


def _passes(comparer: Comparer, failure: Failure, program: Program, *, is_new: bool = True) -> bool:
    try:
        return not _trial(comparer, program, failure.inputs, failure.layer, None if is_new else comparer.running)
    except MicroRtError:
        return False


def _trial(
    comparer: Comparer, program: Program, inputs: Sequence[Array], layer: int, running: RunningKernel | None
) -> Failure | None:
    program.require_runnable()
    trial = Comparer(comparer.kernel, comparer.target, running)
    trial.compare(program, inputs, {layer: empty_result(program, layer)})
    return trial.failure
