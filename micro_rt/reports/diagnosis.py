"""The page of ``check --dump``."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import TypeAlias

from micro_rt.bundles.bundle import Bundle
from micro_rt.diagnosis.board import Diagnosis, TensorCheck
from micro_rt.errors import MicroRtError
from micro_rt.files.text import counted
from micro_rt.readers.dumps import Dump
from micro_rt.reports.bars import Bar, Bars, Row, error_bar
from micro_rt.reports.comparisons import MOST_MAPS, bundle_name
from micro_rt.reports.heat_map import heat_map
from micro_rt.reports.memory_chart import memory_chart
from micro_rt.reports.page import Figure, Notice, Page, hazard_notices
from micro_rt.reports.saturation import saturation_on
from micro_rt.runtime.memory import plan_memory

Cause: TypeAlias = tuple[Sequence[str], Sequence[str]]
"""The names of one explanation, and its sentences."""

_MOST_CAUSES = 8


def diagnosis_page(bundle: Bundle, diagnosis: Diagnosis, causes: Sequence[Cause], advice: Sequence[str]) -> Page:
    """``advice`` says what to try next."""
    program, first = diagnosis.program, diagnosis.first_difference
    differences = [(check.place, check.difference) for check in diagnosis.tensors if check.difference]
    figures: list[Figure | None] = [
        heat_map(f"Where {place} differs", difference, ("the prediction", "the dump"), [diagnosis.vector])
        for place, difference in differences[:MOST_MAPS]
    ]
    figures.append(_tensor_chart(diagnosis))
    with suppress(MicroRtError):  # a dump of the input alone is checked without running the model
        figures.append(saturation_on(program, bundle.vectors))
    figures.append(memory_chart(program, plan_memory(program)))
    hazards = hazard_notices(program.findings, program.target, met=False)
    subject, targets, facts, reading = bundle_name(bundle), [program.target], _facts(diagnosis), _reading(diagnosis)
    if first is None:
        vectors = counted(len(diagnosis.checked), "vector") if diagnosis.checked[1:] else f"vector {diagnosis.vector}"
        summary = f"The dump equals the prediction for {vectors}."
        return Page("check", subject, "good", "Match", summary, targets, facts, hazards, figures, reading)
    summary = f"The dump differs from the prediction for vector {diagnosis.vector}."
    if not first.place.operator:
        summary += " The input differs already: the board did not run this vector."
    elif diagnosis.is_located:
        summary += f" The inputs of {first.place} are right, so the fault is its own."
    notices = [*_cause_notices(diagnosis, causes, advice), *hazards]
    return Page("check", subject, "bad", "Mismatch", summary, targets, facts, notices, figures, reading)


def _facts(diagnosis: Diagnosis) -> dict[str, str]:
    facts = {}
    if (first := diagnosis.first_difference) and len(diagnosis.tensors) > 1:
        facts["first seen to differ"] = str(first.place)
    if first and (difference := first.difference):
        facts["differing elements"] = f"{difference.elements:,} of {difference.compared:,}"
        facts["largest step"] = f"{difference.largest_step:,}"
    return facts | {"tensors compared": f"{len(diagnosis.tensors):,}"} if diagnosis.tensors[1:] else facts


def _reading(diagnosis: Diagnosis) -> str:
    seen = (check.observation.seen for check in diagnosis.tensors)
    forms = dict.fromkeys("; ".join(each.notes) if isinstance(each, Dump) else "CRC-32 lines" for each in seen)
    return f"Dump: {'; '.join(forms)}"


def _cause_notices(diagnosis: Diagnosis, causes: Sequence[Cause], advice: Sequence[str]) -> Iterator[Notice]:
    search = diagnosis.search
    tried = f"{search.tried:,} targets and mistakes"
    for number, (names, lines) in enumerate(causes[:_MOST_CAUSES], 1):
        name = " or ".join(names) if len(names) < 3 else f"{names[0]}, or one of {len(names) - 1} that compute the same"
        title = "Cause" if len(causes) == 1 else f"Possible cause {number} of {len(causes):,}"
        story = [line.removeprefix(f"{name}: ") for line in lines]
        yield Notice("cause", f"{title}: {name}", [*story, f"It reproduces the dump exactly, out of {tried} tried."])
    if not causes:
        yield Notice("warn", "No cause found", [f"None of {tried} reproduces the dump."])
    if search.doubts:
        yield Notice("warn", "Weak evidence", search.doubts)
    if search.unfinished:
        text = f"The model is too large to try all {' and '.join(search.unfinished)}."
        yield Notice("warn", "The search is incomplete", [text])
    if advice:
        yield Notice("plain", "Next", advice)


def _tensor_chart(diagnosis: Diagnosis) -> Bars | None:
    if len(diagnosis.tensors) < 2:
        return None
    first, steps = diagnosis.first_difference, diagnosis.program.steps
    has_values = any(check.difference for check in diagnosis.tensors)
    rows = [
        Row(
            steps[check.place.number].node if check.place.operator else None,
            check.place.tensor,
            [_verdict_bar(check), error_bar(check.difference, "above")][: 1 + has_values],
            "first" if check is first else "",
        )
        for check in diagnosis.tensors
    ]
    caption = f"What the board has shown of vector {diagnosis.vector}. A checksum tells whether, not by how much."
    columns = ["as a whole", "elements that differ"][: 1 + has_values]
    return Bars("Error per layer", caption, columns, rows, [1, 1])


def _verdict_bar(check: TensorCheck) -> Bar:
    seen = check.observation.seen
    tooltip = "; ".join(seen.notes) if isinstance(seen, Dump) else f"the board's CRC-32 is {seen:08x}"
    return Bar(0, "quiet", "equal", tooltip) if check.match else Bar(1, "above", "differs", tooltip)
