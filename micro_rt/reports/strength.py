"""The strength of a bundle's vectors: the faults that they catch and miss, and outputs that can show little."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import groupby

import numpy as np

from micro_rt.bits import digest
from micro_rt.files.text import counted
from micro_rt.operators.node import Node
from micro_rt.reports.report import Block, Table, Text, spans
from micro_rt.stimuli.strength import Strength
from micro_rt.stimuli.vector_set import VectorSet

_LAYERS_IN_FULL = 4
_MOST_ALIKE = 3 / 4


def strength_blocks(strength: Strength, *, in_full: bool) -> Iterator[Block]:
    """One line. ``in_full`` adds a row per layer for a few layers, and otherwise a row per fault."""
    if not strength.faults:
        yield Text("Strength: no known fault applies to this model's layers.")
        return
    bound = "" if strength.is_exact else "at least "
    witnesses = "the outputs and the layers' checksums" if strength.with_layers else "the outputs"
    score = f"Strength: {witnesses} show {bound}{strength.caught} of {counted(strength.faults, 'fault')}."
    yield Text(score + " --strength lists them." * (not in_full), hang=2)
    if not in_full:
        return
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


def doubts_about(vectors: VectorSet, remedy: str | None) -> Iterator[str]:
    """Why a wrong firmware might pass on these vectors. A ``remedy`` is what helps besides real inputs."""
    advice = "Give real inputs with --input" + (f", or {remedy}" if remedy else "")
    nans = {
        at: np.isnan(each).mean() for at, each in enumerate(vectors.outputs) if each.dtype.kind == "f" and each.size
    }
    mostly_nan = {position: share for position, share in nans.items() if share > _MOST_ALIKE}
    for position, share in mostly_nan.items():
        amount = "all" if share == 1 else f"{math.floor(100 * share)}%"
        yield f"output {position} is {amount} NaN, and any NaN equals any NaN, so little is checked. {advice}."
    if len(vectors) > 1 and not mostly_nan:
        results = Counter(digest([each[row, ...] for each in vectors.outputs]) for row in range(len(vectors)))
        if (alike := max(results.values())) > _MOST_ALIKE * len(vectors):
            found = f"{alike:,} of the {len(vectors):,} vectors give the same outputs"
            yield f"the outputs are nearly constant: {found}, so a wrong firmware may pass. {advice}."


def _layers_with(fault: str, found: Iterable[tuple[str, Node]]) -> str:
    """As in ``0-3, 7, 1:2``, where the last is layer 2 of subgraph 1."""
    subgraphs = groupby((node for name, node in found if name == fault), lambda node: node.subgraph_index)
    runs = ((at, span) for at, nodes in subgraphs for span in spans(node.operator.index for node in nodes))
    return ", ".join(f"{subgraph}:{span}" if subgraph else span for subgraph, span in runs)
