"""What the search for the cause of a mismatch has found, and what to try next."""

from collections.abc import Iterator, Sequence

from micro_rt.bundles.layers import Place
from micro_rt.diagnosis.board import Diagnosis, TensorCheck
from micro_rt.diagnosis.causes import PossibleCause, Search
from micro_rt.reports.report import Block, Heading, Text
from micro_rt.runtime.api import program_for
from micro_rt.runtime.hazard_messages import hazard_messages
from micro_rt.targets.names import parse_target

_EXPLANATIONS_SHOWN = 4


def place_record(place: Place) -> dict[str, object]:
    layer = place.number if place.operator else None
    return {"layer": layer, "operator": place.operator, "tensor": place.tensor.index, "name": place.tensor.name}


def search_record(search: Search) -> dict[str, object]:
    explanations = [
        {
            "targets": each.targets,
            "mistakes": each.mistakes,
            "departure": each.first_difference and place_record(each.first_difference),
        }
        for each in search.explanations
    ]
    return {
        "explanations": explanations,
        "doubts": search.doubts,
        "tried": search.tried,
        "unfinished": search.unfinished,
    }


def cause_blocks(diagnosis: Diagnosis, first: TensorCheck) -> Iterator[Block]:
    """``first`` is the first tensor that differs."""
    search = diagnosis.search
    if search.explanations:
        yield Heading(f"Of {search.tried:,} targets and mistakes, these reproduce the dump exactly", "cause")
    else:
        yield Heading(f"No cause found: none of {search.tried:,} targets and mistakes reproduces the dump.", "warn")
    for number, explanation in enumerate(search.explanations[:_EXPLANATIONS_SHOWN], 1):
        lead, *others = _explanation_lines(diagnosis, explanation)
        yield Text(f"{number}. {lead}", indent=2, hang=5)
        yield from (Text(line, indent=5, hang=2) for line in others)
    if rest := search.explanations[_EXPLANATIONS_SHOWN:]:
        names = dict.fromkeys(name for each in rest for name in (*_simplest(each.targets), *each.mistakes))
        yield Text(f"and {len(rest):,} more: {', '.join(names)}", indent=2, hang=2)
    yield from (Text(f"Weak evidence: {doubt}", hang=2, tone="warn") for doubt in search.doubts)
    if search.unfinished:
        yield Text(f"The model is too large to try all {' and '.join(search.unfinished)}.", hang=2)
    if search.doubts or not search.explanations:
        yield Heading("Next", "plain")
        yield from (Text(f"- {advice}", indent=2, hang=2) for advice in _advice(diagnosis, first))


def _explanation_lines(diagnosis: Diagnosis, explanation: PossibleCause) -> Iterator[str]:
    if simplest := _simplest(explanation.targets):
        more = len(explanation.targets) - len(simplest)
        yield f"another target: {', '.join(simplest)}" + (f" (and {more} with other CPUs or options)" if more else "")
        program = program_for(diagnosis.program.model, simplest[0])
        known = {finding.hazard for finding in diagnosis.program.findings}
        new = [each for each in program.findings if not (each.hazard in known or each.hazard.depends_on_values)]
        yield from hazard_messages(new, program.target)
    yield from (f"{name}: {sentence}" for name, sentence in explanation.mistakes.items())
    if explanation.targets and explanation.first_difference:
        yield f"The first difference is then at {explanation.first_difference}."


def _simplest(names: Sequence[str]) -> list[str]:
    """Without the targets that only add a CPU or options to another of them."""
    parts = {name: set(parse_target(name).parts) for name in names}
    return [name for name in names if not any(other < parts[name] for other in parts.values())]


def _advice(diagnosis: Diagnosis, first: TensorCheck) -> Iterator[str]:
    place = first.place
    if not place.operator:
        yield f"Dump the input just before the run, and check it with --tensor {place.tensor.index}."
    elif not diagnosis.is_located:
        yield "Print a checksum per layer: write the bundle with `golden --layers`, and check the board's log."
    elif not first.difference:
        yield f"Dump the output of {place}, and check it with --layer {place.number} to see which elements differ."
    else:
        yield f"Look at the kernel of {place}: `micro-rt explain` shows how an element is computed."
    if diagnosis.search.explanations:
        yield "Check another vector: a true cause explains all of them."
    else:
        yield "Make sure that the board runs the bundle's model, on this vector."
        yield "Two causes at once are not tried. If the build may be another too, name it with --target."
