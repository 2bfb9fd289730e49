"""The page of ``diff``."""

from micro_rt.diagnosis.divergence import Divergence
from micro_rt.files.text import counted
from micro_rt.reports.bars import Bars, Row, error_bar, error_chart
from micro_rt.reports.comparisons import comparison_facts, output_maps
from micro_rt.reports.heat_map import heat_map
from micro_rt.reports.page import Figure, Notice, Page, Tone, hazard_notices
from micro_rt.reports.saturation import saturation_chart


def divergence_page(subject: str, divergence: Divergence) -> Page:
    targets = [program.target for program in divergence.programs]
    sides = (targets[0].name, targets[1].name)
    facts = {} if divergence.outputs.match else comparison_facts(divergence.outputs)
    facts["vectors tried"] = f"{divergence.tried:,} of {divergence.budget:,}"
    notices = [each for pair in zip(divergence.findings, targets, strict=True) for each in hazard_notices(*pair)]
    if divergence.skipped:
        title = f"{counted(divergence.skipped, 'vector')} gave no result"
        notices.append(Notice("warn", title, [str(divergence.first_failure)]))
    figures: list[Figure | None] = []
    if (first := divergence.first_layer) and first.own:
        facts["first with an error of its own"] = str(first.node)
        figures.append(_layer_errors(divergence))
        if first.tensor not in first.node.model.outputs:
            figures.append(heat_map(f"Where {first.node} differs on the same input", first.own, sides))
    figures += output_maps(divergence.outputs, sides)
    origin = "The inputs are from the search: seeded, unless you gave inputs."
    figures.append(saturation_chart(divergence.programs[0], divergence.inputs, origin))
    return Page("diff", subject, *_verdict(divergence, *sides), targets, facts, notices, figures)


def _verdict(divergence: Divergence, first: str, second: str) -> tuple[Tone, str, str]:
    if not divergence.outputs.match:
        return "bad", "Mismatch", f"{second} differs from {first}."
    tried = counted(divergence.tried - divergence.skipped, "vector")
    equal = f"{first} and {second} give equal outputs on {tried}"
    if divergence.first_layer:
        return "warn", "Only inner layers differ", f"{equal}, but other inputs may carry the difference through."
    return "good", "No difference found", f"{equal}. That is no proof that they always do."


def _layer_errors(divergence: Divergence) -> Bars:
    first = divergence.first_layer
    rows = [
        Row(
            layer.node,
            layer.tensor,
            [error_bar(layer.own, "above"), error_bar(layer.inherited, "below")],
            "first" if layer is first else "",
        )
        for layer in divergence.layers
    ]
    caption = (
        "The share of each layer's elements that differ, and the largest step, "
        f"on {counted(divergence.outputs.count, 'vector')}. Own: between the two kernels, on the same input. "
        "Inherited: what comes of the difference in the layer's input."
    )
    return error_chart(caption, ["own", "inherited"], rows)
