"""What the search for the cause of a mismatch has found, and what to try next."""

from collections.abc import Iterator

from micro_rt.bundles.layers import Place
from micro_rt.diagnosis.board import Diagnosis, TensorCheck
from micro_rt.diagnosis.causes import PossibleCause, Search
from micro_rt.diagnosis.causes.order import nearest
from micro_rt.diagnosis.evidence import ShownValues
from micro_rt.reports.report import Block, Heading, Text
from micro_rt.runtime.api import program_for
from micro_rt.runtime.hazard_messages import hazard_messages
from micro_rt.targets.hazard import Hazard
from micro_rt.targets.names import parse_target

_EXPLANATIONS_SHOWN = 4
_TARGETS_SHOWN = 4
_OTHER_WEIGHTS = "Other weights or scales in flash would look the same: the log does not prove the model's checksum."


def place_record(place: Place) -> dict[str, object]:
    layer = place.number if place.operator else None
    return {"layer": layer, "operator": place.operator, "tensor": place.tensor.index, "name": place.tensor.name}


def search_record(search: Search) -> dict[str, object]:
    explanations = [
        {
            "targets": each.targets,
            "groups": each.groups,
            "mistakes": each.mistakes,
            "departure": each.first_difference and place_record(each.first_difference),
        }
        for each in search.explanations
    ]
    return {
        "explanations": explanations,
        "tried": search.tried,
        "unfinished": search.unfinished,
        "patterns": {pattern.name: pattern.sentence for pattern in search.patterns},
    }


def cause_doubts(diagnosis: Diagnosis) -> Iterator[str]:
    """A cause that reproduces the dump beyond chance leaves no doubt about the weights."""
    yield from diagnosis.search.doubts
    if _may_be_other_weights(diagnosis) and (diagnosis.search.doubts or not diagnosis.search.explanations):
        yield _OTHER_WEIGHTS


def cause_blocks(diagnosis: Diagnosis, first: TensorCheck, *, for_layers: str) -> Iterator[Block]:
    """``first`` is the first tensor that differs. ``for_layers`` is the advice for a board that has shown none."""
    search, count = diagnosis.search, len(diagnosis.checked)
    dump = "the dump" if count == 1 else f"all {count:,} vectors"
    if _may_be_other_weights(diagnosis):
        yield Text(_OTHER_WEIGHTS, hang=2, tone="warn")
    if search.explanations:
        yield Heading(f"Of {search.tried:,} targets and mistakes, these reproduce {dump} exactly", "cause")
    else:
        yield Heading(f"No cause found: none of {search.tried:,} targets and mistakes reproduces {dump}.", "warn")
    yield from _explanation_blocks(diagnosis)
    yield from (Text(f"Weak evidence: {doubt}", hang=2, tone="warn") for doubt in search.doubts)
    if search.unfinished:
        yield Text(f"There was too much to compute to try all {' and '.join(search.unfinished)}.", hang=2)
    if search.patterns:
        yield Heading(f"The pattern in {search.patterns[0].place}", "plain")
        yield from (Text(f"- {pattern.sentence}", indent=2, hang=2) for pattern in search.patterns)
    if search.doubts or not search.explanations:
        yield Heading("Next", "plain")
        advice = (*_advice_on_the_place(diagnosis, first.place, for_layers), *_advice_on_the_run(diagnosis))
        yield from (Text(f"- {each}", indent=2, hang=2) for each in advice)


def _may_be_other_weights(diagnosis: Diagnosis) -> bool:
    """Whether the report blames a layer, though the board has not told which model it holds."""
    first = diagnosis.first_difference
    if first is None or not first.place.operator or diagnosis.evidence.model_checksum is not None:
        return False
    return diagnosis.is_located or _shows_layers(diagnosis) or len(diagnosis.program.steps) == 1


def _shows_layers(diagnosis: Diagnosis) -> bool:
    return any(
        each.operator and each.tensor not in diagnosis.program.model.outputs for each in diagnosis.evidence.places
    )


