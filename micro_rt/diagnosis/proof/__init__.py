"""Proves that targets give the same result for every input of a model, layer by layer and never from samples.

If each layer is the same function of its inputs and its state on both, so is the model, for any sequence of vectors.
A proof is about micro-rt's models of the targets. That there is none does not mean that they differ.
"""

from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass

from micro_rt.diagnosis.proof.layers import Ground, Layer
from micro_rt.diagnosis.target_programs import TargetPrograms
from micro_rt.errors import MicroRtError
from micro_rt.model.graph import Operator
from micro_rt.operators.control_flow import subgraphs_in_use
from micro_rt.operators.node import Node
from micro_rt.runtime.program import Program
from micro_rt.targets.names import Target
from micro_rt.targets.verdict import Step

__all__ = ["Ground", "Grouping", "Obstacle", "Proof", "group_targets", "prove"]


@dataclass(frozen=True)
class Obstacle:
    """A layer that stops a proof."""

    node: Node
    reason: str


@dataclass(frozen=True)
class Proof:
    """For each layer of a model, why it is the same on two targets, or why that is not known. True if it is whole."""

    grounds: Mapping[Node, Ground]
    obstacles: tuple[Obstacle, ...]

    def __bool__(self) -> bool:
        return not self.obstacles


def prove(first: Program, second: Program) -> Proof:
    """Raises what prevents a run of either."""
    first.require_runnable()
    second.require_runnable()
    grounds, obstacles = {}, []
    for steps in zip(_steps_in_use(first), _steps_in_use(second), strict=True):
        ours, theirs = map(Layer, steps)
        if ground := ours.same_as(theirs):
            grounds[steps[0].node] = ground
        elif ours.gap or theirs.gap:
            target = (first if ours.gap else second).target
            obstacles.append(Obstacle(steps[0].node, f"on {target}, {ours.gap or theirs.gap}"))
        else:
            obstacles.append(Obstacle(steps[0].node, ours.difference_from(theirs)))
    return Proof(grounds, tuple(obstacles))


@dataclass(frozen=True)
class Grouping:
    """Targets by what they make of one model, in the order in which they were given.

    Those in one of the ``groups`` are provably the same. The ``unproved`` run the model, but perhaps not on every
    input, and the ``failing`` do not run it.
    """

    groups: tuple[tuple[Target, ...], ...]
    unproved: tuple[Target, ...]
    failing: tuple[Target, ...]


def group_targets(programs: TargetPrograms, targets: Iterable[Target]) -> Grouping:
    """The work grows with the number of ways in which the targets treat a layer, and hardly with their own number."""
    kinds = _Kinds()
    groups: dict[Hashable, list[Target]] = {}
    unproved: list[Target] = []
    failing: list[Target] = []
    for target in targets:
        key = kinds.of(programs.program(target))
        (failing if key is None else unproved if None in key else groups.setdefault(key, [])).append(target)
    return Grouping(tuple(map(tuple, groups.values())), tuple(unproved), tuple(failing))


class _Kinds:
    """Sorts the layers that targets make of each operator. The first of each kind stands for those equal to it."""

    def __init__(self) -> None:
        self._firsts: dict[Operator, list[Layer]] = {}
        self._of_step: dict[Hashable, Layer | None] = {}
        self._of_program: dict[Program, tuple[Layer | None, ...] | None] = {}

    def of(self, program: Program) -> tuple[Layer | None, ...] | None:
        """None if it cannot run. A layer with a gap has no kind."""
        if program not in self._of_program:
            try:
                program.require_runnable()
                self._of_program[program] = tuple(map(self._kind, _steps_in_use(program)))
            except MicroRtError:
                self._of_program[program] = None
        return self._of_program[program]

    def _kind(self, step: Step) -> Layer | None:
        if (key := (step.call, *(finding.hazard for finding in step.findings))) not in self._of_step:
            layer, firsts = Layer(step), self._firsts.setdefault(step.node.operator, [])
            kind = None if layer.gap else next((each for each in firsts if each.same_as(layer)), layer)
            if kind is layer:
                firsts.append(layer)
            self._of_step[key] = kind
        return self._of_step[key]


def _steps_in_use(program: Program) -> Iterator[Step]:
    return (step for index in sorted(subgraphs_in_use(program.model)) for step in program.subgraphs[index])
