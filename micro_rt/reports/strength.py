"""The strength of a bundle's vectors: the faults that they catch and miss."""

from collections.abc import Iterable, Iterator
from itertools import groupby

from micro_rt.files.text import counted
from micro_rt.operators.node import Node
from micro_rt.reports.report import Block, Table, Text, spans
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
        caught = [(name, layer.node) for layer in strength.layers for name in layer.caught]
        missed = [(name, layer.node) for layer in strength.layers for name in layer.missed]
        faults = sorted({name for name, _ in caught + missed})
        rows = [(fault, _layers_with(fault, caught), _layers_with(fault, missed)) for fault in faults]
        yield Table(("fault", "caught in layers", "missed in layers"), rows)
    if not strength.is_exact:
        yield Text("The budget ended before every vector was tried against every fault. --effort raises it.", indent=2)


def _layers_with(fault: str, found: Iterable[tuple[str, Node]]) -> str:
    """As in ``0-3, 7, 1:2``, where the last is layer 2 of subgraph 1."""
    subgraphs = groupby((node for name, node in found if name == fault), lambda node: node.subgraph_index)
    runs = ((at, span) for at, nodes in subgraphs for span in spans(node.operator.index for node in nodes))
    return ", ".join(f"{subgraph}:{span}" if subgraph else span for subgraph, span in runs)