def _explanation_blocks(diagnosis: Diagnosis) -> Iterator[Text]:
    explanations, known = diagnosis.search.explanations, {finding.hazard for finding in diagnosis.program.findings}
    for number, explanation in enumerate(explanations[:_EXPLANATIONS_SHOWN], 1):
        lead, *others = _explanation_lines(diagnosis, explanation, known)
        yield Text(f"{number}. {lead}", indent=2, hang=5)
        yield from (Text(line, indent=5, hang=2) for line in others)
    if rest := explanations[_EXPLANATIONS_SHOWN:]:
        names = dict.fromkeys(name for each in rest for name in (*_nearest(diagnosis, each), *each.mistakes))
        yield Text(f"and {len(rest):,} more: {', '.join(names)}", indent=2, hang=2)
    if len(explanations) > 1:
        yield Text("They differ only in what the board has not shown.")


def _explanation_lines(diagnosis: Diagnosis, explanation: PossibleCause, known: set[Hazard]) -> Iterator[str]:
    """The nearest target's hazards are described unless they are ``known``, which they then become."""
    for name in explanation.names:
        if name in explanation.mistakes:
            yield f"{name}: {explanation.mistakes[name]}"
        elif name == explanation.targets[0]:
            yield f"another target: {_targets(diagnosis, explanation)}"
            program = program_for(diagnosis.program.model, name)
            new = [each for each in program.findings if not (each.hazard in known or each.hazard.depends_on_values)]
            known.update(finding.hazard for finding in new)
            yield from hazard_messages(new, program.target)
    if explanation.targets and explanation.first_difference:
        yield f"The first difference is then at {explanation.first_difference}."


def _targets(diagnosis: Diagnosis, explanation: PossibleCause) -> str:
    """The nearest ones. No input tells those of one group apart, so a user may take any of them."""
    named, parts, rest = _nearest(diagnosis, explanation), [], len(explanation.targets)
    for group in explanation.groups:
        if shown := [name for name in group if name in named]:
            others = f" and {len(group) - len(shown):,} more" * (len(group) > len(shown))
            parts.append(", ".join(shown) + f"{others} (provably the same for this model)" * (len(group) > 1))
            rest -= len(group)
    return "; ".join(parts + [f"and {rest:,} further from yours"] * (rest > 0))


def _nearest(diagnosis: Diagnosis, explanation: PossibleCause) -> list[str]:
    targets = nearest([parse_target(name) for name in explanation.targets], diagnosis.program.target)
    return [target.name for target in targets[:_TARGETS_SHOWN]]


def _advice_on_the_place(diagnosis: Diagnosis, place: Place, for_layers: str) -> Iterator[str]:
    """The next step toward the element that goes wrong. What the board has shown is never asked for again."""
    program, evidence = diagnosis.program, diagnosis.evidence
    has_values = any(isinstance(each, ShownValues) and each.place == place for each in evidence.shown)
    if not place.operator and has_values:
        yield f"Look at the code that fills {place}, and print it before the run, which may overwrite it."
        return
    if not place.operator:
        yield f"Dump the values of {place} just before the run, and check them with --tensor {place.tensor.index}."
        return
    seen = {each.tensor for each in evidence.places}
    read = [each for each in program.steps[place.number].node.inputs if each and not each.is_constant]
    unseen = [each for each in read if not (each in seen or each.is_variable or each in program.model.inputs)]
    if unseen and not _shows_layers(diagnosis):
        yield for_layers
    elif unseen:
        yield f"Dump what {place} reads too, and check it with --tensor {unseen[0].index}."
    elif not has_values:
        yield f"Dump the output of {place}, and check it with --layer {place.number} to see which elements differ."
    else:
        yield f"Look at the kernel of {place}: `micro-rt explain` shows how an element is computed."


def _advice_on_the_run(diagnosis: Diagnosis) -> Iterator[str]:
    seen, model = {each.tensor for each in diagnosis.evidence.places}, diagnosis.program.model
    if len(diagnosis.checked) == 1 and diagnosis.search.explanations:
        yield "Check more vectors in one log: a true cause explains all of them."
    elif diagnosis.search.explanations:
        yield "Try inputs whose results are far apart, and not at the ends of their range."
    if (unseen := [each for each in model.inputs if each not in seen]) and not diagnosis.is_located:
        yield f"Make sure that the board has the same input: dump it, and check it with --tensor {unseen[0].index}."
    if diagnosis.evidence.model_checksum is None:
        yield "Make sure that the board has this very model: print `model CRC32: 0x...` of the one in flash."
    if not diagnosis.search.explanations:
        yield f"Two causes at once are not tried: each mistake was tried on {diagnosis.program.target} alone."
