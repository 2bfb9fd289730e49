"""A diagnosis, as JSON and as text."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from micro_rt.bits import number_text
from micro_rt.bundles.bundle import Bundle
from micro_rt.bundles.layers import Place, crc32
from micro_rt.cli import terminal
from micro_rt.diagnosis.board import Diagnosis, TensorCheck
from micro_rt.diagnosis.causes import Explanation
from micro_rt.files.text import counted
from micro_rt.readers.dumps import Dump
from micro_rt.runtime.api import program_for
from micro_rt.runtime.hazard_messages import hazard_messages
from micro_rt.targets.names import parse_target

_ELEMENTS_SHOWN = 10
_ELEMENTS_RECORDED = 1024
_EXPLANATIONS_SHOWN = 4


def diagnosis_record(diagnosis: Diagnosis) -> dict[str, object]:
    search, first = diagnosis.search, diagnosis.first_difference
    return {
        "match": diagnosis.match,
        "causes": search.causes,
        "vector": diagnosis.vector,
        "checked_vectors": diagnosis.checked,
        "tensors": [_tensor_record(each) for each in diagnosis.tensors],
        "first_layer": first and {**_place_record(first.place), "located": diagnosis.is_located},
        "explanations": [
            {
                "targets": each.targets,
                "mistakes": each.mistakes,
                "departure": each.departure and _place_record(each.departure),
            }
            for each in search.explanations
        ],
        "doubts": search.doubts,
        "tried": search.tried,
        "unfinished": search.unfinished,
    }


def show_diagnosis(diagnosis: Diagnosis) -> None:
    dumped = [each for each in diagnosis.tensors if isinstance(each.observation.seen, Dump)]
    for check in dumped:
        dump = check.observation.seen
        assert isinstance(dump, Dump)
        terminal.say(f"Dump of {_title(diagnosis, check.place)}: {'; '.join(dump.notes)}", hang=2)
    if checksums := len(diagnosis.tensors) - len(dumped):
        terminal.say(f"Dump: CRC-32 lines of {counted(checksums, 'tensor')}")
    if (first := diagnosis.first_difference) is None:
        count = len(diagnosis.checked)
        vectors = f"{count:,} vectors" if count > 1 else f"vector {diagnosis.vector}"
        terminal.say(f"MATCH: the dump equals the prediction for {vectors}.", colour="green")
        return
    terminal.say(f"MISMATCH: the dump differs from the prediction for vector {diagnosis.vector}.", colour="red")
    if checksums or len(dumped) > 1:
        rows = [(each.place, each.place.tensor.index, each.place.tensor, _verdict(each)) for each in diagnosis.tensors]
        terminal.table(["", "tensor", "type", ""], rows)
    _show_location(diagnosis, first.place)
    for check in dumped:
        _show_elements(diagnosis, check)
    _show_causes(diagnosis)


def write_report(path: Path, bundle: Bundle, diagnosis: Diagnosis) -> None:
    from micro_rt.reports.diagnosis import diagnosis_page

    explanations = diagnosis.search.explanations
    causes = [([*_simplest(at.targets), *at.mistakes], list(_explanation_lines(diagnosis, at))) for at in explanations]
    is_settled = diagnosis.match or (explanations and not diagnosis.search.doubts)
    diagnosis_page(bundle, diagnosis, causes, [] if is_settled else list(_advice(diagnosis))).write(path)


def _place_record(place: Place) -> dict[str, object]:
    layer = place.number if place.operator else None
    return {"layer": layer, "operator": place.operator, "tensor": place.tensor.index, "name": place.tensor.name}


def _tensor_record(check: TensorCheck) -> dict[str, object]:
    record = {**_place_record(check.place), "match": check.match, "inherited": check.is_inherited}
    seen = check.observation.seen
    if not isinstance(seen, Dump):
        return record | {"form": "CRC-32", "crc32": seen, "expected_crc32": crc32(check.place.tensor, check.expected)}
    elements = _elements(check, _ELEMENTS_RECORDED)
    return record | {
        "form": seen.form,
        "notes": seen.notes,
        "differing_elements": check.difference.elements if check.difference else 0,
        "largest_step": check.difference.largest_step if check.difference else 0,
        "elements": [dict(zip(("index", "expected", "actual"), each, strict=True)) for each in elements],
    }


def _elements(check: TensorCheck, most: int) -> Iterator[tuple[list[int], np.generic, np.generic]]:
    if check.differs is not None and check.actual is not None:
        for index in np.argwhere(check.differs)[:most].tolist():
            yield index, check.expected[*index], check.actual[*index]


def _title(diagnosis: Diagnosis, place: Place) -> str:
    outputs = diagnosis.program.model.outputs
    return f"{f'output {outputs.index(place.tensor)}' if place.tensor in outputs else place}, {place.tensor}"


def _verdict(check: TensorCheck) -> str:
    return "equal" if check.match else "differs, but only as its inputs do" if check.is_inherited else "DIFFERS"


def _show_location(diagnosis: Diagnosis, place: Place) -> None:
    if not place.operator:
        terminal.say(f"The model's {place} differs already: the board did not run this vector.", hang=2)
    elif diagnosis.is_located:
        terminal.say(f"First layer that differs: {place}. Its inputs are right, so the fault is its own.", hang=2)
    elif len(diagnosis.tensors) > 1 or place.tensor not in diagnosis.program.model.outputs:
        terminal.say(f"First layer that differs: {place}. The fault is there, or in what it reads.", hang=2)


def _show_elements(diagnosis: Diagnosis, check: TensorCheck) -> None:
    if not (difference := check.difference):
        return
    extent = f"{difference.elements:,} of {difference.compared:,} elements differ"
    terminal.heading(f"In {_title(diagnosis, check.place)}, {extent}. Largest step: {difference.largest_step:,}")
    rows = [(index, *map(number_text, pair)) for index, *pair in _elements(check, _ELEMENTS_SHOWN)]
    terminal.table(["index", "predicted", "dump"], rows)
    if difference.elements > _ELEMENTS_SHOWN:
        terminal.say(f"and {difference.elements - _ELEMENTS_SHOWN:,} more", indent=2)


def _show_causes(diagnosis: Diagnosis) -> None:
    search = diagnosis.search
    if not search.explanations:
        terminal.heading(f"No cause found: none of {search.tried:,} targets and mistakes reproduces the dump.")
    else:
        terminal.heading(f"Of {search.tried:,} targets and mistakes, these reproduce the dump exactly")
    for number, explanation in enumerate(search.explanations[:_EXPLANATIONS_SHOWN], 1):
        for position, line in enumerate(_explanation_lines(diagnosis, explanation)):
            terminal.say(
                line if position else f"{number}. {line}", indent=5 if position else 2, hang=2 if position else 5
            )
    if rest := search.explanations[_EXPLANATIONS_SHOWN:]:
        names = dict.fromkeys(name for each in rest for name in (*_simplest(each.targets), *each.mistakes))
        terminal.say(f"and {len(rest):,} more: {', '.join(names)}", indent=2, hang=2)
    for doubt in search.doubts:
        terminal.say(f"Weak evidence: {doubt}", hang=2, colour="yellow")
    if search.unfinished:
        terminal.say(f"The model is too large to try all {' and '.join(search.unfinished)}.", hang=2)
    if search.doubts or not search.explanations:
        terminal.heading("Next")
        for advice in _advice(diagnosis):
            terminal.say(f"- {advice}", indent=2, hang=2)


def _explanation_lines(diagnosis: Diagnosis, explanation: Explanation) -> Iterator[str]:
    if simplest := _simplest(explanation.targets):
        more = len(explanation.targets) - len(simplest)
        yield f"another target: {', '.join(simplest)}" + (f" (and {more} with other CPUs or options)" if more else "")
        program = program_for(diagnosis.program.model, simplest[0])
        known = {finding.hazard for finding in diagnosis.program.findings}
        new = [each for each in program.findings if not (each.hazard in known or each.hazard.depends_on_values)]
        yield from hazard_messages(new, program.target)
    yield from (f"{name}: {story}" for name, story in explanation.mistakes.items())
    if explanation.targets and explanation.departure:
        yield f"The first difference is then at {explanation.departure}."


def _simplest(names: Sequence[str]) -> list[str]:
    """Without the targets that only add a CPU or options to another of them."""
    parts = {name: set(parse_target(name).parts) for name in names}
    return [name for name in names if not any(other < parts[name] for other in parts.values())]


def _advice(diagnosis: Diagnosis) -> Iterator[str]:
    first = diagnosis.first_difference
    assert first is not None
    place = first.place
    if not place.operator:
        yield f"Dump the input just before the run, and check it with --tensor {place.tensor.index}."
    elif not diagnosis.is_located:
        yield "Print a checksum per layer: write the bundle with `golden --layers`, and check the board's log."
    elif first.actual is None:
        yield f"Dump the output of {place}, and check it with --layer {place.number} to see which elements differ."
    else:
        yield f"Look at the kernel of {place}: `micro-rt explain` shows each step to an element."
    if diagnosis.search.explanations:
        yield "Check another vector: a true cause explains all of them."
    else:
        yield "Make sure that the board runs the bundle's model, on this vector."
        yield "Two causes at once are not tried. If the build may be another too, name it with --target."
