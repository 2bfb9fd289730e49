"""Comparisons, as JSON and as text."""

from collections.abc import Sequence

import numpy as np

from micro_rt.bits import number_text
from micro_rt.cli import terminal
from micro_rt.files.text import counted, listed
from micro_rt.runtime.comparison import Comparison, Difference, LayerDifference
from micro_rt.runtime.records import layer_record


def comparison_record(comparison: Comparison) -> dict[str, object]:
    outputs = {at: {"output": at, **difference_record(each)} for at, each in comparison.differences.items()}
    first = comparison.first_output
    return {
        "match": comparison.match,
        "count": comparison.count,
        "differing_vectors": comparison.vectors,
        "largest_step": comparison.largest_step,
        "first_difference": None if first is None else outputs[first],
        "differences": list(outputs.values()),
    }


def difference_record(difference: Difference) -> dict[str, object]:
    first = difference.first
    return {
        "tensor": difference.tensor.index,
        "name": difference.tensor.name,
        "differing_elements": difference.elements,
        "compared_elements": difference.compared,
        "largest_step": difference.largest_step,
        **{key: getattr(first, key) for key in ("vector", "index", "offset", "expected", "actual")},
    }


def layer_difference_record(layer: LayerDifference) -> dict[str, object]:
    difference = layer.difference
    return {
        **layer_record(layer.node),
        "tensor": layer.tensor.index,
        "name": layer.tensor.name,
        "differing_elements": difference.elements if difference else 0,
        "largest_step": difference.largest_step if difference else 0,
    }


def show_comparison(comparison: Comparison, expected: str, actual: str) -> None:
    """``expected`` and ``actual`` name the two sides."""
    vectors = counted(comparison.count, "vector")
    if (position := comparison.first_output) is None:
        terminal.say(f"MATCH: {actual} equals {expected}, bit for bit, on {vectors}.", colour="green")
        return
    share = f"{len(comparison.vectors):,} of {vectors}"
    terminal.say(f"MISMATCH: {actual} differs from {expected} on {share}.", colour="red")
    difference = comparison.differences[position]
    first = difference.first
    terminal.say(f"Vectors: {_spans(comparison.vectors)}", hang=2)
    terminal.say(f"Largest step: {comparison.largest_step:,}")
    place = f"vector {first.vector}, output {position} ({difference.tensor.name!r}), index {list(first.index)}"
    terminal.say(f"First difference: {place}", hang=2)
    terminal.table(["", ""], [(expected, number_text(first.expected)), (actual, number_text(first.actual))])


def show_layers(layers: Sequence[LayerDifference]) -> None:
    rows = [(layer.node.operator.index, layer.node.name, layer.tensor, *_extent(layer.difference)) for layer in layers]
    terminal.table(["layer", "operator", "output", "elements that differ", "largest step"], rows)


def _extent(difference: Difference | None) -> tuple[str, int | str]:
    return (f"{difference.elements:,} of {difference.compared:,}", difference.largest_step) if difference else ("-", "")


def _spans(numbers: Sequence[int], most: int = 12) -> str:
    """Sorted numbers, as in ``0-3, 7``."""
    runs = np.split(np.asarray(numbers), np.flatnonzero(np.diff(numbers) > 1)[:most] + 1)
    return listed([f"{run[0]}-{run[-1]}" if len(run) > 1 else run[0] for run in runs], most)
