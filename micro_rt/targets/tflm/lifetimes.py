"""When TFLM's planner takes the tensors of a subgraph to be alive."""

from typing import NamedTuple

from micro_rt.model.graph import ABSENT, Subgraph

ENTRY = -1
"""The moment before a subgraph's first operator. That after its last one is the number of its operators."""


class Lifetimes(NamedTuple):
    """By a tensor's index, the operator at which it is created and that at which it is last used, if there is one."""

    first: dict[int, int]
    last: dict[int, int]


def lifetimes(graph: Subgraph) -> Lifetimes:
    """Inputs are there from the entry, and outputs stay until the exit. Reading a tensor does not create it."""
    first, last = dict.fromkeys(graph.inputs, ENTRY), dict.fromkeys(graph.inputs, ENTRY)
    for operator in graph.operators:
        for index in operator.outputs:
            first.setdefault(index, operator.index)
        last |= {index: operator.index for index in (*operator.inputs, *operator.outputs) if index != ABSENT}
    at_exit = dict.fromkeys(graph.outputs, len(graph.operators))
    return Lifetimes(at_exit | first, last | at_exit)
