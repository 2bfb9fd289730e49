"""The page of ``inspect``."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from micro_rt.errors import MicroRtError, StatusError, UndefinedResultError
from micro_rt.files.text import counted
from micro_rt.reports.bars import Bar, Bars, Row, longest
from micro_rt.reports.memory_chart import memory_chart
from micro_rt.reports.page import Notice, Page, Tone, hazard_notices
from micro_rt.reports.saturation import saturation_on, vectors_to_trace
from micro_rt.runtime.cost import cost_of
from micro_rt.runtime.memory import plan_memory
from micro_rt.runtime.program import Program
from micro_rt.stimuli.vector_set import make_vectors
from micro_rt.targets.loading import conversion_needed
from micro_rt.targets.verdict import Step

_MOST_OBSTACLES = 12


def inspection_page(subject: str, program: Program, obstacles: Sequence[MicroRtError]) -> Page:
    """``obstacles`` are all that stands in the way of a run, the decisive one first."""
    plan, hazards = plan_memory(program), hazard_notices(program.findings, program.target, met=False)
    notices = [*_obstacle_notices(obstacles), *hazards]
    if conversion := conversion_needed(program.model, program.target):
        notices.append(Notice("warn", "Convert it first", [conversion]))
    saturation = None
    if not obstacles:
        try:
            saturation = saturation_on(program, make_vectors(program, vectors_to_trace(program)))
        except MicroRtError as error:
            notices.append(Notice("warn", "Saturation could not be measured", [str(error)]))
    facts = {
        "layers": f"{len(program.all_steps):,}",
        f"{plan.allocator} for activations ({'exact' if plan.exact else 'estimated'})": f"{plan.activations_bytes:,} B",
        "model file": f"{len(program.model.source):,} B",
    }
    for label, tensors in (("input", program.model.inputs), ("output", program.model.outputs)):
        facts |= {label: str(tensors[0])} if len(tensors) == 1 else {f"{label}s": f"{len(tensors):,}"}
    figures = [memory_chart(program, plan), _layer_chart(program), saturation]
    verdict = _verdict(program, obstacles, len(hazards))
    return Page("inspect", subject, *verdict, [program.target], facts, notices, figures)


def _outcome(error: MicroRtError) -> str:
    if isinstance(error, StatusError):
        return "Refused"
    return "Undefined result" if isinstance(error, UndefinedResultError) else "Not modelled"


def _obstacle_notices(obstacles: Sequence[MicroRtError]) -> Iterator[Notice]:
    for outcome, errors in groupby(obstacles, _outcome):
        messages = [str(error) for error in errors]
        if more := len(messages[_MOST_OBSTACLES:]):
            messages[_MOST_OBSTACLES:] = [f"And {more:,} more, which the command prints."]
        yield Notice("bad", outcome, messages)


def _verdict(program: Program, obstacles: Sequence[MicroRtError], hazards: int) -> tuple[Tone, str, str]:
    if obstacles:
        where = f" at {counted(len(program.failures), 'layer')}" if program.failures else ""
        return "bad", _outcome(obstacles[0]), f"There is no result for {program.target}{where}."
    state = " It keeps state from one inference to the next." if program.keeps_state else ""
    if hazards:
        summary = f"{program.target} runs this model, but a known bug of the runtime can shape its outputs.{state}"
        return "warn", f"Runs, with {counted(hazards, 'hazard')}", summary
    return "good", "Runs", f"{program.target} runs this model, with no known hazard.{state}"


def _layer_chart(program: Program) -> Bars | None:
    caption = "Work is multiply-adds per inference, or elements touched where those are more. It is not a time."
    rows = [_layer_row(step) for step in program.all_steps]
    scales = [longest(rows, 0), longest(rows, 1)]
    return Bars("Layers", caption, ["work", "bytes of constants"], rows, scales) if rows else None


def _layer_row(step: Step) -> Row:
    node, work = step.node, cost_of(step).operations
    constants = [tensor for tensor in dict.fromkeys(node.inputs) if tensor and tensor.is_constant]
    size = sum(tensor.nbytes for tensor in constants)
    bars = [
        Bar(work, "below", f"{work:,}", f"{work:,} multiply-adds or elements") if work else None,
        Bar(size, "quiet", f"{size:,}", ", ".join(map(str, constants))) if size else None,
    ]
    output = node.outputs[0] if node.outputs else None
    if step.failure:
        return Row(node, output, bars, _outcome(step.failure.cause).lower())
    return Row(node, output, bars, " ".join(dict.fromkeys(each.hazard.id for each in step.findings)), "warn")
