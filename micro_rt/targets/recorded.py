"""What is verified: the operators and types whose outputs were recorded on a target's real build."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from micro_rt.errors import NotModelledError
from micro_rt.model.graph import ABSENT, Operator, Subgraph
from micro_rt.targets.names import Target
from micro_rt.targets.verdict import Step

TABLE = Path(__file__).with_name("recorded.txt")
"""``make docs`` writes it from ``golden/``: a remark, the targets, and for each use an ``x`` per target that has it."""

_USES_SHOWN = 4


@dataclass(frozen=True)
class Basis:
    """What the predictions for some layers on one target rest on. ``derived`` are the uses that no recording has."""

    target: Target
    derived: tuple[str, ...]

    @property
    def verified(self) -> bool:
        return self.target.name in _recorded() and not self.derived

    def __str__(self) -> str:
        if self.verified:
            return "verified against recordings"
        if not self.target.verified:
            return "derived from source"
        more = f" and {len(self.derived) - _USES_SHOWN} more" * (len(self.derived) > _USES_SHOWN)
        return f"derived from source for {', '.join(self.derived[:_USES_SHOWN])}{more}"


def basis_of(target: Target, steps: Iterable[Step]) -> Basis:
    recorded = _recorded().get(target.name, frozenset())
    return Basis(target, tuple(dict.fromkeys(use for use in map(_use_in, steps) if use not in recorded)))


def _use_in(step: Step) -> str:
    """What is not modelled is no refusal, so a recorded refusal of the same operator does not vouch for it."""
    if step.failure and isinstance(step.failure.cause, NotModelledError):
        return f"{use_of(step.node.subgraph, step.node.operator)} (not modelled)"
    return use_of(step.node.subgraph, step.node.operator, has_result=not step.failure)


def use_of(graph: Subgraph, operator: Operator, *, has_result: bool = True) -> str:
    """An operator with its types, as in ``CONV_2D int16/int8`` and ``QUANTIZE float32 to int8``.

    Constants of 32 or 64 bits after the first input are biases, axes and shapes, and do not count.
    """
    read = [graph.tensors[index] for index in operator.inputs if index != ABSENT]
    data = read[:1] + [each for each in read[1:] if not (each.is_constant and each.type in ("int32", "int64"))]
    inputs = list(dict.fromkeys(each.type for each in data))
    outputs = list(dict.fromkeys(graph.tensors[index].type for index in operator.outputs))
    words = [operator.key, "/".join(inputs), f"to {'/'.join(outputs)}" * (outputs not in ([], inputs[:1]))]
    return " ".join(filter(None, words)) + " without a result" * (not has_result)


@cache
def _recorded() -> dict[str, frozenset[str]]:
    _, targets, *lines = TABLE.read_text(encoding="utf-8").splitlines()
    rows = [line.split(" ", 1) for line in lines]
    return {
        name: frozenset(use for marks, use in rows if marks[column] == "x")
        for column, name in enumerate(targets.split())
    }
