"""The pages that compare a model's outputs with what they should be: ``validate``, and ``check`` as a replay."""

from collections.abc import Iterable, Sequence

from micro_rt.bundles.bundle import Bundle
from micro_rt.diagnosis.validation import Validation
from micro_rt.files.text import counted
from micro_rt.reports.bars import Bars, Row, error_bar, error_chart
from micro_rt.reports.heat_map import HeatMap, heat_map
from micro_rt.reports.memory_chart import memory_chart
from micro_rt.reports.page import Figure, Notice, Page, Tone, hazard_notices
from micro_rt.reports.saturation import saturation_on
from micro_rt.runtime.comparison import Comparison, LayerDifference
from micro_rt.runtime.memory import plan_memory
from micro_rt.runtime.program import Program
from micro_rt.stimuli.vector_set import VectorSet
from micro_rt.targets.verdict import Finding

MOST_MAPS = 3


def validation_page(subject: str, program: Program, vectors: VectorSet, oracle: str, validation: Validation) -> Page:
    """``oracle`` names the real runtime and its version."""
    sides = (program.target.name, "the oracle")
    tone, verdict, summary = _verdict(validation.outputs, program.target.name, f"The oracle {oracle}")
    facts, notices = comparison_facts(validation.outputs), hazard_notices(vectors.findings, program.target)
    figures: list[Figure | None] = []
    if (first := validation.first_layer) and first.difference:
        facts["first to differ"] = str(first.node)
        shown = {layer.node for layer in validation.layers}
        if hidden := sum(step.node not in shown for step in program.steps[: first.node.operator.index]):
            text = f"The oracle does not show {counted(hidden, 'layer')} before {first.node}."
            notices.append(Notice("warn", "The difference may begin earlier", [text]))
        figures.append(_layer_errors(validation.layers, len(validation.traced)))
        if first.tensor not in program.model.outputs:
            figures.append(heat_map(f"Where {first.node} differs", first.difference, sides, validation.traced))
    figures += output_maps(validation.outputs, sides)
    figures.append(saturation_on(program, vectors))
    return Page("validate", subject, tone, verdict, summary, [program.target], facts, notices, figures)


def replay_page(
    bundle: Bundle,
    program: Program,
    comparison: Comparison,
    layers: Sequence[LayerDifference],
    findings: Iterable[Finding],
) -> Page:
    """``layers`` are those that the bundle stores."""
    layers_differ = any(layer.difference for layer in layers)
    figures = [
        _layer_errors(layers, comparison.count) if layers_differ else None,
        *output_maps(comparison, ("the bundle", program.target.name)),
        saturation_on(program, bundle.vectors),
        memory_chart(program, plan_memory(program)),
    ]
    verdict = _verdict(comparison, f"the bundle written for {bundle.target}", program.target.name)
    if comparison.match and layers_differ:
        verdict = "bad", "Mismatch", f"{program.target} gives the bundle's outputs, but not its layers."
    notices = hazard_notices(findings, program.target)
    facts = comparison_facts(comparison)
    return Page("check", bundle_name(bundle), *verdict, [program.target], facts, notices, figures)


def bundle_name(bundle: Bundle) -> str:
    """Without the folders above it, which a page that is passed on should not give away."""
    return bundle.manifest.folder.resolve().name


def comparison_facts(comparison: Comparison) -> dict[str, str]:
    if comparison.match:
        return {"vectors compared": f"{comparison.count:,}", "differing elements": "0"}
    return {
        "differing vectors": f"{len(comparison.vectors):,} of {comparison.count:,}",
        "differing elements": f"{sum(each.elements for each in comparison.differences.values()):,}",
        "largest step": f"{comparison.largest_step:,}",
    }


def output_maps(comparison: Comparison, sides: tuple[str, str]) -> list[HeatMap]:
    differences = list(comparison.differences.items())
    among = f" (one of {len(differences):,} that do)" if len(differences) > MOST_MAPS else ""
    return [
        heat_map(f"Where output {position} differs{among}", difference, sides)
        for position, difference in differences[:MOST_MAPS]
    ]


def _verdict(comparison: Comparison, expected: str, actual: str) -> tuple[Tone, str, str]:
    if comparison.match:
        return "good", "Match", f"{actual} equals {expected}, bit for bit, on {counted(comparison.count, 'vector')}."
    return "bad", "Mismatch", f"{actual} differs from {expected}."


def _layer_errors(layers: Sequence[LayerDifference], vectors: int) -> Bars:
    first = next(layer for layer in layers if layer.difference)
    rows = [
        Row(layer.node, layer.tensor, [error_bar(layer.difference, "above")], "first" if layer is first else "")
        for layer in layers
    ]
    caption = (
        f"The share of each layer's elements that differ, and the largest step, on {counted(vectors, 'vector')}. "
        "Past the first, a layer's error includes what it inherits."
    )
    return error_chart(caption, ["elements that differ"], rows)
