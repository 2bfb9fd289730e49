"""The strength of a bundle's vectors: the faults that they catch and miss."""

from collections.abc import Iterator, Sequence

from micro_rt.files.text import counted
from micro_rt.reports.report import Block, Table, Text
from micro_rt.stimuli.strength import Strength

_LAYERS_IN_FULL = 4


def strength_blocks(strength: Strength) -> Iterator[Block]:
    """A row per layer for a few layers, and otherwise a row per fault."""
    if not strength.faults:
        yield Text("Strength: no known fault applies to this model's layers.")
        return
    bound = "" if strength.is_exact else "at least "
    yield Text(f"Strength: the outputs show {bound}{strength.caught} of {counted(strength.faults, 'fault')}.")
    if len(strength.layers) <= _LAYERS_IN_FULL:
        for layer in strength.layers:
            yield Text(str(layer.node), indent=2)
            for verdict, names in (("caught", layer.caught), ("missed", layer.missed)):
                if names:
                    yield Text(f"{verdict}: {', '.join(names)}", indent=4, hang=8)
    else:
        layers: dict[str, tuple[list[tuple[int, int]], list[tuple[int, int]]]] = {}
        for layer in strength.layers:
            for name in (*layer.caught, *layer.missed):
                place = layer.node.subgraph_index, layer.node.operator.index
                layers.setdefault(name, ([], []))[name in layer.missed].append(place)
        rows = [(name, _ranges(caught), _ranges(missed)) for name, (caught, missed) in sorted(layers.items())]
        yield Table(("fault", "caught in layers", "missed in layers"), rows)
    if not strength.is_exact:
        yield Text("The budget ended before every vector was tried against every fault. --effort raises it.", indent=2)


def _ranges(places: Sequence[tuple[int, int]]) -> str:
    """As in ``0-3, 7, 1:2``, where the last is layer 2 of subgraph 1."""
    runs: list[list[tuple[int, int]]] = []
    for subgraph, layer in places:
        if not runs or runs[-1][-1] != (subgraph, layer - 1):
            runs.append([])
        runs[-1].append((subgraph, layer))
    return ", ".join(
        f"{subgraph}:" * (subgraph > 0) + str(first) + (f"-{rest[-1][1]}" if rest else "")
        for (subgraph, first), *rest in runs
    )
