"""The sections that ``check``, ``diff`` and ``validate`` share: how the outputs differ, and how each layer does."""

from collections.abc import Iterator, Sequence
from functools import partial

from micro_rt.bits import number_text
from micro_rt.bundles.layers import places_of
from micro_rt.files.text import counted, listed
from micro_rt.reports.charts.bars import Bar, LayerBars, error_bar, error_chart
from micro_rt.reports.charts.heat_map import heat_map
from micro_rt.reports.report import Block, Chart, Heading, Table, Text, Verdict, spans
from micro_rt.runtime.comparison import Comparison, Difference, LayerError
from micro_rt.runtime.records import layer_record

MOST_MAPS = 3
_MOST_SPANS = 12
_UNKNOWN = "?"


def comparison_record(
    comparison: Comparison, layers: Sequence[LayerError], first_layer: LayerError | None
) -> dict[str, object]:
    outputs = {at: {"output": at, **_difference_record(each)} for at, each in comparison.differences.items()}
    first = comparison.first_output
    return {
        "match": comparison.match,
        "count": comparison.count,
        "differing_vectors": comparison.vectors,
        "largest_step": comparison.largest_step,
        "first_difference": None if first is None else outputs[first],
        "differences": list(outputs.values()),
        "first_layer": first_layer and _layer_record(first_layer),
        "layers": [_layer_record(layer) for layer in layers],
    }


def comparison_blocks(comparison: Comparison, expected: str, actual: str) -> Iterator[Block]:
    """The verdict on a model's outputs. ``expected`` and ``actual`` name the two sides."""
    vectors = counted(comparison.count, "vector")
    if (position := comparison.first_output) is None:
        yield Verdict.titled("good", "Match", f"{actual} equals {expected}, bit for bit, on {vectors}.")
        return
    share = f"{len(comparison.vectors):,} of {vectors}"
    yield Verdict.titled("bad", "Mismatch", f"{actual} differs from {expected} on {share}.")
    yield Text(f"Vectors: {listed(spans(comparison.vectors), _MOST_SPANS)}", hang=2)
    yield Text(f"Largest step: {comparison.largest_step:,}")
    difference = comparison.differences[position]
    first = difference.first
    place = f"vector {first.vector}, output {position} ({difference.tensor.name!r}), index {list(first.index)}"
    yield Text(f"First difference: {place}", hang=2)
    yield Table(["", ""], [(expected, number_text(first.expected)), (actual, number_text(first.actual))])


def output_maps(comparison: Comparison, sides: tuple[str, str]) -> Iterator[Chart]:
    count = len(comparison.differences)
    among = f" (one of {count:,} that do)" if count > MOST_MAPS else ""
    for position, difference in list(comparison.differences.items())[:MOST_MAPS]:
        yield Chart(partial(heat_map, f"Where output {position} differs{among}", difference, sides))


def layer_blocks(
    title: str, layers: Sequence[LayerError], first: LayerError, vectors: int, sides: tuple[str, str]
) -> Iterator[Block]:
    """Each layer's errors on that many ``vectors``. ``title`` says what the layer ``first`` is the first to do."""
    yield Heading(f"{title}: {first.node}", "bad")
    earlier = {
        each.number for each in places_of(first.node.model) if each.operator and each.number < first.node.operator.index
    }
    if unseen := earlier - {each.node.operator.index for each in layers}:
        yield Text(f"It may begin earlier: {counted(len(unseen), 'layer')} before it cannot be compared.", hang=2)
    rows = [LayerBars(each.node, each.tensor, _error_bars(each), "first" if each is first else "") for each in layers]
    on = counted(vectors, "vector")
    caption = (
        f"The share of each layer's elements that differ in {on}, and the largest step. Own: between the two kernels,"
        " on the same input. Inherited: what comes of the difference in the layer's input."
    )
    columns = ["own", "inherited", "total"]
    cells = [
        (layer.node.operator.index, layer.node.name, layer.tensor, *(bar.cell if bar else "-" for bar in row.bars))
        for layer, row in zip(layers, rows, strict=True)
    ]
    table = Table(["layer", "operator", "output", *columns], cells, f"Elements that differ in {on} (largest step):")
    yield Chart(partial(error_chart, caption, columns, rows), table)
    if any(layer.total and not layer.is_split for layer in layers):
        yield Text(f"{_UNKNOWN} marks a layer that cannot run alone: it has state, or an input is unknown.", hang=2)
    if (difference := first.own or first.total) and first.tensor not in first.node.model.outputs:
        yield Chart(partial(heat_map, f"Where {first.node} differs", difference, sides))


def _error_bars(layer: LayerError) -> list[Bar | None]:
    total = error_bar(layer.total, "quiet")
    if total and not layer.is_split:
        unknown = Bar(0, "quiet", _UNKNOWN, "the layer cannot run alone", cell=_UNKNOWN)
        return [unknown, unknown, total]
    return [error_bar(layer.own, "above"), error_bar(layer.inherited, "below"), total]


def _difference_record(difference: Difference) -> dict[str, object]:
    return {
        "tensor": difference.tensor.index,
        "name": difference.tensor.name,
        "differing_elements": difference.elements,
        "compared_elements": difference.compared,
        "largest_step": difference.largest_step,
        **{key: getattr(difference.first, key) for key in ("vector", "index", "offset", "expected", "actual")},
    }


def _layer_record(layer: LayerError) -> dict[str, object]:
    """An error is None if there is none, and has no key if it is unknown."""
    total = layer.total
    errors = {"own": layer.own, "inherited": layer.inherited} if layer.is_split else {}
    return {
        **layer_record(layer.node),
        "tensor": layer.tensor.index,
        "name": layer.tensor.name,
        "differing_elements": total.elements if total else 0,
        "largest_step": total.largest_step if total else 0,
        **{name: each and _difference_record(each) for name, each in (errors | {"total": total}).items()},
    }
